//! A guard that holds jobs during a change freeze.

use phasegate_sdk::{Context, Gate, Job, Manifest, Passage, Plugin, Result, Timestamp, Unread};
use serde::Deserialize;

pub struct ChangeFreeze;
phasegate_sdk::export_guard!(ChangeFreeze);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    freezes: Vec<Freeze>,
    /// Jobs with this label set to `true` run during a freeze.
    exempt_label: String,
}

/// Without `from` it has begun, and without `until` it lasts until the settings change.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Freeze {
    reason: String,
    from: Option<Timestamp>,
    until: Option<Timestamp>,
}

impl Plugin for ChangeFreeze {
    type Spec = Unread;
    type Status = Unread;
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest::new("change-freeze", env!("CARGO_PKG_VERSION"), "Holds jobs during a change freeze")
    }
}

impl Gate for ChangeFreeze {
    fn can_downstream_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Passage> {
        let Settings { freezes, exempt_label } = cx.settings();
        let is_on = |freeze: &&Freeze| {
            freeze.from.is_none_or(|from| from <= cx.now()) && freeze.until.is_none_or(|until| cx.now() < until)
        };
        Ok(match freezes.iter().find(is_on) {
            _ if job.label(exempt_label) == Some("true") => Passage::Open,
            Some(Freeze { reason, until: Some(until), .. }) => Passage::closed_until(reason, *until),
            Some(Freeze { reason, .. }) => Passage::closed(reason),
            None => Passage::Open,
        })
    }
}

#[cfg(test)]
mod tests {
    use phasegate_sdk::json;
    use phasegate_sdk::testing::Scene;

    use super::*;

    #[test]
    fn a_freeze_holds_all_but_exempt_jobs_until_it_ends() {
        let mut scene = Scene::default();
        let until = Timestamp::from_second(scene.now.as_second() + 60).unwrap();
        scene.settings = json!({"freezes": [{"reason": "audit", "until": until}], "exemptLabel": "urgent"});
        let job = scene.add(json!({"kind": "Job", "metadata": {"name": "usual"}}));
        let urgent = scene.add(json!({"kind": "Job", "metadata": {"name": "fix", "labels": {"urgent": "true"}}}));

        assert_eq!(scene.passage::<ChangeFreeze>(&job), Ok(Passage::closed_until("audit", until)));
        assert_eq!(scene.passage::<ChangeFreeze>(&urgent), Ok(Passage::Open));
        scene.advance_seconds(60);
        assert_eq!(scene.passage::<ChangeFreeze>(&job), Ok(Passage::Open));
    }
}
