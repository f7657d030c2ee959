//! What refuses a load.

use super::*;

#[track_caller]
fn assert_refused(rules: Value, words: &str) {
    let error = scene(rules).0.check_settings::<Rules>().expect_err(words).to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn a_syntax_error_is_pointed_at() {
    let refusal = refusal("job.kind == 'é' &&\n  'ü' == == 1\n").unwrap();
    assert!(refusal.starts_with("rule \"it\", line 2, column 10: "), "{refusal}");
    assert!(refusal.ends_with("\n  |   'ü' == == 1\n  |          ^"), "{refusal}");
}

#[test]
fn a_long_line_is_cut_around_the_caret() {
    let refusal = refusal(&format!("{0} nod || {0} true", "true || ".repeat(50))).unwrap();
    let [_, excerpt, caret] = refusal.lines().collect::<Vec<_>>()[..] else { panic!("{refusal}") };
    assert!(excerpt.len() < 130 && excerpt[caret.len() - 1..].starts_with("nod "), "{refusal}");
}

#[test]
fn a_mistake_that_shows_without_types_is_pointed_at() {
    for (expression, words) in [
        ("'jbo' == job.jbo || jbo.kind == ''", "column 21: unknown variable jbo"),
        ("[1].all(x, x > 0) && x > 0", "unknown variable x"),
        ("{'a': [nod]}.size() > 0", "column 8: unknown variable nod"),
        ("job.kind.startswith('N')", "column 10: unknown function startswith"),
        ("len(job.kind) > 0", "column 1: unknown function len"),
        ("node.metadata.labels.get('a') == ''", "column 22: unknown function get"),
        ("get('Pod', 'a').hasValue()", "write get(apiVersion, kind, name)"),
        ("job.status.phase == ''", "column 5: a rule sees its job without status"),
        ("job.kind.matches('(')", "column 10: matches: "),
        ("job.kind.matches('(a{1000}){1000}')", "column 10: matches: "),
        ("now.getHours('Europe/Berlim') > 8", "unknown time zone Europe/Berlim"),
        ("semver(job.spec.version) > semver('1.22')", r#""1.22" is not a version"#),
        ("quantity('4GB') > quantity(1)", r#""4GB" is not a quantity"#),
        ("node.status.allocatable.memory >= '16Gi'", r#"column 32: "16Gi" would be compared letter by letter"#),
        ("'v1.9.0' < job.spec.version", "letter by letter"),
        ("node.metadata.labels[?'team'] != 'a'", "column 31: an optional value never equals a plain one"),
        ("job.kind != '' && get('v1', 'Node', 'a').spec.unschedulable != true", "at one of its `!=`: an optional"),
        ("!(node.?spec.taints[0].key in ['a'])", "column 28: an optional"),
        ("semver(job.spec.version) != 'v1.21.0'", "put both sides in semver()"),
        ("now > now - duration('1d')", "column 13: duration: "),
    ] {
        let refusal = refusal(expression).expect(expression);
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_refused(json!([{"name": "it", "job": "true && node.kind == ''"}]), "column 9: a job rule has no node");
}

#[test]
fn a_rule_needs_a_name_of_its_own_and_one_expression() {
    let rule = |name: &str| json!({"name": name, "job": "true"});
    assert_refused(json!([rule("a"), rule("b"), rule("a")]), "rule \"a\": another rule has this name");
    assert_refused(json!([rule("")]), "a name must have 1 to 63 bytes");
    assert_refused(json!([{"name": "a"}]), "it needs an expression");
    assert_refused(json!([{"name": "a", "job": "true", "node": "true"}]), "both job and node");
    assert_refused(
        json!([{"name": "a", "job": "true", "otherwise": "deny"}]),
        "expected one of `reject`, `skip`, `defer`",
    );
    assert_refused(json!([{"name": "a", "job": "true", "mesage": ""}]), "unknown field `mesage`");
    assert_refused((0..101).map(|number| rule(&number.to_string())).collect(), "the limit is 100");
    assert_refused(json!([{"name": "a", "job": "true || ".repeat(512) + "true"}]), "the limit is 4096");
    assert_refused(json!([{"name": "a", "job": "true", "message": "a".repeat(513)}]), "more than 512 bytes");
    assert_eq!(scene(json!([{"name": "a", "job": "true", "message": null}])).0.check_settings::<Rules>(), Ok(()));
    assert_eq!(scene(Value::Null).0.check_settings::<Rules>(), Ok(()));
}
