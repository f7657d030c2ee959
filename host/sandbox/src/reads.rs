//! Turns a plugin's reads into reads of the scopes that its grants cover, and of its own sources.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use phasegate_api::{Bytes, Source, Sources};
pub use phasegate_api::{Scope, Unavailable};
use phasegate_contract::{
    FieldSelector, JobKind, Kind, LabelSelector, ObjectRef, Query, SourceReply, SourceRequest, Verb,
};

use crate::rights::{Rights, ScopedGrant, is_secret};
use crate::{CallError, names};

/// Where a call's reads come from. It is called on a thread that may block.
///
/// An answer holds only objects that are in the scope and match the query.
pub trait Reads: Send + Sync {
    fn get(&self, scope: &Scope, namespace: Option<&str>, name: &str) -> Result<Option<Arc<str>>, Unavailable>;

    /// In any order.
    fn list(
        &self,
        scope: &Scope,
        namespace: Option<&str>,
        labels: &LabelSelector,
        fields: &FieldSelector,
    ) -> Result<Listed, Unavailable>;

    /// The job's rollout, as a [`Progress`](phasegate_contract::Progress).
    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable>;

    /// The latest reply to one of `plugin`'s requests, which stays within `source`. It must not wait for one.
    fn fetch(&self, _plugin: &str, _source: &Source, _request: &SourceRequest) -> SourceReply {
        SourceReply::Failed("nothing fetches from sources here".into())
    }

    /// Fails if a read could never find anything, as the cluster lacks the kind or it is `namespaced` otherwise.
    fn check_place(&self, _scope: &Scope, _namespaced: Option<bool>) -> Result<(), Unavailable> {
        Ok(())
    }

    /// What its owner declares of `kind`, if that is a job kind. Its sensitive fields are hidden by this.
    fn job_kind(&self, _kind: &Kind) -> Result<Option<Arc<JobKind>>, Unavailable> {
        Ok(None)
    }
}

/// An object may be unpacked only when it is taken, so that a list beyond the plugin's limit costs no more than that.
pub type Listed = Box<dyn Iterator<Item = Found>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub namespace: Option<String>,
    pub name: String,
    pub json: Arc<str>,
}

impl From<Unavailable> for CallError {
    fn from(Unavailable(why): Unavailable) -> Self {
        Self::Unavailable(why)
    }
}

/// All that one call has read. The first answer for an object stands for the whole call.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub objects: HashMap<Kind, HashMap<Place, Arc<str>>>,
    /// The outer `None` means that the call did not ask.
    pub progress: Option<Option<Arc<str>>>,
    pub replies: BTreeMap<SourceRequest, SourceReply>,
    /// The call asked by name for an object that does not exist.
    pub has_missed_object: bool,
}

/// A namespace and a name.
type Place = (Option<String>, String);

pub struct Reader {
    reads: Arc<dyn Reads>,
    plugin: String,
    rights: Arc<Rights>,
    /// The operator's settings name what is read. A slip there must hold the job, and not pass for "there is none".
    pub checks_places: bool,
    pub seen: Seen,
}

impl Reader {
    pub fn new(reads: Arc<dyn Reads>, plugin: &str, rights: Arc<Rights>) -> Self {
        Self { reads, plugin: plugin.into(), rights, checks_places: false, seen: Seen::default() }
    }

    pub fn get(&mut self, kind: &Kind, namespace: Option<&str>, name: &str) -> Result<Option<Found>, CallError> {
        let namespace = namespace.filter(|namespace| !namespace.is_empty());
        let rights = self.rights.clone();
        let secret = Self::secret_scope(&rights, kind, namespace, name);
        let scopes: Vec<_> = match is_secret(kind) {
            true => secret.iter().collect(),
            false => widest(rights.within(Verb::Get, kind, namespace)),
        };
        if scopes.is_empty() {
            let place = namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default();
            return Err(CallError::denied(format_args!("get {kind} {place}{name}")));
        }
        self.check_place(scopes[0], Some(namespace.is_some()))?;
        // Users misspell names in their jobs, and no object has such a name.
        if !names::is_path_segment(name) || !namespace.is_none_or(names::is_dns_label) {
            return Ok(None);
        }
        self.first_of(&scopes, namespace, name)
    }

    pub fn list(
        &mut self,
        Query { kind, namespace, labels, fields }: &Query,
        limit: Bytes,
    ) -> Result<Vec<Found>, CallError> {
        let namespace = namespace.as_deref().filter(|namespace| !namespace.is_empty());
        let scopes = widest(match namespace {
            _ if is_secret(kind) => Vec::new(),
            Some(_) => self.rights.within(Verb::List, kind, namespace),
            None => self.rights.anywhere(Verb::List, kind).collect(),
        });
        if scopes.is_empty() {
            let place = namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
            return Err(CallError::denied(format_args!("list {kind}{place}")));
        }
        let invalid = |why| CallError::Malformed(format!("the plugin lists {kind} with a bad selector: {why}"));
        let (labels, fields) = (labels.parse().map_err(invalid)?, fields.parse().map_err(invalid)?);
        // Asking every scope before giving up starts all their watches at once.
        let answers: Vec<_> = scopes.iter().map(|scope| self.reads.list(scope, namespace, &labels, &fields)).collect();
        self.check_place(scopes[0], namespace.map(|_| true))?;
        let mut listed = answers.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        let (mut by_place, mut bytes) = (BTreeMap::new(), 0);
        while bytes <= limit.as_usize()
            && let Some(object) = listed.next()
        {
            if let Entry::Vacant(place) = by_place.entry((object.namespace.clone(), object.name.clone())) {
                bytes += place.insert(object).json.len();
            }
        }
        let mut found: Vec<_> = by_place.into_values().collect();
        self.remember(kind, &mut found);
        if bytes > limit.as_usize() { Err(read_too_much(limit)) } else { Ok(found) }
    }

