//! What one plugin may consume.

use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use phasegate_contract::Duration;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

/// Every limit is always on. A change applies to the next call, with no recompile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    /// Time for one call.
    pub time: Duration,
    /// Memory for one call, over all of the component's memories and tables.
    pub memory: Bytes,
    pub concurrent_calls: NonZeroU32,
    /// What one call may read from the cluster and from its sources.
    pub read_bytes: Bytes,
    /// What one call may return.
    pub return_bytes: Bytes,
    /// Effects in one decision.
    pub effects: u32,
    /// What one call may log. The rest is dropped.
    pub log_bytes: Bytes,
    /// API writes for all of the plugin's decisions together. Further writes wait.
    pub writes_per_second: NonZeroU32,
    /// The component as stored.
    pub compressed_bytes: Bytes,
    /// The component after decompression.
    pub component_bytes: Bytes,
    pub compile_time: Duration,
    pub compile_memory: Bytes,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(2),
            memory: Bytes::mebi(128),
            concurrent_calls: const { NonZeroU32::new(4).unwrap() },
            read_bytes: Bytes::mebi(32),
            return_bytes: Bytes::mebi(8),
            effects: 2000,
            log_bytes: Bytes(16 << 10),
            writes_per_second: const { NonZeroU32::new(500).unwrap() },
            compressed_bytes: Bytes::mebi(32),
            component_bytes: Bytes::mebi(64),
            compile_time: Duration::from_secs(180),
            compile_memory: Bytes::mebi(2048),
        }
    }
}

/// A size, written as Kubernetes writes memory: `65536`, `512Ki`, `64Mi`, `1G`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

const UNITS: [(&str, u64); 6] =
    [("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10), ("G", 1_000_000_000), ("M", 1_000_000), ("k", 1000)];

impl Bytes {
    pub const fn mebi(count: u64) -> Self {
        Self(count << 20)
    }

    pub fn as_usize(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bare = text.trim().trim_end_matches('B');
        let (number, unit) =
            UNITS.iter().find_map(|(name, unit)| Some((bare.strip_suffix(name)?, *unit))).unwrap_or((bare, 1));
        let bytes = number.trim().parse::<u64>().ok().and_then(|number| number.checked_mul(unit));
        bytes.map(Self).ok_or_else(|| format!("{text:?} is not a size; write it like 512Ki or 64Mi"))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS.iter().find(|(_, unit)| self.0 > 0 && self.0.is_multiple_of(*unit)) {
            Some((name, unit)) => write!(f, "{}{name}", self.0 / unit),
            None => write!(f, "{}", self.0),
        }
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}

impl JsonSchema for Bytes {
    fn schema_name() -> Cow<'static, str> {
        "Bytes".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "integer"], "description": "A size, such as 512Ki or 64Mi."})
    }
}

#[cfg(test)]
mod tests {
    use super::Bytes;

    #[test]
    fn sizes_parse_with_and_without_units() {
        assert_eq!("64MiB".parse(), Ok(Bytes::mebi(64)));
        assert_eq!("300k".parse::<Bytes>().unwrap().to_string(), "300k");
        assert_eq!(serde_json::from_str::<Bytes>("4097").unwrap(), Bytes(4097));
        assert!("99999999999999Gi".parse::<Bytes>().is_err());
    }
}
