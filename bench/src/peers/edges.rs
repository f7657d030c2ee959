//! Simulated edge nodes, each with a session at a real CloudHub. They answer a pre-pull with edgecore's two reports.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{SinkExt, StreamExt};
use phasegate_testbed::Port;
use prost::Message as _;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Message as Frame};
use tokio_util::task::AbortOnDropHandle;

use crate::bare_client::WORK;
use crate::site::node_name;

pub const IMAGE: &str = "shop:1";
const KEEPALIVE: Duration = Duration::from_secs(15);
/// A frame of these bytes and a length comes before each message: the protocol's version 1.1.1, a plain message, no flags.
const PREAMBLE: [u8; 6] = [1, 1, 1, 0, 1, 0];

type Session = WebSocketStream<TlsStream<TcpStream>>;

#[derive(prost::Message)]
struct Message {
    #[prost(message, required, tag = "1")]
    header: Header,
    #[prost(message, required, tag = "2")]
    route: Route,
    #[prost(bytes = "vec", tag = "3")]
    content: Vec<u8>,
}

#[derive(prost::Message)]
struct Header {
    #[prost(string, tag = "1")]
    id: String,
}

#[derive(prost::Message)]
struct Route {
    #[prost(string, tag = "3")]
    operation: String,
    #[prost(string, tag = "4")]
    resource: String,
}

/// The sessions end when the result is dropped. `keys` is the cluster's folder, whose authority CloudHub must trust.
pub async fn connect(hub: &Port, keys: &Path, count: usize) -> Result<Vec<AbortOnDropHandle<()>>> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(keys.join("ca.crt"))?)?;
    let certificate = CertificateDer::from_pem_file(keys.join("server.crt"))?;
    #[expect(deprecated, reason = "it takes the provider that this program has installed")]
    let config = rustls::ClientConfig::builder().with_root_certificates(roots);
    let config =
        config.with_client_auth_cert(vec![certificate], PrivateKeyDer::from_pem_file(keys.join("server.key"))?);
    let connector = TlsConnector::from(Arc::new(config?));

    let mut sessions = Vec::new();
    for name in (0..count).map(node_name) {
        let socket = TcpStream::connect(hub.address()).await?;
        socket.set_nodelay(true)?;
        let stream = connector.connect(hub.address().ip().into(), socket).await?;
        let request = ClientRequestBuilder::new(format!("wss://{hub}/").parse()?);
        let request = request.with_header("node_id", &name).with_header("ConnectionUse", "msg");
        let (session, _) = tokio_tungstenite::client_async(request, stream).await?;
        sessions.push(AbortOnDropHandle::new(tokio::spawn(async move {
            let Err(error) = serve(session).await;
            eprintln!("the session of {name} ended: {error:#}");
        })));
    }
    Ok(sessions)
}

async fn serve(mut session: Session) -> Result<std::convert::Infallible> {
    let mut keepalives = tokio::time::interval_at(tokio::time::Instant::now() + KEEPALIVE, KEEPALIVE);
    loop {
        tokio::select! {
            _ = keepalives.tick() => send(&mut session, "keepalive", "node", &json!("ping")).await?,
            frame = session.next() => {
                let frame = frame.context("CloudHub hung up")??.into_data();
                if !frame.starts_with(&PREAMBLE) {
                    answer(&mut session, Message::decode(frame)?.route.resource).await?;
                }
            }
        }
    }
}

async fn answer(session: &mut Session, resource: String) -> Result<()> {
    if !resource.contains("/imageprepulljob/") {
        return Ok(());
    }
    let report = |action, details| json!({"action": action, "succ": true, "finishTime": format!("{:.0}", jiff::Timestamp::now()), "extend": details});
    send(session, "UpdateNodeActionStatus", &resource, &report("Check", String::new())).await?;
    tokio::time::sleep(WORK).await;
    let images = json!([{"image": IMAGE, "status": "True"}]);
    send(session, "UpdateNodeActionStatus", &resource, &report("Pull", images.to_string())).await
}

async fn send(session: &mut Session, operation: &str, resource: &str, content: &Value) -> Result<()> {
    let header = Header { id: jiff::Timestamp::now().as_nanosecond().to_string() };
    let route = Route { operation: operation.into(), resource: resource.into() };
    let message = Message { header, route, content: content.to_string().into() }.encode_to_vec();
    session.feed(Frame::binary([&PREAMBLE[..], &u32::try_from(message.len())?.to_be_bytes()].concat())).await?;
    Ok(session.send(Frame::binary(message)).await?)
}
