//! The nodes' agents: journal, claim, steps, report and release, by [`NodeTask`]'s own rules.
//!
//! Unlike a real agent, these run two disruptive tasks at once if given two, so only the host keeps them apart.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use phasegate_api::{NodeTask, NodeTaskStatus, TaskPhase};
use phasegate_contract::actions::{Action, Confirm};
use phasegate_contract::{Run, Step, StepOutcome, StepResult};
use phasegate_rollout::Request;
use serde_json::{Value, json};

use super::{Happening, StepFault, World, facts};
use crate::api::{Object, Resource};
use crate::oracle::{Actor, Check};
use crate::scenario::{ASK, UP_TO_DATE};

const CLAIM: &str = "agent/simulated";
/// As the real agent has them: how long a check stays fresh, and how late an answer may come.
const FRESH_FOR: SignedDuration = SignedDuration::from_secs(5);
const MAX_ANSWER_DELAY: SignedDuration = SignedDuration::from_secs(15);

#[derive(Default)]
pub struct Agents {
    /// The names of the nodes whose agent is down.
    pub dead: BTreeSet<String>,
    /// By task name.
    journal: BTreeMap<String, Entry>,
}

/// One claim of one task.
struct Entry {
    /// As last seen, with the results that only the agent knows so far.
    task: NodeTask,
    running: Option<Attempt>,
    checked_at: Timestamp,
    /// When it asked the host at a checkpoint, which is also the word that it wrote.
    asked_at: Option<Timestamp>,
}

struct Attempt {
    step: Step,
    /// `None` while it waits for approval.
    ends: Option<Timestamp>,
    outcome: StepOutcome,
}

fn agent_step(task: &NodeTask) -> Option<&Step> {
    task.current_step().filter(|step| matches!(step.run, Run::Agent { .. }))
}

impl World {
    /// The step that was running cannot be repeated, so it ends Unknown when the agent is back.
    pub fn kill_agent(&mut self, node: &str) {
        self.agents.dead.insert(node.into());
        for entry in self.agents.journal.values_mut().filter(|entry| entry.task.spec.node_name == node) {
            if let Some(attempt) = entry.running.as_mut().filter(|attempt| attempt.ends.is_some()) {
                (attempt.ends, attempt.outcome) = (Some(self.now), StepOutcome::Unknown);
            }
        }
    }

    pub fn kill_agent_for(&mut self, node: &str, millis: u64) {
        self.kill_agent(node);
        self.schedule(millis, Happening::AgentReturns(node.into()));
    }

    pub fn revive_agent(&mut self, node: &str) {
        self.agents.dead.remove(node);
        let stored = self.stored().all(Resource::Task).map(|task| &task.key.name);
        let names: BTreeSet<_> = stored.chain(self.agents.journal.keys()).cloned().collect();
        names.iter().for_each(|name| self.wake_agent(name));
    }

    pub(super) fn wake_agent(&mut self, name: &str) {
        let is_wanted = |task: &Object| task.task().claim().is_none() && agent_step(task.task()).is_some();
        if self.agents.journal.contains_key(name)
            || self.stored().named(Resource::Task, name).is_some_and(|it| is_wanted(it))
        {
            let latency = self.latency();
            self.schedule(latency, Happening::AgentTurn(name.into()));
        }
    }

    pub(super) fn agent_turn(&mut self, name: &str) -> Check {
        let stored = self.stored().named(Resource::Task, name).cloned();
        let journalled = self.agents.journal.get(name).map(|entry| &entry.task);
        let Some(spec) = journalled.or(stored.as_ref().map(|it| it.task())).map(|task| &task.spec) else {
            return Ok(());
        };
        if self.agents.dead.contains(&spec.node_name)
            || self.stored().with_uid(Resource::Node, &spec.node_uid).is_none()
        {
            return Ok(());
        }
        let Some(mut entry) = self.agents.journal.remove(name) else {
            return stored.map_or(Ok(()), |stored| self.claim(&stored));
        };
        let claimed = stored.filter(|stored| stored.task().claim() == Some(CLAIM));
        match &claimed {
            Some(stored) => {
                let results = entry.task.status.take().map(|status| status.results).unwrap_or_default();
                entry.task = stored.task().clone();
                entry.task.status.get_or_insert_default().results = results;
            }
            None => entry.task.spec.cancel = Some("the agent's claim was cleared".into()),
        }
        self.work(name, &mut entry)?;
        let mut status = entry.task.status.clone().unwrap_or_default();
        status.recheck = entry.asked_at.map(|time| time.to_string());
        match &entry.running {
            None if entry.asked_at.is_some() => drop(self.agents.journal.insert(name.into(), entry)),
            Some(attempt) => {
                status.awaiting_approval = attempt.ends.is_none() && !status.phase.is_final();
                self.agents.journal.insert(name.into(), entry);
            }
            None => (status.claim, status.awaiting_approval) = (None, false),
        }
        claimed.map_or(Ok(()), |stored| self.report(&stored, &status))
    }

