//! Content digests.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::Error;

/// A SHA-256 digest. It is valid by construction, so its hex form is safe as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest {
    hex: String,
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::finish(Sha256::new_with_prefix(bytes))
    }

    pub(crate) fn finish(hasher: Sha256) -> Self {
        Self { hex: hex::encode(hasher.finalize()) }
    }

    pub fn hex(&self) -> &str {
        &self.hex
    }

    pub(crate) fn verify(&self, actual: Self) -> Result<(), Error> {
        if *self == actual { Ok(()) } else { Err(Error::Corrupt { expected: self.clone(), actual }) }
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let hex = text.strip_prefix("sha256:").filter(|hex| hex.len() == 64 && hex::decode(hex).is_ok());
        let hex = hex.ok_or_else(|| Error::Malformed(format!("{text:?} is not `sha256:` and 64 hex digits")))?;
        Ok(Self { hex: hex.to_ascii_lowercase() })
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.hex)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_digest_reads_back_and_is_safe_as_a_file_name() {
        phasegate_fuzz::text(&[Digest::of(b"").to_string().as_str()], |text| {
            let Ok(digest) = text.parse::<Digest>() else { return false };
            assert!(digest.hex().len() == 64 && digest.hex().bytes().all(|byte| byte.is_ascii_hexdigit()));
            assert_eq!(digest.to_string(), text.to_ascii_lowercase());
            true
        });
    }
}
