//! Connections to the API server, with deadlines, for the host, the agent and the command line.

use std::path::PathBuf;
use std::time::Duration;

use kube::client::ClientBuilder;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tower::timeout::TimeoutLayer;

/// How long the API server may take to start its answer. A server that goes mute then costs one retry.
pub const REQUEST_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot read the kubeconfig")]
    Kubeconfig(#[from] kube::config::KubeconfigError),
    #[error(
        "no cluster is configured; set KUBECONFIG or pass --kubeconfig (`phasegate dev cluster` starts a local one)"
    )]
    NoCluster(#[source] Box<kube::config::InferConfigError>),
    #[error("cannot set up the connection to the API server")]
    Client(#[source] Box<kube::Error>),
}

/// Which cluster to talk to, chosen as kubectl chooses it.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
}

impl Connection {
    pub fn to(kubeconfig: impl Into<PathBuf>) -> Self {
        Self { kubeconfig: Some(kubeconfig.into()), context: None }
    }

    pub async fn config(&self) -> Result<Config, ConnectError> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        Ok(match (&self.kubeconfig, &self.context) {
            (Some(path), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await.map_err(|error| ConnectError::NoCluster(error.into()))?,
        })
    }

    pub async fn client(&self) -> Result<Client, ConnectError> {
        client(self.config().await?)
    }
}

/// A client that never retries by itself: a caller must know which of its writes are in flight.
pub fn client(mut config: Config) -> Result<Client, ConnectError> {
    use_ring();
    config.default_retry = false;
    config.connect_timeout = Some(REQUEST_DEADLINE);
    let builder = ClientBuilder::try_from(config).map_err(|error| ConnectError::Client(error.into()))?;
    Ok(builder.with_layer(&TimeoutLayer::new(REQUEST_DEADLINE)).build())
}

/// Makes ring the TLS provider of this process, which rustls needs before any connection.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is kube's default and builds quickly")]
pub fn use_ring() {
    // An error only says that a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
