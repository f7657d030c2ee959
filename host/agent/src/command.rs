//! Running a program: no shell, a process group of its own, a time limit and bounded output.

use std::fmt;
use std::os::fd::OwnedFd;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use crate::Host;

pub(crate) const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
/// How much of the end of a program's output is kept.
const TAIL_BYTES: usize = 3072;
/// How much of the start of its standard output is kept.
pub(crate) const STDOUT_BYTES: usize = 8192;
/// The time between SIGTERM and SIGKILL.
const KILL_GRACE: Duration = Duration::from_secs(5);

/// Whether a custom action or an offered command may be called this.
pub(crate) fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// A program and its arguments.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Argv(Vec<String>);

impl Argv {
    pub(crate) fn new<const N: usize>(program: &str, arguments: [&str; N]) -> Self {
        Self([program].into_iter().chain(arguments).map(Into::into).collect())
    }

    pub(crate) fn mentions(&self, placeholder: &str) -> bool {
        self.0.iter().any(|word| word.contains(placeholder))
    }

    pub(crate) fn with(&self, placeholder: &str, value: &str) -> Self {
        Self(self.0.iter().map(|word| word.replace(placeholder, value)).collect())
    }

    /// Runs the program. An error means that it did not start, or did not end within `limit`.
    pub(crate) async fn run(&self, host: &Host, limit: Duration) -> Result<Output> {
        self.run_with(host, limit, |_| {}).await
    }

    /// As [`Self::run`], for a program that may stop the agent and must then go on.
    pub(crate) async fn run_beyond_exit(&self, host: &Host, limit: Duration) -> Result<Output> {
        self.run_with(host, limit, |running| running.outlives_agent = true).await
    }

    pub(crate) fn command(&self, host: &Host) -> Command {
        let mut command = host.command(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    async fn run_with(&self, host: &Host, limit: Duration, adjust: impl FnOnce(&mut Running)) -> Result<Output> {
        let mut running = Running::start(&mut self.command(host)).with_context(|| format!("cannot run {self}"))?;
        adjust(&mut running);
        let status = timeout(limit, running.wait(&[])).await;
        running.outlives_agent = false;
        let status = status.map_err(|_| anyhow!("{self} did not end within {} s", limit.as_secs_f32()))??;
        Ok(running.output(status))
    }

    /// Runs the program, and returns its standard output if it succeeds.
    pub(crate) async fn check(&self, host: &Host, limit: Duration) -> Result<String> {
        let output = self.run(host, limit).await?;
        ensure!(output.status.success(), "{self} {}", output.failure());
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// As [`Self::check`], for a program whose whole output is needed.
    pub(crate) async fn read_all(&self, max_bytes: usize, host: &Host, limit: Duration) -> Result<Vec<u8>> {
        let output = self.run_with(host, limit, |running| running.stdout_bytes = max_bytes).await?;
        ensure!(output.status.success(), "{self} {}", output.failure());
        ensure!(output.stdout.len() <= max_bytes, "{self} printed more than {max_bytes} bytes");
        Ok(output.stdout)
    }
}

impl TryFrom<Vec<String>> for Argv {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        if words.is_empty() { Err("a command needs a program, as in [systemctl, reboot]") } else { Ok(Self(words)) }
    }
}

impl fmt::Display for Argv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0.join(" "))
    }
}

pub(crate) struct Output {
    pub status: ExitStatus,
    /// The start of standard output. One byte more than [`STDOUT_BYTES`] shows that there was more.
    pub stdout: Vec<u8>,
    /// The end of both streams, in the order in which it was read.
    pub tail: String,
}

impl Output {
    pub fn failure(&self) -> String {
        format!("failed ({}){}", self.status, self.said())
    }

    pub fn said(&self) -> String {
        if self.tail.is_empty() { String::new() } else { format!(": {}", self.tail) }
    }
}

/// A running program. Dropping this before the program has ended kills its whole process group.
pub(crate) struct Running {
    child: Child,
    stdout: Vec<u8>,
    /// How much of the start of its standard output is kept.
    stdout_bytes: usize,
    tail: Vec<u8>,
    /// It is not killed when this is dropped.
    outlives_agent: bool,
}

