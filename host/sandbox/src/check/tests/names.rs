use phasegate_contract::Kind;

use super::*;
use crate::check::{is_dns_label, is_path_segment, one_each, protected};

#[test]
fn a_name_must_mean_only_itself_in_a_url() {
    for name in ["a", "system:node@x_y-1.2", "...", &"a".repeat(253)] {
        assert!(is_path_segment(name), "{name}");
    }
    for name in ["", ".", "..", "a/b", "a?b", "a%2Fb", &"a".repeat(254)] {
        assert!(!is_path_segment(name), "{name}");
    }
}

#[test]
fn a_dns_label_is_short_lower_case_and_has_no_hyphen_at_its_ends() {
    for name in ["a", "0", "a-0", &"a".repeat(63)] {
        assert!(is_dns_label(name), "{name}");
    }
    for name in ["", "-a", "a-", "A", "a.b", &"a".repeat(64)] {
        assert!(!is_dns_label(name), "{name}");
    }
}

#[test]
fn a_protected_kind_is_known_by_both_its_group_and_its_name() {
    let classes = |api_version, name| {
        let kind = &Kind::new(api_version, name);
        [protected::is_own_kind, protected::is_reserved, protected::is_config_map, protected::is_pod].map(|is| is(kind))
    };
    assert_eq!(classes("phasegate.dev/v1alpha1", "NodeRollout"), [true, true, false, false]);
    assert_eq!(classes("v1", "ConfigMap"), [false, true, true, false]);
    assert_eq!(classes("v1", "Pod"), [false, true, false, true]);
    for (api_version, name) in [("v1", "PodTemplate"), ("apps/v1", "Deployment")] {
        assert_eq!(classes(api_version, name), [false, true, false, false], "{name}");
    }
    for name in ["NodeRollout", "ConfigMap", "Pod"] {
        assert_eq!(classes("example.com/v1", name), [false; 4], "{name}");
    }
    assert_eq!(classes("phasegate.dev/v1alpha1", "Backup"), [false; 4]);
}

#[test]
fn there_must_be_one_answer_for_each_node() {
    assert_eq!(one_each(vec![7, 8], 2), Ok(vec![7, 8]));
    assert_fails(one_each(vec![7, 8], 1), "malformed", "2 answers for 1 nodes");
}
