//! The Kubernetes roles that match one plugin's grants. RBAC is the outer bound: it knows no label
//! selectors, so the host's own checks are narrower.

use std::collections::{BTreeMap, BTreeSet};

use kube::api::{ApiResource, GroupVersionKind};
use phasegate_api::names;
use phasegate_contract::{Grants, Kind, Verb};
use serde_json::{Value, json};

use crate::objects::{self, RBAC};

/// The plural of each kind, by which roles and request paths name it.
#[derive(Clone, Debug, Default)]
pub struct Plurals(BTreeMap<(String, String), String>);

impl Plurals {
    pub fn learn(&mut self, group: &str, kind: &str, plural: &str) {
        self.0.insert((group.into(), kind.into()), plural.into());
    }

    pub fn learn_crd(&mut self, crd: &Value) {
        let text = |pointer| objects::text(crd, pointer);
        self.learn(text("/spec/group"), text("/spec/names/kind"), text("/spec/names/plural"));
    }

    /// The plural of a kind that was never learnt follows the usual English rule.
    pub fn of(&self, kind: &Kind) -> String {
        let known = self.0.get(&(kind.group().into(), kind.kind.clone())).cloned();
        known.unwrap_or_else(|| ApiResource::from_gvk(&GroupVersionKind::gvk("", "", &kind.kind)).plural)
    }
}

/// A namespace, or `None` for the whole cluster.
type Scope = Option<String>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    group: String,
    resource: String,
    name: Option<String>,
}

#[derive(Default)]
struct Rules(BTreeMap<Scope, BTreeMap<Target, BTreeSet<&'static str>>>);

impl Rules {
    fn allow(&mut self, scope: Option<&str>, target: Target, verbs: &[&'static str]) {
        self.0.entry(scope.map(str::to_owned)).or_default().entry(target).or_default().extend(verbs);
    }
}

const READ: &[&str] = &["get", "list", "watch"];

/// The roles and bindings for the host and for the agents, and the kind's part of the roles for people.
pub fn for_plugin(plugin: &str, namespace: &str, jobs: &[Kind], grants: &Grants, plurals: &Plurals) -> Vec<Value> {
    let host = bind(plugin, namespace, names::HOST_SERVICE_ACCOUNT, host_rules(jobs, grants, plurals));
    host.chain(bind(plugin, namespace, names::AGENT_SERVICE_ACCOUNT, agent_rules(grants)))
        .chain(for_people(plugin, jobs, plurals))
        .collect()
}

/// The operator's role may patch the jobs, so the binding that holds it to steering comes first.
pub(crate) fn for_people(plugin: &str, jobs: &[Kind], plurals: &Plurals) -> Vec<Value> {
    if jobs.is_empty() {
        return Vec::new();
    }
    let rules = |more: Value| -> Vec<Value> {
        let mut rules: Vec<_> =
            jobs.iter().map(|job| json!({"apiGroups": [job.group()], "resources": [plurals.of(job)]})).collect();
        rules.iter_mut().for_each(|rule| json_patch::merge(rule, &more));
        rules
    };
    let binding = json!({
        "apiVersion": objects::ADMISSION,
        "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": {"name": names::steering_binding(plugin), "labels": objects::labels_for(plugin)},
        "spec": {
            "policyName": names::STEERING_POLICY,
            "validationActions": ["Deny"],
            "matchResources": {"resourceRules": rules(json!({"apiVersions": ["*"], "operations": ["CREATE", "UPDATE"]}))},
        },
    });
    let part = |role: &str, verbs: &[&str]| {
        let mut metadata =
            json!({"name": format!("phasegate-{role}:plugin:{plugin}"), "labels": objects::labels_for(plugin)});
        metadata["labels"][objects::AGGREGATE_TO] = role.into();
        json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata, "rules": rules(json!({"verbs": verbs}))})
    };
    vec![binding, part("viewer", READ), part("operator", &["patch", "steer"])]
}

