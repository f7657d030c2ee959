//! Checks of a manifest and a configuration.

use phasegate_api::{GuardMode, MAX_REQUIRED_GUARDS, PluginConfig, World, check_sources};
use phasegate_contract::actions::{Action, BUILT_IN, Backup, UpdateConfig};
use phasegate_contract::{Children, Grants, JobKind, Kind, LabelSelector, Manifest, Verb, is_default};

use super::{is_dns_label, is_path_segment, protected};
use crate::rights::is_secret;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

pub fn manifest(manifest: &Manifest, world: World) -> Result<(), String> {
    require!(is_path_segment(&manifest.name), "name {:?} must be letters, digits, '-', '_' and '.'", manifest.name);
    let version = &manifest.version;
    require!((1..=128).contains(&version.len()), "version must have 1 to 128 bytes");
    require!(!version.contains(char::is_control), "version {version:?} holds a control character");
    grants(&manifest.grants)?;
    for grant in &manifest.grants.resources {
        let (kind, writes) = (grant.kind(), grant.verbs.iter().any(|verb| !matches!(verb, Verb::Get | Verb::List)));
        require!(!(writes && protected::is_own_kind(&kind)), "it asks to write {kind}, which only the host may");
        require!(
            !(is_secret(&kind) && grant.verbs.contains(&Verb::List)),
            "it asks to list Secrets, which are readable only by name; name them under grants.secrets"
        );
    }
    require!(world == World::Guard || !manifest.judges_health, "judgesHealth is for guards");
    // The agent keeps these actions' files by job, so a later run would find those of the first.
    let kept =
        [Backup::NAME, UpdateConfig::NAME].into_iter().find(|it| manifest.grants.actions.contains(&(*it).into()));
    if let Some(action) = kept.filter(|_| manifest.job.as_ref().is_some_and(|job| job.standing)) {
        return Err(format!(
            "a standing kind cannot use the action {action}; have it create a job of a kind that does"
        ));
    }
    match (&manifest.job, world) {
        (None, World::Guard) => Ok(()),
        (Some(_), World::Guard) => Err("a guard owns no kind; remove `job`, or export the job world".into()),
        (None, _) => Err(format!("a {world} plugin must name its kind under `job`")),
        (Some(job), _) => job_kind(job),
    }
}

pub fn config(config: &PluginConfig, world: World) -> Result<(), String> {
    if world == World::Guard {
        require!(
            !config.applies_to.is_empty(),
            "a guard needs appliesTo: the kinds that it guards, or [\"*\"] for all"
        );
        require!(
            config.requires.is_empty(),
            "requires is for job kinds, and this is a guard; move it to the kind's plugin"
        );
    } else {
        require!(config.applies_to.is_empty(), "appliesTo is for guards, and this is a {world} plugin; remove it");
        require!(config.mode == GuardMode::Enforce, "mode is for guards, and this is a {world} plugin; remove it");
    }
    let count = config.requires.len();
    require!(count <= MAX_REQUIRED_GUARDS, "requires has {count} entries, over the limit of {MAX_REQUIRED_GUARDS}");
    for (index, name) in config.requires.iter().enumerate() {
        let is_name = name.len() <= 63 && name.split('.').all(is_dns_label);
        require!(is_name, "requires has {name:?}; give each guard's name as `phasegate plugin list` shows it");
        require!(!config.requires[..index].contains(name), "requires has {name:?} twice");
    }
    // An entry that can match nothing would leave jobs unguarded without a word.
    for entry in &config.applies_to {
        require!(entry == "*" || is_path_segment(entry), "appliesTo has {entry:?}; write Kind, Kind.group or \"*\"");
    }
    require!(
        world == World::NodeJob || is_default(&config.rollout),
        "rollout is for node-job plugins, and this is a {world} plugin; remove it"
    );
    check_sources(&config.sources)?;
    grants(&config.grants)
}

/// A misspelt kind, or the group that `serveAs` gives, would otherwise show only when a job waits for the right one.
pub fn step_object_grants(asked: &Grants, granted: &Grants) -> Result<(), String> {
    let asked: Vec<_> = asked.step_objects.iter().map(|ask| ask.kind()).collect();
    for kind in granted.step_objects.iter().map(|grant| grant.kind()) {
        require!(
            asked.is_empty() || asked.iter().any(|ask| ask.same_resource(&kind)),
            "grants.stepObjects has {kind}, but the plugin's steps create {}",
            asked.iter().map(Kind::to_string).collect::<Vec<_>>().join(" and ")
        );
    }
    Ok(())
}

