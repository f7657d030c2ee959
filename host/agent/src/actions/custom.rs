//! Executables that the node's administrator put in the actions folder.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::program::{End, Program};
use crate::Agent;
use crate::command::is_name;
use crate::protocol::{Attempt, Outcome};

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
    let name = attempt.action;
    let program = Program {
        name,
        command: agent.host.command(program),
        input: format!("{}\n", attempt.input),
        timeout: agent.config.action_timeout,
        is_repeatable: false,
        has_one_stream: false,
    };
    let (outcome, output) = match program.run(agent, attempt).await? {
        End::NotRun(outcome) => return Ok(outcome),
        End::Exited(output) if output.status.success() => {
            (Outcome { message: output.tail.clone(), ..Outcome::succeeded() }, output)
        }
        End::Exited(output) => (Outcome::failed(format!("{name} {}", output.failure())), output),
        End::Terminated(outcome, output) => (outcome, output),
    };
    Ok(outcome.with_output(serde_json::from_slice(&output.stdout).ok().filter(Value::is_object)))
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
