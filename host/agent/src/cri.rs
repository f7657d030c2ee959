//! The two calls of the CRI image service (`runtime.v1`) that a pull needs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use http::uri::PathAndQuery;
use hyper_util::rt::TokioIo;
use phasegate_oci::Login;
use prost::Message;
use tokio::net::UnixStream;
use tonic::transport::{Channel, Endpoint};

use crate::Host;

/// k3s comes first: where it runs beside Docker's containerd, its own is the kubelet's.
const SOCKETS: [&str; 4] = [
    "/run/k3s/containerd/containerd.sock",
    "/run/crio/crio.sock",
    "/run/cri-dockerd.sock",
    "/run/containerd/containerd.sock",
];
const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
const PULL_TIMEOUT: Duration = Duration::from_secs(6 * 3600);

pub(crate) fn socket(configured: Option<&Path>, host: &Host) -> Result<PathBuf> {
    match configured {
        Some(path) => Ok(host.path(path.to_str().and_then(|url| url.strip_prefix("unix://")).map_or(path, Path::new))),
        None => SOCKETS.iter().map(|path| host.path(Path::new(path))).find(|path| path.exists()).with_context(|| {
            format!("found no container runtime at {}; start the agent with --cri-socket", SOCKETS.join(", "))
        }),
    }
}

pub(crate) struct Runtime {
    channel: Channel,
}

impl Runtime {
    pub async fn connect(socket: &Path) -> Result<Self> {
        let path = socket.to_owned();
        let connector = tower::service_fn(move |_| {
            let path = path.clone();
            async { UnixStream::connect(path).await.map(TokioIo::new) }
        });
        let endpoint = Endpoint::from_static("http://localhost").connect_timeout(QUERY_TIMEOUT);
        let channel = endpoint.connect_with_connector(connector).await.map_err(|error| {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            anyhow!("cannot reach the container runtime at {}: {cause}", socket.display())
        })?;
        Ok(Self { channel })
    }

    pub async fn has(&self, image: &str) -> Result<bool> {
        let request = ImageStatusRequest { image: Some(ImageSpec { image: image.into() }) };
        let status: ImageStatusResponse =
            self.call("/runtime.v1.ImageService/ImageStatus", request, QUERY_TIMEOUT).await?;
        Ok(status.image.is_some())
    }

    pub async fn pull(&self, image: &str, login: Option<&Login>) -> Result<()> {
        let auth = login.cloned().map(|Login { username, password, identity_token, registry_token, .. }| AuthConfig {
            username,
            password,
            identity_token,
            registry_token,
        });
        let request = PullImageRequest { image: Some(ImageSpec { image: image.into() }), auth };
        self.call("/runtime.v1.ImageService/PullImage", request, PULL_TIMEOUT).await.map(|Unread {}| ())
    }

    async fn call<Response: Message + Default + 'static>(
        &self,
        method: &'static str,
        request: impl Message + 'static,
        limit: Duration,
    ) -> Result<Response> {
        let mut client = tonic::client::Grpc::new(self.channel.clone());
        let call = async {
            client.ready().await?;
            let (request, codec) = (tonic::Request::new(request), tonic_prost::ProstCodec::default());
            let response = client.unary(request, PathAndQuery::from_static(method), codec).await;
            response.map(tonic::Response::into_inner).map_err(|status| anyhow!("{}", status.message()))
        };
        tokio::time::timeout(limit, call).await.context("the container runtime did not answer")?
    }
}

#[derive(Message)]
struct ImageSpec {
    #[prost(string, tag = "1")]
    image: String,
}

#[derive(Message)]
struct ImageStatusRequest {
    #[prost(message, optional, tag = "1")]
    image: Option<ImageSpec>,
}

#[derive(Message)]
struct ImageStatusResponse {
    #[prost(message, optional, tag = "1")]
    image: Option<Unread>,
}

#[derive(Message)]
struct PullImageRequest {
    #[prost(message, optional, tag = "1")]
    image: Option<ImageSpec>,
    #[prost(message, optional, tag = "2")]
    auth: Option<AuthConfig>,
}

#[derive(Message)]
struct AuthConfig {
    #[prost(string, tag = "1")]
    username: String,
    #[prost(string, tag = "2")]
    password: String,
    #[prost(string, tag = "5")]
    identity_token: String,
    #[prost(string, tag = "6")]
    registry_token: String,
}

/// A message none of whose fields we need.
#[derive(Message)]
struct Unread {}
