//! A plugin that misbehaves is stopped, with the cause.

use super::*;

#[tokio::test]
async fn a_plugin_that_runs_away_is_stopped_and_can_be_called_again() {
    let fixture = Fixture::new("limits: {memory: 16Mi, returnBytes: 1Mi, effects: 2}", &[]).await;
    let event = json!({"op": "event", "type": "Normal", "reason": "Again", "message": ""});
    for (spec, label, words) in [
        (json!({"do": [["recurse"]]}), "trap", "recurses too deeply"),
        (json!({"do": [["allocate", 17]]}), "memory", "memory limit of 16Mi"),
        (json!({"do": [["huge", 2]]}), "limit", "limit of 1Mi (limits.returnBytes)"),
        (json!({"do": [["trap"]]}), "trap", "unreachable"),
        (json!({"do": [["flood", 9999, "noise"], ["fatal", "no fuel"], ["trap"]]}), "trap", "crashed: no fuel"),
        (json!({"decision": "{\"effects\": ["}), "malformed", "EOF"),
        (json!({"decision": {"efects": []}}), "malformed", "did you mean \"effects\""),
        (json!({"decision": format!("{{\"effects\": [{{\"status\": {}", "[".repeat(9999))}), "malformed", "recursion"),
        (json!({"decision": {"effects": [event, event, event]}}), "limit", "3 effects, over its limit of 2"),
    ] {
        assert_fails(fixture.handle(spec).await.result, label, words);
        assert_eq!(fixture.handle(json!({"do": [["allocate", 8]]})).await.result, Ok(Decision::default()));
    }
    let failed = fixture.handle(json!({"do": [["fail", "as it is"]]})).await.result;
    assert_eq!(failed, Err(CallError::Plugin("as it is".into())));
}

#[tokio::test]
async fn a_loop_ends_at_the_time_limit() {
    let fixture = Fixture::new("", &[]).await;
    let config = config("{appliesTo: ['*'], settings: {fault: loop}}", "limits: {time: 1s}");
    let guard = Plugin::load("guard", compile(faulty_guard_bytes().await).await, config).await.unwrap();
    let Call { result, record } = guard.can_downstream_phase(&fixture.env, job(json!({})).to_string().into()).await;
    assert_fails(result, "time", "time limit of 1s");
    assert!(record.duration().as_millis() >= 1000);
    assert_eq!(record.logs()[0].message, "asked about show");
}

#[tokio::test]
async fn a_panic_is_reported_with_its_message_and_line() {
    let fixture = Fixture::new("", &[]).await;
    let config = config("{appliesTo: ['*'], settings: {fault: panic}}", "");
    let guard = Plugin::load("guard", compile(faulty_guard_bytes().await).await, config).await.unwrap();
    let result = guard.can_downstream_phase(&fixture.env, job(json!({})).to_string().into()).await.result;
    let source = include_str!("../guests/faulty-guard/src/lib.rs");
    let line = 1 + source.lines().position(|line| line.contains("panic!")).unwrap();
    assert_fails(result.clone(), "trap", &format!("src/lib.rs:{line}:"));
    assert_fails(result, "trap", "the calendar is missing");
}

#[tokio::test]
async fn each_call_gets_a_fresh_instance_and_the_time_it_was_given() {
    let fixture = Fixture::new("", &[]).await;
    for _ in 0..3 {
        let record = fixture.handle(json!({"do": [["count-calls"]]})).await.record;
        assert_eq!((record.logs()[0].message.as_str(), record.used_time()), ("call 1", false));
    }
    let record = fixture.handle(json!({"do": [["now"]]})).await.record;
    assert_eq!((record.logs()[0].message.as_str(), record.used_time()), ("1000000", true));
}

#[tokio::test]
async fn a_log_flood_is_cut_off_and_the_call_goes_on() {
    let fixture = Fixture::new("limits: {logBytes: 1Ki}", &[]).await;
    for text in ["", "a line of some length", &"x".repeat(5000)] {
        let Call { result, record } = fixture.handle(json!({"do": [["flood", 2000, text]]})).await;
        let (notice, lines) = record.logs().split_last().unwrap();
        assert!(result.is_ok() && notice.message.contains("limits.logBytes"));
        assert!(lines.len() <= 65 && lines.iter().map(|line| line.message.len()).sum::<usize>() <= 1024);
    }
}

