//! Fills an [`Inventory`] and keeps it current, for as long as the mirror is held.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::api::ObjectMeta;
use kube::core::DeserializeGuard;
use kube::runtime::watcher::Config;
use kube::{Api, Client};
use parking_lot::{RwLock, RwLockReadGuard};
use phasegate_api::names::{DEFAULT_NAMESPACE, label};
use phasegate_api::{NodeRollout, NodeTask, PluginStatus};
use phasegate_install::host_state::HostState;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

use super::Inventory;
use super::rows::{JobRow, NodeRow, RecordRow};
use super::table::{Change, Source, Table, if_readable};
use crate::kinds::{self, Kinds, Served};

/// A host that dies, or a cluster that is cut off, changes nothing that could be watched.
const HOST_CHECK_INTERVAL: Duration = Duration::from_secs(2);
const HOST_CHECK_TIMEOUT: Duration = Duration::from_secs(8);

/// How much of the cluster to copy.
#[derive(Clone, PartialEq, Eq)]
pub enum Extent {
    /// Jobs and their rollouts. With a namespace, only the jobs in it.
    Jobs(Option<String>),
    /// Nodes, their records, and the tasks that have not succeeded.
    Nodes,
    JobsAndNodes,
    /// Those, and the tasks that have succeeded too.
    Everything,
}

pub struct Mirror {
    shared: Arc<Shared>,
    _followers: Vec<AbortOnDropHandle<()>>,
}

struct Shared {
    inventory: RwLock<Inventory>,
    changes: watch::Sender<()>,
    plugins_changed: Notify,
}

impl Shared {
    fn change(&self, change: impl FnOnce(&mut Inventory)) {
        change(&mut self.inventory.write());
        self.changes.send_replace(());
    }
}

impl Mirror {
    /// Returns once every list has come or has failed. The host's namespace is where its plugins are, unless it is given.
    pub async fn start(client: Client, host_namespace: Option<&str>, extent: Extent) -> Result<Self, kinds::Error> {
        let kinds = Arc::new(Kinds::discover(&client).await?);
        let namespace = host_namespace.or(kinds.host_namespace.as_deref()).unwrap_or(DEFAULT_NAMESPACE).to_owned();
        let (has_jobs, has_nodes) = (extent != Extent::Nodes, !matches!(extent, Extent::Jobs(_)));
        let inventory = Inventory {
            host: HostState::read(&client, &namespace).await,
            client: client.clone(),
            host_namespace: namespace.clone(),
            kinds,
            plugins: Table::new(true),
            jobs: Default::default(),
            rollouts: Table::new(has_jobs),
            tasks: Table::new(has_nodes),
            nodes: Table::new(has_nodes),
            records: Table::new(has_nodes),
        };
        let shared = Arc::new(Shared {
            inventory: inventory.into(),
            changes: watch::Sender::new(()),
            plugins_changed: Notify::new(),
        });
        let mut followers = vec![
            follow_plugins(&shared, &client, &namespace),
            spawn(follow_host(shared.clone(), client.clone(), namespace)),
        ];
        if has_jobs {
            let only = if let Extent::Jobs(namespace) = &extent { namespace.clone() } else { None };
            let mut jobs = JobFollowers {
                shared: shared.clone(),
                client: client.clone(),
                namespace: only,
                running: HashMap::new(),
            };
            jobs.align();
            followers.extend([spawn(jobs.run()), follow_rollouts(&shared, &client)]);
        }
        if has_nodes {
            followers.extend(follow_nodes(&shared, &client, extent == Extent::Everything));
        }
        let _ = shared.changes.subscribe().wait_for(|()| shared.inventory.read().is_settled()).await;
        Ok(Self { shared, _followers: followers })
    }

    /// The watches wait while this is held.
    pub fn read(&self) -> RwLockReadGuard<'_, Inventory> {
        self.shared.inventory.read()
    }

    /// Hears of every change from now on.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changes.subscribe()
    }
}

fn spawn(follower: impl Future<Output = ()> + Send + 'static) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(follower))
}

fn by_name(metadata: &ObjectMeta) -> String {
    metadata.name.clone().unwrap_or_default()
}

/// Puts each change into the table that `table` picks.
fn into<T: 'static>(shared: &Arc<Shared>, table: fn(&mut Inventory) -> &mut Table<T>) -> impl Fn(Change<T>) + use<T> {
    let shared = shared.clone();
    move |change| shared.change(|inventory| table(inventory).apply(change))
}

fn without_managed_fields<K: kube::Resource>(mut object: K) -> K {
    object.meta_mut().managed_fields = None;
    object
}

