//! The page of `phasegate ui`, and the API behind it. It shows and does what `ops` does, with the user's own rights.
//!
//! ```text
//! browser ─▶ guard ─┬─▶ assets: the files of page/, built in
//!                   ├─▶ views ◀── Mirror ◀── watches ── API server
//!                   └─▶ commands: prepare, then commit ──▶ ┘
//! ```
//!
//! The page asks for its view every second. That reads only the mirror, so it costs the cluster nothing.

mod app;
mod assets;
mod commands;
mod consequences;
mod failure;
mod guard;
mod plan;
mod views;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Extension, Router, middleware};
use phasegate_ops::signature::who_am_i;
use tokio::net::TcpListener;

use self::app::App;
pub use self::app::Options;
use self::commands::Pending;
use self::guard::Token;

/// Refuses any address that another machine could reach.
pub async fn listen(address: SocketAddr) -> Result<TcpListener> {
    ensure!(
        address.ip().is_loopback(),
        "{address} is not a loopback address, and the page acts with your rights; from another machine, use `ssh -L`"
    );
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}; name another with --listen"))
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    token: Token,
    app: Arc<App>,
}

impl Server {
    pub async fn new(listener: TcpListener, options: Options) -> Result<Self> {
        let app = Arc::new(App { user: who_am_i(&options.client).await?, options });
        Ok(Self { address: listener.local_addr()?, listener, token: Token::new()?, app })
    }

    /// The token is in the fragment, which a browser sends to no server.
    pub fn url(&self) -> String {
        format!("http://{}/#token={}", self.address, self.token.reveal())
    }

    pub fn user(&self) -> &str {
        &self.app.user
    }

    pub async fn run(self) -> std::io::Result<()> {
        let api = Router::new()
            .route("/overview", get(views::overview))
            .route("/jobs", get(views::jobs))
            .route("/job", get(views::job))
            .route("/nodes", get(views::nodes))
            .route("/node", get(views::node))
            .route("/plugins", get(views::plugins))
            .route("/plugin-config", get(views::plugin_config))
            .route("/plan", post(plan::plan))
            .route("/prepare", post(commands::prepare))
            .route("/commit", post(commands::commit))
            .layer(Extension(Arc::new(Pending::default())))
            // One byte more, so that the manifest's own limit is the one that answers, with its own words.
            .layer(DefaultBodyLimit::max(phasegate_api::yaml::MAX_BYTES + 1))
            .layer(middleware::from_fn_with_state(self.token, guard::require_token))
            .with_state(self.app);
        let routes = Router::new().nest("/api", api).fallback(get(assets::serve));
        axum::serve(self.listener, routes.layer(middleware::from_fn(guard::keep_local))).await
    }
}
