//! From a record to the terms of a case.

use std::sync::Arc;

use phasegate_api::names;
use phasegate_contract::{Decision, JobKind, Kind, ObjectRef, Operation};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Case, CaseSource, CaseStep, name_of};
use crate::record::Arguments;
use crate::redact::{Secrets, drop_last_applied, with_children};
use crate::rights::is_secret;
use crate::{REDACTED, Record};

impl Record {
    /// The answer under the keys of [`Expect`](super::Expect), without Secrets or sensitive fields.
    /// `kinds` are the other job kinds whose sensitive fields the call may have come across.
    pub fn outcome(&self, kinds: &[Arc<JobKind>]) -> Map<String, Value> {
        self.to_case(kinds).expect_as_map()
    }

    /// A case that repeats this call and expects its answer, without Secrets or sensitive fields.
    pub fn to_case(&self, kinds: &[Arc<JobKind>]) -> Case {
        let mut redactor =
            Redactor { secrets: self.secrets.clone(), kinds: kinds.iter().chain([&self.kind]).collect() };
        let job = redactor.object(&self.kind.kind(), &self.job);
        let mut seen: Vec<_> =
            self.seen.objects.iter().flat_map(|(kind, all)| all.iter().map(move |one| (kind, one))).collect();
        seen.sort();
        let objects = seen.into_iter().map(|(kind, (_, json))| redactor.object(kind, json)).collect();
        let nodes: Vec<_> = self.nodes().iter().map(|json| redactor.object(&Kind::new("v1", "Node"), json)).collect();

        let mut expect = self.answer_as_expected();
        expect.remove("status");
        for effect in expect.get_mut("effects").and_then(Value::as_array_mut).into_iter().flatten() {
            redactor.effect(effect);
        }
        let mut case = Case {
            name: format!("{} at {}", self.export, self.now),
            call: serde_json::from_value(self.export.into()).ok(),
            now: Some(self.now),
            settings: Some(parse(&self.settings)),
            grants: Some(self.rights.granted.clone()),
            serve_as: self.translation.groups().clone(),
            host_namespace: Some(self.host_namespace.to_string()).filter(|name| name != names::DEFAULT_NAMESPACE),
            progress: self.seen.progress.iter().flatten().next().and_then(|json| redactor.scrubbed(parse(json))),
            exact: true,
            expect: redactor.scrubbed(expect.into()).unwrap_or_default(),
            job,
            objects,
            nodes,
            ..Case::default()
        };
        for object in case.objects.iter_mut().chain([&mut case.job]) {
            redactor.scrub_body(object);
        }
        for (name, source) in self.sources.iter() {
            let recorded = json!(CaseSource::recorded(name, source, &self.seen.replies));
            case.sources.insert(name.clone(), redactor.scrubbed(recorded).unwrap_or_default());
        }
        match &self.arguments {
            Arguments::None | Arguments::Nodes(_) => {}
            Arguments::Refused(refused) => {
                case.refused = refused.iter().filter_map(|json| redactor.scrubbed(parse(json))).collect();
            }
            Arguments::Targets { stage, targets } => {
                case.stage = Some(stage.clone());
                let earlier = targets.iter().map(|it| (name_of(&parse(&it.node)).into(), parse::<Vec<_>>(&it.earlier)));
                case.earlier = earlier.filter(|(_, results)| !results.is_empty()).collect();
            }
            Arguments::Step(step) => {
                let object = redactor.object(&ObjectRef::of(&parse(&step.object)).kind(), &step.object);
                case.object_step = Some(CaseStep { name: step.name.clone(), object, stopping: step.stopping });
            }
        }
        case
    }

    /// The answer under the keys of [`Expect`](super::Expect).
    pub(super) fn answer_as_expected(&self) -> Map<String, Value> {
        let answer: Value = match &self.answer {
            Ok(json) => parse(json),
            Err(error) => return entry("error", error.to_string().into()),
        };
        let by_node = |convert: fn(&Value) -> Value| {
            let names = self.nodes().into_iter().map(|node| name_of(&parse(node)).to_owned());
            names.zip(answer.as_array().into_iter().flatten().map(convert)).collect()
        };
        match self.export {
            "can-downstream-phase" => entry("passage", answer),
            "validate-nodes" => entry("verdicts", by_node(Value::clone)),
            "reject-job" => entry("rejection", answer),
            "plan-rollout" => entry("plan", answer),
            "read-step" => entry("reading", answer),
            "plan-tasks" => entry(
                "steps",
                by_node(|task| task.get("Ok").cloned().unwrap_or_else(|| json!({"reject": task["Err"]}))),
            ),
            export => {
                let finalized = (export == "finalize").then(|| ("finalized".into(), answer.is_null().into()));
                self.decided(serde_json::from_value(answer).unwrap_or_default()).into_iter().chain(finalized).collect()
            }
        }
    }