fn grants(grants: &Grants) -> Result<(), String> {
    for grant in &grants.resources {
        let kind = grant.kind();
        granted_kind(&kind, &grant.namespaces)?;
        grant.label_selector.parse::<LabelSelector>().map_err(|why| format!("the grant for {kind}: {why}"))?;
    }
    for grant in &grants.step_objects {
        let kind = grant.kind();
        granted_kind(&kind, &grant.namespaces)?;
        // A built-in workload would run pods past the grants for images and privilege.
        require!(!protected::is_reserved(&kind), "grants.stepObjects has {kind}; it takes only custom resources");
    }
    for action in &grants.actions {
        let is_name = BUILT_IN.contains(&action.as_str()) || is_path_segment(action);
        require!(is_name, "grants.actions has {action:?}; name each action in full");
    }
    let patterns = [&grants.secrets, &grants.pod_images, &grants.pod_service_accounts, &grants.node_labels];
    for pattern in patterns.into_iter().flatten() {
        let start = pattern.strip_suffix('*').unwrap_or(pattern);
        require!(!start.contains('*'), "the grant {pattern:?} has a * before its end, where it matches nothing");
    }
    for (key, patterns) in [("secrets", &grants.secrets), ("podServiceAccounts", &grants.pod_service_accounts)] {
        for pattern in patterns {
            require!(pattern.contains(['/', '*']), "grants.{key} has {pattern:?}; write it as namespace/name");
        }
    }
    Ok(())
}

fn granted_kind(kind: &Kind, namespaces: &[String]) -> Result<(), String> {
    for namespace in namespaces {
        require!(
            is_dns_label(namespace),
            "the grant for {kind} has {namespace:?}, which is no namespace; for all, leave namespaces out"
        );
    }
    kind_name(kind)
}

fn kind_name(kind: &Kind) -> Result<(), String> {
    let Kind { api_version, kind: name } = kind;
    let is_version = match api_version.split_once('/') {
        Some((group, version)) => group.split('.').all(is_dns_label) && is_dns_label(version),
        None => is_dns_label(api_version),
    };
    require!(is_version, "{api_version:?} is not an apiVersion, such as v1 or apps/v1");
    let is_name = name.starts_with(|first: char| first.is_ascii_uppercase()) && is_dns_label(&name.to_lowercase());
    require!(is_name && name.is_ascii(), "{name:?} is not a kind, such as Pod or ConfigMap");
    Ok(())
}

fn job_kind(job: &JobKind) -> Result<(), String> {
    let kind = job.kind();
    kind_name(&kind)?;
    // A plugin may patch and delete its own jobs without any grant.
    require!(!protected::is_reserved(&kind), "{kind} cannot be a job kind; a job is a custom resource of your own");
    require!(job.declared_group.is_empty(), "declaredGroup is for the host to set");
    job.foreign_kinds.iter().try_for_each(kind_name)?;
    let field = &job.phase_field;
    require!(field.starts_with("/status/"), "phaseField {field:?} must be a JSON pointer into /status");
    require!(
        job.transitions.get("").is_some_and(|next| !next.is_empty()),
        "transitions must lead on from \"\", the phase of a new job"
    );
    let is_known = |phase: &String| job.transitions.values().flatten().any(|next| next == phase);
    for phase in job.succeeded.iter().chain(&job.failed) {
        require!(is_known(phase), "no transition leads to {phase:?}, which is listed as an outcome");
    }
    for phase in job.transitions.iter().flat_map(|(from, next)| next.iter().chain([from])) {
        require!(phase.len() <= 63 && !phase.contains(char::is_control), "{phase:?} cannot be the name of a phase");
    }
    for pointer in &job.sensitive_fields {
        require!(pointer.starts_with('/'), "sensitive field {pointer:?} must be a JSON pointer, such as /spec/token");
    }
    require!(!job.standing || job.revert.is_empty(), "a standing job has no end, so it cannot have a revert");
    if let Some(Children { templates, current, ready_only }) = &job.children {
        require!(job.standing, "a job with children must be standing, as it is steered and run again in place");
        require!(
            templates.starts_with("/spec/") && templates.split('/').filter(|key| *key == "*").count() == 1,
            "children.templates {templates:?} must be a JSON pointer into /spec with one *, such as /spec/steps/*/job"
        );
        require!(current.starts_with("/status/"), "children.current {current:?} must be a JSON pointer into /status");
        require!(
            ready_only.is_empty() || ready_only.starts_with("/spec/"),
            "children.readyOnly {ready_only:?} must be a JSON pointer into /spec"
        );
    }
    if let Some(graph) = &job.graph {
        require!(job.parts.is_some(), "a graph needs `parts`, from which it takes each one's phase");
        require!(graph.field.starts_with("/spec/"), "graph.field {:?} must be a JSON pointer into /spec", graph.field);
    }
    phasegate_api::revert::check_fields(job)?;
    if let Some(finalizer) = &job.finalizer {
        require!(
            finalizer.splitn(2, '/').all(is_path_segment),
            "finalizer {finalizer:?} must be a name such as example.com/cleanup"
        );
    }
    Ok(())
}
