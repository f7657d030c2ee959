//! One version's schema, and what it makes of an object.

use phasegate_contract::Kind;
use serde_json::Value;

use super::changes::{self, Change};
use super::path::Path;
use super::validate::{self, Patterns, Refusal};
use super::{serve, versions};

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
        Some(Self::new(versions::named(crd, version)?.pointer("/schema/openAPIV3Schema")?.clone()))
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

    pub(super) fn changes_to(&self, new: &Self) -> Vec<Change> {
        changes::between(&self.root, &new.root)
    }

    pub(super) fn has_default_at(&self, path: &Path) -> bool {
        path.schema_in(&self.root).get("default").is_some()
    }
}

/// How to see the stored jobs as a CRD that is not in force yet would serve them.
#[derive(Clone, Debug)]
pub struct Preview {
    /// The kind in a version that the cluster serves today.
    pub listed_as: Kind,
    pub schema: Schema,
}
