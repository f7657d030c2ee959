//! What a new version of a plugin would do to its CRDs and to their objects. Making a plan writes nothing.

use std::fmt;

use phasegate_api::PluginState;
use phasegate_contract::{JobKind, Kind};
use phasegate_sandbox::schema::{Preview, Replacement, Schema, listed_version, mismatches};
use serde_json::Value;

use super::{jobs, stored};
use crate::cluster::{Cluster, Error, own_kind};
use crate::finding::Finding;
use crate::objects::{self, INSTALLED_FOR, text};
use crate::package::{Package, defined_kind};

/// All in the group that they are served under.
pub struct NewVersion<'a> {
    pub plugin: &'a str,
    pub digest: &'a str,
    pub crds: &'a [Value],
    pub job: Option<&'a JobKind>,
}

impl<'a> From<&'a Package> for NewVersion<'a> {
    fn from(package: &'a Package) -> Self {
        let digest = package.component.as_ref().map_or("", |wasm| wasm.digest());
        Self { plugin: &package.name, digest, crds: &package.crds, job: package.job_kind.as_ref() }
    }
}

pub struct CrdPlan {
    pub crds: Vec<PlannedCrd>,
    /// The jobs that are in a phase which the new version does not have.
    pub stranded: Vec<Finding>,
    pub(super) digest: String,
    pub(super) allows_data_loss: bool,
    plugin: String,
    job: Option<JobKind>,
}

pub struct PlannedCrd {
    pub name: String,
    pub action: Action,
    /// How the component's CRD differs from the cluster's.
    pub changes: Vec<String>,
    /// Some of the changes are CEL rules, which are not evaluated.
    pub adds_rules: bool,
    /// The objects that do not fit the component's CRD.
    pub findings: Vec<Finding>,
    /// Why the API server would refuse the component's CRD.
    pub obstacles: Vec<String>,
    /// What the component would miss under the cluster's CRD.
    pub lacks: Vec<String>,
    pub(super) wanted: Value,
    pub(super) live: Option<Value>,
    /// The version in which the plugin reads the kind, if it owns it.
    pub(super) read_as: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Replace,
    /// The cluster's CRD stays, because the objects do not fit the component's.
    Keep,
    /// The cluster's CRD came from someone else, or with another plugin, and is never written.
    Foreign,
}

/// Why a version may not be written.
#[derive(Debug, thiserror::Error)]
pub struct Unsafe {
    plugin: String,
    reasons: Vec<String>,
    can_be_forced: bool,
}

impl fmt::Display for Unsafe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "this version of {} does not fit what the cluster holds, so nothing was written:", self.plugin)?;
        self.reasons.iter().try_for_each(|reason| writeln!(f, "  {reason}"))?;
        f.write_str(match self.can_be_forced {
            true => "Keep what is in use until no job needs it, or pass --allow-data-loss to go on all the same",
            false => "The API server would refuse the CRD, whatever the flags",
        })
    }
}

impl CrdPlan {
    /// `running` is what the host last said of the plugin. Objects are read only if something is taken away.
    pub async fn new(cluster: &Cluster, version: NewVersion<'_>, running: &PluginState) -> Result<Self, Error> {
        let mut crds = Vec::new();
        for crd in version.crds {
            let mut planned = PlannedCrd::new(cluster, &version, crd).await?;
            // New settings for the component that runs must not fail on a CRD that a rollback has kept.
            if version.digest == running.digest && planned.is_unfit() {
                planned.action = Action::Keep;
            }
            crds.push(planned);
        }
        let before = running.manifest.as_ref().and_then(|manifest| manifest.job.as_ref());
        let before = before.filter(|old| version.job.is_some_and(|new| old.kind().same_resource(&new.kind())));
        let own = crds.iter().find(|crd| crd.read_as.is_some() && crd.action != Action::Foreign);
        let stranded = match (before, version.job, own.and_then(|crd| crd.live.as_ref())) {
            (Some(old), Some(new), _) if !jobs::keeps_phases(old, new) => {
                stored::examine_kind(cluster, &old.kind(), |job| jobs::lost_phase(Some(old), new, job)).await?
            }
            // The plugin has been removed, and its jobs have stayed.
            (None, Some(new), Some(crd)) => {
                stored::examine(cluster, crd, |job| jobs::lost_phase(None, new, job)).await?
            }
            _ => Vec::new(),
        };
        let (plugin, digest) = (version.plugin.into(), version.digest.into());
        Ok(Self { crds, stranded, digest, allows_data_loss: false, plugin, job: version.job.cloned() })
    }

