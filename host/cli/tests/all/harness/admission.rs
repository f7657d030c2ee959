//! Webhooks that hang and policies that deny. Each object is named `trouble`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::Rig;

/// The writes to one resource for which a CEL condition holds.
pub struct Writes<'a> {
    pub group: &'a str,
    pub resource: &'a str,
    pub condition: &'a str,
}

impl Writes<'_> {
    fn rules(&self) -> Value {
        json!([{"apiGroups": [self.group], "apiVersions": ["*"], "operations": ["*"], "resources": [self.resource]}])
    }
}

impl Rig {
    /// Sends the writes to a server that never answers. Once the listener is dropped they fail, or with the policy
    /// `Ignore` go through.
    pub async fn hang(&self, writes: Writes<'_>, failure_policy: &str) -> TcpListener {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let authority = BASE64_STANDARD.encode(std::fs::read(self.dir().join("ca.crt")).unwrap());
        let webhook = json!({
            "name": "hang.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "timeoutSeconds": 30, "failurePolicy": failure_policy,
            "clientConfig": {"url": format!("https://{}", listener.local_addr().unwrap()), "caBundle": authority},
            "matchConditions": [{"name": "only", "expression": writes.condition}],
            "rules": writes.rules(),
        });
        self.apply_admission("ValidatingWebhookConfiguration", json!({"webhooks": [webhook]})).await;
        listener
    }

    /// `message` is a CEL expression.
    pub async fn deny(&self, writes: Writes<'_>, message: &str) {
        let validation = json!({"expression": format!("!({})", writes.condition), "messageExpression": message, "reason": "Forbidden"});
        let policy = json!({"matchConstraints": {"resourceRules": writes.rules()}, "validations": [validation]});
        self.apply_admission("ValidatingAdmissionPolicy", json!({"spec": policy})).await;
        let binding = json!({"policyName": "trouble", "validationActions": ["Deny"]});
        self.apply_admission("ValidatingAdmissionPolicyBinding", json!({"spec": binding})).await;
    }

    async fn apply_admission(&self, kind: &str, mut object: Value) {
        let head =
            json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "trouble"}});
        json_patch::merge(&mut object, &head);
        self.apply_value(&object).await;
    }
}
