//! The local cluster itself, and `phasegate dev cluster`.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use k8s_openapi::api::core::v1::{Namespace, Node};
use kube::Api;
use phasegate_cluster::{Connection, status_code};
use phasegate_testbed::{Process, Scratch};
use phasegate_toolchain::Program;
use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Rig, Setup, eventually, phasegate, run};

const NOBODY: u32 = 65534;

#[tokio::test]
async fn the_cluster_enforces_roles_records_writes_and_keeps_its_data_over_a_restart() {
    let rig = Rig::with(Setup { audit: true, ..Setup::default() }).await;
    let history = rig.record("Node").await;
    rig.simulated_nodes("edge", 3, &[("zone", "a")]).await;
    rig.delete("Node", "edge-2").await;
    rig.patch("nodes", "edge-0", json!({"metadata": {"labels": {"zone": "b"}}})).await;
    assert_eq!(history.most_at_once(|_| true).await, 3);
    assert_eq!(history.values("edge-0", "/metadata/labels/zone").await, ["a", "b"]);
    let writes = rig.cluster.writes().unwrap();
    assert_eq!(writes.iter().filter(|write| write.resource == "nodes" && write.verb == "create").count(), 3);

    rig.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: visitor}}").await;
    let visitor = Connection::to(rig.cluster.kubeconfig_for("default", "visitor").await.unwrap());
    let refusal = Api::<Node>::all(visitor.client().await.unwrap()).get("edge-0").await.unwrap_err();
    assert_eq!(status_code(&refusal), Some(403));

    rig.cluster.start_api_server().await.unwrap();
    rig.set_node_ready("edge-1", false).await;
    let table = rig.kubectl(&["get", "nodes", "--no-headers"]).await.ok();
    let states: Vec<_> = table.lines().filter_map(|line| line.split_whitespace().nth(1)).collect();
    assert_eq!(states, ["Ready", "NotReady"]);
    assert_eq!(history.values("edge-1", "/status/conditions/0/status").await, ["True", "False"]);
}

#[tokio::test]
async fn dev_cluster_leaves_nothing_behind_after_ctrl_c() {
    let dir = Scratch::new().unwrap();
    let mut dev = start_dev_cluster(phasegate(&[]), dir.path()).await;
    dev.signal(Signal::INT);
    assert!(dev.wait().await.unwrap().success());
    assert_eq!(leftovers(dir.path()), Vec::<PathBuf>::new());
}

#[tokio::test]
async fn dev_cluster_needs_no_root_and_leaves_nothing_behind_after_kill_9() {
    let dir = Scratch::new().unwrap();
    let command = if rustix::process::geteuid().is_root() { as_nobody(dir.path()) } else { phasegate(&[]) };
    let mut dev = start_dev_cluster(command, dir.path()).await;
    dev.kill();
    let poll = async || match &leftovers(dir.path())[..] {
        [] => Ok(()),
        left => Err(format!("{left:?}")),
    };
    eventually("the servers and their folder to go", poll).await;
}

#[tokio::test]
async fn dev_cluster_does_not_overwrite_another_kubeconfig() {
    let (dir, content) = (Scratch::new().unwrap(), "clusters: [{name: production}]\n");
    let path = dir.path().join("config");
    std::fs::write(&path, content).unwrap();
    let message = run(phasegate(&["dev", "cluster", "--kubeconfig", path.to_str().unwrap()]), "").await.failed();
    assert!(message.contains("is not a dev cluster's"), "{message}");
    assert_eq!(std::fs::read_to_string(path).unwrap(), content);
}

/// Starts it with its temporary files under `dir/tmp`, and checks that it serves.
async fn start_dev_cluster(mut command: Command, dir: &Path) -> Process {
    let (kubeconfig, temporary) = (dir.join("kubeconfig"), dir.join("tmp"));
    std::fs::create_dir(&temporary).expect("a new folder");
    std::fs::set_permissions(&temporary, PermissionsExt::from_mode(0o777)).expect("our folder");
    command.args(["dev", "cluster", "--kubeconfig"]).arg(&kubeconfig).env("TMPDIR", &temporary);
    let mut dev = Process::spawn("dev cluster", &mut command, dir.join("log")).expect("the binary");
    let printed = || phasegate_testbed::tail(&dir.join("log"), 1) == kubeconfig.to_string_lossy();
    dev.wait_until(|| async { printed() }).await.expect("a cluster");
    let client = Connection::to(kubeconfig).client().await.expect("a kubeconfig");
    Api::<Namespace>::all(client).get("default").await.expect("an API server");
    assert_eq!(leftovers(dir).len(), 4, "three servers and their folder");
    dev
}

/// The folders under `dir/tmp`, and the programs that run in them.
fn leftovers(dir: &Path) -> Vec<PathBuf> {
    let entries = |dir: &Path| std::fs::read_dir(dir).expect("a folder").flatten().map(|entry| entry.path());
    let runs_here = |process: &PathBuf| process.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(dir));
    let programs = entries(Path::new("/proc")).filter(runs_here).filter_map(|path| path.join("exe").read_link().ok());
    programs.chain(entries(&dir.join("tmp"))).collect()
}

/// Root's home is closed to others, so the programs are put into `dir`.
fn as_nobody(dir: &Path) -> Command {
    let programs = [Program::Etcd, Program::ApiServer, Program::ControllerManager, Program::Kubectl];
    let programs = programs.map(|program| program.find().expect("the cluster's programs"));
    for from in programs.into_iter().chain([env!("CARGO_BIN_EXE_phasegate").into()]) {
        let to = dir.join(from.file_name().expect("a file"));
        let from = from.canonicalize().expect("a file");
        std::fs::hard_link(&from, &to).or_else(|_| std::fs::copy(&from, &to).map(drop)).expect("a copy");
    }
    std::os::unix::fs::chown(dir, Some(NOBODY), Some(NOBODY)).expect("our folder");
    let mut command = Command::new(dir.join("phasegate"));
    command.env_clear().env("PATH", "/usr/bin:/bin").env("KUBEBUILDER_ASSETS", dir);
    command.current_dir("/").uid(NOBODY).gid(NOBODY);
    command
}
