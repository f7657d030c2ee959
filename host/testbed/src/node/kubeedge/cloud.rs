//! cloudcore, with its task manager on.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::node::namespaces::Namespaces;
use crate::node::wait_for_controllers;
use crate::{Cluster, Port, Process, Scratch};

/// CloudHub's two servers, at the same addresses in the cloud's namespaces and in each node's.
pub(super) const MESSAGES: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 10000));
pub(super) const CERTIFICATES: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 10002));

/// cloudcore needs its host name to resolve to an address of its own outside 127/8.
const PREPARE: &str = r#"
echo cloud >/proc/sys/kernel/hostname
printf '127.0.0.1 localhost\n%s cloud\n' "$NODE_ADDRESS" >hosts
mount --bind hosts /etc/hosts
"#;

/// Whether CloudHub checks each message of a node against what a kubelet may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Authorization {
    #[default]
    Off,
    Enforced,
}

pub struct CloudCore {
    // Dropped in this order.
    process: Mutex<Option<Process>>,
    pub(super) namespaces: Namespaces,
    pub(super) client: Client,
    program: PathBuf,
    changes: Value,
    dir: Scratch,
}

impl CloudCore {
    /// The cluster must have all of KubeEdge's CRDs. Returns once CloudHub listens.
    pub async fn start(cluster: &Cluster, program: &Path, authorization: Authorization) -> Result<Self> {
        Self::with(cluster, program, authorization, json!({})).await
    }

    /// `changes` are merged over its configuration.
    pub async fn with(cluster: &Cluster, program: &Path, authorization: Authorization, changes: Value) -> Result<Self> {
        let dir = Scratch::new()?;
        let namespaces = Namespaces::create(dir.path(), PREPARE).await?;
        namespaces.relay(cluster.address(), cluster.address())?;
        fs::copy(cluster.kubeconfig(), dir.path().join("kubeconfig"))?;
        let cloud = Self {
            process: Mutex::default(),
            namespaces,
            client: cluster.client(),
            program: program.into(),
            changes,
            dir,
        };
        cloud.restart(authorization).await?;
        Ok(cloud)
    }

    /// Kills it, as kill -9 does.
    pub fn stop(&self) {
        self.process.lock().take();
    }

    /// Starts it, after killing the one that runs. Its nodes connect again a few seconds after this returns.
    pub async fn restart(&self, authorization: Authorization) -> Result<()> {
        self.stop();
        if authorization == Authorization::Enforced {
            self.give_nodes_their_rights().await?;
        }
        let mut config = config(self.dir.path(), authorization);
        json_patch::merge(&mut config, &self.changes);
        fs::write(self.dir.path().join("cloudcore.yaml"), config.to_string())?;
        let mut command = self.namespaces.command(&self.program);
        let mut process =
            Process::spawn("cloudcore", command.args(["--config=cloudcore.yaml", "--v=2"]), self.log_path())?;
        process.wait_until(|| async { [MESSAGES, CERTIFICATES].into_iter().all(|at| self.listens_on(at)) }).await?;
        *self.process.lock() = Some(process);
        Ok(())
    }

    /// Starts KubeEdge's controller-manager beside it. Its fixed ports stay in the cloud's namespaces.
    pub async fn start_controller_manager(&self, program: &Path) -> Result<Process> {
        let (mut command, log) = (self.namespaces.command(program), self.dir.path().join("controller-manager.log"));
        command.env("KUBECONFIG", self.dir.path().join("kubeconfig"));
        let mut process = Process::spawn("controllermanager", &mut command, log)?;
        wait_for_controllers(&mut process, &["NodeUpgradeJob", "ImagePrePullJob"]).await?;
        Ok(process)
    }

    /// Lets clients on this machine reach CloudHub's websocket at `port`.
    pub fn publish(&self, port: &Port) -> Result<()> {
        self.namespaces.publish(MESSAGES, port)
    }

    pub fn process_id(&self) -> Result<u32> {
        self.process.lock().as_ref().context("cloudcore does not run")?.program_id()
    }

    /// It holds what every cloudcore started here has printed.
    pub fn log_path(&self) -> PathBuf {
        self.dir.path().join("cloudcore.log")
    }

    pub fn log(&self) -> String {
        crate::tail(&self.log_path(), usize::MAX)
    }

    /// What a new node shows to get its certificate.
    pub(super) async fn token(&self) -> Result<String> {
        let secret = Api::<Secret>::namespaced(self.client.clone(), "kubeedge").get("tokensecret").await?;
        let token = secret.data.and_then(|mut data| data.remove("tokendata"));
        Ok(String::from_utf8(token.context("Secret kubeedge/tokensecret holds no token")?.0)?)
    }

    fn listens_on(&self, address: SocketAddr) -> bool {
        let sockets = fs::read_to_string(self.namespaces.path("/proc/1/net/tcp")).unwrap_or_default();
        // A listening socket has no peer, and the state 0A.
        sockets.contains(&format!(":{:04X} 00000000:0000 0A", address.port()))
    }

    /// With authorization enforced, cloudcore acts under each node's name, and this API server has no Node authorizer.
    async fn give_nodes_their_rights(&self) -> Result<()> {
        let group = "rbac.authorization.k8s.io";
        let binding = json!({
            "apiVersion": format!("{group}/v1"),
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "edge-nodes"},
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "system:node"},
            "subjects": [{"apiGroup": group, "kind": "Group", "name": "system:nodes"}],
        });
        let bindings = Api::<ClusterRoleBinding>::all(self.client.clone());
        bindings.patch("edge-nodes", &PatchParams::apply("testbed"), &Patch::Apply(binding)).await?;
        Ok(())
    }
}

fn config(dir: &Path, authorization: Authorization) -> Value {
    let server = |at: SocketAddr| json!({"enable": true, "address": at.ip(), "port": at.port()});
    json!({
        "apiVersion": "cloudcore.config.kubeedge.io/v1alpha1",
        "kind": "CloudCore",
        "kubeAPIConfig": {"kubeConfig": dir.join("kubeconfig")},
        "modules": {
            "cloudHub": {
                "advertiseAddress": [MESSAGES.ip()],
                "websocket": server(MESSAGES),
                "https": server(CERTIFICATES),
                "unixsocket": {"enable": false},
                // Files that do not exist, so that it makes its own authority and keeps it in a Secret.
                "tlsCAFile": dir.join("ca.crt"),
                "tlsCAKeyFile": dir.join("ca.key"),
                "tlsCertFile": dir.join("server.crt"),
                "tlsPrivateKeyFile": dir.join("server.key"),
                "authorization": {"enable": authorization == Authorization::Enforced, "debug": false},
            },
            "taskManager": {"enable": true},
            "iptablesManager": {"enable": false},
        },
    })
}
