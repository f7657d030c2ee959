//! Pending: record the ports, create ConfigMaps and pods, then the Services that the pods own.

use kuscia::app_image::AppImage;
use kuscia::task::{PartyStatus, Phase, PodStatus, ServiceStatus};
use kuscia::{status, within};
use phasegate_sdk::{Decision, EventType, Job, Object, Result, Verb, bail};

use crate::config::Renderer;
use crate::layout::{self, AppImages, PartyLayout};
use crate::objects::Replica;
use crate::owned::{self, Owned};
use crate::pass::Pass;
use crate::{KusciaTask, running};

pub const RESOURCE_CREATED: &str = "ResourceCreated";
const PORTS_ALLOCATED: &str = "PortsAllocated";
const CREATE_FAILED: &str = "KusciaTaskCreateFailed";

/// The most rendered config that all of a task's pods may have together.
const MAX_CONFIG_BYTES: usize = 16 << 20;
/// The most that one decision creates. Each creation brings another pass, which goes on from there.
const MAX_BATCH_EFFECTS: usize = 200;
const MAX_BATCH_BYTES: usize = 2 << 20;

pub fn handle(mut pass: Pass) -> Result<Decision> {
    if pass.status.conditions.find(RESOURCE_CREATED, true).is_some() {
        return running::handle(pass);
    }
    pass.status.phase = Some(Phase::Pending);
    let next = match advance(&mut pass) {
        Ok(next) => next,
        Err(error) => return Ok(give_up(pass, &error.to_string())),
    };
    let lifecycle = pass.task.spec.schedule_config.lifecycle();
    let deadline = lifecycle.after(pass.status.start_time.unwrap_or(pass.now));
    let obstacle = next.waits.first().map(|wait| wait.reason.clone());
    if let Some(obstacle) = obstacle.as_ref().filter(|_| pass.now >= deadline) {
        return Ok(give_up(pass, &format!("not created within {lifecycle}: {obstacle}")));
    }
    // The status goes first, because a refused effect drops those after it.
    pass.explain("", obstacle.as_deref().unwrap_or_default());
    let mut decision = pass.write();
    decision.append(next);
    if obstacle.is_some() {
        decision.wake_at(deadline);
    }
    Ok(decision)
}

pub fn give_up(mut pass: Pass, message: &str) -> Decision {
    pass.status.conditions.deny(RESOURCE_CREATED, CREATE_FAILED, message, pass.now);
    pass.fail(CREATE_FAILED, message)
}

/// The task is not failed, so that it runs if its namespace comes to be served.
pub fn not_served(mut pass: Pass) -> Decision {
    let message = status::not_served(crate::NAME, &pass.cx.settings().namespace);
    let mut decision = Decision::default();
    if pass.status.phase.is_none() && pass.status.message != message {
        pass.explain(status::NAMESPACE_NOT_SERVED, &message);
        pass.status.start_time = None;
        decision.append(pass.write()).event(EventType::Warning, status::NAMESPACE_NOT_SERVED, &message);
    }
    decision.wait("", message);
    decision
}

/// The next creations, and a wait for each obstacle. An error means that the task cannot be created.
fn advance(pass: &mut Pass) -> Result<Decision> {
    let (cx, task) = (pass.cx, pass.task);
    layout::check(task)?;
    let (mut app_images, mut decision) = (AppImages::default(), Decision::default());
    for party in &task.spec.parties {
        kuscia::check_domain_exists(cx, &party.domain_id)?;
        let name = party.app_image_ref.as_str();
        if app_images.get(name).is_none() {
            let Some(app_image) = AppImage::get(cx, name)? else {
                decision.wait("", format!("AppImage {name} does not exist"));
                return Ok(decision);
            };
            app_images.0.push((name, app_image));
        }
    }
    let parties = layout::lay_out(task, &app_images)?;
    let replicas = render(task, &parties)?;

    let ports: Vec<_> = parties.iter().map(PartyLayout::ports).collect();
    if ports != pass.status.allocated_ports {
        for owned in [Owned::ConfigMap, Owned::Pod] {
            if !owned.list::<Object>(pass)?.is_empty() {
                bail!("its parties or ports were changed while its pods were being created");
            }
        }
        pass.status.allocated_ports = ports;
        pass.status.conditions.affirm(PORTS_ALLOCATED, pass.now);
        return Ok(decision);
    }
    let decision = create(pass, &replicas)?;
    if decision == Decision::default() {
        seed(pass, &parties);
        running::refresh(pass, &Owned::Pod.list(pass)?)?;
    }
    Ok(decision)
}

