//! Pods that stand in for the agent. `tools` is an image with a statically linked `/bin/busybox`.

use phasegate_sdk::actions::Check;
use phasegate_sdk::{Result, Value, bail, json};

use crate::image::Reference;

const DEFAULT_MAX_USAGE_PERCENT: f64 = 80.0;

pub fn validate_tools(tools: &str) -> Result<()> {
    if Reference::parse(tools).is_none() {
        bail!("podSteps.toolsImage: {tools:?} is not an image reference");
    }
    Ok(())
}

/// A pod that runs whatever taints its node has, and cannot reach the API server.
pub fn spec(containers: Vec<Value>) -> Value {
    json!({
        "containers": containers,
        "tolerations": [{"operator": "Exists"}],
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
    })
}

pub fn container(name: &str, image: &str, command: &[impl AsRef<str>]) -> Value {
    json!({
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "command": command.iter().map(AsRef::as_ref).collect::<Value>(),
    })
}

/// Fails at the first resource whose use is above the threshold.
pub fn check(tools: &str, check: &Check) -> Value {
    let limit = json!(check.max_usage_percent.unwrap_or(DEFAULT_MAX_USAGE_PERCENT)).to_string();
    // The kubelet expands `$(NAME)` in a command, and reads `$$` as one dollar sign.
    let script = include_str!("check.sh").replace('$', "$$");
    let mut command = vec!["/bin/busybox", "sh", "-c", &script, "check", &limit];
    command.extend(check.items.iter().map(String::as_str));
    spec(vec![container("check", tools, &command)])
}

/// Has the kubelet pull `images`. Each runs a copy of busybox's `true`, and none of its own code.
pub fn pull(tools: &str, images: &[String]) -> Value {
    let mounting = |mut container: Value| {
        container["volumeMounts"] = json!([{"name": "tools", "mountPath": "/.phasegate"}]);
        container
    };
    let pull = |(index, image): (usize, &String)| container(&format!("image-{index}"), image, &["/.phasegate/true"]);
    let mut pod = spec(images.iter().enumerate().map(pull).map(mounting).collect());
    let copy = container("tools", tools, &["/bin/busybox", "cp", "/bin/busybox", "/.phasegate/true"]);
    pod["initContainers"] = json!([mounting(copy)]);
    pod["volumes"] = json!([{"name": "tools", "emptyDir": {}}]);
    pod
}
