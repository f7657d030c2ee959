//! The definition of a kind that works on nodes, and the column that every kind of the group has.

use phasegate_sdk::crd::Crd;
use phasegate_sdk::{Value, json};
use schemars::JsonSchema;

use crate::Status;

/// `columns` are the kind's own, each as name, type and JSON path.
pub fn node_job<Spec: JsonSchema>(name: &str, description: &str, columns: &[[&str; 3]]) -> Value {
    let mut crd = Crd::new::<Spec, Status>(crate::kind(name), &format!("{}s", name.to_lowercase()));
    for [column, column_type, path] in columns.iter().chain(&[["Phase", "string", ".status.phase"]]) {
        crd = crd.column(column, column_type, path);
    }
    for column in ["Nodes", "Succeeded", "Failed", "Skipped"] {
        crd = crd.column(column, "integer", &format!(".status.summary.{}", column.to_lowercase()));
    }
    let mut crd = crd.build();
    add_message_column(&mut crd);
    let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["description"] = description.into();
    let spec = &mut schema["properties"]["spec"];
    spec["x-kubernetes-validations"] = json!([{
        "rule": "(has(self.nodeNames) && size(self.nodeNames) > 0) != has(self.labelSelector)",
        "message": "set either nodeNames or labelSelector; `labelSelector: {}` chooses every node",
    }]);
    // Pruning a misspelt key would leave an empty selector, which chooses every node. Kept, it fails the job.
    spec["properties"]["labelSelector"]["x-kubernetes-preserve-unknown-fields"] = true.into();
    crd
}

/// Has `kubectl get -o wide` show `status.message`.
pub fn add_message_column(crd: &mut Value) {
    if let Some(columns) = crd["spec"]["versions"][0]["additionalPrinterColumns"].as_array_mut() {
        columns.push(json!({"name": "Message", "type": "string", "priority": 1, "jsonPath": ".status.message"}));
    }
}
