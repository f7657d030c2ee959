//! The agent of a real node: its settings, and what its actions share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use phasegate_cluster::{Backoff, describe, status_code};
use phasegate_contract::SecretRef;
use phasegate_oci::Keyring;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep};

use crate::journal::DiskJournal;
use crate::own_node::OwnNode;
use crate::profile::Profile;
use crate::protocol::{MAX_RETRY_DELAY, WATCH_SECONDS};
use crate::service::Service;
use crate::{Config, Host};

const MAX_SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 10);
/// For how long the read of a Secret is tried again, so that it outlasts a restart of the API server.
const SECRET_PATIENCE: Duration = Duration::from_secs(60);
/// The same after a 403, which an API server that is starting gives to everyone.
const SECRET_PATIENCE_IF_FORBIDDEN: Duration = Duration::from_secs(8);

pub struct Agent {
    pub(crate) client: Client,
    profile: Option<Profile>,
    pub(crate) config: Config,
    pub(crate) host: Host,
    pub(crate) state_dir: PathBuf,
    pub(crate) journal: DiskJournal,
    /// Held by each action that reads or changes the service's files, whatever its task says of itself.
    pub(crate) service_lock: Mutex<()>,
    /// Of the Node, as the latest task found it. `None` at the start, and once the node's record is lost.
    pub(crate) node_uid: watch::Sender<Option<String>>,
}

impl Agent {
    pub fn new(mut config: Config, host: Host, mut connection: kube::Config) -> Result<Self> {
        config.validate()?;
        for mirror in &mut config.mirrors {
            for path in mirror.layout.iter_mut().chain(&mut mirror.ca_file) {
                *path = host.path(path);
            }
        }
        connection.read_timeout = Some(MAX_SILENCE);
        connection.reset_reader_on_write = true;
        let state_dir = host.path(&config.state_dir);
        Ok(Self {
            client: phasegate_cluster::client(connection)?,
            profile: config.profile.as_deref().map(|name| Profile::load(name, &host)).transpose()?,
            journal: DiskJournal::in_state_dir(&state_dir),
            service_lock: Mutex::default(),
            node_uid: watch::Sender::default(),
            config,
            host,
            state_dir,
        })
    }

    pub(crate) fn service(&self) -> Result<Service<'_>> {
        let profile = self.profile.as_ref().context("the agent has no profile; start it with --profile")?;
        Ok(Service { profile, host: &self.host, node: OwnNode { client: &self.client, name: &self.config.node } })
    }

    /// Reads a Secret from the API server. It is never cached, so that a rotated Secret counts at once.
    pub(crate) async fn secret(&self, secret: &SecretRef) -> Result<BTreeMap<String, Vec<u8>>> {
        let is_name = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        };
        anyhow::ensure!(
            is_name(&secret.namespace) && is_name(&secret.name),
            "{:?} names no Secret",
            secret.to_string()
        );
        let api = Api::<Secret>::namespaced(self.client.clone(), &secret.namespace);
        let (mut backoff, began) = (Backoff::up_to(MAX_RETRY_DELAY), Instant::now());
        loop {
            let error = match api.get(&secret.name).await {
                Ok(found) => return Ok(found.data.into_iter().flatten().map(|(key, value)| (key, value.0)).collect()),
                Err(error) => error,
            };
            let patience = match status_code(&error) {
                Some(404) => Duration::ZERO,
                Some(403) => SECRET_PATIENCE_IF_FORBIDDEN,
                _ => SECRET_PATIENCE,
            };
            anyhow::ensure!(began.elapsed() < patience, "cannot read Secret {secret}: {}", describe(&error));
            sleep(backoff.next_delay()).await;
        }
    }

    pub(crate) async fn keyring(&self, secrets: &[SecretRef]) -> Result<Keyring> {
        let mut keyring = Keyring::default();
        for name in secrets {
            let data = self.secret(name).await?;
            let document = data.get(".dockerconfigjson").or_else(|| data.get(".dockercfg"));
            let document =
                document.ok_or_else(|| phasegate_oci::Error::Credentials("it has no .dockerconfigjson".into()));
            document.and_then(|document| keyring.add(document)).map_err(|error| anyhow!("{error} (Secret {name})"))?;
        }
        Ok(keyring)
    }
}
