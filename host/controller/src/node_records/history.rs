//! The change that adds ended tasks to a node's history.

use std::collections::{BTreeMap, BTreeSet};

use phasegate_api::{HistoryEntry, NodeRecord, NodeRecordSpec};
use serde_json::{Value, json};

pub(super) type Entries = BTreeMap<String, HistoryEntry>;

/// The merge patch of the spec that adds `new` and drops the oldest entries, unless that would change nothing.
pub(super) fn patch(stored: &NodeRecordSpec, new: &Entries) -> Option<Value> {
    let keys: BTreeSet<_> = stored.history.keys().chain(new.keys()).collect();
    let dropped: BTreeSet<_> = keys.into_iter().rev().skip(NodeRecord::MAX_ENTRIES).collect();
    let is_news =
        |(key, entry): &(&String, &HistoryEntry)| !dropped.contains(key) && stored.history.get(*key) != Some(*entry);
    let added: BTreeMap<_, _> = new.iter().filter(is_news).collect();
    let newest = added.values().max_by_key(|entry| entry.order())?;
    let mut spec = json!({"history": added});
    for key in dropped.iter().filter(|key| stored.history.contains_key(**key)) {
        spec["history"][key] = Value::Null;
    }
    if stored.history.values().all(|entry| entry.order() <= newest.order()) {
        spec["last"] = json!(newest.summary());
    }
    Some(spec)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn entries(seconds: impl IntoIterator<Item = i64>) -> Entries {
        let entry = |second| HistoryEntry { started_at: Timestamp::from_second(second).unwrap(), ..Default::default() };
        seconds.into_iter().map(|second| (format!("{second}-a"), entry(second))).collect()
    }

    #[test]
    fn one_patch_adds_an_entry_and_drops_the_oldest_and_old_tasks_cause_none() {
        let stored = NodeRecordSpec { history: entries(100..132), ..Default::default() };
        let spec = patch(&stored, &entries([131, 132])).unwrap();
        assert_eq!(spec["history"], json!({"100-a": null, "132-a": entries([132])["132-a"]}));
        assert!(spec["last"].is_object());

        let mut old = entries([110]);
        old.insert("099-a".into(), HistoryEntry::default());
        assert_eq!(patch(&stored, &old), None);
        old.get_mut("110-a").unwrap().reason = "the node has reported after all".into();
        assert_eq!(patch(&stored, &old).unwrap(), json!({"history": {"110-a": old["110-a"]}}));
    }
}
