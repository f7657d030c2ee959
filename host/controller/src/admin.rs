//! `/healthz`, `/readyz` and `/metrics`. None of them tells anything about a job or a node by name.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use parking_lot::Mutex;
use phasegate_cluster::Fence;
use tokio::net::TcpListener;

use crate::host::Host;
use crate::metrics::Metrics;

#[derive(Default)]
pub struct Admin {
    pub metrics: Arc<Metrics>,
    /// Set once the plugins have been listed. A standby is ready too, or a rolling update could never end.
    pub ready: AtomicBool,
    pub term: Mutex<(Weak<Host>, Weak<Fence>)>,
}

pub async fn serve(listener: TcpListener, admin: Arc<Admin>) -> std::io::Result<()> {
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    axum::serve(listener, routes.with_state(admin)).await
}

async fn ready(State(admin): State<Arc<Admin>>) -> impl IntoResponse {
    match admin.ready.load(Ordering::Relaxed) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the plugins have not been listed yet\n"),
    }
}

async fn metrics(State(admin): State<Arc<Admin>>) -> impl IntoResponse {
    let term = admin.term.lock();
    let (host, fence) = (term.0.upgrade(), term.1.upgrade());
    admin.metrics.leader.set(fence.is_some_and(|fence| fence.is_open()).into());
    admin.metrics.watches.set(host.map_or(0, |host| host.cache.watch_count() as i64));
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], admin.metrics.render())
}
