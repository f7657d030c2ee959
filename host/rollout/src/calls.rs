//! The calls that one run has made and not yet forgotten.

use std::collections::BTreeMap;

use crate::protocol::{Answer, CallId};

#[derive(Debug, Default)]
pub(crate) struct Calls(BTreeMap<CallId, Call>);

#[derive(Debug, Default)]
struct Call {
    /// From its arrival until the part that asked takes it.
    answer: Option<Box<Answer>>,
    stale: bool,
}

impl Calls {
    pub fn add(&mut self, id: CallId) {
        self.0.insert(id, Call::default());
    }

    /// Says whether the call was still known.
    pub fn remove(&mut self, id: &CallId) -> bool {
        self.0.remove(id).is_some()
    }

    pub fn ids(&self) -> Vec<CallId> {
        self.0.keys().cloned().collect()
    }

    pub fn answered(&mut self, id: &CallId, answer: Answer) {
        if let Some(call) = self.0.get_mut(id) {
            call.answer = Some(answer.into());
        }
    }

    pub fn went_stale(&mut self, id: &CallId) {
        if let Some(call) = self.0.get_mut(id) {
            call.stale = true;
        }
    }

    pub fn take_answer(&mut self, id: &CallId) -> Option<Answer> {
        self.0.get_mut(id)?.answer.take().map(|answer| *answer)
    }

    pub fn is_stale(&self, id: &CallId) -> bool {
        self.0.get(id).is_some_and(|call| call.stale)
    }
}
