//! Takes the client's requests, applies the rules, and passes the rest on.

use std::net::SocketAddr;
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Result, bail};
use bytes::Bytes;
use futures::TryStreamExt;
use http::header::{ACCEPT_ENCODING, CONTENT_TYPE, HOST, RETRY_AFTER};
use http::{Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::{Fault, Request, Shared, Verb, Write, watches};
use crate::background::Background;
use crate::{Cluster, Port};

type Body = UnsyncBoxBody<Bytes, io::Error>;

struct Server {
    shared: Arc<Shared>,
    tls: TlsAcceptor,
    api_server: SocketAddr,
    client: reqwest::Client,
}

/// Starts the proxy's server, which presents the API server's own certificate.
pub(super) fn spawn(cluster: &Cluster, port: &Port, shared: Arc<Shared>) -> Result<Background> {
    let file = |name| cluster.dir().join(name);
    let (chain, key) =
        (CertificateDer::from_pem_file(file("server.crt"))?, PrivateKeyDer::from_pem_file(file("server.key"))?);
    #[expect(deprecated, reason = "it takes the provider that the cluster's client has installed")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![chain], key)?;
    let authority = reqwest::Certificate::from_pem(&fs::read(file("ca.crt"))?)?;
    let client = reqwest::Client::builder().no_proxy().http1_only().tls_certs_only([authority]).build()?;
    let server = Arc::new(Server { shared, tls: Arc::new(tls).into(), api_server: cluster.address(), client });

    let listener = std::net::TcpListener::bind(port.address())?;
    listener.set_nonblocking(true)?;
    Background::spawn(async move {
        let listener = TcpListener::from_std(listener)?;
        loop {
            tokio::spawn(server.clone().serve(listener.accept().await?.0));
        }
    })
}

impl Server {
    async fn serve(self: Arc<Self>, connection: TcpStream) -> Result<()> {
        connection.set_nodelay(true)?;
        let connection = TokioIo::new(self.tls.accept(connection).await?);
        Ok(http1::Builder::new().serve_connection(connection, service_fn(|raw| self.clone().answer(raw))).await?)
    }

    /// An error breaks the connection. If the client goes, this future is dropped.
    async fn answer(self: Arc<Self>, raw: http::Request<Incoming>) -> Result<Response<Body>> {
        let (head, body) = raw.into_parts();
        let (request, body) = (Request::new(&head.method, &head.uri), body.collect().await?.to_bytes());
        let entry = request.verb.writes().then(|| self.log_write(&request, &body));
        let pass_on = self.clone().pass_on(head, body, entry);
        // Once on its way, a request reaches the API server whatever the client does.
        let send = async |pass_on| tokio::spawn(pass_on).await?;

        let Some(rule) = self.shared.rules.for_request(&request) else {
            return Ok(self.reply(request, send(pass_on).await?));
        };
        if !matches!(rule.fault, Fault::LoseReply | Fault::HoldReply | Fault::CallBack(_)) {
            rule.count_hit();
        }
        let reply = match rule.fault.clone() {
            Fault::Answer(code) => return refusal(code),
            Fault::Disconnect => bail!("disconnected"),
            Fault::Delay(delay) => {
                let late = async move {
                    tokio::time::sleep(delay).await;
                    pass_on.await
                };
                tokio::spawn(late).await??
            }
            Fault::Hold | Fault::HoldEvents | Fault::DelayEvents(_) => {
                rule.lifted.cancelled().await;
                send(pass_on).await?
            }
            Fault::HoldReply => {
                let reply = send(pass_on).await?;
                rule.count_hit();
                rule.lifted.cancelled().await;
                reply
            }
            fault @ (Fault::LoseReply | Fault::CallBack(_)) => {
                send(pass_on).await?;
                if let Fault::CallBack(call) = fault {
                    call();
                }
                rule.count_hit();
                bail!("the reply is lost")
            }
        };
        Ok(self.reply(request, reply))
    }

    fn log_write(&self, request: &Request, body: &[u8]) -> usize {
        let mut writes = self.shared.writes.lock();
        writes.push(Write {
            request: request.clone(),
            body: serde_json::from_slice(body).unwrap_or_default(),
            code: None,
        });
        writes.len() - 1
    }

    async fn pass_on(
        self: Arc<Self>,
        mut head: http::request::Parts,
        body: Bytes,
        entry: Option<usize>,
    ) -> Result<reqwest::Response> {
        // Events are told apart by their line ends, so nothing may be compressed.
        head.headers.remove(ACCEPT_ENCODING);
        head.headers.remove(HOST);
        let url = format!("https://{}{}", self.api_server, head.uri);
        let reply = self.client.request(head.method, url).headers(head.headers).body(body).send().await?;
        if let Some(index) = entry {
            self.shared.writes.lock()[index].code = Some(reply.status().as_u16());
        }
        Ok(reply)
    }

    fn reply(&self, request: Request, reply: reqwest::Response) -> Response<Body> {
        let (status, headers) = (reply.status(), reply.headers().clone());
        let is_json = headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
        let mut response = Response::new(if request.verb == Verb::Watch && status.is_success() && is_json {
            StreamBody::new(watches::relay(request, reply, self.shared.clone()).map_ok(Frame::data)).boxed_unsync()
        } else {
            StreamBody::new(reply.bytes_stream().map_ok(Frame::data).map_err(io::Error::other)).boxed_unsync()
        });
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        response
    }
}

/// An error as the API server would word it.
fn refusal(code: u16) -> Result<Response<Body>> {
    let reason = match code {
        410 => "Expired".into(),
        422 => "Invalid".into(),
        500 => "InternalError".into(),
        504 => "Timeout".into(),
        _ => StatusCode::from_u16(code)?.canonical_reason().unwrap_or_default().replace(' ', ""),
    };
    let status = json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "code": code, "reason": reason, "message": format!("the fault proxy answers {code}"),
    });
    let mut response = Response::builder().status(code).header(CONTENT_TYPE, "application/json");
    if code == 429 {
        response = response.header(RETRY_AFTER, "1");
    }
    Ok(response.body(Full::from(status.to_string()).map_err(io::Error::other).boxed_unsync())?)
}
