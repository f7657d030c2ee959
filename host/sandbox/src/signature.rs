//! Checks what `cosign sign-blob` writes against the operator's public keys.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use serde_json::Value;

use crate::{LoadError, Wasm};

const MAX_SIGNATURE_BYTES: usize = 256 << 10;

/// The keys that a component must be signed with. With none, every component is accepted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keys(Vec<Key>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Key {
    P256(Vec<u8>),
    P384(Vec<u8>),
    Rsa(Vec<u8>),
}

impl Keys {
    /// Each text holds one or more PEM public keys.
    pub fn parse(pems: &[&str]) -> Result<Self, LoadError> {
        let mut keys = Vec::new();
        for (index, pem) in pems.iter().enumerate() {
            let invalid = |why: &str| LoadError::Keys(format!("signing key {} of {} {why}", index + 1, pems.len()));
            if pem.contains("PRIVATE KEY-----") {
                return Err(invalid("is a private key; give the public one, such as cosign.pub"));
            }
            let before = keys.len();
            for block in pem.split("-----BEGIN PUBLIC KEY-----").skip(1) {
                let der = block.split_once("-----END PUBLIC KEY-----").and_then(|(body, _)| decode(body));
                let der = der.ok_or_else(|| invalid("is damaged or cut short"))?;
                keys.push(Key::from_der(&der).ok_or_else(|| invalid("is not ECDSA P-256, ECDSA P-384 or RSA"))?);
            }
            if keys.len() == before {
                return Err(invalid("has no -----BEGIN PUBLIC KEY----- line; give the text of cosign.pub"));
            }
        }
        Ok(Self(keys))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `signature` is a cosign bundle or a bare signature, over the raw component or over `stored`.
    pub fn verify(&self, wasm: &Wasm, stored: &[u8], signature: Option<&[u8]>) -> Result<(), LoadError> {
        if self.is_empty() {
            return Ok(());
        }
        let refuse = |why: &str| {
            LoadError::Signature(format!(
                "{why}; sign the component with `cosign sign-blob --key KEY --bundle plugin.wasm.sig plugin.wasm`"
            ))
        };
        let file = signature.ok_or_else(|| refuse("signing keys are configured, but the plugin has no signature"))?;
        let signature = read_signature(file)
            .ok_or_else(|| refuse("the signature is neither a cosign bundle nor a bare signature"))?;
        let signs = |message: &[u8]| self.0.iter().any(|key| key.verifies(message, &signature));
        if signs(wasm.bytes()) || (stored != wasm.bytes() && signs(stored)) {
            return Ok(());
        }
        Err(refuse(&format!("the signature is not one of the signing keys' for {}", wasm.digest())))
    }
}

impl Key {
    /// Each supported SubjectPublicKeyInfo has a header of fixed length that names the algorithm.
    fn from_der(der: &[u8]) -> Option<Self> {
        let header = hex::encode(der.get(..26)?);
        if header == "3059301306072a8648ce3d020106082a8648ce3d030107034200" && der.len() == 91 {
            Some(Self::P256(der[26..].into()))
        } else if header.starts_with("3076301006072a8648ce3d020106052b81040022036200") && der.len() == 120 {
            Some(Self::P384(der[23..].into()))
        } else if header.starts_with("3082") && header[8..].starts_with("300d06092a864886f70d01010105000382") {
            Some(Self::Rsa(der[24..].into()))
        } else {
            None
        }
    }

    fn verifies(&self, message: &[u8], signed: &[u8]) -> bool {
        let (key, algorithms): (_, &[&'static dyn VerificationAlgorithm]) = match self {
            Self::P256(key) => (key, &[&signature::ECDSA_P256_SHA256_ASN1]),
            // Versions of cosign differ in the hash that they pair with this curve.
            Self::P384(key) => (key, &[&signature::ECDSA_P384_SHA384_ASN1, &signature::ECDSA_P384_SHA256_ASN1]),
            Self::Rsa(key) => (key, &[&signature::RSA_PKCS1_2048_8192_SHA256]),
        };
        algorithms.iter().any(|algorithm| UnparsedPublicKey::new(*algorithm, key).verify(message, signed).is_ok())
    }
}

fn read_signature(file: &[u8]) -> Option<Vec<u8>> {
    if file.len() > MAX_SIGNATURE_BYTES {
        return None;
    }
    // What is not text is the signature itself, as `--b64=false` writes it.
    let Ok(text) = phasegate_api::yaml::decode(file) else { return Some(file.into()) };
    if !text.trim_start().starts_with('{') {
        return decode(&text);
    }
    let bundle: Value = serde_json::from_str(&text).ok()?;
    decode(bundle["messageSignature"]["signature"].as_str().or(bundle["base64Signature"].as_str())?)
}

fn decode(base64: &str) -> Option<Vec<u8>> {
    STANDARD.decode(base64.split_whitespace().collect::<String>()).ok()
}
