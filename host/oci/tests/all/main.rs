//! References as users write them, and components as oras pushes them.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod bad_days;

use phasegate_oci::parse_reference;
use proptest::strategy::{Strategy, ValueTree};
use proptest::string::string_regex;
use proptest::test_runner::TestRunner;

#[test]
fn image_references_read_back() {
    let texts = string_regex(r"(a|b0|x\.io|localhost|:50|:v1|/|@|_|-|A|é){1,6}").unwrap();
    let (mut runner, mut accepted) = (TestRunner::deterministic(), 0);
    for _ in 0..1000 {
        let text = texts.new_tree(&mut runner).unwrap().current();
        if let Ok(reference) = parse_reference(&text) {
            assert_eq!(parse_reference(&reference.whole()).ok(), Some(reference), "{text:?}");
            accepted += 1;
        }
    }
    assert!((20..980).contains(&accepted), "{accepted} texts were accepted");
}

mod tools {
    use std::process::Command;

    use phasegate_oci::{Digest, Error, pull_component};
    use phasegate_testbed::Registry;
    use serde_json::Value;

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_component_that_oras_pushed_is_pulled_and_then_served_from_a_verified_cache() {
        let (registry, folder) = (Registry::start_with_password().await.unwrap(), tempfile::tempdir().unwrap());
        let (component, login) = (b"\0asm component".to_vec(), registry.docker_config());
        std::fs::write(folder.path().join("plugin.wasm"), &component).unwrap();
        std::fs::write(folder.path().join("login.json"), &login).unwrap();
        let cache = folder.path().join("cache");
        let pull = async |reference: &str, login: Option<&str>, limit: u64| {
            pull_component(reference, login.map(str::as_bytes), true, "", limit, Some(&cache)).await
        };
        for layer_type in ["", ":application/wasm", ":application/vnd.wasm.content.layer.v1+wasm"] {
            let mut push = Command::new("oras");
            push.args(["push", "--plain-http", "--registry-config=login.json", "--format=json"]);
            push.args([format!("{}/plugin:v1", registry.address()), format!("plugin.wasm{layer_type}")]);
            let pushed = push.current_dir(folder.path()).output().expect("oras is on PATH");
            assert!(pushed.status.success(), "{}", String::from_utf8_lossy(&pushed.stderr));
            let pushed: Value = serde_json::from_slice(&pushed.stdout).unwrap();
            let reference = pushed["reference"].as_str().unwrap();
            assert!(matches!(pull(reference, None, 100).await, Err(Error::Denied { .. })));
            assert!(matches!(pull(reference, Some(&login), 5).await, Err(Error::TooLarge { .. })));
            assert_eq!(pull(reference, Some(&login), 100).await.unwrap(), component);
            // Without a login, only the cache can answer.
            assert_eq!(pull(reference, None, 100).await.unwrap(), component);

            let cached = cache.join("blobs/sha256").join(Digest::of(&component).hex());
            std::fs::write(cached, b"\0asm tampering").unwrap();
            assert!(matches!(pull(reference, None, 100).await, Err(Error::Denied { .. })));
        }
    }
}
