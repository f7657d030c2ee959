//! The demo's nodes. Each is a folder with a running service and the agent that manages it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use phasegate_api::yaml;
use phasegate_oci::layout;
use phasegate_testbed::{Cluster, Process, nodes};
use serde_json::json;

use super::commands::{phasegate, run_to_end};

pub const OLD_VERSION: &str = "v1.20.0";
/// Its config has a key that the new version does not take.
pub const FAULTY: &str = "edge-2";
/// It has [`PINNED_LABEL`], for which a rule skips it.
pub const PINNED: &str = "edge-8";
pub const PINNED_LABEL: &str = "example.com/pinned";
const SIZE: usize = 8;
/// The nodes from this position on do not finish their restart until [`Node::finish_restart`].
const FIRST_SLOW: usize = 4;
const IN_IMAGE: &str = "/usr/local/bin/beacon";

pub struct Node {
    pub name: String,
    agent: Process,
    service: Process,
    folder: PathBuf,
}

fn beacon(version: &str) -> String {
    include_str!("beacon.sh").replace("@VERSION@", version)
}

/// Writes the new version's image, then registers and starts every node.
pub async fn start(cluster: &Cluster, new_version: &str) -> Result<Vec<Node>> {
    let image = cluster.dir().join("image");
    layout::Writer::create(&image)?.add_executable(new_version, IN_IMAGE, beacon(new_version).as_bytes())?;
    let names = || (1..=SIZE).map(|number| format!("edge-{number}"));
    let node = |name: String| {
        let labels =
            [("node-role.kubernetes.io/edge", "")].into_iter().chain((name == PINNED).then_some((PINNED_LABEL, "")));
        nodes::ready(&name, &labels.collect::<Vec<_>>())
    };
    nodes::create(&cluster.client(), names().map(node)).await?;
    let start = |(position, name)| Node::start(cluster, name, &image, position >= FIRST_SLOW);
    futures::future::try_join_all(names().enumerate().map(start)).await
}

impl Node {
    async fn start(cluster: &Cluster, name: String, image: &Path, is_slow: bool) -> Result<Self> {
        let folder = cluster.dir().join("nodes").join(&name);
        let file = |name: &str| folder.join(name);
        fs::create_dir_all(&folder)?;
        for (name, script) in [("beacon", beacon(OLD_VERSION).as_str()), ("beaconctl", include_str!("beaconctl.sh"))] {
            fs::write(file(name), script)?;
            fs::set_permissions(file(name), PermissionsExt::from_mode(0o755))?;
        }
        fs::write(file("config.yaml"), format!("site: {name}\nlegacyMode: {}\n", name == FAULTY))?;
        if is_slow {
            fs::write(file("slow"), "")?;
        }
        let control = |verb: &str| json!([file("beaconctl"), verb]);
        let profile = json!({
            "binary": file("beacon"), "binaryInImage": IN_IMAGE, "config": file("config.yaml"),
            "restart": control("restart"), "pid": control("pid"), "version": control("version"), "health": control("health"),
            "healthTimeout": "3s", "stableFor": "2s",
        });
        let config = json!({
            "node": name, "stateDir": file("state"), "profile": file("profile.yaml"), "actionsDir": file("actions"),
            "mirrors": [{"prefix": "kubeedge/installation-package", "layout": image}],
            // All the nodes share this machine, which may well be busy or nearly full.
            "maxUsagePercent": {"cpu": 100, "mem": 100, "disk": 100},
            "reboot": {"command": ["false"]},
        });
        fs::write(file("profile.yaml"), yaml::to_string(&profile))?;
        fs::write(file("agent.yaml"), yaml::to_string(&config))?;

        let mut service =
            Process::spawn("beacon", Command::new(file("beaconctl")).arg("supervise"), file("beacon.log"))?;
        service.wait_until(|| async { file("pid").exists() }).await?;
        let mut enroll = phasegate(cluster.kubeconfig())?;
        enroll.args(["agent", "enroll", &name, "--out"]).arg(file("identity"));
        run_to_end(enroll).await?;
        let mut agent = phasegate(&file("identity/kubeconfig"))?;
        agent.args(["agent", "--node", &name, "--config"]).arg(file("agent.yaml"));
        let agent = Process::spawn(&format!("the agent of {name}"), &mut agent, file("agent.log"))?;
        Ok(Self { name, agent, service, folder })
    }

    pub fn finish_restart(&self) {
        let _ = fs::remove_file(self.folder.join("slow"));
    }

    pub fn check_running(&mut self) -> Result<()> {
        self.agent.check_running().and_then(|()| self.service.check_running())
    }

    /// Asks the service itself, not its agent.
    pub async fn check_serves(&self, version: &str) -> Result<()> {
        let ask = |verb| {
            let mut command = Command::new(self.folder.join("beaconctl"));
            command.arg(verb);
            run_to_end(command)
        };
        let answer = ask("version").await?;
        ensure!(answer.trim() == format!("beacon {version}"), "{} runs {}, not {version}", self.name, answer.trim());
        ask("health").await.map(drop)
    }
}
