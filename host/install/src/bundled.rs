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
use crate::occupant::{self, NameTaken, Occupant};
use crate::package::{self, Contents, Package, defined_kind};
use crate::status::read_state;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no plugin {0:?} is bundled;{hint}. `phasegate plugin push` ships others", hint = hint(.0))]
    Unknown(String),
    #[error("--plugins has {0}, and that plugin or that name once more")]
    Repeated(String),
    #[error("{0} is the name of another bundled plugin; choose a different one")]
    ReservedName(String),
    #[error("a chart offers each plugin under its own name; write PLUGIN=NAME in its value `plugins` instead")]
    RenamedInChart,
    #[error("nothing was written: {0}")]
    NameTaken(NameTaken),
    #[error(
        "the bundled {plugin} is installed as {name}, and a kind has one plugin; `--plugins {plugin}` upgrades that"
    )]
    InstalledOtherwise { plugin: &'static str, name: String },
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

/// A bundled plugin that a user has chosen.
struct Chosen {
    plugin: &'static Bundled,
    /// The name that it gets if it is not installed yet.
    name: String,
    /// It was named, and not only included in `all`.
    is_named: bool,
}

impl Chosen {
    /// Reads `PLUGIN` or `PLUGIN=NAME`.
    fn parse(word: &str) -> Result<Self, Error> {
        let (plugin, name) = word.split_once('=').unwrap_or((word, word));
        let plugin = phasegate_bundle::named(plugin).ok_or_else(|| Error::Unknown(plugin.into()))?;
        objects::check_name("plugin", name).map_err(package::Error::from)?;
        if name != plugin.name && phasegate_bundle::named(name).is_some() {
            return Err(Error::ReservedName(name.into()));
        }
        Ok(Self { plugin, name: name.into(), is_named: true })
    }

    fn is_renamed(&self) -> bool {
        self.name != self.plugin.name
    }

    /// Why it cannot be written as `name`, if it cannot.
    async fn taken(&self, cluster: &Cluster, name: &str) -> Result<Option<NameTaken>, Error> {
        let occupant = match package::live(cluster, name).await {
            Err(package::Error::NotAPlugin { .. }) => Some(Occupant::ConfigMap),
            live => occupant::find(cluster, self.plugin, name, live?.as_ref().map(Contents::of).as_ref()).await?,
        };
        Ok(occupant.map(|occupant| NameTaken { bundled: self.plugin.name, name: name.into(), occupant }))
    }

    /// The names to write it under: those of a kind's copies among `installed`, and its own unless that is taken or
    /// would add a second plugin for the kind.
    async fn places(
        &self,
        cluster: &Cluster,
        installed: &[Installed],
        report: Report<'_>,
    ) -> Result<Vec<String>, Error> {
        let is_copy =
            |it: &&Installed| !self.plugin.is_guard && it.name != self.name && it.copy_of == Some(self.plugin.name);
        let mut names = Vec::new();
        for copy in installed.iter().filter(is_copy) {
            match self.taken(cluster, &copy.name).await? {
                None => names.push(copy.name.clone()),
                Some(taken) => report(Event::LeftOut { plugin: taken.bundled, why: taken.to_string() }),
            }
        }
        let exists = installed.iter().any(|it| it.name == self.name);
        match (self.taken(cluster, &self.name).await?, names.first()) {
            (None, None) => names.push(self.name.clone()),
            (None, Some(_)) if exists => names.insert(0, self.name.clone()),
            (Some(taken), None) if self.is_named => return Err(Error::NameTaken(taken)),
            (Some(taken), None) => report(Event::LeftOut { plugin: taken.bundled, why: taken.to_string() }),
            (_, Some(copy)) if self.is_renamed() => {
                return Err(Error::InstalledOtherwise { plugin: self.plugin.name, name: copy.clone() });
            }
            (_, Some(_)) => {}
        }
        Ok(names)
    }
}

/// A plugin that has a ConfigMap.
struct Installed {
    name: String,
    /// The bundled plugin that its component is a release of.
    copy_of: Option<&'static str>,
    serve_as: ServeAs,
}

impl Installed {
    fn of(config_map: &Value) -> Self {
        let contents = Contents::of(config_map);
        Self {
            name: objects::name(config_map).into(),
            copy_of: contents.bundled().map(|(plugin, _)| plugin.name),
            serve_as: yaml::one::<PluginConfig>(&contents.config).unwrap_or_default().serve_as,
        }
    }
}

/// The bundled plugins that a user has chosen.
pub struct Choice {
    plugins: Vec<Chosen>,
    has_all: bool,
    serve_as: ServeAs,
    sandbox: Options,
}

impl Choice {
    /// In `words`, `all` stands for every job kind, `none` for nothing, and `PLUGIN=NAME` for a plugin under another name.
    /// Each entry of `serve_as` goes to the plugins whose kind is in its group.
    pub fn new(words: &[String], serve_as: ServeAs, sandbox: Options) -> Result<Self, Error> {
        let mut words: BTreeSet<_> = words.iter().map(|it| it.trim()).filter(|it| !["", "none"].contains(it)).collect();
        let has_all = words.remove("all");
        let mut plugins: Vec<Chosen> = Vec::new();
        for word in words {
            let chosen = Chosen::parse(word)?;
            if plugins.iter().any(|other| other.plugin.name == chosen.plugin.name || other.name == chosen.name) {
                return Err(Error::Repeated(word.into()));
            }
            plugins.push(chosen);
        }
        for plugin in phasegate_bundle::kinds().filter(|_| has_all) {
            if plugins.iter().all(|chosen| chosen.plugin.name != plugin.name) {
                plugins.push(Chosen { plugin, name: plugin.name.into(), is_named: false });
            }
        }
        plugins.sort_by_key(|chosen| chosen.plugin.name);
        check_groups(&serve_as).map_err(Error::ServeAs)?;
        let kinds = plugins.iter().map(|chosen| chosen.plugin).filter(|plugin| !plugin.is_guard);
        let groups: BTreeSet<_> = kinds.map(group_of).collect::<Result<_, _>>()?;
        if let Some(group) = serve_as.keys().find(|group| !groups.contains(*group)) {
            let known = Vec::from_iter(groups).join(", ");
            return Err(Error::ServeAs(format!("no chosen plugin has its kind in {group}; theirs are in [{known}]")));
        }
        Ok(Self { plugins, has_all, serve_as, sandbox })
    }

    /// What a chart offers. Its own values choose what is installed, so here `all` has the guards too.
    pub fn offered(self) -> Result<Self, Error> {
        if self.plugins.iter().any(Chosen::is_renamed) {
            return Err(Error::RenamedInChart);
        }
        let all = PLUGINS.iter().map(|plugin| Chosen { plugin, name: plugin.name.into(), is_named: false });
        Ok(Self { plugins: if self.has_all { all.collect() } else { self.plugins }, ..self })
    }

    /// The names that `all` takes now and did not in the first release. Only a look at the cluster shows whether they
    /// are free.
    pub fn names_to_check(&self) -> Vec<&str> {
        let unchecked = self.plugins.iter().filter(|chosen| !chosen.is_named && chosen.plugin.is_later_kind());
        unchecked.map(|chosen| chosen.name.as_str()).collect()
    }

    /// The plugins as a first installation has them.
    pub async fn packages(&self) -> Result<Vec<Package>, Error> {
        let mut packages = Vec::new();
        for Chosen { plugin, name, .. } in &self.plugins {
            let contents = Contents { config: plugin.config.into(), ..Contents::default() };
            packages.push(self.package(plugin, name, contents, "").await?);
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
        let installed: Vec<_> = package::all_live(cluster).await?.iter().map(Installed::of).collect();
        let mut upgrades = Vec::new();
        for chosen in &self.plugins {
            let plugin = chosen.plugin;
            for name in chosen.places(cluster, &installed, report).await? {
                let live = package::live(cluster, &name).await?;
                let contents = match &live {
                    Some(live) => Contents::of(live),
                    None => {
                        let config = self.first_config(chosen, &installed, report)?;
                        Contents { config: keep_requires(config, &name, cluster, report).await?, ..Contents::default() }
                    }
                };
                match check_upgrade(plugin, &name, &contents, report) {
                    Ok(()) => {
                        let running = read_state(cluster, &name).await?.digest;
                        upgrades.push((self.package(plugin, &name, contents, &running).await?, live));
                    }
                    Err(reason) => report(Event::UpgradeSkipped { plugin: name, reason }),
                }
            }
        }
        Ok(upgrades)
    }

    /// Where an installed plugin has moved a group, that group has a controller of its own. A new plugin must not take
    /// over its jobs only because `--serve-as` was left out.
    fn first_config(&self, chosen: &Chosen, installed: &[Installed], report: Report<'_>) -> Result<String, Error> {
        let (declared, config) = (group_of(chosen.plugin)?, chosen.plugin.config);
        let is_bundled = |it: &&Installed| it.copy_of.is_some() || phasegate_bundle::named(&it.name).is_some();
        for other in installed.iter().filter(is_bundled).filter(|_| !self.serve_as.contains_key(&declared)) {
            let Some(served) = other.serve_as.get(&declared) else { continue };
            if let Some(text) = with_serve_as(config, &declared, served) {
                report(Event::ServeAsInherited { plugin: chosen.name.clone(), group: served.clone() });
                return Ok(text);
            }
        }
        Ok(config.into())
    }

    /// Puts the components into plugin ConfigMaps that exist. It writes nothing else, so the host's own rights suffice.
    pub async fn add_components(&self, cluster: &Cluster, report: Report<'_>) -> Result<(), Error> {
        for chosen in &self.plugins {
            let (plugin, name) = (chosen.plugin, chosen.name.clone());
            if let Some(taken) = chosen.taken(cluster, &name).await? {
                report(Event::LeftOut { plugin: taken.bundled, why: taken.to_string() });
                continue;
            }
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

    /// Gives each installed copy of a bundled guard the component in this binary, whatever its name. A copy need not be
    /// chosen by name: any choice but `none` does this. Configurations and roles stay as they are.
    pub(crate) async fn upgrade_guards(&self, cluster: &Cluster, report: Report<'_>) -> Result<(), Error> {
        if self.plugins.is_empty() {
            return Ok(());
        }
        for live in package::all_live(cluster).await? {
            let (name, contents) = (objects::name(&live).to_owned(), Contents::of(&live));
            let Some((guard, installed)) = contents.bundled().filter(|(plugin, _)| plugin.is_guard) else { continue };
            let was_chosen = self.plugins.iter().any(|chosen| chosen.name == name && chosen.plugin.name == guard.name);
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
    async fn package(
        &self,
        plugin: &Bundled,
        name: &str,
        mut contents: Contents,
        running: &str,
    ) -> Result<Package, Error> {
        contents.component = Some(plugin.component.into());
        if let Some((declared, served)) = self.serve_as.get_key_value(&group_of(plugin)?) {
            contents.config = with_serve_as(&contents.config, declared, served)
                .ok_or_else(|| Error::ServedOtherwise { plugin: name.into() })?;
        }
        let wasm = Wasm::unpack(plugin.component, &Limits::default())?;
        let mut package = Package::new(name, contents, wasm.crds()?)?;
        // Compiling is slow, and only `serveAs` and a comparison of two versions' phases need the manifest.
        let replaces_a_kind = !plugin.is_guard && !running.is_empty() && running != wasm.digest();
        if replaces_a_kind || !package.config.serve_as.is_empty() {
            package.translate(&describe(self.sandbox.clone(), &wasm, &Limits::default()).await?)?;
        }
        Ok(Package { component: Some(wasm), ..package })
    }
}

/// A plugin whose ConfigMap was deleted stays while it has jobs. Installing it again must not let them past its guards.
async fn keep_requires(config: String, name: &str, cluster: &Cluster, report: Report<'_>) -> Result<String, Error> {
    let guards = read_state(cluster, name).await?.requires;
    if guards.is_empty() {
        return Ok(config);
    }
    let config = format!("{}\nrequires: {}\n", config.trim_end(), json!(guards));
    report(Event::RequirementsKept { plugin: name.into(), guards });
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
    let is_same_guard = || live.bundled().is_some_and(|(guard, _)| guard.name == plugin.name);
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
