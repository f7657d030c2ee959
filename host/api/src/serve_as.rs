//! `serveAs`: a plugin's kinds under another API group, so that it can run beside the controller that owns theirs.
//!
//! The component goes on naming the *declared* group, and all of the host works in the *served* one. What crosses
//! between them has the two groups swapped. A swap undoes itself, so a reference to one of the other controller's
//! objects that a plugin reads and writes back stays as it was.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use phasegate_contract::{Grants, Kind, Manifest, Verb};
use serde_json::Value;

use crate::names;

/// For each declared group, the group under which it is served.
pub type ServeAs = BTreeMap<String, String>;

const MAX_GROUPS: usize = 8;

/// Which kinds of one plugin have moved, and where to. The default moves none.
#[derive(Clone, Debug, Default)]
pub struct Translation {
    groups: ServeAs,
    /// `None` for a guard. It owns no kind, so every kind of its groups moves.
    kinds: Option<BTreeSet<String>>,
}

impl Translation {
    /// A plugin's job kind moves, and so do the kinds of that group which it creates, unless it calls them foreign.
    /// Kinds that it only reads or changes stay, since they are the other controller's.
    pub fn new(serve_as: &ServeAs, manifest: &Manifest) -> Result<Self, String> {
        check_groups(serve_as)?;
        let Some(job) = &manifest.job else { return Ok(Self { groups: serve_as.clone(), kinds: None }) };
        let own = job.kind();
        if let Some(other) = serve_as.keys().find(|group| *group != own.group()) {
            return Err(format!("serveAs names {other}, but the plugin's {} is in {}", own.kind, own.group()));
        }
        let created = manifest.grants.resources.iter().filter(|grant| grant.verbs.contains(&Verb::Create));
        let is_own = |kind: &Kind| {
            kind.group() == own.group() && !job.foreign_kinds.iter().any(|foreign| foreign.same_resource(kind))
        };
        let created = created.map(|grant| grant.kind()).filter(is_own).map(|kind| kind.kind);
        Ok(Self { groups: serve_as.clone(), kinds: Some(created.chain([own.kind.clone()]).collect()) })
    }

    pub fn groups(&self) -> &ServeAs {
        &self.groups
    }

    /// The kind as the cluster has it. Either group may name it.
    pub fn served(&self, kind: &Kind) -> Kind {
        match self.groups.get(kind.group()).filter(|_| self.moves(&kind.kind)) {
            Some(served) => kind.in_group(served),
            None => kind.clone(),
        }
    }

    pub fn served_grants(&self, grants: &Grants) -> Grants {
        let mut grants = grants.clone();
        for grant in &mut grants.resources {
            grant.api_version = self.served(&grant.kind()).api_version;
        }
        grants
    }

    /// The manifest as the host and the commands use it. [`declared_manifest`] undoes this.
    pub fn served_manifest(&self, mut manifest: Manifest) -> Manifest {
        manifest.grants = self.served_grants(&manifest.grants);
        if let Some(job) = manifest.job.as_mut().filter(|_| !self.groups.is_empty()) {
            let declared = job.kind();
            (job.api_version, job.declared_group) = (self.served(&declared).api_version, declared.group().into());
        }
        manifest
    }

    /// Moves a definition, if its kind moves. Short names stay with the declared group, whose users type them.
    pub fn serve_crd(&self, crd: &mut Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, plural) = (text(&crd["spec"]["names"]["kind"]), text(&crd["spec"]["names"]["plural"]));
        let Some(group) = self.groups.get(&text(&crd["spec"]["group"])).filter(|_| self.moves(&kind)) else { return };
        crd["metadata"]["name"] = format!("{plural}.{group}").into();
        crd["spec"]["group"] = group.as_str().into();
        if let Some(names) = crd["spec"]["names"].as_object_mut() {
            names.remove("shortNames");
        }
    }

    /// The kind as the other side of the plugin's boundary names it.
    pub fn swap_kind(&self, kind: &Kind) -> Kind {
        let other = self.groups.iter().filter(|_| self.moves(&kind.kind)).find_map(|(declared, served)| {
            (kind.group() == declared).then_some(served).or((kind.group() == served).then_some(declared))
        });
        other.map_or_else(|| kind.clone(), |group| kind.in_group(group))
    }

    /// Swaps the group wherever a document names a moved kind by `apiVersion` and `kind`: in objects, owner references
    /// and targets. Text that is not JSON is left for its reader to refuse.
    pub fn swap(&self, json: Arc<str>) -> Arc<str> {
        if self.groups.is_empty() {
            return json;
        }
        let Ok(mut document) = serde_json::from_str(&json) else { return json };
        if self.swap_within(&mut document) { document.to_string().into() } else { json }
    }

    /// Says whether it changed anything.
    fn swap_within(&self, value: &mut Value) -> bool {
        let mut has_changed = false;
        if let (Some(api_version), Some(kind)) = (value["apiVersion"].as_str(), value["kind"].as_str()) {
            let swapped = self.swap_kind(&Kind::new(api_version, kind)).api_version;
            has_changed = swapped != api_version;
            value["apiVersion"] = swapped.into();
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| has_changed |= self.swap_within(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| has_changed |= self.swap_within(field)),
            _ => {}
        }
        has_changed
    }

    fn moves(&self, kind: &str) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(kind))
    }
}

