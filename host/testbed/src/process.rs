//! Child processes and folders that cannot outlive this process.
//!
//! Each has a watcher: a shell that waits for the end of a pipe which only we hold, and then cleans
//! up. The kernel closes that pipe however we die. A parent-death signal would not do: it follows
//! the spawning thread, and misses grandchildren.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

const POLL: Duration = Duration::from_millis(50);
/// Generous, as a busy machine may be starting several clusters.
const START_DEADLINE: Duration = Duration::from_secs(180);
const STOP_DEADLINE: Duration = Duration::from_secs(60);

/// Runs a script when it is dropped or this process dies.
#[derive(Debug)]
struct Watcher(Child);

impl Watcher {
    /// The shell leads a new process group, out of reach of the terminal's Ctrl-C.
    fn spawn(script: &str, arguments: &[&OsStr]) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("trap '' HUP INT TERM; read -r _; {script}")).arg("phasegate-watcher");
        shell.args(arguments).process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.spawn().map(Self).context("cannot start /bin/sh")
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}

/// A private temporary folder that is removed even after kill -9.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _watcher: Watcher,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::with_clean_up("")
    }

    /// `script` runs just before the removal, with the folder in `$1`.
    pub(crate) fn with_clean_up(script: &str) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        let dir = builder.prefix("phasegate-").permissions(std::fs::Permissions::from_mode(0o700)).tempdir();
        let dir = dir.context("cannot create a temporary folder")?;
        // Processes that die with us may still be writing at the first attempt.
        let remove = r#"for _ in 1 2 3 4 5; do rm -rf -- "$1" && break; sleep 1; done"#;
        let watcher = Watcher::spawn(&format!("{script}\n{remove}"), &[dir.path().as_os_str()])?;
        Ok(Self { path: dir.keep(), _watcher: watcher })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// A child whose output goes to a log file. Dropping this kills it and the rest of its process group.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Child,
    log: PathBuf,
    _watcher: Watcher,
}

impl Process {
    /// Appends the command's stdout and stderr to `log`.
    pub fn spawn(name: &str, command: &mut Command, log: impl Into<PathBuf>) -> Result<Self> {
        let log = log.into();
        let file = File::options().create(true).append(true).open(&log);
        let file = file.with_context(|| format!("cannot write {}", log.display()))?;
        let watcher = Watcher::spawn("kill -s KILL 0", &[])?;
        command.process_group(watcher.0.id().try_into()?).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { name: name.into(), child, log, _watcher: watcher })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// For a program in a node's namespaces, where [`id`](Self::id) is that of the `nsenter` which waits for it.
    pub fn program_id(&self) -> Result<u32> {
        let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.id()))?;
        children.trim().parse().with_context(|| format!("{} has not just one child", self.name))
    }

    pub fn log_path(&self) -> &Path {
        &self.log
    }

    /// All that it has printed, after what earlier processes wrote to the same file.
    pub fn log(&self) -> String {
        tail(&self.log, usize::MAX)
    }

    /// How the process ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// An error, with the end of the log, if it has exited.
    pub fn check_running(&mut self) -> Result<()> {
        match self.exit_status() {
            Some(status) => bail!("{} stopped ({status}); its log ends:\n{}", self.name, tail(&self.log, 15)),
            None => Ok(()),
        }
    }

    /// Waits until `is_ready`, and fails at once if the process exits first.
    pub async fn wait_until<F: Future<Output = bool>>(&mut self, mut is_ready: impl FnMut() -> F) -> Result<()> {
        let deadline = Instant::now() + START_DEADLINE;
        while !is_ready().await {
            self.check_running()?;
            if Instant::now() > deadline {
                bail!("{} is not ready after {START_DEADLINE:?}; its log ends:\n{}", self.name, tail(&self.log, 15));
            }
            tokio::time::sleep(POLL * 3).await;
        }
        Ok(())
    }

    /// Waits until something accepts connections on `port`.
    pub async fn wait_for_port(&mut self, port: &crate::Port) -> Result<()> {
        self.wait_until(|| async { tokio::net::TcpStream::connect(port.address()).await.is_ok() }).await
    }

    /// Signals the process alone. Does nothing once it has exited.
    pub fn signal(&mut self, signal: Signal) {
        if self.exit_status().is_none() {
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
    }

    /// kill -9, and waits. Its own children live until this value is dropped.
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.child.wait();
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::TERM);
        self.wait().await
    }

    /// Waits up to a minute for the exit.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        let deadline = Instant::now() + STOP_DEADLINE;
        while Instant::now() < deadline {
            if let Some(status) = self.exit_status() {
                return Ok(status);
            }
            tokio::time::sleep(POLL).await;
        }
        bail!("{} still runs after {STOP_DEADLINE:?}; its log ends:\n{}", self.name, tail(&self.log, 15))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The last lines of a log file. A missing file has none.
pub fn tail(log: &Path, lines: usize) -> String {
    let bytes = std::fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.lines().skip(text.lines().count().saturating_sub(lines)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, dir: &Scratch) -> Process {
        Process::spawn("sh", Command::new("sh").args(["-c", script]), dir.path().join("log")).unwrap()
    }

    #[tokio::test]
    async fn dropping_a_process_ends_its_children_too() {
        let dir = Scratch::new().unwrap();
        let mut parent = shell("sleep 600 & echo $!; wait", &dir);
        let log = parent.log_path().to_owned();
        parent.wait_until(|| async { !tail(&log, 1).is_empty() }).await.unwrap();
        let command_line = format!("/proc/{}/cmdline", parent.log());
        let runs = || std::fs::read(&command_line).is_ok_and(|words| !words.is_empty());
        parent.wait_until(|| async { runs() }).await.unwrap();
        drop(parent);
        shell("sleep 600", &dir).wait_until(|| async { !runs() }).await.unwrap();
    }

    #[tokio::test]
    async fn a_process_outlives_the_thread_that_started_it() {
        let dir = Scratch::new().unwrap();
        let mut process = std::thread::scope(|scope| scope.spawn(|| shell("sleep 0.3", &dir)).join().unwrap());
        assert!(process.wait().await.unwrap().success());
    }

    #[tokio::test]
    async fn a_server_that_exits_early_is_reported_with_its_last_words() {
        let dir = Scratch::new().unwrap();
        let error = shell("echo bad flag >&2; exit 3", &dir).wait_until(|| async { false }).await.unwrap_err();
        assert_eq!(error.to_string(), "sh stopped (exit status: 3); its log ends:\nbad flag");
    }
}
