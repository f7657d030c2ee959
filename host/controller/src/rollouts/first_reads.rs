//! What a plugin reads while a rollout's nodes are first validated.

use std::sync::Arc;

use phasegate_contract::{FieldSelector, LabelSelector};
use phasegate_sandbox::{Found, Reads, Scope, Unavailable};

/// Progress appears only after these calls, so a call that waited for it would wait for ever. It reads as none.
pub struct FirstReads(pub Arc<dyn Reads>);

impl Reads for FirstReads {
    fn get(&self, scope: &Scope, namespace: Option<&str>, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        self.0.get(scope, namespace, name)
    }

    fn list(
        &self,
        scope: &Scope,
        namespace: Option<&str>,
        labels: &LabelSelector,
        fields: &FieldSelector,
    ) -> Result<Vec<Found>, Unavailable> {
        self.0.list(scope, namespace, labels, fields)
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(self.0.progress().unwrap_or_default())
    }
}
