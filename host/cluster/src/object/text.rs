//! An object's JSON as the cache holds it.

use std::sync::Arc;

const ZSTD_LEVEL: i32 = 1;

#[derive(Debug)]
pub enum Text {
    Plain(Arc<str>),
    Compressed { bytes: Box<[u8]>, length: usize },
}

impl Text {
    /// For objects that are large, many and seldom read, since each read decompresses the text again.
    pub fn compressed(json: String) -> Self {
        match zstd::bulk::compress(json.as_bytes(), ZSTD_LEVEL) {
            // A copy, since shrinking the buffer in place would leave a gap behind each object.
            Ok(bytes) => Self::Compressed { bytes: bytes.as_slice().into(), length: json.len() },
            Err(_) => Self::Plain(json.into()),
        }
    }

    pub fn get(&self) -> Arc<str> {
        match self {
            Self::Plain(json) => json.clone(),
            Self::Compressed { bytes, length } => {
                let json = zstd::bulk::decompress(bytes, *length).expect("we compressed it");
                String::from_utf8(json).expect("it was text").into()
            }
        }
    }
}
