//! Creates ConfigMaps and pods, then the Services that the pods own. Each party goes on whatever holds up another.

use kuscia::status::brief;
use kuscia::task::{Phase, PodStatus};
use kuscia::within;
use phasegate_sdk::{Decision, Job, Object, OwnerReference, Result, Timestamp, Verb, bail};

use crate::config::{Data, Renderer};
use crate::layout::{self, PartyLayout, PortLayout};
use crate::objects::Replica;
use crate::owned::{self, Owned};
use crate::pass::Pass;
use crate::platform::Platform;
use crate::pod_state::NOT_CREATED;
use crate::resolve::{self, Resolution};
use crate::{KusciaTask, ports, reservation};

pub const RESOURCE_CREATED: &str = "ResourceCreated";
pub const CREATE_FAILED: &str = "KusciaTaskCreateFailed";

/// The most rendered config that all of a task's pods may have together.
const MAX_CONFIG_BYTES: usize = 16 << 20;
/// The most that one decision creates, shared evenly by the parties. Each creation brings another pass, which goes on
/// from there.
const MAX_BATCH_EFFECTS: usize = 256;
const MAX_BATCH_BYTES: usize = 2 << 20;

/// The next creations, and a wait for each obstacle. An error means that the task cannot be created.
pub fn advance(pass: &mut Pass) -> Result<Decision> {
    let mut work = Decision::default();
    if pass.status.conditions.has(RESOURCE_CREATED) {
        resolve::adopt(pass);
        return Ok(work);
    }
    let obstacle = match create(pass, &mut work) {
        Err(error) if resolve::has_begun(pass) => Some(error.to_string()),
        obstacle => obstacle?,
    };
    if let Some(obstacle) = obstacle {
        block(pass, &obstacle, &mut work)?;
    }
    if work == Decision::default() {
        reservation::request(pass, &mut work)?;
    }
    pass.explain("", work.waits.first().map_or("", |wait| &wait.reason));
    if work == Decision::default() {
        conclude(pass);
    } else if pass.now < deadline(pass) {
        work.wake_at(deadline(pass));
    }
    Ok(work)
}

/// Records that nothing more will be made.
pub fn conclude(pass: &mut Pass) {
    let status = &mut pass.status;
    match status.pod_statuses.iter().find(|(_, entry)| entry.create_time.is_none() || entry.reason == NOT_CREATED) {
        _ if status.conditions.has(RESOURCE_CREATED) => {}
        Some((key, _)) => status.conditions.deny(RESOURCE_CREATED, NOT_CREATED, &format!("see pod {key}"), pass.now),
        None => status.conditions.affirm(RESOURCE_CREATED, pass.now),
    }
}

pub fn give_up(mut pass: Pass, message: &str) -> Decision {
    pass.status.start_time.get_or_insert(pass.now);
    pass.status.conditions.deny(RESOURCE_CREATED, CREATE_FAILED, message, pass.now);
    pass.fail(CREATE_FAILED, message)
}

fn deadline(pass: &Pass) -> Timestamp {
    pass.task.spec.schedule_config.lifecycle().after(pass.status.start_time.unwrap_or(pass.now))
}

/// What to record for an obstacle, if its time is up.
fn overdue(pass: &Pass, obstacle: &str) -> Option<String> {
    let lifecycle = pass.task.spec.schedule_config.lifecycle();
    (pass.now >= deadline(pass)).then(|| format!("not created within {lifecycle}: {obstacle}"))
}

fn fail(entry: &mut PodStatus, cause: &str) {
    (entry.pod_phase, entry.reason, entry.message) = (Phase::Failed, NOT_CREATED.into(), brief(cause));
}

/// An obstacle to the whole task. Pods that have all that they need are not held up by it.
fn block(pass: &mut Pass, obstacle: &str, work: &mut Decision) -> Result<()> {
    let (cause, status) = (overdue(pass, obstacle), &mut pass.status);
    let is_unresolved = status.pod_statuses.is_empty();
    let missing: Vec<_> = status.service_statuses.values().filter(|service| service.create_time.is_none()).collect();
    let lacks_service = |pod: &PodStatus| {
        let mut missing = missing.iter().filter(|service| service.namespace == pod.namespace);
        missing.any(|service| service.service_name == layout::service_name(&pod.pod_name, &service.port_name))
    };
    let unfinished = status.pod_statuses.values_mut().filter(|entry| !entry.pod_phase.is_finished());
    let mut held = unfinished.filter(|entry| entry.create_time.is_none() || lacks_service(entry));
    match cause {
        Some(cause) if is_unresolved => bail!("{cause}"),
        Some(cause) => held.for_each(|entry| fail(entry, &cause)),
        None if is_unresolved || held.next().is_some() => drop(work.wait("", obstacle)),
        None => {}
    }
    Ok(())
}

