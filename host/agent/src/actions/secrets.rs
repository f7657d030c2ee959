//! The Secrets that a step hands to a program.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::Agent;
use crate::protocol::Attempt;

/// The most that an action's Secrets may hold. Linux allows 128 KiB in one environment variable.
const MAX_SECRET_BYTES: usize = 120 << 10;
/// The shortest Secret value that is hidden in output. Hiding shorter ones would garble ordinary words.
const MIN_HIDDEN_BYTES: usize = 4;

/// The values of a step's Secrets, by `NAMESPACE/NAME` and then by key.
pub(super) struct Secrets(BTreeMap<String, BTreeMap<String, String>>);

impl Secrets {
    pub async fn read(agent: &Agent, attempt: &Attempt<'_>) -> Result<Self> {
        let mut secrets = BTreeMap::new();
        for name in attempt.secrets {
            let text = |(key, value): (String, Vec<u8>)| {
                let value =
                    String::from_utf8(value).ok().with_context(|| format!("{key} in Secret {name} is not text"))?;
                Ok((key, value))
            };
            secrets.insert(name.to_string(), agent.secret(name).await?.into_iter().map(text).collect::<Result<_>>()?);
        }
        Ok(Self(secrets))
    }

    pub fn to_json(&self) -> Result<String> {
        let json = serde_json::to_string(&self.0)?;
        ensure!(json.len() <= MAX_SECRET_BYTES, "the step's Secrets are over the limit of {MAX_SECRET_BYTES} bytes");
        Ok(json)
    }

    /// Every agent can read every task, so a value that the action prints, as it is or as JSON, is taken out.
    pub fn hide(&self, text: &str) -> String {
        let lines = self.0.values().flat_map(BTreeMap::values).flat_map(|value| value.lines()).map(str::trim);
        let mut lines: Vec<_> = lines.filter(|line| line.len() >= MIN_HIDDEN_BYTES).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        lines.into_iter().fold(text.into(), |text, line| {
            let quoted = Value::from(line).to_string();
            text.replace(&quoted[1..quoted.len() - 1], "***").replace(line, "***")
        })
    }
}
