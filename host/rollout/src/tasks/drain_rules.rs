//! What a drain does about one pod. The rules are kubectl's, with `--ignore-daemonsets`.

use jiff::Timestamp;
use phasegate_api::names;
use phasegate_contract::{Drain, LabelSelector, Labels};
use serde_json::Value;

use super::pods::StepPod;

const MIRROR: &str = "kubernetes.io/config.mirror";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Stays,
    Leaves,
    /// It would have to leave, and the options forbid that for this reason.
    Blocks(&'static str),
}

pub(super) fn fate(pod: &Value, options: &Drain, host_namespace: &str, now: Timestamp) -> Fate {
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let labels: Labels = serde_json::from_value(metadata["labels"].clone()).unwrap_or_default();
    let is_selected = options.pod_selector.parse::<LabelSelector>().is_ok_and(|selector| selector.matches(&labels));
    let has_ended = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
    let controller = items(&metadata["ownerReferences"]).find(|owner| owner["controller"] == true);
    let is_daemon = controller.is_some_and(|owner| owner["kind"] == "DaemonSet" && owner["apiVersion"] == "apps/v1");
    // A host that evicted itself from the only node that can run it would never lift its cordon.
    let is_host = metadata["namespace"] == host_namespace && spec["serviceAccountName"] == names::HOST_SERVICE_ACCOUNT;
    let is_ours = is_host || StepPod::read(pod).is_some();
    let is_mirror = !metadata["annotations"][MIRROR].is_null();

    if !is_selected || is_overdue(pod, options, now) || (is_daemon && !has_ended) || is_mirror || is_ours {
        Fate::Stays
    } else if has_ended {
        Fate::Leaves
    } else if !options.delete_empty_dir_data && items(&spec["volumes"]).any(|volume| volume["emptyDir"].is_object()) {
        Fate::Blocks("has an emptyDir volume, and drain.deleteEmptyDirData is false")
    } else if !options.force && controller.is_none() {
        Fate::Blocks("has no controller, and drain.force is false")
    } else {
        Fate::Leaves
    }
}

/// Whether the pod should have been gone for so long that it is no longer waited for.
pub(super) fn is_overdue(pod: &Value, options: &Drain, now: Timestamp) -> bool {
    let due = pod["metadata"]["deletionTimestamp"].as_str().and_then(|time| time.parse().ok());
    let patience = options.skip_wait_for_delete_timeout.filter(|timeout| !timeout.to_std().is_zero());
    due.zip(patience).is_some_and(|(due, patience)| now > patience.after(due))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
