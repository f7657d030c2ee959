//! The owner and the guards are asked together, and their answers merged.

use phasegate_api::GuardMode;
use phasegate_api::Ruling;
use phasegate_contract::{Passage, Verdict};
use phasegate_sandbox::case::Case;
use phasegate_sandbox::{Caller, FrozenJob, Guard, Notice, OnGuardFailure, Owner, Record, Rejection, Stack};

use super::*;

const FREEZE: &str = "settings: {freezes: [{reason: stocktaking, until: '2030-01-01T00:00:00Z'}]}";

/// Keeps what an evaluation tells its caller.
struct Recorder {
    env: Env,
    called: Mutex<Vec<String>>,
    notices: Mutex<Vec<Notice>>,
}

impl Caller for Recorder {
    fn env(&self) -> &Env {
        &self.env
    }

    fn record(&self, plugin: &Plugin, _: Record) {
        self.called.lock().push(plugin.name().into());
    }

    fn notify(&self, notice: Notice) {
        self.notices.lock().push(notice);
    }
}

impl Recorder {
    fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.lock())
    }
}

/// The puppet as the owner, under `guards`.
async fn stack(guards: Vec<Guard>) -> (Stack, Recorder) {
    let Fixture { plugin, env, .. } = Fixture::new("", &[]).await;
    let recorder = Recorder { env, called: Mutex::default(), notices: Mutex::default() };
    (Stack { owner: Owner::new(plugin.into()), guards }, recorder)
}

async fn guard(name: &str, bytes: &[u8], changes: &str) -> Guard {
    let plugin = Plugin::load(name, compile(bytes).await, config("appliesTo: ['*']", changes)).await.unwrap();
    Guard::running(plugin.into())
}

/// A guard that judges each node as its `verdict` label says.
async fn picky(changes: &str) -> Guard {
    guard("picky", &guests::build("host/rollout/tests/guests/picky-guard").await, changes).await
}

/// A prebuilt component of the checkout.
fn component(path: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../{path}.wasm.zst"))).unwrap()
}

/// The owner of a kind that has no nodes.
async fn plain_owner() -> Option<Owner> {
    let plain = compile(&component("host/cli/tests/releases/0.1.0/kuscia-job")).await;
    let grants = plain.describe(&Limits::default()).await.unwrap().grants;
    Owner::new(Plugin::load("plain", plain, PluginConfig { grants, ..config("{}", "") }).await.unwrap().into())
}

fn nodes(verdicts: &[&str]) -> Vec<Arc<str>> {
    let node = |name: &&str| json!({"metadata": {"name": name, "labels": {"verdict": name}}}).to_string().into();
    verdicts.iter().map(node).collect()
}

fn live(spec: Value) -> Arc<str> {
    job(spec).to_string().into()
}

fn frozen(recorder: &Recorder, spec: Value) -> FrozenJob {
    FrozenJob::freeze(job(spec), &recorder.env.kind)
}

#[tokio::test]
async fn a_guard_that_closes_fails_or_does_not_run_holds_unless_it_only_audits() {
    let guards = vec![
        Guard::absent("absent", GuardMode::Enforce, "it is loading"),
        guard("faulty", faulty_guard_bytes().await, "settings: {fault: panic}").await,
        guard("freeze", &guests::build("plugins/guards/change-freeze").await, FREEZE).await,
    ];
    let (mut stack, recorder) = stack(guards).await;
    assert_eq!(stack.gate_names(), ["puppet", "absent", "faulty", "freeze"]);

    let answer = stack.gate(&recorder, "puppet", live(json!({}))).await;
    assert_eq!((answer.passage, answer.used_time), (Ok(Passage::Open), false));
    let absent = r#"guard "absent" is not running: it is loading"#;
    assert_eq!(stack.gate(&recorder, "absent", live(json!({}))).await.passage, Ok(Passage::closed(absent)));
    let answer = stack.gate(&recorder, "freeze", live(json!({}))).await;
    let Ok(Passage::Closed(freeze)) = answer.passage else { panic!("{answer:?}") };
    assert_eq!((freeze.until, answer.used_time), ("2030-01-01T00:00:00Z".parse().ok(), true));
    let failure = stack.gate(&recorder, "faulty", live(json!({}))).await.passage.unwrap_err();
    assert_eq!((&*failure.plugin, failure.error.label()), ("faulty", "trap"));
    assert_eq!(recorder.take_notices(), [Notice::PluginFailed(failure.to_string())]);
    assert_eq!(*recorder.called.lock(), ["puppet", "freeze", "faulty"]);

    stack.guards.iter_mut().for_each(|guard| guard.mode = GuardMode::Audit);
    for (name, reason) in [("absent", absent), ("faulty", &failure.to_string()), ("freeze", &freeze.reason)] {
        assert_eq!(stack.gate(&recorder, name, live(json!({}))).await.passage, Ok(Passage::Open));
        let audit = Notice::GuardAudit(format!("guard {name:?} would hold this job: {reason}"));
        assert_eq!(recorder.take_notices().last(), Some(&audit));
    }
}

