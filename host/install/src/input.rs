//! Text that a user hands over: a file, a pipe, or a pasted manifest.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use phasegate_api::yaml;
use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {origin}")]
    Read { origin: String, source: io::Error },
    #[error("{origin} is over the limit of {limit} bytes")]
    TooLarge { origin: String, limit: u64 },
    #[error("{origin}")]
    Malformed { origin: String, source: yaml::Error },
}

/// Bytes within a size limit, with a name by which errors refer to them.
#[derive(Clone, Debug)]
pub struct Input {
    pub origin: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads a YAML or JSON file.
    pub fn file(path: &Path) -> Result<Self, Error> {
        Self::file_within(path, yaml::MAX_BYTES as u64)
    }

    /// Reads YAML or JSON to the end of `reader`.
    pub fn read(origin: &str, reader: impl Read) -> Result<Self, Error> {
        Self::read_within(origin.into(), Ok(reader), yaml::MAX_BYTES as u64)
    }

    pub fn file_within(path: &Path, limit: u64) -> Result<Self, Error> {
        Self::read_within(path.display().to_string(), File::open(path), limit)
    }

    fn read_within(origin: String, reader: io::Result<impl Read>, limit: u64) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        match reader.and_then(|reader| reader.take(limit + 1).read_to_end(&mut bytes)) {
            Err(source) => Err(Error::Read { origin, source }),
            Ok(length) if length as u64 > limit => Err(Error::TooLarge { origin, limit }),
            Ok(_) => Ok(Self { origin, bytes }),
        }
    }

    pub fn text(&self) -> Result<String, Error> {
        Ok(yaml::decode(&self.bytes).map_err(|source| self.malformed(source))?.into_owned())
    }

    /// Parses the input as a single document.
    pub fn one<T: DeserializeOwned>(&self) -> Result<T, Error> {
        yaml::one(&self.bytes).map_err(|source| self.malformed(source))
    }

    /// Parses the input as a stream of documents.
    pub fn all<T: DeserializeOwned>(&self) -> Result<Vec<T>, Error> {
        yaml::all(&self.bytes).map_err(|source| self.malformed(source))
    }

    fn malformed(&self, source: yaml::Error) -> Error {
        Error::Malformed { origin: self.origin.clone(), source }
    }
}
