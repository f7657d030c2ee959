//! The published JSON Schemas are those of the types that the host reads.

use std::path::Path;

use phasegate_api::PluginConfig;
use phasegate_contract::{Decision, Manifest, Plan, Policy, Progress, Reading, Refusal, Step, StepResult, actions};
use phasegate_sandbox::case::Case;
use schemars::{JsonSchema, schema_for};

/// Every JSON document that crosses the plugin boundary. The SDKs' types are generated from this schema.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "only the schema is used")]
struct Contract {
    manifest: Manifest,
    decision: Decision,
    refusal: Refusal,
    plan: Plan,
    step: Step,
    step_result: StepResult,
    reading: Reading,
    progress: Progress,
    check: actions::Check,
    fetch: actions::Fetch,
    confirm: actions::Confirm,
    backup: actions::Backup,
    upgrade: actions::Upgrade,
    rollback: actions::Rollback,
    pull: actions::Pull,
    update_config: actions::UpdateConfig,
    reboot: actions::Reboot,
    needs_reboot: actions::NeedsReboot,
    command: actions::Command,
    exited: actions::Exited,
    versions: actions::Versions,
    pulled: actions::Pulled,
}

#[test]
fn the_published_schemas_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas");
    for (name, schema) in [
        ("case", schema_for!(Case)),
        ("config", schema_for!(PluginConfig)),
        ("contract", schema_for!(Contract)),
        ("decision", schema_for!(Decision)),
        ("manifest", schema_for!(Manifest)),
        ("plan", schema_for!(Plan)),
        ("policy", schema_for!(Policy)),
        ("steps", schema_for!(Vec<Step>)),
        ("reading", schema_for!(Reading)),
    ] {
        let path = folder.join(format!("{name}.schema.json"));
        let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).is_ok_and(|published| published == text),
            "schemas/{name}.schema.json is stale; run `UPDATE_SCHEMAS=1 cargo test -p phasegate-sandbox schemas`"
        );
    }
}
