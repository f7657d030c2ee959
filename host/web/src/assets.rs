//! The page's files. They are served as they are written, so no build step needs Node.js.

use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::IntoResponse;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "index.html",
    "icon.svg",
    "style.css",
    "main.js",
    "api.js",
    "dom.js",
    "route.js",
    "words.js",
    "widgets.js",
    "steer.js",
    "overview.js",
    "jobs.js",
    "job.js",
    "grid.js",
    "timeline.js",
    "graph.js",
    "steps.js",
    "nodes.js",
    "plugins.js",
    "plan.js",
];

pub(crate) async fn serve(uri: Uri) -> Result<impl IntoResponse, StatusCode> {
    let wanted = if uri.path() == "/" { "index.html" } else { uri.path().trim_start_matches('/') };
    let (name, text) = FILES.iter().find(|(name, _)| *name == wanted).ok_or(StatusCode::NOT_FOUND)?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(CONTENT_TYPE, media_type)], *text))
}
