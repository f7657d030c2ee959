//! A job kind's phases as a state diagram.

use std::collections::BTreeSet;

use phasegate_contract::JobKind;

/// The diagram in Mermaid's syntax. No phase's name can be read as part of that syntax.
pub fn mermaid(job: &JobKind) -> String {
    let edges = || job.transitions.iter().flat_map(|(from, next)| next.iter().map(move |to| (from, to)));
    let phases: BTreeSet<_> = edges().flat_map(|(from, to)| [from, to]).filter(|phase| !phase.is_empty()).collect();
    // Mermaid's keywords, in any case, cannot be names.
    let is_plain = |phase: &str| {
        let keywords = ["state", "note", "class", "classdef", "style", "direction", "default", "scale", "click", "as"];
        phase.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !keywords.contains(&&*phase.to_lowercase())
    };
    let id = |phase: &String| match phases.iter().position(|known| *known == phase) {
        None => "[*]".to_owned(),
        Some(_) if is_plain(phase) => phase.clone(),
        Some(index) => format!("phase_{index}"),
    };
    let escape = |c: char| if c.is_alphanumeric() || " -_.".contains(c) { c.into() } else { format!("#{};", c as u32) };
    let named = phases.iter().filter(|phase| !is_plain(phase));
    let names =
        named.map(|phase| format!("state \"{}\" as {}", phase.chars().map(escape).collect::<String>(), id(phase)));
    let steps = edges().map(|(from, to)| format!("{} --> {}", id(from), id(to)));
    let ends = phases.iter().filter(|phase| job.is_final(phase)).map(|phase| format!("{} --> [*]", id(phase)));
    names.chain(steps).chain(ends).fold("stateDiagram-v2\n".into(), |text, line| format!("{text}    {line}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phase_stays_text_in_the_diagram() {
        let job = JobKind::default().transition("", &["Running"]).transition("Running", &["a\" --> b"]);
        let expected = r#"stateDiagram-v2
    state "a#34; --#62; b" as phase_1
    [*] --> Running
    Running --> phase_1
    phase_1 --> [*]
"#;
        assert_eq!(mermaid(&job), expected);
    }
}