#[tokio::test]
async fn reads_are_limited_even_when_they_find_nothing() {
    let mut big = object("ConfigMap", "a", "big", json!({}));
    big["data"] = json!({"text": "x".repeat(3000)});
    let fixture = Fixture::new("limits: {readBytes: 4Ki}", &[big]).await;
    let get = |name, times| json!({"do": vec![json!(["get", "v1", "ConfigMap", "a", name]); times]});
    assert!(fixture.handle(get("big", 1)).await.result.is_ok());
    assert_fails(fixture.handle(get("big", 2)).await.result, "limit", "limits.readBytes");
    assert_fails(fixture.handle(get("absent", 100)).await.result, "limit", "limits.readBytes");
}

#[tokio::test]
async fn a_list_is_taken_no_further_than_the_limit() {
    struct Endless;
    impl Reads for Endless {
        fn get(&self, _: &Scope, _: Option<&str>, _: &str) -> Result<Option<Arc<str>>, Unavailable> {
            Ok(None)
        }

        fn list(
            &self,
            _: &Scope,
            _: Option<&str>,
            _: &LabelSelector,
            _: &FieldSelector,
        ) -> Result<Listed, Unavailable> {
            Ok(Box::new((0..).map(|index| {
                assert!(index < 3000, "4 KiB have long been taken");
                Found { namespace: Some("a".into()), name: format!("pod-{index}"), json: "{}".into() }
            })))
        }

        fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
            Ok(None)
        }
    }
    let mut fixture = Fixture::new("limits: {readBytes: 4Ki}", &[]).await;
    fixture.env.reads = Arc::new(Endless);
    assert_fails(fixture.learn(json!(["list", "v1", "Pod", "a"])).await, "limit", "limits.readBytes");
}

#[tokio::test]
async fn an_answer_for_other_nodes_than_were_asked_about_is_refused() {
    let Fixture { plugin, env, .. } = Fixture::new("", &[]).await;
    let call = plugin.validate_nodes(&env, job(json!({"verdicts": 1})).to_string().into(), vec!["{}".into(); 2]);
    assert_fails(call.await.result, "malformed", "1 answers for 2 nodes");
}

#[tokio::test]
async fn a_call_runs_once_and_off_the_async_threads_however_quick_the_earlier_ones_were() {
    let fixture = Fixture::new("", &[]).await;
    let read = json!(["get", "v1", "ConfigMap", "a", "any"]);
    for _ in 0..20 {
        fixture.handle(json!({"do": [read]})).await.result.unwrap();
    }
    fixture.handle(json!({"do": [read, ["allocate", 32]]})).await.result.unwrap();
    let threads = fixture.cluster.threads.lock();
    assert_eq!(threads.len(), 21);
    assert!(!threads.contains(&std::thread::current().id()));
}

/// Holds every read until it is opened.
struct Turnstile {
    waiting: std::sync::atomic::AtomicUsize,
    open: std::sync::OnceLock<()>,
}

impl Reads for Turnstile {
    fn get(&self, _: &Scope, _: Option<&str>, _: &str) -> Result<Option<Arc<str>>, Unavailable> {
        self.progress()
    }

    fn list(&self, _: &Scope, _: Option<&str>, _: &LabelSelector, _: &FieldSelector) -> Result<Listed, Unavailable> {
        self.progress()?;
        Ok(Box::new(std::iter::empty()))
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        self.waiting.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        self.open.wait();
        Ok(None)
    }
}

#[tokio::test]
async fn a_plugin_with_many_calls_under_way_leaves_room_for_others() {
    for (concurrent_calls, running) in [(3, 3), (1000, 16)] {
        let greedy = Fixture::new(&format!("limits: {{concurrentCalls: {concurrent_calls}}}"), &[]).await;
        let turnstile = Arc::new(Turnstile { waiting: 0.into(), open: Default::default() });
        let mut calls = tokio::task::JoinSet::new();
        for _ in 0..100 {
            let (plugin, env) = (greedy.plugin.clone(), Env { reads: turnstile.clone(), ..greedy.env.clone() });
            let job = job(json!({"do": [["progress"]]})).to_string().into();
            calls.spawn(async move { plugin.handle_phase(&env, job, &[]).await.result });
        }
        let waiting = || turnstile.waiting.load(std::sync::atomic::Ordering::SeqCst);
        eventually("the calls to start", || waiting() >= running).await;
        let (other, at_once) = (Fixture::new("", &[]).await.handle(json!({})).await.result, waiting());
        turnstile.open.set(()).unwrap();
        assert_eq!((other, at_once), (Ok(Decision::default()), running));
        assert!(calls.join_all().await.iter().all(Result::is_ok));
    }
}
