//! What each page reads.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use phasegate_contract::Timestamp;
use phasegate_install::Cluster;
use phasegate_ops::logs::steps_of;
use phasegate_ops::overview::{self, HostView, JobFilter, NodeCounts, Overview};
use phasegate_ops::status::NodeView;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::{App, JobName};
use crate::failure::Failure;

type Answer = Result<Response, Failure>;

/// A view, with all that says whether it can be believed.
#[derive(Serialize)]
struct Envelope<'a, T> {
    user: &'a str,
    server: &'a str,
    host: HostView,
    problems: Vec<String>,
    data: T,
}

/// A page that has this very answer already is told only that, and need not draw it again.
fn answer(app: &App, headers: &HeaderMap, data: impl Serialize) -> Answer {
    let inventory = app.options.mirror.read();
    let (host, problems) = (HostView::of(&inventory), inventory.problems());
    drop(inventory);
    let body = serde_json::to_vec(&Envelope { user: &app.user, server: &app.options.server, host, problems, data })?;
    let tag = format!("\"{}\"", phasegate_api::digest(&body));
    if headers.get(IF_NONE_MATCH).is_some_and(|known| *known == *tag) {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    Ok(([(CONTENT_TYPE, "application/json"), (ETAG, &tag)], body).into_response())
}

pub(crate) async fn overview(State(app): State<Arc<App>>, headers: HeaderMap) -> Answer {
    let overview = Overview::of(&app.options.mirror.read(), Timestamp::now());
    answer(&app, &headers, overview)
}

pub(crate) async fn jobs(State(app): State<Arc<App>>, headers: HeaderMap) -> Answer {
    let jobs = overview::jobs(&app.options.mirror.read(), &JobFilter::default(), Timestamp::now());
    answer(&app, &headers, jobs)
}

#[derive(Deserialize)]
pub(crate) struct ChosenNode {
    node: Option<String>,
}

/// The view is null if there is no such job, so that the page can go on watching for it.
pub(crate) async fn job(
    State(app): State<Arc<App>>,
    Query(JobName { kind, namespace, name }): Query<JobName>,
    Query(ChosenNode { node }): Query<ChosenNode>,
    headers: HeaderMap,
) -> Answer {
    let detail = overview::job_detail(&app.options.mirror.read(), &kind, namespace.as_deref(), &name, Timestamp::now());
    let steps = detail.as_ref().zip(node).and_then(|(detail, node)| {
        let at_work = &detail.current.as_deref().unwrap_or(detail).summary.job;
        let kind = format!("{}.{}", at_work.kind, at_work.kind().group());
        let inventory = app.options.mirror.read();
        let (job, state) = inventory.find(&kind, at_work.namespace.as_deref(), &at_work.name)?;
        Some(steps(NodeView::among(&job, &state?, &node, inventory.tasks_on(&node)).ok()?))
    });
    #[derive(Serialize)]
    struct View<T> {
        #[serde(flatten)]
        detail: T,
        chosen: Option<Value>,
    }
    answer(&app, &headers, detail.map(|detail| View { detail, chosen: steps }))
}

fn steps(NodeView { node, waits, held_by, tasks, .. }: NodeView) -> Value {
    let stages =
        tasks.iter().map(|task| json!({"name": task.spec.stage, "phase": task.phase(), "steps": steps_of(task)}));
    json!({"node": node, "waits": waits, "heldBy": held_by, "stages": Vec::from_iter(stages)})
}

pub(crate) async fn nodes(State(app): State<Arc<App>>, headers: HeaderMap) -> Answer {
    let nodes = overview::nodes(&app.options.mirror.read(), Timestamp::now());
    answer(&app, &headers, (NodeCounts::of(&nodes), nodes))
}

#[derive(Deserialize)]
pub(crate) struct Named {
    name: String,
}

/// The history alone is read from the cluster, and says so if it cannot be.
pub(crate) async fn node(
    State(app): State<Arc<App>>,
    Query(Named { name }): Query<Named>,
    headers: HeaderMap,
) -> Answer {
    let nodes = overview::nodes(&app.options.mirror.read(), Timestamp::now());
    let Some(node) = nodes.into_iter().find(|node| node.name == name) else { return answer(&app, &headers, ()) };
    let history = overview::node_history(&app.options.client, &name).await;
    let problem = history.as_ref().err().map(ToString::to_string);
    answer(&app, &headers, json!({"labels": node.labels, "node": node, "history": history.ok(), "problem": problem}))
}

pub(crate) async fn plugins(State(app): State<Arc<App>>, headers: HeaderMap) -> Answer {
    let plugins = overview::plugins(&app.options.mirror.read());
    answer(
        &app,
        &headers,
        Vec::from_iter(plugins.iter().map(|plugin| json!({"summary": plugin, "status": plugin.status}))),
    )
}

pub(crate) async fn plugin_config(
    State(app): State<Arc<App>>,
    Query(Named { name }): Query<Named>,
) -> Result<String, Failure> {
    let namespace = app.options.mirror.read().host_namespace.clone();
    let cluster = Cluster::new(app.options.client.clone(), &namespace)?;
    Ok(phasegate_ops::plugin::list::config(&cluster, &name).await?)
}
