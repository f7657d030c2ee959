//! Simulated edge nodes, each with a session at a real CloudHub. They answer a pre-pull with edgecore's two reports.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{SinkExt, StreamExt};
use phasegate_testbed::Port;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Message};
use tokio_util::task::AbortOnDropHandle;

use crate::bare_client::WORK;
use crate::site::node_name;

pub const IMAGE: &str = "shop:1";
const KEEPALIVE: Duration = Duration::from_secs(15);

type Session = WebSocketStream<TlsStream<TcpStream>>;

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
            message = session.next() => {
                let message: Value = serde_json::from_slice(&message.context("CloudHub hung up")??.into_data())?;
                answer(&mut session, message["route"]["resource"].as_str().unwrap_or_default()).await?;
            }
        }
    }
}

async fn answer(session: &mut Session, resource: &str) -> Result<()> {
    if !resource.contains("/imageprepulljob/") {
        return Ok(());
    }
    let report = |action, details| json!({"action": action, "succ": true, "finishTime": format!("{:.0}", jiff::Timestamp::now()), "extend": details});
    send(session, "UpdateNodeActionStatus", resource, &report("Check", String::new())).await?;
    tokio::time::sleep(WORK).await;
    let images = json!([{"image": IMAGE, "status": "True"}]);
    send(session, "UpdateNodeActionStatus", resource, &report("Pull", images.to_string())).await
}

async fn send(session: &mut Session, operation: &str, resource: &str, content: &Value) -> Result<()> {
    let header = json!({"msg_id": jiff::Timestamp::now().as_nanosecond().to_string()});
    let message =
        json!({"header": header, "route": {"operation": operation, "resource": resource}, "content": content});
    Ok(session.send(Message::text(message.to_string())).await?)
}
