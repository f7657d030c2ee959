//! Labels, annotations and the rules for names.

use phasegate_sdk::{Result, bail, truncate};
use sha2::{Digest, Sha256};

/// A label or annotation key under Kuscia's prefix.
#[macro_export]
macro_rules! key {
    ($name:literal) => {
        concat!("kuscia.secretflow/", $name)
    };
}

pub const CONTROLLER: &str = key!("controller");
pub const INITIATOR: &str = key!("initiator");
pub const JOB_ID: &str = key!("job-id");
pub const JOB_UID: &str = key!("job-uid");
pub const TASK_ALIAS: &str = key!("task-alias");
/// A resource that Kuscia's own agent meters. No stock node offers it.
pub const BANDWIDTH: &str = "kuscia.io/bandwidth";
/// The reason in the status of a task that was stopped by its job.
pub const JOB_STOPPED: &str = "KusciaJobStopped";

/// The longest DNS label.
pub const MAX_LABEL: usize = 63;
/// Leaves room for a role, an index and a suffix in the names made from it.
pub const MAX_TASK_NAME: usize = 128;

/// Checks that `name` has the form of a DNS label. `field` says what it names.
pub fn check(field: &str, name: &str, max_length: usize) -> Result<()> {
    if name.is_empty() {
        bail!("{field} is missing");
    }
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if !is_plain || name.len() > max_length || name.starts_with('-') || name.ends_with('-') {
        let name = truncate(name, 2 * MAX_TASK_NAME);
        bail!(
            "{field} {name:?} is not a valid name; use up to {max_length} lower-case letters, digits and inner dashes"
        );
    }
    Ok(())
}

/// Checks the name of an AppImage, which may have dots.
pub fn check_app_image(field: &str, name: &str) -> Result<()> {
    name.split('.').try_for_each(|part| check(field, part, 253))
}

/// A party as messages name it.
pub fn party(domain: &str, role: &str) -> String {
    if role.is_empty() { domain.to_owned() } else { format!("{domain} ({role})") }
}

/// The first `digits` hexadecimal digits of the SHA-256 of `text`.
pub fn digest(text: &str, digits: usize) -> String {
    let nibbles = Sha256::digest(text).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).take(digits).collect()
}

/// Each name once, in the order of first appearance.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = Vec::new();
    for name in names {
        if !seen.contains(&name) {
            seen.push(name);
        }
    }
    seen
}
