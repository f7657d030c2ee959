//! Keeps a store current: list, watch, and list again when the watch fails.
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
use crate::object::{Object, may_be_job, parse_version};
use crate::reader::{Reader, Resource};
use crate::term::{Term, TermFailure};

/// The server ends each watch after this long. One that outlasts it has gone mute.
const WATCH_SECONDS: u32 = 30;
const WATCH_GRACE: Duration = Duration::from_secs(5);
/// A store stays readable for this long after its watch has failed, unless the API server has refused it outright.
const MAX_STALENESS: Duration = Duration::from_secs(5);
/// Asking for a kind that is not installed is cheap, but finding out whether it is defined lists every definition.
const CHECK_DEFINITIONS_EVERY: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    change: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

struct Listed {
    resource: Arc<Resource>,
    /// The version to watch from.
    version: u64,
    /// The version of the kind's CRD before the list, if it has one that can be read.
    definition: Option<u64>,
}

pub async fn keep_current(reader: Reader, scope: Scope, store: Weak<Store>, term: Term) {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    let mut failing_since = None;
    while store.strong_count() > 0 {
        let started = Instant::now();
        let result = match list(&reader, &scope, &store, &term).await {
            Ok(Some(Listed { resource, version, definition })) => {
                failing_since = None;
                tokio::select! {
                    biased;
                    () = redefined(&reader, &resource, definition) => Ok(()),
                    ended = follow(&reader, &resource, &scope, &store, version, &mut backoff) => ended,
                }
            }
            Ok(None) => {
                await_installation(&reader, &scope).await;
                Ok(())
            }
            Err(error) => Err(error),
        };
        // 410 only says that our position has expired.
        if let Some(error) = result.err().filter(|error| error.code() != Some(410)) {
            tracing::warn!(kind = %scope.kind, %error, "cannot watch; trying again");
            let is_refused = matches!(error, ApiError::NotServed(_)) || error.code() == Some(403);
            let is_stale = is_refused || failing_since.get_or_insert_with(Instant::now).elapsed() >= MAX_STALENESS;
            store.upgrade().inspect(|store| store.failed(error.to_string(), is_stale));
        }
        if failing_since.is_none_or(|since| since > started) && started.elapsed() > WATCH_GRACE {
            backoff.reset();
        }
        sleep(backoff.next_delay()).await;
    }
}

/// Fills the store. `None` if the cluster does not have the kind.
async fn list(reader: &Reader, scope: &Scope, store: &Weak<Store>, term: &Term) -> Result<Option<Listed>, ApiError> {
    let resource = reader.installed(&scope.kind).await?;
    store.upgrade().inspect(|store| store.discovered(resource.as_ref().map(|resource| resource.namespaced)));
    let Some(resource) = resource else {
        store.upgrade().inspect(|store| store.absent());
        return Ok(None);
    };
    let definition = match may_be_job(&scope.kind) {
        true => reader.definition_version(&resource.definition_name()).await.unwrap_or_default(),
        false => None,
    };
    let params = ListParams { label_selector: labels(scope), field_selector: fields(scope), ..Default::default() };
    let (objects, version) = reader.list_pages(&resource, scope.namespace.as_deref(), params).await?;
    if store.upgrade().is_some_and(|store| store.listed(objects, version).is_err()) {
        term.fail(TermFailure::Rewound);
    }
    Ok(Some(Listed { resource, version, definition }))
}

/// A watch is resumed only after a clean end. Behind a lost connection there may be a server that was restored, and
/// that would accept our position and stay silent until it had caught up with it.
async fn follow(
    reader: &Reader,
    resource: &Resource,
    scope: &Scope,
    store: &Weak<Store>,
    mut version: u64,
    backoff: &mut Backoff,
) -> Result<(), ApiError> {
    while store.strong_count() > 0 {
        let (began, before) = (Instant::now(), version);
        watch(reader, resource, scope, store, &mut version).await?;
        // The server ends a watch early when the kind's CRD changes, and no event shows what that prunes or defaults.
        if may_be_job(&scope.kind) && began.elapsed() < Duration::from_secs(WATCH_SECONDS.into()) {
            break;
        }
        if began.elapsed() < WATCH_GRACE && version == before {
            sleep(backoff.next_delay()).await;
        }
    }
    Ok(())
}

/// Resolves when a custom resource's CRD changes. The server goes on serving an open watch by the old schema for a second
/// or so, in which a new job would be seen pruned or defaulted wrongly. Where the CRD cannot be watched, the end of
/// that watch is the only sign.
async fn redefined(reader: &Reader, resource: &Resource, version: Option<u64>) {
    let changed = async {
        let name = resource.definition_name();
        loop {
            reader.definition_changed(&name, version).await?;
            if reader.definition_version(&name).await? != version {
                return Ok::<_, ApiError>(());
            }
            sleep(WATCH_GRACE).await;
        }
    };
    if version.is_none() || changed.await.is_err() {
        std::future::pending().await
    }
}

/// Resolves when the kind is served, or when it is time to look for its definition again.
async fn await_installation(reader: &Reader, scope: &Scope) {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    let served = async {
        while reader.resource(&scope.kind).await.is_err() {
            sleep(backoff.next_delay()).await;
        }
    };
    let _ = timeout_at(Instant::now() + CHECK_DEFINITIONS_EVERY, served).await;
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
    let mut lines = std::pin::pin!(reader.stream(&scope.kind, request).await?.lines());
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
