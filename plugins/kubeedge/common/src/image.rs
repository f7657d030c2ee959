//! Image references.

/// The parts of `repository[:tag][@digest]` that outlast a change of tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    pub repository: &'a str,
    pub digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
        let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (repository, tag) = tagged.map_or((name, None), |(repository, tag)| (repository, Some(tag)));
        let hosted = repository.split_once('/').filter(|(first, _)| first.contains(['.', ':']));
        let (host, path) = hosted.map_or((None, repository), |(host, path)| (Some(host), path));
        let is_path_part = |part: &str| {
            is_made_of(part, "._-")
                && !part.contains(|letter: char| letter.is_ascii_uppercase())
                && !part.starts_with(['.', '_', '-'])
                && !part.ends_with(['.', '_', '-'])
        };
        let is_valid = repository.len() <= 255
            && host.is_none_or(|host| is_made_of(host, ".-:[]") && !host.starts_with(['.', '-', ':']))
            && path.split('/').all(is_path_part)
            && tag.is_none_or(|tag| tag.len() <= 128 && is_made_of(tag, "._-") && !tag.starts_with(['.', '-']))
            && digest.is_none_or(is_digest);
        is_valid.then_some(Self { repository, digest })
    }
}

pub fn is_digest(text: &str) -> bool {
    let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(is_hex))
}

/// Whether `text` is one or more ASCII letters, digits and characters of `others`.
pub fn is_made_of(text: &str, others: &str) -> bool {
    !text.is_empty() && text.chars().all(|character| character.is_ascii_alphanumeric() || others.contains(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_reference_is_one_plain_word_whose_repository_takes_another_tag() {
        let pinned = format!("kubeedge/pause:3.6@sha256:{}", "0a".repeat(32));
        phasegate_fuzz::text(&["nginx", "example.com:5000/a/b:v1.0-rc.1", "[fd00::1]/app", pinned.as_str()], |text| {
            let Some(Reference { repository, digest }) = Reference::parse(text) else { return false };
            assert!(is_made_of(text, "._-:/@[]") && text.starts_with(repository));
            assert!(text.ends_with(digest.unwrap_or_default()));
            assert_eq!(Reference::parse(&format!("{repository}:v2")), Some(Reference { repository, digest: None }));
            true
        });
    }
}
