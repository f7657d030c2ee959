//! etcd, kube-apiserver and kube-controller-manager on loopback.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use kube::api::PostParams;
use kube::{Api, Client};
use parking_lot::Mutex;
use phasegate_cluster::Connection;
use phasegate_toolchain::Program;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::credentials::{Credentials, SERVICE_RANGE};
use crate::{Port, Process, Scratch, audit};

/// Without the node lifecycle controller, which would mark nodes that have no kubelet as lost.
const CONTROLLERS: &str = "garbagecollector,namespace,serviceaccount,serviceaccount-token,root-ca-cert-publisher,\
    clusterrole-aggregation,csrapproving,csrsigning,resourcequota,disruption,endpoint,endpointslice,\
    deployment,replicaset,replicationcontroller,daemonset,statefulset,job,cronjob,ttl-after-finished";
const TOKEN_SECONDS: u32 = 30 * 24 * 3600;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// For garbage collection, workloads, disruption budgets and default service accounts.
    pub controller_manager: bool,
    /// Leave its start to a call of [`Cluster::start_controller_manager`].
    pub defer_controller_manager: bool,
    /// Leave it at its default request rate, as in a real cluster. It is otherwise ten times as fast.
    pub default_request_rate: bool,
    /// Keep the record that [`Cluster::writes`] reads.
    pub audit: bool,
    /// Give each server one thread. Where clusters outnumber cores, that saves a quarter of their CPU.
    pub single_threaded: bool,
    /// More flags for kube-apiserver.
    pub api_server_flags: Vec<String>,
}

/// A control plane with RBAC on. Its data lasts as long as this value.
pub struct Cluster {
    // Dropped in this order: the folder goes last.
    scheduler: Mutex<Option<Process>>,
    controller_manager: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    etcd: Mutex<Option<Process>>,
    api_port: Port,
    etcd_ports: [Port; 2],
    options: Options,
    credentials: Credentials,
    client: Client,
    kubeconfig: PathBuf,
    dir: Scratch,
}

impl Cluster {
    /// Returns once the API server is ready. The programs are installed first if the machine lacks them.
    pub async fn start(options: Options) -> Result<Self> {
        let (dir, api_port) = (Scratch::new()?, Port::reserve()?);
        let credentials = Credentials::create(dir.path())?;
        let kubeconfig = dir.path().join("kubeconfig");
        credentials.write_kubeconfig(&kubeconfig, api_port.address(), &credentials.admin_token)?;
        let cluster = Self {
            scheduler: Mutex::default(),
            controller_manager: Mutex::default(),
            api_server: Mutex::default(),
            etcd: Mutex::default(),
            api_port,
            etcd_ports: [Port::reserve()?, Port::reserve()?],
            options,
            credentials,
            client: Connection::to(&kubeconfig).client().await?,
            kubeconfig,
            dir,
        };
        cluster.start_etcd().await?;
        cluster.start_api_server().await?;
        if cluster.options.controller_manager && !cluster.options.defer_controller_manager {
            cluster.start_controller_manager().await?;
        }
        Ok(cluster)
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A client with the administrator's rights.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Holds the logs, and whatever callers want removed with the cluster.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn address(&self) -> SocketAddr {
        self.api_port.address()
    }

    /// For a test that puts objects into storage as another version left them, with their UIDs.
    pub fn etcd_address(&self) -> SocketAddr {
        self.etcd_ports[0].address()
    }

    /// The path of a kubectl that fits this cluster.
    pub fn kubectl(&self) -> Result<PathBuf> {
        Ok(Program::Kubectl.find()?)
    }

