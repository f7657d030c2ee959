//! The host's Deployment and the agents' DaemonSets. What an operator has tuned in them outlasts an upgrade.

use phasegate_contract::Kind;
use serde_json::{Value, json};

use crate::cluster::{self, Cluster};
use crate::objects::{self, PART_OF, text};
use crate::webhook;

/// The names that `cargo xtask dist` gives its images.
const DEFAULT_IMAGE: &str = concat!("localhost/phasegate:", env!("CARGO_PKG_VERSION"));
const DEFAULT_AGENT_IMAGE: &str = concat!("localhost/phasegate-agent:", env!("CARGO_PKG_VERSION"));
/// On a node, it chooses the DaemonSet of a further profile. On that DaemonSet, it names the profile.
const PROFILE: &str = "phasegate.dev/agent-profile";
/// On the host's Deployment: it was installed without agents, and an upgrade adds none unasked.
const WITHOUT_AGENTS: &str = "phasegate.dev/installed-without-agents";

const POD: &str = "/spec/template/spec";
const CONTAINER: &str = "/spec/template/spec/containers/0";
/// The fields that our manifests set and that are the operator's to change. An apply leaves all others alone by itself.
const TUNABLE: [(&str, &str); 7] = [
    ("/spec", "replicas"),
    (POD, "nodeSelector"),
    (POD, "affinity"),
    (POD, "tolerations"),
    (CONTAINER, "args"),
    (CONTAINER, "resources"),
    (CONTAINER, "image"),
];

/// What the user named. For all that is not named, what is installed stays.
#[derive(Clone, Default)]
pub struct Workloads {
    pub image: Option<String>,
    /// A new image for the host replaces the agents' too, unless this is given, so that the two stay at one version.
    pub agent_image: Option<String>,
    /// The host's memory request, as a Kubernetes quantity.
    pub host_memory: Option<String>,
    /// The first is for every node that is not labelled for one of the others.
    pub agent_profiles: Vec<String>,
    pub no_agent: bool,
    /// Whether the host serves the admission webhook. An installation sets it.
    pub webhook: bool,
}

impl Workloads {
    /// `installed` are the Deployment and the DaemonSets that the cluster has.
    pub(crate) fn manifests(&self, namespace: &str, installed: &[Value]) -> Vec<Value> {
        let further: Vec<&str> = match self.agent_profiles.split_first() {
            Some((_, further)) => further.iter().map(String::as_str).collect(),
            None => installed.iter().filter_map(|it| it["metadata"]["labels"][PROFILE].as_str()).collect(),
        };
        let mut all = objects::from_manifest(objects::HOST, namespace, DEFAULT_IMAGE);
        let agents = objects::from_manifest(objects::AGENT, namespace, DEFAULT_AGENT_IMAGE).remove(0);
        let agents = with_tuning(agents, installed);
        let of_profiles: Vec<_> =
            further.iter().map(|name| with_tuning(for_profile(&agents, name), installed)).collect();

        all[0] = with_tuning(all[0].take(), installed);
        let host = container(&mut all[0]);
        self.image.iter().for_each(|image| host["image"] = json!(image));
        self.host_memory.iter().for_each(|memory| host["resources"]["requests"]["memory"] = json!(memory));
        set_flag(host, "--webhook-listen", self.webhook.then(|| webhook::HOST_ARGUMENT.into()));
        if self.is_without_agents(installed) {
            all[0]["metadata"]["annotations"][WITHOUT_AGENTS] = "true".into();
            return all;
        }

        for (index, mut agents) in [agents].into_iter().chain(of_profiles).enumerate() {
            if index == 0 {
                let others = json!({"key": PROFILE, "operator": "NotIn", "values": further});
                select_nodes(&mut agents, (!further.is_empty()).then_some(others));
                self.agent_profiles.first().iter().for_each(|profile| set_profile(&mut agents, profile));
            }
            let image = self.agent_image.as_ref().or(self.image.as_ref());
            image.iter().for_each(|image| container(&mut agents)["image"] = json!(image));
            all.push(agents);
        }
        all
    }

    fn is_without_agents(&self, installed: &[Value]) -> bool {
        let was_without = installed.iter().any(|it| it["metadata"]["annotations"][WITHOUT_AGENTS] == "true");
        self.no_agent || (was_without && self.agent_image.is_none() && self.agent_profiles.is_empty())
    }

