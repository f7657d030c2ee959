//! A command that the node offers to jobs, and the arguments that a job may add to it.

use anyhow::{Context, Result, ensure};
use glob::{MatchOptions, Pattern};
use phasegate_contract::{Duration, truncate};
use serde::Deserialize;

use crate::command::{Argv, is_name};

pub(crate) const MAX_NAME_BYTES: usize = 63;
const MAX_ARGS: usize = 64;
const MAX_ARG_BYTES: usize = 4096;
/// How much of a refused argument is shown.
const SHOWN_BYTES: usize = 80;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Offer {
    /// The program and its fixed arguments.
    pub run: Argv,
    /// Each argument that a job adds must match one of these patterns.
    #[serde(default)]
    allowed_args: Vec<String>,
    /// A job may add any text, options and paths too.
    #[serde(default)]
    any_args: bool,
    max_args: Option<usize>,
    pub timeout: Option<Duration>,
    #[serde(default = "yes")]
    pub disruptive: bool,
    #[serde(default)]
    pub repeatable: bool,
}

fn yes() -> bool {
    true
}

impl Offer {
    pub(crate) fn validate(&self, name: &str) -> Result<()> {
        ensure!(
            is_name(name) && name.len() <= MAX_NAME_BYTES,
            "a name has up to {MAX_NAME_BYTES} letters, digits, `.`, `_` and `-`, and starts with a letter or a digit"
        );
        ensure!(!self.any_args || self.allowed_args.is_empty(), "it takes `allowedArgs` or `anyArgs`, not both");
        ensure!(self.max_args.is_none_or(|most| most <= MAX_ARGS), "maxArgs may be {MAX_ARGS} at most");
        ensure!(self.timeout != Some(Duration::default()), "its timeout must be above 0");
        for pattern in &self.allowed_args {
            Pattern::new(pattern).with_context(|| format!("allowedArgs has {pattern:?}"))?;
        }
        Ok(())
    }

    /// Checks the arguments that a job adds.
    pub(crate) fn allow(&self, args: &[String]) -> Result<()> {
        let (count, most) = (args.len(), self.max_args.unwrap_or(MAX_ARGS));
        let takes_some = self.any_args || !self.allowed_args.is_empty();
        ensure!(count == 0 || takes_some, "it takes none, as the agent's configuration gives it no allowedArgs");
        ensure!(count <= most, "there are {count}; the limit is {most}");
        for (number, arg) in (1..).zip(args) {
            let size = arg.len();
            ensure!(size <= MAX_ARG_BYTES, "argument {number} has {size} bytes; the limit is {MAX_ARG_BYTES}");
            ensure!(!arg.contains('\0'), "argument {number} holds a NUL, which no program can be given");
            ensure!(
                self.any_args || self.allowed_args.iter().any(|pattern| matches(pattern, arg)),
                "argument {number}, {:?}, matches none of its allowedArgs {:?}",
                truncate(arg, SHOWN_BYTES),
                self.allowed_args
            );
        }
        Ok(())
    }
}

/// A wildcard never makes an option, and never leads out of the folder that the pattern names.
fn matches(pattern: &str, arg: &str) -> bool {
    let options =
        MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };
    let is_option = |text: &str| text.starts_with(['-', '+']);
    (is_option(pattern) || !is_option(arg))
        && (pattern.starts_with('/') || !arg.starts_with('/'))
        && arg.matches("..").count() <= pattern.matches("..").count()
        && !arg.contains(char::is_control)
        && Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(arg, options))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allow(keys: &str, args: &[&str]) -> Result<(), String> {
        let offer: Offer = phasegate_api::yaml::one(format!("{{run: [tool], {keys}}}")).unwrap();
        offer.allow(&args.iter().map(|arg| arg.to_string()).collect::<Vec<_>>()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_wildcard_gives_no_option_and_no_other_folder() {
        let keys = "allowedArgs: ['*', '/var/log/*', '/srv/**', '--in=*']";
        for arg in ["nginx", "two words", "$(id)", "/var/log/syslog", "/srv/a/b", "--in=here"] {
            assert_eq!(allow(keys, &[arg]), Ok(()), "{arg}");
        }
        let paths = ["/etc/hosts", "a/b", "..", "/var/log/..", "/var/log/a/b", "/srv/a/../../etc", "/srv/.git"];
        for arg in paths.into_iter().chain(["-f", "--force", "+x", "--in=..", "--in=/etc", "a\nb"]) {
            assert!(allow(keys, &[arg]).unwrap_err().contains("matches none"), "{arg}");
        }
    }

    #[test]
    fn arguments_need_an_offer_and_stay_within_their_limits() {
        let (long, too_long) = ("a".repeat(4096), "a".repeat(4097));
        assert_eq!((allow("", &[]), allow("anyArgs: true", &[&*long; 64])), (Ok(()), Ok(())));
        for (keys, args, words) in [
            ("", &["a"][..], "takes none"),
            ("anyArgs: true", &["a"; 65], "there are 65; the limit is 64"),
            ("anyArgs: true, maxArgs: 1", &["a", "b"], "the limit is 1"),
            ("anyArgs: true", &[&too_long], "argument 1 has 4097 bytes"),
            ("anyArgs: true", &["a", "b\0"], "argument 2 holds a NUL"),
        ] {
            assert!(allow(keys, args).unwrap_err().contains(words), "{words}");
        }
    }
}
