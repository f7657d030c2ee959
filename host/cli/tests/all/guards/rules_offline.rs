//! The component `rules` without a cluster: its cases, and rules that are hard on a guest's stack.

use serde_json::{Value, json};

use crate::harness::{phasegate, repository, run};

#[tokio::test]
async fn the_cases_pass() {
    let cases = repository("plugins/guards/rules/cases").display().to_string();
    run(phasegate(&["plugin", "test", "--plugin", "rules", &cases]), "").await.ok();
}

#[tokio::test]
async fn a_deep_rule_is_refused_or_evaluated_and_never_traps() {
    let nested =
        |open: &str, core: &str, close: &str, depth| format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
    let settings = |expression: String| json!({"rules": [{"name": "deep", "job": expression, "otherwise": "defer"}]});
    let too_deep = [
        nested("[", "1", "]", 2000),
        nested("{1:", "1", "}", 1000),
        nested("dyn(", "1", ")", 800),
        nested("(1+", "1", ")", 1000),
        nested("(", "", "", 4000),
        nested("1?1:", "1", "", 1000),
        nested("", "1", "+1", 2000),
        nested("", "job", ".a", 2000),
        nested("", "job", "[0]", 1300),
        nested("", "[]", ".map(x,x)", 450),
        format!("'a'.matches('{}')", nested("(", "a", ")", 2000)),
    ];
    let refused = too_deep.map(|expression| {
        json!({"call": "check-settings", "settings": settings(expression), "expect": {"error": "rule \"deep\", line 1"}})
    });
    let deepest = [
        nested("dyn(", "true", ")", 62),
        nested("", "0", "+1", 62) + "==62",
        nested("[1].all(x,", "true", ")", 30),
        nested("", "true", "&&true", 680),
    ];
    let evaluated = deepest.map(|expression| json!({"settings": settings(expression), "expect": {"passage": "open"}}));
    let cases: Vec<_> = refused.iter().chain(&evaluated).map(Value::to_string).collect();
    let output = run(phasegate(&["plugin", "test", "--plugin", "rules", "-"]), cases.join("\n---\n")).await.ok();
    assert!(output.contains("15 passed, 0 failed"), "{output}");
}

#[tokio::test]
async fn inspect_shows_that_it_reads_whatever_is_granted() {
    let output = run(phasegate(&["plugin", "inspect", "rules"]), "").await.ok();
    assert!(output.contains("get, list any kind that its configuration grants"), "{output}");
}
