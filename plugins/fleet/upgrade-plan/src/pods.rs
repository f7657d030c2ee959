//! The pods of one node, with all that the images made for system-upgrade-controller expect to find.

use phasegate_sdk::{Labels, Node, Step, Value, json};

use crate::goal::Goal;
use crate::settings::Settings;
use crate::spec::{Container, SecretMount, Spec};
use crate::{PlanObject, check, hash, names};

const SECRETS_FOLDER: &str = "/run/system-upgrade/secrets";

pub struct Pods<'a> {
    pub plan: &'a PlanObject,
    pub spec: &'a Spec,
    pub goal: &'a Goal,
    pub node: &'a Node,
    pub settings: &'a Settings,
}

pub fn image(container: &Container, version: &str) -> String {
    let image = &container.image;
    let is_pinned = image.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
    if is_pinned { image.clone() } else { format!("{image}:{version}") }
}

impl Pods<'_> {
    /// A pod that ends with its node's reboot has failed, and the next one finds that nothing is left to do.
    pub fn step(&self, name: &str, container: &Container) -> Step {
        let cordon = json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": "NoSchedule"});
        let tolerations = [cordon].into_iter().chain(self.spec.tolerations.iter().map(|toleration| json!(toleration)));
        let (volumes, mounts): (Vec<_>, Vec<_>) = self.volumes(container).into_iter().unzip();
        let pod = json!({
            "serviceAccountName": self.spec.service_account(),
            "priorityClassName": self.spec.priority_class_name,
            "imagePullSecrets": self.spec.image_pull_secrets,
            "hostIPC": true, "hostPID": true, "hostNetwork": true,
            "dnsPolicy": "ClusterFirstWithHostNet",
            "enableServiceLinks": true,
            "tolerations": Vec::from_iter(tolerations),
            "volumes": volumes,
            "containers": [{
                "name": name,
                "image": image(container, &self.goal.version),
                "imagePullPolicy": self.settings.image_pull_policy,
                "command": container.command,
                "args": container.args,
                "env": self.variables(container),
                "envFrom": container.env_from,
                "volumeMounts": mounts,
                "securityContext": self.security_context(name, container),
            }],
        });
        let annotations = passed_on(&self.plan.metadata.annotations);
        Step::pod(name, pod).in_job_namespace(self.labels(), annotations).retries(self.settings.backoff_limit)
    }

    fn labels(&self) -> Labels {
        let (plan, mut labels) = (self.plan.name(), passed_on(&self.plan.metadata.labels));
        let own = [
            (names::CONTROLLER_LABEL, self.settings.controller_name.as_str()),
            (names::EXCLUSIVE_LABEL, if self.spec.exclusive { "true" } else { "false" }),
            (names::NODE_LABEL, self.node.name()),
            (names::PLAN_LABEL, plan),
            (names::VERSION_LABEL, &self.goal.version),
            (&names::hash_label(plan), &self.goal.hash),
        ];
        // A node's name may be too long for a label.
        let valid = own.into_iter().filter(|(key, value)| check::label(key, value).is_ok());
        labels.extend(valid.map(|(key, value)| (key.into(), value.into())));
        labels
    }

    /// The Plan's own come in the middle, so they can refer to the first three and cannot replace the last three.
    fn variables(&self, container: &Container) -> Vec<Value> {
        let of_pod = [("NODE_NAME", "spec.nodeName"), ("POD_NAME", "metadata.name"), ("POD_UID", "metadata.uid")].map(
            |(name, path)| json!({"name": format!("SYSTEM_UPGRADE_{name}"), "valueFrom": {"fieldRef": {"fieldPath": path}}}),
        );
        let of_plan =
            [("NAME", self.plan.name()), ("LATEST_HASH", &self.goal.hash), ("LATEST_VERSION", &self.goal.version)]
                .map(|(name, value)| json!({"name": format!("SYSTEM_UPGRADE_PLAN_{name}"), "value": value}));
        [&of_pod[..], &container.envs, &of_plan].concat()
    }

    /// Each with its mount.
    fn volumes(&self, container: &Container) -> Vec<(Value, Value)> {
        let pod_files = ["labels", "annotations"]
            .map(|it| json!({"path": it, "fieldRef": {"fieldPath": format!("metadata.{it}")}}));
        let mut volumes = vec![
            volume("host-root", "hostPath", json!({"path": "/", "type": "Directory"}), "/host", false),
            volume("pod-info", "downwardAPI", json!({"items": pod_files}), "/run/system-upgrade/pod", true),
        ];
        volumes.extend(self.spec.secrets.iter().map(secret_volume));
        for own in &container.volumes {
            // With system-upgrade-controller both containers share the upgrade's volumes, so its source counts.
            let source = &self.spec.upgrade.volumes.iter().find(|other| other.name == own.name).unwrap_or(own).source;
            volumes.push(volume(&own.name, "hostPath", json!({"path": source}), &own.destination, false));
        }
        volumes
    }

    fn security_context(&self, name: &str, container: &Container) -> Value {
        let is_windows = self.node.label("kubernetes.io/os") == Some("windows");
        match (&container.security_context, name == names::PREPARE_STEP) {
            (None, _) | (_, true) if is_windows => {
                json!({"windowsOptions": {"hostProcess": true, "runAsUserName": "NT AUTHORITY\\SYSTEM"}})
            }
            (None, false) => json!({"privileged": self.settings.privileged, "capabilities": {"add": ["CAP_SYS_BOOT"]}}),
            (own, _) => json!(own),
        }
    }
}

fn volume(name: &str, source_kind: &str, source: Value, path: &str, is_read_only: bool) -> (Value, Value) {
    (json!({"name": name, source_kind: source}), json!({"name": name, "mountPath": path, "readOnly": is_read_only}))
}

fn secret_volume(SecretMount { name, path, ignore_updates, default_mode }: &SecretMount) -> (Value, Value) {
    let path = match path.as_str() {
        "" => format!("{SECRETS_FOLDER}/{name}"),
        absolute if absolute.starts_with('/') => absolute.into(),
        relative => format!("{SECRETS_FOLDER}/{relative}"),
    };
    // A volume's name is a DNS label, which a Secret's need not be.
    let is_label = name.len() <= 56 && !name.contains('.');
    let volume_name = if is_label { format!("secret-{name}") } else { format!("secret-{:.16}", hash::of(name)) };
    let source = json!({"secretName": name, "defaultMode": default_mode, "optional": ignore_updates});
    volume(&volume_name, "secret", source, &path, true)
}

/// A Plan's labels or annotations, but for those of controllers and of kubectl.
fn passed_on(entries: &Labels) -> Labels {
    let is_users =
        |key: &String| !["cattle.io/", "kubectl.kubernetes.io/", "phasegate.dev/"].iter().any(|it| key.contains(it));
    entries.iter().filter(|(key, _)| is_users(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
}
