//! Image references.

use crate::{Digest, Error, Reference};

/// Reads a reference as Docker does: `nginx` is `docker.io/library/nginx:latest`.
pub fn parse_reference(text: &str) -> Result<Reference, Error> {
    let invalid = |why: &str| Error::Reference { reference: text.into(), why: why.into() };
    let reference = text.parse::<Reference>().map_err(|error| invalid(&error.to_string()))?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_follow_dockers_rules() {
        for (short, whole) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("team/app:v1", "docker.io/team/app:v1"),
            ("localhost/app", "localhost/app:latest"),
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
}
