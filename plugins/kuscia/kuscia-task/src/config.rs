//! The config files of one pod, and the values that templates can name.
//!
//! Inside a Kuscia the files stay templates. Its agent renders them, as it alone knows the pod's certificates and the
//! domain's stored config.

use std::collections::BTreeMap;

use kuscia::app_image::{Container, Scope};
use kuscia::within;
use phasegate_sdk::{Job, Result, Value, bail, json};

use crate::KusciaTask;
use crate::layout::{PartyLayout, PodLayout};
use crate::platform::Platform;
use crate::template::{self, MAX_BYTES, Variable};

pub const VOLUME: &str = "config-template";
const TASK_ID: &str = "TASK_ID";
const INPUT: &str = "TASK_INPUT_CONFIG";

/// The data of a ConfigMap.
pub type Data = BTreeMap<String, String>;

#[derive(Default)]
pub struct PodConfig {
    pub files: Data,
    /// What Kuscia's agent needs from us to render the files.
    pub values: Data,
    /// The `volumeMounts` of each container.
    pub mounts: Vec<Vec<Value>>,
}

impl PodConfig {
    pub fn bytes(&self) -> usize {
        self.files.iter().chain(&self.values).map(|(name, text)| name.len() + text.len()).sum()
    }
}

/// Holds what all of a task's pods share.
pub struct Renderer<'a> {
    task: &'a Job<KusciaTask>,
    platform: Platform,
    task_id: Variable,
    input: Variable,
    /// The `parties` of the cluster definition, as JSON.
    parties: String,
}

impl<'a> Renderer<'a> {
    pub fn new(task: &'a Job<KusciaTask>, parties: &[PartyLayout], platform: Platform) -> Self {
        Self {
            task,
            platform,
            task_id: Variable::new(task.name()),
            input: Variable::new(&task.spec.task_input_config),
            parties: Value::from_iter(parties.iter().map(describe)).to_string(),
        }
    }

    /// Renders the templates that the pod's containers mount, each with that container's environment.
    pub fn render(&self, party_index: usize, layout: &PartyLayout, pod: &PodLayout) -> Result<PodConfig> {
        let templates = &layout.app_image.config_templates;
        let (mut config, facts) = (PodConfig::default(), self.facts(party_index, layout, pod));
        for container in &layout.spec.containers {
            let own = variables(container, pod, &facts);
            let lookup = |key: &str| match key {
                TASK_ID => Some(&self.task_id),
                INPUT => Some(&self.input),
                _ => own.iter().rfind(|(name, _)| name == key).map(|(_, variable)| variable),
            };
            let mut mounts = Vec::new();
            for mount in container.config_volume_mounts.iter().filter(|_| !templates.is_empty()) {
                let mut sub_path = mount.sub_path.clone();
                if !sub_path.is_empty() && !templates.contains_key(&sub_path) {
                    bail!("container {} mounts {sub_path:?}, which is not among the configTemplates", container.name);
                }
                for (name, text) in
                    templates.iter().filter(|(name, _)| mount.sub_path.is_empty() || **name == mount.sub_path)
                {
                    let text = match self.platform {
                        Platform::Kubernetes => {
                            template::render(text, &lookup).map_err(within(format_args!("template {name}")))?
                        }
                        Platform::Kuscia => text.clone(),
                    };
                    // A file that comes out differently for a second container is kept apart.
                    if config.files.get(name).is_none_or(|first| *first == text) {
                        config.files.insert(name.clone(), text);
                    } else if !sub_path.is_empty() {
                        sub_path = format!("{}.{name}", container.name);
                        config.files.insert(sub_path.clone(), text);
                    }
                    if config.bytes() > MAX_BYTES {
                        bail!("the config files of a pod come to more than the {MAX_BYTES} bytes of a ConfigMap");
                    }
                }
                let mount_path = match self.platform {
                    Platform::Kubernetes => resolve(&container.working_dir, &mount.mount_path),
                    Platform::Kuscia => mount.mount_path.clone(),
                };
                mounts
                    .push(kuscia::without_empty(json!({"name": VOLUME, "mountPath": mount_path, "subPath": sub_path})));
            }
            config.mounts.push(mounts);
        }
        if self.platform == Platform::Kuscia && !config.files.is_empty() {
            let shared = [(TASK_ID, self.task.name().into()), (INPUT, self.task.spec.task_input_config.clone())];
            for (key, text) in facts.into_iter().chain(shared) {
                config.values.insert(key.into(), text);
            }
        }
        Ok(config)
    }

    /// The values that differ from pod to pod.
    fn facts(&self, party_index: usize, layout: &PartyLayout, pod: &PodLayout) -> [(&'static str, String); 3] {
        let ports = pod.ports.iter();
        let ports = ports.map(
            |port| json!({"name": port.name, "port": port.number, "scope": port.scope, "protocol": port.protocol}),
        );
        let cluster =
            format!(r#"{{"parties":{},"selfPartyIdx":{party_index},"selfEndpointIdx":{}}}"#, self.parties, pod.index);
        [
            ("KUSCIA_DOMAIN_ID", layout.party.domain_id.clone()),
            ("ALLOCATED_PORTS", json!({"ports": Value::from_iter(ports)}).to_string()),
            ("TASK_CLUSTER_DEFINE", cluster),
        ]
    }
}

/// The variables that a container's templates can name. Of two with one name, the later counts.
fn variables(container: &Container, pod: &PodLayout, facts: &[(&str, String)]) -> Vec<(String, Variable)> {
    let mut variables = Vec::new();
    for entry in environment(container, pod) {
        let text = |field: &str| entry[field].as_str().unwrap_or_default();
        variables.push((text("name").to_ascii_uppercase(), Variable::new(text("value"))));
    }
    for (key, text) in facts {
        variables.push(((*key).into(), Variable::new(text)));
    }
    variables
}

/// The container's own variables, then the number of each of the pod's ports.
pub fn environment(container: &Container, pod: &PodLayout) -> Vec<Value> {
    let ports = pod.ports.iter().map(|port| {
        let name = format!("KUSCIA_PORT_{}_NUMBER", port.name.to_ascii_uppercase().replace('-', "_"));
        json!({"name": name, "value": port.number.to_string()})
    });
    container.env.iter().cloned().chain(ports).collect()
}

/// A party in the cluster definition: for each port that has Services, one endpoint a pod.
fn describe(layout: &PartyLayout) -> Value {
    let domain = &layout.party.domain_id;
    let mut services: Vec<(&str, Vec<String>)> = Vec::new();
    for (position, (port, service)) in layout.pods.iter().flat_map(|pod| pod.services().enumerate()) {
        if position == services.len() {
            services.push((&port.name, Vec::new()));
        }
        services[position].1.push(match port.scope {
            Scope::Domain => format!("{service}.{domain}.svc:{}", port.number),
            Scope::Cluster | Scope::Local => format!("{service}.{domain}.svc"),
        });
    }
    let services = services.into_iter().map(|(port, endpoints)| json!({"portName": port, "endpoints": endpoints}));
    json!({"name": domain, "role": layout.party.role, "services": Value::from_iter(services)})
}

/// An absolute path without `.` or `..` in it.
fn resolve(working_dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    let start = if path.starts_with('/') { "" } else { working_dir };
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}
