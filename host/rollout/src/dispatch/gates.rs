//! Asks a job's plugin and its guards whether it may send work, no more often than their answers can change.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::JobRef;
use phasegate_contract::{Hold, Passage};

use super::holds::{failure_hold, plugin_hold};
use crate::pass::Pass;
use crate::protocol::{Answer, CallId, Query};
use crate::state::Waits;
use crate::time::earliest;

/// The gates, in the order in which the job's plugins stack.
#[derive(Debug, Default)]
pub(super) struct Gates(Vec<Gate>);

#[derive(Debug)]
struct Gate {
    plugin: String,
    call: CallId,
    answered: bool,
    /// From the latest answer. It stays while the plugin is asked again, so that the job's status does not flicker.
    hold: Option<Hold>,
    used_time: bool,
}

impl Gates {
    /// Asks each plugin whose answer is missing or out of date.
    ///
    /// `has_slot` says that a task would start now, so a gate that reads the time must be open at this very moment.
    pub fn ask(&mut self, job: &Arc<JobRef>, plugins: &[String], has_slot: bool, pass: &mut Pass) {
        let mut known = std::mem::take(&mut self.0);
        for plugin in plugins {
            let old = known.iter().position(|gate| gate.plugin == *plugin).map(|index| known.swap_remove(index));
            let gate = match old {
                Some(gate) if gate.is_current(has_slot, pass) => gate,
                old => {
                    old.iter().for_each(|gate| pass.forget(&gate.call));
                    let call = pass.call(job, Query::Gate { plugin: plugin.clone() });
                    let hold = old.and_then(|gate| gate.hold);
                    Gate { plugin: plugin.clone(), call, answered: false, hold, used_time: false }
                }
            };
            self.0.push(gate);
        }
        known.iter().for_each(|gate| pass.forget(&gate.call));
    }

    /// Whether all are open, once all have answered.
    pub fn are_open(&mut self, pass: &mut Pass) -> Option<bool> {
        for gate in &mut self.0 {
            (gate.hold, gate.used_time) = match pass.calls.take_answer(&gate.call) {
                None => continue,
                Some(Answer::Gate { passage: Passage::Open, used_time }) => (None, used_time),
                Some(Answer::Gate { passage: Passage::Closed(hold), .. }) => (Some(plugin_hold(hold, pass.now)), false),
                Some(other) => (Some(failure_hold(other.into_failure().reason, pass.now)), false),
            };
            gate.answered = true;
        }
        self.0.iter().all(|gate| gate.answered).then(|| self.0.iter().all(|gate| gate.hold.is_none()))
    }

    /// Whether these are the plugins that were asked.
    pub fn are(&self, plugins: &[String]) -> bool {
        self.0.iter().map(|gate| &gate.plugin).eq(plugins)
    }

    /// Ends the subscriptions, while something else holds the rollout.
    pub fn clear(&mut self, pass: &mut Pass) {
        self.0.drain(..).for_each(|gate| pass.forget(&gate.call));
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        earliest(self.0.iter().map(|gate| gate.hold.as_ref()?.until))
    }

    pub fn explain(&self, waits: &mut Waits) {
        for gate in &self.0 {
            gate.hold.iter().for_each(|hold| waits.add_hold(&gate.plugin, hold));
        }
    }
}

impl Gate {
    fn is_current(&self, has_slot: bool, pass: &Pass) -> bool {
        match &self.hold {
            _ if !self.answered || pass.calls.is_stale(&self.call) => false,
            Some(hold) => hold.until.is_none_or(|until| pass.now < until),
            None => !(self.used_time && has_slot),
        }
    }
}
