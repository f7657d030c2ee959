//! Finds the jobs that another job holds as templates, or runs now, by its kind's [`Children`](phasegate_contract::Children).

use phasegate_contract::{JobKind, ObjectRef};
use serde_json::Value;

use crate::JobRef;

/// Each job that `parent` would make, in order, with the JSON pointer to it.
pub fn templates<'a>(kind: &JobKind, parent: &'a Value) -> Vec<(String, &'a Value)> {
    let Some(children) = &kind.children else { return Vec::new() };
    let (list, within) = children.templates.split_once("/*").unwrap_or((&children.templates, ""));
    let items = parent.pointer(list).and_then(Value::as_array).into_iter().flatten().enumerate();
    items.filter_map(|(index, item)| Some((format!("{list}/{index}{within}"), item.pointer(within)?))).collect()
}

/// The job that `parent` runs now. One that has no UID yet does not count.
pub fn current_child(kind: &JobKind, parent: &Value) -> Option<JobRef> {
    let child: ObjectRef = serde_json::from_value(parent.pointer(&kind.children.as_ref()?.current)?.clone()).ok()?;
    (!child.uid.is_empty()).then(|| child.into())
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Kind;
    use serde_json::json;

    use super::*;

    #[test]
    fn templates_keep_their_places_and_a_child_counts_once_it_has_a_uid() {
        let kind = JobKind::new(Kind::new("example.com/v1", "Chain")).children("/spec/links/*/job", "/status/now", "");
        let mut parent = json!({
            "spec": {"links": [{"job": 1}, {}, {"job": 3}]},
            "status": {"now": {"apiVersion": "example.com/v1", "kind": "Link", "name": "a", "more": true}},
        });
        let expected = [("/spec/links/0/job".to_owned(), &json!(1)), ("/spec/links/2/job".to_owned(), &json!(3))];
        assert_eq!(templates(&kind, &parent), expected);
        assert_eq!(current_child(&kind, &parent), None);
        parent["status"]["now"]["uid"] = "1".into();
        assert_eq!(current_child(&kind, &parent).unwrap().name, "a");
    }
}
