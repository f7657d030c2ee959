//! The annotation by which a revert tells a node's agent which job to undo.

use phasegate_sdk::{Object, RevertField};

/// The UID of the job to undo. Only an agent that has kept what that takes reports one.
pub fn undoes<Spec, Status>(job: &Object<Spec, Status>) -> Option<&str> {
    job.annotation("phasegate.dev/undoes").filter(|uid| !uid.is_empty())
}

/// Sets that annotation from the output of the step that made the change.
pub fn undoes_field(step: &str) -> RevertField {
    RevertField::from_output("/metadata/annotations/phasegate.dev~1undoes", step, "/job")
}

/// A revert is never staged, so that a node is locked from the check that it has not changed until it has gone back.
pub fn unstaged() -> RevertField {
    RevertField::removed("/metadata/annotations/phasegate.dev~1staged")
}
