//! Counts of nodes by zone, kept up as nodes come and go so that no limit has to count the fleet.

use std::collections::HashMap;

use phasegate_contract::Labels;

/// Some set of nodes, counted by every label. A zone is one value of one label.
#[derive(Debug, Default)]
pub(super) struct ZoneCounts {
    total: usize,
    by_key: HashMap<String, KeyCounts>,
}

#[derive(Debug, Default)]
struct KeyCounts {
    total: usize,
    by_value: HashMap<String, usize>,
}

impl ZoneCounts {
    pub fn add(&mut self, labels: &Labels) {
        self.total += 1;
        for (key, value) in with_values(labels) {
            let counts = self.by_key.entry(key.clone()).or_default();
            counts.total += 1;
            *counts.by_value.entry(value.clone()).or_default() += 1;
        }
    }

    /// Takes out a node that was added with the same labels.
    pub fn remove(&mut self, labels: &Labels) {
        self.total -= 1;
        for (key, value) in with_values(labels) {
            let Some(counts) = self.by_key.get_mut(key) else { continue };
            counts.total -= 1;
            match counts.by_value.get_mut(value) {
                _ if counts.total == 0 => drop(self.by_key.remove(key)),
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(counts.by_value.remove(value)),
            }
        }
    }

    /// The empty value stands for the nodes that lack the label, too.
    pub fn count(&self, key: &str, value: &str) -> usize {
        let counts = self.by_key.get(key);
        match value {
            "" => self.total - counts.map_or(0, |counts| counts.total),
            _ => counts.and_then(|counts| counts.by_value.get(value)).copied().unwrap_or_default(),
        }
    }
}

fn with_values(labels: &Labels) -> impl Iterator<Item = (&String, &String)> {
    labels.iter().filter(|(_, value)| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_without_a_value_form_one_zone_and_removed_nodes_leave_nothing() {
        let nodes = ["{zone: a}", "{zone: a}", "{zone: b}", "{zone: ''}", "{rack: a}"];
        let nodes = nodes.map(|labels| phasegate_api::yaml::one::<Labels>(labels).unwrap());
        let mut counts = ZoneCounts::default();
        let zones = |counts: &ZoneCounts| ["a", "b", ""].map(|value| counts.count("zone", value));
        nodes.iter().for_each(|labels| counts.add(labels));
        assert_eq!(zones(&counts), [2, 1, 2]);
        counts.remove(&nodes[0]);
        assert_eq!(zones(&counts), [1, 1, 2]);
        counts.remove(&nodes[1]);
        assert_eq!((zones(&counts), counts.by_key["zone"].by_value.len()), ([0, 1, 2], 1));
        nodes[2..].iter().for_each(|labels| counts.remove(labels));
        assert_eq!((zones(&counts), counts.by_key.len()), ([0, 0, 0], 0));
    }
}
