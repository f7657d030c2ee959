//! One call's view of the cluster, with the reads that targets share.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use phasegate_sdk::{Context, Kind, NoSettings, Object, Query, Refusal, Result, Timestamp};
use serde::de::DeserializeOwned;

use crate::api::{Detail, ExtraInfo, OperationJob};
use crate::objects::{Pod, kinds};
use crate::{downtime, surge};

pub struct Pass<'a> {
    pub cx: &'a Context<'a, NoSettings>,
    pub job: &'a OperationJob,
    /// The UIDs of the pods that stand as some target's replacement.
    pub paired: BTreeSet<String>,
    /// The ReplicaSets that this pass has read, by UID.
    pub replica_sets: BTreeMap<String, Option<Rc<surge::Replicas>>>,
    pub selectors: Option<Vec<surge::Selector>>,
    pub turns: Option<Vec<downtime::Turn>>,
}

impl<'a> Pass<'a> {
    pub fn new(cx: &'a Context<'a, NoSettings>, job: &'a OperationJob) -> Self {
        let paired = job.status.target_details.iter().map(|detail| detail.extra_info.new_pod_uid.clone()).collect();
        Self { cx, job, paired, replica_sets: BTreeMap::new(), selectors: None, turns: None }
    }

    /// The current time in whole seconds, as a status holds it.
    pub fn whole_second(&self) -> Timestamp {
        Timestamp::from_second(self.cx.now().as_second()).unwrap_or(self.cx.now())
    }

    /// A query for every object of a kind in the job's namespace.
    pub fn query(&self, kind: Kind) -> Query {
        Query { namespace: self.job.metadata.namespace.clone(), ..Query::all(kind) }
    }

    /// An object in the job's namespace. With a `uid`, a namesake counts as absent.
    pub fn get<Spec, Status>(&self, kind: &Kind, name: &str, uid: &str) -> Result<Option<Object<Spec, Status>>>
    where
        Object<Spec, Status>: DeserializeOwned,
    {
        let found: Option<Object<Spec, Status>> = self.cx.get(kind, self.job.metadata.namespace.as_deref(), name)?;
        Ok(found.filter(|object| uid.is_empty() || object.metadata.uid == uid))
    }

    pub fn origin(&self, detail: &Detail) -> Result<Option<Pod>> {
        self.get(&kinds::pod(), &detail.name, &detail.extra_info.origin_uid)
    }

    pub fn new_pod(&self, info: &ExtraInfo) -> Result<Option<Pod>> {
        match info.new_pod.as_str() {
            "" => Ok(None),
            name => self.get(&kinds::pod(), name, &info.new_pod_uid),
        }
    }

    /// Why the last write to a pod was refused, unless the pod had merely gone.
    pub fn refusal(&self, pod: &str) -> Option<&'a Refusal> {
        let refusals = self.cx.refused().iter();
        refusals
            .filter(|refusal| refusal.code != 404)
            .find(|refusal| refusal.target.kind == "Pod" && refusal.target.name == pod)
    }
}

impl ExtraInfo {
    pub fn set_new_pod(&mut self, pod: Option<&Pod>) {
        (self.new_pod, self.new_pod_uid) =
            pod.map(|pod| (pod.metadata.name.clone(), pod.metadata.uid.clone())).unwrap_or_default();
    }

    /// The owner's kind and name.
    pub fn owner_parts(&self) -> (&str, &str) {
        self.owner.split_once('/').unwrap_or_default()
    }
}
