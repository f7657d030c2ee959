//! Which pods, ports and Services a task has, from its spec and its AppImages.

use std::collections::BTreeMap;

use kuscia::app_image::{AppImage, Container, DeployTemplate, PodSpec, Protocol, Scope};
use kuscia::edits::Written;
use kuscia::task::{Party, PartyPorts, quorum};
use kuscia::{names, within};
use phasegate_sdk::{Job, Result, bail};

use crate::{KusciaTask, owned};

/// Each domain's ports count from here.
pub const FIRST_PORT: i32 = 20000;
/// These two keep the status, which lists each, well inside what the API server stores.
const MAX_PODS: usize = 256;
const MAX_PORTS: usize = 2048;

/// AppImages and their names. It is a list because each further map type adds code, and this component is close to the
/// largest that client-side `kubectl apply` takes.
#[derive(Default)]
pub struct AppImages<'a>(pub Vec<(&'a str, Written<AppImage>)>);

impl AppImages<'_> {
    pub fn get(&self, name: &str) -> Option<&AppImage> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, app_image)| &**app_image)
    }
}

pub struct PartyLayout<'a> {
    pub party: &'a Party,
    pub app_image: &'a AppImage,
    pub template: &'a DeployTemplate,
    /// The pod spec of the AppImage's template, with the party's changes applied.
    pub spec: PodSpec,
    pub pods: Vec<PodLayout>,
}

pub struct PodLayout {
    pub name: String,
    pub index: usize,
    pub ports: Vec<PortLayout>,
}

pub struct PortLayout {
    pub name: String,
    pub number: i32,
    pub scope: Scope,
    pub protocol: Protocol,
    /// The name of the port's Service. A local port has none.
    pub service: Option<String>,
}

impl PartyLayout<'_> {
    pub fn ports(&self) -> PartyPorts {
        let ports = self.pods.iter().flat_map(|pod| pod.ports.iter().map(move |port| (pod, port)));
        PartyPorts {
            domain_id: self.party.domain_id.clone(),
            role: self.party.role.clone(),
            named_port: ports.map(|(pod, port)| (format!("{}/{}", pod.name, port.name), port.number)).collect(),
        }
    }
}

impl PodLayout {
    /// Each port that has a Service, and that Service's name.
    pub fn services(&self) -> impl Iterator<Item = (&PortLayout, &str)> {
        self.ports.iter().filter_map(|port| Some((port, port.service.as_deref()?)))
    }
}

/// The checks that need no AppImage.
pub fn check(task: &Job<KusciaTask>) -> Result<()> {
    let spec = &task.spec;
    names::check("the task's name", task.name(), names::MAX_TASK_NAME)?;
    names::check("initiator", &spec.initiator, names::MAX_LABEL)?;
    let parties: Vec<_> = spec.parties.iter().map(|party| (party.domain_id.as_str(), party.role.as_str())).collect();
    kuscia::check_parties(&parties)?;
    spec.schedule_config.check(parties.len())?;
    spec.parties.iter().try_for_each(|party| names::check_app_image("appImageRef", &party.app_image_ref))
}

pub fn lay_out<'a>(task: &'a Job<KusciaTask>, app_images: &'a AppImages) -> Result<Vec<PartyLayout<'a>>> {
    let mut parties = Vec::new();
    for party in &task.spec.parties {
        let Some(app_image) = app_images.get(&party.app_image_ref) else {
            bail!("no AppImage {}", party.app_image_ref)
        };
        let place = format!("party {}, AppImage {}", names::party(&party.domain_id, &party.role), party.app_image_ref);
        parties.push(lay_out_party(task.name(), party, app_image, &parties).map_err(within(place))?);
    }
    let mut services = BTreeMap::new();
    for layout in &parties {
        for (pod, service) in layout.pods.iter().flat_map(|pod| pod.services().map(move |(_, name)| (pod, name))) {
            if let Some(other) = services.insert(owned::key(&layout.party.domain_id, service), pod.name.clone()) {
                bail!("pods {other} and {} both need a Service named {service}; rename a role or a port", pod.name);
            }
        }
    }
    Ok(parties)
}

