//! The pod of a pod step, and what its status says of the step.

use phasegate_api::{NodeTask, names};
use phasegate_contract::{ObjectRef, Step, StepOutcome};
use serde_json::{Value, json};

use super::status::step_metadata;

const MAX_OUTPUT_BYTES: usize = 16 << 10;
const PULL_FAILURES: [&str; 4] = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"];

/// The pod of the step in progress. Each retry has a name of its own.
fn name(task: &NodeTask, step: &Step) -> String {
    let (uid, failures) =
        (task.metadata.uid.as_deref().unwrap_or_default(), task.retry().map(|it| it.failures.to_string()));
    let identity: Vec<_> = [uid, &step.name].into_iter().chain(failures.as_deref()).collect();
    names::derived(&[&task.spec.job.name, &task.spec.node_name, &step.name], &identity)
}

fn namespace<'a>(task: &'a NodeTask, step: &Step, host_namespace: &'a str) -> &'a str {
    task.spec.job.namespace.as_deref().filter(|_| step.in_job_namespace.is_some()).unwrap_or(host_namespace)
}

/// The pod of the step in progress, as `namespace/name`.
pub(super) fn place(task: &NodeTask, step: &Step, host_namespace: &str) -> String {
    format!("{}/{}", namespace(task, step, host_namespace), name(task, step))
}

pub(super) fn place_of(pod: &ObjectRef) -> String {
    format!("{}/{}", pod.namespace.as_deref().unwrap_or_default(), pod.name)
}

/// The finalizer keeps a deleted pod in sight until its result is recorded, so it is never made twice.
pub(super) fn manifest(task: &NodeTask, step: &Step, spec: &Value, host_namespace: &str) -> Value {
    let namespace = namespace(task, step, host_namespace);
    let mut pod = json!({"spec": {"tolerations": [{"operator": "Exists"}], "enableServiceLinks": false}});
    json_patch::merge(&mut pod, &json!({"metadata": step.in_job_namespace, "spec": spec}));
    json_patch::merge(&mut pod, &json!({"metadata": step_metadata(task, &step.name, &name(task, step))}));
    let fixed = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": namespace, "finalizers": [names::FINALIZER]},
        "spec": {"nodeName": task.spec.node_name, "restartPolicy": "Never", "serviceAccount": null},
    });
    json_patch::merge(&mut pod, &fixed);
    // That namespace holds the host's own identity, which no plugin may borrow.
    if namespace == host_namespace {
        let nobody = json!({"spec": {"automountServiceAccountToken": false, "serviceAccountName": null}});
        json_patch::merge(&mut pod, &nobody);
    }
    for list in ["initContainers", "containers"] {
        let containers = pod["spec"].get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for container in containers.filter_map(Value::as_object_mut) {
            container.entry("terminationMessagePolicy").or_insert("FallbackToLogsOnError".into());
        }
    }
    pod
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum PodState {
    /// With what it waits for, if the kubelet says.
    Running(String),
    Ended {
        outcome: StepOutcome,
        message: String,
        output: Value,
    },
}

