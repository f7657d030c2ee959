//! Plugins for tests, well-behaved and not. The tests in `host/cli` include this file too.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::path::Path;

use phasegate_toolchain::{WasmRust, build_plugin};
use tokio::sync::OnceCell;

pub const PUPPET_CONFIG: &str = include_str!("../guests/puppet/config.yaml");

/// The component of the crate in a folder of the checkout.
pub async fn build(folder: &str) -> Vec<u8> {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder).join("Cargo.toml");
    tokio::task::spawn_blocking(move || build_plugin(&manifest, &WasmRust::any()?)).await.unwrap().unwrap().component
}

/// A node job that does whatever its job says.
pub async fn puppet_bytes() -> &'static [u8] {
    static BUILT: OnceCell<Vec<u8>> = OnceCell::const_new();
    BUILT.get_or_init(|| build("host/sandbox/tests/guests/puppet")).await
}

/// A guard that fails as its settings say.
pub async fn faulty_guard_bytes() -> &'static [u8] {
    static BUILT: OnceCell<Vec<u8>> = OnceCell::const_new();
    BUILT.get_or_init(|| build("host/sandbox/tests/guests/faulty-guard")).await
}

/// The text of a component that names a guard's interfaces and has nothing in them.
pub fn hollow_guard(more: &str) -> Vec<u8> {
    let exports = r#"(instance $none)
        (export "phasegate:plugin/about@0.1.0" (instance $none)) (export "phasegate:plugin/gate@0.1.0" (instance $none))"#;
    wat::parse_str(format!("(component {more} {exports})")).unwrap()
}

/// A component that takes the compiler seconds at the least.
pub fn slow_to_compile() -> Vec<u8> {
    let step = "(loop (br_if 0 (local.tee 0 (i32.div_u (local.get 0) (i32.load (local.get 0))))))";
    hollow_guard(&format!("(core module (memory 1) (func (export \"f\") (param i32) {}))", step.repeat(40_000)))
}

/// 256 MiB in a few kilobytes.
pub fn decompression_bomb() -> Vec<u8> {
    zstd::encode_all(&[0; 1 << 20][..], 1).unwrap().repeat(256)
}
