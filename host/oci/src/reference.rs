//! Image references.

use crate::{Digest, Error, Reference, split_port};

/// Reads a reference as Docker does: `nginx` is `docker.io/library/nginx:latest`.
pub fn parse_reference(text: &str) -> Result<Reference, Error> {
    let invalid = |why: &str| Error::Reference { reference: text.into(), why: why.into() };
    let parse = |text: &str| text.parse::<Reference>().map_err(|error| invalid(&error.to_string()));
    let reference = match text.split_once('/').filter(|(registry, _)| is_ipv6(registry)) {
        // The library's grammar has no IPv6 addresses, so it reads the rest under another registry.
        Some((registry, rest)) => with_registry(registry.into(), &parse(&format!("localhost/{rest}"))?),
        None => parse(text)?,
    };
    // The library's parser is laxer than a registry, and knows digests that we cannot verify.
    if !text.is_ascii() {
        Err(invalid("it has characters that are not ASCII"))
    } else if reference.repository().contains(char::is_uppercase) {
        Err(invalid("a repository has no capital letters"))
    } else if reference.digest().is_some_and(|digest| digest.parse::<Digest>().is_err()) {
        Err(invalid("a digest is `sha256:` and 64 hex digits"))
    } else {
        Ok(reference)
    }
}

fn is_ipv6(registry: &str) -> bool {
    let (host, port) = split_port(registry);
    let address = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    address.is_some_and(|it| it.parse::<std::net::Ipv6Addr>().is_ok())
        && (port.is_empty() || port.parse::<u16>().is_ok())
}

fn with_registry(registry: String, rest: &Reference) -> Reference {
    let repository = rest.repository().into();
    match (rest.tag(), rest.digest()) {
        (Some(tag), Some(digest)) => Reference::with_tag_and_digest(registry, repository, tag.into(), digest.into()),
        (None, Some(digest)) => Reference::with_digest(registry, repository, digest.into()),
        (tag, None) => Reference::with_tag(registry, repository, tag.unwrap_or("latest").into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_follow_dockers_rules() {
        for (short, whole) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("team/app:v1", "docker.io/team/app:v1"),
            ("localhost/app", "localhost/app:latest"),
            ("[fd00::1]:5000/app", "[fd00::1]:5000/app:latest"),
            ("[::1]/team/app:v1", "[::1]/team/app:v1"),
            ("127.0.0.1:5000/a/b:1.0-rc.1", "127.0.0.1:5000/a/b:1.0-rc.1"),
        ] {
            assert_eq!(parse_reference(short).unwrap().whole(), whole);
        }
    }

    #[test]
    fn a_bad_reference_is_refused_with_its_cause() {
        for (text, cause) in [
            ("app:v1;reboot", "invalid reference format"),
            ("../app", "invalid reference format"),
            ("app:vé", "not ASCII"),
            ("Team/app", "no capital letters"),
            (&format!("app@sha512:{}", "0".repeat(128)), "`sha256:` and 64 hex digits"),
        ] {
            let error = parse_reference(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_fuzzed_reference_reads_back() {
        let pinned = format!("example.com/app:v1@{}", Digest::of(b""));
        phasegate_fuzz::text(
            &["nginx", "127.0.0.1:5000/a/b:1.0-rc.1", "[fd00::1]:5000/app", pinned.as_str()],
            |text| {
                let Ok(reference) = parse_reference(text) else { return false };
                assert!(text.bytes().all(|byte| byte.is_ascii_graphic()));
                assert_eq!(parse_reference(&reference.whole()).unwrap(), reference);
                true
            },
        );
    }
}
