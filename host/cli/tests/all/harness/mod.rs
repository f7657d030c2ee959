//! What the integration tests share: a real cluster, with the `phasegate` binary run against it.
//!
//! Helpers panic where they fail. A failing test prints the end of each process's log.
#![allow(dead_code, unused_imports, reason = "a toolbox; each test takes what it needs")]
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod admission;
mod browser;
mod commands;
mod history;
mod kubeedge;
mod kubelet;
mod objects;
mod plugins;
mod soak;
mod waiting;

use std::collections::HashMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;
use phasegate_api::names;
use phasegate_testbed::proxy::FaultProxy;
use phasegate_testbed::{Cluster, Options, Port, Process, nodes};

pub use self::admission::Writes;
pub use self::browser::Browser;
pub use self::commands::{Output, Release, phasegate, run};
pub use self::history::{Change, History};
pub use self::kubeedge::KubeEdge;
pub use self::plugins::build_plugin;
pub use self::soak::Soak;
pub use self::waiting::eventually;

/// The host's namespace.
pub const SYSTEM: &str = names::DEFAULT_NAMESPACE;
pub const LEASE: &str = "phasegate-system/phasegate";
/// The host's name in [`Cluster::writes`].
pub const HOST_USER: &str = "system:serviceaccount:phasegate-system:phasegate";

/// What [`Rig::with`] sets up.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The value of `install --plugins`. If empty, nothing is installed and no host starts.
    pub plugins: &'static str,
    /// Projects whose own CRDs, from `$PHASEGATE_UPSTREAM/<project>/crds`, are installed first.
    pub upstream: &'static [&'static str],
    pub controller_manager: bool,
    /// Leaves the controller manager as slow as it is in a real cluster.
    pub default_request_rate: bool,
    /// Enables `rig.cluster.writes()`.
    pub audit: bool,
    /// Runs the host as cluster administrator instead of under its shipped roles.
    pub admin: bool,
    /// Puts [`Rig::proxy`] between the host and the API server. The test's own requests go direct.
    pub proxy: bool,
    /// Installs, but leaves starting the host to the test.
    pub no_host: bool,
    pub api_server_flags: &'static [&'static str],
}

/// A running `phasegate run`.
pub struct Host {
    pub process: Process,
    pub port: Port,
}

pub struct Rig {
    host: Mutex<Option<Host>>,
    background: Mutex<Vec<Process>>,
    logs: Mutex<Vec<PathBuf>>,
    kinds: Mutex<HashMap<String, objects::Kind>>,
    setup: Setup,
    proxy: Option<FaultProxy>,
    pub cluster: Cluster,
}

impl Rig {
    /// A cluster with these plugins (`all`, or `a,b`) installed, and a host that has loaded them.
    pub async fn start(plugins: &'static str) -> Self {
        Self::with(Setup { plugins, ..Setup::default() }).await
    }

    /// A cluster with nothing of ours in it.
    pub async fn bare() -> Self {
        Self::with(Setup::default()).await
    }

    pub async fn with(setup: Setup) -> Self {
        let Setup { controller_manager, default_request_rate, audit, .. } = setup;
        let options = Options {
            controller_manager,
            defer_controller_manager: true,
            default_request_rate,
            audit,
            single_threaded: true,
            api_server_flags: setup.api_server_flags.iter().map(ToString::to_string).collect(),
        };
        let cluster = Cluster::start(options).await.unwrap();
        let (host, background, logs, kinds) = Default::default();
        let proxy = setup.proxy.then(|| FaultProxy::start(&cluster).unwrap());
        let rig = Self { host, background, logs, kinds, setup: setup.clone(), proxy, cluster };
        for project in setup.upstream {
            rig.cluster.apply_crds(&upstream(project).join("crds")).await.unwrap();
        }
        if !setup.plugins.is_empty() {
            rig.install(setup.plugins).await;
        }
        if setup.controller_manager {
            rig.cluster.start_controller_manager().await.unwrap();
        }
        if !setup.plugins.is_empty() && !setup.no_host {
            rig.start_host().await;
            rig.wait_for_plugins().await;
        }
        rig
    }

    pub fn client(&self) -> kube::Client {
        self.cluster.client()
    }

    /// A folder that goes with the rig.
    pub fn dir(&self) -> &Path {
        self.cluster.dir()
    }

