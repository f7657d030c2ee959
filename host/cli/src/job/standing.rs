//! `phasegate job pause|resume|cancel|retry` on a standing job.

use anyhow::Result;
use phasegate_ops::job::Job;
use phasegate_ops::signature::Signature;
use phasegate_ops::standing::{self, Running};
use phasegate_ops::steer::Action;

use crate::text;

pub async fn steer(mut job: Job, action: Action, signature: &Signature) -> Result<()> {
    let (done, without_nodes) = match action {
        Action::Pause => ("paused", "has no nodes to hold, and runs to its end"),
        Action::Resume => ("resumed", "goes on"),
        _ => ("cancelled", "is deleted"),
    };
    let child = match standing::steer(&mut job, action, signature).await? {
        Some(Running { job, nodes }) => {
            let at_work = nodes.map(|nodes| format!("has {} at work", text::count(nodes as usize, "node")));
            let job = job.map_or("run".into(), |job| job.to_string());
            format!("; its {job} {}", at_work.as_deref().unwrap_or(without_nodes))
        }
        None if job.is_node_job() => "; it has no run now".into(),
        None => "; it runs no job now".into(),
    };
    text::print(&[text::line(&format!("{} {done}{child}", job.reference))])
}

pub async fn retry(mut job: Job, all: bool, signature: &Signature) -> Result<()> {
    standing::retry(&mut job, all, signature).await?;
    let done = if all { "starts a new run" } else { "tries again what is not done" };
    text::print(&[text::line(&format!("{} {done}", job.reference))])
}