    fn claim(&mut self, stored: &Object) -> Check {
        if stored.task().claim().is_some() || agent_step(stored.task()).is_none() {
            return Ok(());
        }
        let mut task = stored.task().clone();
        if task.spec.deadline.is_some_and(|deadline| self.now > deadline) {
            self.reached.insert("agent: found its task expired");
            let status = task.status.get_or_insert_default();
            (status.phase, status.reason) = (TaskPhase::TimedOut, "the task timed out".into());
            task.advance();
            return self.report(stored, &task.status.unwrap_or_default());
        }
        let checked_at = task.metadata.creation_timestamp.as_ref().map_or(self.now, |time| time.0);
        task.status.get_or_insert_default().claim = Some(CLAIM.into());
        task.advance();
        let status = task.status.clone().unwrap_or_default();
        self.agents.journal.insert(stored.key.name.clone(), Entry { task, running: None, checked_at, asked_at: None });
        self.report(stored, &status)
    }

    /// Ends the running step if its time has come, and starts the next one that is an agent's.
    fn work(&mut self, name: &str, entry: &mut Entry) -> Check {
        let task = &mut entry.task;
        if let Some(Attempt { step, ends, outcome }) = &entry.running {
            let outcome = match ends {
                Some(ends) if self.now < *ends => return Ok(()),
                Some(_) => *outcome,
                None if task.stop_reason().is_some() => StepOutcome::Failed,
                None if task.spec.approved => StepOutcome::Succeeded,
                None => return Ok(()),
            };
            self.oracle.note_work_ended(task, &step.name, outcome);
            let message = if outcome == StepOutcome::Succeeded { "" } else { "the step went wrong" };
            let skips = step.name == ASK && UP_TO_DATE.contains(&task.spec.node_name.as_str());
            let output = if skips { json!({"skip": "the node is up to date"}) } else { Value::Null };
            task.record(StepResult {
                message: message.into(),
                output,
                ..StepResult::new(&step.name, outcome, self.now)
            });
            entry.running = None;
        }
        let Some(step) = agent_step(task).cloned() else {
            task.advance();
            entry.asked_at = None;
            return Ok(());
        };
        if task.is_checkpoint(&step) {
            match entry.asked_at {
                Some(time) if task.spec.cleared != Some(time.to_string()) => return Ok(()),
                Some(time) if self.now <= time + MAX_ANSWER_DELAY => {
                    (entry.checked_at, entry.asked_at) = (self.now, None)
                }
                None if self.now <= entry.checked_at + FRESH_FOR && task.spec.hold.is_none() => {}
                _ => {
                    entry.asked_at = Some(self.now);
                    return Ok(());
                }
            }
        }
        self.oracle.check_agent_start(self.now, task, &step.name)?;
        self.log(|| format!("Agent: starts step {} of {name}", step.name));
        self.oracle.check_work_start(facts!(self), task, &step.name)?;
        entry.running = Some(if matches!(&step.run, Run::Agent { action, .. } if action == Confirm::NAME) {
            Attempt { step, ends: None, outcome: StepOutcome::Succeeded }
        } else {
            let (ends, fault) = self.plan_step();
            self.schedule_at(ends, Happening::AgentTurn(name.into()));
            let node = self.stored().with_uid(Resource::Node, &task.spec.node_uid).cloned();
            match (node, fault) {
                (Some(node), Some(StepFault::BreaksNode)) => {
                    self.note_disturbance();
                    self.set_ready(&node, false)?;
                }
                (Some(node), Some(StepFault::SilencesNode)) => self.silence(&node),
                _ => {}
            }
            let fails = matches!(fault, Some(StepFault::Fails | StepFault::CannotPull));
            Attempt {
                step,
                ends: Some(ends),
                outcome: if fails { StepOutcome::Failed } else { StepOutcome::Succeeded },
            }
        });
        Ok(())
    }

    fn report(&mut self, stored: &Object, status: &NodeTaskStatus) -> Check {
        if stored.task().status.as_ref() == Some(status) {
            return Ok(());
        }
        self.write(Actor::Agent, &Request::SetStatus(stored.versioned_reference(), json!(status)))
    }
}
