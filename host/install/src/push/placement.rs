//! Decides where a component is kept: in the ConfigMap if it fits, and otherwise in a registry.

use std::path::PathBuf;

use phasegate_api::{Limits, OciSource, PluginConfig, yaml};
use phasegate_oci::{Artifact, parse_reference};
use phasegate_sandbox::Wasm;

use super::oci_block;
use crate::event::{Event, Report};
use crate::package::{Contents, MAX_CONFIG_MAP_BYTES};
use crate::upload::{Upload, repository_of};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{0} does not fit in a ConfigMap, which holds 1 MiB, even compressed. Pass --registry HOST/PATH, or set \
         PHASEGATE_REGISTRY, to ship it through an OCI registry that the host can reach.\nFor a host on this machine, \
         run `phasegate dev registry` and pass --registry 127.0.0.1:5050 --plain-http"
    )]
    NoRegistry(String),
    #[error(
        "{0:?} is not a registry; write HOST[:PORT][/PATH] in lowercase, with no scheme and no tag, as in registry.example.com/team"
    )]
    NotARegistry(String),
    #[error("the component has {size} bytes, so the host would not pull it; raise limits.compressedBytes from {limit}")]
    OverLimit { size: usize, limit: phasegate_api::Bytes },
    #[error("the config.yaml and signature of {0} do not fit in a ConfigMap, which holds 1 MiB")]
    ConfigTooLarge(String),
}

/// What the user said about the registry. What is left out stays as it was, for as long as the registry's host does.
#[derive(Clone, Debug, Default)]
pub struct RegistryOptions {
    /// `HOST/PATH`. The repository is this and the plugin's name.
    pub prefix: Option<String>,
    pub plain_http: Option<bool>,
    /// As PEM.
    pub ca: Option<String>,
    /// An empty name stands for none.
    pub pull_secret: Option<String>,
}

pub struct Placement {
    options: RegistryOptions,
    /// Where earlier versions went.
    previous: Option<OciSource>,
    /// The reference in the cluster, and the signature that goes with it.
    live: Option<(OciSource, Option<String>)>,
}

impl Placement {
    /// Also takes out of `config` the `oci` that an earlier push wrote. If no component is pushed, it puts in the
    /// cluster's, so that a saved copy of the configuration never brings back an old component.
    pub fn new(
        config: &mut Option<String>,
        has_component: bool,
        live: Option<&Contents>,
        options: RegistryOptions,
        report: Report<'_>,
    ) -> Self {
        let oci_of = |text: &str| yaml::one::<PluginConfig>(text).ok()?.oci;
        let live_oci = live.and_then(|live| oci_of(&live.config));
        let (rest, saved) = config.as_deref().and_then(oci_block::take).unzip();
        *config = rest.or(config.take());
        let mut previous = saved.clone().or(live_oci.clone());
        if let (Some(previous), Some(current)) = (&mut previous, &live_oci) {
            // The copy may have edits to how the registry is reached, which count unless the plugin has moved since.
            *previous = match host_of(&previous.reference) == host_of(&current.reference) {
                true => OciSource { reference: current.reference.clone(), ..previous.clone() },
                false => current.clone(),
            };
        }
        let in_config_map = live.is_some_and(|live| live.component.is_some());
        if let Some(text) = config.as_mut().filter(|text| !has_component && oci_of(text).is_none()) {
            let kept = previous.clone().filter(|_| !in_config_map);
            if let Some(saved) = saved.filter(|it| kept.as_ref().is_none_or(|kept| kept.reference != it.reference)) {
                report(Event::SavedReferenceIgnored(saved.reference));
            }
            if let Some(kept) = kept {
                *text = oci_block::add(text, &options.applied_to(kept));
            }
        }
        Self { options, previous, live: live_oci.zip(live.map(|live| live.signature.clone())) }
    }

    /// Moves a component that does not fit out of `contents`, and names it there by its digest.
    pub fn settle(
        self,
        plugin: &str,
        contents: &mut Contents,
        file: Option<(&[u8], &Wasm)>,
        limits: &Limits,
        cache: Option<PathBuf>,
    ) -> Result<Option<Upload>, Error> {
        if contents.size() <= MAX_CONFIG_MAP_BYTES {
            return Ok(None);
        }
        let too_large = || Error::ConfigTooLarge(plugin.into());
        contents.component.take().ok_or_else(too_large)?;
        let (file, wasm) = file.ok_or_else(too_large)?;
        if file.len() > limits.compressed_bytes.as_usize() {
            return Err(Error::OverLimit { size: file.len(), limit: limits.compressed_bytes });
        }
        let repository = match (&self.options.prefix, &self.previous) {
            (Some(prefix), _) => repository_under(prefix, plugin)?,
            (None, Some(previous)) => repository_of(previous).into(),
            (None, None) => return Err(Error::NoRegistry(plugin.into())),
        };
        let (imports, exports) = wasm.imports_and_exports();
        let artifact = Artifact::new(file, &imports, &exports);
        let digest = artifact.digest().to_string();
        let access = self.previous.filter(|previous| host_of(&previous.reference) == host_of(&repository));
        let oci = OciSource { reference: format!("{repository}@{digest}"), ..access.unwrap_or_default() };
        let oci = self.options.applied_to(oci);
        contents.config = oci_block::add(&contents.config, &oci);
        // A signature stays for as long as the component does.
        let kept_signature = self.live.filter(|(live, _)| live.reference.ends_with(&digest)).and_then(|(_, it)| it);
        contents.signature = contents.signature.take().or(kept_signature);
        if contents.size() > MAX_CONFIG_MAP_BYTES {
            return Err(too_large());
        }
        Ok(Some(Upload { artifact, oci, cache }))
    }
}