fn host_rules(jobs: &[Kind], grants: &Grants, plurals: &Plurals) -> Rules {
    let target = |kind: &Kind, subresource: &str| Target {
        group: kind.group().into(),
        resource: format!("{}{subresource}", plurals.of(kind)),
        name: None,
    };
    let mut rules = Rules::default();
    for job in jobs {
        rules.allow(None, target(job, ""), &["get", "list", "watch", "patch", "delete"]);
        rules.allow(None, target(job, "/status"), &["update", "patch"]);
        rules.allow(None, target(job, "/finalizers"), &["update"]);
    }
    for grant in &grants.resources {
        let kind = grant.kind();
        let is_core = |name| kind.same_resource(&Kind::new("v1", name));
        for (scope, verb) in scopes(&grant.namespaces).flat_map(|it| grant.verbs.iter().map(move |verb| (it, verb))) {
            let (subresource, verbs): (_, &[_]) = match verb {
                Verb::Get | Verb::List if is_core("Secret") => continue,
                // Reads are served from a watch.
                Verb::Get | Verb::List => ("", READ),
                Verb::Create => ("", &["create"]),
                Verb::Patch => ("", &["patch"]),
                Verb::PatchStatus => ("/status", &["patch"]),
                // The plugin may take its finalizer off what it makes.
                Verb::Delete if grant.verbs.contains(&Verb::Create) => ("", &["delete", "patch"]),
                Verb::Delete => ("", &["delete"]),
                Verb::Evict => ("/eviction", &["create"]),
            };
            rules.allow(scope, target(&kind, subresource), verbs);
            // The host looks at an object's labels before it writes, and at what a patch would make of it.
            let is_looked_at = is_core("ConfigMap") || *verb == Verb::Patch || !grant.label_selector.is_empty();
            if is_looked_at && !is_core("Secret") {
                rules.allow(scope, target(&kind, ""), &["list", "watch"]);
            }
        }
    }
    for grant in &grants.step_objects {
        for scope in scopes(&grant.namespaces) {
            rules.allow(scope, target(&grant.kind(), ""), &["get", "list", "watch", "create", "delete"]);
            rules.allow(scope, target(&grant.kind(), "/status"), &["update"]);
        }
    }
    // The host may already read and delete every pod, for drains.
    for pattern in &grants.pod_service_accounts {
        let scope = pattern.split_once('/').map(|(namespace, _)| namespace);
        rules.allow(scope, target(&Kind::new("v1", "Pod"), ""), &["create", "patch"]);
    }
    allow_secrets(&mut rules, grants, READ);
    rules
}

fn scopes(namespaces: &[String]) -> impl Iterator<Item = Option<&str>> {
    namespaces.iter().map(|namespace| Some(namespace.as_str())).chain(namespaces.is_empty().then_some(None))
}

/// The rules of a role that 0.1.0 wrote, if the host now needs more for the same grants: it reads what it patches.
pub(crate) fn upgraded_rules(role: &Value) -> Option<Value> {
    let mut rules = role["rules"].clone();
    for rule in rules.as_array_mut()? {
        let resource = objects::text(rule, "/resources/0");
        let is_looked_at = !resource.contains('/') && resource != "secrets";
        let mut verbs: BTreeSet<String> = serde_json::from_value(rule["verbs"].clone()).ok()?;
        if is_looked_at && verbs.contains("patch") && !verbs.contains("watch") {
            verbs.extend(["list".into(), "watch".into()]);
            rule["verbs"] = json!(verbs);
        }
    }
    (rules != role["rules"]).then_some(rules)
}

/// Agents fetch the Secrets that their steps name.
fn agent_rules(grants: &Grants) -> Rules {
    let mut rules = Rules::default();
    if grants.actions.iter().any(|action| action != "drain") {
        allow_secrets(&mut rules, grants, &["get"]);
    }
    rules
}

