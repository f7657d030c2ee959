//! Label and field selectors, matched in memory as the API server would.
#![allow(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "Kubernetes fixes them")]

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Labels = BTreeMap<String, String>;

/// Kubernetes' label selector. An empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelSelector {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: Labels,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.matches(labels))
    }

    /// The keys that must have one given value, by which a cache can look objects up.
    pub fn equalities(&self) -> impl Iterator<Item = (&str, &str)> {
        let single = self.match_expressions.iter().filter_map(|term| match (term.operator, term.values.as_slice()) {
            (Operator::In, [value]) => Some((&term.key, value)),
            _ => None,
        });
        self.match_labels.iter().chain(single).map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Checks keys and values, so that printing the selector cannot change its meaning.
    pub fn validate(&self) -> Result<(), String> {
        for (key, value) in &self.match_labels {
            check_label(key, std::slice::from_ref(value))?;
        }
        for Requirement { key, operator, values } in &self.match_expressions {
            check_label(key, values)?;
            match (operator, values.is_empty()) {
                (Operator::In | Operator::NotIn, true) => return Err(format!("{operator:?} on {key:?} needs values")),
                (Operator::Exists | Operator::DoesNotExist, false) => {
                    return Err(format!("{operator:?} on {key:?} takes no values"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Requirement {
    fn matches(&self, labels: &Labels) -> bool {
        let value = labels.get(&self.key);
        match self.operator {
            Operator::In => value.is_some_and(|value| self.values.contains(value)),
            Operator::NotIn => value.is_none_or(|value| !self.values.contains(value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }

    fn parse(term: &str) -> Option<Self> {
        let (key, operator, values) = if let Some((head, list)) = term.split_once('(') {
            let (key, word) = head.trim_end().rsplit_once(char::is_whitespace)?;
            let operator = match word {
                "in" => Operator::In,
                "notin" => Operator::NotIn,
                _ => return None,
            };
            (key, operator, list.strip_suffix(')')?.split(',').collect())
        } else if let Some((key, value)) = term.split_once("!=") {
            (key, Operator::NotIn, vec![value])
        } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
            (key, Operator::In, vec![value])
        } else if let Some(key) = term.strip_prefix('!') {
            (key, Operator::DoesNotExist, Vec::new())
        } else {
            (term, Operator::Exists, Vec::new())
        };
        Some(Self {
            key: key.trim().into(),
            operator,
            values: values.iter().map(|value| value.trim().into()).collect(),
        })
    }
}

impl FromStr for LabelSelector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut selector = Self::default();
        if text.trim().is_empty() {
            return Ok(selector);
        }
        let mut in_list = false;
        let terms = text.split(|character| {
            in_list = character == '(' || (in_list && character != ')');
            character == ',' && !in_list
        });
        for term in terms.map(str::trim) {
            let requirement = Requirement::parse(term);
            selector.match_expressions.push(requirement.ok_or_else(|| format!("{term:?} is not a label selector"))?);
        }
        selector.validate().map(|()| selector)
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equalities = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions = self.match_expressions.iter().map(|Requirement { key, operator, values }| {
            match (operator, values.as_slice()) {
                (Operator::In, [value]) => format!("{key}={value}"),
                (Operator::NotIn, [value]) => format!("{key}!={value}"),
                (Operator::In, _) => format!("{key} in ({})", values.join(",")),
                (Operator::NotIn, _) => format!("{key} notin ({})", values.join(",")),
                (Operator::Exists, _) => key.clone(),
                (Operator::DoesNotExist, _) => format!("!{key}"),
            }
        });
        f.write_str(&equalities.chain(expressions).collect::<Vec<_>>().join(","))
    }
}

fn check_label(key: &str, values: &[String]) -> Result<(), String> {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    if !is_word(name, 63) || prefix.is_some_and(|prefix| !is_word(prefix, 253)) {
        return Err(format!("{key:?} is not a valid label key"));
    }
    match values.iter().find(|value| !value.is_empty() && !is_word(value, 63)) {
        Some(value) => Err(format!("{value:?} is not a valid label value")),
        None => Ok(()),
    }
}

fn is_word(text: &str, max_length: usize) -> bool {
    text.len() <= max_length
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.ends_with(|last: char| last.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Terms such as `spec.nodeName=edge-1,status.phase!=Failed`, on any scalar field. An absent field is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSelector {
    terms: Vec<FieldTerm>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct FieldTerm {
    path: String,
    value: String,
    equal: bool,
}

impl FieldSelector {
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn matches(&self, object: &Value) -> bool {
        self.terms.iter().all(|term| (Self::field(object, &term.path) == term.value) == term.equal)
    }

    /// The paths that must have one given value, by which a cache can look objects up.
    pub fn equalities(&self) -> impl Iterator<Item = (&str, &str)> {
        self.terms.iter().filter(|term| term.equal).map(|term| (term.path.as_str(), term.value.as_str()))
    }

    /// The text that a selector compares for a dotted path.
    pub fn field(object: &Value, path: &str) -> String {
        match path.split('.').fold(object, |value, key| &value[key]) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

impl FromStr for FieldSelector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let terms = text.split(',').map(str::trim).filter(|term| !term.is_empty()).map(|term| {
            let (path, value, equal) = [("!=", false), ("==", true), ("=", true)]
                .into_iter()
                .find_map(|(sign, equal)| term.split_once(sign).map(|(path, value)| (path, value, equal)))
                .ok_or_else(|| format!("{term:?} is not a field selector; write it like spec.nodeName=edge-1"))?;
            Ok(FieldTerm { path: path.trim().into(), value: value.trim().into(), equal })
        });
        Ok(Self { terms: terms.collect::<Result<_, String>>()? })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn label_selectors_match_as_in_kubernetes() {
        let labels = Labels::from([("zone".into(), "a".into()), ("example.com/edge".into(), String::new())]);
        for (text, expected) in [
            ("", true),
            ("zone=a,example.com/edge=", true),
            ("zone in (b, a),!gpu", true),
            ("zone notin (a,b)", false),
            ("gpu!=yes", true),
            ("gpu", false),
            ("zone==b", false),
        ] {
            let selector: LabelSelector = text.parse().unwrap();
            assert_eq!(selector.matches(&labels), expected, "{text}");
            assert_eq!(selector.to_string().parse(), Ok(selector), "{text}");
        }
    }

    #[test]
    fn text_that_would_change_a_selector_is_refused() {
        let selector = LabelSelector { match_labels: [("a".into(), "b,c".into())].into(), ..Default::default() };
        assert_eq!(selector.validate(), Err("\"b,c\" is not a valid label value".into()));
        for text in ["a b", "a=b,", "a in b", "a near (b)", "=b"] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_absent_field_is_empty() {
        let pod = json!({"spec": {"nodeName": "edge-1"}});
        let matches = |text: &str| text.parse::<FieldSelector>().unwrap().matches(&pod);
        assert!(matches("spec.nodeName=edge-1,status.phase!=Failed,status.phase="));
        assert!(!matches("spec.nodeName!=edge-1"));
    }
}
