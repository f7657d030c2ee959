//! Gives each plugin a loader, for as long as it has a ConfigMap or a PluginStatus.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use phasegate_api::{PluginStatus, names};
use phasegate_cluster::{Filter, Interest, kind_of, scope};
use phasegate_sandbox::Scope;
use tokio::sync::Notify;
use tracing::Instrument;

use super::loader::{Loader, Stores};
use crate::host::Host;

/// Starts the loaders, and resolves once every plugin is known by name. From then on no job can
/// slip past a guard that is still loading.
pub async fn start(host: &Arc<Host>) {
    let local = |kind| Scope { namespace: Some(host.namespace.clone()), ..scope(kind) };
    let plugins = Scope { label_selector: format!("{}=true", names::label::PLUGIN), ..local(kind_of::<ConfigMap>()) };
    let keys = Scope { name: Some(names::SIGNING_KEYS.into()), ..local(kind_of::<ConfigMap>()) };
    let stores = Stores {
        config_maps: host.cache.store(&plugins),
        statuses: host.cache.store(&local(kind_of::<PluginStatus>())),
        keys: host.cache.store(&keys),
    };
    tokio::join!(stores.config_maps.synced(), stores.statuses.synced(), stores.keys.synced());

    let mut supervisor = Supervisor { host: host.clone(), stores, loaders: HashMap::new(), waker: Arc::default() };
    let mut interest = supervisor.start_missing();
    host.term.spawn(async move {
        loop {
            supervisor.waker.notified().await;
            drop(std::mem::replace(&mut interest, supervisor.start_missing()));
        }
    });
}

struct Supervisor {
    host: Arc<Host>,
    stores: Stores,
    /// Each loader holds the other reference to its token while it runs.
    loaders: HashMap<String, Arc<()>>,
    waker: Arc<Notify>,
}

impl Supervisor {
    fn start_missing(&mut self) -> Arc<Interest> {
        let interest = Interest::waking(&self.waker);
        self.loaders.retain(|_, token| Arc::strong_count(token) > 1);
        let objects = [&self.stores.config_maps, &self.stores.statuses]
            .into_iter()
            .flat_map(|store| store.list(&Filter::default(), &interest).unwrap_or_default());
        let names: BTreeSet<_> = objects.map(|object| object.name.clone()).collect();
        // All are made before any runs, so that each sees the kinds that the others have reserved.
        let missing = names.into_iter().filter(|name| !self.loaders.contains_key(name));
        let loaders: Vec<_> = missing.map(|name| (Loader::new(&self.host, &name, &self.stores), name)).collect();
        for (loader, name) in loaders {
            let span = tracing::info_span!("load", plugin = name);
            let (token, waker) = (self.loaders.entry(name).or_default().clone(), self.waker.clone());
            self.host.term.spawn(async move {
                loader.run().instrument(span).await;
                drop(token);
                waker.notify_one();
            });
        }
        interest
    }
}
