//! The container runtime as edgecore sees it: without the containers that belong to no pod.
//!
//! KubeEdge copies programs out of an image through a container that it starts past edged. Every 2 s, edged stops
//! such containers as orphans, so on a busy machine a good upgrade often fails. Tests need to decide its outcome.

use std::path::Path;

use anyhow::Result;
use bytes::{BufMut, Bytes};
use http::{Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http2::SendRequest;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::net::{UnixListener, UnixStream};

use crate::background::Background;

/// A kubelet puts this label on each of its own sandboxes and containers.
const POD_LABEL: &[u8] = b"io.kubernetes.pod.uid";
/// A gRPC message starts with a flag and its length.
const PREFIX_BYTES: usize = 5;

/// The reply to either list call, with its items left encoded.
#[derive(Message)]
struct List {
    #[prost(bytes = "vec", repeated, tag = "1")]
    items: Vec<Vec<u8>>,
}

/// Serves CRI at `socket`, and passes every call on to `runtime`.
pub(super) fn spawn(socket: &Path, runtime: &Path) -> Result<Background> {
    let (listener, runtime) = (std::os::unix::net::UnixListener::bind(socket)?, runtime.to_owned());
    listener.set_nonblocking(true)?;
    Background::spawn(async move {
        let listener = UnixListener::from_std(listener)?;
        loop {
            tokio::spawn(serve(listener.accept().await?.0, UnixStream::connect(&runtime).await?));
        }
    })
}

async fn serve(client: UnixStream, runtime: UnixStream) -> Result<()> {
    let (runtime, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(runtime)).await?;
    tokio::spawn(connection);
    let service = service_fn(move |request| pass_on(request, runtime.clone()));
    Ok(hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        .serve_connection(TokioIo::new(client), service)
        .await?)
}

async fn pass_on(
    request: Request<Incoming>,
    mut runtime: SendRequest<Incoming>,
) -> Result<Response<BoxBody<Bytes, hyper::Error>>> {
    let is_list = ["/ListPodSandbox", "/ListContainers"].iter().any(|call| request.uri().path().ends_with(call));
    let response = runtime.send_request(request).await?;
    // A reply that has its status in its headers is an error, with no message.
    if !is_list || response.headers().contains_key("grpc-status") {
        return Ok(response.map(BodyExt::boxed));
    }
    let (head, body) = response.into_parts();
    let body = body.collect().await?;
    let trailers = body.trailers().cloned().map(Ok);
    let mut list = List::decode(body.to_bytes().get(PREFIX_BYTES..).unwrap_or_default())?;
    list.items.retain(|item| item.windows(POD_LABEL.len()).any(|window| window == POD_LABEL));
    let mut message = vec![0];
    message.put_u32(list.encoded_len().try_into()?);
    list.encode(&mut message)?;
    let body = Full::from(message).map_err(|never| match never {}).with_trailers(std::future::ready(trailers));
    Ok(Response::from_parts(head, body.boxed()))
}
