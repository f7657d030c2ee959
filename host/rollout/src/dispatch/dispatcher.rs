//! The rounds of one run's dispatch.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::JobRef;
use phasegate_contract::{Duration, Hold, Window};

use super::creates::{Create, Creates};
use super::deferrals::Deferral;
use super::gates::Gates;
use super::holds::{local_window_hold, policy_hold, wave_hold};
use super::queue::Queue;
use super::screening::{Batch, PlannedSteps, Purpose, Screener};
use super::soak::Soak;
use super::steps::new_task;
use crate::fleet::{Fleet, NodeChange};
use crate::job::Job;
use crate::locks::{Applicant, Rank};
use crate::pass::Pass;
use crate::plan::Windows;
use crate::protocol::{CallId, ErrorKind, JobState, Plugins, Reply};
use crate::state::{Excluded, RolloutState, Summary, Waits, wave_number};
use crate::time::{Delay, earliest};
use crate::turns::Turn;

/// A call costs much the same for one node as for many. So after a round that picked some, free slots gather for
/// this long before the next.
const ROUND_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Debug, Default)]
pub(crate) struct Dispatcher {
    round: Round,
    /// Something has changed since the latest round looked.
    requeued: bool,
    interval: Option<Delay>,
    /// Of the rollout when the round made its picks. Any edit since may have changed the limits that they rest on.
    picked_generation: Option<i64>,
    /// What holds the whole rollout before any gate is asked.
    hold: Option<Hold>,
    /// When the rollout's window closes, and it has to give way to other jobs.
    window_closes: Option<Timestamp>,
    /// The job's windows and the operator's, on which the deferrals rest.
    windows: [Vec<Window>; 2],
    /// When it stops waiting for a node or a zone that is stuck.
    stuck_deadline: Option<Timestamp>,
    soak: Soak,
    gates: Gates,
    screener: Screener,
    queue: Queue,
    /// The stage that the queue is for. `None` while there is no queue.
    stage: Option<usize>,
    /// The wave whose nodes are in the queue, in a stage that goes in waves.
    wave: Option<usize>,
    creates: Creates,
}

/// What the round in progress waits for.
#[derive(Debug, Default)]
enum Round {
    #[default]
    Idle,
    Reviewing(Batch),
    Gates {
        has_slot: bool,
    },
    Screening(Batch),
    Planning(Batch),
}

/// What a round needs to know of the job.
#[derive(Clone, Copy)]
struct Served<'a> {
    job: &'a Arc<JobRef>,
    plugins: &'a Plugins,
}

impl Dispatcher {
    /// Asks for another round.
    pub fn requeue(&mut self) {
        self.requeued = true;
    }

    pub fn has_validated(&self) -> bool {
        self.screener.has_validated()
    }

    /// Whether a round is in progress, or about to begin.
    pub fn is_busy(&self) -> bool {
        self.requeued || !matches!(self.round, Round::Idle)
    }

    pub fn is_creating(&self) -> bool {
        !self.creates.is_empty()
    }

    pub fn deferral(&self, position: usize) -> Option<&Deferral> {
        self.screener.deferrals.get(position)
    }

    pub fn call_went_stale(&mut self, call: &CallId) {
        self.screener.deferrals.call_went_stale(call);
        self.requeue();
    }

    /// Takes in a change to a node that is deferred.
    pub fn node_changed(&mut self, position: usize, change: NodeChange) {
        self.screener.deferrals.node_changed(position, change);
        self.requeued |= change != NodeChange::Heartbeat;
    }

    /// Takes in that a node is gone or has other labels, so that it may wait for the wrong thing. Says whether it waited.
    pub fn node_moved(&mut self, position: usize) -> bool {
        let was_parked = self.queue.unpark(position);
        self.requeued |= was_parked;
        was_parked
    }

