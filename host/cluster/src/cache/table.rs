//! The objects of one watch, indexed by what has been asked of them, and who asked.
//!
//! A label or field gets an index when a selector first names it, so that neither a list nor a
//! change costs more as jobs multiply.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use phasegate_contract::{FieldSelector, LabelSelector};

use super::interest::{Interest, Subscribers};
use crate::object::{Key, Object};

/// The most indexes that one watch gets. A selector on any further key scans all objects.
const MAX_INDEXES: usize = 16;

/// Which objects a list asks for.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub namespace: Option<String>,
    pub labels: LabelSelector,
    pub fields: FieldSelector,
}

impl Filter {
    fn matches(&self, object: &Object) -> bool {
        self.may_match(object) && (self.fields.is_empty() || self.fields.matches(&object.value()))
    }

    /// Leaves out the fields, which need a parse. A needless wake is harmless.
    fn may_match(&self, object: &Object) -> bool {
        (self.namespace.is_none() || self.namespace == object.namespace) && self.labels.matches(&object.labels)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Column {
    Label(String),
    Field(String),
}

impl Column {
    fn of(&self, object: &Object) -> Option<String> {
        match self {
            Self::Label(key) => object.labels.get(key).cloned(),
            Self::Field(path) => Some(FieldSelector::field(&object.value(), path)),
        }
    }
}

/// The objects with one value in one column, and the lists that are confined to them.
#[derive(Default)]
struct Bucket {
    keys: BTreeSet<Key>,
    lists: Subscribers<Filter>,
}

#[derive(Default)]
pub struct Table {
    objects: BTreeMap<Key, Arc<Object>>,
    indexes: HashMap<Column, HashMap<String, Bucket>>,
    gets: HashMap<Key, Subscribers>,
    scans: Subscribers<Filter>,
}

impl Table {
    pub fn objects(&self) -> &BTreeMap<Key, Arc<Object>> {
        &self.objects
    }

    pub fn get(&mut self, key: Key, interest: &Arc<Interest>) -> Option<Arc<Object>> {
        let object = self.objects.get(&key).cloned();
        self.gets.entry(key).or_default().add(interest, ());
        object
    }

    /// Lists and subscribes to the objects that match, sorted by namespace and name.
    pub fn list(&mut self, filter: &Filter, interest: &Arc<Interest>) -> Vec<Arc<Object>> {
        let labels = filter.labels.equalities().map(|(key, value)| (Column::Label(key.into()), value));
        let fields = filter.fields.equalities().map(|(path, value)| (Column::Field(path.into()), value));
        let sized = labels.chain(fields).filter_map(|(column, value)| {
            let size = self.index(&column)?.get(value).map_or(0, |bucket| bucket.keys.len());
            Some((size, column, value))
        });
        let narrowest = sized.min_by_key(|(size, ..)| *size);
        let Some((_, column, value)) = narrowest else {
            self.scans.add(interest, filter.clone());
            return self.objects.values().filter(|object| filter.matches(object)).cloned().collect();
        };
        let bucket = self.indexes.entry(column).or_default().entry(value.into()).or_default();
        bucket.lists.add(interest, filter.clone());
        bucket.keys.iter().map(|key| &self.objects[key]).filter(|object| filter.matches(object)).cloned().collect()
    }

    /// Stores or removes an object, wakes whoever read it, and returns what was there.
    pub fn set(&mut self, key: &Key, new: Option<Arc<Object>>) -> Option<Arc<Object>> {
        let old = match &new {
            Some(object) => self.objects.insert(key.clone(), object.clone()),
            None => self.objects.remove(key),
        };
        if let Some(mut readers) = self.gets.remove(key) {
            readers.wake_all();
        }
        for (object, present) in [(&old, false), (&new, true)] {
            let Some(object) = object else { continue };
            self.scans.wake(|filter| filter.may_match(object));
            for (column, buckets) in &mut self.indexes {
                let Some(value) = column.of(object) else { continue };
                let bucket = buckets.entry(value).or_default();
                bucket.lists.wake(|filter| filter.may_match(object));
                if present {
                    bucket.keys.insert(key.clone())
                } else {
                    bucket.keys.remove(key)
                };
            }
        }
        old
    }

    /// Forgets subscriptions that have ended.
    pub fn sweep(&mut self) {
        self.gets.retain(|_, readers| readers.sweep());
        self.scans.sweep();
        for buckets in self.indexes.values_mut() {
            buckets.retain(|_, bucket| bucket.lists.sweep() || !bucket.keys.is_empty());
        }
    }

    fn index(&mut self, column: &Column) -> Option<&HashMap<String, Bucket>> {
        if !self.indexes.contains_key(column) && self.indexes.len() < MAX_INDEXES {
            let buckets = self.indexes.entry(column.clone()).or_default();
            for (key, object) in &self.objects {
                if let Some(value) = column.of(object) {
                    buckets.entry(value).or_default().keys.insert(key.clone());
                }
            }
        }
        self.indexes.get(column)
    }
}
