//! Sensitive fields and Secrets reach no guard, log or record, and a record can be replayed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_sandbox::Record;
use phasegate_sandbox::case::Case;

use super::*;

const TOKEN: &str = "t0p \"secret\"";
const PASSWORD: &str = "hunter22";
const KEY: &str = "correct horse";

fn sensitive_job(mut spec: Value) -> Value {
    json_patch::merge(&mut spec, &json!({"token": TOKEN, "users": [{"name": "ada", "password": PASSWORD}]}));
    let mut job = job(spec);
    job["metadata"]["annotations"] = json!({phasegate_api::names::annotation::LAST_APPLIED: job.to_string()});
    job
}

fn secret(name: &str) -> Value {
    let mut secret = object("Secret", "a", name, json!({}));
    secret["data"] = json!({"key": BASE64_STANDARD.encode(KEY)});
    secret
}

#[track_caller]
fn assert_clean(text: &str) {
    for leak in ["t0p", PASSWORD, KEY, &BASE64_STANDARD.encode(KEY)] {
        assert!(!text.contains(leak), "{leak} in {text}");
    }
}

#[tokio::test]
async fn only_the_owners_phase_handlers_see_sensitive_fields() {
    let job = sensitive_job(json!({"do": [["fail-with-job"]]}));
    let Fixture { plugin, env, .. } = Fixture::new("", std::slice::from_ref(&job)).await;
    let text = || Arc::<str>::from(job.to_string());
    let tasks = plugin.plan_tasks(&env, text(), "only", vec![("{}".into(), Vec::new())]).await;
    for seen in [
        plugin.can_downstream_phase(&env, text()).await.result.unwrap_err().to_string(),
        plugin.validate_nodes(&env, text(), Vec::new()).await.result.unwrap_err().to_string(),
        plugin.plan_rollout(&env, text()).await.result.unwrap_err().to_string(),
        tasks.result.unwrap().remove(0).unwrap_err().reason,
    ] {
        let seen: Value = serde_json::from_str(&seen).unwrap();
        assert_eq!(seen["spec"]["users"], json!([{"name": "ada", "password": "[redacted]"}]));
        assert_eq!((&seen["spec"]["token"], &seen["metadata"]["annotations"]), (&json!("[redacted]"), &json!({})));
    }

    let reads_itself = super::job(json!({"do": [["get", "test.example.com/v1", "Puppet", null, "show"]]}));
    let record = plugin.can_downstream_phase(&env, reads_itself.to_string().into()).await.record;
    assert!(record.logs()[0].message.contains("[redacted]"));
    assert_clean(&record.logs()[0].message);

    // The puppet returns this field, so the answer shows that it was given the field as it is.
    let mut kind = (*env.kind).clone();
    kind.sensitive_fields.push("/spec/decision/effects/0/status/copy".into());
    let effects = json!([{"op": "set-status", "status": {"copy": PASSWORD}}]);
    let job = super::job(json!({"decision": {"effects": effects}})).to_string().into();
    let decision = plugin.handle_phase(&Env { kind: kind.into(), ..env }, job, &[]).await.result.unwrap();
    assert_eq!(json!(decision.effects), effects);
}

#[tokio::test]
async fn what_the_owner_says_is_scrubbed_and_its_record_replays() {
    let fixture = Fixture::new("", &[secret("ours-1"), object("Pod", "a", "one", json!({"team": "ours"}))]).await;
    let said = format!("{TOKEN}, {PASSWORD} and {KEY}");
    let commands = json!([["get", "v1", "Secret", "a", "ours-1"], ["list", "v1", "Pod"], ["flood", 1, said], ["now"]]);
    let effects = json!([
        {"op": "event", "type": "Warning", "reason": "Leak", "message": said},
        {"op": "create", "object": secret("ours-copy")},
        {"op": "set-status", "status": {"phase": "Running"}},
    ]);
    let decision = json!({"effects": effects, "waits": [{"subject": PASSWORD, "reason": said}]});
    let handle =
        async |spec| fixture.plugin.handle_phase(&fixture.env, sensitive_job(spec).to_string().into(), &[]).await;

    let Call { result, record } = handle(json!({"do": commands, "decision": decision})).await;
    let decision = result.unwrap();
    assert_eq!(decision.waits[0].reason, "[redacted], [redacted] and [redacted]");
    assert_clean(&format!("{:?} {:?} {:?}", decision.effects[0], decision.waits, record.logs()));
    assert_eq!(json!(decision.effects[1]), effects[1]);
    let case = replay(&record).await;
    assert_eq!((case.expect.phase.as_deref(), case.objects.len()), (Some("Running"), 2));

    for commands in
        [json!([["fail", PASSWORD]]), json!([["fatal", TOKEN], ["trap"]]), json!([["get", "v1", "Pod", "c", PASSWORD]])]
    {
        let Call { result, record } = handle(json!({"do": commands})).await;
        let error = result.unwrap_err().to_string();
        assert!(error.contains("[redacted]"), "{error}");
        assert_clean(&format!("{error} {:?}", record.logs()));
        replay(&record).await;
    }
}

/// Runs the record's case, as it comes back from a file, under a configuration that grants nothing.
async fn replay(record: &Record) -> Case {
    let text = yaml::to_string(&record.to_case(&[]));
    assert_clean(&text);
    let case: Case = yaml::one(&text).unwrap();
    let report = case.run(&puppet_component().await, &config("", "")).await.unwrap();
    assert!(report.mismatch.is_none(), "{report:?} in {text}");
    case
}
