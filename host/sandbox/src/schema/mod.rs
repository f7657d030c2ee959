//! What the API server does with a custom resource under a CRD's schema: it prunes, it defaults, and it refuses.
//! From that follows what a change of the CRD would do to the objects that are stored.
//!
//! Nothing here repeats a value of the object, so every result may be shown whatever the object holds.
//! CEL rules (`x-kubernetes-validations`) are not evaluated.

mod bridge;
mod changes;
mod formats;
mod mismatch;
mod path;
mod replacement;
mod serve;
#[cfg(test)]
mod tests;
mod validate;
mod version_schema;
mod versions;

pub use bridge::{bridge, remove_rules};
pub use mismatch::{mismatches, phases};
pub use path::Path;
pub use replacement::{Harm, Replacement};
pub use validate::Refusal;
pub use version_schema::{Preview, Schema};
pub use versions::{has_status_subresource, listed_version, storage_version};
