//! `matches`. The crate's own compiles its pattern again for each node, and brings Unicode tables with it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cel::common::types::{CelBool, CelString};
use cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};
use regex_lite::{Regex, RegexBuilder};

const MAX_COMPILED_BYTES: usize = 256 << 10;
/// A rule can build a pattern from each node's name, so only this many are kept.
const MAX_KEPT: usize = 128;

thread_local! {
    static COMPILED: RefCell<BTreeMap<String, Regex>> = RefCell::default();
}

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>, id = "matches")?;
    add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)
}

fn matches(text: &CelString, pattern: &CelString) -> Result<CelBool, ExecutionError> {
    let pattern = pattern.inner();
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(pattern) {
            return Ok(regex.is_match(text).into());
        }
        let invalid = |why| ExecutionError::function_error("matches", format!("{why}, in the pattern {pattern:?}"));
        let regex = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build().map_err(invalid)?;
        let is_match = regex.is_match(text);
        if compiled.len() < MAX_KEPT {
            compiled.insert(pattern.into(), regex);
        }
        Ok(is_match.into())
    })
}
