//! Takes back what a push has written. An object is put back only while it holds what this push wrote, so a write whose
//! answer was lost is undone too, and someone's later one is not.

use std::fmt;
use std::time::Duration;

use phasegate_api::PluginState;
use phasegate_contract::Kind;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::cluster::{Cluster, Error, own_kind};
use crate::crds::StagedCrds;
use crate::objects::{self, INSTALLED_FOR, title};
use crate::package::{self, Contents, Package};
use crate::status::{LoadOutcome, read_state, state_of};
use crate::webhook;

/// How long the host gets to let go of the new version. One that is down will start with the old one.
const ANSWER_WAIT: Duration = Duration::from_secs(15);

/// What an undo had to leave, each with its reason.
#[derive(Debug, Default)]
pub struct Leftovers(pub Vec<String>);

impl fmt::Display for Leftovers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_slice() {
            [] => f.write_str("All that was written has been undone"),
            left => write!(f, "What was written has been undone, but for:\n  {}", left.join("\n  ")),
        }
    }
}

/// The cluster before a push, and what the push is about to write.
pub(crate) struct Undo<'a> {
    package: &'a Package,
    crds: &'a StagedCrds,
    config_map: Option<&'a Value>,
    /// Each role or binding as it was, and as it will be.
    roles: Vec<(Option<Value>, Option<&'a Value>)>,
    webhook_entry: Option<Value>,
    /// The kinds that the webhook will cover.
    jobs: &'a [Kind],
    state: PluginState,
}

impl<'a> Undo<'a> {
    pub async fn prepare(
        cluster: &Cluster,
        package: &'a Package,
        config_map: Option<&'a Value>,
        crds: &'a StagedCrds,
        new_roles: &'a [Value],
        jobs: &'a [Kind],
    ) -> Result<Self, Error> {
        let mut roles = Vec::new();
        for role in new_roles {
            roles.push((cluster.live(role).await?, Some(role)));
        }
        // Reversed, so that a role comes back before its binding.
        let old_roles = cluster.roles(&format!("{INSTALLED_FOR}={}", package.name)).await?.into_iter().rev();
        let dropped = old_roles.filter(|old| new_roles.iter().all(|new| title(new) != title(old)));
        roles.extend(dropped.map(|old| (Some(old), None)));
        let webhook_entry = webhook::entry_of(cluster, &package.name).await?;
        Ok(Self {
            package,
            crds,
            config_map,
            roles,
            webhook_entry,
            jobs,
            state: read_state(cluster, &package.name).await?,
        })
    }

    /// Goes on past an object that cannot be put back.
    pub async fn run(&self, cluster: &Cluster) -> Leftovers {
        let name = &self.package.name;
        let live = match package::live(cluster, name).await {
            Ok(live) => live,
            Err(error) => return Leftovers(vec![format!("all of it: {error}")]),
        };
        let contents = live.as_ref().map(Contents::of);
        let is_as_before = contents == self.config_map.map(Contents::of);
        if !is_as_before && contents.as_ref() != Some(&self.package.contents) {
            return Leftovers(vec![format!("all of it: someone else has changed ConfigMap {name} since")]);
        }

        // The roles come first, since the old grants bind as soon as the host sees them.
        let mut left = Vec::new();
        for (before, written) in &self.roles {
            left.extend(restore_role(cluster, before.as_ref(), *written).await.err().map(|error| error.to_string()));
        }
        let entry = webhook::restore(cluster, name, self.jobs, self.webhook_entry.as_ref()).await;
        left.extend(entry.err().map(|error| error.to_string()));
        let old_version_runs = match live.filter(|_| !is_as_before) {
            Some(written) => self.restore_config_map(cluster, &written).await,
            None => Ok(true),
        };
        match old_version_runs {
            Ok(true) => left.extend(self.crds.undo(cluster).await),
            Ok(false) => left.push("its CRDs: the host has loaded the new version meanwhile, and still runs it".into()),
            Err(error) => left.push(format!("ConfigMap {name} and its CRDs: {error}")),
        }
        Leftovers(left)
    }

    /// Says whether the new version is out of use. The host tries a refused one again if the cause may pass.
    async fn restore_config_map(&self, cluster: &Cluster, written: &Value) -> Result<bool, package::Error> {
        let restored = match self.config_map {
            Some(before) => {
                Some(package::write_config_map(cluster, objects::in_place_of(before, None), Some(written)).await?)
            }
            None if cluster.delete_unchanged(written).await? => None,
            None => return Err(package::Error::Conflict(self.package.name.clone())),
        };
        let deadline = Instant::now() + ANSWER_WAIT;
        loop {
            let status = cluster.get(&own_kind("PluginStatus"), Some(&cluster.namespace), &self.package.name).await?;
            let state = status.as_ref().map(state_of).unwrap_or_default();
            let has_answered = match &restored {
                Some(restored) => !matches!(LoadOutcome::of(&state, restored), LoadOutcome::Pending),
                None => status.is_none() || state.removal().is_some(),
            };
            if has_answered || Instant::now() >= deadline {
                let is_new = self.package.component.as_ref().is_some_and(|new| new.digest() == state.digest);
                return Ok(!is_new || state.digest == self.state.digest);
            }
            sleep(Duration::from_millis(100)).await;
        }
    }
}

async fn restore_role(cluster: &Cluster, before: Option<&Value>, written: Option<&Value>) -> Result<(), Error> {
    let Some(role) = before.or(written) else { return Ok(()) };
    let live = cluster.live(role).await?;
    let rights = |role: Option<&Value>| role.map(|role| ["rules", "roleRef", "subjects"].map(|key| role[key].clone()));
    if rights(live.as_ref()) != rights(written) || rights(before) == rights(written) {
        return Ok(());
    }
    match (before, live) {
        (Some(before), live) => cluster.apply(&objects::in_place_of(before, live.as_ref())).await.map(drop),
        (None, Some(live)) => cluster.delete_unchanged(&live).await.map(drop),
        (None, None) => Ok(()),
    }
}
