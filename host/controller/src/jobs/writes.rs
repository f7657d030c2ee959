//! The writes that the API server has taken for one decision.

use std::sync::Arc;

use phasegate_cluster::Object;
use phasegate_sandbox::settling::{Change, Differ};
use serde_json::Value;

use crate::versions::Versions;

#[derive(Default)]
pub struct Writes {
    /// Each object before and after. `None` stands for one that does not exist.
    objects: Vec<[Option<Arc<Object>>; 2]>,
    events: u32,
    pub versions: Versions,
}

impl Writes {
    pub fn object(&mut self, before: Option<Arc<Object>>, after: Option<Arc<Object>>) {
        match (&before, &after) {
            (_, Some(after)) if !after.is_gone() => self.versions.object(&after.uid, after.version),
            (_, Some(gone)) | (Some(gone), None) => self.versions.deleted(&gone.uid),
            (None, None) => {}
        }
        self.objects.push([before, after]);
    }

    pub fn event(&mut self) {
        self.events += 1;
    }

    pub fn count(&self) -> u32 {
        self.objects.len() as u32 + self.events
    }

    pub fn changes(&self, differ: &Differ) -> Vec<Change> {
        let value = |object: &Option<Arc<Object>>| object.as_ref().map_or(Value::Null, |object| object.value());
        let changes = self.objects.iter().flat_map(|[before, after]| differ.changes(&value(before), &value(after)));
        changes.chain((self.events > 0).then_some(Change::EVENT)).collect()
    }
}
