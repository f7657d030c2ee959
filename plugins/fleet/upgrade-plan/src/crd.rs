//! The definition of a Plan, for a cluster that lacks system-upgrade-controller's.

use phasegate_sdk::crd::Crd;
use phasegate_sdk::{Value, json};

use crate::names;
use crate::spec::Spec;
use crate::status::Status;

pub fn crd() -> Value {
    let mut crd = Crd::new::<Spec, Status>(names::plan_kind(), "plans")
        .namespaced()
        .column("Image", "string", ".spec.upgrade.image")
        .column("Version", "string", ".status.latestVersion")
        .column("Complete", "string", ".status.conditions[?(@.type=='Complete')].status")
        .column("Message", "string", ".status.conditions[?(@.message!='')].message")
        .build();
    let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["description"] = "Runs a pod on each of its nodes, and again whenever its version changes.".into();
    let spec = &mut schema["properties"]["spec"];
    spec["required"] = json!(["upgrade"]);
    // Pruning a misspelt key would leave an empty selector, which chooses every node. Kept, it is refused.
    spec["properties"]["nodeSelector"]["x-kubernetes-preserve-unknown-fields"] = true.into();
    crd
}