    /// Writes a file under [`Self::dir`] and returns its path, as text for a command line.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.dir().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    pub async fn install(&self, plugins: &str) {
        self.phasegate(&["install", "--plugins", plugins, "--no-workloads"]).await.ok();
    }

    pub fn proxy(&self) -> &FaultProxy {
        self.proxy.as_ref().expect("the rig was set up with `proxy`")
    }

    /// What the rig's own host runs with: its identity, through the proxy if there is one.
    pub async fn host_kubeconfig(&self) -> PathBuf {
        let direct = self.direct_host_kubeconfig().await;
        self.proxy.as_ref().map_or(direct.clone(), |proxy| proxy.kubeconfig(&self.cluster, &direct).unwrap())
    }

    /// The host's identity, past the proxy.
    pub async fn direct_host_kubeconfig(&self) -> PathBuf {
        if self.setup.admin {
            return self.cluster.kubeconfig().into();
        }
        self.cluster.kubeconfig_for(SYSTEM, names::HOST_SERVICE_ACCOUNT).await.unwrap()
    }

    /// Starts a host that the caller owns, such as a standby, and waits until it listens.
    pub async fn spawn_host(&self, name: &str, kubeconfig: &Path, more_arguments: &[&str]) -> Host {
        let port = Port::reserve().unwrap();
        let (listen, cache) = (port.to_string(), compiled_code_cache().display().to_string());
        let arguments = [&["run", "--listen", &listen, "--cache-dir", &cache], more_arguments].concat();
        let mut process = self.spawn_as(name, kubeconfig, &arguments);
        process.wait_for_port(&port).await.unwrap();
        Host { process, port }
    }

    /// Starts the rig's own host, after kill -9 of the one that runs. The Lease is deleted, which
    /// spares the wait for it to lapse; a test of failover uses [`Self::spawn_host`].
    pub async fn start_host(&self) {
        self.start_host_as(&self.host_kubeconfig().await, &[]).await;
    }

    pub async fn start_host_as(&self, kubeconfig: &Path, more_arguments: &[&str]) {
        self.kill_host();
        if !self.get("Lease", LEASE).await.is_null() {
            self.delete("Lease", LEASE).await;
        }
        let host = self.spawn_host("host", kubeconfig, more_arguments).await;
        *self.host.lock() = Some(host);
    }

    /// kill -9.
    pub fn kill_host(&self) {
        self.take_host();
    }

    /// SIGTERM. Returns once the host has exited.
    pub async fn stop_host(&self) -> std::process::ExitStatus {
        self.take_host().expect("a host runs").process.terminate().await.unwrap()
    }

    pub fn take_host(&self) -> Option<Host> {
        self.host.lock().take()
    }

    pub fn host_pid(&self) -> u32 {
        self.host.lock().as_ref().expect("a host runs").process.id()
    }

    /// `http://127.0.0.1:PORT` of the host that runs now.
    pub fn host_url(&self) -> String {
        format!("http://{}", self.host.lock().as_ref().expect("a host runs").port)
    }

    /// The status and body of one of the host's pages, such as `/metrics`.
    pub async fn host_page(&self, path: &str) -> (u16, String) {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let response = client.get(self.host_url() + path).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    /// What the rig's own hosts have logged.
    pub fn host_log(&self) -> String {
        phasegate_testbed::tail(&self.dir().join("host.log"), usize::MAX)
    }

    /// Runs `dev simulate --delay DELAY` until the rig goes or [`Self::stop_simulating`].
    pub fn simulate(&self, delay: &str) {
        self.background
            .lock()
            .push(self.spawn("simulate", &["dev", "simulate", "--keep-node-versions", "--delay", delay]));
    }

    pub fn stop_simulating(&self) {
        self.background.lock().clear();
    }

    /// Makes the Ready nodes `PREFIX-0` and on, which `dev simulate` answers for, and returns their names.
    pub async fn simulated_nodes(&self, prefix: &str, count: usize, labels: &[(&str, &str)]) -> Vec<String> {
        let labels = [&[(names::label::SIMULATED, "true")], labels].concat();
        let names: Vec<String> = (0..count).map(|index| format!("{prefix}-{index}")).collect();
        nodes::create(&self.client(), names.iter().map(|name| nodes::ready(name, &labels))).await.unwrap();
        names
    }

    /// Makes one Ready node with these labels and the usual ones.
    pub async fn node(&self, name: &str, labels: &[(&str, &str)]) {
        nodes::create(&self.client(), [nodes::ready(name, labels)]).await.unwrap();
    }

    pub async fn set_node_ready(&self, name: &str, ready: bool) {
        nodes::set_ready(&self.client(), name, ready).await.unwrap();
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for log in self.logs.lock().iter() {
                eprintln!("--- the end of {}:\n{}", log.display(), phasegate_testbed::tail(log, 25));
            }
        }
    }
}

pub static CHANGE_FREEZE: LazyLock<&phasegate_bundle::Bundled> =
    LazyLock::new(|| phasegate_bundle::named("change-freeze").expect("the guard is bundled"));

/// A path in the checkout, such as `plugins/guards/change-freeze`.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// The folder of upstream's files for `kubeedge`, `kuscia`, `kuperator` or `suc`.
pub fn upstream(project: &str) -> PathBuf {
    Path::new(&std::env::var_os("PHASEGATE_UPSTREAM").expect("PHASEGATE_UPSTREAM names a folder")).join(project)
}

/// A program or file of a tier `real_PROJECT`, from the folder that the tier's variable names.
pub fn real(project: &str, path: &str) -> PathBuf {
    let variable = format!("PHASEGATE_{}", project.to_uppercase());
    let folder = std::env::var_os(&variable).unwrap_or_else(|| panic!("{variable} names no folder"));
    let path = Path::new(&folder).join(path);
    path.canonicalize().unwrap_or_else(|error| panic!("{variable} lacks {}: {error}", path.display()))
}

/// A program of the tools tier.
pub fn tool(name: &str) -> PathBuf {
    phasegate_toolchain::on_path(name).unwrap_or_else(|| panic!("{name} is not on PATH"))
}

/// Shared by all hosts, so that each plugin is compiled once.
pub fn compiled_code_cache() -> PathBuf {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&dir).unwrap();
    dir
}
