//! Which plugin serves each kind, and which guards stack on it.
//!
//! This is only the table. The loaders fill it, and the loops read it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use phasegate_api::PluginConfig;
use phasegate_cluster::{Interest, Subscribers};
use phasegate_contract::{JobKind, Kind};
use phasegate_sandbox::{Guard, Installed, Owner, Plugin, Stack};

#[derive(Debug, thiserror::Error)]
#[error("{kind} is already served by plugin {plugin:?}; remove that one first")]
pub struct KindClaimed {
    pub kind: Kind,
    pub plugin: String,
}

/// What is known under one plugin name.
#[derive(Clone, Default)]
pub struct Slot {
    pub running: Option<Arc<Plugin>>,
    pub owner: Option<Owner>,
    /// The kind that the plugin served before this term. No other plugin can claim it while this one loads again.
    pub reserved: Option<Kind>,
    /// Compiled while this host stood by, and kept until the plugin has loaded.
    pub compiled_ahead: Option<Arc<Plugin>>,
    /// Says which kinds a guard holds while no version of it runs.
    pub intended_config: PluginConfig,
    /// Why no version runs.
    pub problem: String,
    /// Its ConfigMap is gone. After a restart its last good version runs for a moment all the same.
    pub removed: bool,
}

impl Slot {
    fn config(&self) -> &PluginConfig {
        self.running.as_ref().map_or(&self.intended_config, |plugin| plugin.config())
    }

    fn owner_of(&self, kind: &Kind) -> Option<&Owner> {
        self.owner.as_ref().filter(|owner| owner.kind.kind().same_resource(kind))
    }

    fn reserves(&self, kind: &Kind) -> bool {
        self.reserved.as_ref().is_some_and(|reserved| reserved.same_resource(kind))
    }

    /// `owner` serves `kind`, and knows its other name if it has one.
    fn guards(&self, kind: &Kind, owner: Option<&Owner>) -> bool {
        owner.map_or_else(|| self.config().guards(kind), |owner| self.config().guards_job(&owner.kind))
    }

    fn installed(&self) -> Installed {
        match &self.running {
            _ if self.removed => Installed::Nothing,
            Some(plugin) => Installed::Running(plugin.clone()),
            None => Installed::NotRunning(self.problem.clone()),
        }
    }

    pub fn run(&mut self, plugin: Option<Arc<Plugin>>, removed: bool) {
        // A guard that may no longer run keeps holding what it guarded.
        self.intended_config = self.config().clone();
        self.owner = plugin.clone().and_then(Owner::new).map(|owner| Owner { removed, ..owner });
        (self.running, self.removed) = (plugin, removed);
    }
}

#[derive(Default)]
pub struct Registry {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    slots: BTreeMap<String, Slot>,
    /// Who is woken by a change, each with the kind that it asked about, or `None` for all kinds.
    readers: Subscribers<Option<Kind>>,
}

impl Registry {
    /// The plugins for a kind as they are now. `interest` goes stale when any of them changes.
    pub fn stack(&self, kind: &Kind, interest: &Arc<Interest>) -> Stack {
        let mut state = self.state.lock();
        state.readers.add(interest, Some(kind.clone()));
        let owner = state.owner_of(kind);
        let guards = state.slots.iter().filter(|(_, slot)| slot.guards(kind, owner)).map(|(name, slot)| {
            match slot.running.clone() {
                Some(plugin) => Guard::running(plugin),
                None => Guard::absent(name, slot.intended_config.mode, &slot.problem),
            }
        });
        Stack { owner: owner.cloned(), guards: guards.collect() }
            .hold_for_required(|name| state.slots.get(name).map_or(Installed::Nothing, Slot::installed))
    }

    /// One owner for each kind that is served. `interest` goes stale when any plugin changes.
    pub fn owners(&self, interest: &Arc<Interest>) -> Vec<Owner> {
        let mut state = self.state.lock();
        state.readers.add(interest, None);
        let serves = |owner: &&Owner| state.owner_of(&owner.kind.kind()).is_some_and(|it| std::ptr::eq(it, *owner));
        state.slots.values().filter_map(|slot| slot.owner.as_ref()).filter(serves).cloned().collect()
    }

    /// The kinds that are served, or whose plugins are loading again. `interest` goes stale when any plugin changes.
    pub fn job_kinds(&self, interest: &Arc<Interest>) -> Vec<JobKind> {
        let mut state = self.state.lock();
        state.readers.add(interest, None);
        let kind = |slot: &Slot| {
            slot.owner.as_ref().map(|owner| JobKind::clone(&owner.kind)).or(slot.reserved.clone().map(JobKind::new))
        };
        state.slots.values().filter_map(kind).collect()
    }

