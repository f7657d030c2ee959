//! Asks the owner and the guards about nodes, and merges their verdicts.

use std::sync::Arc;

use phasegate_api::{GuardMode, Ruling};
use phasegate_contract::{ObjectRef, Verdict};

use super::reverts::{Revert, Share};
use super::{Caller, Failure, FrozenJob, Notice, Stack};

/// What the failure of an enforcing guard does to a batch. The owner's failure always fails it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnGuardFailure {
    FailBatch,
    /// Leaves that guard's verdicts out. This is safe only if the nodes are asked about again before their tasks.
    PassOver,
}

impl Stack {
    /// One ruling for each Node, in order: the first skip or rejection, else the first deferral, else acceptance.
    /// The owner comes first. No nodes cost no call.
    ///
    /// A guard in audit mode decides nothing, and its objections become a [`Notice`]. An enforcing guard that is not
    /// running defers every node. Its gate is closed too, but may have been asked while the guard still ran.
    pub async fn verdicts(
        &self,
        caller: &impl Caller,
        job: &FrozenJob,
        nodes: &[Arc<str>],
        on_guard_failure: OnGuardFailure,
    ) -> Result<Vec<Ruling>, Failure> {
        let Some(revert) = Revert::of(&job.json(), &caller.env().kind) else {
            return self.merged_verdicts(caller, job, nodes, on_guard_failure).await;
        };
        let mut rulings = vec![Ruling { plugin: String::new(), verdict: Verdict::Accept }; nodes.len()];
        for Share { job, positions } in revert.shares(nodes.iter()) {
            let view = match (job, &self.owner) {
                (Ok(view), Some(owner)) => {
                    let objection = revert.objection(caller, &owner.plugin, &view).await;
                    let failed = |error| Failure::reported(caller, owner.plugin.name(), error);
                    objection.map_err(failed)?.map_or(Ok(view), Err)
                }
                (job, _) => job,
            };
            let found = match view {
                Ok(view) => {
                    let nodes: Vec<_> = positions.iter().map(|position| nodes[*position].clone()).collect();
                    self.merged_verdicts(caller, &view, &nodes, on_guard_failure).await?
                }
                Err(verdict) => {
                    let plugin = self.owner.as_ref().map_or("", |owner| owner.plugin.name()).into();
                    vec![Ruling { plugin, verdict }; positions.len()]
                }
            };
            positions.into_iter().zip(found).for_each(|(position, ruling)| rulings[position] = ruling);
        }
        Ok(rulings)
    }

    async fn merged_verdicts(
        &self,
        caller: &impl Caller,
        job: &FrozenJob,
        nodes: &[Arc<str>],
        on_guard_failure: OnGuardFailure,
    ) -> Result<Vec<Ruling>, Failure> {
        let mut rulings = vec![Ruling { plugin: String::new(), verdict: Verdict::Accept }; nodes.len()];
        if nodes.is_empty() {
            return Ok(rulings);
        }
        for member in self.members() {
            let plugin = match (member.plugin, member.mode) {
                (Ok(plugin), _) => plugin,
                (Err(_), GuardMode::Audit) => continue,
                (Err(why_absent), GuardMode::Enforce) => {
                    merge(&mut rulings, member.name, vec![Verdict::defer(why_absent); nodes.len()]);
                    continue;
                }
            };
            let call = plugin.validate_nodes(caller.env(), job.json(), nodes.to_vec()).await;
            match (caller.finish(plugin, call), member.mode) {
                (Ok(verdicts), GuardMode::Enforce) => merge(&mut rulings, member.name, verdicts),
                (Ok(verdicts), GuardMode::Audit) => {
                    if let Some(notice) = audit(member.name, nodes, &verdicts) {
                        caller.notify(notice);
                    }
                }
                (Err(_), GuardMode::Audit) => {}
                (Err(_), _) if !member.is_owner && on_guard_failure == OnGuardFailure::PassOver => {}
                (Err(error), _) => return Err(Failure::reported(caller, member.name, error)),
            }
        }
        Ok(rulings)
    }
}

/// Lets each verdict replace a milder one. Among equals, the earlier plugin's stands.
fn merge(rulings: &mut [Ruling], plugin: &str, verdicts: Vec<Verdict>) {
    let severity = |verdict: &Verdict| match verdict {
        Verdict::Accept => 0,
        Verdict::Defer(_) => 1,
        Verdict::Skip(_) | Verdict::Reject(_) => 2,
    };
    for (ruling, verdict) in rulings.iter_mut().zip(verdicts) {
        if severity(&verdict) > severity(&ruling.verdict) {
            *ruling = Ruling { plugin: plugin.into(), verdict };
        }
    }
}

/// Names the first node that an auditing guard objects to, and counts the others.
fn audit(guard: &str, nodes: &[Arc<str>], verdicts: &[Verdict]) -> Option<Notice> {
    let mut objections = nodes.iter().zip(verdicts).filter_map(|(node, verdict)| match verdict {
        Verdict::Accept => None,
        Verdict::Defer(hold) => Some((node, "defer", &hold.reason)),
        Verdict::Skip(reason) => Some((node, "skip", reason)),
        Verdict::Reject(reason) => Some((node, "reject", reason)),
    });
    let (node, verb, reason) = objections.next()?;
    let node = ObjectRef::of(&serde_json::from_str(node).unwrap_or_default()).name;
    let others = match objections.count() {
        0 => String::new(),
        count => format!(" (and objects to {count} more)"),
    };
    Some(Notice::GuardAudit(format!("guard {guard:?} would {verb} node {node}{others}: {reason}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_exclusion_wins_and_then_the_first_deferral() {
        let (accept, defer) = (|| Verdict::Accept, Verdict::defer);
        let (skip, reject) = (|| Verdict::Skip("done".into()), || Verdict::Reject("too old".into()));
        let mut rulings = vec![Ruling { plugin: String::new(), verdict: accept() }; 6];
        merge(&mut rulings, "owner", vec![accept(), defer("busy"), defer("busy"), skip(), reject(), accept()]);
        merge(&mut rulings, "guard", vec![accept(), defer("cold"), reject(), reject(), skip(), defer("cold")]);
        let rulings: Vec<_> = rulings.iter().map(|ruling| (&*ruling.plugin, ruling.verdict.clone())).collect();
        let expected = [
            ("", accept()),
            ("owner", defer("busy")),
            ("guard", reject()),
            ("owner", skip()),
            ("owner", reject()),
            ("guard", defer("cold")),
        ];
        assert_eq!(rulings, expected);
    }

    #[test]
    fn an_audit_names_the_first_objection_and_counts_the_others() {
        let nodes = ["a", "b", "c"].map(|name| format!(r#"{{"metadata": {{"name": "{name}"}}}}"#).into());
        let notice = |text: &str| Some(Notice::GuardAudit(text.into()));
        assert_eq!(audit("freeze", &nodes, &[Verdict::Accept, Verdict::Accept, Verdict::Accept]), None);
        assert_eq!(
            audit("freeze", &nodes, &[Verdict::Accept, Verdict::Accept, Verdict::Skip("done".into())]),
            notice(r#"guard "freeze" would skip node c: done"#)
        );
        assert_eq!(
            audit("freeze", &nodes, &[Verdict::Accept, Verdict::defer("cold"), Verdict::Reject("no".into())]),
            notice(r#"guard "freeze" would defer node b (and objects to 1 more): cold"#)
        );
    }
}