fn render<'a>(task: &'a Job<KusciaTask>, parties: &'a [PartyLayout<'a>]) -> Result<Vec<Replica<'a>>> {
    let renderer = Renderer::new(task, parties);
    let (mut replicas, mut bytes) = (Vec::new(), 0);
    for (index, layout) in parties.iter().enumerate() {
        for pod in &layout.pods {
            let config = renderer.render(index, layout, pod);
            let config = config.map_err(within(format_args!("AppImage {}", layout.party.app_image_ref)))?;
            bytes += config.bytes();
            if bytes > MAX_CONFIG_BYTES {
                bail!("the config files of all pods come to more than {MAX_CONFIG_BYTES} bytes");
            }
            replicas.push(Replica { task, parties, layout, pod, config });
        }
    }
    Ok(replicas)
}

/// Creates what is missing, unless another task's object holds one of the names.
fn create(pass: &Pass, replicas: &[Replica]) -> Result<Decision> {
    let (mut decision, mut held) = (Decision::default(), Decision::default());
    let mut batch_bytes = 0;
    for replica in replicas {
        let subject = owned::key(replica.namespace(), &replica.pod.name);
        let mut find = |owned: Owned, name: &str| {
            let found: Option<Object> = pass.cx.get(&owned.kind(), Some(replica.namespace()), name)?;
            let what = format!("{owned:?} {}", owned::key(replica.namespace(), name));
            if found.as_ref().is_some_and(|found| found.label(owned::TASK_UID) != Some(&pass.task.metadata.uid)) {
                held.wait(&subject, format!("{what} belongs to another task, and must go first"));
            }
            let mut refusals =
                pass.cx.refused().iter().filter(|refusal| refusal.verb == Verb::Create && found.is_none());
            match refusals.find(|refusal| refusal.target.to_string() == what) {
                Some(refusal) if refusal.code == 422 => bail!("{what} was refused: {}", refusal.message),
                Some(refusal) => drop(decision.wait(&subject, format!("{what} was refused: {}", refusal.message))),
                None => {}
            }
            Ok(found)
        };
        let mut missing = Vec::new();
        if let Some(name) = replica.config_map_name()
            && find(Owned::ConfigMap, &name)?.is_none()
        {
            missing.push(Missing::ConfigMap(name));
        }
        let pod = find(Owned::Pod, &replica.pod.name)?;
        if pod.is_none() {
            missing.push(Missing::Pod);
        }
        for (port, name) in replica.pod.services() {
            if let (None, Some(pod)) = (find(Owned::Service, name)?, &pod) {
                missing.push(Missing::Service(name, port, pod));
            }
        }
        for object in missing {
            if decision.effects.len() < MAX_BATCH_EFFECTS && batch_bytes < MAX_BATCH_BYTES {
                let object = match object {
                    Missing::ConfigMap(name) => replica.config_map(&name),
                    Missing::Pod => replica.pod(),
                    Missing::Service(name, port, pod) => replica.service(name, port, pod.as_controller()),
                };
                batch_bytes += object.to_string().len();
                decision.create(object);
            }
        }
    }
    Ok(if held.waits.is_empty() { decision } else { held })
}

enum Missing<'a> {
    ConfigMap(String),
    Pod,
    Service(&'a str, &'a layout::PortLayout, &'a Object),
}

/// Lists the created objects in the status. Nothing is created again after this.
fn seed(pass: &mut Pass, parties: &[PartyLayout]) {
    let status = &mut pass.status;
    status.conditions.affirm(RESOURCE_CREATED, pass.now);
    status.party_task_status.clear();
    for layout in parties {
        let (domain, role) = (&layout.party.domain_id, layout.party.role.clone());
        status.party_task_status.push(PartyStatus { domain_id: domain.clone(), role, ..PartyStatus::default() });
        for pod in &layout.pods {
            let entry = PodStatus { namespace: domain.clone(), pod_name: pod.name.clone(), ..PodStatus::default() };
            status.pod_statuses.insert(owned::key(domain, &pod.name), entry);
            for (port, name) in pod.services() {
                let entry = ServiceStatus {
                    namespace: domain.clone(),
                    service_name: name.into(),
                    port_name: port.name.clone(),
                    port_number: port.number,
                    scope: port.scope,
                    ..ServiceStatus::default()
                };
                status.service_statuses.insert(owned::key(domain, name), entry);
            }
        }
    }
}
