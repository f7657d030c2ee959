//! What an agent watches: its NodeRecord always, and its tasks only while it may have some.
//!
//! The API server offers each change of a NodeTask to every watch of NodeTasks, whatever node that selects. It does
//! index watches by name, so the watch of one record costs nothing while other nodes work.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use kube::core::DeserializeGuard;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client};
use phasegate_api::{NodeRecord, NodeTask};
use phasegate_cluster::Backoff;
use tokio::sync::watch;
use tokio::time::Instant;

/// The API server is asked to end each watch after this long. A quiet cluster sends no bookmarks, so only
/// that end tells a live connection from one that a NAT has dropped.
pub(crate) const WATCH_SECONDS: u32 = 120;
/// Long, because a cluster that 0.1.0 installed refuses every try until it is upgraded.
pub(crate) const MAX_RECORD_RETRY_DELAY: Duration = Duration::from_secs(3600);
/// A watch that has lasted this long was granted, so its end is an outage and no refusal.
const SOUND_AFTER: Duration = Duration::from_secs(10);

/// The tasks of one node or of all, without end. A task that this version cannot read does not hide the others.
///
/// `is_wake` lets the first list come from the API server's cache. A fresh one would read every node's tasks from etcd.
pub(super) fn tasks(
    client: &Client,
    node: Option<&str>,
    is_wake: bool,
) -> impl Stream<Item = watcher::Result<Event<DeserializeGuard<NodeTask>>>> + use<> {
    let field_selector = node.map(|node| format!("spec.nodeName={node}"));
    let fresh = watcher::Config { field_selector, ..Default::default() }.timeout(WATCH_SECONDS);
    let cached = is_wake.then(|| watcher::Config { page_size: None, ..fresh.clone().any_semantic() });
    let api = Api::all(client.clone());
    // After an error the tasks are listed again. A server that was restored would accept our old position, and stay silent.
    let attempts = stream::iter(cached).chain(stream::repeat(fresh));
    attempts.flat_map(move |selection| until_error(watcher::watcher(api.clone(), selection))).default_backoff()
}

/// Keeps `may_have_tasks` true, except while the node's record is seen to say that it has none. It never returns.
///
/// `on_no_agent` is called for a record that names no agent, such as one that was deleted and that the host has made anew.
pub(super) async fn follow_record(
    client: &Client,
    node: &str,
    may_have_tasks: &watch::Sender<bool>,
    on_no_agent: impl Fn(),
) {
    let api = Api::<DeserializeGuard<NodeRecord>>::all(client.clone());
    let selection = watcher::Config::default().fields(&format!("metadata.name={node}")).timeout(WATCH_SECONDS);
    let mut backoff = Backoff::up_to(MAX_RECORD_RETRY_DELAY);
    loop {
        let began = Instant::now();
        let mut events = std::pin::pin!(watcher::watcher(api.clone(), selection.clone()));
        while let Some(Ok(event)) = events.next().await {
            let has_tasks = match event {
                Event::InitApply(record) | Event::Apply(record) => {
                    let spec = record.0.ok().map(|record| record.spec);
                    if spec.as_ref().is_some_and(|spec| spec.agent.is_none()) {
                        on_no_agent();
                    }
                    spec.and_then(|spec| spec.has_tasks)
                }
                Event::Delete(_) => None,
                Event::Init | Event::InitDone => continue,
            };
            may_have_tasks.send_replace(has_tasks != Some(false));
        }
        may_have_tasks.send_replace(true);
        if began.elapsed() > SOUND_AFTER {
            backoff.reset();
        }
        tokio::time::sleep(backoff.next_delay()).await;
    }
}

/// Ends a stream after its first error.
fn until_error<T, E>(stream: impl Stream<Item = Result<T, E>>) -> impl Stream<Item = Result<T, E>> {
    stream::unfold(Some(Box::pin(stream)), |stream| async {
        let mut stream = stream?;
        let item = stream.next().await?;
        let rest = item.is_ok().then_some(stream);
        Some((item, rest))
    })
}
