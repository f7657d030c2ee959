//! A revert is an ordinary upgrade to each node's earlier version, which also says what the node must run now.

use kubeedge::{revert, step};
use phasegate_sdk::{Job, JobKind, RevertField};

use crate::NodeUpgrade;

/// The version that a node must run, or else it has changed since and is skipped.
pub fn from_version(job: &Job<NodeUpgrade>) -> Option<&str> {
    job.annotation("phasegate.dev/from-version").filter(|version| !version.is_empty())
}

/// Digests belong to the new version, so they go.
pub fn declare(kind: JobKind) -> JobKind {
    let version = RevertField::from_output("/spec/version", step::UPGRADE, "/previous");
    kind.revert(version.or_leave_node_out("its upgrade did not report the version that it replaced"))
        .revert(RevertField::cut_at("/spec/image", "@"))
        .revert(RevertField::removed("/spec/imageDigestGatter"))
        .revert(RevertField::fixed("/metadata/annotations/phasegate.dev~1allow-downgrade", "true"))
        .revert(RevertField::from_output(
            "/metadata/annotations/phasegate.dev~1from-version",
            step::UPGRADE,
            "/current",
        ))
        .revert(revert::undoes_field(step::UPGRADE))
        .revert(revert::unstaged())
}
