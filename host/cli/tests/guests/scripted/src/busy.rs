//! What a running job does decision after decision: mistakes that never settle, and honest work that is just as fast.

use phasegate_sdk::{Context, Decision, Job, ObjectRef, Result, Timestamp, Value, json};
use serde::Deserialize;

use crate::{Scripted, Settings, Status, config_map};

const CHILDREN: u64 = 300;
const BATCH: u64 = 5;
const TIMER_MILLIS: i64 = 50;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Busy {
    TimeInStatus,
    /// Under a key that holds the job's token.
    TimeInAnnotation,
    TimeInChild,
    TimeInWait,
    TimeOnTimer,
    MakesAndDeletes,
    MakesChildren,
    /// Copies the number in the ConfigMap of the job's name.
    Follows,
}

pub fn decide(cx: &Context<Settings>, job: &Job<Scripted>, busy: Busy) -> Result<Decision> {
    let (mut decision, now, namespace) = (Decision::default(), cx.now(), job.metadata.namespace.as_deref());
    let status = || Status { phase: "Running".into(), ..Status::default() };
    let child = |name: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}});
    let found = cx.get::<Value>(&config_map(), namespace, job.name())?;
    let after = |time: Timestamp| Timestamp::from_millisecond(time.as_millisecond() + TIMER_MILLIS).unwrap_or(time);
    match (busy, found) {
        (Busy::TimeInStatus, _) => decision.set_status(&Status { checked_at: Some(now), ..status() }),
        (Busy::TimeInAnnotation, _) => {
            let annotations = json!({format!("example.com/{}", job.spec.token): now});
            decision.patch(job.reference(), json!({"metadata": {"annotations": annotations}}))
        }
        (Busy::TimeInWait, _) => decision.wait("", format!("it is {now}")),
        (Busy::TimeOnTimer, _) => match job.status.checked_at.map(after).filter(|due| now < *due) {
            Some(due) => decision.wake_at(due),
            None => decision.set_status(&Status { checked_at: Some(now), ..status() }),
        },
        (Busy::TimeInChild | Busy::MakesAndDeletes, None) => decision.create(child(job.name())),
        (Busy::TimeInChild, Some(found)) => decision.patch(ObjectRef::of(&found), json!({"data": {"at": now}})),
        (Busy::MakesAndDeletes, Some(found)) => decision.delete(ObjectRef::of(&found)),
        (Busy::MakesChildren, _) if job.status.count == CHILDREN => {
            decision.set_status(&Status { phase: "Done".into(), ..status() })
        }
        (Busy::MakesChildren, _) => {
            let count = job.status.count + BATCH;
            for number in job.status.count..count {
                decision.create(child(&format!("{}-{number}", job.name())));
            }
            decision.set_status(&Status { count, ..status() })
        }
        (Busy::Follows, found) => {
            let count = found.and_then(|found| found["data"]["count"].as_str()?.parse().ok()).unwrap_or_default();
            decision.set_status(&Status { count, ..status() })
        }
    };
    Ok(decision)
}
