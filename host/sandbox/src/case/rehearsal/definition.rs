//! What the plugin's own CRD does to the plugin's writes.

use phasegate_contract::JobKind;
use serde_json::Value;

use crate::schema::{Refusal, Schema, has_status_subresource};

pub(super) struct Definition {
    schema: Schema,
    has_status_subresource: bool,
    pub is_cluster_scoped: bool,
}

impl Definition {
    /// The group is not compared, as a case's `serveAs` may have changed it.
    pub fn of(crds: &[Value], kind: &JobKind) -> Option<Self> {
        let kind = kind.kind();
        let crd = crds.iter().find(|crd| crd["spec"]["names"]["kind"] == *kind.kind)?;
        Some(Self {
            schema: Schema::of(crd, kind.version())?,
            has_status_subresource: has_status_subresource(crd, kind.version()),
            is_cluster_scoped: crd["spec"]["scope"] == "Cluster",
        })
    }

    /// Makes a case's object what the API server would have served.
    pub fn serve(&self, object: &mut Value) {
        if !object.is_null() {
            self.schema.prune_and_default(object);
        }
    }

    /// Makes `after` what would be stored, and says whether it would be. What was wrong `before` is the case's doing.
    pub fn admit(&self, before: &Value, after: &mut Value, is_status: bool, mistakes: &mut Vec<String>) -> bool {
        if is_status && !self.has_status_subresource {
            mistakes.push("the plugin's CRD has no status subresource, so no status could be written".into());
            return false;
        }
        for path in self.schema.prune_and_default(after) {
            mistakes.push(format!("the plugin's CRD has no field {}, so the API server would drop it", path.field()));
        }
        let (earlier, mut refusals) = (self.schema.refusals(before), self.schema.refusals(after));
        let is_unchanged = |refusal: &Refusal| {
            let pointer = refusal.path.pointer();
            earlier.contains(refusal) && before.pointer(&pointer) == after.pointer(&pointer)
        };
        refusals.retain(|refusal| !is_unchanged(refusal));
        mistakes.extend(refusals.iter().map(|refusal| format!("the plugin's CRD would refuse the write: {refusal}")));
        refusals.is_empty()
    }
}