    pub fn owner_of(&self, kind: &Kind) -> Option<Owner> {
        self.state.lock().owner_of(kind).cloned()
    }

    /// What the owner of `kind` declares of it, or why that is not known yet. `interest` goes stale when either changes.
    pub fn job_kind(&self, kind: &Kind, interest: &Arc<Interest>) -> Result<Option<Arc<JobKind>>, String> {
        let mut state = self.state.lock();
        state.readers.add(interest, Some(kind.clone()));
        match (state.owner_of(kind), state.slots.iter().find(|(_, slot)| slot.reserves(kind))) {
            (None, Some((name, _))) => Err(format!("plugin {name:?}, which serves {kind}, is loading")),
            (owner, _) => Ok(owner.map(|owner| owner.kind.clone())),
        }
    }

    /// Spares a new leader from compiling again what it compiled as a standby.
    pub fn start_with(&self, compiled: impl IntoIterator<Item = (String, Arc<Plugin>)>) {
        for (name, plugin) in compiled {
            self.update(&name, |slot| slot.compiled_ahead = Some(plugin));
        }
    }

    pub fn slot(&self, name: &str) -> Slot {
        self.state.lock().slots.get(name).cloned().unwrap_or_default()
    }

    pub fn update(&self, name: &str, change: impl FnOnce(&mut Slot)) {
        self.state.lock().update(name, change);
    }

    /// Makes `plugin` the running version of its name, unless its kind belongs to another.
    pub fn swap(&self, plugin: Arc<Plugin>, removed: bool) -> Result<(), KindClaimed> {
        let mut state = self.state.lock();
        if let Some(claim) = Owner::new(plugin.clone()).filter(|_| !removed) {
            let kind = claim.kind.kind();
            let blocks = |slot: &Slot| match slot.owner_of(&kind) {
                // A successor can stand in for a removed plugin if it lifts the same finalizer.
                Some(owner) => !owner.removed || owner.finalizer() != claim.finalizer(),
                None => slot.reserves(&kind),
            };
            if let Some((other, _)) = state.slots.iter().find(|(name, slot)| *name != plugin.name() && blocks(slot)) {
                return Err(KindClaimed { kind, plugin: other.clone() });
            }
        }
        state.update(plugin.name(), |slot| {
            slot.run(Some(plugin.clone()), removed);
            (slot.reserved, slot.compiled_ahead) = (None, None);
        });
        Ok(())
    }

    pub fn remove(&self, name: &str) {
        let mut state = self.state.lock();
        state.update(name, |slot| *slot = Slot::default());
        state.slots.remove(name);
    }
}

impl State {
    fn owner_of(&self, kind: &Kind) -> Option<&Owner> {
        self.slots.values().filter_map(|slot| slot.owner_of(kind)).min_by_key(|owner| owner.removed)
    }

    fn update(&mut self, name: &str, change: impl FnOnce(&mut Slot)) {
        let slot = self.slots.entry(name.into()).or_default();
        let before = slot.clone();
        change(slot);
        let slots = &self.slots;
        let concerns = |kind: &Kind| {
            let mut owners = slots.values().filter_map(|slot| slot.owner_of(kind));
            let owner = owners.clone().next();
            let takes_part =
                |slot: &Slot| slot.owner_of(kind).is_some() || slot.reserves(kind) || slot.guards(kind, owner);
            takes_part(&before)
                || takes_part(&slots[name])
                || owners.any(|owner| owner.plugin.config().requires.iter().any(|required| required == name))
        };
        self.readers.wake(|kind| kind.as_ref().is_none_or(concerns));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_whose_owner_is_loading_is_not_taken_for_one_without_sensitive_fields() {
        let (registry, kind, interest) = (Registry::default(), Kind::new("example.com/v1", "Backup"), Interest::new());
        registry.update("backup", |slot| slot.reserved = Some(kind.clone()));
        assert!(registry.job_kind(&kind, &interest).is_err_and(|why| why.contains("is loading")));
        assert_eq!(registry.job_kind(&Kind::new("v1", "Pod"), &interest), Ok(None));
        registry.remove("backup");
        assert!(interest.is_stale());
        assert_eq!(registry.job_kind(&kind, &interest), Ok(None));
    }
}