    /// Starts afresh on a rollout whose positions are no longer the same. The creates that are out keep their slots.
    pub fn restart(&mut self, old: Option<&mut RolloutState>, new: Option<&mut RolloutState>, pass: &mut Pass) {
        if let Some(old) = old {
            self.suspend(old, None, pass);
            pass.shared.turns.leave(pass.run);
        }
        (self.screener, self.requeued) = (Screener::default(), new.is_some());
        let Some(new) = new else { return };
        for Create { node, stage, .. } in self.creates.iter() {
            if let Some(position) = new.position(node).filter(|&position| !new.has_task(position, stage)) {
                new.pick(position);
            }
        }
        // The rollout takes its turns before it knows its job, so that no younger one gets ahead in that time. One that
        // has stopped has none, and so nothing can supersede it.
        if new.rollout().conclusion().is_none() && new.summary().halt.is_none() {
            self.update_queue(new, pass);
        }
    }

    /// Takes in the reply to a create. One that has ended, and whose task has not been seen, has made none.
    pub fn create_replied(&mut self, task: &String, reply: Reply, state: Option<&mut RolloutState>, pass: &mut Pass) {
        let Some(Create { node, stage, error, .. }) = self.creates.replied(task, reply, pass) else { return };
        pass.shared.locks.release(&node, task, &pass.shared.fleet);
        if error.is_none() {
            self.screener.create_succeeded();
        }
        let Some(state) = state else { return };
        let Some(position) = state.position(&node).filter(|&position| !state.has_task(position, &stage)) else {
            return;
        };
        state.unpick(position);
        let reason = match error {
            Some(error) if error.kind == ErrorKind::Invalid => {
                return state
                    .exclude(position, Excluded::rejected(&format!("the API server refuses the task: {error}")));
            }
            Some(error) => format!("cannot create the task: {error}"),
            None => "the task that was made does not fit the rollout".into(),
        };
        self.screener.create_failed(position, &node, reason, pass);
    }

    pub fn check_creates(&mut self, pass: &mut Pass) {
        self.creates.check(pass);
    }

    /// Takes the round in progress as far as it can go, and starts the next one if that is due.
    pub fn advance(&mut self, state: &mut RolloutState, job: &Job, pass: &mut Pass) {
        let served = match served(state, job) {
            Ok(served) => served,
            Err(reason) => {
                // What has a reason holds every job of the kind, and they must go on in the same order afterwards.
                if reason.is_none() {
                    pass.shared.turns.leave(pass.run);
                }
                return self.suspend(state, reason, pass);
            }
        };
        self.soak.advance(state, served.job, served.plugins, pass);
        self.screener.deferrals.are_on_hold = state.rollout().spec.paused;
        self.follow_windows([&state.rollout().spec.policy.windows, &served.plugins.operator.windows]);
        self.requeued |= self.next_look().is_some_and(|time| time <= pass.now) || self.screener.has_pause_ended(pass);
        self.interval.take_if(|interval| interval.is_over(pass.now));
        loop {
            self.update_queue(state, pass);
            let round = std::mem::take(&mut self.round);
            match self.next(round, state, served, pass) {
                Ok(next) => self.round = next,
                Err(waiting) => return self.round = waiting,
            }
        }
    }

    /// When a round or a look at the soak is due even if nothing changes.
    pub fn next_round(&self) -> Option<Timestamp> {
        let round = match (&self.round, self.interval) {
            (Round::Idle, Some(interval)) if self.requeued => Some(interval.end),
            (Round::Idle, _) => self.next_look(),
            _ => None,
        };
        earliest([round, self.soak.next_wake()])
    }

    pub fn next_create_check(&self) -> Option<Timestamp> {
        self.creates.next_wake()
    }

    pub fn explain(&self, state: &RolloutState, waits: &mut Waits) {
        // The soak knows more than the hold that it causes, but a pause comes before both.
        if state.rollout().spec.paused || !self.soak.explain(state, waits) {
            self.hold.iter().for_each(|hold| waits.add_hold("", hold));
        }
        self.gates.explain(waits);
        self.queue.explain(state, waits);
        self.screener.explain(waits);
        // A stall is put off only once every node that is up has been deferred, since it is never brought forward again.
        if !self.is_busy() && self.queue.is_empty() {
            waits.add_end(self.screener.deferrals.first_end(|position| self.is_up(position, state)));
        }
    }

    /// Whether the node's stage and wave have come.
    fn is_up(&self, position: usize, state: &RolloutState) -> bool {
        self.wave.is_none_or(|wave| wave == state.wave_of(position))
            && state.queued_for(position).is_some_and(|stage| Some(stage) == self.stage)
    }

