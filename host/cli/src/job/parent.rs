//! `phasegate job pause|resume|cancel|retry` on a job that has children.

use anyhow::Result;
use phasegate_ops::job::Job;
use phasegate_ops::parent::{self, Running};
use phasegate_ops::signature::Signature;
use phasegate_ops::steer::Action;

use crate::text;

pub async fn steer(mut job: Job, action: Action, signature: &Signature) -> Result<()> {
    let (done, without_nodes) = match action {
        Action::Pause => ("paused", "has no nodes to hold, and runs to its end"),
        Action::Resume => ("resumed", "goes on"),
        _ => ("cancelled", "is deleted"),
    };
    let child = match parent::steer(&mut job, action, signature).await? {
        Some(Running { job, nodes: Some(nodes) }) => {
            format!("; its {job} has {} at work", text::count(nodes as usize, "node"))
        }
        Some(Running { job, nodes: None }) => format!("; its {job} {without_nodes}"),
        None => "; it runs no job now".into(),
    };
    text::print(&[text::line(&format!("{} {done}{child}", job.reference))])
}

pub async fn retry(mut job: Job, all: bool, signature: &Signature) -> Result<()> {
    parent::retry(&mut job, all, signature).await?;
    let done = if all { "starts a new run" } else { "tries again what is not done" };
    text::print(&[text::line(&format!("{} {done}", job.reference))])
}