impl Running {
    pub fn start(command: &mut Command) -> std::io::Result<Self> {
        Self::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// Gives the program one pipe for both streams, so that its output is read in the order in which it was written.
    pub fn start_with_one_stream(command: &mut Command) -> std::io::Result<Self> {
        let (reader, writer) = std::io::pipe()?;
        let reader = ChildStdout::from_std(OwnedFd::from(reader).into())?;
        let mut running = Self::spawn(command.stdout(writer.try_clone()?).stderr(writer))?;
        // The pipe ends only once our own copies of its writer are closed.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        running.child.stdout = Some(reader);
        Ok(running)
    }

    fn spawn(command: &mut Command) -> std::io::Result<Self> {
        let child = command.stdin(Stdio::piped()).process_group(0).spawn()?;
        Ok(Self { child, stdout: Vec::new(), stdout_bytes: STDOUT_BYTES, tail: Vec::new(), outlives_agent: false })
    }

    pub fn group(&self) -> Option<Group> {
        Group::led_by(self.child.id()?.try_into().ok()?)
    }

    /// Feeds the program and waits for it, but not for what it leaves running with its pipes open.
    pub async fn wait(&mut self, input: &[u8]) -> std::io::Result<ExitStatus> {
        let stdin = self.child.stdin.take();
        let mut feed = std::pin::pin!(async {
            if let Some(mut stdin) = stdin {
                // A program need not read its input.
                let _ = stdin.write_all(input).await;
            }
            std::future::pending::<()>().await;
        });
        let (mut stdout, mut stderr) = (self.child.stdout.take(), self.child.stderr.take());
        let mut read = std::pin::pin!(async {
            let (mut out, mut err) = (vec![0; 8192], vec![0; 8192]);
            while stdout.is_some() || stderr.is_some() {
                let chunk = tokio::select! {
                    chunk = next_chunk(&mut stdout, &mut out) => {
                        self.stdout.extend(chunk.iter().take(self.stdout_bytes + 1 - self.stdout.len()));
                        chunk
                    }
                    chunk = next_chunk(&mut stderr, &mut err) => chunk,
                };
                self.tail.extend(chunk);
                self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
                // A flood would otherwise use up each turn of the task, and its timeout would never be looked at.
                tokio::task::yield_now().await;
            }
        });
        let mut is_read = false;
        let status = loop {
            tokio::select! {
                status = self.child.wait() => break status?,
                () = &mut read, if !is_read => is_read = true,
                () = &mut feed => {}
            }
        };
        if !is_read {
            let _ = timeout(Duration::from_millis(200), read).await;
        }
        Ok(status)
    }

    /// Asks the group to end, and kills what is left of it when its leader has, or after a grace.
    pub async fn terminate(&mut self) -> std::io::Result<ExitStatus> {
        let leader = self.leader();
        signal(leader, Signal::TERM);
        let _ = timeout(KILL_GRACE, self.child.wait()).await;
        signal(leader, Signal::KILL);
        self.child.wait().await
    }

    pub fn output(mut self, status: ExitStatus) -> Output {
        let tail = String::from_utf8_lossy(&self.tail).replace(['\0', '\u{fffd}'], "?").trim().into();
        Output { status, stdout: std::mem::take(&mut self.stdout), tail }
    }

    /// The program's process ID. `None` once it has been waited for, as the ID may then be another process's.
    fn leader(&self) -> Option<Pid> {
        Pid::from_raw(self.child.id()?.try_into().ok()?)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        signal(self.leader().filter(|_| !self.outlives_agent), Signal::KILL);
    }
}

/// Reads from the pipe. At the pipe's end, sets it to `None`; a read of `None` never resolves.
async fn next_chunk<'a>(pipe: &mut Option<impl AsyncReadExt + Unpin>, buffer: &'a mut [u8]) -> &'a [u8] {
    let Some(open) = pipe else { return std::future::pending().await };
    let length = open.read(buffer).await.unwrap_or(0);
    if length == 0 {
        *pipe = None;
    }
    &buffer[..length]
}

fn signal(leader: Option<Pid>, signal: Signal) {
    if let Some(leader) = leader {
        // It fails only if the group has ended.
        let _ = kill_process_group(leader, signal);
    }
}

/// A process group, named so that no later process can be taken for its leader.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Group {
    leader: i32,
    start_ticks: u64,
    boot_id: String,
}

impl Group {
    fn led_by(leader: i32) -> Option<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{leader}/stat")).ok()?;
        let start_ticks = stat.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
        Some(Self { leader, start_ticks, boot_id: std::fs::read_to_string(BOOT_ID).ok()?.trim().into() })
    }

    /// Kills a group that an earlier agent left running.
    pub fn kill(&self) {
        if Self::led_by(self.leader).as_ref() == Some(self) {
            signal(Pid::from_raw(self.leader), Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn shell(script: &str, limit: Duration) -> Result<Output> {
        Argv::new("sh", ["-c", script]).run(&Host::default(), limit).await
    }

    #[tokio::test]
    async fn a_flood_of_output_is_cut_to_its_start_and_its_end() {
        let output = shell("seq 200000; exit 3", Duration::from_secs(60)).await.unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(3), STDOUT_BYTES + 1));
        assert!(output.stdout.starts_with(b"1\n2\n") && output.tail.ends_with("200000"));
        assert!(output.tail.len() <= TAIL_BYTES);
    }

    #[tokio::test]
    async fn a_daemon_that_keeps_the_pipes_does_not_hold_up_the_command() {
        let output = shell("sleep 100 & echo $!", Duration::from_secs(60)).await.unwrap();
        let daemon = Pid::from_raw(output.tail.parse().unwrap()).unwrap();
        rustix::process::kill_process(daemon, Signal::KILL).expect("the daemon outlives the command");
    }

    #[tokio::test]
    async fn one_stream_keeps_the_order_and_any_bytes_become_text() {
        let script = r"for i in 1 2 3; do printf o$i; printf e$i >&2; done; printf '\0\377'";
        let mut command = Argv::new("sh", ["-c", script]).command(&Host::default());
        let mut running = Running::start_with_one_stream(&mut command).unwrap();
        let status = running.wait(&[]).await.unwrap();
        assert_eq!(running.output(status).tail, "o1e1o2e2o3e3??");
    }

    #[tokio::test]
    async fn a_command_that_hangs_is_an_error() {
        let error = shell("sleep 100", Duration::from_millis(50)).await.err().unwrap();
        assert_eq!(error.to_string(), "`sh -c sleep 100` did not end within 0.05 s");
    }
}
