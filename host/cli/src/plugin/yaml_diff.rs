//! Shows how two documents differ, for `test` and `diff`.

use console::style;
use phasegate_api::yaml;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::global::printable;

/// The lines in which two documents differ as YAML, with some around them.
pub fn yaml_diff(old: &Value, new: &Value, indent: &str) -> String {
    const CONTEXT_LINES: usize = 6;
    let text = |value: &Value| {
        let mut value = value.clone();
        value.sort_all_objects();
        if value.as_object().is_some_and(|map| map.is_empty()) { String::new() } else { yaml::to_string(&value) }
    };
    let (old, new) = (text(old), text(new));
    let diff = TextDiff::from_lines(&old, &new);
    let line = |change: similar::Change<&str>| {
        let text = printable(change.value().trim_end_matches('\n'));
        let line = match change.tag() {
            ChangeTag::Delete => style(format!("- {text}")).red(),
            ChangeTag::Insert => style(format!("+ {text}")).green(),
            ChangeTag::Equal => style(format!("  {text}")),
        };
        format!("{indent}{line}\n")
    };
    let hunks = diff.grouped_ops(CONTEXT_LINES);
    let hunks = hunks.iter().map(|hunk| hunk.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect::<String>());
    hunks.collect::<Vec<_>>().join(&format!("{indent}  ⋮\n"))
}
