//! A component that Rust's own toolchain built for WASI loads as it is, and finds no capability there.

use phasegate_contract::{JobKind, Kind, Passage};
use phasegate_sandbox::case::Case;

use super::*;

async fn component() -> Arc<Component> {
    static COMPILED: OnceCell<Arc<Component>> = OnceCell::const_new();
    let build = async || compile(&guests::build("host/sandbox/tests/guests/ordinary-guard").await).await;
    COMPILED.get_or_init(build).await.clone()
}

async fn call(name: &str, uid: &str, limits: &str) -> Call<Passage> {
    let guard = Plugin::load("guard", component().await, config("appliesTo: ['*']", limits)).await.unwrap();
    let reads = Arc::new(Objects { objects: Vec::new(), scopes: Mutex::default(), threads: Mutex::default() });
    let kind = JobKind::new(Kind::new("test.example.com/v1", "Puppet")).into();
    let mut job = job(json!({}));
    job["metadata"] = json!({"name": name, "uid": uid});
    let env = Env { reads, now: Timestamp::from_second(1_000).unwrap(), kind };
    guard.can_downstream_phase(&env, job.to_string().into()).await
}

#[tokio::test]
#[ignore = "needs wasip2"]
async fn the_clock_is_the_call_s_and_there_is_nothing_else_to_find() {
    for (name, found) in [
        ("clock", "Ok(1000s)"),
        ("sleep", "slept 3600 s"),
        ("environment", "(0, 0, 0)"),
        ("files", "(false, false)"),
        ("socket", "Err(PermissionDenied)"),
        ("lookup", "false"),
    ] {
        let Call { result, record } = call(name, "a", "").await;
        assert_eq!((result, record.used_time()), (Ok(Passage::closed(found)), name == "clock"));
    }
}

#[tokio::test]
#[ignore = "needs wasip2"]
async fn each_job_draws_its_own_numbers_and_a_replay_draws_them_again() {
    let (first, other) = (call("random", "a", "").await, call("random", "b", "").await);
    assert_ne!(first.result.unwrap(), other.result.unwrap());
    let case: Case = yaml::one(yaml::to_string(&first.record.to_case(&[]))).unwrap();
    let report = case.run(&component().await, &config("appliesTo: ['*']", "")).await.unwrap();
    assert!(case.expect.passage.is_some() && report.mismatch.is_none(), "{report:?}");
}

#[tokio::test]
#[ignore = "needs wasip2"]
async fn output_goes_to_the_log_within_its_limit_and_explains_an_exit() {
    let record = call("print", "a", "").await.record;
    let lines: Vec<_> = record.logs().iter().map(|line| format!("{} {}", line.level, line.message)).collect();
    assert_eq!(lines, ["info one", "info two", "debug three", "warn four"]);

    assert_fails(call("exit", "a", "").await.result, "trap", "out of patience");

    let Call { result, record } = call("flood", "a", "limits: {time: 1s, logBytes: 2Ki}").await;
    assert!(matches!(result, Err(CallError::Time(_))), "{result:?}");
    assert!(record.logs().len() < 5 && record.logs().last().unwrap().message.contains("limits.logBytes"));
}