fn follow_plugins(shared: &Arc<Shared>, client: &Client, namespace: &str) -> AbortOnDropHandle<()> {
    let api = Api::namespaced(client.clone(), namespace);
    let source = Source::<DeserializeGuard<PluginStatus>> {
        plural: "plugins".into(),
        api,
        selection: Config::default(),
        key: by_name,
    };
    let (store, shared) = (into(shared, |inventory| &mut inventory.plugins), shared.clone());
    spawn(source.follow(if_readable(without_managed_fields), move |change| {
        store(change);
        shared.plugins_changed.notify_one();
    }))
}

fn follow_rollouts(shared: &Arc<Shared>, client: &Client) -> AbortOnDropHandle<()> {
    let api = Api::all(client.clone());
    let source = Source::<DeserializeGuard<NodeRollout>> {
        plural: "NodeRollouts".into(),
        api,
        selection: Config::default(),
        key: by_name,
    };
    spawn(source.follow(if_readable(without_managed_fields), into(shared, |inventory| &mut inventory.rollouts)))
}

fn follow_nodes(shared: &Arc<Shared>, client: &Client, with_succeeded_tasks: bool) -> [AbortOnDropHandle<()>; 3] {
    let all = Config::default;
    let by_job = |metadata: &ObjectMeta| {
        let job = metadata.labels.as_ref().and_then(|labels| labels.get(label::JOB_UID));
        format!("{}/{}", job.map_or("", String::as_str), by_name(metadata))
    };
    let selection = if with_succeeded_tasks { all() } else { all().fields("status.phase!=Succeeded") };
    let tasks = Source::<DeserializeGuard<NodeTask>> {
        plural: "NodeTasks".into(),
        api: Api::all(client.clone()),
        selection,
        key: by_job,
    };
    let nodes = Source { plural: "nodes".into(), api: Api::all(client.clone()), selection: all(), key: by_name };
    let records =
        Source { plural: "NodeRecords".into(), api: Api::all(client.clone()), selection: all(), key: by_name };
    [
        spawn(tasks.follow(if_readable(without_managed_fields), into(shared, |inventory| &mut inventory.tasks))),
        spawn(nodes.follow(|node| Some(NodeRow::of(node)), into(shared, |inventory| &mut inventory.nodes))),
        spawn(records.follow(if_readable(RecordRow::of), into(shared, |inventory| &mut inventory.records))),
    ]
}

async fn follow_host(shared: Arc<Shared>, client: Client, namespace: String) {
    loop {
        tokio::time::sleep(HOST_CHECK_INTERVAL).await;
        let host = tokio::time::timeout(HOST_CHECK_TIMEOUT, HostState::read(&client, &namespace)).await;
        let host = host.unwrap_or_else(|_| HostState::Unknown("the API server does not answer".into()));
        shared.change(|inventory| inventory.host = host);
    }
}

/// One watch for each kind that is served.
struct JobFollowers {
    shared: Arc<Shared>,
    client: Client,
    namespace: Option<String>,
    /// By the plugin's name, with the plugin as it was when the watch began.
    running: HashMap<String, (Arc<Served>, AbortOnDropHandle<()>)>,
}

impl JobFollowers {
    async fn run(mut self) {
        loop {
            self.shared.plugins_changed.notified().await;
            tokio::time::sleep(Duration::from_secs(1)).await;
            match Kinds::discover(&self.client).await {
                Ok(kinds) => self.shared.change(|inventory| inventory.kinds = kinds.into()),
                Err(_) => self.shared.plugins_changed.notify_one(),
            }
            self.align();
        }
    }

    fn align(&mut self) {
        let kinds = self.shared.inventory.read().kinds.clone();
        let wanted: Vec<_> = kinds.all().filter(|served| self.namespace.is_none() || served.is_namespaced()).collect();
        self.running.retain(|name, (old, _)| wanted.iter().any(|new| new.plugin == *name && new.kind == old.kind));
        self.shared.change(|inventory| {
            inventory.jobs.retain(|name, _| wanted.iter().any(|served| served.plugin == *name));
            wanted
                .iter()
                .for_each(|served| _ = inventory.jobs.entry(served.plugin.clone()).or_insert(Table::new(true)));
        });
        for served in wanted {
            if !self.running.contains_key(&served.plugin) {
                let served = Arc::new(served.clone());
                self.running.insert(served.plugin.clone(), (served.clone(), self.follow(served)));
            }
        }
    }

    fn follow(&self, served: Arc<Served>) -> AbortOnDropHandle<()> {
        let (resource, client, shared) = (served.resource(), self.client.clone(), self.shared.clone());
        let api = match &self.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let key = |metadata: &ObjectMeta| metadata.uid.clone().unwrap_or_default();
        let (source, plugin) =
            (Source { plural: resource.plural, api, selection: Config::default(), key }, served.plugin.clone());
        let store = move |change| {
            shared.change(|inventory| _ = inventory.jobs.get_mut(&plugin).map(|table| table.apply(change)))
        };
        spawn(source.follow(move |job| Some(JobRow::of(&served, job)), store))
    }
}
