//! Removes old runs and their jobs, and at a Campaign's deletion all that it has left.

use phasegate_sdk::{Context, Decision, NoSettings, Node, Query, Result, Value, json};

use crate::catalog::Catalog;
use crate::marks;
use crate::pass::Pass;
use crate::results::Rollout;
use crate::spec::{CampaignObject, MAX_NAME, MAX_STEPS};
use crate::status::Child;

/// Each step's first job stays as long as its run, since that is the one to revert.
const MAX_LATE_JOBS: usize = 10;
/// Well within the host's limit on effects.
const UNMARKS_AT_ONCE: usize = 1500;

pub fn trim_history(pass: &mut Pass, catalog: &Catalog) -> Result<()> {
    let (status, limit) = (&mut pass.status, pass.campaign.spec.history_limit());
    status.history.truncate(limit as usize);
    let mut late_jobs = status.ended_jobs.iter().filter(|child| child.late).count();
    for child in std::mem::take(&mut status.ended_jobs) {
        let is_old = child.run + limit < status.run.number || (child.late && late_jobs > MAX_LATE_JOBS);
        late_jobs -= usize::from(child.late);
        // A job stays on the list until it has been seen to go.
        if (is_old || !child.stop.is_empty()) && is_in_reach(catalog, &child) {
            if find(pass.cx, &child)?.is_none_or(|job| is_deleting(&job)) {
                continue;
            }
            pass.after_status.append_group(&child.uid, child.deletion());
        }
        status.ended_jobs.push(child);
    }
    Ok(())
}

/// The garbage collector takes the jobs that are out of this plugin's reach, and any that was never recorded.
pub fn finalize(cx: &Context<NoSettings>, campaign: &CampaignObject) -> Result<Option<Decision>> {
    let (catalog, status, mut decision) = (Catalog::read(cx)?, &campaign.status, Decision::default());
    for child in status.job.iter().chain(&status.ended_jobs).filter(|child| is_in_reach(&catalog, child)) {
        let job = find(cx, child)?;
        if job.as_ref().is_some_and(|job| !is_deleting(job)) {
            decision.append_group(&child.uid, child.deletion());
        }
        let is_current = status.job.as_ref() == Some(child);
        if is_current && (job.is_some() || Rollout::of(cx, child)?.is_some_and(|rollout| !rollout.has_ended())) {
            decision.wait("", format!("waits for {} to stop", child.title()));
        }
    }
    if decision == Decision::default() && campaign.name().len() <= MAX_NAME {
        unmark(cx, campaign, &mut decision)?;
    }
    Ok((decision != Decision::default()).then_some(decision))
}

/// Any earlier run may have had more steps than the last.
fn unmark(cx: &Context<NoSettings>, campaign: &CampaignObject, decision: &mut Decision) -> Result<()> {
    let (keys, mut labels) = ((0..MAX_STEPS).map(|step| marks::key(campaign, step)), json!({}));
    keys.clone().for_each(|key| labels[key] = Value::Null);
    for key in keys {
        let nodes: Vec<Node> = cx.list(&Query::all(Node::kind()).labels(key))?;
        for node in nodes.iter().take(UNMARKS_AT_ONCE) {
            decision.patch(marks::any_version(node), json!({"metadata": {"labels": labels}}));
        }
        if !nodes.is_empty() {
            break;
        }
    }
    Ok(())
}

fn is_in_reach(catalog: &Catalog, child: &Child) -> bool {
    catalog.reach(&child.kind(), child.namespace.as_deref()).is_ok()
}

fn find(cx: &Context<NoSettings>, child: &Child) -> Result<Option<Value>> {
    let job: Option<Value> = cx.get(&child.kind(), child.namespace.as_deref(), &child.name)?;
    Ok(job.filter(|job| job["metadata"]["uid"] == *child.uid))
}

fn is_deleting(job: &Value) -> bool {
    !job["metadata"]["deletionTimestamp"].is_null()
}