#[tokio::test]
async fn a_rejection_holds_a_job_without_nodes_and_rejects_each_node_of_a_node_job() {
    let guards = vec![
        guard("old", &component("host/cli/tests/releases/0.1.0/change-freeze"), "").await,
        guard("strict", faulty_guard_bytes().await, "settings: {rejection: no ticket}").await,
    ];
    let (mut stack, recorder) = stack(guards).await;
    let job = || live(json!({}));
    assert_eq!(stack.rejection(&recorder, job()).await, Ok(None));
    assert_eq!(stack.gate(&recorder, "strict", job()).await.passage, Ok(Passage::Open));
    let (frozen, nodes) = (frozen(&recorder, json!({})), nodes(&["a", "b"]));
    let rejected = Ruling { plugin: "strict".into(), verdict: Verdict::Reject("no ticket".into()) };
    assert_eq!(stack.verdicts(&recorder, &frozen, &nodes, OnGuardFailure::FailBatch).await, Ok(vec![rejected; 2]));

    stack.owner = plain_owner().await;
    let rejection = Rejection { guard: "strict".into(), reason: "no ticket".into() };
    assert_eq!(stack.rejection(&recorder, job()).await, Ok(Some(rejection)));
    assert_eq!(stack.gate(&recorder, "old", job()).await.passage, Ok(Passage::Open));
    let held = Passage::closed("the job is rejected: no ticket");
    assert_eq!(stack.gate(&recorder, "strict", job()).await.passage, Ok(held));

    stack.guards[1].mode = GuardMode::Audit;
    assert_eq!(stack.rejection(&recorder, job()).await, Ok(None));
    assert_eq!(stack.gate(&recorder, "strict", job()).await.passage, Ok(Passage::Open));
    let audit = r#"guard "strict" would hold this job: the job is rejected: no ticket"#;
    assert_eq!(recorder.take_notices(), [Notice::GuardAudit(audit.into())]);
}

#[tokio::test]
async fn only_an_answer_that_rests_on_the_time_is_asked_for_again() {
    let rules = async |name, rule: &str| {
        let settings = format!("settings: {{rules: [{{name: it, job: '{rule}', message: never}}]}}");
        guard(name, &component("plugins/bundle/components/rules"), &settings).await
    };
    let guards = vec![
        rules("open", "true").await,
        rules("open-now", "int(now) > 0").await,
        rules("rejects", "false").await,
        rules("rejects-now", "int(now) < 0").await,
    ];
    let (mut stack, recorder) = stack(guards).await;
    stack.owner = plain_owner().await;
    let gate = async |name| stack.gate(&recorder, name, live(json!({}))).await;
    assert_eq!((gate("open").await.used_time, gate("open-now").await.used_time), (false, true));
    let reason = r#"the job is rejected: rule "it": never"#;
    assert_eq!(gate("rejects").await.passage, Ok(Passage::closed(reason)));
    let until = recorder.env.now + Duration::from_secs(60);
    assert_eq!(gate("rejects-now").await.passage, Ok(Passage::closed_until(reason, until)));
}

#[tokio::test]
async fn a_read_that_is_not_cached_yet_holds_the_job_and_blames_no_plugin() {
    let (stack, recorder) = stack(Vec::new()).await;
    let job = live(json!({"do": [["get", "v1", "ConfigMap", "cold", "any"]]}));
    assert!(stack.gate(&recorder, "puppet", job).await.passage.unwrap_err().error.is_transient());
    assert_eq!(recorder.take_notices(), []);
}

