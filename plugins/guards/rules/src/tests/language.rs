//! What docs/guards/rules.md says that a rule can and cannot use.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[test]
fn a_missing_label_can_be_tested_for_even_without_any_labels() {
    assert_all_true(&[
        "'team' in node.metadata.labels && !('team' in job.metadata.labels) && !('a/b' in node.metadata.annotations)",
        "has(node.metadata.labels.team) && !has(job.metadata.labels.team)",
        "job.metadata.labels[?'a/b'].orValue('none') == 'none' && node.metadata.labels[?'team'].orValue('') == 'shop'",
        "node.?spec.taints.orValue([]).size() == 0 && !node.?spec.hasValue()",
        "job.metadata.labels.team == 'x' || true",
    ]);
}

#[test]
fn objects_behave_as_maps_and_lists() {
    assert_all_true(&[
        "node.metadata.labels == {'team': 'shop'} && {'team': 'shop'} == node.metadata.labels",
        "['a', 'b'] == job.spec.nodeNames && job.spec.nodeNames != ['a'] && job.spec.nodeNames[1] == 'b'",
        "job.spec.nodeNames + ['c'] == ['a', 'b', 'c'] && ['c'] + job.spec.nodeNames == ['c', 'a', 'b']",
        "job.spec.concurrency + 1 == 3 && job.spec.share < 1 && job.spec.note == null",
        "type(job.spec) == map && type(job.spec.nodeNames) == list && size(job.spec) == 5",
        "node.metadata.labels.all(key, key == 'team') && node.status.conditions.exists_one(c, c.type == 'Ready')",
        "node.status.conditions.filter(c, c.status == 'True').map(c, c.type).join(',') == 'Ready'",
        "[node][0].metadata.name == 'a' && optional.of(node).value().status.conditions[0].type == 'Ready'",
        "timestamp(job.metadata.creationTimestamp) > now - duration('1h')",
    ]);
}

#[test]
fn texts_have_the_string_extension_and_patterns() {
    assert_all_true(&[
        "'A-b'.lowerAscii().split('-') == ['a', 'b'] && ' a '.trim().upperAscii() == 'A'",
        "'abc'.substring(1).replace('b', 'x').reverse() == 'cx' && 'abca'.lastIndexOf('a') == 3",
        "'abc'.charAt(1) == 'b' && 'abc'.indexOf('c') == 2 && '%d'.format([2]) == '2' && strings.quote('a') == '\"a\"'",
        r"job.spec.version.matches(r'^v1\.2[23]\.\d+$') && !matches('abc', '^b')",
    ]);
}

#[test]
fn versions_compare_by_their_numbers() {
    assert_all_true(&[
        "semver('v1.9.0') < semver('1.10.0') && semver('v1.2.3') == semver('1.2.3')",
        "semver('v1.22.0-beta.2').isLessThan(semver('v1.22.0-beta.10')) && semver('v1.22.0-rc.1') < semver('v1.22.0')",
        "semver('v1.34.3+k3s10').isGreaterThan(semver('v1.34.3+k3s9'))",
        "semver('v1.34.3+k3s1').compareTo(semver('v1.34.3-k3s1')) == 0 && semver('1.0.0').compareTo(semver('2.0.0')) == -1",
        "[semver('v1.30.2-kubeedge-v1.22.0')].all(v, [v.major(), v.minor(), v.patch()] == [1, 30, 2])",
        "[semver('v1.30.2-kubeedge-v1.22.0')].all(v, v < semver('v1.30.2') && v.release() == semver('v1.30.2'))",
        "semver('v1.30', true) == semver('1.30.0') && isSemver('1', true) && !isSemver('1.30') && !isSemver('latest')",
    ]);
}

#[test]
fn quantities_compare_by_their_amounts() {
    assert_all_true(&[
        "quantity(node.status.allocatable.memory) > quantity('3G') && quantity('1024Mi') == quantity('1Gi')",
        "quantity('500m').isLessThan(quantity(1)) && quantity('2e3').compareTo(quantity('2k')) == 0",
        "quantity('1').sub(quantity('1500m')) == quantity('-0.5') && quantity('-1').sign() == -1",
        "quantity('1Ki').add(1).asInteger() == 1025 && !quantity('1500m').isInteger()",
        "quantity('250m').asApproximateFloat() == 0.25 && isQuantity('4Gi') && !isQuantity('4GB')",
        "quantity('1n') == quantity('1m')",
    ]);
}

#[test]
fn time_zones_follow_daylight_saving() {
    assert_all_true(&[
        "timestamp('2030-01-15T08:00:00Z').getHours('Europe/Berlin') == 9",
        "timestamp('2030-07-15T08:00:00Z').getHours('Europe/Berlin') == 10",
        "timestamp('2030-07-14T23:00:00Z').getDayOfWeek('Asia/Tokyo') == 1 && now.getMinutes('+05:30') == 30",
    ]);
}

