//! Which names are safe to put into a request to the API server.

/// Whether `name` can stand in a URL's path and mean only itself.
pub fn is_path_segment(name: &str) -> bool {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-._:@".contains(&byte);
    (1..=253).contains(&name.len()) && name != "." && name != ".." && name.bytes().all(is_safe)
}

pub fn is_dns_label(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && !name.starts_with('-')
        && !name.ends_with('-')
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}
