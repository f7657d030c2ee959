//! Executables that the node's administrator put in the actions folder.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use futures::FutureExt;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Agent;
use crate::command::{Group, Running, STDOUT_BYTES};
use crate::protocol::{Attempt, Outcome};

/// The most that an action's Secrets may hold. Linux allows 128 KiB in one environment variable.
const MAX_SECRET_BYTES: usize = 120 << 10;
/// The shortest Secret value that is hidden in output. Hiding shorter ones would garble ordinary words.
const MIN_HIDDEN_BYTES: usize = 4;

#[derive(Serialize, Deserialize)]
struct Note {
    group: Option<Group>,
}

fn is_name(action: &str) -> bool {
    action.starts_with(|c: char| c.is_ascii_alphanumeric())
        && action.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// Finds the action's executable, and returns its path as the node sees it.
pub(super) fn find(agent: &Agent, action: &str) -> Result<PathBuf> {
    let folder = &agent.config.actions_dir;
    let name = std::path::absolute(folder.join(action))?;
    let file = agent.host.path(&name);
    if !is_name(action) || !file.is_file() {
        bail!("unknown action {action:?}: it is not built in, and not in {}", folder.display());
    }
    ensure!(file.metadata()?.permissions().mode() & 0o111 != 0, "{} is not executable; chmod +x it", name.display());
    for path in [file, agent.host.path(folder)] {
        let is_open = path.metadata()?.permissions().mode() & 0o002 != 0;
        ensure!(!is_open, "anyone may write to {}; chmod o-w it", agent.host.name_of(&path).display());
    }
    Ok(name)
}

pub(super) async fn run(agent: &Agent, program: &Path, attempt: &Attempt<'_>) -> Result<Outcome> {
    let action = attempt.action;
    if let Some(Note { group }) = attempt.earlier_note() {
        // The node is about to be released, so nothing of this step may go on.
        group.iter().for_each(Group::kill);
        return Ok(Outcome::unknown(format!("the agent was interrupted while {action} ran, and does not repeat it")));
    }
    let secrets = Secrets::read(agent, attempt).await?;
    if let Some(stopped) = attempt.stopped().now_or_never() {
        return Ok(stopped);
    }
    let mut command = agent.host.command(program);
    command.current_dir("/").envs([
        ("PHASEGATE_NODE", &agent.config.node),
        ("PHASEGATE_JOB", &attempt.task.spec.job.name),
        ("PHASEGATE_JOB_UID", &attempt.task.spec.job.uid),
        ("PHASEGATE_TASK", &attempt.task.name_any()),
        ("PHASEGATE_STEP", &attempt.step.name),
        ("PHASEGATE_SECRETS", &secrets.to_json()?),
    ]);
    attempt.note(&Note { group: None }).context("cannot write the journal")?;
    let mut running = Running::start(&mut command).with_context(|| format!("cannot run {}", program.display()))?;
    // The note only lets a restarted agent kill the program. Without it, a crash still leaves the step Unknown.
    let _ = attempt.note(&Note { group: running.group() });

    let (input, limit) = (format!("{}\n", attempt.input), agent.config.action_timeout);
    let ended = tokio::select! {
        biased;
        status = running.wait(input.as_bytes()) => Ok(status?),
        stopped = attempt.stopped() => Err(stopped.message),
        () = tokio::time::sleep(limit.to_std()) => Err(format!("{action} did not end within {limit}")),
    };
    let status = match &ended {
        Ok(status) => *status,
        Err(_) => running.terminate().await?,
    };
    let mut output = running.output(status);
    output.tail = secrets.hide(&output.tail);
    let printed = (output.stdout.len() <= STDOUT_BYTES).then(|| secrets.hide(&String::from_utf8_lossy(&output.stdout)));
    let printed = printed.and_then(|printed| serde_json::from_str(&printed).ok()).filter(Value::is_object);
    let outcome = match ended {
        Ok(status) if status.success() => Outcome { message: output.tail, ..Outcome::succeeded() },
        Ok(_) => Outcome::failed(format!("{action} {}", output.failure())),
        Err(why) => Outcome::failed(format!("{why}{}", output.said())),
    };
    Ok(outcome.with_output(printed))
}

/// The values of a step's Secrets, by `NAMESPACE/NAME` and then by key.
struct Secrets(BTreeMap<String, BTreeMap<String, String>>);

impl Secrets {
    async fn read(agent: &Agent, attempt: &Attempt<'_>) -> Result<Self> {
        let mut secrets = BTreeMap::new();
        for name in attempt.secrets {
            let text = |(key, value): (String, Vec<u8>)| {
                let value =
                    String::from_utf8(value).ok().with_context(|| format!("{key} in Secret {name} is not text"))?;
                Ok((key, value))
            };
            secrets.insert(name.to_string(), agent.secret(name).await?.into_iter().map(text).collect::<Result<_>>()?);
        }
        Ok(Self(secrets))
    }

    fn to_json(&self) -> Result<String> {
        let json = serde_json::to_string(&self.0)?;
        ensure!(json.len() <= MAX_SECRET_BYTES, "the step's Secrets are over the limit of {MAX_SECRET_BYTES} bytes");
        Ok(json)
    }

    /// Every agent can read every task, so a value that the action prints, as it is or as JSON, is taken out.
    fn hide(&self, text: &str) -> String {
        let lines = self.0.values().flat_map(BTreeMap::values).flat_map(|value| value.lines()).map(str::trim);
        let mut lines: Vec<_> = lines.filter(|line| line.len() >= MIN_HIDDEN_BYTES).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        lines.into_iter().fold(text.into(), |text, line| {
            let quoted = Value::from(line).to_string();
            text.replace(&quoted[1..quoted.len() - 1], "***").replace(line, "***")
        })
    }
}

#[cfg(test)]
mod tests {
    use phasegate_contract::actions::BUILT_IN;

    /// A built-in action wins over a custom one of its name, so a new one would change what a node's jobs run.
    #[test]
    fn only_the_built_in_actions_of_the_first_release_have_names_that_a_custom_one_could_have() {
        let first = ["check", "fetch", "confirm", "backup", "upgrade", "rollback", "pull", "update-config", "reboot"];
        assert_eq!(Vec::from_iter(BUILT_IN.iter().copied().filter(|action| super::is_name(action))), first);
    }
}