    /// No call goes stale when the windows change, and a node may be waiting for one of the old.
    fn follow_windows(&mut self, windows: [&Vec<Window>; 2]) {
        if self.windows.each_ref() != windows {
            self.windows = windows.map(Vec::clone);
            self.screener.deferrals.make_all_due();
            self.requeue();
        }
    }

    /// When the time alone next changes what the rollout may do.
    fn next_look(&self) -> Option<Timestamp> {
        let hold_ends = self.hold.as_ref().and_then(|hold| hold.until);
        earliest([
            hold_ends,
            self.window_closes,
            self.stuck_deadline,
            self.gates.next_wake(),
            self.screener.next_wake(),
        ])
    }

    /// The round's next stage, or as an error the same one if it has to wait.
    fn next(
        &mut self,
        round: Round,
        state: &mut RolloutState,
        served: Served,
        pass: &mut Pass,
    ) -> Result<Round, Round> {
        match round {
            Round::Idle if !self.requeued || self.interval.is_some() => Err(round),
            Round::Idle => Ok(match self.screener.review(state, served.job, pass) {
                Some(batch) => Round::Reviewing(batch),
                None => self.ask_gates(state, served, pass),
            }),
            Round::Reviewing(ref batch) => match self.screener.take_verdicts(batch, state, served.plugins, pass) {
                Some(_) => Ok(self.ask_gates(state, served, pass)),
                None => Err(round),
            },
            Round::Gates { has_slot } => {
                let Some(are_open) = self.gates.are_open(pass) else { return Err(round) };
                pass.shared.turns.give_way(pass.run, !are_open);
                let may_pick = are_open && has_slot && !self.screener.is_paused();
                Ok(if may_pick { self.pick(state, served, pass) } else { self.withdraw(pass) })
            }
            Round::Screening(ref batch) => match self.screener.take_verdicts(batch, state, served.plugins, pass) {
                Some(accepted) => Ok(self.ask_steps(&batch.nodes, accepted, state, served, pass)),
                None => Err(round),
            },
            Round::Planning(ref batch) => match self.screener.take_steps(batch, state, pass) {
                Some(planned) => Ok(self.create(&batch.nodes, planned, state, served, pass)),
                None => Err(round),
            },
        }
    }

    fn ask_gates(&mut self, state: &mut RolloutState, served: Served, pass: &mut Pass) -> Round {
        // From here on the round sees all that has changed so far.
        self.update_queue(state, pass);
        (self.requeued, self.window_closes) = (self.screener.has_more(pass.now), None);
        let summary = state.summary();
        let has_work = self.screener.has_validated() && summary.totals.pending > 0;
        self.hold = policy_hold(state, &summary, served.plugins, pass.now).filter(|_| has_work);
        if !has_work || self.hold.is_some() {
            let awaits_wave =
                !state.rollout().spec.paused && wave_hold(state, &summary, served.plugins, pass.now).is_some();
            pass.shared.turns.give_way(pass.run, has_work && !awaits_wave);
            self.gates.clear(pass);
            return self.withdraw(pass);
        }
        self.window_closes = Windows::of(&state.rollout().spec.policy, &served.plugins.operator).next_close(pass.now);
        let has_slot = free_slots(state, served.plugins) > 0;
        self.gates.ask(served.job, &served.plugins.gates, has_slot, pass);
        Round::Gates { has_slot }
    }

    fn pick(&mut self, state: &mut RolloutState, served: Served, pass: &mut Pass) -> Round {
        if !self.may_still_start(state, served, pass.now) {
            self.requeue();
            return Round::Idle;
        }
        let (rollout, summary) = (state.rollout().clone(), state.summary());
        let stage = &rollout.spec.stages[summary.stage];
        let applicant = Applicant::new(&rollout, served.job, stage, &served.plugins.operator);
        let slots = free_slots(state, served.plugins).min(self.screener.batch_size());
        let (locks, fleet) = (&mut pass.shared.locks, &pass.shared.fleet);
        let picked = self.queue.pick(slots, &applicant, state, locks, fleet);
        self.reject_overdue(state, &pass.shared.fleet, pass.now);
        if picked.is_empty() {
            return Round::Idle;
        }
        picked.iter().for_each(|&position| state.pick(position));
        self.picked_generation = rollout.metadata.generation;
        self.interval = Some(Delay::new(pass.now, ROUND_INTERVAL));
        Round::Screening(self.screener.ask_verdicts(Purpose::Dispatch, picked, state, served.job, pass))
    }

