//! `semver()`, under the names that Kubernetes' CEL gives it.

use std::cmp::Ordering;

use cel::common::types::{CelBool, CelInt, CelString, Kind, Type};
use cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};
use phasegate_sdk::Version;

use super::ordered::{self, Comparable, Ordered};

static TYPE: Type = Type::simple_type(Kind::Opaque, "Semver");

/// Text that [`Version`] has accepted, and its three numbers.
#[derive(Clone, Debug)]
struct Parsed {
    text: String,
    numbers: [i64; 3],
}

type Semver = Comparable<Parsed>;

impl Ordered for Parsed {
    fn cel_type() -> &'static Type {
        &TYPE
    }

    fn order(&self, other: &Self) -> Ordering {
        self.numbers.cmp(&other.numbers).then_with(|| Version::parse(&self.text).cmp(&Version::parse(&other.text)))
    }
}

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn semver: (CelString) -> Result<Semver>)?;
    add_overload!(env, fn normalized: (CelString, CelBool) -> Result<Semver>, name = "semver")?;
    add_overload!(env, fn is_semver: (CelString) -> CelBool)?;
    add_overload!(env, fn is_normalized: (CelString, CelBool) -> CelBool, name = "isSemver")?;
    add_member_overload!(env, fn major: (Semver) -> CelInt)?;
    add_member_overload!(env, fn minor: (Semver) -> CelInt)?;
    add_member_overload!(env, fn patch: (Semver) -> CelInt)?;
    add_member_overload!(env, fn release: (Semver) -> Semver)?;
    ordered::declare::<Parsed>(env)
}

/// With `fill`, a missing minor or patch number is 0.
fn parse(text: &str, fill: bool) -> Option<Semver> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (core, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let missing = if fill { 2usize.saturating_sub(core.matches('.').count()) } else { 0 };
    let text = format!("v{core}{}{rest}", ".0".repeat(missing));
    let [major, minor, patch] = Version::parse(&text)?.numbers().map(|number| i64::try_from(number).ok());
    Some(Comparable(Parsed { numbers: [major?, minor?, patch?], text }))
}

fn semver(text: &CelString) -> Result<Semver, ExecutionError> {
    normalized(text, &false.into())
}

fn normalized(text: &CelString, fill: &CelBool) -> Result<Semver, ExecutionError> {
    let invalid = || format!("{:?} is not a version such as v1.22.0", text.inner());
    parse(text, *fill.inner()).ok_or_else(|| ExecutionError::function_error("semver", invalid()))
}

fn is_semver(text: &CelString) -> CelBool {
    parse(text, false).is_some().into()
}

fn is_normalized(text: &CelString, fill: &CelBool) -> CelBool {
    parse(text, *fill.inner()).is_some().into()
}

fn major(version: &Semver) -> CelInt {
    version.0.numbers[0].into()
}

fn minor(version: &Semver) -> CelInt {
    version.0.numbers[1].into()
}

fn patch(version: &Semver) -> CelInt {
    version.0.numbers[2].into()
}

/// Vendors put their names where a pre-release goes, which makes `v1.30.2-eks-1` less than `v1.30.2`.
fn release(version: &Semver) -> Semver {
    let numbers @ [major, minor, patch] = version.0.numbers;
    Comparable(Parsed { text: format!("v{major}.{minor}.{patch}"), numbers })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_version_is_whole_once_it_is_filled() {
        phasegate_fuzz::text(&["1", "v1.22", "1.30.2-eks-1", "v1.34+k3s1"], |text| {
            let Some(Comparable(filled)) = parse(text, true) else { return false };
            assert_eq!(parse(&filled.text, false).unwrap().0.numbers, filled.numbers);
            assert!(parse(text, false).is_none_or(|strict| strict.0.text == filled.text));
            true
        });
    }
}
