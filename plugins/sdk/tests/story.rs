//! A story must find the mistakes that it is there for. Each plugin here has one, but for the first.

use phasegate_sdk::testing::{Change, Scene, Story, World, explore};
use phasegate_sdk::{
    Context, Decision, Duration, Job, JobKind, Kind, Manifest, NoSettings, Object, Phases, Plugin, Query, Result,
    Timestamp, Unread, Value, json,
};
use serde::{Deserialize, Serialize};

const NONE: u8 = 0;
const FORGETS_TO_WAKE: u8 = 1;
const STATUS_BEFORE_THE_WORK: u8 = 2;
const TRUSTS_THE_CACHE: u8 = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Status {
    phase: String,
    due: Option<Timestamp>,
}

/// Makes one Receipt, waits a minute, and ends. It also gives back the Loans that are not in use.
struct Errand<const MISTAKE: u8>;

impl<const MISTAKE: u8> Plugin for Errand<MISTAKE> {
    type Spec = Unread;
    type Status = Status;
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let kind = JobKind::new(Kind::new("example.com/v1", "Errand"));
        Manifest::new("errand", "1", "").serves(kind.transition("", &["Waiting"]).transition("Waiting", &["Done"]))
    }
}

impl<const MISTAKE: u8> Phases for Errand<MISTAKE> {
    fn handle_phase(cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Decision> {
        let mut decision = Decision::default();
        let has_receipt = cx.get::<Object>(&Kind::new("v1", "Receipt"), None, "r")?.is_some();
        let waiting = Status { phase: "Waiting".into(), due: Some(Duration::from_secs(60).after(cx.now())) };
        match job.status.due {
            None if has_receipt => decision.set_status(&waiting),
            None if MISTAKE == STATUS_BEFORE_THE_WORK => decision.set_status(&waiting).create(named("Receipt", "r")),
            None => decision.create(named("Receipt", "r")),
            Some(due) if due <= cx.now() => decision.set_status(&Status { phase: "Done".into(), due: Some(due) }),
            Some(_) if MISTAKE == FORGETS_TO_WAKE => &mut decision,
            Some(due) => decision.wake_at(due),
        };
        for loan in cx.list::<Object>(&Query::all(Kind::new("v1", "Loan")))? {
            let mut target = loan.reference();
            if MISTAKE == TRUSTS_THE_CACHE {
                target.resource_version.clear();
            }
            if loan.label("in-use").is_none() {
                decision.delete(target);
            }
        }
        Ok(decision)
    }
}

fn named(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}})
}

impl<const MISTAKE: u8> Story for Errand<MISTAKE> {
    fn begin(world: &mut World) -> Self {
        world.serve::<Self>(json!({}));
        world.scene.add(named("Errand", "e"));
        Self
    }

    fn disturb(&mut self, world: &mut World) {
        match world.scene.find("Loan", "l").clone() {
            Value::Null => drop(world.scene.add(named("Loan", "l"))),
            loan => {
                world.scene.patch(&phasegate_sdk::ObjectRef::of(&loan), json!({"metadata": {"labels": {"in-use": ""}}}))
            }
        }
    }

    fn check(&mut self, _: &Scene, change: &Change) {
        assert!(!change.is_deletion() || change.before["metadata"]["labels"].is_null(), "a loan in use was deleted");
    }

    fn check_end(&mut self, scene: &Scene) {
        assert_eq!(scene.find("Errand", "e")["status"]["phase"], "Done", "the errand hangs");
        assert_eq!(scene.all("Receipt").len(), 1, "the work was lost");
    }
}

#[test]
fn a_sound_plugin_passes() {
    explore::<Errand<NONE>>(0..300);
}

#[test]
#[should_panic(expected = "the errand hangs")]
fn a_forgotten_wake_is_found() {
    explore::<Errand<FORGETS_TO_WAKE>>(0..300);
}

#[test]
#[should_panic(expected = "the work was lost")]
fn work_that_a_crash_or_a_refusal_drops_is_found() {
    explore::<Errand<STATUS_BEFORE_THE_WORK>>(0..300);
}

#[test]
#[should_panic(expected = "a loan in use was deleted")]
fn a_write_on_a_stale_read_is_found() {
    explore::<Errand<TRUSTS_THE_CACHE>>(0..300);
}
