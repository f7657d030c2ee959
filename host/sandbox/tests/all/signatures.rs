//! Signatures, as the real cosign makes them.

use phasegate_sandbox::Keys;

use super::loading::assert_refused;
use super::*;

#[test]
fn a_signing_key_that_cannot_be_read_is_never_taken_for_no_keys() {
    for (text, words) in [
        ("", "no -----BEGIN PUBLIC KEY-----"),
        ("-----BEGIN PUBLIC KEY-----\nMFkw", "cut short"),
        ("-----BEGIN PUBLIC KEY-----\nMFkw\n-----END PUBLIC KEY-----", "not ECDSA P-256"),
        ("-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----", "a private key"),
    ] {
        assert_refused(Keys::parse(&[text]), "InvalidSigningKeys", words);
    }
    let raw = hollow_guard("");
    assert_eq!(Keys::parse(&[]).unwrap().verify(&unpack(&raw), &raw, None), Ok(()));
}

mod tools {
    use std::fs;

    use super::*;

    #[test]
    #[ignore = "needs tools"]
    fn only_what_cosign_signed_with_a_configured_key_is_accepted() {
        let folder = tempfile::tempdir().unwrap();
        let program = |name: &str, arguments: &str| {
            let mut command = Command::new(name);
            command
                .args(arguments.split(' '))
                .current_dir(&folder)
                .env("COSIGN_PASSWORD", "")
                .env("HOME", folder.path());
            run(&mut command);
        };
        let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
        let public = |name: &str| String::from_utf8(read(&format!("{name}.pub"))).unwrap();
        let raw = hollow_guard("");
        let (wasm, stored) = (unpack(&raw), zstd::encode_all(&raw[..], 1).unwrap());
        fs::write(folder.path().join("raw"), &raw).unwrap();
        fs::write(folder.path().join("stored"), &stored).unwrap();

        // A signing configuration with no services keeps cosign off the network.
        program("cosign", "signing-config create --out offline.json");
        program("cosign", "generate-key-pair --output-key-prefix ours");
        program("cosign", "generate-key-pair --output-key-prefix other");
        program("openssl", "genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048 -out rsa.pem");
        program("openssl", "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384 -out p384.pem");
        for name in ["rsa", "p384"] {
            program("cosign", &format!("import-key-pair --yes --key {name}.pem --output-key-prefix {name}"));
        }
        let bundle = "--signing-config offline.json --bundle";
        let old = "--use-signing-config=false --new-bundle-format=false --tlog-upload=false";
        for (key, output, file) in [
            ("ours", bundle, "raw"),
            ("ours", bundle, "stored"),
            ("rsa", bundle, "raw"),
            ("p384", bundle, "raw"),
            ("ours", &format!("{old} --bundle"), "raw"),
            ("ours", &format!("{old} --output-signature"), "raw"),
            ("ours", &format!("{old} --b64=false --output-signature"), "raw"),
        ] {
            program("cosign", &format!("sign-blob --yes --key {key}.key {output} signature {file}"));
            let (signature, keys) = (read("signature"), Keys::parse(&[&(public("other") + &public(key))]).unwrap());
            assert_eq!(keys.verify(&wasm, &stored, Some(&signature)), Ok(()), "{key} {output} {file}");

            let (changed, strangers) = (hollow_guard("(core module)"), Keys::parse(&[&public("other")]).unwrap());
            assert_refused(
                keys.verify(&unpack(&changed), &changed, Some(&signature)),
                "SignatureRefused",
                "not one of",
            );
            assert_refused(strangers.verify(&wasm, &stored, Some(&signature)), "SignatureRefused", "not one of");
            assert_refused(keys.verify(&wasm, &stored, None), "SignatureRefused", "has no signature");
        }
    }
}