fn lay_out_party<'a>(
    task: &str,
    party: &'a Party,
    app_image: &'a AppImage,
    earlier: &[PartyLayout],
) -> Result<PartyLayout<'a>> {
    if app_image.image.name.is_empty() || app_image.image.tag.is_empty() {
        bail!("image needs a name and a tag");
    }
    let template = app_image.template_for(&party.role)?;
    let spec = merge(&template.spec, &party.template.spec);
    check_containers(&spec.containers)?;
    let ports: Vec<_> = spec.containers.iter().flat_map(|container| &container.ports).collect();

    let asked = party.template.replicas.or(template.replicas).unwrap_or(1);
    let Ok(replicas @ 1..) = usize::try_from(asked) else { bail!("replicas is {asked}; use 1 or more") };
    if quorum(party.min_reserved_pods, replicas) > replicas {
        bail!("minReservedPods is {}, but replicas is only {replicas}", party.min_reserved_pods);
    }
    let ports_of = |layout: &PartyLayout| layout.pods.iter().map(|pod| pod.ports.len()).sum::<usize>();
    if earlier.iter().map(|layout| layout.pods.len()).sum::<usize>() + replicas > MAX_PODS
        || earlier.iter().map(ports_of).sum::<usize>() + replicas * ports.len() > MAX_PORTS
    {
        bail!("a task may have at most {MAX_PODS} pods, and {MAX_PORTS} ports over all of them");
    }

    let neighbours = earlier.iter().filter(|layout| layout.party.domain_id == party.domain_id);
    let mut numbers = FIRST_PORT + neighbours.map(ports_of).sum::<usize>() as i32..;
    let pods = (0..replicas).map(|index| {
        let name = pod_name(task, &party.role, index);
        let ports = ports.iter().zip(&mut numbers).map(|(port, number)| PortLayout {
            name: port.name.clone(),
            number,
            scope: port.scope,
            protocol: port.protocol,
            service: (port.scope != Scope::Local).then(|| service_name(&name, &port.name)),
        });
        PodLayout { ports: ports.collect(), name, index }
    });
    let pods = pods.collect();
    Ok(PartyLayout { party, app_image, template, spec, pods })
}

fn merge(base: &PodSpec, changes: &PodSpec) -> PodSpec {
    let mut spec = base.clone();
    if !changes.restart_policy.is_empty() {
        spec.restart_policy.clone_from(&changes.restart_policy);
    }
    if !changes.affinity.is_null() {
        spec.affinity.clone_from(&changes.affinity);
    }
    for (container, change) in spec.containers.iter_mut().zip(changes.containers.iter().cloned()) {
        if !change.name.is_empty() {
            container.name = change.name;
        }
        if !change.command.is_empty() || !change.args.is_empty() {
            (container.command, container.args) = (change.command, change.args);
        }
        container.env.extend(change.env);
        container.resources.limits.extend(change.resources.limits);
        container.resources.requests.extend(change.resources.requests);
    }
    spec
}

fn check_containers(containers: &[Container]) -> Result<()> {
    if containers.is_empty() {
        bail!("its template has no containers");
    }
    let mut ports = Vec::new();
    for (index, container) in containers.iter().enumerate() {
        names::check("container name", &container.name, names::MAX_LABEL)?;
        if containers[..index].iter().any(|earlier| earlier.name == container.name) {
            bail!("two containers are named {}", container.name);
        }
        for name in container.ports.iter().map(|port| &port.name) {
            // Kubernetes takes port names in the form of IANA service names.
            names::check("port name", name, 15)?;
            if name.contains("--") || !name.bytes().any(|byte| byte.is_ascii_alphabetic()) {
                bail!("port name {name:?} needs a letter, and may not have two dashes in a row");
            }
            if ports.contains(&name) {
                bail!("two ports are named {name}");
            }
            ports.push(name);
        }
    }
    match containers
        .iter()
        .filter_map(|container| container.metric_probe.as_ref())
        .find(|probe| !ports.contains(&&probe.port))
    {
        Some(probe) => bail!("metricProbe names port {:?}, which no container has", probe.port),
        None => Ok(()),
    }
}

pub fn pod_name(stem: &str, role: &str, index: usize) -> String {
    if role.is_empty() { format!("{stem}-{index}") } else { format!("{stem}-{role}-{index}") }
}

/// A Service's name is one DNS label that starts with a letter. Both parts have been checked to be ASCII.
pub fn service_name(pod: &str, port: &str) -> String {
    let prefix = if pod.starts_with(|first: char| first.is_ascii_digit()) { "svc-" } else { "" };
    let name = format!("{prefix}{pod}-{port}");
    if name.len() <= names::MAX_LABEL {
        return name;
    }
    format!("svc-{}-{}-{port}", &pod[..41 - port.len()], names::digest(pod, 16))
}