    fn decided(&self, decision: Decision) -> Map<String, Value> {
        let job: Value = parse(&self.job);
        let (uid, mut status) = (ObjectRef::of(&job).uid, job["status"].clone());
        for effect in &decision.effects {
            match &effect.operation {
                Operation::SetStatus { status: new } => status = new.clone(),
                Operation::PatchStatus { target, patch } if target.uid == uid => json_patch::merge(&mut status, patch),
                _ => {}
            }
        }
        let mut outcome = json!({"status": status, "effects": decision.effects, "waits": decision.waits});
        outcome["phase"] = self.kind.phase_of(&outcome).into();
        outcome["wakeAt"] = json!(decision.wake_at);
        into_map(outcome)
    }

    fn nodes(&self) -> Vec<&Arc<str>> {
        match &self.arguments {
            Arguments::Nodes(nodes) => nodes.iter().collect(),
            Arguments::Targets { targets, .. } => targets.iter().map(|target| &target.node).collect(),
            Arguments::Step(step) => vec![&step.node],
            Arguments::None | Arguments::Refused(_) => Vec::new(),
        }
    }
}

impl Case {
    pub(super) fn expect_as_map(&self) -> Map<String, Value> {
        into_map(json!(self.expect))
    }
}

/// Removes sensitive values where they are declared, and then wherever they were copied to.
struct Redactor<'a> {
    secrets: Secrets,
    kinds: Vec<&'a Arc<JobKind>>,
}

impl Redactor<'_> {
    fn object(&mut self, kind: &Kind, json: &str) -> Map<String, Value> {
        let mut object: Value = parse(json);
        self.redact(kind, &mut object);
        let mut object = into_map(object);
        object.entry("apiVersion").or_insert(kind.api_version.as_str().into());
        object.entry("kind").or_insert(kind.kind.as_str().into());
        object
    }

    fn effect(&mut self, effect: &mut Value) {
        let (named_in, body) = if effect["op"] == "create" { ("object", "object") } else { ("target", "patch") };
        let kind = ObjectRef::of(&effect[named_in]).kind();
        let Some(body) = effect.get_mut(body) else { return };
        self.redact(&kind, body);
        let data = body.get_mut("data").filter(|_| is_secret(&kind)).and_then(Value::as_object_mut);
        data.into_iter().flat_map(Map::values_mut).filter(|it| it.is_string()).for_each(|it| *it = REDACTED.into());
    }

    fn redact(&mut self, kind: &Kind, object: &mut Value) {
        if is_secret(kind) {
            self.secrets.take_from_secret(object);
        }
        let kind_of = |kind: &Kind| self.kinds.iter().copied().find(|known| known.kind().same_resource(kind)).cloned();
        for job_kind in self.kinds.iter().filter(|job_kind| job_kind.kind().same_resource(kind)) {
            let whole = with_children(job_kind, &object.to_string(), kind_of);
            self.secrets.take_from_job(object, &whole);
        }
        drop_last_applied(object);
    }

    /// An object's identity stays, even if a Secret holds the same word, or the replay would not find it.
    fn scrub_body(&self, object: &mut Map<String, Value>) {
        for (key, value) in object {
            match key.as_str() {
                "apiVersion" | "kind" => {}
                "metadata" => value.get_mut("annotations").into_iter().for_each(|notes| self.scrub(notes)),
                _ => self.scrub(value),
            }
        }
    }

    fn scrubbed<T: DeserializeOwned>(&self, mut value: Value) -> Option<T> {
        self.scrub(&mut value);
        serde_json::from_value(value).ok()
    }

    fn scrub(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.secrets.scrub(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub(field)),
            _ => {}
        }
    }
}

/// All of a record's JSON was written by the host.
fn parse<T: DeserializeOwned + Default>(json: &str) -> T {
    serde_json::from_str(json).unwrap_or_default()
}

fn entry(key: &str, value: Value) -> Map<String, Value> {
    Map::from_iter([(key.into(), value)])
}

fn into_map(value: Value) -> Map<String, Value> {
    if let Value::Object(map) = value { map } else { Map::new() }
}
