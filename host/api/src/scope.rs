//! The terms that the sandbox, which asks for objects, shares with the cache, which has them.

use phasegate_contract::Kind;

/// A slice of the cluster: what one grant opens, and what one watch covers.
#[derive(Clone, Debug, Hash, Eq, PartialEq)]
pub struct Scope {
    pub kind: Kind,
    /// `None` is every namespace.
    pub namespace: Option<String>,
    pub label_selector: String,
    /// Narrows the scope to one object. Secrets are readable only by name.
    pub name: Option<String>,
}

/// Why a scope cannot be read yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable(pub String);
