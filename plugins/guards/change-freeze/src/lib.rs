//! A guard that holds jobs during a change freeze.

mod settings;

use phasegate_sdk::{Context, Gate, Job, Manifest, Passage, Plugin, Result, Unread};

use self::settings::{Freeze, Settings};

pub struct ChangeFreeze;
phasegate_sdk::export_guard!(ChangeFreeze);

impl Plugin for ChangeFreeze {
    type Spec = Unread;
    type Status = Unread;
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest::new("change-freeze", env!("CARGO_PKG_VERSION"), "Holds jobs during a change freeze")
    }

    fn check_settings(settings: &Settings) -> Result<()> {
        settings.check()
    }
}

impl Gate for ChangeFreeze {
    fn can_downstream_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Passage> {
        let settings = cx.settings();
        Ok(match settings.freezes().iter().find(|freeze| freeze.is_on(cx.now())) {
            _ if settings.exempt_label().is_some_and(|label| job.label(label) == Some("true")) => Passage::Open,
            Some(Freeze { reason, until: Some(until), .. }) => Passage::closed_until(reason, *until),
            Some(Freeze { reason, .. }) => Passage::closed(reason),
            None => Passage::Open,
        })
    }
}

#[cfg(test)]
mod tests {
    use phasegate_sdk::testing::Scene;
    use phasegate_sdk::{Timestamp, json};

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
