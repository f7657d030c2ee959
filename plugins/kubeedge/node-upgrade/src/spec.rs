//! A NodeUpgradeJob's spec, and the image that it means.

use std::collections::BTreeMap;

use kubeedge::image::{Reference, is_digest};
use kubeedge::{Problems, Targeting};
use phasegate_sdk::Version;
use serde::Deserialize;

const DEFAULT_REPOSITORY: &str = "kubeedge/installation-package";

/// Upgrades the service on each chosen node to one version.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The version to run, such as v1.21.0 or v1.34.3+k3s1. Required.
    pub version: String,
    /// The repository of the image that holds the new binary. Its tag is the version, with "-" for "+";
    /// a digest here is kept. Default kubeedge/installation-package.
    image: String,
    /// The digest that the image must have.
    image_digest_gatter: Option<DigestGetter>,
    /// Each node waits, after its checks, for `phasegate job approve` or `phasegate agent confirm`.
    pub require_confirmation: bool,
    /// Resources whose use must be low enough: cpu, mem, disk. Default none.
    pub check_items: Vec<String>,
    #[serde(flatten)]
    pub targeting: Targeting,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default)]
struct DigestGetter {
    /// The digest on amd64 nodes.
    amd64: String,
    /// The digest on arm64 nodes.
    arm64: String,
    /// The digest on nodes whose architecture has none of its own here.
    value: String,
    /// Not supported: a job that has this and no digest fails.
    #[serde(rename = "registryAPI")]
    #[cfg_attr(not(target_family = "wasm"), schemars(with = "Option<BTreeMap<String, String>>"))]
    registry_api: Option<serde::de::IgnoredAny>,
}

impl Spec {
    pub fn problems(&self) -> Problems {
        let mut problems = Problems::default();
        if self.version.is_empty() {
            problems.add("set the field version, such as v1.21.0");
        } else if Version::parse(&self.version).is_none() {
            problems.add(format!("invalid version {}: write it like v1.21.0 or v1.34.3+k3s1", self.version));
        }
        problems.note(self.reference());
        if let Some(getter) = &self.image_digest_gatter {
            problems.note(getter.validate());
        }
        problems.check_items(&self.check_items);
        problems
    }

    pub fn reference(&self) -> Result<Reference<'_>, String> {
        let image = if self.image.is_empty() { DEFAULT_REPOSITORY } else { &self.image };
        Reference::parse(image)
            .filter(|reference| reference.repository.contains('/'))
            .ok_or_else(|| format!("invalid image repo {image}: write it like {DEFAULT_REPOSITORY}"))
    }

    pub fn image(&self) -> Result<String, String> {
        Ok(match self.reference()? {
            Reference { repository, digest: Some(digest) } => format!("{repository}@{digest}"),
            Reference { repository, digest: None } => format!("{repository}:{}", self.version.replace('+', "-")),
        })
    }

    /// The digests by architecture, for a node that reports `architecture`.
    pub fn digests(&self, architecture: &str) -> BTreeMap<String, String> {
        let Some(DigestGetter { amd64, arm64, value, .. }) = &self.image_digest_gatter else { return BTreeMap::new() };
        let mut digests = BTreeMap::new();
        for (name, digest) in
            [(architecture, value), ("amd64", value), ("arm64", value), ("amd64", amd64), ("arm64", arm64)]
        {
            if !name.is_empty() && !digest.is_empty() {
                digests.insert(name.to_owned(), digest.clone());
            }
        }
        digests
    }
}

impl DigestGetter {
    /// A job that asks for verification never runs without it.
    fn validate(&self) -> Result<(), String> {
        let fields = [("amd64", &self.amd64), ("arm64", &self.arm64), ("value", &self.value)];
        if let Some((name, text)) = fields.iter().find(|(_, text)| !text.is_empty() && !is_digest(text)) {
            return Err(format!("imageDigestGatter.{name} must be sha256: and 64 hex digits, not {text:?}"));
        }
        match (fields.iter().all(|(_, text)| text.is_empty()), &self.registry_api) {
            (false, _) => Ok(()),
            (true, Some(_)) => Err("imageDigestGatter.registryAPI is not supported, because its token may not be \
                sent to nodes: give the digest in imageDigestGatter.amd64 and arm64"
                .into()),
            (true, None) => Err("imageDigestGatter holds no digest: set amd64 and arm64 in a v1alpha2 manifest \
                (KubeEdge's own CRD drops v1alpha1's value)"
                .into()),
        }
    }
}
