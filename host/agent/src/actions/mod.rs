//! The actions, and how each takes being stopped or interrupted.
//!
//! | Action | When the task is stopped | After a crash |
//! |---|---|---|
//! | check, fetch, confirm, pull, needs-reboot | dropped | repeated |
//! | backup | finishes | repeated |
//! | upgrade, update-config, rollback | finishes | goes on from its note |
//! | reboot | finishes | judged by the boot ID |
//! | custom | killed | killed; Unknown, and its cleanup step runs |
//! | command | killed | as a custom action, or killed and repeated if the node and the step allow that |

mod backup;
mod change;
mod check;
mod custom;
mod fetch;
mod needs_reboot;
mod offered;
mod program;
mod pull;
mod reboot;
mod secrets;
pub(crate) mod undo;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use phasegate_api::NodeTask;
use phasegate_contract::Step;
use phasegate_contract::actions::{
    Action, Backup, Check, Command, Confirm, Fetch, NeedsReboot, Pull, Reboot, Rollback, UpdateConfig, Upgrade,
};
use serde_json::{Value, json};

use crate::Agent;
use crate::config_file::Patch;
use crate::offer::Offer;
use crate::protocol::{Attempt, Outcome};
use crate::service::Service;

/// An action that is ready to run: its input is parsed, and all that it needs has been found.
pub(crate) enum Call<'a> {
    Check(Check),
    Fetch(Service<'a>, Fetch),
    Confirm,
    Backup(Service<'a>),
    Upgrade(Service<'a>, Upgrade),
    Rollback(Service<'a>),
    Pull(Pull),
    UpdateConfig(Service<'a>, UpdateConfig),
    Reboot,
    NeedsReboot,
    Command(&'a Offer, Command),
    Custom(PathBuf),
}

impl<'a> Call<'a> {
    pub fn new(agent: &'a Agent, task: &NodeTask, step: &Step, action: &str, input: &Value) -> Result<Self> {
        Ok(match action {
            Check::NAME => Self::Check(read(input)?),
            Fetch::NAME => Self::Fetch(agent.service()?, read(input)?),
            Confirm::NAME => read(input).map(|Confirm {}| Self::Confirm)?,
            Backup::NAME => read(input).and_then(|Backup {}| agent.service()).map(Self::Backup)?,
            Upgrade::NAME => Self::Upgrade(agent.service()?, read(input)?),
            Rollback::NAME => read(input).and_then(|Rollback {}| agent.service()).map(Self::Rollback)?,
            Pull::NAME => Self::Pull(read(input)?),
            UpdateConfig::NAME => Self::UpdateConfig(agent.service()?, read(input)?),
            Reboot::NAME => read(input).map(|Reboot {}| Self::Reboot)?,
            NeedsReboot::NAME => read(input).map(|NeedsReboot {}| Self::NeedsReboot)?,
            Command::NAME => {
                let command = read(input)?;
                Self::Command(offered::find(agent, &command, task, step)?, command)
            }
            custom => Self::Custom(custom::find(agent, custom)?),
        })
    }

    pub async fn run(self, agent: &Agent, attempt: &Attempt<'_>) -> Outcome {
        let _exclusive = match self {
            Self::Backup(_) | Self::Upgrade(..) | Self::Rollback(_) | Self::UpdateConfig(..) | Self::Reboot => {
                Some(agent.service_lock.lock().await)
            }
            _ => None,
        };
        let job = &attempt.task.spec.job;
        let outcome = match self {
            Self::Check(check) => attempt.unless_stopped(check::run(agent, &check)).await,
            Self::Fetch(service, fetch) => attempt.unless_stopped(fetch::run(agent, service, &fetch, attempt)).await,
            Self::Confirm => attempt.unless_stopped(confirm(agent, attempt)).await,
            Self::Pull(pull) => attempt.unless_stopped(pull::run(agent, &pull, attempt)).await,
            Self::Backup(service) => backup::take(agent, service, job).await,
            Self::Upgrade(service, upgrade) => change::upgrade(agent, service, &upgrade, attempt).await,
            Self::Rollback(service) => change::roll_back(agent, service, attempt).await,
            Self::UpdateConfig(service, update) => match Patch::new(&update.fields) {
                Ok(patch) => change::update_config(agent, service, &update, &patch, attempt).await,
                Err(error) => Err(error),
            },
            Self::Reboot => reboot::run(agent, attempt).await,
            Self::NeedsReboot => attempt.unless_stopped(needs_reboot::run(agent)).await,
            Self::Command(offer, command) => Ok(offered::run(agent, offer, &command, attempt).await),
            Self::Custom(program) => custom::run(agent, &program, attempt).await,
        };
        outcome.unwrap_or_else(Outcome::failed)
    }
}

fn read<A: Action>(input: &Value) -> Result<A> {
    let input = if input.is_null() { &json!({}) } else { input };
    A::deserialize(input).with_context(|| format!("the input of {} is wrong", A::NAME))
}

async fn confirm(agent: &Agent, attempt: &Attempt<'_>) -> Result<Outcome> {
    let on_the_node = async {
        while !agent.journal.is_confirmed(attempt.task, &attempt.step.name) {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    tokio::select! {
        biased;
        () = on_the_node => attempt.confirmed_on_node(),
        () = attempt.approval() => {}
    }
    Ok(Outcome::succeeded())
}
