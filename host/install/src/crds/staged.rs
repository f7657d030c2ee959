//! Writes CRDs in two steps, so that until the host has answered, either version of the plugin works under them.

use std::time::Duration;

use phasegate_api::names::annotation::BRIDGE_TO;
use phasegate_cluster::status_code;
use phasegate_sandbox::schema::{Replacement, bridge, remove_rules};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::plan::{Action, CrdPlan, PlannedCrd};
use super::stored;
use crate::cluster::{Cluster, Error};
use crate::event::{Event, Report};
use crate::finding::Finding;
use crate::objects::{self, title};

/// A CRD goes a moment after its deletion, and until then the same push would fail.
const DELETION_WAIT: Duration = Duration::from_secs(10);

/// CRDs that the API server has said it would take. Staging them writes nothing.
pub(crate) struct StagedCrds {
    own: Vec<StagedCrd>,
    foreign: Vec<Value>,
    allows_data_loss: bool,
}

struct StagedCrd {
    planned: PlannedCrd,
    /// The component's CRD, or a bridge to it.
    first: Value,
    /// The spec of `first` as the API server stores it, by which we know that nobody has written the CRD since.
    first_spec: Value,
    is_bridge: bool,
}

impl StagedCrds {
    pub async fn stage(cluster: &mut Cluster, plan: CrdPlan) -> Result<Self, Error> {
        let mut staged = Self { own: Vec::new(), foreign: Vec::new(), allows_data_loss: plan.allows_data_loss };
        for planned in plan.crds {
            cluster.plurals.learn_crd(&planned.wanted);
            match planned.action {
                Action::Create | Action::Replace => {
                    staged.own.push(StagedCrd::new(cluster, planned, &plan.digest).await?)
                }
                Action::Foreign => staged.foreign.push(planned.wanted),
                Action::Keep => {}
            }
        }
        Ok(staged)
    }

    /// What to give to [`Cluster::apply_crds`] before the plugin is written.
    pub fn first(&self) -> Vec<Value> {
        self.own.iter().map(|crd| crd.first.clone()).chain(self.foreign.iter().cloned()).collect()
    }

    pub fn has_bridge(&self) -> bool {
        self.own.iter().any(|crd| crd.is_bridge)
    }

    /// For when the host's answer is not known.
    pub fn leave_bridges(&self, report: Report<'_>) {
        for crd in self.own.iter().filter(|crd| crd.is_bridge) {
            report(Event::BridgeLeft { crd: crd.planned.name.clone(), findings: Vec::new() });
        }
    }

    /// Puts the component's CRDs in the place of the bridges, now that it runs.
    pub async fn finish(&self, cluster: &Cluster, report: Report<'_>) -> Result<(), Error> {
        for crd in self.own.iter().filter(|crd| crd.is_bridge) {
            let PlannedCrd { name, wanted, read_as, .. } = &crd.planned;
            let (Some(live), Some(before)) = (crd.live_if_ours(cluster).await?, &crd.planned.live) else { continue };
            // The old version, or a user, may have written a field since the check.
            let replacement = Replacement::new(before, wanted, read_as.as_deref());
            let mut findings = Vec::new();
            if replacement.can_harm() && !self.allows_data_loss {
                let judge = |object: &Value| replacement.harms(object).into_iter().map(|harm| harm.what).collect();
                findings = stored::examine(cluster, &live, judge).await?;
            }
            match findings.is_empty() {
                true => drop(cluster.apply(&objects::in_place_of(wanted, Some(&live))).await?),
                false => report(Event::BridgeLeft { crd: name.clone(), findings }),
            }
        }
        Ok(())
    }

    /// Puts back the CRDs from before, unless that would lose data. Returns what stays, and why.
    pub async fn undo(&self, cluster: &Cluster) -> Vec<String> {
        let mut left = Vec::new();
        for crd in &self.own {
            let why = match crd.undo(cluster).await {
                Ok(findings) => findings.iter().map(Finding::to_string).collect(),
                Err(error) => vec![error.to_string()],
            };
            left.extend((!why.is_empty()).then(|| format!("{}: {}", title(&crd.first), why.join("; "))));
        }
        left
    }
}

impl StagedCrd {
    async fn new(cluster: &Cluster, planned: PlannedCrd, digest: &str) -> Result<Self, Error> {
        let live = cluster.live(&planned.wanted).await?;
        if live.as_ref().map(|live| &live["spec"]) != planned.live.as_ref().map(|checked| &checked["spec"]) {
            return Err(Error::KeepsChanging(title(&planned.wanted)));
        }
        let mut first = objects::in_place_of(&planned.wanted, live.as_ref());
        let mut stored = cluster.try_apply(&first).await?;
        let bridge = live.filter(|_| !planned.changes.is_empty()).map(|live| bridge(&live, &first));
        let bridge = bridge.filter(|bridge| *bridge != first);
        let is_bridge = bridge.is_some();
        if let Some(bridge) = bridge {
            first = bridge;
            first["metadata"]["annotations"][BRIDGE_TO] = digest.into();
            stored = match cluster.try_apply(&first).await {
                Err(Error::Request(error)) if status_code(&error.cause) == Some(422) => {
                    remove_rules(&mut first);
                    cluster.try_apply(&first).await?
                }
                other => other?,
            };
        }
        Ok(Self { planned, first, first_spec: stored["spec"].take(), is_bridge })
    }

    async fn live_if_ours(&self, cluster: &Cluster) -> Result<Option<Value>, Error> {
        Ok(cluster.live(&self.first).await?.filter(|live| live["spec"] == self.first_spec))
    }

    /// Returns the objects for whose sake the CRD stays.
    async fn undo(&self, cluster: &Cluster) -> Result<Vec<Finding>, Error> {
        let Some(live) = self.live_if_ours(cluster).await? else { return Ok(Vec::new()) };
        let Some(before) = &self.planned.live else { return delete_if_unused(cluster, &live).await };
        if before["metadata"]["resourceVersion"] == live["metadata"]["resourceVersion"] {
            return Ok(Vec::new());
        }
        let replacement = Replacement::new(&live, before, None);
        if replacement.can_prune() {
            let pruned = |object: &Value| replacement.harms(object).into_iter().filter(|harm| harm.is_pruned);
            let findings = stored::examine(cluster, &live, |it| pruned(it).map(|harm| harm.what).collect()).await?;
            if !findings.is_empty() {
                return Ok(findings);
            }
        }
        cluster.apply(&objects::in_place_of(before, Some(&live))).await.map(|_| Vec::new())
    }
}

async fn delete_if_unused(cluster: &Cluster, crd: &Value) -> Result<Vec<Finding>, Error> {
    let mut conditions = crd["status"]["conditions"].as_array().into_iter().flatten();
    // One whose names were refused has never been served.
    if !conditions.any(|it| it["type"] == "NamesAccepted" && it["status"] == "False") {
        let findings = stored::examine(cluster, crd, |_| vec!["its objects would be deleted".into()]).await?;
        if !findings.is_empty() {
            return Ok(findings);
        }
    }
    cluster.delete(crd).await?;
    let deadline = Instant::now() + DELETION_WAIT;
    while cluster.live(crd).await?.is_some() && Instant::now() < deadline {
        sleep(Duration::from_millis(50)).await;
    }
    Ok(Vec::new())
}
