//! What cannot be a plugin is refused with a way to mend it.

use std::io::Write;

use phasegate_api::{Bytes, World};
use phasegate_sandbox::LoadError;

use super::*;

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, LoadError>, reason: &str, words: &str) {
    let error = result.expect_err(words);
    assert!(error.reason() == reason && error.to_string().contains(words), "wanted {reason}, {words:?}; got {error:?}");
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_component_has_one_digest_however_it_is_stored() {
    let raw = hollow_guard(r#"(@custom "phasegate:crds" "[{\"kind\": \"CustomResourceDefinition\"}]")"#);
    for stored in [raw.clone(), gzip(&raw), zstd::encode_all(&raw[..], 1).unwrap()] {
        let wasm = unpack(&stored);
        assert_eq!((wasm.digest(), wasm.world()), (phasegate_api::digest(&raw).as_str(), World::Guard));
        assert_eq!(wasm.crds().unwrap().len(), 1);
    }
    let nested = hollow_guard(r#"(core module (@custom "phasegate:crds" "[1]"))"#);
    assert_eq!(unpack(&nested).crds(), Ok(Vec::new()));
    let binding = hollow_guard(r#"(@custom "phasegate:crds" "[{\"kind\": \"ClusterRoleBinding\"}]")"#);
    assert_refused(unpack(&binding).crds(), "InvalidComponent", "ClusterRoleBinding");
}

#[test]
fn a_wrong_build_is_told_how_to_build() {
    let import = |name: &str| hollow_guard(&format!(r#"(import "{name}" (instance (export "f" (func))))"#));
    let guard = hollow_guard("");
    for (bytes, reason, words) in [
        (wat::parse_str("(module)").unwrap(), "WrongContract", "wasm-tools component new"),
        (import("wasi:cli/environment@0.3.0"), "WrongContract", "those of WASI 0.2"),
        (import("wasi:keyvalue/store@0.2.0"), "WrongContract", "imports wasi:keyvalue/store"),
        (import("acme:net/sockets"), "WrongContract", "imports acme:net/sockets"),
        (import("phasegate:plugin/log@0.7.0"), "WrongContract", "version \"0.7.0\" of the contract"),
        (import("phasegate:plugin/log@0.2.0"), "WrongContract", "mixes versions 0.2.0 and 0.1.0"),
        (wat::parse_str("(component)").unwrap(), "WrongContract", "export_guard!"),
        (guard[..guard.len() - 3].into(), "InvalidComponent", "cut short"),
        (gzip(&guard)[..30].into(), "InvalidComponent", "cannot decompress"),
        (Vec::new(), "InvalidComponent", "it is empty"),
        (b"AGFzbQ0AAQA=".into(), "InvalidComponent", "encoded once too often"),
        (decompression_bomb(), "TooLarge", "64Mi after decompression"),
    ] {
        assert_refused(Wasm::unpack(&bytes, &Limits::default()), reason, words);
    }
    let limits = Limits { compressed_bytes: Bytes(10), ..Limits::default() };
    assert_refused(Wasm::unpack(&guard, &limits), "TooLarge", "limits.compressedBytes");
}

#[tokio::test]
async fn a_component_that_only_has_the_right_names_is_refused() {
    let limits = &config("", "").limits;
    assert_refused(
        compile(&hollow_guard("")).await.describe(limits).await,
        "WrongContract",
        "does not export describe",
    );

    let changed_import = hollow_guard(
        r#"(import "phasegate:plugin/log@0.1.0" (instance (export "write" (func))))
        (alias export 0 "write" (func $write)) (core func $lowered (canon lower (func $write)))
        (core module $m (import "" "w" (func))) (core instance (instantiate $m (with "" (instance (export "w" (func $lowered))))))"#,
    );
    assert_refused(SANDBOX.compile(&unpack(&changed_import), limits).await, "WrongContract", "unchanged WIT");

    let invalid = hollow_guard("(core module (func (result i32)))");
    assert_refused(SANDBOX.compile(&unpack(&invalid), limits).await, "InvalidComponent", "not valid WebAssembly");
}

#[tokio::test]
async fn limits_hold_while_an_instance_starts() {
    let limits = &config("", "limits: {time: 1s, memory: 1Mi}").limits;
    for (module, words) in [
        ("(func $forever (loop (br 0))) (start $forever)", "time limit of 1s"),
        ("(memory 10) (memory 10)", "memory limit of 1Mi"),
        ("(memory 15) (table 40000 funcref)", "memory limit of 1Mi"),
    ] {
        let component =
            compile(&hollow_guard(&format!("(core module $m {module}) (core instance (instantiate $m))"))).await;
        assert_refused(component.describe(limits).await, "CallFailed", words);
    }
}

#[tokio::test]
async fn a_configuration_that_does_not_fit_the_plugin_is_refused() {
    let pods = "{apiVersion: v1, kind: Pod, verbs: [get]";
    for (changes, reason, words) in [
        ("grants: {actions: [check]}", "NotGranted", "plugin \"p\" asks to run action drain"),
        (
            &format!("grants: {{resources: [{pods}}}]}}"),
            "NotGranted",
            "list, create, patch, patch-status, delete, evict Pod",
        ),
        (&format!("grants: {{resources: [{pods}, labelSelector: a b}}]}}"), "InvalidConfig", "not a valid label key"),
        (&format!("grants: {{resources: [{pods}, namespaces: ['*']}}]}}"), "InvalidConfig", "leave namespaces out"),
        ("grants: {secrets: ['*/pull']}", "InvalidConfig", "a * before its end"),
        ("appliesTo: ['*']", "InvalidConfig", "appliesTo is for guards"),
        ("settings: {do: [[fail, too blue]]}", "InvalidSettings", "too blue"),
        ("settings: {do: [[get, v1, ConfigMap, a, b]]}", "CallFailed", "may not read the cluster"),
    ] {
        assert_refused(
            Plugin::load("p", puppet_component().await, config(PUPPET_CONFIG, changes)).await,
            reason,
            words,
        );
    }
    let guard = compile(faulty_guard_bytes().await).await;
    assert_refused(Plugin::load("p", guard, config("", "")).await, "InvalidConfig", "a guard needs appliesTo");
}

#[tokio::test]
async fn a_component_of_the_first_contract_cannot_ask_for_any_kind() {
    let (old, new) = (r#""actions": ["check", "drain", "stamp"],"#, r#"            "onGrantedKinds": ["list"],"#);
    let manifest = include_str!("../guests/puppet/manifest.json");
    // The same length, so that the component stays whole.
    let changed = manifest.replace(old, "").replacen('{', &format!("{{{new}"), 1);
    let mut bytes = puppet_bytes().await.to_vec();
    let start = bytes.windows(manifest.len()).position(|part| part == manifest.as_bytes()).unwrap();
    bytes[start..start + manifest.len()].copy_from_slice(changed.as_bytes());
    let described = compile(&bytes).await.describe(&Limits::default()).await;
    assert_refused(described, "InvalidManifest", "onGrantedKinds needs version 0.2.0");
}
