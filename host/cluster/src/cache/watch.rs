//! Keeps a store current: list, watch, and list again when the watch expires.
//!
//! kube's `watcher` hides the version of each list, which a store needs to order that list against
//! our own writes, and it would parse every object in full.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::{AsyncBufReadExt, StreamExt};
use kube::api::{ListParams, WatchParams};
use kube::core::Status;
use phasegate_api::Scope;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout_at};

use super::store::Store;
use crate::backoff::Backoff;
use crate::error::ApiError;
use crate::object::{Object, parse_version};
use crate::reader::{Reader, Resource};

/// The server ends each watch after this long. One that outlasts it has gone mute.
const WATCH_SECONDS: u32 = 30;
const WATCH_GRACE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    change: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

pub async fn keep_current(reader: Reader, scope: Scope, store: Weak<Store>) {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    let mut position = None;
    loop {
        let (started, before) = (Instant::now(), position);
        let result = match reader.resource(&scope.kind).await {
            Ok(resource) => match &mut position {
                Some(version) => watch(&reader, &resource, &scope, &store, version).await,
                None => list(&reader, &resource, &scope, &store).await.map(|version| position = Some(version)),
            },
            Err(error) => Err(error),
        };
        let Some(store) = store.upgrade() else { return };
        match &result {
            Ok(()) => {}
            Err(error) if error.is_not_found() => {
                reader.forget(&scope.kind);
                store.absent();
                position = None;
            }
            // 410: our position has expired. 504: it is ahead of a server that was restored or restarted.
            Err(ApiError::Answered { code: 410 | 504, .. }) => position = None,
            Err(error) => {
                tracing::warn!(kind = %scope.kind, %error, "cannot watch; trying again");
                store.failed(error.to_string());
            }
        }
        drop(store);
        if started.elapsed() > WATCH_GRACE || (result.is_ok() && before.is_some() && position != before) {
            backoff.reset();
        } else if result.is_err() || before.is_some() {
            sleep(backoff.next_delay()).await;
        }
    }
}

async fn list(reader: &Reader, resource: &Resource, scope: &Scope, store: &Weak<Store>) -> Result<u64, ApiError> {
    let params = ListParams { label_selector: labels(scope), field_selector: fields(scope), ..Default::default() };
    let (objects, version) = reader.list_pages(resource, scope.namespace.as_deref(), params).await?;
    if let Some(store) = store.upgrade() {
        store.listed(objects, version);
    }
    Ok(version)
}

async fn watch(
    reader: &Reader,
    resource: &Resource,
    scope: &Scope,
    store: &Weak<Store>,
    version: &mut u64,
) -> Result<(), ApiError> {
    let params = WatchParams { label_selector: labels(scope), field_selector: fields(scope), ..Default::default() };
    let request =
        resource.at(scope.namespace.as_deref()).watch(&params.timeout(WATCH_SECONDS), &version.to_string())?;
    let deadline = Instant::now() + Duration::from_secs(WATCH_SECONDS.into()) + WATCH_GRACE;
    let mut lines = std::pin::pin!(reader.stream(request).await?.lines());
    while let Some(line) = timeout_at(deadline, lines.next()).await? {
        let line = line.map_err(|error| ApiError::NoAnswer(error.to_string()))?;
        let Event { change, object } = serde_json::from_str(&line)?;
        *version = match (change, store.upgrade()) {
            (_, None) => break,
            ("ERROR", _) => return Err(serde_json::from_str::<Status>(object.get())?.into()),
            ("BOOKMARK", _) => {
                let bookmark: serde_json::Value = serde_json::from_str(object.get())?;
                parse_version(bookmark["metadata"]["resourceVersion"].as_str().unwrap_or_default())?
            }
            (_, Some(store)) => apply(&store, Object::parse(&resource.kind, object.get())?, change != "DELETED"),
        };
    }
    Ok(())
}

fn apply(store: &Store, object: Arc<Object>, present: bool) -> u64 {
    let version = object.version;
    store.watched(object, present);
    version
}

fn labels(scope: &Scope) -> Option<String> {
    Some(scope.label_selector.clone()).filter(|selector| !selector.is_empty())
}

fn fields(scope: &Scope) -> Option<String> {
    let escape = |name: &String| name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
    scope.name.as_ref().map(|name| format!("metadata.name={}", escape(name)))
}
