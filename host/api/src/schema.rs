//! Schemas for contract documents inside our CRDs. The API server keeps them whole, so that the
//! contract can grow without a new CRD version.

use schemars::{Schema, SchemaGenerator, json_schema};

pub fn object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub fn objects(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": object(generator)})
}

/// The API server tracks the owner of such a map as a whole, and not of each field in it, which would double its size.
pub fn atomic_map(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "additionalProperties": object(generator), "x-kubernetes-map-type": "atomic"})
}