/// The manifest that a kind's component gives, from the served one in its PluginStatus.
pub fn declared_manifest(mut manifest: Manifest) -> Manifest {
    let Some(job) = &mut manifest.job else { return manifest };
    let (served, Some(declared)) = (job.kind(), job.declared_kind()) else { return manifest };
    for grant in manifest.grants.resources.iter_mut().filter(|grant| grant.kind().group() == served.group()) {
        grant.api_version = grant.kind().in_group(declared.group()).api_version;
    }
    (job.api_version, job.declared_group) = (declared.api_version, String::new());
    manifest
}

pub fn check_groups(serve_as: &ServeAs) -> Result<(), String> {
    if serve_as.len() > MAX_GROUPS {
        return Err(format!("serveAs has {} groups; the limit is {MAX_GROUPS}", serve_as.len()));
    }
    let mut seen = BTreeSet::new();
    for group in serve_as.iter().flat_map(|(declared, served)| [declared, served]) {
        let shown = phasegate_contract::truncate(group, 300);
        if !is_domain(group) {
            return Err(format!(
                "serveAs has {shown:?}, which is no API group; write one in lower case and without a version, \
                 such as kubeedge.phasegate.dev"
            ));
        }
        if group == names::GROUP || ["k8s.io", "kubernetes.io"].iter().any(|own| is_within(group, own)) {
            return Err(format!("serveAs has {group}, which is reserved; choose a group such as jobs.example.com"));
        }
        if !seen.insert(group) {
            return Err(format!("serveAs has {group} twice; each group goes to a different one"));
        }
    }
    Ok(())
}

fn is_within(group: &str, domain: &str) -> bool {
    group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn is_domain(group: &str) -> bool {
    let is_label = |label: &str| {
        let is_plain = label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        is_plain && (1..=63).contains(&label.len()) && label.trim_matches('-') == label
    };
    // A definition's name is its plural and its group, in 253 bytes.
    group.len() <= 189 && group.contains('.') && group.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use phasegate_contract::{JobKind, ResourceGrant};
    use serde_json::json;

    use super::*;

    fn theirs(kind: &str) -> Kind {
        Kind::new("their.example/v1", kind)
    }

    fn manifest() -> Manifest {
        Manifest::new("p", "1", "")
            .serves(JobKind::new(theirs("Job")).foreign_kind(theirs("Reservation")))
            .needs(ResourceGrant::new(theirs("Task"), &[Verb::Get, Verb::Create]))
            .needs(ResourceGrant::new(theirs("Reservation"), &[Verb::Create]))
            .needs(ResourceGrant::new(theirs("Image"), &[Verb::Get, Verb::Patch]))
    }

    fn translation(serve_as: &str) -> Result<Translation, String> {
        Translation::new(&crate::yaml::one(serve_as).unwrap(), &manifest())
    }

    #[test]
    fn the_job_and_what_it_creates_move_and_the_other_controllers_kinds_stay() {
        let served = translation("their.example: our.example").unwrap().served_manifest(manifest());
        let groups: Vec<_> = served.grants.resources.iter().map(|grant| grant.api_version.as_str()).collect();
        assert_eq!(groups, ["our.example/v1", "their.example/v1", "their.example/v1"]);
        assert_eq!(served.job.as_ref().unwrap().api_version, "our.example/v1");
        assert_eq!(declared_manifest(served), manifest());
    }

    #[test]
    fn a_reference_to_the_other_controllers_object_survives_being_read_and_written_back() {
        let translation = translation("their.example: our.example").unwrap();
        let pod = |groups: [&str; 2]| -> Arc<str> {
            let owners = groups.map(|group| json!({"apiVersion": format!("{group}.example/v1"), "kind": "Task"}));
            let image = json!({"apiVersion": "their.example/v1", "kind": "Image"});
            json!({"metadata": {"ownerReferences": owners}, "image": image, "text": "our.example/v1"})
                .to_string()
                .into()
        };
        assert_eq!(translation.swap(pod(["our", "their"])), pod(["their", "our"]));
        assert_eq!(translation.swap(translation.swap(pod(["our", "their"]))), pod(["our", "their"]));
    }

    #[test]
    fn a_group_that_cannot_be_served_is_refused_by_name() {
        for (serve_as, cause) in [
            ("other.example: our.example", "the plugin's Job is in their.example"),
            ("their.example: our.example/v1", "without a version"),
            ("their.example: Ours.example", "lower case"),
            ("their.example: ours", "no API group"),
            ("their.example: their.example", "twice"),
            ("their.example: phasegate.dev", "reserved"),
            ("their.example: rbac.authorization.k8s.io", "reserved"),
        ] {
            assert!(translation(serve_as).unwrap_err().contains(cause), "{serve_as}");
        }
    }
}
