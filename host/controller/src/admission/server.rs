//! The webhook's HTTPS listener.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::{Admission, review};

/// A review holds two versions of an object, and the API server takes none over 3 MiB.
const MAX_BODY_BYTES: usize = 7 << 20;
/// More wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 64;
/// A connection carries one review, which the API server has given up on by then.
const CONNECTION_DEADLINE: Duration = Duration::from_secs(6);
/// Accepting fails at once, again and again, while the process has no file descriptor left.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// It never ends.
pub async fn serve(listener: TcpListener, admission: Arc<Admission>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(timeout(CONNECTION_DEADLINE, converse(stream, admission.clone())))),
                Err(_) => sleep(ACCEPT_BACKOFF).await,
            },
            Some(ended) = connections.join_next() => {
                if let Ok(Ok(Err(error))) = ended {
                    tracing::debug!(%error, "a connection to the webhook failed");
                }
            }
        }
    }
}

async fn converse(stream: TcpStream, admission: Arc<Admission>) -> anyhow::Result<()> {
    let Some(tls) = admission.tls.lock().clone() else { anyhow::bail!("there is no certificate yet") };
    stream.set_nodelay(true)?;
    let stream = TlsAcceptor::from(tls).accept(stream).await?;
    let service = service_fn(|request| {
        let admission = admission.clone();
        async move { Ok::<_, Infallible>(respond(&admission, request).await) }
    });
    // An idle connection that we closed just as a review was sent would let that job pass unchecked.
    Ok(http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service).await?)
}

async fn respond(admission: &Admission, request: http::Request<Incoming>) -> Response<String> {
    if request.method() != Method::POST {
        return refuse(StatusCode::METHOD_NOT_ALLOWED, "POST an AdmissionReview".into());
    }
    let Ok(body) = Limited::new(request.into_body(), MAX_BODY_BYTES).collect().await else {
        return refuse(StatusCode::PAYLOAD_TOO_LARGE, format!("send a whole body of at most {MAX_BODY_BYTES} bytes"));
    };
    // The parser's own message could quote a sensitive field.
    let Some(request) = review::parse(&body.to_bytes()) else {
        return refuse(StatusCode::BAD_REQUEST, "the body is not an AdmissionReview".into());
    };
    let uid = request.uid.clone();
    let mut response = Response::new(review::answer(&uid, &admission.decide(request).await).to_string());
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    response
}

fn refuse(status: StatusCode, why: String) -> Response<String> {
    let mut response = Response::new(why + "\n");
    *response.status_mut() = status;
    response
}
