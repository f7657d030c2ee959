//! Runs `phasegate`, kubectl and other programs.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use phasegate_testbed::Process;
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use super::{Rig, real};

/// Long enough for a command that compiles a plugin.
const DEADLINE: Duration = Duration::from_secs(900);

/// What a command that has ended left.
#[derive(Debug)]
#[must_use = "check it with ok() or failed()"]
pub struct Output {
    command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The stdout of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.code == Some(0), "{} gave {:?}:\n{}{}", self.command, self.code, self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        let text = self.ok();
        serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
    }

    /// The stderr of a command that must have refused: exit code 1, or 2 for its usage. A crash does not count.
    #[track_caller]
    pub fn failed(self) -> String {
        assert!(
            matches!(self.code, Some(1 | 2)),
            "{} gave {:?}:\n{}{}",
            self.command,
            self.code,
            self.stdout,
            self.stderr
        );
        self.stderr
    }
}

/// Whose programs a test runs.
#[derive(Clone, Copy)]
pub enum Release {
    Current,
    /// 0.1.0, in the tier `real_first_release`.
    First,
}

impl Release {
    /// It knows of no cluster, not even the developer's own.
    pub fn phasegate(self, arguments: &[&str]) -> Command {
        let mut command = match self {
            Self::Current => Command::new(env!("CARGO_BIN_EXE_phasegate")),
            Self::First => Command::new(real("first_release", "phasegate")),
        };
        command.args(arguments).env("KUBECONFIG", "/nonexistent/kubeconfig").env_remove("KUBERNETES_SERVICE_HOST");
        command.env("NO_COLOR", "1");
        command
    }

    pub fn agent(self) -> Command {
        match self {
            Self::Current => Command::new(env!("CARGO_BIN_EXE_phasegate-agent")),
            Self::First => self.phasegate(&["agent"]),
        }
    }
}

/// The binary under test.
pub fn phasegate(arguments: &[&str]) -> Command {
    Release::Current.phasegate(arguments)
}

/// Runs a command to its end, with `input` on its stdin.
pub async fn run(command: Command, input: impl AsRef<[u8]>) -> Output {
    let shown = format!("{:?} {:?}", command.get_program(), command.get_args().collect::<Vec<_>>());
    let mut command = tokio::process::Command::from(command);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {shown}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    // A command may exit without reading its input.
    let feed = async move { stdin.write_all(input.as_ref()).await.ok() };
    let finished = tokio::time::timeout(DEADLINE, async { tokio::join!(feed, child.wait_with_output()).1 }).await;
    let output = finished.unwrap_or_else(|_| panic!("{shown} still runs after {DEADLINE:?}")).unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Output { command: shown, code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Rig {
    /// `phasegate` as the cluster's administrator, not yet started.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_of(Release::Current, arguments)
    }

    fn command_of(&self, release: Release, arguments: &[&str]) -> Command {
        let mut command = release.phasegate(arguments);
        command.env("KUBECONFIG", self.cluster.kubeconfig());
        command
    }

    pub async fn phasegate(&self, arguments: &[&str]) -> Output {
        self.phasegate_of(Release::Current, arguments).await
    }

    pub async fn phasegate_of(&self, release: Release, arguments: &[&str]) -> Output {
        run(self.command_of(release, arguments), "").await
    }

    pub async fn kubectl(&self, arguments: &[&str]) -> Output {
        self.kubectl_with_input(arguments, "").await
    }

    pub async fn kubectl_with_input(&self, arguments: &[&str], input: &str) -> Output {
        let mut command = Command::new(self.cluster.kubectl().unwrap());
        command.args(arguments).env("KUBECONFIG", self.cluster.kubeconfig());
        command.env("KUBECACHEDIR", self.dir().join("kubectl-cache"));
        run(command, input).await
    }

    /// A `phasegate` command that keeps running, as administrator. It logs to `NAME.log`.
    pub fn spawn(&self, name: &str, arguments: &[&str]) -> Process {
        self.spawn_command(name, &mut self.command(arguments))
    }

    pub fn spawn_as(&self, name: &str, kubeconfig: &Path, arguments: &[&str]) -> Process {
        self.spawn_command(name, phasegate(arguments).env("KUBECONFIG", kubeconfig))
    }

    pub fn spawn_command(&self, name: &str, command: &mut Command) -> Process {
        let (log, mut logs) = (self.dir().join(format!("{name}.log")), self.logs.lock());
        if !logs.contains(&log) {
            logs.push(log.clone());
        }
        Process::spawn(name, command, log).unwrap()
    }
}
