//! The objects of one watch, indexed by what has been asked of them, and who asked.
//!
//! A label gets an index when a selector first names it, so that neither a list nor a change costs more as jobs
//! multiply. A selector that asks for more than equal values, such as for the nodes which lack a mark, gets an index of its own.
//! All of this runs under the store's lock, so nothing here parses an object.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use phasegate_contract::{FieldSelector, LabelSelector};

use super::interest::{Interest, Subscribers};
use crate::object::{Key, Object};

/// The most indexes that one reader can add to one watch by key, and again by selector. Any further list scans all objects.
const MAX_INDEXES_PER_READER: usize = 8;

/// Which objects a list asks for.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub namespace: Option<String>,
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    /// Whose share of the indexes it may use up.
    pub reader: Arc<str>,
}

impl Filter {
    /// Leaves out the fields, which need a parse. A needless wake is harmless.
    fn may_match(&self, object: &Object) -> bool {
        (self.namespace.is_none() || self.namespace == object.namespace) && self.labels.matches(&object.labels)
    }

    /// Columns, each with the value that every match has in it.
    fn lookups(&self) -> Vec<(Column, &str)> {
        let labels = self.labels.equalities().map(|(key, value)| (Column::Label(key.into()), value));
        let fields = self.fields.equalities().filter_map(|(path, value)| Some((Column::for_field(path)?, value)));
        let mut lookups: Vec<_> = fields.collect();
        // A field leaves few objects, but a whole fleet may share a label's value.
        let terms = self.labels.match_labels.len() + self.labels.match_expressions.len();
        if lookups.is_empty() && self.labels.equalities().count() < terms {
            lookups.push((Column::Selector(self.labels.clone()), ""));
        }
        lookups.extend(labels);
        lookups
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Column {
    Label(String),
    Name,
    NodeName,
    /// The objects that match have an empty value in it, and the others have none.
    Selector(LabelSelector),
}

impl Column {
    /// Only the fields that an [`Object`] has at hand.
    fn for_field(path: &str) -> Option<Self> {
        match path {
            "metadata.name" => Some(Self::Name),
            "spec.nodeName" => Some(Self::NodeName),
            _ => None,
        }
    }

    fn of<'a>(&self, object: &'a Object) -> Option<&'a str> {
        match self {
            Self::Label(key) => object.labels.get(key).map(String::as_str),
            Self::Name => Some(&object.name),
            Self::NodeName => Some(&object.node_name),
            Self::Selector(selector) => selector.matches(&object.labels).then_some(""),
        }
    }

    fn is_selector(&self) -> bool {
        matches!(self, Self::Selector(_))
    }
}

struct Index {
    made_for: Arc<str>,
    buckets: HashMap<String, Bucket>,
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
    indexes: HashMap<Column, Index>,
    gets: HashMap<Key, Subscribers>,
    scans: Subscribers<Filter>,
    /// Those who only want to know when the table stops being current.
    loss: Subscribers,
    /// The Nodes whose readers have yet to hear of a heartbeat.
    heartbeats: BTreeSet<Key>,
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

    /// Lists and subscribes to the objects that may match, sorted by namespace and name. The caller checks their fields.
    pub fn candidates(&mut self, filter: &Filter, interest: &Arc<Interest>) -> Vec<Arc<Object>> {
        let sized = filter.lookups().into_iter().filter_map(|(column, value)| {
            let size = self.index(&column, &filter.reader)?.buckets.get(value).map_or(0, |bucket| bucket.keys.len());
            Some((size, column, value))
        });
        let narrowest = sized.min_by_key(|(size, ..)| *size);
        let Some((index, value)) =
            narrowest.and_then(|(_, column, value)| Some((self.indexes.get_mut(&column)?, value)))
        else {
            self.scans.add(interest, filter.clone());
            return self.objects.values().filter(|object| filter.may_match(object)).cloned().collect();
        };
        let bucket = index.buckets.entry(value.into()).or_default();
        bucket.lists.add(interest, filter.clone());
        bucket.keys.iter().map(|key| &self.objects[key]).filter(|object| filter.may_match(object)).cloned().collect()
    }

    pub fn subscribe_to_loss(&mut self, interest: &Arc<Interest>) {
        self.loss.add(interest, ());
    }

    /// Stores or removes an object, wakes whoever read it, and returns what was there. A Node's heartbeat wakes them
    /// only at the next [`announce_heartbeats`](Self::announce_heartbeats).
    pub fn set(&mut self, key: &Key, new: Option<Arc<Object>>) -> Option<Arc<Object>> {
        let old = match &new {
            Some(object) => self.objects.insert(key.clone(), object.clone()),
            None => self.objects.remove(key),
        };
        if new.as_ref().zip(old.as_ref()).is_some_and(|(new, old)| new.is_heartbeat_after(old)) {
            self.heartbeats.insert(key.clone());
            return old;
        }
        self.heartbeats.remove(key);
        for (object, present) in [(&old, false), (&new, true)] {
            let Some(object) = object else { continue };
            self.wake_readers(key, object);
            for (column, index) in &mut self.indexes {
                let Some(value) = column.of(object) else { continue };
                let keys = &mut index.buckets.entry(value.into()).or_default().keys;
                if present {
                    keys.insert(key.clone())
                } else {
                    keys.remove(key)
                };
            }
        }
        old
    }

    pub fn announce_heartbeats(&mut self) {
        for key in std::mem::take(&mut self.heartbeats) {
            self.objects.get(&key).cloned().into_iter().for_each(|node| self.wake_readers(&key, &node));
        }
    }