    /// Applies the definitions in a folder, and waits until they are served.
    pub async fn apply_crds(&self, dir: &Path) -> Result<()> {
        for verb in [["apply", "--server-side"], ["wait", "--for=condition=Established"]] {
            let mut kubectl = tokio::process::Command::new(self.kubectl()?);
            kubectl.args(verb).arg("--filename").arg(dir.canonicalize()?).env("KUBECONFIG", &self.kubeconfig);
            let output = kubectl.env("KUBECACHEDIR", self.dir().join("kubectl")).output().await?;
            ensure!(output.status.success(), "{}: {}", dir.display(), String::from_utf8_lossy(&output.stderr));
        }
        Ok(())
    }

    /// A kubeconfig for a service account that exists.
    pub async fn kubeconfig_for(&self, namespace: &str, account: &str) -> Result<PathBuf> {
        let request = json!({"spec": {"expirationSeconds": TOKEN_SECONDS}});
        let accounts = Api::<ServiceAccount>::namespaced(self.client(), namespace);
        let reply = accounts.create_subresource::<_, Value>("token", account, &PostParams::default(), &request).await;
        let reply = reply.with_context(|| format!("cannot get a token for service account {namespace}/{account}"))?;
        self.kubeconfig_with(self.address(), reply["status"]["token"].as_str().context("the reply has no token")?)
    }

    /// A kubeconfig with this bearer token, for a server that has this cluster's certificate.
    pub fn kubeconfig_with(&self, server: SocketAddr, token: &str) -> Result<PathBuf> {
        let path = self.dir().join(phasegate_api::names::derived(&["kubeconfig"], &[&server.to_string(), token]));
        self.credentials.write_kubeconfig(&path, server, token).map(|()| path)
    }

    /// Every write that clients have asked for, oldest first. Needs [`Options::audit`].
    pub fn writes(&self) -> Result<Vec<audit::Write>> {
        audit::read(&self.dir().join("audit.log"))
    }

    /// An error, with the end of its log, if one of the servers has exited by itself.
    pub fn check_running(&self) -> Result<()> {
        let servers = [&self.etcd, &self.api_server, &self.controller_manager, &self.scheduler];
        servers.into_iter().try_for_each(|server| server.lock().as_mut().map_or(Ok(()), Process::check_running))
    }

    /// Kills the API server, as kill -9 does.
    pub fn stop_api_server(&self) {
        self.api_server.lock().take();
    }

    /// Starts the API server on its port, after killing the one that runs.
    pub async fn start_api_server(&self) -> Result<()> {
        self.stop_api_server();
        // Only controllers would lift the not-ready taint, or make the service account that a pod needs.
        let accounts = if self.options.controller_manager { "" } else { ",ServiceAccount" };
        let mut command = self.command(Program::ApiServer).await?;
        command
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"])
            .arg(format!("--secure-port={}", self.api_port.number()))
            .arg(format!("--etcd-servers=http://{}", self.etcd_ports[0]))
            .arg(format!("--service-cluster-ip-range={SERVICE_RANGE}"))
            .arg(format!("--disable-admission-plugins=TaintNodesByCondition{accounts}"))
            .args(["--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--cert-dir=."])
            .args(["--authorization-mode=RBAC", "--token-auth-file=tokens.csv", "--client-ca-file=ca.crt"])
            .args(["--service-account-key-file=accounts.pub", "--service-account-signing-key-file=accounts.key"])
            .args(["--service-account-issuer=https://kubernetes.default.svc", "--allow-privileged"])
            .arg("--profiling=false")
            .args(&self.options.api_server_flags);
        if self.options.audit {
            fs::write(self.dir().join("audit.yaml"), audit::POLICY)?;
            command.args(["--audit-policy-file=audit.yaml", "--audit-log-path=audit.log", "--audit-log-maxsize=4096"]);
        }
        let mut server = self.spawn(Program::ApiServer, &mut command)?;
        server.wait_until(|| self.is_ready()).await?;
        *self.api_server.lock() = Some(server);
        Ok(())
    }

