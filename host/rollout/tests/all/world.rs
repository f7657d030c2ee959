//! A model cluster: stored objects, agents that act on them, and a host that sees them late and can crash.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{NodeRollout, NodeTask};
use phasegate_contract::{Duration, Edge, Policy, Run, Step, StepOutcome, Verdict};
use phasegate_rollout::{Board, Duty, Fleet, Ledger, NodeFacts, Orders, Screening, Waits};
use phasegate_rollout::{finish_step, new_task, screen, supervise};
use serde_json::Value;

use crate::START;

/// What can happen next. Numbers choose among whatever exists at the time.
#[derive(Clone, Debug)]
pub enum Move {
    Pass(usize),
    /// The watch delivers its oldest event.
    Deliver,
    /// A create that is on its way is stored, or is lost.
    Land {
        which: usize,
        stored: bool,
    },
    Agent {
        which: usize,
        succeeds: bool,
    },
    Wait(u64),
    Restart,
    TogglePause(usize),
    Cancel(usize),
    Skip {
        job: usize,
        node: usize,
    },
    ToggleReady(usize),
    RemoveNode(usize),
}

pub struct World {
    pub now: Timestamp,
    pub operator: Policy,
    pub fleet: Fleet,
    pub rollouts: Vec<NodeRollout>,
    pub tasks: BTreeMap<String, NodeTask>,
    version: u64,
    pub boards: Vec<Board>,
    ledger: Ledger,
    events: VecDeque<NodeTask>,
    creates: Vec<(usize, usize, NodeTask)>,
}

impl World {
    pub fn new(fleet: Fleet, rollouts: Vec<NodeRollout>, operator: Policy) -> Self {
        let (tasks, boards, ledger, events, creates) = Default::default();
        let mut world =
            Self { now: START, operator, fleet, rollouts, tasks, version: 0, boards, ledger, events, creates };
        world.apply(&Move::Restart);
        world
    }

    pub fn is_quiet(&self) -> bool {
        self.events.is_empty() && self.creates.is_empty()
    }

    pub fn writes(&self) -> u64 {
        self.version
    }

    pub fn tasks_of(&self, job: usize) -> impl Iterator<Item = &NodeTask> {
        self.tasks.values().filter(move |task| task.spec.job == self.rollouts[job].spec.job)
    }

    pub fn apply(&mut self, next: &Move) {
        let jobs = self.rollouts.len();
        match *next {
            Move::Pass(job) => self.pass(job % jobs),
            Move::Deliver => {
                let Some(task) = self.events.pop_front().map(Arc::new) else { return };
                self.ledger.observe(&task);
                self.boards.iter_mut().for_each(|board| board.observe(task.clone()));
            }
            Move::Land { which, stored } if !self.creates.is_empty() => {
                let (job, position, task) = self.creates.remove(which % self.creates.len());
                assert!(!self.tasks.contains_key(task.metadata.name.as_ref().unwrap()), "a task is made twice");
                if stored { self.store(task) } else { self.boards[job].unpick(position, &mut self.ledger) }
            }
            Move::Land { .. } => {}
            Move::Agent { which, succeeds } => self.agent(which, succeeds),
            Move::Wait(seconds) => self.now = Duration::from_secs(seconds).after(self.now),
            Move::Restart => {
                // The fence ends the old host's writes before the new one lists.
                while !self.creates.is_empty() {
                    self.apply(&Move::Land { which: 0, stored: self.creates.len().is_multiple_of(2) });
                }
                (self.events, self.ledger) = Default::default();
                self.tasks.values().for_each(|task| self.ledger.observe(task));
                self.boards =
                    self.rollouts.iter().map(|it| Board::new(it.clone(), self.tasks.values().cloned())).collect();
            }
            Move::TogglePause(job) => self.rollouts[job % jobs].spec.paused ^= true,
            Move::Cancel(job) => self.rollouts[job % jobs].spec.cancelled = true,
            Move::Skip { job, node } => self.rollouts[job % jobs].spec.skipped_nodes.push(format!("n{node}")),
            Move::ToggleReady(node) => {
                let Some(node) = self.fleet.get(&format!("n{node}")) else { return };
                let ready_since = node.ready_since.xor(Some(self.now));
                self.fleet.insert(NodeFacts { ready_since, ..NodeFacts::clone(node) });
            }
            Move::RemoveNode(node) => self.fleet.remove(&format!("n{node}")),
        }
    }

