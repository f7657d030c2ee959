//! A job kind for tests of the host, which does what its spec says.

mod busy;

use phasegate_sdk::{
    Context, Decision, Effect, Job, JobKind, Kind, Manifest, Object, Phases, Plugin, ResourceGrant, Result, Timestamp,
    Verb, bail, is_default,
};
use serde::{Deserialize, Serialize};

use self::busy::Busy;

struct Scripted;
phasegate_sdk::export_job!(Scripted);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    /// The job does not start until this ConfigMap exists, or before this time.
    awaits: Option<String>,
    not_before: Option<Timestamp>,
    /// Returned as the job starts: before its status is set, and after.
    first: Vec<Effect>,
    effects: Vec<Effect>,
    /// The job cannot be deleted while this ConfigMap exists.
    held_by: Option<String>,
    /// What the job does while it runs. Without this, it ends at once.
    busy: Option<Busy>,
    /// Sensitive.
    token: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    /// `settings.tag` of the version that wrote this.
    tag: String,
    refused: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    checked_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    count: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    tag: String,
    /// Jobs for which `handle-phase` fails.
    fail_on: Vec<String>,
    /// No job stays busy.
    mended: bool,
}

fn config_map() -> Kind {
    Kind::new("v1", "ConfigMap")
}

fn exists(cx: &Context<Settings>, job: &Job<Scripted>, name: &str) -> Result<bool> {
    Ok(cx.get::<Object>(&config_map(), job.metadata.namespace.as_deref(), name)?.is_some())
}

impl Plugin for Scripted {
    type Spec = Spec;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        let kind = JobKind::new(Kind::new("example.com/v1", "Script"))
            .transition("", &["Running"])
            .transition("Running", &["Done"])
            .sensitive("/spec/token")
            .finalizer("example.com/script");
        let verbs = [Verb::Get, Verb::Create, Verb::Patch, Verb::Delete];
        Manifest::new("scripted", "1.0.0", "").serves(kind).needs(ResourceGrant::new(config_map(), &verbs))
    }
}

impl Phases for Scripted {
    fn handle_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Decision> {
        if cx.settings().fail_on.contains(&job.metadata.name) {
            bail!("told to fail on {}", job.name());
        }
        let refused = cx.refused().iter().map(|refusal| format!("{} {}", refusal.target.name, refusal.code)).collect();
        let status =
            |phase: &str| Status { phase: phase.into(), tag: cx.settings().tag.clone(), refused, ..Status::default() };
        let mut decision = Decision::default();
        match (job.status.phase.as_str(), &job.spec) {
            ("", Spec { awaits: Some(name), .. }) if !exists(cx, job, name)? => {
                decision.wait(name, "it does not exist")
            }
            ("", Spec { not_before: Some(time), .. }) if cx.now() < *time => decision.wake_at(*time),
            ("", Spec { first, effects, .. }) => {
                decision.effects.extend(first.clone());
                decision.set_status(&status("Running")).effects.extend(effects.clone());
                &mut decision
            }
            ("Running", Spec { busy: Some(busy), .. }) if !cx.settings().mended => return busy::decide(cx, job, *busy),
            ("Running", _) => decision.set_status(&status("Done")),
            _ => &mut decision,
        };
        Ok(decision)
    }

    fn finalize(cx: &Context<Settings>, job: &Job<Self>) -> Result<Option<Decision>> {
        match &job.spec.held_by {
            Some(name) if exists(cx, job, name)? => Ok(Some(Decision::default().wait(name, "it still exists").clone())),
            _ => Ok(None),
        }
    }
}
