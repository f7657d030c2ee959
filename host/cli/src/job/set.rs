//! `phasegate job set`.

use clap::ArgGroup;
use phasegate_api::yaml;
use phasegate_contract::{Amount, Duration, Ratio, Wave, Window};
use phasegate_ops::set::{Amendment, Changes, NewPolicy, Release};
use phasegate_ops::status::{WavePhase, WaveView};
use serde::de::DeserializeOwned;

use super::name::Target;
use super::render::waves;
use crate::text;
use crate::text::section;

#[derive(clap::Args)]
#[command(override_usage = "phasegate job set <KIND/NAME> <OPTIONS>")]
#[command(group(ArgGroup::new("change").required(true).multiple(true)))]
#[command(group(ArgGroup::new("limit").multiple(true)))]
pub struct Args {
    #[command(flatten)]
    pub job: Target,
    /// Tasks in flight at once, such as 5 or 10%
    #[arg(long, value_name = "AMOUNT", groups = ["change", "limit"])]
    concurrency: Option<Amount>,
    /// The share of nodes that may fail, such as 0.1 or 10%
    #[arg(long, value_name = "SHARE", groups = ["change", "limit"])]
    failure_tolerance: Option<Ratio>,
    /// How long the wave soaks, such as 10m
    #[arg(long, value_name = "TIME", requires = "wave", groups = ["change", "limit"])]
    soak: Option<Duration>,
    /// Set those limits for this wave, by its number in `job status`
    #[arg(long, value_name = "NUMBER", requires = "limit", conflicts_with = "waves")]
    wave: Option<u32>,
    /// The job's windows, as YAML: '[{start: "21:00", end: "05:00"}]', or '[]' for none
    #[arg(long, value_name = "YAML", value_parser = list::<Window>, group = "change")]
    windows: Option<List<Window>>,
    /// Waves in place of those that have not begun, as YAML: '[{nodes: 10%, soak: 1h}]', or '[]' for none
    #[arg(long, value_name = "YAML", value_parser = list::<Wave>, group = "change")]
    waves: Option<List<Wave>>,
    /// Put nodes back into service that the job has left broken, or holds because they never reported
    #[arg(long, value_name = "NODE", value_delimiter = ',', group = "change")]
    release: Vec<String>,
}

/// Under this name, clap takes the list as one value.
type List<T> = Vec<T>;

/// An empty text is more likely a shell variable that was not set than a wish for no windows.
fn list<T: DeserializeOwned>(text: &str) -> Result<List<T>, String> {
    if text.trim().is_empty() {
        return Err("it is empty; write [] for none".into());
    }
    yaml::one(text).map_err(|error| error.to_string())
}

impl Args {
    pub fn changes(&self) -> Changes {
        let Self { wave, concurrency, failure_tolerance, soak, .. } = *self;
        let (windows, waves) = (self.windows.clone(), self.waves.clone());
        let policy = Amendment { wave, concurrency, failure_tolerance, soak, windows, waves };
        Changes { policy, release: self.release.clone() }
    }
}

/// What has been changed, as indented lines.
pub fn report(policy: Option<&NewPolicy>, release: &[Release]) -> Vec<String> {
    let mut changes = policy.map(policy_changes).unwrap_or_default();
    let released: Vec<_> = release.iter().map(|release| &release.node).collect();
    changes.extend((!released.is_empty()).then(|| format!("it releases {}", text::names(&released))));
    let mut lines: Vec<String> = text::indent(changes).collect();
    if let Some(policy) = policy {
        section(&mut lines, "Waves", policy.asked.waves.as_ref().map(|_| waves(&policy.waves)).unwrap_or_default());
        section(&mut lines, "It now stops", policy.stops.iter().map(|why| text::line(why)).collect());
    }
    lines
}

fn policy_changes(NewPolicy { asked, waves, .. }: &NewPolicy) -> Vec<String> {
    let whose = asked.wave.map(|wave| format!(" of wave {wave}")).unwrap_or_default();
    let mut lines = Vec::new();
    let mut add = |key: &str, value: Option<String>, own: fn(&Wave) -> Option<String>| {
        let Some(value) = value else { return };
        lines.push(format!("the {key}{whose} is {value}"));
        let is_to_come = |wave: &&WaveView| matches!(wave.phase, WavePhase::Pending | WavePhase::Running);
        for WaveView { number, policy, .. } in waves.iter().filter(is_to_come).filter(|_| asked.wave.is_none()) {
            lines.extend(
                own(policy).map(|own| format!("  wave {number} keeps its own, {own}; --wave {number} sets that")),
            );
        }
    };
    add("concurrency", shown(asked.concurrency), |wave| shown(wave.concurrency));
    add("failure tolerance", shown(asked.failure_tolerance), |wave| shown(wave.failure_tolerance));
    add("soak", shown(asked.soak), |wave| shown(wave.soak));
    lines.extend(
        asked.windows.as_ref().map(|windows| format!("it has {} of its own", text::count(windows.len(), "window"))),
    );
    lines.extend(asked.waves.as_ref().map(|_| "the waves that had not begun are replaced".into()));
    lines
}

fn shown(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}