#[tokio::test]
async fn no_node_is_accepted_without_the_verdict_of_a_guard_that_is_not_running() {
    let (stack, recorder) =
        stack(vec![Guard::absent("absent", GuardMode::Enforce, "it is loading"), picky("").await]).await;
    let (job, nodes) = (frozen(&recorder, json!({})), nodes(&["accept", "reject"]));
    for on_failure in [OnGuardFailure::FailBatch, OnGuardFailure::PassOver] {
        let rulings = stack.verdicts(&recorder, &job, &nodes, on_failure).await.unwrap();
        let verdicts: Vec<_> = rulings.into_iter().map(|ruling| ruling.verdict).collect();
        let deferred = Verdict::defer(r#"guard "absent" is not running: it is loading"#);
        assert_eq!(verdicts, [deferred, Verdict::Reject("not fit".into())]);
    }
}

#[tokio::test]
async fn only_a_guard_that_enforces_decides_about_nodes() {
    let guards = vec![Guard::absent("absent", GuardMode::Audit, "it is loading"), picky("").await];
    let (mut stack, recorder) = stack(guards).await;
    let (job, nodes) = (frozen(&recorder, json!({})), nodes(&["accept", "defer", "reject"]));
    let ruling = |plugin: &str, verdict| Ruling { plugin: plugin.into(), verdict };
    let accepted = || ruling("", Verdict::Accept);

    assert_eq!(stack.verdicts(&recorder, &job, &[], OnGuardFailure::FailBatch).await, Ok(Vec::new()));
    assert_eq!(
        stack.verdicts(&recorder, &job, &nodes, OnGuardFailure::FailBatch).await.unwrap(),
        [accepted(), ruling("picky", Verdict::defer("not yet")), ruling("picky", Verdict::Reject("not fit".into()))]
    );
    assert_eq!(*recorder.called.lock(), ["puppet", "picky"]);
    assert_eq!(recorder.take_notices(), []);

    stack.guards[1] = picky("mode: audit").await;
    assert_eq!(stack.verdicts(&recorder, &job, &nodes, OnGuardFailure::FailBatch).await, Ok(vec![accepted(); 3]));
    let audit = r#"guard "picky" would defer node defer (and objects to 1 more): not yet"#;
    assert_eq!(recorder.take_notices(), [Notice::GuardAudit(audit.into())]);
}

#[tokio::test]
async fn a_failing_guard_can_be_passed_over_and_a_failing_owner_cannot() {
    let (mut stack, recorder) = stack(vec![picky("").await]).await;
    let (job, nodes) = (frozen(&recorder, json!({})), nodes(&["panic"]));
    let accepted = Ok(vec![Ruling { plugin: String::new(), verdict: Verdict::Accept }]);

    let failure = stack.verdicts(&recorder, &job, &nodes, OnGuardFailure::FailBatch).await.unwrap_err();
    assert_eq!((&*failure.plugin, failure.error.label()), ("picky", "trap"));
    assert_eq!(recorder.take_notices(), [Notice::PluginFailed(failure.to_string())]);
    assert_eq!(stack.verdicts(&recorder, &job, &nodes, OnGuardFailure::PassOver).await, accepted);
    stack.guards[0].mode = GuardMode::Audit;
    assert_eq!(stack.verdicts(&recorder, &job, &nodes, OnGuardFailure::FailBatch).await, accepted);
    assert_eq!(recorder.take_notices(), []);

    let job = frozen(&recorder, json!({"do": [["trap"]]}));
    let failure = stack.verdicts(&recorder, &job, &nodes, OnGuardFailure::PassOver).await.unwrap_err();
    assert_eq!(failure.plugin, "puppet");
    let owner = stack.owner.unwrap();
    let steps = owner.steps(&recorder, &job, "only", vec![(nodes[0].clone(), Vec::new())]).await;
    assert_eq!(steps, Err(failure.clone()));
    assert_eq!(recorder.take_notices(), vec![Notice::PluginFailed(failure.to_string()); 2]);
}

#[tokio::test]
async fn a_case_shows_the_status_only_to_the_calls_that_see_it_on_a_live_host() {
    for (call, sees_status) in [("can-downstream-phase", true), ("validate-nodes", false), ("plan-tasks", false)] {
        let job = json!({"spec": {"do": [["say-job"]]}, "status": {"phase": "Running"}});
        let (nodes, expect) = (json!([{"metadata": {"name": "a"}}]), json!({"logs": ["say-job"]}));
        let case = json!({"call": call, "job": job, "nodes": nodes, "stage": "only", "expect": expect});
        let case: Case = serde_json::from_value(case).unwrap();
        let report = case.run(&puppet_component().await, &config(PUPPET_CONFIG, "")).await.unwrap();
        assert_eq!(report.logs[0].message.contains("Running"), sees_status, "{call}");
    }
}
