//! Finds or installs the programs of a Kubernetes cluster.

mod download;

use std::ffi::OsString;
use std::path::PathBuf;

use self::download::Releases;
use crate::{Error, Missing, Result, cache, conda};

/// The version of Kubernetes that is installed when the machine has none.
pub const KUBERNETES_VERSION: &str = "1.34.3";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Etcd,
    ApiServer,
    ControllerManager,
    Scheduler,
    Kubelet,
    Kubectl,
}

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Kubelet => "kubelet",
            Self::Kubectl => "kubectl",
        }
    }

    /// Looks in `KUBEBUILDER_ASSETS` and on `PATH`, else installs from conda-forge, else downloads
    /// the official release.
    pub fn find(self) -> Result<PathBuf> {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        let (assets, search_path) = (variable("KUBEBUILDER_ASSETS"), variable("PATH"));
        Sources { assets, search_path, cache: cache::cache_dir, releases: Releases::official() }.find(self)
    }
}

struct Sources<Cache> {
    assets: OsString,
    search_path: OsString,
    /// Asked only when needed, as a user with the programs at hand may have no home.
    cache: Cache,
    releases: Releases,
}

impl<Cache: Fn() -> Result<PathBuf>> Sources<Cache> {
    fn find(&self, program: Program) -> Result<PathBuf> {
        let name = program.name();
        if let Some(path) = cache::find_in(&self.assets, name) {
            return Ok(path);
        }
        // The kubectl that came with the API server is of the same version.
        if program == Program::Kubectl {
            let sibling = self.find(Program::ApiServer)?.with_file_name(name);
            if cache::is_executable(&sibling) {
                return Ok(sibling);
            }
        }
        cache::find_in(&self.search_path, name).map_or_else(|| self.install(program), Ok)
    }

    fn install(&self, program: Program) -> Result<PathBuf> {
        let (cache, name) = ((self.cache)()?, program.name());
        let release = cache.join(format!("releases/{name}-{}", Releases::version(program)));
        if cache::is_installed(&release) {
            return Ok(release.join(name));
        }
        let prefix = cache.join(format!("kubernetes-{KUBERNETES_VERSION}"));
        let versioned = |package| format!("{package}={KUBERNETES_VERSION}");
        let packages = [versioned("kubernetes-server"), versioned("kubernetes-client"), "etcd".into()];
        let path = prefix.join("bin").join(name);
        let conda_failure = match conda::install(&self.search_path, &prefix, &packages) {
            Ok(()) if cache::is_executable(&path) => return Ok(path),
            Ok(()) => format!("conda-forge: {} is missing; delete {}", path.display(), prefix.display()),
            Err(reason) => reason,
        };
        let Err(error) = cache::install_once(&release, || self.releases.download(program, &release)) else {
            return Ok(release.join(name));
        };
        Err(Error::Missing(Missing {
            what: name.into(),
            tried: vec![
                "it is neither in KUBEBUILDER_ASSETS nor on PATH".into(),
                conda_failure,
                format!("official release: {}", error.in_full()),
            ],
            advice: "Install micromamba and run this again, or put etcd, kube-apiserver, kube-controller-manager \
                     and kubectl (Kubernetes 1.31 or later) on PATH."
                .into(),
        }))
    }
}

#[cfg(test)]
mod tests;
