//! Grants and sources as lines for people. Each line completes "the plugin may …".

use phasegate_api::Sources;
use phasegate_contract::{Grants, ResourceGrant, Verb};

use crate::rights::{matches_any, overlap, selector_terms};

/// What a manifest asks for that would refuse its load: verbs granted nowhere, and actions.
///
/// The operator may narrow namespaces and selectors, and Secrets, images, privilege and step objects are checked
/// when they are used. `added_grants(granted, asked)` lists those differences too.
pub fn missing_grants(asked: &Grants, granted: &Grants) -> Vec<String> {
    let resources = resource_lines(asked, |ask, verb| {
        ask.optional
            || granted.resources.iter().any(|grant| overlap(ask, grant).iter().any(|scoped| scoped.allows(verb)))
    });
    resources.into_iter().chain(action_lines(granted, asked)).collect()
}

/// What `new` allows and `old` does not.
pub fn added_grants(old: &Grants, new: &Grants) -> Vec<String> {
    let mut lines = resource_lines(new, |grant, verb| covers(old, grant, verb));
    lines.extend(action_lines(old, new));
    for (words, old, new) in [
        ("use Secret", &old.secrets, &new.secrets),
        ("run pods with image", &old.pod_images, &new.pod_images),
        ("run pods as service account", &old.pod_service_accounts, &new.pod_service_accounts),
        ("label nodes with", &old.node_labels, &new.node_labels),
    ] {
        let added = new.iter().filter(|pattern| !matches_any(old, pattern));
        lines.extend(added.map(|pattern| format!("{words} {pattern}")));
    }
    if new.privileged_pods && !old.privileged_pods {
        lines.push("run privileged pods".into());
    }
    for grant in &new.step_objects {
        let is_new = |namespace| !old.step_objects.iter().any(|old| old.covers(&grant.kind(), namespace));
        let line = format!("create {} in object steps", grant.kind());
        let namespaces = grant.namespaces.iter().filter(|namespace| is_new(Some(namespace.as_str())));
        lines.extend(namespaces.map(|namespace| format!("{line} in {namespace}")));
        lines.extend((grant.namespaces.is_empty() && is_new(None)).then_some(line));
    }
    lines
}

pub fn describe_grants(grants: &Grants) -> Vec<String> {
    added_grants(&Grants::default(), grants)
}

/// The sources of `new` that `old` lacks, or has in another form.
pub fn added_sources(old: &Sources, new: &Sources) -> Vec<String> {
    let lines = |sources: &Sources| -> Vec<_> {
        sources.iter().map(|(name, source)| format!("read source {name} at {source}")).collect()
    };
    let old = lines(old);
    lines(new).into_iter().filter(|line| !old.contains(line)).collect()
}

fn action_lines(old: &Grants, new: &Grants) -> impl Iterator<Item = String> {
    new.actions.iter().filter(|action| !old.actions.contains(action)).map(|action| format!("run action {action}"))
}

fn resource_lines(grants: &Grants, is_known: impl Fn(&ResourceGrant, Verb) -> bool) -> Vec<String> {
    let line = |grant: &ResourceGrant| {
        let verbs: Vec<_> = grant.verbs.iter().filter(|verb| !is_known(grant, **verb)).map(Verb::to_string).collect();
        let mut line = format!("{} {}", verbs.join(", "), grant.kind());
        if !grant.namespaces.is_empty() {
            line += &format!(" in {}", grant.namespaces.join(", "));
        }
        if !grant.label_selector.is_empty() {
            line += &format!(" labelled {}", grant.label_selector);
        }
        (!verbs.is_empty()).then_some(line)
    };
    grants.resources.iter().filter_map(line).collect()
}

/// Whether `old` allows the verb on everything that `new` does. In doubt, it does not.
fn covers(old: &Grants, new: &ResourceGrant, verb: Verb) -> bool {
    let is_as_wide = |old: &&ResourceGrant| {
        let selectors = selector_terms(&old.label_selector).zip(selector_terms(&new.label_selector));
        old.kind().same_resource(&new.kind())
            && old.verbs.contains(&verb)
            && selectors.is_some_and(|(old, new)| old.is_subset(&new))
    };
    let candidates: Vec<_> = old.resources.iter().filter(is_as_wide).collect();
    let has_namespace = |name| candidates.iter().any(|old| old.namespaces.contains(name));
    candidates.iter().any(|old| old.namespaces.is_empty())
        || (!new.namespaces.is_empty() && new.namespaces.iter().all(has_namespace))
}
