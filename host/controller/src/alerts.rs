//! Events and metrics for what needs a person: an approval, a job that has stalled, an agent that is silent.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_api::{APPROVE_COMMAND, NodeRollout, NodeTask};
use phasegate_contract::{EventType, ObjectRef};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::clock::{instant, until};
use crate::host::Host;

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
    /// What has had its Event and still holds, by UID and subject.
    announced: HashSet<(String, String)>,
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
        let before = std::mem::take(&mut self.announced);
        let mut announce = |about: ObjectRef, event_type, reason, subject: String, message: String| {
            let key = (about.uid.clone(), subject);
            if self.announced.insert(key.clone()) && !before.contains(&key) {
                host.events.publish_throttled(&about, event_type, reason, &message);
            }
        };
        let (mut awaiting, mut stalled, mut silent) = (Vec::new(), Vec::new(), HashSet::new());
        for rollout in self.rollouts.values() {
            let (job, awaited) = (&rollout.spec.job, rollout.awaited_approvals());
            if !awaited.is_empty() {
                awaiting.push(job.kind());
                let what = awaited.waves.first().map_or("a node".into(), |wave| format!("wave {wave}"));
                let message = format!("{what} waits for {APPROVE_COMMAND}");
                announce(job.clone().into(), EventType::Normal, "NeedsApproval", what, message);
            }
            if rollout.stalls_at().is_some_and(|time| time <= now) {
                stalled.push(job.kind());
                let why = rollout.status.as_ref().map_or("", |status| &status.message);
                let message = format!("the job makes no progress: {why}").trim_end_matches([':', ' ']).into();
                announce(job.clone().into(), EventType::Warning, "Stalled", String::new(), message);
            }
        }
        for (_, task) in self.unanswered.values().filter(|(from, _)| *from <= now) {
            silent.insert(&task.spec.node_name);
            let message = format!("the node's agent does not answer for {}", task.spec.job);
            announce(
                node_reference(&task.spec.node_name, &task.spec.node_uid),
                EventType::Warning,
                "AgentSilent",
                String::new(),
                message,
            );
        }
        host.metrics.set_alerts(&awaiting, &stalled, silent.len());
        let of_tasks = self.unanswered.values().map(|(from, _)| *from);
        self.rollouts
            .values()
            .filter_map(|rollout| rollout.stalls_at())
            .chain(of_tasks)
            .filter(|time| *time > now)
            .min()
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
