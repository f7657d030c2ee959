//! What the API server does with a custom resource under a CRD's schema: it prunes, it defaults, and it refuses.
//!
//! Nothing here repeats a value of the object, so every result may be shown whatever the object holds.
//! CEL rules (`x-kubernetes-validations`) are not evaluated.

mod formats;
mod path;
mod serve;
#[cfg(test)]
mod tests;
mod validate;

use serde_json::Value;

pub use path::Path;
use validate::Patterns;
pub use validate::Refusal;

/// The schema of one version of a kind.
#[derive(Clone, Debug)]
pub struct Schema {
    root: Value,
    patterns: Patterns,
}

impl Schema {
    /// `root` is a version's `openAPIV3Schema`.
    pub fn new(root: Value) -> Self {
        Self { patterns: Patterns::of(&root), root }
    }

    /// The schema of `version`, such as `v1alpha1`, if the CRD has that version.
    pub fn of(crd: &Value, version: &str) -> Option<Self> {
        let version = crd["spec"]["versions"].as_array()?.iter().find(|it| it["name"] == version)?;
        Some(Self::new(version.pointer("/schema/openAPIV3Schema")?.clone()))
    }

    /// Makes a whole object what the API server would store and serve, and returns the fields that it pruned.
    /// A null that the schema does not allow is dropped too, but it held nothing and is not returned.
    pub fn prune_and_default(&self, object: &mut Value) -> Vec<Path> {
        let pruned = serve::prune(object, &self.root);
        serve::default(object, &self.root);
        pruned
    }

    /// Why the API server would refuse a whole object that has been through [`Self::prune_and_default`].
    pub fn refusals(&self, object: &Value) -> Vec<Refusal> {
        validate::refusals(object, &self.root, &self.patterns)
    }
}
