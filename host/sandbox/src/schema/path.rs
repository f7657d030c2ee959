//! Where a value is in an object.

use std::fmt;

use serde_json::Value;

/// Shown as `spec.steps[0].env["HOME"]`. Odd characters in a name are escaped, so it is safe on a terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Segment {
    Field(String),
    /// Of a map, whose keys the schema does not name.
    Key(String),
    Index(usize),
    /// Every key of a map, or every item of a list.
    Every,
}

impl Path {
    /// As a JSON pointer, with `*` for every key or item.
    pub fn pointer(&self) -> String {
        let token = |segment: &Segment| match segment {
            Segment::Field(name) | Segment::Key(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
            Segment::Index(index) => format!("/{index}"),
            Segment::Every => "/*".to_owned(),
        };
        self.0.iter().map(token).collect()
    }

    /// The schema's field that the value belongs to, such as `spec.steps[*].env[*]`.
    pub fn field(&self) -> Self {
        let general = |segment: &Segment| match segment {
            Segment::Field(_) => segment.clone(),
            _ => Segment::Every,
        };
        Self(self.0.iter().map(general).collect())
    }

    /// How many values the object has here.
    pub(super) fn count_in(&self, object: &Value) -> usize {
        let found = self.0.iter().fold(vec![object], |found, segment| {
            let below = found.into_iter().flat_map(|value| match (segment, value) {
                (Segment::Field(name) | Segment::Key(name), _) => vec![&value[name]],
                (Segment::Index(index), _) => vec![&value[index]],
                (Segment::Every, Value::Array(items)) => items.iter().collect(),
                (Segment::Every, Value::Object(fields)) => fields.values().collect(),
                (Segment::Every, _) => Vec::new(),
            });
            below.collect()
        });
        found.iter().filter(|value| !value.is_null()).count()
    }

    pub(super) fn remove_from(&self, object: &mut Value) {
        if let Some((Segment::Field(name) | Segment::Key(name), parent)) = self.0.split_last()
            && let Some(Value::Object(fields)) = object.pointer_mut(&Self(parent.into()).pointer())
        {
            fields.remove(name);
        }
    }

    /// The part of a schema that describes this place; null if there is none.
    pub(super) fn schema_in<'a>(&self, root: &'a Value) -> &'a Value {
        self.0.iter().fold(root, |schema, segment| match segment {
            Segment::Field(name) | Segment::Key(name) => {
                schema["properties"].get(name).unwrap_or(&schema["additionalProperties"])
            }
            Segment::Index(_) | Segment::Every => &schema["items"],
        })
    }

    pub(super) fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("the object");
        }
        let is_plain = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '_'));
        self.0.iter().enumerate().try_for_each(|(depth, segment)| match segment {
            Segment::Field(name) if is_plain(name) && depth == 0 => f.write_str(name),
            Segment::Field(name) if is_plain(name) => write!(f, ".{name}"),
            Segment::Field(name) | Segment::Key(name) => write!(f, "[{name:?}]"),
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Every => f.write_str("[*]"),
        })
    }
}
