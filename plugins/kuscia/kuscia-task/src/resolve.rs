//! What a task's pods are made from. It follows edits until the first pod is made, and is fixed from then on.

use kuscia::app_image::AppImage;
use kuscia::edits;
use kuscia::task::{PartyStatus, PodStatus, RESOLVED, ServiceStatus};
use phasegate_sdk::{Decision, Job, Object, Result, Value, json};

use crate::layout::{AppImages, PartyLayout};
use crate::owned::{self, Owned};
use crate::pass::Pass;
use crate::platform::Platform;
use crate::{KusciaTask, reservation};

const PORTS_ALLOCATED: &str = "PortsAllocated";
const UNAPPLIED: &str = "the task was edited after its pods were made, and the edit was not applied; \
                         undo it, or create another task with it";

pub enum Resolution {
    /// The status lists the pods of the spec and the AppImages as they are.
    Current,
    /// These ConfigMaps were made for an earlier spec or other ports, and must go first.
    Clearing(Decision),
    Blocked(&'static str),
}

/// The AppImages of all parties, or the name of one that does not exist.
pub fn app_images<'a>(pass: &Pass<'a>) -> Result<Result<AppImages<'a>, &'a str>> {
    let mut app_images = AppImages::default();
    for party in &pass.task.spec.parties {
        let name = party.app_image_ref.as_str();
        if app_images.get(name).is_none() {
            let Some(app_image) = AppImage::get(pass.cx, name)? else { return Ok(Err(name)) };
            app_images.0.push((name, app_image));
        }
    }
    Ok(Ok(app_images))
}

/// Whether a pod has been made.
pub fn has_begun(pass: &Pass) -> bool {
    !pass.pods.is_empty() || pass.status.pod_statuses.values().any(|entry| entry.create_time.is_some())
}

pub fn resolve(
    pass: &mut Pass,
    app_images: &AppImages,
    parties: &[PartyLayout],
    platform: Platform,
) -> Result<Resolution> {
    let app_images = Value::from_iter(app_images.0.iter().map(|(_, app_image)| app_image.json.clone()));
    let mut digests = format!("{}; AppImages {}", spec_digest(pass.task), edits::digest(&app_images));
    let ports: Vec<_> = parties.iter().map(PartyLayout::ports).collect();
    if platform == Platform::Kuscia {
        // The ports change if another task claims them first.
        digests = format!("{digests}; ports {}", edits::digest(&json!(ports)));
    }
    let is_unchanged = match pass.status.conditions.find(RESOLVED, true) {
        Some(resolved) if resolved.message == digests => return Ok(Resolution::Current),
        Some(_) => false,
        // Release 0.1.0 recorded only the ports.
        None => ports == pass.status.allocated_ports,
    };
    if !is_unchanged {
        if has_begun(pass) {
            return Ok(Resolution::Blocked(
                "the task or its AppImage was edited after its first pod was made; undo that",
            ));
        }
        let rendered: Vec<Object> = Owned::ConfigMap.list(pass)?;
        if rendered.iter().any(Object::is_deleting) {
            return Ok(Resolution::Blocked("a ConfigMap that was rendered before an edit is still terminating"));
        }
        if !rendered.is_empty() {
            return Ok(Resolution::Clearing(owned::delete(pass, rendered.iter().map(Object::reference).collect())));
        }
    }
    pass.status.allocated_ports = ports;
    pass.status.conditions.affirm(PORTS_ALLOCATED, pass.now);
    pass.status.conditions.set(RESOLVED, true, "", &digests, pass.now);
    match platform {
        Platform::Kubernetes => pass.status.conditions.remove(reservation::RESERVED),
        Platform::Kuscia => pass.status.conditions.deny(reservation::RESERVED, reservation::RESERVING, "", pass.now),
    }
    seed(pass, parties);
    pass.record_pods();
    Ok(Resolution::Current)
}

/// A task whose objects release 0.1.0 made is taken to run its spec as that is now.
pub fn adopt(pass: &mut Pass) {
    if !pass.status.conditions.has(RESOLVED) {
        pass.status.conditions.set(RESOLVED, true, "", &spec_digest(pass.task), pass.now);
    }
}

pub fn report_edit(task: &Job<KusciaTask>) -> Decision {
    let has_begun = task.status.pod_statuses.values().any(|entry| entry.create_time.is_some());
    let resolved = task.status.conditions.find(RESOLVED, true).filter(|_| has_begun);
    let is_edited = resolved.is_some_and(|resolved| !resolved.message.starts_with(&spec_digest(task)));
    edits::report(task, is_edited.then_some(UNAPPLIED))
}

/// The thresholds and the deadline are left out, since an edit to them always applies.
fn spec_digest(task: &Job<KusciaTask>) -> String {
    let mut spec = task.spec.json.clone();
    spec["scheduleConfig"].take();
    for party in spec["parties"].as_array_mut().into_iter().flatten() {
        party["minReservedPods"].take();
    }
    format!("spec {}", edits::digest(&spec))
}

/// Lists in the status the objects that are to be made.
fn seed(pass: &mut Pass, parties: &[PartyLayout]) {
    let status = &mut pass.status;
    (status.party_task_status, status.pod_statuses, status.service_statuses) = Default::default();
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
