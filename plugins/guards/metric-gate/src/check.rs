//! The settings: a list of checks.

use phasegate_sdk::{Duration, SourceInfo};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::promql;

const MAX_CHECKS: usize = 64;
/// Escaping can treble a query, and it must still fit the host's limit on a URL.
const MAX_QUERY_BYTES: usize = 8192;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `None` if every entry is commented out.
    checks: Option<Vec<Check>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Check {
    pub name: String,
    /// It may be left out if there is only one.
    source: Option<String>,
    /// PromQL. Each value that it gives must be within the bounds.
    pub query: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// In place of a query: label matchers, which no firing alert may match.
    #[serde(deserialize_with = "matchers")]
    pub alerts: Option<String>,
    /// How long the check must have held.
    #[serde(rename = "for")]
    pub duration: Duration,
    /// The label that names the node of each series.
    node_label: Option<String>,
    max_age: Option<Duration>,
}

/// What a check is about.
#[derive(PartialEq, Eq)]
pub enum Scope<'a> {
    Job,
    /// Its query has `$node`.
    QueryForEachNode,
    /// One query gives the series of all nodes.
    NodesByLabel(&'a str),
}

impl Settings {
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().flatten()
    }

    pub fn validate(&self, sources: &[SourceInfo]) -> Result<(), String> {
        if self.checks().count() > MAX_CHECKS {
            return Err(format!("there are {} checks; the limit is {MAX_CHECKS}", self.checks().count()));
        }
        for (index, check) in self.checks().enumerate() {
            if check.name.trim().is_empty() {
                return Err(format!("check number {} has no name", index + 1));
            }
            if self.checks().take(index).any(|earlier| earlier.name == check.name) {
                return Err(format!("two checks are named {}", check.name));
            }
            check.validate(sources).map_err(|why| format!("check {}: {why}", check.name))?;
        }
        Ok(())
    }
}

impl Check {
    pub fn scope(&self) -> Scope<'_> {
        match &self.node_label {
            Some(label) => Scope::NodesByLabel(label),
            None if promql::names_node(self.text()) => Scope::QueryForEachNode,
            None => Scope::Job,
        }
    }

    pub fn source<'a>(&self, sources: &'a [SourceInfo]) -> Result<&'a SourceInfo, String> {
        let names = || sources.iter().map(|source| source.name.as_str()).collect::<Vec<_>>().join(", ");
        match (&self.source, sources) {
            (_, []) => Err("it needs a Prometheus under `sources`, which stands beside `settings`".into()),
            (None, [only]) => Ok(only),
            (None, _) => Err(format!("it needs a `source`, one of {}", names())),
            (Some(name), _) => {
                let found = sources.iter().find(|source| source.name == *name);
                found.ok_or_else(|| format!("there is no source {name:?}; `sources` has {}", names()))
            }
        }
    }

    /// The age from which an answer is stale. By default one fetch may be missed.
    pub fn max_age(&self, source: &SourceInfo) -> Duration {
        self.max_age.unwrap_or(Duration::from_millis(2 * (source.interval.as_millis() + source.timeout.as_millis())))
    }

    /// The query or the matchers, as written.
    fn text(&self) -> &str {
        self.query.as_ref().or(self.alerts.as_ref()).map_or("", String::as_str)
    }

    fn validate(&self, sources: &[SourceInfo]) -> Result<(), String> {
        let source = self.source(sources)?;
        let has_bound = self.min.is_some() || self.max.is_some();
        let fault = match (&self.query, &self.alerts) {
            (Some(_), Some(_)) | (None, None) => "it needs either `query` or `alerts`".into(),
            (Some(query), _) if query.trim().is_empty() => "its query is empty".into(),
            (Some(_), _) if !has_bound => "it needs a `min`, a `max` or both".into(),
            (_, Some(_)) if has_bound => "`min` and `max` are for a query, not for `alerts`".into(),
            (_, Some(matchers)) if !matchers.is_empty() && !matchers.contains(['=', '~']) => MATCHERS.into(),
            _ if self.min.zip(self.max).is_some_and(|(min, max)| min > max) => "its min is above its max".into(),
            _ if self.text().len() > MAX_QUERY_BYTES => {
                format!("its query is over the limit of {MAX_QUERY_BYTES} bytes")
            }
            _ if self.node_label.as_deref() == Some("") => "its nodeLabel is empty".into(),
            _ if self.node_label.is_some() && promql::names_node(self.text()) => {
                "it has both $node and nodeLabel; use one".into()
            }
            _ if self.max_age(source) <= source.interval => {
                format!("its maxAge must be above the interval of its source, which is {}", source.interval)
            }
            _ => return promql::check(self.text()),
        };
        Err(fault)
    }
}

const MATCHERS: &str = r#"`alerts` is label matchers as text, such as 'severity="critical", team=~"edge|core"'"#;

/// Takes them with or without their braces. YAML reads braces without quotes as a map, which needs a word of its own.
fn matchers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let Value::String(text) = Value::deserialize(deserializer)? else { return Err(de::Error::custom(MATCHERS)) };
    let text = text.trim();
    Ok(Some(text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text).trim().into()))
}