    /// For a rollback: where the objects do not fit the older CRD, the newer one stays if it has all of the older.
    pub(crate) fn keep_newer_where_needed(&mut self) {
        for crd in self.crds.iter_mut().filter(|crd| crd.is_unfit() && crd.lacks.is_empty()) {
            crd.action = Action::Keep;
        }
    }

    /// The component's CRDs are then written whatever the objects hold.
    pub fn allow_data_loss(&mut self) {
        self.allows_data_loss = true;
        for crd in self.crds.iter_mut().filter(|crd| crd.action == Action::Keep && crd.obstacles.is_empty()) {
            crd.action = Action::Replace;
        }
    }

    pub fn check(&self) -> Result<(), Unsafe> {
        let replaced = || self.crds.iter().filter(|crd| crd.action == Action::Replace);
        let of_crd =
            |crd: &PlannedCrd| Vec::from_iter(crd.obstacles.iter().map(|why| format!("CRD {}: {why}", crd.name)));
        let mut reasons: Vec<_> = replaced().flat_map(of_crd).collect();
        let can_be_forced = reasons.is_empty();
        if !self.allows_data_loss {
            reasons.extend(replaced().flat_map(|crd| &crd.findings).chain(&self.stranded).map(Finding::to_string));
        }
        if reasons.is_empty() { Ok(()) } else { Err(Unsafe { plugin: self.plugin.clone(), reasons, can_be_forced }) }
    }

    /// How the jobs of the plugin's own kind will be served, if that changes.
    pub fn preview(&self) -> Option<Preview> {
        let own = self.crds.iter().find(|crd| crd.read_as.is_some());
        let own = own.filter(|crd| crd.action == Action::Replace && !crd.changes.is_empty())?;
        let (live, kind) = (own.live.as_ref()?, self.job.as_ref()?.kind());
        let listed_as =
            Kind::new(format!("{}/{}", kind.group(), listed_version(live)?), text(live, "/spec/names/kind"));
        Some(Preview { listed_as, schema: Schema::of(&own.wanted, own.read_as.as_ref()?)? })
    }
}

impl PlannedCrd {
    async fn new(cluster: &Cluster, version: &NewVersion<'_>, wanted: &Value) -> Result<Self, Error> {
        let job = version.job.filter(|job| job.kind().same_resource(&defined_kind(wanted)));
        let mut planned = Self {
            name: objects::name(wanted).into(),
            action: Action::Create,
            changes: Vec::new(),
            adds_rules: false,
            findings: Vec::new(),
            obstacles: Vec::new(),
            lacks: Vec::new(),
            wanted: wanted.clone(),
            live: cluster.live(wanted).await?,
            read_as: job.map(|job| job.kind().version().to_owned()),
        };
        let Some(live) = &planned.live else {
            let served = stored::discover(cluster, &defined_kind(wanted)).await?;
            if let Some(other) = served.filter(|other| other.plural != text(wanted, "/spec/names/plural")) {
                planned.action = Action::Replace;
                planned
                    .obstacles
                    .push(format!("the kind {} has the plural {}, which cannot change", other.kind, other.plural));
            }
            return Ok(planned);
        };
        planned.lacks = match job {
            Some(job) => mismatches(wanted, live, job),
            None => Some(Replacement::new(wanted, live, None))
                .filter(Replacement::can_harm)
                .map(|it| it.changes)
                .unwrap_or_default(),
        };
        if live["metadata"]["labels"][INSTALLED_FOR] != version.plugin {
            planned.lacks.retain(|_| job.is_some());
            return Ok(Self { action: Action::Foreign, ..planned });
        }
        let replacement = Replacement::new(live, wanted, planned.read_as.as_deref());
        if replacement.can_harm() || replacement.adds_defaults() {
            let judge = |object: &Value| {
                let harms = replacement.harms(object).into_iter().map(|harm| harm.what);
                harms
                    .chain(job.into_iter().flat_map(|kind| jobs::gained_defaults(&replacement, kind, object)))
                    .collect()
            };
            planned.findings = stored::examine(cluster, live, judge).await?;
        }
        if let Some(kind) = job.filter(|_| replacement.can_prune()) {
            let judge = |rollout: &Value| jobs::lost_from_frozen_job(&replacement, kind, rollout);
            planned.findings.extend(stored::examine_kind(cluster, &own_kind("NodeRollout"), judge).await?);
        }
        let Replacement { changes, obstacles, adds_rules, .. } = replacement;
        Ok(Self { action: Action::Replace, changes, obstacles, adds_rules, ..planned })
    }

    /// Whether the component's CRD would be written, and cannot be without loss.
    pub fn is_unfit(&self) -> bool {
        self.action == Action::Replace
            && self.live.is_some()
            && !(self.findings.is_empty() && self.obstacles.is_empty())
    }
}
