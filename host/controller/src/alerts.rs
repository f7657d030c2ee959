//! Events and metrics for the rollouts that need a person, and for agents that are silent.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_api::{APPROVE_COMMAND, NO_AUTHOR, NodeRollout, NodeTask};
use phasegate_contract::{EventType, ObjectRef};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::clock::{instant, until};
use crate::host::Host;
use crate::metrics::{Alert, Counted};

/// Changes are gathered for this long, so that a busy rollout costs two looks a second.
const GATHER_FOR: Duration = Duration::from_millis(500);
const MAX_SLEEP: Duration = Duration::from_secs(60);

/// The latest version of an object, by its name. `None` says that it is gone.
pub enum Seen {
    Rollout(String, Option<Arc<NodeRollout>>),
    Task(String, Option<Arc<NodeTask>>),
}

#[derive(Default)]
struct Alerts {
    /// Those that have not ended.
    rollouts: HashMap<String, Arc<NodeRollout>>,
    /// The tasks that an agent has yet to take or finish, each with the time from which that is too late.
    unanswered: HashMap<String, (Timestamp, Arc<NodeTask>)>,
    /// What has had its Event and still holds, by the job's UID, the alert and the wave that it is about.
    raised: HashMap<(String, Alert, Option<u32>), Counted>,
    /// The UIDs of the nodes that have had the Event of a silent agent, and still have one.
    silent: HashSet<String>,
}

pub async fn run(host: Arc<Host>, mut changes: UnboundedReceiver<Seen>) {
    let (mut alerts, mut wake_at, mut batch) = (Alerts::default(), None, Vec::new());
    loop {
        tokio::select! {
            count = changes.recv_many(&mut batch, usize::MAX) => if count == 0 { return },
            () = until(wake_at) => {}
        }
        batch.drain(..).for_each(|seen| alerts.take(seen));
        wake_at = alerts.publish(&host, Timestamp::now()).map(|time| instant(time, MAX_SLEEP));
        tokio::time::sleep(GATHER_FOR).await;
    }
}

impl Alerts {
    fn take(&mut self, seen: Seen) {
        match seen {
            Seen::Rollout(name, Some(rollout)) if rollout.conclusion().is_none() => {
                drop(self.rollouts.insert(name, rollout))
            }
            Seen::Rollout(name, _) => drop(self.rollouts.remove(&name)),
            Seen::Task(name, task) => {
                let unanswered =
                    task.filter(|task| task.holds_node()).and_then(|task| Some((task.silent_from()?, task)));
                self.unanswered.remove(&name);
                self.unanswered.extend(unanswered.map(|unanswered| (name, unanswered)));
            }
        }
    }

    /// Returns the next time at which something falls due.
    fn publish(&mut self, host: &Host, now: Timestamp) -> Option<Timestamp> {
        self.publish_rollouts(host, now);
        self.publish_agents(host, now);
        let of_tasks = self.unanswered.values().map(|(from, _)| *from);
        self.rollouts
            .values()
            .filter_map(|rollout| rollout.stalls_at())
            .chain(of_tasks)
            .filter(|time| *time > now)
            .min()
    }

    fn publish_rollouts(&mut self, host: &Host, now: Timestamp) {
        let mut before = std::mem::take(&mut self.raised);
        for rollout in self.rollouts.values() {
            let Some((alert, wave, message)) = alert_of(rollout, now) else { continue };
            let (job, key) = (&rollout.spec.job, (rollout.spec.job.uid.clone(), alert, wave));
            let counted = before.remove(&key).unwrap_or_else(|| {
                host.events.publish_throttled(&job.clone().into(), alert.event_type(), alert.reason(), &message);
                host.metrics.alert(alert, &job.kind())
            });
            self.raised.insert(key, counted);
        }
    }

    fn publish_agents(&mut self, host: &Host, now: Timestamp) {
        let before = std::mem::take(&mut self.silent);
        for (_, task) in self.unanswered.values().filter(|(from, _)| *from <= now) {
            let (name, uid) = (&task.spec.node_name, &task.spec.node_uid);
            if self.silent.insert(uid.clone()) && !before.contains(uid) {
                let message = format!("the node's agent does not answer for {}", task.spec.job);
                host.events.publish_throttled(&node_reference(name, uid), EventType::Warning, "AgentSilent", &message);
            }
        }
        host.metrics.set_silent_agents(self.silent.len());
    }
}

/// With the wave that it is about, and the message of its Event.
fn alert_of(rollout: &NodeRollout, now: Timestamp) -> Option<(Alert, Option<u32>, String)> {
    let (awaited, why) = (rollout.awaited_approvals(), rollout.status.as_ref().map_or("", |status| &status.message));
    if rollout.lacks_author() && rollout.cancel_reason().is_none() {
        Some((Alert::NeedsRepair, None, NO_AUTHOR.into()))
    } else if !awaited.is_empty() {
        let what = awaited.waves.first().map_or("a node".into(), |&wave| rollout.subject_of_approval(wave));
        Some((Alert::NeedsApproval, awaited.waves.first().copied(), format!("{what} waits for {APPROVE_COMMAND}")))
    } else {
        let message = format!("the job makes no progress: {why}").trim_end_matches([':', ' ']).into();
        rollout.stalls_at().is_some_and(|time| time <= now).then_some((Alert::Stalled, None, message))
    }
}

pub fn node_reference(name: &str, uid: &str) -> ObjectRef {
    ObjectRef {
        api_version: "v1".into(),
        kind: "Node".into(),
        name: name.into(),
        uid: uid.into(),
        ..ObjectRef::default()
    }
}
