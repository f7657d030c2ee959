//! A test guard that judges each node as its `verdict` label says, and that holds every job for version v6.6.6.

use phasegate_sdk::{Context, Gate, Job, Manifest, Node, Passage, Plugin, Result, Unread, Verdict};

pub struct PickyGuard;
phasegate_sdk::export_guard!(PickyGuard);

impl Plugin for PickyGuard {
    type Spec = serde_json::Value;
    type Status = Unread;
    type Settings = Unread;

    fn manifest() -> Manifest {
        Manifest::new("picky-guard", "1.0.0", "Judges each node as its label says")
    }
}

impl Gate for PickyGuard {
    fn can_downstream_phase(_cx: &Context<Unread>, job: &Job<Self>) -> Result<Passage> {
        Ok(if job.spec["version"] == "v6.6.6" { Passage::closed("that version is forbidden") } else { Passage::Open })
    }

    fn validate_node(cx: &Context<Unread>, job: &Job<Self>, node: &Node) -> Result<Verdict> {
        Ok(match node.label("verdict") {
            Some("skip") => Verdict::Skip("not needed".into()),
            Some("reject") => Verdict::Reject("not fit".into()),
            Some("echo") => Verdict::Reject(format!("{} {:?}", job.spec, job.metadata.annotations)),
            Some("defer") => Verdict::defer("not yet"),
            Some("panic") => panic!("this node is too much"),
            Some("first") if cx.progress()?.is_some() => Verdict::Accept,
            Some("first") => Verdict::Skip("seen before there was any progress".into()),
            _ => Verdict::Accept,
        })
    }
}
