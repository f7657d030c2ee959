//! A node that runs edgecore, with its files where `keadm join` puts them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::cloud::{CERTIFICATES, CloudCore, MESSAGES};
use super::release::Release;
use super::runtime_view;
use crate::background::Background;
use crate::node::namespaces::NODE_ADDRESS;
use crate::node::{Containerd, kubelet};
use crate::{Image, Registry};

const RUNTIME_SOCKET: &str = "runtime.sock";
const CONNECT_DEADLINE: Duration = Duration::from_secs(180);

/// keadm and edgecore write to fixed paths in `/etc`, `/usr/local/bin` and `/tmp`, so the node gets its own of each.
/// Its `/tmp` still holds its own folder.
const PREPARE: &str = r#"
mkdir -p bin /run/etc/changes /run/etc/work /run/tmp /run/systemd/system
mount --bind bin /usr/local/bin
mount -t overlay overlay -o lowerdir=/etc,upperdir=/run/etc/changes,workdir=/run/etc/work /etc
rm -rf /etc/kubeedge
mkdir -p /etc/kubeedge/config
mount -t tmpfs tmpfs /run/tmp
case "$PWD" in /tmp/*) mkdir -p "/run$PWD" && mount --bind "$PWD" "/run$PWD" ;; esac
mount --move /run/tmp /tmp
"#;

/// One task that edgecore has received from CloudHub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// The job's kind in lower case, such as `imageprepulljob`.
    pub kind: String,
    pub job: String,
    /// The action at which the node is to begin.
    pub action: String,
}

pub struct EdgeNode {
    // Dropped in this order.
    links: Mutex<Vec<Background>>,
    _runtime_view: Background,
    pub containerd: Containerd,
    /// The only registry that this node reaches.
    pub registry: Registry,
    /// The reference of [`Image::busybox`] in that registry.
    pub busybox: String,
    pub name: String,
    client: Client,
}

impl EdgeNode {
    pub const CONFIG: &str = "/etc/kubeedge/config/edgecore.yaml";
    pub const DATABASE: &str = "/var/lib/kubeedge/edgecore.db";

    /// Returns once the Node is Ready. edgecore gives it the labels `node-role.kubernetes.io/edge` and `…/agent`.
    pub async fn join(cloud: &CloudCore, name: &str, release: &Release) -> Result<Self> {
        let registry = Registry::start().await?;
        let busybox = registry.push("busybox:latest", &Image::busybox()?).await?.reference;
        let containerd = Containerd::start_for_pods(&[&registry], &busybox, PREPARE).await?;
        let _runtime_view = runtime_view::spawn(&containerd.dir().join(RUNTIME_SOCKET), &containerd.socket())?;
        let (name, client) = (name.into(), cloud.client.clone());
        let node = Self { links: Mutex::default(), _runtime_view, containerd, registry, busybox, name, client };
        for program in ["edgecore", "keadm"] {
            node.install(program, &release.program(program))?;
        }
        // keadm puts `sudo` before its commands, and everything here runs as root already.
        for (name, script) in [("systemctl", include_str!("systemctl.sh")), ("sudo", "#!/bin/sh\nexec \"$@\"\n")] {
            fs::write(node.program(name), script)?;
            fs::set_permissions(node.program(name), PermissionsExt::from_mode(0o755))?;
        }
        fs::write(node.path(Self::CONFIG), node.config(&cloud.token().await?).to_string())?;
        node.connect(cloud)?;
        node.start().await?;
        node.wait_until_connected().await?;
        Ok(node)
    }

    /// Copies a program into the node's `/usr/local/bin`.
    pub fn install(&self, name: &str, program: &Path) -> Result<()> {
        fs::copy(program, self.program(name)).map(drop).with_context(|| format!("cannot copy {}", program.display()))
    }

    /// Where this machine finds one of the node's files, such as [`Self::CONFIG`] or `/tmp/keadm.log`.
    pub fn path(&self, on_node: &str) -> PathBuf {
        self.containerd.namespaces.path(on_node)
    }

    /// Runs a program on the node, and returns its standard output if it succeeds.
    pub async fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let output = tokio::process::Command::from(self.containerd.command(program)).args(arguments).output().await?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{program} {} failed ({}): {said}", arguments.join(" "), output.status);
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// Starts edgecore unless it runs, and does not wait for it to connect.
    pub async fn start(&self) -> Result<()> {
        self.systemctl(&["start"]).await
    }

    /// Returns once edgecore has exited.
    pub async fn stop(&self) -> Result<()> {
        self.systemctl(&["stop"]).await
    }

    /// Suspends edgecore. CloudHub takes it for connected until it has been silent for 30 s.
    pub async fn freeze(&self) -> Result<()> {
        self.systemctl(&["kill", "--signal=STOP"]).await
    }

    pub async fn thaw(&self) -> Result<()> {
        self.systemctl(&["kill", "--signal=CONT"]).await
    }

    /// Cuts the node's connections to CloudHub, and refuses new ones. Both programs keep running.
    pub fn disconnect(&self) {
        self.links.lock().clear();
    }

    /// Lets the node reach CloudHub, after cutting the connections that it has.
    pub fn connect(&self, cloud: &CloudCore) -> Result<()> {
        self.disconnect();
        let link = |address| self.containerd.namespaces.relay_to(Some(&cloud.namespaces), address, address);
        *self.links.lock() = vec![link(MESSAGES)?, link(CERTIFICATES)?];
        Ok(())
    }

    /// Waits until the Node is Ready and its Lease is renewed, which only a connected edgecore does, every 10 s.
    pub async fn wait_until_connected(&self) -> Result<()> {
        let nodes = Api::<Node>::all(self.client.clone());
        let leases = Api::<Lease>::namespaced(self.client.clone(), "kube-node-lease");
        let renewal = async || anyhow::Ok(leases.get_opt(&self.name).await?.and_then(|lease| lease.spec?.renew_time));
        let (before, deadline) = (renewal().await?, Instant::now() + CONNECT_DEADLINE);
        while renewal().await? == before || !nodes.get_opt(&self.name).await?.is_some_and(kubelet::is_ready) {
            if Instant::now() > deadline {
                let log = crate::tail(&self.log_path(), 25);
                bail!("node {} has not connected after {CONNECT_DEADLINE:?}; edgecore's log ends:\n{log}", self.name);
            }
            tokio::time::sleep(Duration::from_millis(150)).await;
        }
        Ok(())
    }

    /// It holds what every edgecore that the unit started has printed.
    pub fn log_path(&self) -> PathBuf {
        self.containerd.dir().join("edgecore.log")
    }

    pub fn log(&self) -> String {
        crate::tail(&self.log_path(), usize::MAX)
    }

    /// Every task that edgecore has received, oldest first.
    pub fn deliveries(&self) -> Vec<Delivery> {
        self.log().lines().filter_map(delivery).collect()
    }

    /// The calls of `systemctl` that start or stop edgecore, by anyone, oldest first. Each is its verb.
    pub fn starts_and_stops(&self) -> Vec<String> {
        let calls = crate::tail(&self.containerd.dir().join("systemctl.log"), usize::MAX);
        let verbs = calls.lines().filter_map(|call| call.split(' ').next());
        verbs.filter(|verb| ["start", "stop", "restart"].contains(verb)).map(String::from).collect()
    }

    async fn systemctl(&self, arguments: &[&str]) -> Result<()> {
        self.run("/usr/local/bin/systemctl", &[arguments, &["edgecore"]].concat()).await.map(drop)
    }

    fn program(&self, name: &str) -> PathBuf {
        self.containerd.dir().join("bin").join(name)
    }

    fn config(&self, token: &str) -> Value {
        let mut kubelet = kubelet::config(&self.containerd);
        let endpoint = format!("unix://{}", self.containerd.dir().join(RUNTIME_SOCKET).display());
        // edged lacks some of a kubelet's keys, and would take an empty list for its default.
        let changes = json!({
            "apiVersion": null,
            "kind": null,
            "enableServer": null,
            "healthzPort": null,
            "enforceNodeAllocatable": ["none"],
            "containerRuntimeEndpoint": endpoint,
            "imageServiceEndpoint": endpoint,
        });
        json_patch::merge(&mut kubelet, &changes);
        json!({
            "apiVersion": "edgecore.config.kubeedge.io/v1alpha2",
            "kind": "EdgeCore",
            "modules": {
                "edged": {
                    "hostnameOverride": self.name,
                    "nodeIP": NODE_ADDRESS,
                    "podSandboxImage": self.busybox,
                    "tailoredKubeletConfig": kubelet,
                },
                "edgeHub": {
                    "token": token,
                    "httpServer": format!("https://{CERTIFICATES}"),
                    "websocket": {"server": MESSAGES},
                    // It waits two heartbeats before it connects again, which is 30 s by default.
                    "heartbeat": 2,
                },
                "eventBus": {"enable": false},
                "taskManager": {"enable": true},
            },
        })
    }
}

/// Reads a line of edgecore's task manager, whose resource is `GROUP/VERSION/KIND/JOB/node/NODE`.
fn delivery(line: &str) -> Option<Delivery> {
    let (_, fields) = line.split_once("\"receive the message\"")?;
    let field = |name: &str| fields.split_once(&format!(" {name}=\""))?.1.split('"').next();
    let mut parts = field("resource")?.strip_prefix("operations.kubeedge.io/")?.split('/').skip(1);
    Some(Delivery { kind: parts.next()?.into(), job: parts.next()?.into(), action: field("operation")?.into() })
}
