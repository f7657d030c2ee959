//! Changing a kind's CRD under its jobs: `plugin diff`, `push`, `rollback` and `install`, and the host's own report.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod differential;
mod installing;
mod pushing;

use serde_json::{Value, json};

const CRD: &str = "CustomResourceDefinition";

/// A namespaced kind in `example.com/v1`.
fn crd(kind: &str, properties: Value) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": CRD,
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "properties": properties}},
            }],
        },
    })
}

#[track_caller]
fn assert_has(text: &str, all: &[&str]) {
    for words in all {
        assert!(text.contains(words), "no {words:?} in:\n{text}");
    }
}
