//! What the plugins of Phasegate's own kinds share.

use phasegate_sdk::Kind;

pub const API_VERSION: &str = "fleet.phasegate.dev/v1alpha1";

pub fn kind(name: &str) -> Kind {
    Kind::new(API_VERSION, name)
}