/// Adds the next creations to `work`, or gives an obstacle to all of them.
fn create(pass: &mut Pass, work: &mut Decision) -> Result<Option<String>> {
    layout::check(pass.task)?;
    let platform = Platform::detect(pass)?;
    let app_images = match resolve::app_images(pass)? {
        Ok(app_images) => app_images,
        Err(name) => return Ok(Some(format!("AppImage {name} does not exist"))),
    };
    let mut parties = layout::lay_out(pass.task, &app_images)?;
    if platform == Platform::Kuscia
        && let Some(obstacle) = ports::assign(pass, &mut parties)?
    {
        return Ok(Some(obstacle));
    }
    let replicas = render(pass.task, &parties, platform)?;
    match resolve::resolve(pass, &app_images, &parties, platform)? {
        Resolution::Current => {}
        Resolution::Blocked(obstacle) => return Ok(Some(obstacle.into())),
        Resolution::Clearing(mut deletions) => {
            let refusal = std::mem::take(&mut deletions.waits).pop();
            work.append(deletions);
            return Ok(refusal.map(|wait| wait.reason));
        }
    }
    if platform == Platform::Kuscia && !resolve::has_begun(pass) {
        work.append(ports::claim(pass)?);
        if !work.effects.is_empty() {
            let refusal = pass.cx.refused().iter().find(|refusal| refusal.verb == Verb::Create);
            return Ok(refusal.map(|refusal| format!("{} was refused: {}", refusal.target, refusal.message)));
        }
    }

    let (share, mut bytes) = (MAX_BATCH_EFFECTS / parties.len(), 0);
    for (index, (layout, replicas)) in parties.iter().zip(&replicas).enumerate() {
        if pass.status.party_task_status.get(index).is_some_and(|party| party.phase.is_finished()) {
            continue;
        }
        // A quota or a webhook that refuses one of a party's pods would refuse the rest, so they form a group.
        let (mut pods, mut services) = (Decision::default(), Decision::default());
        for replica in replicas {
            for missing in missing(pass, replica, work)? {
                let group = if matches!(missing, Missing::Service(..)) { &mut services } else { &mut pods };
                if group.effects.len() < share && bytes < MAX_BATCH_BYTES {
                    let object = match missing {
                        Missing::ConfigMap(name, data) => replica.config_map(&name, data),
                        Missing::Pod => replica.pod(),
                        Missing::Service(name, port, pod) => replica.service(name, port, pod),
                    };
                    bytes += object.to_string().len();
                    group.create(object);
                }
            }
        }
        let party = owned::key(&layout.party.domain_id, &layout.party.role);
        work.append_group(&format!("pods of {party}"), pods).append_group(&format!("services of {party}"), services);
    }
    Ok(None)
}

/// The replicas of each party.
fn render<'a>(
    task: &'a Job<KusciaTask>,
    parties: &'a [PartyLayout<'a>],
    platform: Platform,
) -> Result<Vec<Vec<Replica<'a>>>> {
    let renderer = Renderer::new(task, parties, platform);
    let (mut all, mut bytes) = (Vec::new(), 0);
    for (index, layout) in parties.iter().enumerate() {
        let mut replicas = Vec::new();
        for pod in &layout.pods {
            let config = renderer.render(index, layout, pod);
            let config = config.map_err(within(format_args!("AppImage {}", layout.party.app_image_ref)))?;
            bytes += config.bytes();
            if bytes > MAX_CONFIG_BYTES {
                bail!("the config files of all pods come to more than {MAX_CONFIG_BYTES} bytes");
            }
            replicas.push(Replica { task, parties, layout, pod, config, platform });
        }
        all.push(replicas);
    }
    Ok(all)
}

enum Missing<'a> {
    ConfigMap(String, &'a Data),
    Pod,
    Service(&'a str, &'a PortLayout, OwnerReference),
}

/// What to create next for one replica. An obstacle becomes a wait, or fails the pod if it lasts.
fn missing<'a>(pass: &mut Pass, replica: &'a Replica, work: &mut Decision) -> Result<Vec<Missing<'a>>> {
    let (namespace, key) = (replica.namespace(), owned::key(replica.namespace(), &replica.pod.name));
    let (mut wanted, mut missing) = (Vec::new(), Vec::new());
    match owned::find(&pass.pods, namespace, &replica.pod.name) {
        _ if pass.status.pod_statuses.get(&key).is_none_or(|entry| entry.pod_phase.is_finished()) => {}
        None => wanted
            .extend(replica.config_maps().map(|(name, data)| Missing::ConfigMap(name, data)).chain([Missing::Pod])),
        Some(pod) => {
            let was_made = |name| pass.status.service_statuses[&owned::key(namespace, name)].create_time.is_some();
            let services = replica.pod.services().filter(|(_, name)| !was_made(name));
            wanted.extend(services.map(|(port, name)| Missing::Service(name, port, pod.as_controller())));
        }
    }
    for object in wanted {
        let (owned, name) = match &object {
            Missing::ConfigMap(name, _) => (Owned::ConfigMap, name.as_str()),
            Missing::Pod => (Owned::Pod, replica.pod.name.as_str()),
            Missing::Service(name, ..) => (Owned::Service, *name),
        };
        let what = format!("{owned:?} {}", owned::key(namespace, name));
        let found: Option<Object> = pass.cx.get(&owned.kind(), Some(namespace), name)?;
        let refusal = pass.cx.refused().iter().find(|it| it.verb == Verb::Create && it.target.to_string() == what);
        let obstacle = match (&found, refusal) {
            (Some(found), _) if found.label(owned::TASK_UID) == Some(&pass.task.metadata.uid) => continue,
            (Some(_), _) => format!("{what} belongs to another task, and must go first"),
            (None, Some(refusal)) => format!("{what} was refused: {}", refusal.message),
            (None, None) => {
                missing.push(object);
                continue;
            }
        };
        let is_invalid = refusal.is_some_and(|refusal| refusal.code == 422);
        if let Some(cause) = if is_invalid { Some(obstacle.clone()) } else { overdue(pass, &obstacle) } {
            pass.status.pod_statuses.get_mut(&key).into_iter().for_each(|entry| fail(entry, &cause));
            return Ok(Vec::new());
        }
        work.wait(&key, obstacle);
        if found.is_some() {
            return Ok(Vec::new());
        }
        missing.push(object);
    }
    Ok(missing)
}
