//! The plugins inside this binary.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use phasegate_api::names::key;
use phasegate_api::{Limits, PluginConfig, ServeAs, check_groups, yaml};
use phasegate_bundle::{Bundled, PLUGINS};
use phasegate_contract::ObjectRef;
use phasegate_sandbox::{LoadError, Options, Wasm, added_grants};
use serde_json::{Value, json};

use crate::cluster::{self, Cluster};
use crate::crds::Unsafe;
use crate::event::{Event, PluginChange, Report, SkipReason};
use crate::local::describe;
use crate::objects;
use crate::package::{self, Contents, Package, defined_kind};
use crate::status::read_state;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no plugin {0:?} is bundled;{hint}. `phasegate plugin push` ships others", hint = hint(.0))]
    Unknown(String),
    #[error("{0}")]
    ServeAs(String),
    #[error(
        "--serve-as cannot be added to the configuration that {plugin} has; edit what `phasegate plugin config {plugin}` \
         prints, and give it to `phasegate plugin push {plugin} --config`"
    )]
    ServedOtherwise { plugin: String },
    #[error(
        "{plugin} cannot move to another group while jobs have its finalizer, such as {job}; delete them first, or leave \
         them to another controller with `phasegate plugin remove {plugin} --force`"
    )]
    JobsLeftBehind { plugin: String, job: Box<ObjectRef> },
    #[error("plugin {0} has no ConfigMap")]
    NoConfigMap(String),
    #[error("ConfigMap {0} changed meanwhile")]
    Conflict(String),
    #[error(transparent)]
    Unsafe(#[from] Unsafe),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

fn hint(name: &str) -> String {
    let known: Vec<_> = PLUGINS.iter().map(|plugin| plugin.name).collect();
    let nearest = yaml::nearest(name, known.iter().copied()).map(|near| format!(" did you mean {near}?"));
    format!("{} there are {}", nearest.unwrap_or_default(), known.join(", "))
}

/// The bundled plugins that a user has chosen.
pub struct Choice {
    plugins: Vec<&'static Bundled>,
    has_all: bool,
    serve_as: ServeAs,
    sandbox: Options,
}

impl Choice {
    /// In `names`, `all` stands for every job kind, and `none` for nothing. Each entry of `serve_as` goes to the plugins
    /// whose kind is in its group.
    pub fn new(names: &[String], serve_as: ServeAs, sandbox: Options) -> Result<Self, Error> {
        let names: Vec<_> = names.iter().map(|name| name.trim()).filter(|name| !["", "none"].contains(name)).collect();
        if let Some(name) = names.iter().find(|name| **name != "all" && PLUGINS.iter().all(|it| it.name != **name)) {
            return Err(Error::Unknown((*name).into()));
        }
        check_groups(&serve_as).map_err(Error::ServeAs)?;
        let has_all = names.contains(&"all");
        let plugins: Vec<_> =
            PLUGINS.iter().filter(|it| (has_all && !it.is_guard) || names.contains(&it.name)).collect();
        let kinds = plugins.iter().filter(|plugin| !plugin.is_guard);
        let groups: BTreeSet<_> = kinds.map(|plugin| group_of(plugin)).collect::<Result<_, _>>()?;
        if let Some(group) = serve_as.keys().find(|group| !groups.contains(*group)) {
            let known = Vec::from_iter(groups).join(", ");
            return Err(Error::ServeAs(format!("no chosen plugin has its kind in {group}; theirs are in [{known}]")));
        }
        Ok(Self { plugins, has_all, serve_as, sandbox })
    }

    /// What a chart offers. Its own values choose what is installed, so here `all` has the guards too.
    pub fn offered(self) -> Self {
        Self { plugins: if self.has_all { PLUGINS.iter().collect() } else { self.plugins }, ..self }
    }

    /// The plugins as a first installation has them.
    pub async fn packages(&self) -> Result<Vec<Package>, Error> {
        let mut packages = Vec::new();
        for plugin in &self.plugins {
            let contents = Contents { config: plugin.config.into(), ..Contents::default() };
            packages.push(self.package(plugin, contents, "").await?);
        }
        Ok(packages)
    }

    /// Each bundled component with the operator's configuration, and the ConfigMap that has that. Plugins that must stay
    /// as they are are left out.
    pub(crate) async fn upgrades(
        &self,
        cluster: &Cluster,
        report: Report<'_>,
    ) -> Result<Vec<(Package, Option<Value>)>, Error> {
        let mut upgrades = Vec::new();
        for plugin in &self.plugins {
            let live = package::live(cluster, plugin.name).await?;
            let contents = match &live {
                Some(live) => Contents::of(live),
                None => {
                    let config = self.first_config(plugin, cluster, report).await?;
                    Contents { config: keep_requires(config, plugin, cluster, report).await?, ..Contents::default() }
                }
            };
            match check_upgrade(plugin, plugin.name, &contents, report) {
                Ok(()) => {
                    let running = read_state(cluster, plugin.name).await?.digest;
                    upgrades.push((self.package(plugin, contents, &running).await?, live));
                }
                Err(reason) => report(Event::UpgradeSkipped { plugin: plugin.name.into(), reason }),
            }
        }
        Ok(upgrades)
    }

    /// Where an installed plugin has moved a group, that group has a controller of its own. A new plugin must not take
    /// over its jobs only because `--serve-as` was left out.
    async fn first_config(&self, plugin: &Bundled, cluster: &Cluster, report: Report<'_>) -> Result<String, Error> {
        let declared = group_of(plugin)?;
        for other in PLUGINS.iter().filter(|_| !self.serve_as.contains_key(&declared)) {
            let Some(live) = package::live(cluster, other.name).await? else { continue };
            let config = yaml::one::<PluginConfig>(&Contents::of(&live).config).unwrap_or_default();
            let Some(served) = config.serve_as.get(&declared) else { continue };
            if let Some(text) = with_serve_as(plugin.config, &declared, served) {
                report(Event::ServeAsInherited { plugin: plugin.name.into(), group: served.clone() });
                return Ok(text);
            }
        }
        Ok(plugin.config.into())
    }

    /// Puts the components into plugin ConfigMaps that exist. It writes nothing else, so the host's own rights suffice.
    pub async fn add_components(&self, cluster: &Cluster, report: Report<'_>) -> Result<(), Error> {
        for plugin in &self.plugins {
            let name = plugin.name.to_owned();
            let live = package::live(cluster, &name).await?.ok_or_else(|| Error::NoConfigMap(name.clone()))?;
            if let Err(reason) = check_upgrade(plugin, &name, &Contents::of(&live), report) {
                report(Event::UpgradeSkipped { plugin: name, reason });
                continue;
            }
            put_component(cluster, &live, plugin).await?;
            report(Event::ComponentAdded { plugin: name });
        }
        self.upgrade_guards(cluster, report).await
    }

    /// Gives each installed copy of a bundled guard the component in this binary, whatever its name. A copy cannot be
    /// chosen by name, so any choice but `none` does this. Configurations and roles stay as they are.
    pub(crate) async fn upgrade_guards(&self, cluster: &Cluster, report: Report<'_>) -> Result<(), Error> {
        if self.plugins.is_empty() {
            return Ok(());
        }
        for live in package::all_live(cluster).await? {
            let (name, contents) = (objects::name(&live).to_owned(), Contents::of(&live));
            let Some((guard, installed)) = contents.bundled_guard() else { continue };
            let was_chosen = name == guard.name && self.plugins.iter().any(|chosen| chosen.name == name);
            if was_chosen || installed.digest() == Wasm::unpack(guard.component, &Limits::default())?.digest() {
                continue;
            }
            match check_upgrade(guard, &name, &contents, report) {
                Ok(()) => {
                    put_component(cluster, &live, guard).await?;
                    report(Event::PluginWritten { plugin: name, change: PluginChange::Upgraded });
                }
                Err(reason) => report(Event::UpgradeSkipped { plugin: name, reason }),
            }
        }
        Ok(())
    }

    /// `running` is the digest of the component that the host runs, or empty.
    async fn package(&self, plugin: &Bundled, mut contents: Contents, running: &str) -> Result<Package, Error> {
        contents.component = Some(plugin.component.into());
        if let Some((declared, served)) = self.serve_as.get_key_value(&group_of(plugin)?) {
            contents.config = with_serve_as(&contents.config, declared, served)
                .ok_or_else(|| Error::ServedOtherwise { plugin: plugin.name.into() })?;
        }
        let wasm = Wasm::unpack(plugin.component, &Limits::default())?;
        let mut package = Package::new(plugin.name, contents, wasm.crds()?)?;
        // Compiling is slow, and only `serveAs` and a comparison of two versions' phases need the manifest.
        let replaces_a_kind = !plugin.is_guard && !running.is_empty() && running != wasm.digest();
        if replaces_a_kind || !package.config.serve_as.is_empty() {
            package.translate(&describe(self.sandbox.clone(), &wasm, &Limits::default()).await?)?;
        }
        Ok(Package { component: Some(wasm), ..package })
    }
}

/// A plugin whose ConfigMap was deleted stays while it has jobs. Installing it again must not let them past its guards.
async fn keep_requires(
    config: String,
    plugin: &Bundled,
    cluster: &Cluster,
    report: Report<'_>,
) -> Result<String, Error> {
    let guards = read_state(cluster, plugin.name).await?.requires;
    if guards.is_empty() {
        return Ok(config);
    }
    let config = format!("{}\nrequires: {}\n", config.trim_end(), json!(guards));
    report(Event::RequirementsKept { plugin: plugin.name.into(), guards });
    Ok(config)
}

async fn put_component(cluster: &Cluster, live: &Value, plugin: &Bundled) -> Result<(), Error> {
    let patch = json!({"binaryData": {key::COMPONENT: BASE64.encode(plugin.component)}});
    cluster.patch(live, patch).await?.map(drop).ok_or_else(|| Error::Conflict(objects::name(live).into()))
}

/// The group in which a plugin declares its kind.
fn group_of(plugin: &Bundled) -> Result<String, Error> {
    let crds = Wasm::unpack(plugin.component, &Limits::default())?.crds()?;
    Ok(crds.first().map(|crd| defined_kind(crd).group().to_owned()).unwrap_or_default())
}

/// The configuration with one more line, so that its comments stay. `None` if a line cannot say it.
fn with_serve_as(text: &str, declared: &str, served: &str) -> Option<String> {
    let says_so = |text: &String| {
        yaml::one::<PluginConfig>(text).is_ok_and(|config| config.serve_as.get(declared).is_some_and(|it| it == served))
    };
    [text.to_owned(), format!("{}\nserveAs: {{{declared}: {served}}}\n", text.trim_end())].into_iter().find(says_so)
}

/// Whether the bundled component may replace that of `live`. It reports the grants that the operator has yet to add.
fn check_upgrade(plugin: &Bundled, name: &str, live: &Contents, report: Report<'_>) -> Result<(), SkipReason> {
    let config = yaml::one::<PluginConfig>(&live.config).map_err(SkipReason::UnreadableConfig)?;
    if config.oci.is_some() {
        return Err(SkipReason::FromRegistry);
    }
    let is_other = live.component.as_deref() != Some(plugin.component);
    let is_same_guard = || live.bundled_guard().is_some_and(|(guard, _)| guard.name == plugin.name);
    if plugin.is_guard && live.component.is_some() && is_other && !is_same_guard() {
        return Err(SkipReason::OtherPlugin);
    }
    if live.signature.is_some() && live.component.is_some() && is_other {
        return Err(SkipReason::Signed);
    }
    let lacking = added_grants(&config.grants, &yaml::one::<PluginConfig>(plugin.config).unwrap_or_default().grants);
    if is_other && !lacking.is_empty() {
        report(Event::GrantsKept { plugin: name.into(), lacking });
    }
    Ok(())
}
