//! Checks the shape of the host's code: what each crate may depend on, and that no modules import each other.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod circles;
mod dependencies;
mod modules;

use std::path::Path;

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
