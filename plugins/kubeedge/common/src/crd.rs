//! The definition of a kind, with one schema for both API versions.

use phasegate_sdk::crd::Crd;
use phasegate_sdk::{Value, json};
use schemars::JsonSchema;

use crate::{Flow, Status, V1alpha1};

const V1ALPHA1_FIELDS: [&str; 4] = ["state", "event", "action", "time"];

/// `columns` are the kind's own, as name and JSON path. `details` are the fields that it adds to a node's entry.
pub fn build<Spec: JsonSchema>(name: &str, flow: &Flow, columns: &[(&str, &str)], details: &[&str]) -> Value {
    let mut crd = Crd::new::<Spec, Status>(crate::kind(name), &format!("{}s", name.to_lowercase()));
    for (column, path) in columns.iter().chain(&[("Phase", ".status.phase")]) {
        crd = crd.column(column, "string", path);
    }
    for column in ["Nodes", "Succeeded", "Failed"] {
        crd = crd.column(column, "integer", &format!(".status.summary.{}", column.to_lowercase()));
    }
    if flow.v1alpha1 != V1alpha1::Absent {
        crd = crd.also_serves("v1alpha1");
    }
    let mut crd = crd.build();
    for version in crd["spec"]["versions"].as_array_mut().into_iter().flatten() {
        let reason = json!({"name": "Reason", "type": "string", "priority": 1, "jsonPath": ".status.reason"});
        version["additionalPrinterColumns"].as_array_mut().into_iter().for_each(|all| all.push(reason.clone()));
        narrow(&mut version["schema"]["openAPIV3Schema"]["properties"]["status"], flow.v1alpha1, details);
    }
    crd
}

/// Leaves in the shared status schema only the fields that this kind has.
fn narrow(status: &mut Value, v1alpha1: V1alpha1, details: &[&str]) {
    let legacy = |has: bool| if has { &V1ALPHA1_FIELDS[..] } else { &[] };
    let own_list = &mut status["properties"]["status"]["items"]["properties"];
    keep(&mut own_list["nodeStatus"], &[&["nodeName", "reason"], &V1ALPHA1_FIELDS]);
    keep(&mut own_list["imageStatus"]["items"], &[&["image", "state", "reason"]]);

    let entry = &mut status["properties"]["nodeStatus"]["items"];
    keep(&mut entry["properties"]["imageStatus"]["items"], &[&["image", "status", "reason"]]);
    keep(entry, &[&["nodeName", "phase", "reason", "actionFlow"], details, legacy(v1alpha1 == V1alpha1::SameList)]);

    let list: &[&str] = if v1alpha1 == V1alpha1::OwnList { &["status"] } else { &[] };
    keep(status, &[&["phase", "reason", "nodeStatus", "summary"], legacy(v1alpha1 != V1alpha1::Absent), list]);
}

fn keep(schema: &mut Value, fields: &[&[&str]]) {
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.retain(|name, _| fields.concat().contains(&name.as_str()));
    }
}
