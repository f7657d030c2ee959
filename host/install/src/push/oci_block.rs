//! The `oci` key that a push adds to the cluster's copy of a `config.yaml`. A comment tells it from one that the
//! operator wrote, so that the next push can replace it and leave all other text as it is.

use phasegate_api::{OciSource, PluginConfig, yaml};
use serde_json::{Value, json};

const MARK: &str =
    "# `phasegate plugin push` keeps `oci` up to date. Delete this line to choose the reference yourself.";

/// `text` has no `oci`.
pub fn add(text: &str, oci: &OciSource) -> String {
    let block = format!("{MARK}\n{}", yaml::to_string(&json!({"oci": oci})));
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let appended = format!("{text}{line_end}{block}");
    let expected = yaml::one(text).ok().map(|config| PluginConfig { oci: Some(oci.clone()), ..config });
    if yaml::one(&appended).ok() == expected {
        return appended;
    }
    // Nothing can follow a document in braces, such as JSON, so it is written anew below its comments.
    let comments = text.split(['\r', '\n']).map(str::trim_start).filter(|line| line.starts_with('#'));
    let comments: String = comments.flat_map(|line| [line, "\n"]).collect();
    let mut keys = yaml::one::<serde_json::Map<String, Value>>(text).unwrap_or_default();
    keys.remove("oci");
    let keys = if keys.is_empty() { String::new() } else { yaml::to_string(&keys) };
    format!("{comments}{keys}{block}")
}

/// The text without what [`add`] put there, and what that said. `None` if `oci` is absent or the operator's own.
pub fn take(text: &str) -> Option<(String, OciSource)> {
    let oci = yaml::one::<PluginConfig>(text).ok()?.oci?;
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let start = lines.windows(2).position(|pair| pair[0].trim_end() == MARK && pair[1].starts_with("oci:"))?;
    let after = &lines[start + 2..];
    let is_inside = |line: &&&str| line.starts_with([' ', '#', '\r', '\n']);
    let inside = &after[..after.iter().take_while(is_inside).count()];
    // Comments and blank lines at its end belong to what follows.
    let length = inside.iter().rposition(|line| line.starts_with(' ')).map_or(0, |last| last + 1);
    Some(([&lines[..start], &after[length..]].concat().concat(), oci))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn oci() -> OciSource {
        let ca = "-----BEGIN CERTIFICATE-----\nAAAA\n\n# Another.\n-----END CERTIFICATE-----\n".into();
        OciSource { reference: format!("localhost:5000/a@sha256:{}", "0".repeat(64)), ca, ..OciSource::default() }
    }

    #[test]
    fn the_authors_text_comes_back_byte_for_byte() {
        for text in ["", "# Only this.\n", "---\n# Why.\nmode: audit # For now.\r\n\n", "settings:\n  a: |+\n    b\n\n"]
        {
            let added = add(text, &oci());
            assert_eq!(take(&added), Some((text.into(), oci())));
            let more = "\n# Later.\nrequires: [a]\n";
            assert_eq!(take(&format!("{added}{more}")).unwrap().0, format!("{text}{more}"));
        }
    }

    #[test]
    fn a_document_that_nothing_can_follow_keeps_its_meaning_and_its_comment_lines() {
        for document in
            ["{}", r#"{"mode": "audit"}"#, "mode: audit\n...\n", "  mode: audit", "oci:\n", "settings:\n  a: |\n    b"]
        {
            let text = format!("# Why.\n{document}");
            let (rest, found) = take(&add(&text, &oci())).unwrap();
            assert_eq!((yaml::one::<PluginConfig>(&rest).unwrap(), found), (yaml::one(&text).unwrap(), oci()));
            assert!(rest.starts_with("# Why.\n"), "{rest}");
        }
    }

    #[test]
    fn a_reference_without_the_comment_is_the_operators_own() {
        assert_eq!(take(&add("mode: audit\n", &oci()).replace(MARK, "")), None);
    }

    #[test]
    fn a_carriage_return_alone_ends_a_comment() {
        assert_eq!(take(&add("# Why.\r{}", &oci())), Some(("# Why.\n".into(), oci())));
    }

    #[test]
    fn a_fuzzed_configuration_keeps_its_meaning() {
        let added = add("mode: audit\n", &oci());
        let examples =
            ["---\n# Why.\nmode: audit # For now.\r\n", "# Why.\n{\"settings\": {\"a\": \"b\"}}", added.as_str()];
        phasegate_fuzz::text(&examples, |text| {
            let own = take(text).map_or_else(|| text.to_owned(), |(rest, _)| rest);
            let Ok(config @ PluginConfig { oci: None, .. }) = yaml::one::<PluginConfig>(&own) else { return false };
            let (rest, found) = take(&add(&own, &oci())).unwrap();
            assert_eq!((yaml::one::<PluginConfig>(&rest).unwrap(), found), (config, oci()));
            true
        });
    }
}
