//! Seeded properties of the small parsers that users' text reaches: none panics, and what one
//! accepts it prints in a form that it reads back the same.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use phasegate_api::{Bytes, PluginConfig, yaml};
use phasegate_contract::{Amount, Duration, FieldSelector, LabelSelector, Policy, Ratio, Window};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn reads_back<T: FromStr<Err = String> + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse::<T>(), Ok(value), "{text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn quantities_read_back(text in "([-+ ]?[0-9]{0,3}(\\.[0-9]{0,3})?|[0-9]{15,22})(%|ms|s|m|h|d|Ki|MiB|G|é)?([0-9]{1,2}s)?") {
        reads_back::<Duration>(&text);
        reads_back::<Ratio>(&text);
        reads_back::<Amount>(&text);
        reads_back::<Bytes>(&text);
    }

    #[test]
    fn selectors_read_back(text in "(a|b/c|é|!|=|!=|,| in | notin |\\(|\\)| ){0,7}") {
        reads_back::<LabelSelector>(&text);
        if let Ok(fields) = text.parse::<FieldSelector>() {
            prop_assert!(fields.equalities().all(|(path, value)| text.contains(path) && text.contains(value)));
        }
    }

    #[test]
    fn image_references_read_back(text in "(a|b0|x\\.io|localhost|:50|:v1|/|@|_|-|A|é){1,6}") {
        if let Ok(reference) = phasegate_oci::parse_reference(&text) {
            prop_assert_eq!(phasegate_oci::parse_reference(&reference.whole()).ok(), Some(reference));
        }
    }

    #[test]
    fn a_window_starts_only_at_a_time_of_day(start in "[0-2é]?[0-9]:?[0-6][0-9]?") {
        let mut policy = Policy::default();
        policy.windows.push(Window { days: Vec::new(), start: start.clone(), end: "23:59".into(), time_zone: None });
        if phasegate_rollout::validate(&policy).is_ok() {
            prop_assert!(start == "24:00" || jiff::civil::Time::strptime("%H:%M", &start).is_ok());
        }
    }

    #[test]
    fn a_configuration_reads_back_or_is_refused_with_a_cause(
        text in "(\u{feff}|limits|time|mode|audit|settings|: |:|- |\n|\r\n|  |#|---|\\[|\\{|\\}|&a |\\*a|1s){0,10}",
    ) {
        match yaml::one::<PluginConfig>(&text) {
            Ok(config) => prop_assert_eq!(yaml::one::<PluginConfig>(yaml::to_string(&config)), Ok(config)),
            Err(error) => prop_assert!(!error.to_string().is_empty()),
        }
    }
}