    /// A deferred node does not wait for its zone. Deferrals are not stored, so a new host finds them first.
    fn reject_overdue(&mut self, state: &mut RolloutState, fleet: &Fleet, now: Timestamp) {
        self.stuck_deadline = self.queue.next_deadline(state.rollout(), now);
        let overdue = self.queue.overdue(state.rollout(), fleet, now);
        if overdue.is_empty() || self.screener.has_asked_about_all() {
            overdue.into_iter().for_each(|(position, rejected)| state.exclude(position, rejected));
        } else {
            self.requeue();
        }
    }

    fn ask_steps(
        &mut self,
        picked: &[usize],
        accepted: Vec<usize>,
        state: &mut RolloutState,
        served: Served,
        pass: &mut Pass,
    ) -> Round {
        for &position in picked.iter().filter(|position| accepted.binary_search(position).is_err()) {
            self.give_back(position, state, pass);
        }
        match self.stage_name(state).filter(|_| !accepted.is_empty()) {
            Some(stage) => Round::Planning(self.screener.ask_steps(accepted, &stage, state, served.job, pass)),
            None => Round::Idle,
        }
    }

    fn create(
        &mut self,
        picked: &[usize],
        planned: Vec<PlannedSteps>,
        state: &mut RolloutState,
        served: Served,
        pass: &mut Pass,
    ) -> Round {
        let rollout = state.rollout().clone();
        let stage = self.stage.map(|stage| &rollout.spec.stages[stage]);
        let is_unedited = rollout.metadata.generation == self.picked_generation;
        let stage = stage.filter(|_| is_unedited && self.may_still_start(state, served, pass.now));
        let (wave, windows) = (state.summary().wave, Windows::of(&rollout.spec.policy, &served.plugins.operator));
        let mut planned = planned.into_iter().peekable();
        for &position in picked {
            let target = &rollout.spec.targets[position];
            let node = pass.shared.fleet.target(target);
            let is_its_turn = wave.is_none_or(|wave| wave == state.wave_of(position))
                && node.is_none_or(|node| local_window_hold(windows, node, pass.now).is_none());
            let steps = planned.next_if(|(at, _)| *at == position).filter(|_| is_its_turn);
            match stage.zip(steps).map(|(stage, (_, steps))| new_task(&rollout, target, stage, steps?, pass.now)) {
                Some(Ok(mut task)) => {
                    let mark = node.and_then(|node| node.broken.as_ref());
                    task.spec.wave = wave.map(wave_number);
                    task.spec.repairs = mark.filter(|_| task.spec.disruptive).map(|mark| mark.task.clone());
                    self.creates.start(task, pass);
                }
                Some(Err(reason)) => {
                    state.exclude(position, Excluded::rejected(&reason));
                    self.give_back(position, state, pass);
                }
                None => self.give_back(position, state, pass),
            }
        }
        Round::Idle
    }

    /// The plugins may have taken their time. A pause, a closed window or a new guard since the round began comes first.
    fn may_still_start(&self, state: &RolloutState, served: Served, now: Timestamp) -> bool {
        policy_hold(state, &state.summary(), served.plugins, now).is_none() && self.gates.are(&served.plugins.gates)
    }

    /// Frees the slot and the node of a pick that gets no task.
    fn give_back(&self, position: usize, state: &mut RolloutState, pass: &mut Pass) {
        let node = &state.target(position).name;
        if let Some(stage) = self.stage_name(state) {
            pass.shared.locks.release(node, &state.rollout().task_name(node, &stage), &pass.shared.fleet);
        }
        state.unpick(position);
    }

    fn stage_name(&self, state: &RolloutState) -> Option<String> {
        Some(state.rollout().spec.stages.get(self.stage?)?.name.clone())
    }

    /// Ends the round, and drops this rollout from the node and zone queues so that it blocks no other while it is held.
    fn withdraw(&mut self, pass: &mut Pass) -> Round {
        pass.shared.locks.withdraw(pass.run);
        self.queue.stop_waiting();
        self.stuck_deadline = None;
        Round::Idle
    }

