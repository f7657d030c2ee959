//! Seeded property tests of what reads a plugin's bytes, keys and grants.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_contract::{Grants, JobKind, Kind, ResourceGrant, Verb};
use phasegate_sandbox::{Keys, added_grants, missing_grants, redact};
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;

use super::*;

/// A few bytes changed, and perhaps the end cut off.
fn damaged(original: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    (prop::collection::vec(any::<(Index, u8)>(), 0..4), any::<Option<Index>>()).prop_map(move |(changes, cut)| {
        let mut bytes = original.clone();
        changes.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(original.len())));
        bytes
    })
}

fn sample() -> Vec<u8> {
    hollow_guard(r#"(core module (func)) (component (core module)) (@custom "phasegate:crds" "[]")"#)
}

fn pem(der: &[u8]) -> String {
    format!("-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----\n", BASE64_STANDARD.encode(der))
}

/// The header of a P-256 key, and a point that nobody has the private key of.
fn key() -> Vec<u8> {
    [BASE64_STANDARD.decode("MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE").unwrap(), vec![7; 64]].concat()
}

fn grants() -> impl Strategy<Value = Grants> {
    let selector = select(vec!["", "a=b", "c", "c,a==b"]);
    let parts = (subsequence(vec![Verb::Get, Verb::Delete], 0..=2), subsequence(vec!["x", "y"], 0..=2), selector);
    let grant = parts.prop_map(|(verbs, namespaces, selector)| {
        let mut grant = ResourceGrant::new(Kind::new("v1", "Pod"), &verbs).selecting(selector);
        grant.namespaces = namespaces.into_iter().map(Into::into).collect();
        grant
    });
    prop::collection::vec(grant, 0..3)
        .prop_map(|resources| serde_json::from_value(json!({"resources": resources})).unwrap())
}

/// Every verb, namespace and set of labels that the grants allow.
fn reach(grants: &Grants) -> std::collections::BTreeSet<(Verb, &'static str, usize)> {
    let labels = [json!({}), json!({"a": "b"}), json!({"c": ""}), json!({"a": "b", "c": ""})];
    let mut reach = std::collections::BTreeSet::new();
    for (grant, namespace) in grants.resources.iter().flat_map(|grant| ["x", "y", "z"].map(|name| (grant, name))) {
        let selector: LabelSelector = grant.label_selector.parse().unwrap();
        for (index, labels) in labels.iter().enumerate() {
            if (grant.namespaces.is_empty() || grant.namespaces.iter().any(|name| name == namespace))
                && selector.matches(&serde_json::from_value(labels.clone()).unwrap())
            {
                reach.extend(grant.verbs.iter().map(|verb| (*verb, namespace, index)));
            }
        }
    }
    reach
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_bytes_are_refused_or_get_their_own_digest(
        raw in damaged(sample()),
        compressed in damaged(zstd::encode_all(&sample()[..], 1).unwrap()),
    ) {
        for (stored, unpacked) in [(&raw, Some(raw.clone())), (&compressed, zstd::decode_all(&compressed[..]).ok())] {
            if let Ok(wasm) = Wasm::unpack(stored, &Limits::default()) {
                prop_assert_eq!(Some(wasm.digest().to_owned()), unpacked.map(|bytes| phasegate_api::digest(&bytes)));
                prop_assert!(wasm.crds().map_or(true, |crds| crds.is_empty()));
            }
        }
    }

    #[test]
    fn no_damaged_key_or_signature_lets_a_component_in(
        der in damaged(key()),
        signature in damaged(br#"{"messageSignature": {"signature": "MAYCAQECAQE="}}"#.into()),
    ) {
        if let Ok(keys) = Keys::parse(&[&pem(&der)]) {
            prop_assert!(keys.verify(&unpack(&sample()), &sample(), Some(&signature)).is_err());
        }
    }

    #[test]
    fn grants_that_reach_further_are_always_shown_as_added(old in grants(), new in grants()) {
        prop_assert!(reach(&new).is_subset(&reach(&old)) || !added_grants(&old, &new).is_empty());
        prop_assert!(added_grants(&new, &new).is_empty() && missing_grants(&new, &new).is_empty());
    }

    #[test]
    fn any_key_can_be_named_as_sensitive(key in "[a~/01*]{0,5}") {
        let kind = JobKind::default().sensitive(&format!("/spec/{}", key.replace('~', "~0").replace('/', "~1")));
        let mut job = json!({"spec": {&key: {"deep": ["secret", 7, true]}}, "status": "open"});
        redact(&mut job, &kind);
        prop_assert_eq!(job, json!({"spec": {&key: {"deep": ["[redacted]", 0, true]}}, "status": "open"}));
    }
}

#[test]
fn a_fuzzed_component_keeps_its_bytes_and_brings_nothing_but_crds() {
    let raw = hollow_guard(
        r#"(core module (func)) (@custom "phasegate:bundled" "change-freeze")
           (@custom "phasegate:crds" "[{\"kind\":\"CustomResourceDefinition\",\"spec\":{}}]")"#,
    );
    let compressed = zstd::encode_all(&raw[..], 1).unwrap();
    phasegate_fuzz::bytes(&[raw.as_slice(), compressed.as_slice()], |stored| {
        let Ok(wasm) = Wasm::unpack(stored, &Limits::default()) else { return false };
        assert!(wasm.bytes() == stored || !stored.starts_with(b"\0asm"));
        assert_eq!(wasm.digest(), phasegate_api::digest(wasm.bytes()));
        assert!(wasm.imports_and_exports().1.len() >= 2);
        assert!(wasm.crds().unwrap_or_default().iter().all(|crd| crd["kind"] == "CustomResourceDefinition"));
        true
    });
}

#[test]
fn no_fuzzed_key_turns_the_check_of_signatures_off() {
    let wasm = unpack(&sample());
    phasegate_fuzz::text(&[pem(&key()).as_str(), pem(&key()).repeat(2).as_str()], |text| {
        let Ok(keys) = Keys::parse(&[text]) else { return false };
        assert!(keys.verify(&wasm, wasm.bytes(), Some(b"MAYCAQECAQE=".as_slice())).is_err());
        true
    });
}

#[test]
fn no_fuzzed_signature_lets_a_component_in() {
    let (wasm, keys) = (unpack(&sample()), Keys::parse(&[pem(&key()).as_str()]).unwrap());
    let examples = [r#"{"messageSignature": {"signature": "MAYCAQECAQE="}}"#, "MAYCAQECAQE=\n"];
    phasegate_fuzz::bytes(&examples.map(str::as_bytes), |signature| {
        let error = keys.verify(&wasm, wasm.bytes(), Some(signature)).unwrap_err();
        !error.to_string().contains("neither a cosign bundle nor a bare signature")
    });
}
