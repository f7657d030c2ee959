//! Follows a job's phase through the effects of one decision.

use phasegate_contract::JobKind;
use serde_json::Value;

use crate::CallError;

/// An effect in a group may be dropped while later ones run, so a change must be legal from every
/// phase that the job could then be in.
pub struct Phases<'a> {
    kind: &'a JobKind,
    first: &'a str,
    changes: Vec<Change<'a>>,
}

struct Change<'a> {
    phase: &'a str,
    group: Option<&'a str>,
    /// A plain patch of `status` is ignored if the kind has a status subresource.
    may_be_ignored: bool,
}

impl<'a> Phases<'a> {
    pub fn of(kind: &'a JobKind, job: &'a Value) -> Self {
        Self { kind, first: kind.phase_of(job), changes: Vec::new() }
    }

    pub fn set_status(&mut self, group: Option<&'a str>, status: &'a Value) -> Result<(), CallError> {
        let phase = status.pointer(self.pointer()).and_then(Value::as_str).unwrap_or_default();
        self.change(Change { phase, group, may_be_ignored: false })
    }

    pub fn patch_status(&mut self, group: Option<&'a str>, patch: &'a Value, plain: bool) -> Result<(), CallError> {
        let mut pointer = self.pointer();
        let mut value = patch;
        // A merge patch keeps what its maps leave out, and replaces anything else whole.
        while let (Value::Object(fields), Some(rest)) = (value, pointer.strip_prefix('/')) {
            let (key, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let Some(field) = fields.get(&key.replace("~1", "/").replace("~0", "~")) else { return Ok(()) };
            (value, pointer) = (field, rest);
        }
        let phase = value.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        self.change(Change { phase, group, may_be_ignored: plain })
    }

    /// Where the phase is within the status.
    fn pointer(&self) -> &'a str {
        self.kind.phase_field.strip_prefix("/status").unwrap_or_default()
    }

    fn change(&mut self, change: Change<'a>) -> Result<(), CallError> {
        let has_run =
            |earlier: &Change| !earlier.may_be_ignored && (earlier.group.is_none() || earlier.group == change.group);
        let last_certain = self.changes.iter().rposition(has_run);
        let since = self.changes[last_certain.unwrap_or(0)..].iter().map(|earlier| earlier.phase);
        let mut possible = since.chain(last_certain.is_none().then_some(self.first));
        if let Some(from) = possible.find(|from| !self.kind.allows(from, change.phase)) {
            return Err(CallError::Transition { from: from.into(), to: change.phase.into() });
        }
        self.changes.push(change);
        Ok(())
    }
}
