//! What it would do to put one CRD in the place of another: to the definition, and to each stored object.

use std::collections::BTreeSet;

use serde_json::Value;

use super::changes::{Change, Effect};
use super::path::Path;
use super::validate::{is_same, list};
use super::version_schema::Schema;
use super::versions::{self, storage_version};

pub struct Replacement {
    /// Every difference that bears on objects, as a sentence.
    pub changes: Vec<String>,
    /// Why the API server would refuse the new definition.
    pub obstacles: Vec<String>,
    /// Whether there are new CEL rules, which [`Self::harms`] does not evaluate.
    pub adds_rules: bool,
    /// Each way that a stored object takes from an old schema to a new one.
    passages: Vec<Passage>,
}

struct Passage {
    old: Schema,
    new: Schema,
    changes: Vec<Change>,
}

/// One way in which an object would not fit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Harm {
    /// A sentence that names the field, and no value of the object.
    pub what: String,
    /// Otherwise the value stays, and the API server refuses it when it is next changed or created.
    pub is_pruned: bool,
}

impl Replacement {
    /// `old` is as the cluster has it. `read_as` is the version in which the new plugin reads the kind, if it is its own.
    pub fn new(old: &Value, new: &Value, read_as: Option<&str>) -> Self {
        let (from, to) = (storage_version(old), storage_version(new));
        let mut pairs = vec![(from, to)];
        pairs.extend(versions::stored(old).map(|version| (version, version)));
        pairs.extend(
            read_as.map(|version| (if versions::named(old, version).is_some() { version } else { from }, version)),
        );
        // What a conversion webhook makes of an object cannot be told from here.
        pairs.retain(|(from, to)| from == to || new["spec"]["conversion"]["strategy"] != "Webhook");
        let mut seen = BTreeSet::new();
        pairs.retain(|pair| seen.insert(*pair));
        let passage = |(from, to): (&str, &str)| {
            let (old, new) = (Schema::of(old, from)?, Schema::of(new, to)?);
            Some(Passage { changes: old.changes_to(&new), old, new })
        };
        let passages: Vec<_> = pairs.into_iter().filter_map(passage).collect();

        let (mut changes, mut seen) = (version_changes(old, new), BTreeSet::new());
        let of_fields = || passages.iter().flat_map(|passage| &passage.changes);
        changes.extend(of_fields().map(Change::to_string).filter(|change| seen.insert(change.clone())));
        let adds_rules = of_fields().any(|change| change.effect == Effect::AddsRule);
        Self { changes, obstacles: obstacles(old, new), adds_rules, passages }
    }

    /// If not, no stored object needs to be looked at.
    pub fn can_harm(&self) -> bool {
        self.effects().any(|effect| !matches!(effect, Effect::Harmless | Effect::AddsDefault | Effect::AddsRule))
    }

    pub fn can_prune(&self) -> bool {
        self.effects().any(|effect| matches!(effect, Effect::Prunes | Effect::Retypes | Effect::AddsType))
    }

    pub fn adds_defaults(&self) -> bool {
        self.effects().any(|effect| effect == Effect::AddsDefault)
    }

    fn effects(&self) -> impl Iterator<Item = Effect> {
        self.passages.iter().flat_map(|passage| &passage.changes).map(|change| change.effect)
    }

    /// What the new definition would do to an object that the old one did not.
    pub fn harms(&self, object: &Value) -> BTreeSet<Harm> {
        self.passages.iter().flat_map(|passage| passage.harms(object)).collect()
    }

    /// The fields that the object leaves out, that the old definition knows, and that the new one would fill in.
    pub fn newly_defaulted(&self, object: &Value) -> BTreeSet<&Path> {
        self.passages.iter().flat_map(|passage| passage.newly_defaulted(object)).collect()
    }
}

impl Passage {
    fn newly_defaulted(&self, object: &Value) -> Vec<&Path> {
        let mut after = object.clone();
        self.new.prune_and_default(&mut after);
        let fields = self.changes.iter().filter(|change| change.effect == Effect::AddsDefault).map(|it| &it.field);
        fields.filter(|field| field.count_in(&after) > field.count_in(object)).collect()
    }

    fn harms(&self, object: &Value) -> Vec<Harm> {
        let mut before = object.clone();
        self.old.prune_and_default(&mut before);
        let mut after = before.clone();
        let pruned = self.new.prune_and_default(&mut after);

        // The API server puts a default into every object, so it says nothing of this one.
        let is_default = |path: &&Path| {
            let mut without = before.clone();
            path.remove_from(&mut without);
            self.old.prune_and_default(&mut without);
            is_same(&without, &before)
        };
        let dropped = pruned.iter().filter(|path| !self.old.has_default_at(path) || !is_default(path));
        let mut harms: Vec<_> =
            dropped.map(|path| Harm { what: format!("{} would be dropped", path.field()), is_pruned: true }).collect();

        let broken: BTreeSet<_> = self.old.refusals(&before).into_iter().map(|refusal| refusal.path).collect();
        let refusals = self.new.refusals(&after).into_iter().filter(|refusal| !broken.contains(&refusal.path));
        let refused = |what: String| Harm { what, is_pruned: false };
        harms.extend(refusals.map(|refusal| refused(format!("{} {}", refusal.path.field(), refusal.why))));

        let unchecked = self.changes.iter().filter(|change| change.effect == Effect::NarrowsUnchecked);
        let used = unchecked.filter(|change| change.field.count_in(&after) > 0);
        harms.extend(used.map(|change| refused(format!("{change}, which only the API server can check"))));
        harms
    }
}

fn version_changes(old: &Value, new: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    for version in list(&old["spec"]["versions"]) {
        let what = match versions::named(new, version["name"].as_str().unwrap_or_default()) {
            None => "is removed",
            Some(kept) if kept["served"] == version["served"] => continue,
            Some(kept) if kept["served"] == true => "is served",
            Some(_) => "is no longer served",
        };
        changes.push(format!("version {} {what}", version["name"]));
    }
    let is_new = |version: &&Value| versions::named(old, version["name"].as_str().unwrap_or_default()).is_none();
    changes.extend(
        list(&new["spec"]["versions"]).iter().filter(is_new).map(|it| format!("version {} is added", it["name"])),
    );
    if storage_version(old) != storage_version(new) {
        changes.push(format!("objects are stored as {:?} from now on", storage_version(new)));
    }
    changes
}

fn obstacles(old: &Value, new: &Value) -> Vec<String> {
    let mut obstacles = Vec::new();
    for (what, pointer) in [("scope", "/spec/scope"), ("kind", "/spec/names/kind")] {
        if let (Some(from), Some(to)) = (old.pointer(pointer), new.pointer(pointer))
            && from != to
        {
            obstacles.push(format!(
                "its {what} cannot change from {from} to {to}; that takes a new kind, with another plural"
            ));
        }
    }
    for version in versions::stored(old).filter(|version| versions::named(new, version).is_none()) {
        obstacles.push(format!(
            "version {version:?} cannot go while objects may be stored in it; keep it until each has been written \
             again and it is out of the CRD's status.storedVersions"
        ));
    }
    obstacles
}
