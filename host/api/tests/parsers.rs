//! Seeded properties of the small parsers that users' text reaches: none panics, and what one accepts it prints in a
//! form that it reads back the same.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use phasegate_api::{Bytes, PluginConfig, yaml};
use phasegate_contract::{Amount, Duration, FieldSelector, LabelSelector, Ratio, Version, quantity_in_thousandths};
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

#[track_caller]
fn fuzz_reading_back<T: FromStr<Err = String> + Display + Debug + PartialEq>(examples: &[&str]) {
    phasegate_fuzz::text(examples, |text| {
        let Ok(value) = text.parse::<T>() else { return false };
        assert_eq!(value.to_string().parse::<T>(), Ok(value));
        true
    });
}

#[test]
fn fuzzed_durations_read_back() {
    fuzz_reading_back::<Duration>(&["90", "100ms", "1h30m", "2d", "1.5h", "PT5M"]);
}

#[test]
fn fuzzed_ratios_read_back() {
    fuzz_reading_back::<Ratio>(&["0.125", "12.5%", "1", "100 %"]);
}

#[test]
fn fuzzed_amounts_read_back() {
    fuzz_reading_back::<Amount>(&["3", "250", "12.5%"]);
}

#[test]
fn fuzzed_sizes_read_back() {
    fuzz_reading_back::<Bytes>(&["65536", "512Ki", "64MiB", "1G"]);
}

#[test]
fn fuzzed_label_selectors_read_back() {
    fuzz_reading_back::<LabelSelector>(&["zone=a,example.com/edge=", "zone in (b, a),!gpu", "a notin (b),c!=d,e==f,g"]);
}

#[test]
fn a_fuzzed_field_selectors_equalities_come_from_its_text() {
    let pod = serde_json::json!({"spec": {"nodeName": "edge-1"}, "status": {"phase": "Running"}});
    phasegate_fuzz::text(&["spec.nodeName=edge-1,status.phase!=Failed", "status.phase==Running"], |text| {
        let Ok(selector) = text.parse::<FieldSelector>() else { return false };
        let matches = selector.matches(&pod);
        for (path, value) in selector.equalities() {
            assert!(text.contains(path) && text.contains(value));
            assert!(!matches || FieldSelector::field(&pod, path) == value);
        }
        true
    });
}

#[test]
fn a_fuzzed_version_can_be_an_images_tag() {
    phasegate_fuzz::text(&["v1.21.0", "v1.22.0-beta.1", "v1.34.3+k3s1", "v1.35.0-rc1-k3s2"], |text| {
        let Some(version) = Version::parse(text) else { return false };
        assert!(text.len() <= 128 && text.chars().all(|it| it.is_ascii_alphanumeric() || "._-+".contains(it)));
        let [major, minor, patch] = version.numbers();
        let release = format!("v{major}.{minor}.{patch}");
        assert_eq!(Version::parse(&release).unwrap().numbers(), version.numbers());
        true
    });
}

#[test]
fn fuzzed_resource_quantities_read_back_and_agree_with_floats() {
    phasegate_fuzz::text(&["2", "0.25", "500m", "+1.5Gi", "2e3", "5E-1"], |text| {
        let Some(thousandths) = quantity_in_thousandths(text) else { return false };
        assert_eq!(quantity_in_thousandths(&format!("{thousandths}m")), Some(thousandths));
        if let Ok(number) = text.parse::<f64>() {
            let expected = number * 1000.0;
            assert!((thousandths as f64 - expected).abs() <= 1.0 + expected * 1e-9);
        }
        true
    });
}