    /// Returns the host's image.
    pub(crate) async fn apply(&self, cluster: &Cluster) -> Result<String, cluster::Error> {
        let installed = installed(cluster).await?;
        let manifests = self.manifests(&cluster.namespace, &installed);
        for dropped in installed.iter().filter(|it| !manifests.iter().any(|kept| is_same(kept, it))) {
            cluster.delete(dropped).await?;
        }
        for object in &manifests {
            cluster.apply(object).await?;
        }
        Ok(text(&manifests[0], &format!("{CONTAINER}/image")).into())
    }
}

/// The host's Deployment and the agents' DaemonSets, as far as they exist.
pub(crate) async fn installed(cluster: &Cluster) -> Result<Vec<Value>, cluster::Error> {
    let (namespace, daemon_sets) = (Some(cluster.namespace.as_str()), Kind::new("apps/v1", "DaemonSet"));
    let mut all = cluster.list(&daemon_sets, namespace, &format!("{PART_OF}=phasegate,{PROFILE}")).await?;
    all.extend(cluster.get(&daemon_sets, namespace, "phasegate-agent").await?);
    all.extend(cluster.get(&Kind::new("apps/v1", "Deployment"), namespace, "phasegate").await?);
    Ok(all)
}

fn is_same(a: &Value, b: &Value) -> bool {
    a["kind"] == b["kind"] && objects::name(a) == objects::name(b)
}

fn with_tuning(mut workload: Value, installed: &[Value]) -> Value {
    let Some(live) = installed.iter().find(|live| is_same(live, &workload)) else { return workload };
    for (parent, field) in TUNABLE {
        let Some(fields) = workload.pointer_mut(parent).and_then(Value::as_object_mut) else { continue };
        match live.pointer(&format!("{parent}/{field}")) {
            Some(value) => fields.insert(field.into(), value.clone()),
            None => fields.remove(field),
        };
    }
    workload
}

/// A copy of the first DaemonSet, for the nodes that are labelled with this profile.
fn for_profile(agents: &Value, profile: &str) -> Value {
    let (mut agents, name) = (agents.clone(), format!("phasegate-agent-{profile}"));
    let labels = json!({"app.kubernetes.io/name": name});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    json_patch::merge(&mut agents, &json!({"metadata": {"name": name, "labels": {PROFILE: profile}}, "spec": spec}));
    select_nodes(&mut agents, Some(json!({"key": PROFILE, "operator": "In", "values": [profile]})));
    set_profile(&mut agents, profile);
    agents
}

/// Replaces what the DaemonSet's node affinity says about the profile label.
fn select_nodes(agents: &mut Value, wanted: Option<Value>) {
    let path = format!("{POD}/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms");
    if wanted.is_some() && agents.pointer(&path).is_none() {
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}]}});
        json_patch::merge(&mut agents["spec"]["template"]["spec"], &json!({"affinity": {"nodeAffinity": required}}));
    }
    for term in agents.pointer_mut(&path).and_then(Value::as_array_mut).into_iter().flatten() {
        let others = term["matchExpressions"].as_array().into_iter().flatten().filter(|it| it["key"] != PROFILE);
        term["matchExpressions"] = others.cloned().chain(wanted.clone()).collect();
    }
}

fn set_profile(agents: &mut Value, profile: &str) {
    set_flag(container(agents), "--profile", Some(format!("--profile={profile}")));
}

/// Takes a flag and its value out of a container's arguments, however they are spelt, and adds `replacement`.
fn set_flag(container: &mut Value, flag: &str, replacement: Option<String>) {
    let arguments = &mut container["args"];
    let (mut kept, mut rest) = (Vec::new(), arguments.as_array().into_iter().flatten());
    while let Some(argument) = rest.next() {
        match argument.as_str().unwrap_or_default() {
            text if text == flag => _ = rest.next(),
            text if text.split_once('=').is_some_and(|(name, _)| name == flag) => {}
            _ => kept.push(argument.clone()),
        }
    }
    *arguments = kept.into_iter().chain(replacement.map(Value::from)).collect();
}

fn container(workload: &mut Value) -> &mut Value {
    &mut workload["spec"]["template"]["spec"]["containers"][0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installation_without_agents_stays_so_until_they_are_asked_for() {
        let has_agents = |all: &[Value]| all.iter().any(|it| it["kind"] == "DaemonSet");
        let first = Workloads { no_agent: true, ..Workloads::default() }.manifests("ops", &[]);
        let upgraded = Workloads { image: Some("new".into()), ..Workloads::default() }.manifests("ops", &first);
        let asked =
            Workloads { agent_profiles: vec!["k3s".into()], ..Workloads::default() }.manifests("ops", &upgraded);
        let later = Workloads::default().manifests("ops", &asked);
        assert_eq!([first, upgraded, asked, later].map(|all| has_agents(&all)), [false, false, true, true]);
    }
}
