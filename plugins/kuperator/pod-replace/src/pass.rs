//! One call's view of the cluster, with the reads that targets share.

use std::collections::BTreeMap;
use std::rc::Rc;

use phasegate_sdk::{Context, Kind, NoSettings, Object, Query, Refusal, Result, Timestamp};
use serde::de::DeserializeOwned;

use crate::api::{Detail, ExtraInfo, OperationJob, Problem};
use crate::claims::Claims;
use crate::objects::{Owner, Pod, kinds};
use crate::{downtime, surge};

pub struct Pass<'a> {
    pub cx: &'a Context<'a, NoSettings>,
    pub job: &'a OperationJob,
    /// The Deployments that this pass has read, by the UID of a target's ReplicaSet.
    pub workloads: BTreeMap<String, Result<Rc<surge::Workload>, Problem>>,
    /// The StatefulSets and DaemonSets that it has judged, by UID.
    pub standings: BTreeMap<String, downtime::Standing>,
    pub selectors: Option<Vec<surge::Selector>>,
    pub claims: Option<Claims>,
}

impl<'a> Pass<'a> {
    pub fn new(cx: &'a Context<'a, NoSettings>, job: &'a OperationJob) -> Self {
        Self { cx, job, workloads: BTreeMap::new(), standings: BTreeMap::new(), selectors: None, claims: None }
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

    /// The pods that an owner's selector matches, whoever controls them.
    pub fn pods_of(&self, owner: &Owner) -> Result<Vec<Pod>> {
        self.cx.list(&self.query(kinds::pod()).labels(owner.spec.selector.to_string()))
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
