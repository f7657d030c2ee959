//! Image references. The client library's own parser keeps a regular expression of many megabytes for
//! good, which an idle agent cannot afford.

use crate::{Digest, Error, Reference};

/// Reads a reference as Docker does: `nginx` is `docker.io/library/nginx:latest`.
pub fn parse_reference(text: &str) -> Result<Reference, Error> {
    let require = |holds: bool, why: &str| match holds {
        true => Ok(()),
        false => Err(Error::Reference { reference: text.into(), why: why.into() }),
    };
    let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
    let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.map_or((name, None), |(name, tag)| (name, Some(tag)));
    let (registry, repository) = match name.split_once('/') {
        Some(("index.docker.io", rest)) => ("docker.io", rest),
        Some((first, rest)) if first.contains(['.', ':']) || first == "localhost" => (first, rest),
        _ => ("docker.io", name),
    };
    require(is_registry(registry), "the registry is not HOST or HOST:PORT")?;
    require(
        repository.len() <= 255 && repository.split('/').all(is_path_segment),
        "a repository is up to 255 lowercase letters and digits, with separators between them",
    )?;
    require(tag.is_none_or(is_tag), "a tag is up to 128 letters, digits, `_`, `.` and `-`")?;
    require(digest.is_none_or(|digest| digest.parse::<Digest>().is_ok()), "a digest is `sha256:` and 64 hex digits")?;

    let group = if registry == "docker.io" && !repository.contains('/') { "library/" } else { "" };
    let (registry, repository) = (registry.to_owned(), format!("{group}{repository}"));
    Ok(match (tag, digest) {
        (tag, None) => Reference::with_tag(registry, repository, tag.unwrap_or("latest").into()),
        (None, Some(digest)) => Reference::with_digest(registry, repository, digest.into()),
        (Some(tag), Some(digest)) => Reference::with_tag_and_digest(registry, repository, tag.into(), digest.into()),
    })
}

fn is_registry(registry: &str) -> bool {
    let (host, port) = registry.split_once(':').unwrap_or((registry, "0"));
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    host.split('.').all(is_label) && !port.is_empty() && port.chars().all(|c| c.is_ascii_digit())
}

fn is_path_segment(segment: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |between: &str| matches!(between, "." | "_" | "__") || between.chars().all(|c| c == '-');
    segment.starts_with(is_plain) && segment.ends_with(is_plain) && segment.split(is_plain).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    tag.len() <= 128 && tag.starts_with(is_word) && tag.chars().all(|c| is_word(c) || matches!(c, '.' | '-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_follow_dockers_rules() {
        assert_eq!(parse_reference("nginx").unwrap().whole(), "docker.io/library/nginx:latest");
        assert_eq!(parse_reference("team/app:v1").unwrap().whole(), "docker.io/team/app:v1");
    }

    #[test]
    fn every_reference_reads_as_the_client_library_reads_it() {
        let registries = [
            "",
            "localhost/",
            "index.docker.io/",
            "127.0.0.1:5000/",
            "Eu-1.example.com/",
            "-a.b/",
            "a.b:x/",
            "https://a.b/",
        ];
        let repositories = ["app", "team/app", "a/b__c--d.e", "team/App", "a b", "a//b", "a/b-", "a/b..c", "../a", ""];
        let tags = ["", ":v1.0-rc.1", ":_A", ":", ":-a", ":v1;reboot", ":v1+k3s1"];
        let digests = [String::new(), format!("@{}", Digest::of(b"")), "@sha256:12".into()];
        for name in
            registries.iter().flat_map(|registry| repositories.map(|repository| format!("{registry}{repository}")))
        {
            for text in tags.iter().flat_map(|tag| digests.each_ref().map(|digest| format!("{name}{tag}{digest}"))) {
                assert_eq!(parse_reference(&text).ok(), text.parse::<Reference>().ok(), "{text}");
            }
        }
    }
}
