//! An AdmissionReview: which requests are judged at all, and the form of the answer.

use phasegate_api::{Edition, names};
use phasegate_contract::truncate;
use serde::Deserialize;
use serde_json::{Value, json};

use super::outcome::Outcome;

/// With these, the warnings stay under the 4,096 characters beyond which the API server cuts them.
const MAX_WARNINGS: usize = 8;
const MAX_WARNING_BYTES: usize = 480;
const MAX_REFUSAL_BYTES: usize = 4096;

/// It has no `Debug`, because its objects may hold sensitive fields.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub uid: String,
    operation: String,
    #[serde(default)]
    sub_resource: String,
    #[serde(default)]
    user_info: Value,
    #[serde(default)]
    options: Value,
    #[serde(default)]
    pub object: Value,
    #[serde(default)]
    old_object: Value,
}

pub fn parse(body: &[u8]) -> Option<Request> {
    #[derive(Deserialize)]
    struct Review {
        request: Request,
    }
    serde_json::from_slice::<Review>(body).ok().map(|review| review.request)
}

impl Request {
    pub fn is_update(&self) -> bool {
        self.operation == "UPDATE"
    }

    /// The webhook's configuration keeps most other requests away, but anyone may have edited that.
    pub fn needs_check(&self, host_namespace: &str) -> bool {
        let is_new_work = self.operation == "CREATE" || (self.is_update() && self.is_edit());
        is_new_work && self.sub_resource.is_empty() && !self.is_from_host(host_namespace)
    }

    /// A controller that changes a finalizer may write back a spec in another spelling, and must still get through.
    fn is_edit(&self) -> bool {
        let (old, new) = (&self.old_object, &self.object);
        let finalizers = |job: &Value| job["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
        new["metadata"]["deletionTimestamp"].is_null()
            && finalizers(old) == finalizers(new)
            && (old["spec"] != new["spec"] || Edition::of(old).policy != Edition::of(new).policy)
    }

    /// A plugin that makes a job must see it fail, as it would without the webhook. A host outside the cluster may
    /// have any account, and is known by its field manager.
    fn is_from_host(&self, host_namespace: &str) -> bool {
        let account = format!("system:serviceaccount:{host_namespace}:{}", names::HOST_SERVICE_ACCOUNT);
        self.user_info["username"] == account || self.options["fieldManager"] == names::MANAGER
    }
}

pub fn answer(uid: &str, outcome: &Outcome) -> Value {
    let mut response = json!({"uid": uid, "allowed": !matches!(outcome, Outcome::Refused(_))});
    match outcome {
        Outcome::Exempt => {}
        Outcome::Admitted(warnings) => response["warnings"] = json!(shortened(warnings)),
        Outcome::Unchecked(why) => {
            response["warnings"] = json!(shortened(&[format!("the job is admitted unchecked: {why}")]));
        }
        Outcome::Refused(why) => {
            response["status"] = json!({"code": 403, "reason": "Forbidden", "message": line(why, MAX_REFUSAL_BYTES)});
        }
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

fn shortened(warnings: &[String]) -> Vec<String> {
    let shown = warnings.iter().take(MAX_WARNINGS).map(|warning| line(warning, MAX_WARNING_BYTES));
    let left_out = warnings.len().saturating_sub(MAX_WARNINGS);
    shown.chain((left_out > 0).then(|| format!("and {left_out} more"))).collect()
}

/// A plugin's text goes to a terminal, and the API server drops a warning that has a control character.
fn line(text: &str, max_bytes: usize) -> String {
    truncate(&text.replace(char::is_control, " "), max_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs_check(changes: Value) -> bool {
        let job = json!({"metadata": {"finalizers": ["a"]}, "spec": {"size": 1}});
        let mut request = json!({"uid": "1", "operation": "UPDATE", "object": job, "oldObject": job});
        json_patch::merge(&mut request, &changes);
        parse(json!({"request": request}).to_string().as_bytes()).unwrap().needs_check("ops")
    }

    #[test]
    fn a_creation_and_an_edit_of_the_spec_or_the_policy_are_checked() {
        assert!(needs_check(json!({"operation": "CREATE", "oldObject": null})));
        assert!(needs_check(json!({"object": {"spec": {"size": 2}}})));
        assert!(needs_check(json!({"object": {"metadata": {"annotations": {"phasegate.dev/rollout": "a: b"}}}})));
    }

    #[test]
    fn an_update_that_asks_for_no_other_work_is_not() {
        assert!(!needs_check(json!({"object": {"status": {"phase": "Done"}}})));
        assert!(!needs_check(json!({"object": {"metadata": {"labels": {"a": "b"}, "annotations": {"c": "d"}}}})));
    }

    #[test]
    fn some_writes_pass_whatever_they_do_to_the_spec() {
        for mut changes in [
            json!({"operation": "DELETE"}),
            json!({"subResource": "status"}),
            json!({"object": {"metadata": {"finalizers": null}}}),
            json!({"object": {"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}}),
            json!({"operation": "CREATE", "userInfo": {"username": "system:serviceaccount:ops:phasegate"}}),
            json!({"operation": "CREATE", "options": {"fieldManager": "phasegate"}}),
        ] {
            changes["object"]["spec"] = json!({"size": 2});
            assert!(!needs_check(changes.clone()), "{changes}");
        }
    }

    #[test]
    fn warnings_are_single_lines_that_the_api_server_passes_on_whole() {
        let answer = answer("1", &Outcome::Admitted(vec!["é\n\u{1b}".repeat(1000); 20]));
        let warnings: Vec<String> = serde_json::from_value(answer["response"]["warnings"].clone()).unwrap();
        assert_eq!(warnings.last().unwrap(), "and 12 more");
        assert!(warnings.concat().len() < 4096 && !warnings.concat().contains(char::is_control));
    }
}
