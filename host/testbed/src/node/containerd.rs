//! A private containerd.

use std::ffi::OsStr;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::namespaces::{BRIDGE, NODE_ADDRESS, Namespaces, POD_RANGE};
use crate::{Process, Registry, Scratch};

const CNI_FOLDERS: [&str; 3] = ["/usr/lib/cni", "/opt/cni/bin", "/usr/libexec/cni"];

/// Control groups outlive the namespaces. runc names each after its container, and one can go only
/// once its processes have died.
const CLEAN_UP: &str = r#"
for task in "$1"/state/io.containerd.runtime.v2.task/*/*; do
  [ -d "$task" ] || continue
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    find /sys/fs/cgroup -depth -type d -name "${task##*/}" -exec rmdir {} + && break
    sleep 0.5
  done
done
"#;

pub struct Containerd {
    // Dropped in this order.
    daemon: Process,
    pub(super) namespaces: Namespaces,
    dir: Scratch,
}

impl Containerd {
    /// One that can pull from these registries, and from no others.
    pub async fn start(registries: &[&Registry]) -> Result<Self> {
        // Without pods, nothing pulls the sandbox image.
        Self::start_for_pods(registries, "localhost/pause:none", "").await
    }

    /// `prepare` is as for [`Namespaces::create`].
    pub(super) async fn start_for_pods(registries: &[&Registry], sandbox_image: &str, prepare: &str) -> Result<Self> {
        let program = phasegate_toolchain::on_path("containerd").context("containerd is not on PATH; install it")?;
        let dir = Scratch::with_clean_up(CLEAN_UP)?;
        let namespaces = Namespaces::create(dir.path(), prepare).await?;
        write_config(dir.path(), sandbox_image)?;
        let mut command = namespaces.command(program);
        let mut daemon =
            Process::spawn("containerd", command.arg("--config=config.toml"), dir.path().join("containerd.log"))?;
        let log = daemon.log_path().to_owned();
        daemon.wait_until(|| async { crate::tail(&log, usize::MAX).contains("Start streaming server") }).await?;
        let containerd = Self { daemon, namespaces, dir };
        registries.iter().try_for_each(|registry| containerd.expose(registry.address()))?;
        Ok(containerd)
    }

    /// The CRI socket.
    pub fn socket(&self) -> PathBuf {
        self.dir().join("containerd.sock")
    }

    /// The node's folder, which has the same path inside the node and outside.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn log(&self) -> String {
        self.daemon.log()
    }

    /// Makes a server on this machine's loopback answer at the same address on the node's.
    pub fn expose(&self, server: SocketAddr) -> Result<()> {
        self.namespaces.relay(server, server)
    }

    /// A command that runs on the node, where it can reach pods and sees the node's own `/run` and `/var/lib`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.namespaces.command(program)
    }

    /// The references of the images that it holds, according to `ctr`.
    pub async fn images(&self) -> Result<Vec<String>> {
        let mut ctr = tokio::process::Command::new("ctr");
        ctr.arg("--address").arg(self.socket()).args(["--namespace=k8s.io", "images", "list", "--quiet"]);
        let output = ctr.output().await.context("cannot run ctr")?;
        ensure!(output.status.success(), "ctr failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect())
    }
}

fn write_config(dir: &Path, sandbox_image: &str) -> Result<()> {
    let cni = CNI_FOLDERS.into_iter().find(|folder| Path::new(folder).join("bridge").exists());
    let cni = cni.context("the CNI plugins are missing; install containernetworking-plugins")?;
    let addresses =
        json!({"type": "host-local", "subnet": POD_RANGE, "gateway": NODE_ADDRESS, "routes": [{"dst": "0.0.0.0/0"}]});
    let bridge = json!({"type": "bridge", "bridge": BRIDGE, "isGateway": true, "ipam": addresses});
    fs::create_dir(dir.join("cni"))?;
    fs::write(
        dir.join("cni/pods.conflist"),
        json!({"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}).to_string(),
    )?;

    // A JSON string is a TOML string too.
    let [root, state, socket, networks, opt] =
        ["root", "state", "containerd.sock", "cni", "opt"].map(|name| json!(dir.join(name)));
    // With `disable_cgroup`, containers stay under the control group of whoever runs the tests.
    let config = format!(
        r#"version = 2
root = {root}
state = {state}
grpc.address = {socket}

[plugins."io.containerd.internal.v1.opt"]
path = {opt}

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox_image}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_cgroup = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{cni}"
conf_dir = {networks}
"#
    );
    Ok(fs::write(dir.join("config.toml"), config)?)
}
