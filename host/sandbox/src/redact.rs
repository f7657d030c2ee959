//! Keeps sensitive fields and the contents of Secrets out of what plugins see, say and leave behind.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use phasegate_api::names::annotation::LAST_APPLIED;
use phasegate_api::templates;
use phasegate_contract::{JobKind, Kind, ObjectRef};
use serde_json::Value;

pub const REDACTED: &str = "[redacted]";

/// Shorter values are too likely to be part of other words.
const MIN_SCRUBBED_BYTES: usize = 4;

/// Replaces the job's sensitive fields, and drops kubectl's copy of them.
///
/// A field keeps its shape, so that the job still fits a plugin's types: its texts become
/// [`REDACTED`] and its numbers 0. A `*` in a pointer stands for every item or key.
pub fn redact(job: &mut Value, kind: &JobKind) {
    Secrets::default().take_from_job(job, kind);
}

/// `kind` for this one job: with the sensitive fields of the jobs that it holds as templates. While `kind_of` does not
/// know a template's kind, its whole spec counts as sensitive.
pub(crate) fn with_children(
    kind: &Arc<JobKind>,
    job: &str,
    kind_of: impl Fn(&Kind) -> Option<Arc<JobKind>>,
) -> Arc<JobKind> {
    if kind.children.is_none() {
        return kind.clone();
    }
    let (mut whole, job) = (JobKind::clone(kind), serde_json::from_str(job).unwrap_or_default());
    for (place, template) in templates(kind, &job) {
        let known = kind_of(&ObjectRef::of(template).kind()).filter(|child| child.children.is_none());
        let fields = known.map_or_else(|| vec!["/spec".into()], |child| child.sensitive_fields.clone());
        whole.sensitive_fields.extend(fields.iter().map(|field| format!("{place}{field}")));
    }
    whole.into()
}

/// The sensitive values that a call has seen, longest first so that scrubbing a short one cannot leave part of a longer one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets(BTreeSet<(Reverse<usize>, String)>);

impl Secrets {
    /// Redacts `job` and remembers what it held.
    pub fn take_from_job(&mut self, job: &mut Value, kind: &JobKind) {
        for pointer in &kind.sensitive_fields {
            let path: Vec<_> =
                pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")).collect();
            self.take_at(job, &path);
        }
        drop_last_applied(job);
    }

    /// As [`take_from_job`](Self::take_from_job). A job with nothing to hide is not parsed, because its status can list
    /// thousands of nodes and every call passes through here.
    pub fn take_from_job_text(&mut self, json: &Arc<str>, kind: &JobKind) -> Arc<str> {
        if !kind.sensitive_fields.iter().any(|pointer| may_hold(json, pointer)) {
            return json.clone();
        }
        let mut job = serde_json::from_str(json).unwrap_or_default();
        self.take_from_job(&mut job, kind);
        job.to_string().into()
    }

    /// Redacts a Secret, or a patch of one, and remembers what it held.
    pub fn take_from_secret(&mut self, secret: &mut Value) {
        self.take_at(secret, &["stringData".into()]);
        for value in secret.get_mut("data").and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut()) {
            let Value::String(encoded) = value else { continue };
            if let Some(text) = STANDARD.decode(&*encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
                self.remember(text.trim());
            }
            self.remember(&std::mem::replace(encoded, STANDARD.encode(REDACTED)));
        }
        drop_last_applied(secret);
    }

    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(Cow::Borrowed(text), |text, (_, secret)| match text.contains(secret) {
            true => text.replace(secret, REDACTED).into(),
            false => text,
        })
    }

    fn take_at(&mut self, value: &mut Value, path: &[String]) {
        let (key, rest) = path.split_first().map_or(("*", path), |(key, rest)| (key.as_str(), rest));
        match value {
            Value::Object(fields) => {
                let chosen = fields.iter_mut().filter(|(name, _)| key == "*" || *name == key);
                chosen.for_each(|(_, field)| self.take_at(field, rest));
            }
            Value::Array(items) => {
                let chosen = items.iter_mut().enumerate().filter(|(index, _)| key == "*" || key.parse() == Ok(*index));
                chosen.for_each(|(_, item)| self.take_at(item, rest));
            }
            Value::String(text) if path.is_empty() && !text.is_empty() => {
                self.remember(&std::mem::replace(text, REDACTED.into()));
            }
            Value::Number(number) if path.is_empty() => {
                self.remember(&std::mem::replace(number, 0.into()).to_string());
            }
            _ => {}
        }
    }

    /// Remembers a value as it is, JSON-escaped and in base64, since a plugin may print any of these.
    fn remember(&mut self, text: &str) {
        if text.len() < MIN_SCRUBBED_BYTES || REDACTED.contains(text) || text == STANDARD.encode(REDACTED) {
            return;
        }
        let quoted = Value::from(text).to_string();
        let forms = [text.into(), quoted[1..quoted.len() - 1].into(), STANDARD.encode(text)];
        self.0.extend(forms.map(|form: String| (Reverse(form.len()), form)));
    }
}

/// The host's JSON never escapes a letter, so a key made of letters is either in the text or not in the job.
fn may_hold(json: &str, pointer: &str) -> bool {
    let mut keys = pointer.rsplit('/').filter(|key| key.bytes().all(|byte| byte.is_ascii_alphabetic()));
    keys.next().is_none_or(|key| json.contains(key))
}

pub(crate) fn drop_last_applied(object: &mut Value) {
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.remove(LAST_APPLIED);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_template_is_redacted_as_its_kind_says_and_whole_if_that_is_not_known() {
        let kind = |name: &str| JobKind::new(Kind::new("example.com/v1", name));
        let job = |kind: &str, token: &str, size: &str| json!({"apiVersion": "example.com/v1", "kind": kind, "spec": {"token": token, "size": size}});
        let mut parent = json!({"spec": {"jobs": [job("Known", "hunter2", "big"), job("Other", "hunter3", "big")]}});
        let (chain, known) =
            (kind("Chain").children("/spec/jobs/*", "/status/job", ""), kind("Known").sensitive("/spec/token"));
        let kind_of = |asked: &Kind| (asked.kind == "Known").then(|| known.clone().into());
        let whole = with_children(&chain.into(), &parent.to_string(), kind_of);
        redact(&mut parent, &whole);
        assert_eq!(parent["spec"]["jobs"], json!([job("Known", REDACTED, "big"), job("Other", REDACTED, REDACTED)]));
    }
}
