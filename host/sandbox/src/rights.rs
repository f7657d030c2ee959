//! What a plugin may do: what its manifest asks for and its operator also grants.

use std::collections::BTreeSet;

use phasegate_contract::{Grants, Kind, LabelSelector, Operator, Requirement, ResourceGrant, Verb};

use crate::Scope;

#[derive(Debug)]
pub struct Rights {
    scoped_grants: Vec<ScopedGrant>,
    asked: Grants,
    pub granted: Grants,
}

/// The verbs that both the manifest and the operator allow within one scope.
#[derive(Debug)]
pub struct ScopedGrant {
    pub scope: Scope,
    pub selector: LabelSelector,
    verbs: Vec<Verb>,
}

impl Rights {
    pub fn new(asked: &Grants, granted: &Grants) -> Self {
        let pairs = asked.resources.iter().flat_map(|ask| granted.resources.iter().map(move |grant| (ask, grant)));
        let scoped_grants = pairs.flat_map(|(ask, grant)| overlap(ask, grant)).collect();
        Self { scoped_grants, asked: asked.clone(), granted: granted.clone() }
    }

    /// The grants that allow the verb on this kind, in whichever namespace.
    pub fn anywhere(&self, verb: Verb, kind: &Kind) -> impl Iterator<Item = &ScopedGrant> {
        self.scoped_grants.iter().filter(move |scoped| scoped.scope.kind == *kind && scoped.verbs.contains(&verb))
    }

    /// The grants that allow the verb in this namespace. `None` is for an object that has no namespace.
    pub fn within(&self, verb: Verb, kind: &Kind, namespace: Option<&str>) -> Vec<&ScopedGrant> {
        let reaches =
            |scoped: &&ScopedGrant| scoped.scope.namespace.as_deref().is_none_or(|own| Some(own) == namespace);
        self.anywhere(verb, kind).filter(reaches).collect()
    }

    pub fn allows_action(&self, action: &str) -> bool {
        self.both(|grants| grants.actions.iter().any(|name| name == action))
    }

    /// No grant reaches the webhook's key, in any namespace, since another host may live there.
    pub fn allows_secret(&self, namespace: &str, name: &str) -> bool {
        name != phasegate_api::names::WEBHOOK_SECRET
            && self.both(|grants| matches_any(&grants.secrets, &format!("{namespace}/{name}")))
    }

    pub fn allows_image(&self, image: &str) -> bool {
        self.both(|grants| matches_any(&grants.pod_images, image))
    }

    pub fn allows_service_account(&self, namespace: &str, name: &str) -> bool {
        self.both(|grants| matches_any(&grants.pod_service_accounts, &format!("{namespace}/{name}")))
    }

    pub fn allows_node_label(&self, key: &str) -> bool {
        self.both(|grants| matches_any(&grants.node_labels, key))
    }

    pub fn allows_step_object(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        self.both(|grants| grants.step_objects.iter().any(|grant| grant.covers(kind, namespace)))
    }

    pub fn allows_privilege(&self) -> bool {
        self.both(|grants| grants.privileged_pods)
    }

    fn both(&self, allows: impl Fn(&Grants) -> bool) -> bool {
        allows(&self.asked) && allows(&self.granted)
    }
}

pub fn is_secret(kind: &Kind) -> bool {
    kind.kind.eq_ignore_ascii_case("Secret") && kind.group().is_empty()
}

pub fn matches_any(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start)))
}

/// A selector's terms, each in one spelling. `None` if it is not a selector.
pub fn selector_terms(selector: &str) -> Option<BTreeSet<String>> {
    let spell = |mut requirement: Requirement| {
        if matches!(requirement.operator, Operator::In | Operator::NotIn) {
            requirement.values.sort();
        }
        LabelSelector { match_expressions: vec![requirement], ..Default::default() }.to_string()
    };
    Some(selector.parse::<LabelSelector>().ok()?.match_expressions.into_iter().map(spell).collect())
}

/// What both the manifest's request and the operator's grant allow. A grant whose selector cannot be read allows nothing.
pub fn overlap(ask: &ResourceGrant, grant: &ResourceGrant) -> Vec<ScopedGrant> {
    if !ask.kind().same_resource(&grant.kind()) {
        return Vec::new();
    }
    let Some((asked, granted)) = selector_terms(&ask.label_selector).zip(selector_terms(&grant.label_selector)) else {
        return Vec::new();
    };
    let label_selector = asked.union(&granted).map(String::as_str).collect::<Vec<_>>().join(",");
    let Ok(selector) = label_selector.parse::<LabelSelector>() else { return Vec::new() };
    let verbs: Vec<_> = ask.verbs.iter().copied().filter(|verb| grant.verbs.contains(verb)).collect();
    let namespaces: Vec<_> = match (&ask.namespaces[..], &grant.namespaces[..]) {
        ([], []) => vec![None],
        (only, []) | ([], only) => only.iter().cloned().map(Some).collect(),
        (asked, granted) => asked.iter().filter(|name| granted.contains(name)).cloned().map(Some).collect(),
    };
    let scoped = |namespace| ScopedGrant {
        scope: Scope { kind: ask.kind(), namespace, label_selector: label_selector.clone(), name: None },
        selector: selector.clone(),
        verbs: verbs.clone(),
    };
    namespaces.into_iter().map(scoped).collect()
}

impl ScopedGrant {
    pub fn allows(&self, verb: Verb) -> bool {
        self.verbs.contains(&verb)
    }
}