#[test]
fn a_failure_says_why() {
    for (expression, words) in [
        ("job.metadata.labels['team'] == 'shop'", r#"there is no key "team"; test for it with has() or in"#),
        ("job.spec.version > 1", "no matching overload"),
        ("job.spec.version", "its result is of type string, not true or false"),
        ("job.spec.concurrency * 9223372036854775807 > 0", "Overflow"),
        ("(-9223372036854775807 - 1) / -1 > 0", "Overflow"),
        ("1 / (job.spec.concurrency - 2) > 0", "Division by zero"),
        ("job.spec.nodeNames[2] == 'c'", "Index out of bounds"),
        ("'a'.matches(job.spec.version + '(')", "in the pattern"),
        ("semver(node.metadata.name).major() == 1", r#""a" is not a version"#),
        ("semver(job.spec.version) > job.spec.version", "no matching overload"),
        ("quantity('1500m').asInteger() == 1", "does not fit an int"),
        ("list('v1', 'Pod', {'labels': 'a in ('}).size() == 0", "list: "),
        ("list('v1', 'Pod', {'label': 'a'}).size() == 0", "'namespace', 'labels' and 'fields'"),
        ("get('v1', 'Node', 1).hasValue()", "all as texts"),
    ] {
        let reason = evaluate(expression).expect_err(expression);
        assert!(reason.starts_with("rule \"it\" cannot be evaluated: ") && reason.contains(words), "{reason}");
    }
}

#[test]
fn without_a_type_checker_some_mistakes_pass() {
    assert_eq!(evaluate("job.spec.concurrency == '2'"), Ok(false));
    assert_eq!(evaluate("semver(job.spec.version) == job.spec.version"), Ok(false));
    assert_all_true(&["'2026-12-31' < '2027-01-01' && '09:00' < '17:00'"]);
    assert_all_true(&["duration('1h30') == duration('1h')"]);
}

#[test]
fn the_parts_of_cel_that_are_missing_refuse_the_load() {
    for expression in [
        "[1].all(i, v, v > i)",
        "[1].transformList(i, v, v) == [1]",
        "cel.bind(x, 1, x == 1)",
        "optional.of(1).optMap(x, x).hasValue()",
        "[2, 1].sort() == [1, 2]",
        "[1].isSorted()",
        "[1].sum() == 1",
        "math.abs(-1) == 1",
        "sets.contains([1], [1])",
        "base64.encode(b'a') == 'YQ=='",
        "'a'.find('a') == 'a'",
        "isURL('https://example.com')",
        "isIP('192.0.2.1')",
        "isCIDR('192.0.2.0/24')",
        "format.dns1123Label().hasValue()",
        "authorizer.group('').resource('pods').check('get').allowed()",
        "google.protobuf.Int64Value{value: 1} == 1",
        "type(now) == google.protobuf.Timestamp",
        r"'a'.matches(r'\p{L}')",
        "job.`a-b` == 1",
    ] {
        assert!(refusal(expression).is_some(), "{expression}");
    }
}

/// Well-formed expressions over values at the edges of their types.
fn expressions() -> impl Strategy<Value = String> {
    let words = |text: &'static str| select(text.split_whitespace().collect::<Vec<_>>());
    let values = words(
        "0 -1 2 9223372036854775807 -9223372036854775808 18446744073709551615u 1e308 (0.0/0.0) '' 'é%s' '%.99f' b'\\xff' \
         true null [] [1] {} job node.metadata job.spec.nodeNames now timestamp(253402300799) timestamp(-62135596800) \
         duration('2562047h') duration('-2562047h') quantity('170141183460469231731687303715884105') semver('1.0.0') \
         'Pacific/Apia' '-23:59' '1e99h' '-1e99s' optional.none()",
    );
    values.prop_map(String::from).prop_recursive(3, 8, 3, move |inner| {
        let functions = words("int uint double string bytes bool size type timestamp duration quantity semver - !");
        let methods = words(
            "getHours getDayOfYear getMilliseconds substring charAt indexOf lastIndexOf split replace join format matches \
             add sub asInteger compareTo orValue or value reverse",
        );
        prop_oneof![
            (inner.clone(), words("+ - * / % < == in && ||"), inner.clone()).prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            (inner.clone(), words("[ [?"), inner.clone()).prop_map(|(a, open, b)| format!("({a}){open}{b}]")),
            (inner.clone(), words("all map filter"), inner.clone()).prop_map(|(a, m, b)| format!("({a}).{m}(x, [x, {b}][1])")),
            (functions, inner.clone()).prop_map(|(name, a)| format!("{name}({a})")),
            (inner.clone(), methods, prop::collection::vec(inner, 0..3))
                .prop_map(|(a, name, rest)| format!("({a}).{name}({})", rest.join(", "))),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_expression_panics(expression in expressions()) {
        if refusal(&expression).is_none() {
            evaluate(&expression).ok();
        }
    }

    #[test]
    fn no_text_panics(text in r#"([-!?:.,(){}\[\]'"`\\ \né0-9a-fxu]|has|all|job|r'|b'|'''|//){0,12}"#) {
        if refusal(&text).is_none() {
            evaluate(&text).ok();
        }
    }
}

#[test]
fn a_fuzzed_expression_is_refused_or_comes_to_a_verdict() {
    let examples = [
        "node.metadata.labels[?'team'].orValue('é') == 'shop'",
        "job.spec.nodeNames[1] == 'b' &&\n  [1, 30].all(x, x + 2 > 0)",
        "semver('v1.9.0') < semver('1.10.0')",
    ];
    let check = |expression: &str| {
        let is_loaded = refusal(expression).is_none();
        if is_loaded {
            evaluate(expression).ok();
        }
        is_loaded
    };
    // Unoptimised, the deepest rule needs more than a test's stack. cases/depth.yaml tries it on the component's.
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    thread.spawn(move || phasegate_fuzz::text(&examples, check)).unwrap().join().unwrap();
}
