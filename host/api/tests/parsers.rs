//! Seeded properties of the small parsers that users' text reaches: none panics, and what one accepts it prints in a
//! form that it reads back the same.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use phasegate_api::{Bytes, PluginConfig, yaml};
use phasegate_contract::{Amount, Duration, FieldSelector, LabelSelector, Ratio};
use proptest::strategy::{Strategy, ValueTree};
use proptest::string::string_regex;
use proptest::test_runner::TestRunner;

/// A thousand texts that match `pattern`, the same in every run.
fn texts(pattern: &str) -> Vec<String> {
    let (strategy, mut runner) = (string_regex(pattern).unwrap(), TestRunner::deterministic());
    (0..1000).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// The texts that `parse` accepts, with their values. It must accept some and refuse some, or nothing is tested.
#[track_caller]
fn accepted<T, E>(pattern: &str, parse: impl Fn(&str) -> Result<T, E>) -> Vec<(String, T)> {
    let texts = texts(pattern);
    let accepted: Vec<_> = texts.iter().filter_map(|text| Some((text.clone(), parse(text).ok()?))).collect();
    assert!((20..texts.len() - 20).contains(&accepted.len()), "{} texts were accepted", accepted.len());
    accepted
}

#[track_caller]
fn assert_reads_back<T: FromStr<Err = String> + Display + Debug + PartialEq>(pattern: &str) {
    for (text, value) in accepted(pattern, str::parse::<T>) {
        assert_eq!(value.to_string().parse::<T>(), Ok(value), "{text:?}");
    }
}

#[test]
fn quantities_read_back() {
    let pattern = r"([-+ ]?[0-9]{0,3}(\.[0-9]{0,3})?|[0-9]{1,2}|[0-9]{15,22})(%|ms|s|m|h|d|Ki|MiB|G|é)?([0-9]{1,2}s)?";
    assert_reads_back::<Duration>(pattern);
    assert_reads_back::<Ratio>(pattern);
    assert_reads_back::<Amount>(pattern);
    assert_reads_back::<Bytes>(pattern);
}

#[test]
fn label_selectors_read_back() {
    assert_reads_back::<LabelSelector>(r"(a|b/c|é|!|=|!=|,| in | notin |\(|\)| ){0,7}");
}

#[test]
fn a_field_selectors_equalities_come_from_its_text() {
    let selectors = accepted(r"(a|b\.c|é|!| ){0,2}(=|==|!=|,)(a|b\.c|é|=|,| ){0,3}", str::parse::<FieldSelector>);
    let mut checked = 0;
    for (text, selector) in &selectors {
        for (path, value) in selector.equalities() {
            assert!(text.contains(path) && text.contains(value), "{text:?}");
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
fn a_configuration_reads_back() {
    let pattern = "(\u{feff}|limits|time|mode|audit|settings|: |:|- |\n|\r\n|  |#|---|\\[|\\{|\\}|&a |\\*a|1s\
                   |mode: audit\n|limits: \\{time: 1s\\}\n|settings: ){0,10}";
    let configs = accepted(pattern, |text| yaml::one::<PluginConfig>(text));
    assert!(configs.iter().any(|(_, config)| *config != PluginConfig::default()));
    for (text, config) in configs {
        assert_eq!(yaml::one::<PluginConfig>(yaml::to_string(&config)), Ok(config), "{text:?}");
    }
}
