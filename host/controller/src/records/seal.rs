//! Encrypts one answer for the one who asked, since others may be allowed to read the ConfigMap that carries it.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::agreement::{EphemeralPrivateKey, UnparsedPublicKey, X25519, agree_ephemeral};
use ring::error::Unspecified;
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::SystemRandom;

const PUBLIC_KEY_BYTES: usize = 32;

/// A key pair for one message.
pub struct OneTimeKey {
    private: EphemeralPrivateKey,
    pub public: Vec<u8>,
}

impl OneTimeKey {
    pub fn new() -> Result<Self, Unspecified> {
        let private = EphemeralPrivateKey::generate(&X25519, &SystemRandom::new())?;
        Ok(Self { public: private.compute_public_key()?.as_ref().into(), private })
    }

    pub fn open(self, sealed: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let (sender, message) = sealed.split_at_checked(PUBLIC_KEY_BYTES).ok_or(Unspecified)?;
        Ok(self.shared_with(sender)?.open_in_place(only_nonce(), Aad::empty(), &mut message.to_vec())?.to_vec())
    }

    fn shared_with(self, other: &[u8]) -> Result<LessSafeKey, Unspecified> {
        agree_ephemeral(self.private, &UnparsedPublicKey::new(&X25519, other), |secret| {
            let secret = Salt::new(HKDF_SHA256, b"phasegate records").extract(secret);
            Ok(LessSafeKey::new(UnboundKey::from(secret.expand(&[], &CHACHA20_POLY1305)?)))
        })?
    }
}

pub fn seal(recipient: &[u8], mut message: Vec<u8>) -> Result<Vec<u8>, Unspecified> {
    let sender = OneTimeKey::new()?;
    let public = sender.public.clone();
    sender.shared_with(recipient)?.seal_in_place_append_tag(only_nonce(), Aad::empty(), &mut message)?;
    Ok([public, message].concat())
}

/// A fixed nonce is safe, because no key encrypts twice.
fn only_nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_one_who_asked_can_read_the_answer() {
        let (asker, bystander) = (OneTimeKey::new().unwrap(), OneTimeKey::new().unwrap());
        let sealed = seal(&asker.public, b"the job's spec".to_vec()).unwrap();
        assert!(!sealed.windows(4).any(|window| window == b"spec"));
        assert_eq!(bystander.open(&sealed), Err(Unspecified));
        assert_eq!(asker.open(&sealed).unwrap(), b"the job's spec");
    }
}
