//! What the targets of all jobs in a namespace have claimed, as their stored statuses show it.
//!
//! Each owner has one turn. A StatefulSet's or DaemonSet's pod needs it to be down. A Deployment's pod needs it from
//! being detached until it has its new pod, so that no two targets take the same one.

use std::collections::{BTreeMap, BTreeSet};

use phasegate_sdk::{Result, Timestamp};

use crate::api::{self, Detail, OperationJob, Progress};
use crate::pass::Pass;

#[derive(Default)]
pub struct Claims {
    turns: Vec<Turn>,
    /// The UIDs of the pods that are being replaced, or wait to be.
    pub origins: BTreeSet<String>,
    /// The UIDs of the pods that stand as some target's replacement.
    pub new_pods: BTreeSet<String>,
    /// By an origin's UID, the replacements that jobs have recorded for it.
    pub by_origin: BTreeMap<String, Vec<String>>,
    /// The UIDs of owners that have had no room for several replacements at once.
    pub crowded: BTreeSet<String>,
}

/// The earlier of two claims wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    since: Timestamp,
    job_uid: String,
    pod: String,
    owner_uid: String,
}

impl Claims {
    /// They are read once for all targets.
    pub fn of<'p>(pass: &'p mut Pass) -> Result<&'p mut Self> {
        let claims = pass.claims.take().map_or_else(|| Self::read(pass), Ok)?;
        Ok(pass.claims.insert(claims))
    }

    fn read(pass: &Pass) -> Result<Self> {
        let mut claims = Self::default();
        for job in pass.cx.list::<OperationJob>(&pass.query(api::kind()))? {
            let is_own = job.metadata.uid == pass.job.metadata.uid;
            for Detail { name, progress, extra_info: info, .. } in job.status.target_details {
                let is_running = progress == Progress::Processing;
                // A failed target keeps its turn within its own job, so a pod that never comes back takes no more down.
                if let Some(since) = info.turn.filter(|_| is_running || (is_own && progress == Progress::Failed)) {
                    let (job_uid, owner_uid) = (job.metadata.uid.clone(), info.owner_uid.clone());
                    claims.turns.push(Turn { since, job_uid, pod: name, owner_uid });
                }
                claims.origins.extend(is_running.then(|| info.origin_uid.clone()));
                if !info.crowded.is_empty() && (is_running || is_own) {
                    claims.crowded.insert(info.owner_uid);
                }
                if !info.new_pod_uid.is_empty() && progress != Progress::Failed {
                    claims.by_origin.entry(info.origin_uid).or_default().push(info.new_pod_uid.clone());
                    claims.new_pods.insert(info.new_pod_uid);
                }
            }
        }
        Ok(claims)
    }
}

/// Says which other target has the owner's turn, if one has.
pub fn rival(pass: &mut Pass, detail: &Detail) -> Result<Option<String>> {
    let (job_uid, info) = (&pass.job.metadata.uid, &detail.extra_info);
    let is_rival =
        |turn: &&Turn| turn.owner_uid == info.owner_uid && (turn.job_uid != *job_uid || turn.pod != detail.name);
    let first = Claims::of(pass)?.turns.iter().filter(is_rival).min();
    Ok(first.map(|turn| format!("pod {} of {} must be replaced first", turn.pod, info.owner)))
}

/// Whether the target may act now. `claimed` is its stored claim, if it has one.
///
/// It claims in one decision and acts in a later one, once the stored jobs show that claim and no other. Of two jobs
/// that claim at once, at least one therefore sees the other.
pub fn take_turn(pass: &mut Pass, detail: &mut Detail, claimed: Option<Timestamp>) -> Result<bool> {
    let mine = Turn {
        since: claimed.unwrap_or(pass.cx.now()),
        job_uid: pass.job.metadata.uid.clone(),
        pod: detail.name.clone(),
        owner_uid: detail.extra_info.owner_uid.clone(),
    };
    let turns = &mut Claims::of(pass)?.turns;
    if let Some(other) = turns.iter().filter(|turn| turn.owner_uid == mine.owner_uid && **turn != mine).min() {
        detail.extra_info.turn = claimed.filter(|_| mine < *other);
        return Ok(false);
    }
    detail.extra_info.turn = Some(mine.since);
    let is_stored = claimed.is_some() && turns.contains(&mine);
    turns.push(mine);
    Ok(is_stored)
}
