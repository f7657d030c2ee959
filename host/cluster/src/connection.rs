//! Connections to the API server, with deadlines, for the host, the agent and the command line.

use std::path::PathBuf;
use std::time::Duration;

use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection as Connected, HttpConnector};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tower::{BoxError, Service, ServiceBuilder};

use crate::proxy;
use crate::restart::Restarts;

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
    /// It does not quote the URL, which may hold a password.
    #[error("the proxy, from HTTPS_PROXY or the kubeconfig's proxy-url, must be an http, https or socks5 URL")]
    Proxy,
}

impl From<kube::Error> for ConnectError {
    fn from(error: kube::Error) -> Self {
        Self::Client(error.into())
    }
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
        let kubeconfig = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => Some(Kubeconfig::read_from(path)?),
            (None, Some(_)) => Some(Kubeconfig::read()?),
            (None, None) => Kubeconfig::read().ok().filter(|it| it.current_context.is_some()),
        };
        let has_own_proxy = kubeconfig.as_ref().and_then(|it| self.own_proxy(it)).is_some_and(|url| !url.is_empty());
        let mut config = match kubeconfig {
            Some(kubeconfig) => Config::from_custom_kubeconfig(kubeconfig, &options).await?,
            None => Config::infer().await.map_err(|error| ConnectError::NoCluster(error.into()))?,
        };
        if !has_own_proxy {
            let proxy = proxy::from_environment(&config.cluster_url, |name| std::env::var(name).ok());
            config.proxy_url = proxy.map(|url| url.parse()).transpose().map_err(|_| ConnectError::Proxy)?;
        }
        Ok(config)
    }

    fn own_proxy<'a>(&self, kubeconfig: &'a Kubeconfig) -> Option<&'a String> {
        let name = self.context.as_ref().or(kubeconfig.current_context.as_ref())?;
        let context = kubeconfig.contexts.iter().find(|it| it.name == *name)?.context.as_ref()?;
        kubeconfig.clusters.iter().find(|it| it.name == context.cluster)?.cluster.as_ref()?.proxy_url.as_ref()
    }

    pub async fn client(&self) -> Result<Client, ConnectError> {
        client(self.config().await?)
    }
}

/// A client that never retries by itself: a caller must know which of its writes are in flight.
///
/// kube's own builder gives no access to the socket, and with its proxy support it refuses common values of `NO_PROXY`.
pub fn client(config: Config) -> Result<Client, ConnectError> {
    use_ring();
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(Some(REQUEST_DEADLINE));
    #[cfg(target_os = "linux")]
    tcp.set_tcp_user_timeout(config.write_timeout);
    let Some(url) = &config.proxy_url else { return client_over(tcp, &config) };
    let proxy = Matcher::builder().all(url.to_string()).build().intercept(&config.cluster_url);
    let proxy = proxy.ok_or(ConnectError::Proxy)?;
    match proxy.uri().scheme_str() {
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            client_over(socks, &config)
        }
        Some("http" | "https") => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), config.rustls_https_connector_with_connector(tcp)?);
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            client_over(tunnel, &config)
        }
        _ => Err(ConnectError::Proxy),
    }
}

fn client_over<C>(connector: C, config: &Config) -> Result<Client, ConnectError>
where
    C: Service<http::Uri, Future: Send, Error: Into<BoxError>> + Clone + Send + Sync + 'static,
    C::Response: Connected + hyper::rt::Read + hyper::rt::Write + Send + Unpin,
{
    let http = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(config.rustls_https_connector_with_connector(connector)?);
    let restarts = Restarts::default();
    let service = ServiceBuilder::new()
        .timeout(REQUEST_DEADLINE)
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_result(move |result| restarts.follow(result))
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}

/// Makes ring the TLS provider of this process, which rustls needs before any connection.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is kube's default and builds quickly")]
pub fn use_ring() {
    // An error only says that a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn bytes_that_cannot_be_delivered_are_dropped_after_the_write_timeout() {
        let never_reads = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = Config::new(format!("http://{}", never_reads.local_addr().unwrap()).parse().unwrap());
        config.write_timeout = Some(Duration::from_millis(200));
        let request = http::Request::post("/").body(vec![0; 32 << 20]).unwrap();
        let error = crate::describe(&client(config).unwrap().request_text(request).await.unwrap_err());
        assert!(error.contains("Connection timed out"), "{error}");
    }
}
