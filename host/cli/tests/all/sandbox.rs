//! The sandbox inside the real binary. Its other tests are in `host/sandbox`.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

#[path = "../../../sandbox/tests/support/guests.rs"]
mod guests;

pub use self::guests::{PUPPET_CONFIG, decompression_bomb, faulty_guard_bytes, puppet_bytes, slow_to_compile};

pub const PUPPET_CRD: &str = include_str!("../../../sandbox/tests/guests/puppet/crd.yaml");

#[cfg(target_os = "linux")]
#[tokio::test]
async fn plugins_run_within_their_limits_in_8_gib_of_address_space() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("plugin.wasm"), puppet_bytes().await).unwrap();
    let cases = "{job: {spec: {do: [[allocate, 100]]}}, expect: {effects: []}}\n---\n\
                 {job: {spec: {do: [[allocate, 200]]}}, expect: {error: memory limit of 128Mi}}";
    let mut capped = std::process::Command::new("sh");
    capped
        .args(["-c", "ulimit -v 8388608 && exec \"$0\" plugin test -", env!("CARGO_BIN_EXE_phasegate")])
        .current_dir(&folder);
    assert!(crate::harness::run(capped, cases).await.ok().contains("2 passed, 0 failed"));
}