    /// Copies etcd's data as it is at one instant.
    pub fn snapshot_etcd(&self) -> Result<()> {
        let mut etcd = self.etcd.lock();
        let etcd = etcd.as_mut().context("etcd does not run")?;
        etcd.signal(Signal::STOP);
        let copied = Command::new("cp").args(["-R", "etcd", "etcd-snapshot"]).current_dir(self.dir()).status();
        etcd.signal(Signal::CONT);
        ensure!(copied?.success(), "cannot copy etcd's data");
        Ok(())
    }

    /// Starts etcd and the API server again, on the data of [`snapshot_etcd`](Self::snapshot_etcd).
    pub async fn restore_etcd(&self) -> Result<()> {
        self.stop_api_server();
        self.etcd.lock().take();
        fs::remove_dir_all(self.dir().join("etcd"))?;
        fs::rename(self.dir().join("etcd-snapshot"), self.dir().join("etcd"))?;
        self.start_etcd().await?;
        self.start_api_server().await
    }

    /// Starts it, after killing the one that runs. Its garbage collector looks for new kinds only
    /// every 30 s, so a start after the CRDs are installed saves that wait.
    pub async fn start_controller_manager(&self) -> Result<()> {
        self.controller_manager.lock().take();
        let mut command = self.command(Program::ControllerManager).await?;
        command
            .args(["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"])
            .arg(format!("--controllers={CONTROLLERS}"))
            .args(["--service-account-private-key-file=accounts.key", "--root-ca-file=ca.crt"])
            .args(["--cluster-signing-cert-file=ca.crt", "--cluster-signing-key-file=ca.key"]);
        if !self.options.default_request_rate {
            command.args(["--kube-api-qps=200", "--kube-api-burst=400"]);
        }
        let mut manager = self.spawn(Program::ControllerManager, &mut command)?;
        let accounts = Api::<ServiceAccount>::namespaced(self.client(), "default");
        manager.wait_until(|| async { accounts.get("default").await.is_ok() }).await?;
        *self.controller_manager.lock() = Some(manager);
        Ok(())
    }

    /// Starts kube-scheduler, unless it runs.
    pub async fn start_scheduler(&self) -> Result<()> {
        let mut command = self.command(Program::Scheduler).await?;
        command.args(["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]);
        let mut scheduler = self.scheduler.lock();
        if scheduler.is_none() {
            *scheduler = Some(self.spawn(Program::Scheduler, &mut command)?);
        }
        Ok(())
    }

    async fn start_etcd(&self) -> Result<()> {
        let [clients, peers] = self.etcd_ports.each_ref().map(|port| format!("http://{port}"));
        let mut command = self.command(Program::Etcd).await?;
        command
            .args(["--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap", "--log-level=warn"])
            .args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients])
            .args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers])
            .arg(format!("--initial-cluster=default={peers}"));
        let mut etcd = self.spawn(Program::Etcd, &mut command)?;
        etcd.wait_for_port(&self.etcd_ports[0]).await?;
        *self.etcd.lock() = Some(etcd);
        Ok(())
    }

    async fn is_ready(&self) -> bool {
        let Ok(request) = http::Request::get("/readyz").body(Vec::new()) else { return false };
        self.client.request_text(request).await.is_ok()
            && Api::<Namespace>::all(self.client()).get("default").await.is_ok()
    }

    /// A server's command, run in the cluster's folder and away from the user's proxy and `ETCD_*` settings.
    async fn command(&self, program: Program) -> Result<Command> {
        let mut command = Command::new(tokio::task::spawn_blocking(move || program.find()).await??);
        command.current_dir(self.dir()).env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        // Fewer garbage collections make the start cheaper.
        command.env("GOGC", "200");
        command.envs(self.options.single_threaded.then_some(("GOMAXPROCS", "1")));
        Ok(command)
    }

    fn spawn(&self, program: Program, command: &mut Command) -> Result<Process> {
        Process::spawn(program.name(), command, self.dir().join(format!("{}.log", program.name())))
    }
}
