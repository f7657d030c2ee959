//! Makes a kind's jobs wait while a guard that it requires is not in force.

use std::sync::Arc;

use phasegate_api::{GuardMode, World};

use super::{Guard, Owner, Stack};
use crate::Plugin;

/// What a cluster has under a name in `requires`.
#[derive(Clone)]
pub enum Installed {
    Nothing,
    /// With the reason why no version runs.
    NotRunning(String),
    /// It owns a job kind. That is known without loading it.
    JobKind,
    Running(Arc<Plugin>),
}

impl Stack {
    /// The names in the owner's `requires`.
    pub fn required(&self) -> &[String] {
        self.owner.as_ref().map_or(&[], |owner| &owner.plugin.config().requires)
    }

    /// Puts a guard that holds every job and node in the place of each required one that is not in force. It
    /// leaves the guards in name order.
    pub fn hold_for_required(mut self, installed: impl Fn(&str) -> Installed) -> Self {
        let Some(owner) = &self.owner else { return self };
        for name in &owner.plugin.config().requires {
            let Some(problem) = problem(name, installed(name), owner) else { continue };
            let reason = format!(
                "{} requires guard {name:?}, which {problem}, or take it out of `requires` in plugin {}",
                owner.kind.kind,
                owner.plugin.name()
            );
            self.guards.retain(|guard| guard.name != *name);
            self.guards.push(Guard { name: name.clone(), mode: GuardMode::Enforce, plugin: Err(reason) });
        }
        self.guards.sort_by(|a, b| a.name.cmp(&b.name));
        self
    }

    /// Why each required guard that is not in force holds the jobs.
    pub fn unmet_requirements(&self) -> Vec<&str> {
        let required = self.guards.iter().filter(|guard| self.required().contains(&guard.name));
        required.filter_map(|guard| guard.plugin.as_ref().err().map(String::as_str)).collect()
    }
}

/// What is wrong with a required guard, and how to mend it.
fn problem(name: &str, installed: Installed, owner: &Owner) -> Option<String> {
    Some(match installed {
        Installed::Nothing => format!("is not installed; push it with `phasegate plugin push GUARD --name {name}`"),
        Installed::NotRunning(why) => format!("is not running ({why}); see `phasegate plugin list {name}`"),
        Installed::Running(guard) if guard.world() == World::Guard => match guard.config() {
            config if !config.guards_job(&owner.kind) => {
                format!("does not apply to it; add {} to the guard's `appliesTo`", owner.kind.kind)
            }
            config if config.mode == GuardMode::Audit => "only audits; set `mode: enforce` in the guard".into(),
            _ => return None,
        },
        Installed::JobKind | Installed::Running(_) => "is a job kind's plugin and no guard; correct the name".into(),
    })
}