impl RegistryOptions {
    fn applied_to(&self, oci: OciSource) -> OciSource {
        OciSource {
            // Whoever names a certificate authority means HTTPS.
            plain_http: self.plain_http.unwrap_or(oci.plain_http && self.ca.as_ref().is_none_or(String::is_empty)),
            ca: self.ca.clone().unwrap_or(oci.ca),
            pull_secret: self.pull_secret.clone().or(oci.pull_secret).filter(|name| !name.is_empty()),
            reference: oci.reference,
        }
    }
}

fn host_of(reference: &str) -> &str {
    reference.split('/').next().unwrap_or_default()
}

/// A name with no host would mean Docker Hub, where nobody wants a component to end up by a slip.
fn repository_under(prefix: &str, plugin: &str) -> Result<String, Error> {
    let repository = format!("{}/{plugin}", prefix.trim_end_matches('/'));
    match parse_reference(&repository) {
        Ok(parsed) if parsed.registry() == host_of(&repository) && !prefix.contains("//") => Ok(repository),
        _ => Err(Error::NotARegistry(prefix.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn oci(host: &str, version: char) -> OciSource {
        let reference = format!("{host}/team/p@sha256:{}", version.to_string().repeat(64));
        OciSource { reference, pull_secret: Some("pull".into()), plain_http: true, ca: String::new() }
    }

    fn in_registry(oci: &OciSource) -> Contents {
        Contents { config: oci_block::add("", oci), signature: Some("signed".into()), component: None }
    }

    /// Pushes a component that does not fit.
    fn push(live: Option<&Contents>, options: RegistryOptions, limits: &Limits) -> Result<Contents, Error> {
        let wasm = Wasm::unpack(phasegate_bundle::PLUGINS[0].component, &Limits::default()).unwrap();
        let mut contents = Contents { component: Some(vec![0; MAX_CONFIG_MAP_BYTES + 1]), ..Contents::default() };
        let placement = Placement::new(&mut None, true, live, options, &drop);
        placement.settle("p", &mut contents, Some((wasm.bytes(), &wasm)), limits, None).map(|_| contents)
    }

    #[test]
    fn a_push_of_only_a_configuration_keeps_the_component_that_the_cluster_has() {
        let pushed = |config: &str, live: Option<&Contents>| {
            let mut config = Some(config.into());
            Placement::new(&mut config, false, live, RegistryOptions::default(), &drop);
            yaml::one::<PluginConfig>(config.unwrap()).unwrap().oci
        };
        let (old, new) = (oci("a.example", '1'), oci("a.example", '2'));
        let (live, saved) = (in_registry(&new), oci_block::add("mode: audit\n", &old));
        assert_eq!(pushed("mode: audit", Some(&live)), Some(new.clone()));
        assert_eq!(pushed(&saved, Some(&live)), Some(new.clone()));
        let edited = pushed(&saved.replace(": pull", ": other"), Some(&live));
        assert_eq!(edited, Some(OciSource { pull_secret: Some("other".into()), ..new }));
        assert_eq!(pushed(&saved, Some(&Contents { component: Some(vec![0]), ..Contents::default() })), None);
        assert_eq!(pushed(&saved, None), Some(old.clone()));
        assert_eq!(pushed(&format!("oci: {}", serde_json::json!(old)), Some(&live)), Some(old));
    }

    #[test]
    fn how_a_registry_is_reached_is_remembered_for_its_host_alone() {
        let (live, limits) = (in_registry(&oci("a.example", '1')), Limits::default());
        let target = |options| {
            let oci = oci_block::take(&push(Some(&live), options, &limits).unwrap().config).unwrap().1;
            (repository_of(&oci).to_owned(), oci.plain_http, oci.pull_secret.is_some())
        };
        let under = |prefix: &str| RegistryOptions { prefix: Some(prefix.into()), ..RegistryOptions::default() };
        assert_eq!(target(RegistryOptions::default()), ("a.example/team/p".into(), true, true));
        assert_eq!(target(under("a.example/other/")), ("a.example/other/p".into(), true, true));
        assert_eq!(target(under("b.example:5000")), ("b.example:5000/p".into(), false, false));
        let reset = RegistryOptions { ca: Some("PEM".into()), pull_secret: Some(String::new()), ..under("a.example") };
        assert_eq!(target(reset), ("a.example/p".into(), false, false));
        for prefix in ["team", "https://a.example", "a.example/Team", "a.example/p:1", "a.example/../b", ""] {
            assert!(matches!(push(None, under(prefix), &limits), Err(Error::NotARegistry(_))), "{prefix}");
        }
    }

    #[test]
    fn a_signature_stays_with_the_same_component_and_a_limit_is_met_before_any_upload() {
        let again = |live: &Contents, limits: &Limits| push(Some(live), RegistryOptions::default(), limits);
        let first = again(&in_registry(&oci("a.example", '1')), &Limits::default()).unwrap();
        assert_eq!(first.signature, None);
        let signed = Contents { signature: Some("signed".into()), ..first };
        assert_eq!(again(&signed, &Limits::default()).unwrap(), signed);
        let small = Limits { compressed_bytes: phasegate_api::Bytes(100), ..Limits::default() };
        assert!(matches!(again(&signed, &small), Err(Error::OverLimit { .. })));
    }
}
