//! The rules as an operator writes them.

use phasegate_sdk::{Error, Result, truncate};
use serde::Deserialize;

const MAX_RULES: usize = 100;
const MAX_NAME_BYTES: usize = 63;
const MAX_EXPRESSION_BYTES: usize = 4096;
const MAX_MESSAGE_BYTES: usize = 512;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// YAML makes this null when every rule is commented out.
    rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    job: Option<String>,
    node: Option<String>,
    #[serde(default)]
    pub otherwise: Otherwise,
    message: Option<String>,
    #[serde(default)]
    pub mode: Mode,
}

/// What becomes of a job or a node for which a rule is false.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Otherwise {
    #[default]
    Reject,
    Skip,
    Defer,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    Audit,
}

impl Settings {
    pub fn rules(&self) -> &[Rule] {
        self.rules.as_deref().unwrap_or_default()
    }

    /// Checks all but what the expressions say.
    pub fn check(&self) -> Result<()> {
        let rules = self.rules();
        if rules.len() > MAX_RULES {
            let count = rules.len();
            return Err(Error::new(format!(
                "there are {count} rules, and the limit is {MAX_RULES}; load the guard again under another name"
            )));
        }
        for (index, rule) in rules.iter().enumerate() {
            let is_repeated = rules[..index].iter().any(|earlier| earlier.name == rule.name);
            if let Some(fault) = rule.fault().or_else(|| is_repeated.then(|| "another rule has this name".into())) {
                return Err(Error::new(format!("rule {:?}: {fault}", truncate(&rule.name, MAX_NAME_BYTES))));
            }
        }
        Ok(())
    }
}

impl Rule {
    pub fn source(&self) -> &str {
        self.job.as_deref().or(self.node.as_deref()).unwrap_or_default().trim_end()
    }

    pub fn is_about_job(&self) -> bool {
        self.job.is_some()
    }

    /// Whether this is a job rule that ends the job instead of making it wait.
    pub fn excludes_job(&self) -> bool {
        self.is_about_job() && self.otherwise != Otherwise::Defer
    }

    /// What users read when the rule is false.
    pub fn reason(&self) -> String {
        match self.message() {
            "" => {
                let source = self.source().split_whitespace().collect::<Vec<_>>().join(" ");
                format!("rule {:?} is not met: {}", self.name, truncate(&source, MAX_MESSAGE_BYTES))
            }
            message => format!("rule {:?}: {message}", self.name),
        }
    }

    fn message(&self) -> &str {
        self.message.as_deref().unwrap_or_default().trim()
    }

    fn fault(&self) -> Option<String> {
        let length = self.source().len();
        Some(if !(1..=MAX_NAME_BYTES).contains(&self.name.len()) {
            format!("a name must have 1 to {MAX_NAME_BYTES} bytes")
        } else if self.job.is_some() && self.node.is_some() {
            "it has both job and node; write two rules, or one node rule, which sees the job too".into()
        } else if length == 0 {
            "it needs an expression under job or node; in YAML, put one that starts with ! in quotes".into()
        } else if length > MAX_EXPRESSION_BYTES {
            format!("its expression has {length} bytes, and the limit is {MAX_EXPRESSION_BYTES}")
        } else if self.message().len() > MAX_MESSAGE_BYTES {
            format!("its message has more than {MAX_MESSAGE_BYTES} bytes")
        } else {
            return None;
        })
    }
}
