//! JSON as a CEL value that is parsed only as far as a rule looks into it.
//!
//! Most of a Node is its list of images, which few rules read. Clones are cheap, which matters because CEL clones each
//! item that a macro visits.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use cel::common::traits::{Adder, Container, Indexer, Iterable, Sizer, Zeroer};
use cel::common::types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, DYN_TYPE, Type};
use cel::common::value::{Builtin, BuiltinRef, Val};

use crate::outline;

/// A map or a list.
#[derive(Clone, Debug)]
pub struct Document(Arc<Content>);

#[derive(Debug)]
struct Content {
    json: String,
    role: Role,
    parsed: OnceLock<Box<dyn Val>>,
}

/// What a map is to Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Object,
    Metadata,
    Other,
}

impl Document {
    /// A Kubernetes object. Its `labels` and `annotations` are always there, so that `in` can test for a key.
    pub fn object(json: impl Into<String>) -> Self {
        Self::new(json.into(), Role::Object)
    }

    pub fn list(objects: impl Iterator<Item = Self>) -> Self {
        let list = CelList::from(objects.map(|object| Box::new(object) as Box<dyn Val>).collect::<Vec<_>>());
        let parsed = OnceLock::from(Box::new(list) as Box<dyn Val>);
        Self(Arc::new(Content { json: String::new(), role: Role::Other, parsed }))
    }

    fn new(json: String, role: Role) -> Self {
        Self(Arc::new(Content { json, role, parsed: OnceLock::new() }))
    }

    fn value(&self) -> &(dyn Val + 'static) {
        let Content { json, role, parsed } = &*self.0;
        parsed.get_or_init(|| if json.starts_with('[') { parse_list(json) } else { parse_map(json, *role) }).as_ref()
    }
}

// The host writes all JSON that gets here, so the functions below need not report on bad text.

fn parse_list(json: &str) -> Box<dyn Val> {
    let items = outline::parts(json).into_iter().map(|item| parse_value(item, Role::Other));
    Box::new(CelList::from(items.collect::<Vec<_>>()))
}

fn parse_map(json: &str, role: Role) -> Box<dyn Val> {
    let parts = outline::parts(json);
    let (fields, _) = parts.as_chunks();
    let mut map = HashMap::with_capacity(fields.len() + 2);
    if role == Role::Metadata {
        map.extend(["labels", "annotations"].map(|key| (CelMapKey::from(key), parse_value("{}", Role::Other))));
    }
    for [key, value] in fields {
        let key = parse_text(key);
        let role = if role == Role::Object && key == "metadata" { Role::Metadata } else { Role::Other };
        map.insert(key.into(), parse_value(value, role));
    }
    Box::new(CelMap::from(map))
}

fn parse_text(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_default()
}

fn parse_value(json: &str, role: Role) -> Box<dyn Val> {
    match json.as_bytes().first() {
        Some(b'{' | b'[') => Box::new(Document::new(json.into(), role)),
        Some(b'"') => Box::new(CelString::from(parse_text(json))),
        Some(b't' | b'f') => Box::new(CelBool::from(json == "true")),
        Some(b'n') | None => Box::new(CelNull),
        Some(_) => match json.parse::<i64>() {
            Ok(whole) => Box::new(CelInt::from(whole)),
            Err(_) => Box::new(CelDouble::from(serde_json::from_str::<f64>(json).unwrap_or(f64::NAN))),
        },
    }
}

/// All is left to the parsed value, downcasts too, so that a document equals a literal whichever side it is on.
impl Val for Document {
    fn get_type(&self) -> &Type {
        self.value().get_type()
    }

    fn cel_type() -> &'static Type {
        &DYN_TYPE
    }

    fn as_adder<'b, 'v>(&'b self) -> Option<&'b (dyn Adder + 'v)>
    where
        Self: 'v,
    {
        self.value().as_adder()
    }

    fn as_container(&self) -> Option<&dyn Container> {
        self.value().as_container()
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        self.value().as_indexer()
    }

    fn into_indexer<'v>(self: Box<Self>) -> Option<Box<dyn Indexer + 'v>>
    where
        Self: 'v,
    {
        self.value().clone_as_boxed().into_indexer()
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
    where
        Self: 'v,
    {
        self.value().as_iterable()
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        self.value().as_sizer()
    }

    fn as_zeroer(&self) -> Option<&dyn Zeroer> {
        self.value().as_zeroer()
    }

    fn equals(&self, other: &dyn Val) -> bool {
        self.value().equals(other)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(self.clone())
    }

    fn as_builtin<'b, 'v>(&'b self) -> BuiltinRef<'b, 'v>
    where
        Self: 'v,
    {
        self.value().as_builtin()
    }

    fn into_builtin<'v>(self: Box<Self>) -> Option<Builtin<'v>>
    where
        Self: 'v,
    {
        self.value().clone_as_boxed().into_builtin()
    }
}