/// RBAC has no prefixes, so a pattern opens the whole of its namespace, or of the cluster.
fn allow_secrets(rules: &mut Rules, grants: &Grants, verbs: &[&'static str]) {
    for pattern in &grants.secrets {
        let (scope, name) = match pattern.split_once('/') {
            Some((namespace, name)) => (Some(namespace), Some(name).filter(|name| !name.ends_with('*'))),
            None if pattern.ends_with('*') => (None, None),
            None => continue,
        };
        let target = Target { group: String::new(), resource: "secrets".into(), name: name.map(str::to_owned) };
        rules.allow(scope, target, verbs);
    }
}

fn bind(plugin: &str, namespace: &str, account: &str, rules: Rules) -> impl Iterator<Item = Value> {
    rules.0.into_iter().flat_map(move |(scope, targets)| {
        // No plugin's name holds a colon, so no two plugins' roles share a name.
        let name = format!("{account}:plugin:{plugin}");
        let mut metadata = json!({"name": name, "labels": objects::labels_for(plugin)});
        let kind = if scope.is_some() { "Role" } else { "ClusterRole" };
        if let Some(scope) = scope {
            metadata["namespace"] = scope.into();
        }
        let rules = targets.into_iter().map(|(target, verbs)| {
            let mut rule = json!({"apiGroups": [target.group], "resources": [target.resource], "verbs": verbs});
            if let Some(name) = target.name {
                rule["resourceNames"] = json!([name]);
            }
            rule
        });
        [
            json!({"apiVersion": RBAC, "kind": kind, "metadata": metadata, "rules": rules.collect::<Vec<_>>()}),
            json!({
                "apiVersion": RBAC,
                "kind": format!("{kind}Binding"),
                "metadata": metadata,
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
            }),
        ]
    })
}

#[cfg(test)]
mod tests {
    use phasegate_api::yaml;

    use super::*;

    /// One line a rule: account, scope, resource, names, verbs.
    fn rules(job: Option<&Kind>, grants: &str, plurals: &Plurals) -> Vec<String> {
        let roles = for_plugin("p", "home", job.cloned().as_slice(), &yaml::one(grants).unwrap(), plurals);
        let mut lines = Vec::new();
        for role in &roles {
            for rule in role["rules"].as_array().into_iter().flatten() {
                let account = objects::name(role).split(':').next().unwrap();
                let scope = objects::namespace(role).unwrap_or("*");
                let list = |key: &str| {
                    let words = rule[key].as_array().into_iter().flatten().filter_map(Value::as_str);
                    words.collect::<Vec<_>>().join(",")
                };
                lines.push(format!(
                    "{account} {scope} {}[{}] {}",
                    list("resources"),
                    list("resourceNames"),
                    list("verbs")
                ));
            }
        }
        lines
    }

    #[test]
    fn a_plugin_with_no_kind_and_no_grants_gets_no_role() {
        assert!(for_plugin("p", "home", &[], &Grants::default(), &Plurals::default()).is_empty());
    }

    #[test]
    fn each_verb_gets_what_the_host_needs_for_it_and_no_more() {
        let grants = "resources:
          - {apiVersion: v1, kind: Pod, verbs: [evict, patch-status], namespaces: [shop]}
          - {apiVersion: v1, kind: Service, verbs: [delete], labelSelector: ours}
          - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, verbs: [get]}";
        assert_eq!(
            rules(None, grants, &Plurals::default()),
            [
                "phasegate * services[] delete,list,watch",
                "phasegate * networkpolicies[] get,list,watch",
                "phasegate shop pods/eviction[] create",
                "phasegate shop pods/status[] patch",
            ]
        );
    }

    #[test]
    fn a_job_kind_is_named_by_its_definition() {
        let mut plurals = Plurals::default();
        plurals.learn_crd(&json!({"spec": {"group": "zoo.example", "names": {"kind": "Mouse", "plural": "mice"}}}));
        assert_eq!(
            rules(Some(&Kind::new("zoo.example/v1", "Mouse")), "", &plurals),
            [
                "phasegate * mice[] delete,get,list,patch,watch",
                "phasegate * mice/finalizers[] update",
                "phasegate * mice/status[] patch,update",
                "phasegate-viewer * mice[] get,list,watch",
                "phasegate-operator * mice[] patch,steer",
            ]
        );
    }

    #[test]
    fn the_host_may_make_pods_only_in_the_namespaces_of_the_granted_accounts() {
        let rules = rules(None, "podServiceAccounts: [a/builder, a/default, b/*]", &Plurals::default());
        assert_eq!(rules, ["phasegate a pods[] create,patch", "phasegate b pods[] create,patch"]);
    }

    #[test]
    fn secrets_are_readable_by_name_and_by_agents_only_for_their_steps() {
        let none = &Plurals::default();
        assert_eq!(
            rules(None, "{actions: [pull], secrets: [a/key, b/pull-*]}", none),
            [
                "phasegate a secrets[key] get,list,watch",
                "phasegate b secrets[] get,list,watch",
                "phasegate-agent a secrets[key] get",
                "phasegate-agent b secrets[] get",
            ]
        );
        assert_eq!(rules(None, "{actions: [drain], secrets: ['*']}", none), ["phasegate * secrets[] get,list,watch"]);
        assert!(rules(None, "resources: [{apiVersion: v1, kind: Secret, verbs: [get]}]", none).is_empty());
    }
}