    pub fn progress(&mut self) -> Result<Option<Arc<str>>, CallError> {
        if self.seen.progress.is_none() {
            self.seen.progress = Some(self.reads.progress()?);
        }
        Ok(self.seen.progress.clone().flatten())
    }

    pub fn fetch(&mut self, sources: &Sources, request: &SourceRequest) -> Result<SourceReply, CallError> {
        if request.source.is_empty() {
            let holders = sources.iter().filter(|(_, source)| source.url.whole(&request.path).is_some());
            return match holders.max_by_key(|(_, source)| source.url.to_string().len()) {
                Some((name, _)) => self.fetch(sources, &SourceRequest { source: name.clone(), ..request.clone() }),
                None => {
                    Ok(SourceReply::Failed("it lies under none of the `sources` in the plugin's config.yaml".into()))
                }
            };
        }
        if let Some(reply) = self.seen.replies.get(request) {
            return Ok(reply.clone());
        }
        let denied = |why: &str| CallError::Denied(format!("the plugin reads from {:?}, but {why}", request.source));
        let source = sources.get(&request.source).ok_or_else(|| denied("its config.yaml has no such source"))?;
        source.url.join(request).map_err(|why| denied(&why))?;
        let reply = self.reads.fetch(&self.plugin, source, request);
        self.seen.replies.insert(request.clone(), reply.clone());
        Ok(reply)
    }

    pub fn job_kind(&self, kind: &Kind) -> Result<Option<Arc<JobKind>>, CallError> {
        Ok(self.reads.job_kind(kind)?)
    }

    /// The target of a write: as the plugin read it, or else as one of `grants` holds it now.
    pub fn target(&mut self, target: &ObjectRef, grants: &[&ScopedGrant]) -> Result<Option<Arc<str>>, CallError> {
        let (kind, namespace) = (target.kind(), target.namespace.as_deref());
        let place = (target.namespace.clone(), target.name.clone());
        if let Some(json) = self.seen.objects.get(&kind).and_then(|objects| objects.get(&place)) {
            return Ok(Some(json.clone()));
        }
        let secret = Self::secret_scope(&self.rights, &kind, namespace, &target.name);
        let scopes = if is_secret(&kind) { secret.iter().collect() } else { widest(grants.to_vec()) };
        Ok(self.first_of(&scopes, namespace, &target.name)?.map(|found| found.json))
    }

    fn check_place(&self, scope: &Scope, namespaced: Option<bool>) -> Result<(), Unavailable> {
        if self.checks_places { self.reads.check_place(scope, namespaced) } else { Ok(()) }
    }

    fn secret_scope(rights: &Rights, kind: &Kind, namespace: Option<&str>, name: &str) -> Option<Scope> {
        let is_granted = |namespace: &&str| kind.api_version == "v1" && rights.allows_secret(namespace, name);
        let namespace = Some(namespace.filter(|_| kind.kind == "Secret").filter(is_granted)?.into());
        Some(Scope { kind: kind.clone(), namespace, label_selector: String::new(), name: Some(name.into()) })
    }

    fn first_of(&mut self, scopes: &[&Scope], namespace: Option<&str>, name: &str) -> Result<Option<Found>, CallError> {
        for scope in scopes {
            if let Some(json) = self.reads.get(scope, namespace, name)? {
                let mut found = Found { namespace: namespace.map(Into::into), name: name.into(), json };
                self.remember(&scope.kind, std::slice::from_mut(&mut found));
                return Ok(Some(found));
            }
        }
        self.seen.has_missed_object = true;
        Ok(None)
    }

    /// Adds objects to what the call has seen. One that it has seen before is replaced by that earlier version.
    fn remember(&mut self, kind: &Kind, found: &mut [Found]) {
        let objects = self.seen.objects.entry(kind.clone()).or_default();
        for Found { namespace, name, json } in found {
            *json = objects.entry((namespace.clone(), name.clone())).or_insert_with(|| json.clone()).clone();
        }
    }
}

pub fn read_too_much(limit: Bytes) -> CallError {
    CallError::Limit(format!("the plugin read more than its limit of {limit} (limits.readBytes)"))
}

/// The size of one read from a source.
pub fn bytes_of(request: &SourceRequest, reply: &SourceReply) -> usize {
    let text = match reply {
        SourceReply::Pending => "",
        SourceReply::Answered { body: text, .. } | SourceReply::Failed(text) => text,
    };
    request.bytes() + text.len()
}

/// The scopes of `grants`, without those that another one contains. Each scope costs a watch.
fn widest(mut grants: Vec<&ScopedGrant>) -> Vec<&Scope> {
    let contains = |wide: &Scope, narrow: &Scope| {
        (wide.namespace.is_none() || wide.namespace == narrow.namespace)
            && (wide.label_selector.is_empty() || wide.label_selector == narrow.label_selector)
    };
    grants.sort_by_key(|grant| (grant.scope.namespace.is_some(), grant.scope.label_selector.len()));
    let mut scopes: Vec<&Scope> = Vec::new();
    for grant in grants {
        if !scopes.iter().any(|scope| contains(scope, &grant.scope)) {
            scopes.push(&grant.scope);
        }
    }
    scopes
}
