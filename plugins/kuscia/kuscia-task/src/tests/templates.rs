use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::template::{self, Variable};

/// Renders with one variable, `V`.
fn render(template: &str, value: &str) -> Result<String, String> {
    let variable = Variable::new(value);
    template::render(template, &|key| (key == "V").then_some(&variable)).map_err(String::from)
}

#[test]
fn the_input_is_escaped_whole_or_queried() {
    let mut scene = fixtures::scene();
    let templates = json!({"task.conf": "{{.TASK_INPUT_CONFIG}} {{{.TASK_INPUT_CONFIG.n}}}"});
    scene.patch(&ObjectRef::of(scene.find("AppImage", "app")), json!({"spec": {"configTemplates": templates}}));
    let mut spec = pair();
    spec["taskInputConfig"] = r#"{"n":1}"#.into();
    assert_eq!(Run::start_in(scene, spec).get("ConfigMap", "east/t-0-config")["data"]["task.conf"], r#"{\"n\":1} 1"#);
}

#[test]
fn queries_follow_fields_indexes_and_filters() {
    let value = r#"{"at": 1, "who": "x", "a": [{"k": "x", "n": [5, 6]}, {"k": "y.z", "n": true}]}"#;
    let cases = [
        ("{{{.V.a[0].k}}}", "x"),
        ("{{{ .V.a[-1].n }}}", "true"),
        ("{{{.V.a[.V.at].k}}}", "y.z"),
        ("{{{.V.a[k=y.z].n}}}", "true"),
        ("{{{.V.a[k=.V.who].n[.V.a[5].n]}}}", ""),
        ("{{{.V.a[k=.V.a[0].k].n[1]}}}", "6"),
        (r#"{"n":{{{.V.a[0].n}}}}"#, r#"{"n":[5,6]}"#),
        ("{{{.V.a[2]}}}{{{.V.a[-3]}}}{{{.V.no.more}}}{{{.OTHER.a}}}{{.OTHER}}", ""),
        ("a \n{{- .OTHER -}} b }}", "ab }}"),
    ];
    for (template, expected) in cases {
        assert_eq!(render(template, value).as_deref(), Ok(expected), "{template}");
    }
}

#[test]
fn other_actions_and_endless_output_are_refused() {
    let deep = format!("{{{{{{{}0{}}}}}}}", ".V[".repeat(10_000), "]".repeat(10_000));
    for template in ["{{range .V}}", "{{.V | len}}", "{{.V.a}}", "{{.V", "{{}}", "{{{.V[}}}", "{{{.V[a]}}}", &deep] {
        assert!(render(template, "[]").unwrap_err().starts_with("line 1: cannot render"), "{template}");
    }
    assert!(render(&"{{{.V}}}".repeat(100_000), &"x".repeat(100_000)).unwrap_err().contains("more than"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_value_survives_a_json_string(value in r#"(.|["\\\n\x00]|\{\{\.V\}\}){0,24}"#) {
        let rendered = render(r#"{"v":"{{.V}}"}"#, &value).unwrap();
        prop_assert_eq!(serde_json::from_str::<Value>(&rendered).unwrap(), json!({"v": value}));
    }

    #[test]
    fn a_query_finds_what_was_put_there(items in prop::collection::vec(".{0,8}", 1..6), pick: prop::sample::Index) {
        let index = pick.index(items.len());
        let list: Value = items.iter().enumerate().map(|(id, item)| json!({"id": id, "item": item})).collect();
        let value = json!({"list": list, "index": index}).to_string();
        let from_end = format!("-{}", items.len() - index);
        for selector in [index.to_string(), from_end, format!("id={index}"), ".V.index".into()] {
            let rendered = render(&["{{{.V.list[", &selector, "].item}}}"].concat(), &value).unwrap();
            prop_assert_eq!(&rendered, &items[index]);
        }
    }

    #[test]
    fn any_template_renders_or_names_a_line(template in r"(\{\{\{?|\}\}\}?|\.V|\.é|[\[\]=\- \n1é{}]){0,16}") {
        match render(&template, r#"[{"é": 1}]"#) {
            Ok(rendered) => prop_assert!(template.contains("{{") || rendered == template),
            Err(message) => prop_assert!(template.contains("{{") && message.starts_with("line ")),
        }
    }
}

#[test]
fn a_fuzzed_template_renders_within_the_limit_or_names_a_line() {
    let value = r#"{"at": 1, "a": [{"k": "é", "n": [5, 6]}, {"k": "y"}]}"#;
    let examples = ["größe \n{{- .V -}} b", "{{{.V.a[k=.V.a[0].k].n[-1]}}}", r#"{"n":{{{ .V.a[.V.at] }}}}"#];
    phasegate_fuzz::text(&examples, |text| {
        let rendered = render(text, value);
        match &rendered {
            Ok(output) => assert!(output.len() <= template::MAX_BYTES && (text.contains("{{") || output == text)),
            Err(message) => assert!(message.starts_with("line ") || message.contains("more than"), "{message}"),
        }
        rendered.is_ok()
    });
}
