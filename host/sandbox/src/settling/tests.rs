use phasegate_contract::{JobKind, Kind};
use serde_json::{Value, json};

use super::{Differ, MAX_OBJECTS, MAX_REACHED, MAX_REPEATS, Rounds};

type Write = (Value, Value);

fn job(status: Value) -> Value {
    json!({"kind": "Backup", "metadata": {"name": "job", "uid": "job"}, "status": status})
}

fn child(name: impl ToString, data: Value) -> Value {
    json!({"kind": "ConfigMap", "metadata": {"namespace": "a", "name": name.to_string(), "uid": "child"}, "data": data})
}

fn status(round: usize, of: impl Fn(usize) -> Value) -> Write {
    (job(of(round)), job(of(round + 1)))
}

fn time(round: usize) -> Value {
    json!(1_900_000_000 + round)
}

fn count(round: usize) -> Write {
    status(round, |round| json!({"count": round}))
}

fn made(name: impl ToString) -> Write {
    (Value::Null, child(name, Value::Null))
}

fn deleted(name: impl ToString) -> Write {
    (child(name, Value::Null), Value::Null)
}

/// The first cause that is found within this many rounds.
fn cause(limit: usize, writes: impl Fn(usize) -> Vec<Write>) -> Option<String> {
    let (kind, mut rounds) = (JobKind::new(Kind::new("example.com/v1", "Backup")), Rounds::default());
    let differ = Differ { job_uid: "job", kind: &kind, scrub: &|text| text.replace("hunter2", "[redacted]") };
    (0..limit).find_map(|round| {
        rounds.note(writes(round).iter().flat_map(|(before, after)| differ.changes(before, after)).collect());
        rounds.cause().map(str::to_owned)
    })
}

#[test]
fn each_way_of_going_round_in_circles_is_named() {
    let named = |writes: &dyn Fn(usize) -> Write| cause(MAX_REPEATS + 3, |round| vec![writes(round)]).unwrap();
    let conditions = |round| json!({"phase": "Running", "conditions": [{"type": "Ready", "at": time(round)}]});
    assert_eq!(named(&|round| status(round, conditions)), "status.conditions[0].at");
    assert_eq!(named(&|round| status(round, |round| json!({"phase": (["A", "B"][round % 2])}))), "status.phase");
    assert_eq!(
        named(&|round| status(round, |round| ["a", "b", "c", "d"].map(|key| (key, time(round))).into_iter().collect())),
        "status.a, status.b, status.c and more"
    );
    assert_eq!(
        named(&|round| (child("c", json!({"a.b": time(round)})), child("c", json!({"a.b": time(round + 1)})))),
        r#"data["a.b"] of ConfigMap a/c"#
    );
    assert_eq!(
        named(&|round| if round % 2 == 0 { made("c") } else { deleted("c") }),
        "the creation of ConfigMap a/c, the deletion of ConfigMap a/c"
    );
    assert_eq!(
        named(&|round| if round % 2 == 0 { made(round) } else { deleted(round - 1) }),
        "one ConfigMap after another"
    );
    assert!(named(&|_| (job(json!({})), job(json!({})))).contains("changes nothing"));
}

#[test]
fn a_cursor_and_a_growing_list_are_progress_up_to_a_bound() {
    let log = |round| status(round, |round| json!({"log": vec![0; round]}));
    for (write, field) in [(&count as &dyn Fn(usize) -> Write, "status.count"), (&log, "status.log")] {
        assert_eq!(cause(MAX_REACHED, |round| vec![write(round)]), None);
        assert_eq!(cause(MAX_REACHED + MAX_REPEATS, |round| vec![write(round)]).unwrap(), field);
    }
    let back_and_forth = |round| status(round, |round| json!({"count": round % 2}));
    assert_eq!(cause(MAX_REPEATS + 3, |round| vec![back_and_forth(round)]).unwrap(), "status.count");
}

#[test]
fn growth_without_end_is_a_loop_too() {
    assert_eq!(cause(MAX_OBJECTS + 20, |round| vec![made(round)]).unwrap(), "one ConfigMap after another");
    let seen = |round: usize| json!({"seen": {round.to_string(): true}});
    assert_eq!(cause(300, |round| vec![(job(json!({})), job(seen(round)))]).unwrap(), "ever new keys in status.seen");
}

#[test]
fn fast_progress_is_no_loop_even_with_a_counter_beside_it() {
    let phases = |round| json!({"phase": format!("Phase{round}"), "since": round});
    assert_eq!(cause(500, |round| vec![status(round, phases)]), None);

    let parts = |done| json!({"parts": (0..100).map(|part| json!({"done": part < done})).collect::<Value>()});
    assert_eq!(cause(100, |round| vec![status(round, parts)]), None);

    let through_life = |round: usize| match (round / 300, round % 300) {
        (0, name) => made(name),
        (1, name) => (child(name, json!({})), child(name, json!({"ready": "yes"}))),
        (_, name) => deleted(name),
    };
    assert_eq!(cause(900, |round| vec![through_life(round), count(round)]), None);

    let after_a_probe = |round| if round == 1 { deleted(0) } else { made(round) };
    assert_eq!(cause(300, |round| vec![after_a_probe(round), count(round)]), None);
    assert_eq!(cause(300, |round| vec![deleted(format!("old-{round}")), made(round), count(round)]), None);
}

#[test]
fn no_value_is_shown_even_where_it_is_a_key_or_a_name() {
    let version = |round: usize| child("for-hunter2", json!({"hunter2": format!("hunter2-{round}")}));
    let cause = cause(20, |round| vec![(version(round), version(round + 1))]).unwrap();
    assert_eq!(cause, r#"data["[redacted]"] of ConfigMap a/for-[redacted]"#);
}
