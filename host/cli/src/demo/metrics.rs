//! What the demo's metric gate reads: one number, served as Prometheus's query API serves it. The demo needs no Prometheus.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use axum::{Json, Router};
use serde_json::json;
use tokio::net::TcpListener;

/// It is high at first.
pub struct ErrorRatio {
    pub url: String,
    is_high: Arc<AtomicBool>,
}

impl ErrorRatio {
    pub async fn serve() -> Result<Self> {
        let (listener, is_high) = (TcpListener::bind("127.0.0.1:0").await?, Arc::new(AtomicBool::new(true)));
        let ratio = Self { url: format!("http://{}", listener.local_addr()?), is_high: is_high.clone() };
        let answer = async move || {
            let value = if is_high.load(Ordering::Relaxed) { "0.07" } else { "0.002" };
            Json(json!({"status": "success", "data": {"resultType": "scalar", "result": [0, value]}}))
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Ok(ratio)
    }

    pub fn fall(&self) {
        self.is_high.store(false, Ordering::Relaxed);
    }
}
