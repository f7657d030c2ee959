//! The ConfigMaps, pod and Services of one replica, as they are created.

use kuscia::app_image::{Container, Scope};
use kuscia::{key, names, without_empty};
use phasegate_sdk::{Job, OwnerReference, Value, json};

use crate::config::{self, Data, PodConfig};
use crate::layout::{self, PartyLayout, PodLayout, PortLayout};
use crate::owned::{self, Owned};
use crate::platform::Platform;
use crate::{KusciaTask, reservation};

const POD_IDENTITY: &str = key!("pod-identity");
const GROUP: &str = key!("task-resource-group");
/// Endpoints of cluster scope have no port in the cluster definition, so they are served on HTTP's: by Kuscia's gateway,
/// or else by the Service.
const CLUSTER_PORT: i32 = 80;

pub struct Replica<'a> {
    pub task: &'a Job<KusciaTask>,
    pub parties: &'a [PartyLayout<'a>],
    pub layout: &'a PartyLayout<'a>,
    pub pod: &'a PodLayout,
    pub config: PodConfig,
    pub platform: Platform,
}

impl Replica<'_> {
    pub fn namespace(&self) -> &str {
        &self.layout.party.domain_id
    }

    /// The name and data of each ConfigMap that the pod needs. One that mounts no config needs none.
    pub fn config_maps(&self) -> impl Iterator<Item = (String, &Data)> {
        let all = [(self.files_name(), &self.config.files), (self.values_name(), &self.config.values)];
        all.into_iter().filter(|(_, data)| !data.is_empty())
    }

    pub fn config_map(&self, name: &str, data: &Data) -> Value {
        let mut object = self.object(Owned::ConfigMap, name, json!({}), json!({}));
        object["immutable"] = true.into();
        object["data"] = json!(data);
        object
    }

    pub fn pod(&self) -> Value {
        let spec = &self.layout.spec;
        let labels = json!({
            POD_IDENTITY: self.identity(),
            key!("pod-role"): self.layout.party.role,
            key!("communication-role-server"): "true",
            key!("communication-role-client"): "true",
        });
        let mut annotations = without_empty(json!({
            GROUP: self.task.name(),
            key!("image-id"): self.layout.app_image.image.id,
        }));
        for probe in spec.containers.iter().filter_map(|container| container.metric_probe.as_ref()) {
            annotations[key!("should_be_scraped")] = "true".into();
            annotations[key!("metric_path")] = probe.path.as_str().into();
            annotations[key!("metric_port")] = self.number_of(&probe.port).to_string().into();
        }
        let containers = spec.containers.iter().zip(&self.config.mounts);
        let volumes = (!self.config.files.is_empty())
            .then(|| json!([{"name": config::VOLUME, "configMap": {"name": self.files_name()}}]));
        let mut object = self.object(Owned::Pod, &self.pod.name, labels, annotations);
        object["metadata"]["finalizers"] = json!([kuscia::TASK_FINALIZER]);
        object["spec"] = without_empty(json!({
            "restartPolicy": or(&spec.restart_policy, "Never"),
            "automountServiceAccountToken": false,
            "affinity": spec.affinity,
            "containers": Value::from_iter(containers.map(|(container, mounts)| self.container(container, mounts))),
            "volumes": volumes,
        }));
        if self.platform == Platform::Kuscia {
            self.adapt_to_kuscia(&mut object);
        }
        object
    }

    pub fn service(&self, name: &str, port: &PortLayout, pod: OwnerReference) -> Value {
        let is_cluster = port.scope == Scope::Cluster;
        let labels = without_empty(json!({
            key!("port-name"): port.name,
            key!("port-scope"): port.scope,
            key!("loadbalancer"): is_cluster.then_some("domainroute"),
        }));
        let mut annotations = json!({key!("protocol"): port.protocol, key!("access-domain"): self.visitors(port)});
        for limit in &self.layout.party.bandwidth_limits {
            let name = format!("{}{}", key!("bandwidth-limit-"), limit.destination_id);
            annotations[name.as_str()] = limit.limit_kbps.to_string().into();
        }
        let mut object = self.object(Owned::Service, name, labels, annotations);
        object["metadata"]["ownerReferences"] = json!([pod]);
        let is_proxied = is_cluster && self.platform == Platform::Kubernetes;
        let number = if is_proxied { CLUSTER_PORT } else { port.number };
        object["spec"] = without_empty(json!({
            "clusterIP": (!is_proxied).then_some("None"),
            "publishNotReadyAddresses": true,
            "selector": {POD_IDENTITY: self.identity()},
            "ports": [{"name": port.name, "protocol": "TCP", "port": number, "targetPort": port.name}],
        }));
        object
    }

    fn object(&self, owned: Owned, name: &str, labels: Value, annotations: Value) -> Value {
        owned.object(self.task, self.namespace(), name, labels, annotations)
    }

    /// Hands a pod to Kuscia's scheduler, and to an agent of the party's domain.
    fn adapt_to_kuscia(&self, pod: &mut Value) {
        let annotations = &mut pod["metadata"]["annotations"];
        // Kuscia's task controller deletes a pod that names a task which it does not have.
        if let Value::Object(fields) = annotations {
            fields.remove(owned::TASK_ID);
        }
        annotations[GROUP] = reservation::name(self.task).into();
        // The scheduler holds a pod with this key until the group's controller has filled it in.
        annotations[key!("task-resource")] = "".into();
        if !self.config.files.is_empty() {
            annotations[key!("config-template-volumes")] = config::VOLUME.into();
            annotations[key!("config-template-value-cm-name")] = self.values_name().into();
        }
        pod["metadata"]["labels"][key!("task-resource-uid")] = "".into();
        let spec = &mut pod["spec"];
        spec["schedulerName"] = "kuscia-scheduler".into();
        spec["nodeSelector"] = json!({key!("namespace"): self.namespace()});
        spec["tolerations"] = json!([{"key": key!("agent"), "operator": "Exists", "effect": "NoSchedule"}]);
    }

    fn files_name(&self) -> String {
        format!("{}-config", self.pod.name)
    }

    fn values_name(&self) -> String {
        format!("{}-values", self.pod.name)
    }

    fn container(&self, container: &Container, mounts: &[Value]) -> Value {
        let image = &self.layout.app_image.image;
        let ports = container.ports.iter();
        let ports = ports
            .map(|port| json!({"name": port.name, "containerPort": self.number_of(&port.name), "protocol": "TCP"}));
        let schedulable = |quantities: &serde_json::Map<String, Value>| {
            let mut quantities = quantities.clone();
            if self.platform == Platform::Kubernetes {
                quantities.remove(names::BANDWIDTH);
            }
            quantities
        };
        let (limits, requests) = (schedulable(&container.resources.limits), schedulable(&container.resources.requests));
        without_empty(json!({
            "name": container.name,
            "image": format!("{}:{}", image.name, image.tag),
            "imagePullPolicy": or(&container.image_pull_policy, "IfNotPresent"),
            "command": container.command,
            "args": container.args,
            "workingDir": container.working_dir,
            "env": config::environment(container, self.pod),
            "envFrom": container.env_from,
            "ports": Value::from_iter(ports),
            "resources": without_empty(json!({"limits": limits, "requests": requests})),
            "volumeMounts": mounts,
            "livenessProbe": container.liveness_probe,
            "readinessProbe": container.readiness_probe,
            "startupProbe": container.startup_probe,
            "securityContext": container.security_context,
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }))
    }

    /// A label value that only this pod has in its namespace.
    fn identity(&self) -> String {
        let (uid, role) = (&self.task.metadata.uid, &self.layout.party.role);
        let identity = layout::pod_name(uid, role, self.pod.index);
        if identity.len() <= names::MAX_LABEL {
            return identity;
        }
        layout::pod_name(uid, &names::digest(role, 16), self.pod.index)
    }

    fn number_of(&self, port: &str) -> i32 {
        self.pod.ports.iter().find(|known| known.name == port).map_or(0, |port| port.number)
    }

    /// The domains that may reach a port, separated by commas.
    fn visitors(&self, port: &PortLayout) -> String {
        let may_visit = |role: &String| match &self.layout.template.network_policy {
            _ if self.parties.len() == 1 => false,
            None => port.scope == Scope::Cluster,
            Some(policy) => policy.ingresses.iter().any(|ingress| {
                ingress.from.roles.contains(role) && ingress.ports.iter().any(|open| open.port == port.name)
            }),
        };
        let visitors = self.parties.iter().map(|layout| layout.party).filter(|party| may_visit(&party.role));
        names::distinct(visitors.map(|party| &*party.domain_id)).join(",")
    }
}

fn or<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { text }
}
