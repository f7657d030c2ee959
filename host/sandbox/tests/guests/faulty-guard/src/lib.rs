//! A test guard, written with the SDK, that fails as its settings say.

use phasegate_sdk::{Context, Gate, Job, Level, Manifest, Passage, Plugin, Result, SourceRequest, Unread};
use serde::Deserialize;

pub struct FaultyGuard;
phasegate_sdk::export_guard!(FaultyGuard);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    fault: Option<Fault>,
    rejection: Option<String>,
    /// A source and a path. The guard closes its gate with the reply.
    fetch: Option<(String, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Fault {
    Panic,
    Loop,
}

impl Plugin for FaultyGuard {
    type Spec = Unread;
    type Status = Unread;
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest::new("faulty-guard", "1.0.0", "Fails as its settings say")
    }
}

impl Gate for FaultyGuard {
    fn reject_job(cx: &Context<Settings>, _job: &Job<Self>) -> Result<Option<String>> {
        Ok(cx.settings().rejection.clone())
    }

    fn can_downstream_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Passage> {
        cx.log(Level::Info, format!("asked about {}", job.metadata.name));
        if let Some((source, path)) = &cx.settings().fetch {
            let request = SourceRequest::new(source, path).parameter("tag", "a").parameter("tag", "b");
            return Ok(Passage::closed(format!("{:?}", cx.fetch(&request))));
        }
        match cx.settings().fault {
            Some(Fault::Panic) => panic!("the calendar is missing"),
            Some(Fault::Loop) => loop {
                std::hint::black_box(());
            },
            None => Ok(Passage::Open),
        }
    }
}