    fn wake_readers(&mut self, key: &Key, object: &Object) {
        if let Some(mut readers) = self.gets.remove(key) {
            readers.wake_all();
        }
        self.scans.wake(|filter| filter.may_match(object));
        for (column, index) in &mut self.indexes {
            if let Some(bucket) = column.of(object).and_then(|value| index.buckets.get_mut(value)) {
                bucket.lists.wake(|filter| filter.may_match(object));
            }
        }
    }

    /// Wakes every reader, because no answer that the table gave can be relied on any more.
    pub fn wake_all(&mut self) {
        self.gets.values_mut().chain([&mut self.loss]).for_each(Subscribers::wake_all);
        let buckets = self.indexes.values_mut().flat_map(|index| index.buckets.values_mut());
        buckets.map(|bucket| &mut bucket.lists).chain([&mut self.scans]).for_each(Subscribers::wake_all);
    }

    /// Forgets subscriptions that have ended, and indexes that nobody uses.
    pub fn sweep(&mut self) {
        self.gets.retain(|_, readers| readers.sweep());
        self.scans.sweep();
        self.loss.sweep();
        self.indexes.retain(|_, index| {
            let mut is_used = false;
            index.buckets.retain(|_, bucket| {
                let has_lists = bucket.lists.sweep();
                is_used |= has_lists;
                has_lists || !bucket.keys.is_empty()
            });
            is_used
        });
    }

    fn index(&mut self, column: &Column, reader: &Arc<str>) -> Option<&Index> {
        let alike = self.indexes.iter().filter(|(other, _)| other.is_selector() == column.is_selector());
        let made = || alike.filter(|(_, index)| index.made_for == *reader).count();
        if !self.indexes.contains_key(column) && made() < MAX_INDEXES_PER_READER {
            let mut buckets = HashMap::<_, Bucket>::new();
            for (key, object) in &self.objects {
                if let Some(value) = column.of(object) {
                    buckets.entry(value.into()).or_default().keys.insert(key.clone());
                }
            }
            self.indexes.insert(column.clone(), Index { made_for: reader.clone(), buckets });
        }
        self.indexes.get(column)
    }
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Kind;
    use serde_json::json;

    use super::*;
    use crate::object::key;

    #[test]
    fn the_index_of_a_selector_follows_its_objects_and_wakes_only_for_them() {
        let mark = |table: &mut Table, name: &str, mark: Option<&str>| {
            let labels = mark.map_or(json!({}), |mark| json!({"mark": mark}));
            let node = json!({"metadata": {"name": name, "resourceVersion": "1", "labels": labels}}).to_string();
            table.set(&key(None, name), Some(Object::parse(&Arc::new(Kind::new("v1", "Node")), &node).unwrap()));
        };
        let unfinished = |table: &mut Table| {
            let interest = Interest::new();
            let filter = Filter { labels: "mark notin (done,failed)".parse().unwrap(), ..Filter::default() };
            (table.candidates(&filter, &interest).iter().map(|node| node.name.clone()).collect::<String>(), interest)
        };
        let table = &mut Table::default();
        [("a", Some("done")), ("b", None), ("c", Some("old"))].into_iter().for_each(|(name, it)| mark(table, name, it));
        let (names, reader) = unfinished(table);
        assert_eq!((&*names, table.indexes.len()), ("bc", 1));

        mark(table, "a", Some("failed"));
        assert!(!reader.is_stale());
        mark(table, "b", Some("done"));
        assert!(reader.is_stale());

        let (names, reader) = unfinished(table);
        mark(table, "a", None);
        table.set(&key(None, "c"), None);
        assert_eq!((&*names, reader.is_stale(), &*unfinished(table).0), ("c", true, "a"));
    }

    #[test]
    fn a_list_of_a_fleets_unfinished_nodes_looks_at_no_finished_one() {
        let (mut table, interest) = (Table::default(), Interest::new());
        for (name, mark) in [("a", "done"), ("b", "done"), ("c", "old")] {
            let metadata = json!({"name": name, "resourceVersion": "1", "labels": {"fleet": "edge", "mark": mark}});
            let node = Object::parse(&Arc::new(Kind::new("v1", "Node")), &json!({"metadata": metadata}).to_string());
            table.set(&key(None, name), Some(node.unwrap()));
        }
        let filter = Filter { labels: "fleet=edge,mark!=done".parse().unwrap(), ..Filter::default() };
        assert_eq!(table.candidates(&filter, &interest).len(), 1);
        // Only the bucket that was walked has a subscriber, and so outlasts a sweep.
        table.sweep();
        let buckets = table.indexes.values().flat_map(|index| index.buckets.values());
        assert_eq!(buckets.map(|bucket| bucket.keys.len()).collect::<Vec<_>>(), [1]);
    }

    #[test]
    fn a_reader_that_selects_by_many_keys_leaves_indexes_for_others_and_gives_them_back() {
        let (mut table, greedy, modest) = (Table::default(), Interest::new(), Interest::new());
        let by = |reader: &str, key: &str| Filter {
            labels: format!("{key}=x").parse().unwrap(),
            reader: reader.into(),
            ..Filter::default()
        };
        for key in 0..100 {
            let lacking = Filter { labels: format!("!key{key}").parse().unwrap(), ..by("greedy", "any") };
            table.candidates(&lacking, &greedy);
            table.candidates(&by("greedy", &format!("key{key}")), &greedy);
        }
        table.candidates(&Filter { fields: "status.phase=Running".parse().unwrap(), ..by("modest", "zone") }, &modest);
        assert_eq!(table.indexes.len(), 2 * MAX_INDEXES_PER_READER + 1);

        drop(greedy);
        table.sweep();
        assert!(table.indexes.keys().eq([&Column::Label("zone".into())]));
    }
}