    /// A write guarded by resourceVersion.
    fn store(&mut self, mut task: NodeTask) {
        let name = task.metadata.name.clone().unwrap();
        if self.tasks.get(&name).is_none_or(|stored| stored.metadata.resource_version == task.metadata.resource_version)
        {
            self.version += 1;
            task.metadata.resource_version = Some(self.version.to_string());
            self.events.push_back(task.clone());
            self.tasks.insert(name, task);
        }
    }

    fn agent(&mut self, which: usize, succeeds: bool) {
        let has_work = |task: &NodeTask| task.current_step().is_some_and(|step| matches!(step.run, Run::Agent { .. }));
        let open: Vec<_> = self.tasks.values().filter(|task| has_work(task) || task.claim().is_some()).collect();
        let Some(mut task) = open.get(which % open.len().max(1)).map(|&task| task.clone()) else { return };
        if task.claim().is_some() && has_work(&task) {
            let outcome = if succeeds { StepOutcome::Succeeded } else { StepOutcome::Failed };
            task.status = Some(finish_step(&task, outcome, "", Value::Null, self.now));
        }
        task.status.get_or_insert_default().claim = has_work(&task).then(|| "agent".into());
        task.advance();
        self.store(task);
    }

    fn pass(&mut self, job: usize) {
        let rollout = Arc::new(self.rollouts[job].clone());
        self.boards[job].update(rollout.clone());
        for task in self.boards[job].live_tasks().cloned().collect::<Vec<_>>() {
            let (mut task, node) = (NodeTask::clone(&task), self.fleet.get(&task.spec.node_name));
            let skipped = rollout.spec.skipped_nodes.contains(&task.spec.node_name);
            let orders = Orders { cancel: rollout.cancel_reason(), approved: true, skipped };
            match supervise(&task, orders, node.map(Arc::as_ref), self.now) {
                Duty::WriteStatus(status) => task.status = Some(status),
                Duty::WriteSpec(spec) => task.spec = spec,
                _ => continue,
            }
            self.store(task);
        }
        self.dispatch(job, &rollout);
        let board = &self.boards[job];
        let status = Some(board.status(&board.survey(), true, Waits::default(), self.now));
        self.version += u64::from(status != rollout.status);
        self.rollouts[job].status = status;
    }

    fn dispatch(&mut self, job: usize, rollout: &NodeRollout) {
        let (board, spec) = (&mut self.boards[job], &rollout.spec);
        board.apply_skips();
        let survey = board.survey();
        if board.may_dispatch(&survey, &self.operator, self.now).is_err() {
            return self.ledger.withdraw(&spec.job.uid);
        }
        let picks = board.pick(&survey, &mut self.ledger, &self.fleet, &self.operator.topology, usize::MAX, |_| false);
        for position in picks.start {
            let target = &spec.targets[position];
            let node = self.fleet.get(&target.name).map(Arc::as_ref);
            match screen(target, node, [("owner", &Verdict::Accept)], &spec.policy, false, START, self.now) {
                Screening::Accept => {
                    let step = |name| Step::custom(name, "any", Value::Null);
                    let change = step("Change").on_success(Edge::Succeed).on_failure(Edge::Next);
                    let steps = vec![change, step("Undo").on_success(Edge::Fail).cleanup()];
                    let task = new_task(spec, target, &spec.stages[survey.stage], steps, self.now).unwrap();
                    self.creates.push((job, position, task));
                    continue;
                }
                Screening::Exclude(excluded) => board.exclude(position, excluded),
                Screening::Defer { .. } => {}
            }
            board.unpick(position, &mut self.ledger);
        }
    }
}