    /// Gives up the round, the queue and every subscription, for a rollout that cannot go on as things stand.
    /// It keeps its turns.
    pub fn suspend(&mut self, state: &mut RolloutState, reason: Option<String>, pass: &mut Pass) {
        if let Round::Reviewing(batch) | Round::Screening(batch) | Round::Planning(batch) = &self.round {
            batch.call.iter().for_each(|call| pass.forget(call));
            for &position in batch.nodes.iter().filter(|_| batch.purpose == Purpose::Dispatch) {
                self.give_back(position, state, pass);
            }
        }
        self.round = self.withdraw(pass);
        self.soak.clear(pass);
        self.gates.clear(pass);
        self.screener.clear(pass);
        (self.queue, self.stage, self.requeued, self.interval, self.window_closes) = Default::default();
        self.hold = reason.map(|reason| Hold { reason, until: None });
        state.take_changed();
    }

    /// Brings the queue in line with the nodes that have changed, or with a new stage or wave.
    fn update_queue(&mut self, state: &mut RolloutState, pass: &mut Pass) {
        let mut changed = state.take_changed();
        for &position in changed.iter().filter(|&&position| !state.is_queued(position)) {
            self.screener.deferrals.remove(position, pass);
        }
        changed.append(&mut self.screener.deferrals.take_changed());
        // Picks belong to the stage for which their nodes were reserved.
        let has_picks = matches!(self.round, Round::Screening(_) | Round::Planning(_));
        let Summary { stage, wave, .. } = state.summary();
        if !has_picks && self.stage.replace(stage) != Some(stage) {
            self.queue = Queue::default();
            // Standing jobs of one kind are not versions of each other, so their ages say nothing about their order.
            if state.rollout().goal().is_none() {
                pass.shared.turns.join(Rank::of(state.rollout()), &state.rollout().spec.job);
            }
            changed.extend(0..state.rollout().spec.targets.len());
        }
        if std::mem::replace(&mut self.wave, wave) != wave {
            changed.extend(0..state.rollout().spec.targets.len());
        }
        self.requeued |= !changed.is_empty();
        let is_disruptive =
            self.stage.and_then(|at| state.rollout().spec.stages.get(at)).is_some_and(|it| it.disruptive);
        for position in changed {
            pass.shared.turns.exclude_if_superseded(pass.run, state, position);
            let (node, is_deferred) = (&state.target(position).name, self.screener.deferrals.contains(position));
            let is_queued = !is_deferred && self.is_up(position, state);
            let turns = &mut pass.shared.turns;
            if state.position(node) == Some(position) {
                let turn = if is_deferred { Turn::Yielded } else { Turn::Kept };
                turns.set(pass.run, node, state.has_disruption_ahead(position).then_some(turn));
            }
            match turns.ahead_of(pass.run, node).filter(|_| is_queued && is_disruptive) {
                Some(older) => self.queue.set_behind(position, older.clone()),
                None => self.queue.set(position, is_queued),
            }
        }
    }
}

/// The job and its plugins, if the rollout may go on. If not, the error is the reason to show, when there is one.
fn served<'a>(state: &RolloutState, job: &'a Job) -> Result<Served<'a>, Option<String>> {
    let summary = state.summary();
    if summary.halt.is_some() || summary.conclusion.is_some() || state.rollout().spec.stages.is_empty() {
        return Err(None);
    }
    match (&job.view.plugins, &job.view.state) {
        (Some(plugins), JobState::Active) => Ok(Served { job: &job.reference, plugins }),
        (None, _) if summary.totals.pending > 0 => Err(Some(format!("no plugin serves {}", job.reference.kind))),
        (_, JobState::Unknown(cause)) => Err(Some(cause.clone())),
        _ => Err(None),
    }
}

fn free_slots(state: &RolloutState, plugins: &Plugins) -> usize {
    let (summary, bound) = (state.summary(), plugins.operator.bounds.as_ref().and_then(|bounds| bounds.concurrency));
    let most = bound.map_or(usize::MAX, |bound| bound.of(state.rollout().spec.targets.len()));
    state.concurrency(&summary).min(most).saturating_sub(summary.in_flight)
}