pub(super) fn state(pod: &Value) -> PodState {
    let status = &pod["status"];
    let lists = ["initContainerStatuses", "containerStatuses"];
    let containers: Vec<&Value> = lists.iter().filter_map(|list| status[list].as_array()).flatten().collect();
    let ended = || {
        containers.iter().map(|it| (text(&it["name"]), &it["state"]["terminated"])).filter(|(_, end)| end.is_object())
    };
    let failed = |message: String| PodState::Ended { outcome: StepOutcome::Failed, message, output: Value::Null };
    let with_message = |outcome, said: &str, otherwise: String| match serde_json::from_str::<Value>(said) {
        Ok(output) if (output.is_object() || output.is_array()) && said.len() <= MAX_OUTPUT_BYTES => {
            PodState::Ended { outcome, message: otherwise, output }
        }
        _ => PodState::Ended {
            outcome,
            message: if said.is_empty() { otherwise } else { said.into() },
            output: Value::Null,
        },
    };
    match (text(&status["phase"]), ended().find(|(_, end)| end["exitCode"] != 0)) {
        ("Succeeded", _) => {
            let said = ended().map(|(_, end)| text(&end["message"]).trim()).rfind(|said| !said.is_empty());
            with_message(StepOutcome::Succeeded, said.unwrap_or_default(), String::new())
        }
        ("Failed", Some((name, end))) => {
            let exit = format!("container {name} ended with code {} ({})", end["exitCode"], text(&end["reason"]));
            with_message(StepOutcome::Failed, text(&end["message"]).trim(), exit)
        }
        ("Failed", None) => failed(format!("the pod failed: {} {}", text(&status["reason"]), text(&status["message"]))),
        _ => {
            let waiting = || {
                containers.iter().map(|it| (*it, text(&it["state"]["waiting"]["reason"]))).filter(|it| !it.1.is_empty())
            };
            let detail = |container: &Value| text(&container["state"]["waiting"]["message"]).to_owned();
            // The kubelet would retry a pull until the task timed out. Retries are the plugin's to ask for.
            let unpulled: Vec<_> = waiting()
                .filter(|(_, reason)| PULL_FAILURES.contains(reason))
                .map(|(container, _)| format!("cannot pull \"{}\": {}", image(pod, container), detail(container)))
                .collect();
            if !unpulled.is_empty() && waiting().all(|(_, reason)| reason != "ContainerCreating") {
                return failed(unpulled.join("; "));
            }
            let stuck = waiting().find(|(_, reason)| !["ContainerCreating", "PodInitializing"].contains(reason));
            PodState::Running(
                stuck.map(|(container, reason)| format!("{reason}: {}", detail(container))).unwrap_or_default(),
            )
        }
    }
}

/// The image as the spec names it; a status may spell it otherwise.
fn image<'a>(pod: &'a Value, status: &'a Value) -> &'a str {
    let mut containers =
        ["initContainers", "containers"].into_iter().filter_map(|list| pod["spec"][list].as_array()).flatten();
    text(&containers.find(|container| container["name"] == status["name"]).unwrap_or(status)["image"])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state_of(phase: &str, states: &[Value]) -> PodState {
        let status =
            |(index, state)| json!({"name": format!("c{index}"), "image": format!("app:{index}"), "state": state});
        let statuses: Vec<_> = states.iter().enumerate().map(status).collect();
        state(&json!({"status": {"phase": phase, "containerStatuses": statuses}}))
    }

    fn ended(outcome: StepOutcome, message: &str, output: Value) -> PodState {
        PodState::Ended { outcome, message: message.into(), output }
    }

    #[test]
    fn a_termination_message_is_the_output_if_it_is_json() {
        let exit = |code, message| json!({"terminated": {"exitCode": code, "reason": "Error", "message": message}});
        assert_eq!(state_of("Succeeded", &[exit(0, r#"{"a":1}"#)]), ended(StepOutcome::Succeeded, "", json!({"a": 1})));
        assert_eq!(
            state_of("Failed", &[exit(0, "fine"), exit(1, "full\n")]),
            ended(StepOutcome::Failed, "full", Value::Null)
        );
        let silent = ended(StepOutcome::Failed, "container c0 ended with code 2 (Error)", Value::Null);
        assert_eq!(state_of("Failed", &[exit(2, "")]), silent);
    }

    #[test]
    fn a_failed_pull_ends_the_step_once_no_other_pull_is_running() {
        let waiting = |reason| json!({"waiting": {"reason": reason, "message": "not found"}});
        let running = state_of("Pending", &[waiting("ErrImagePull"), waiting("ContainerCreating")]);
        assert_eq!(running, PodState::Running("ErrImagePull: not found".into()));
        let failed = ended(StepOutcome::Failed, "cannot pull \"app:0\": not found", Value::Null);
        assert_eq!(state_of("Pending", &[waiting("ImagePullBackOff"), json!({"running": {}})]), failed);
    }

    #[test]
    fn a_plugin_chooses_neither_node_nor_identity() {
        let task = NodeTask::new("t", phasegate_api::NodeTaskSpec { node_name: "edge-1".into(), ..Default::default() });
        let spec = json!({"nodeName": "other", "serviceAccountName": "phasegate", "containers": [{"name": "c"}]});
        let pod = manifest(&task, &Step::pod("Pull-2", Value::Null), &spec, "phasegate-system");
        assert_eq!((&pod["spec"]["nodeName"], &pod["spec"]["serviceAccountName"]), (&json!("edge-1"), &Value::Null));
    }
}
