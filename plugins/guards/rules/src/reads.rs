//! `get` and `list`, with which a rule reads other objects.
//!
//! A CEL function cannot borrow the call's context. So one that lacks an answer notes its question and fails, and the
//! rule is evaluated again once [`Reads::fetch_missing`] has asked the host. Answers are kept for the whole call.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cel::common::types::{CelMap, CelOptional, CelString};
use cel::common::value::{CowVal, Val};
use cel::{ExecutionError, FunctionContext};
use phasegate_sdk::{Context, Error, FieldSelector, Kind, LabelSelector, Query, Result};
use serde_json::value::RawValue;

use crate::document::Document;
use crate::settings::Settings;

const GET_USAGE: &str = "write get(apiVersion, kind, name) or get(apiVersion, kind, namespace, name), all as texts";
const LIST_USAGE: &str =
    "write list(apiVersion, kind), and optionally a map of texts with the keys 'namespace', 'labels' and 'fields'";

type Function =
    Box<dyn for<'a, 'v> Fn(&mut FunctionContext<'a, 'v>) -> Result<CowVal<'a, 'v>, ExecutionError> + Send + Sync>;

/// How many arguments the function called `name` takes and how to call it, if it is one of these two.
pub fn signature(name: &str) -> Option<(RangeInclusive<usize>, &'static str)> {
    match name {
        "get" => Some((3..=4, GET_USAGE)),
        "list" => Some((2..=3, LIST_USAGE)),
        _ => None,
    }
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Read {
    kind: Kind,
    namespace: Option<String>,
    /// `None` for a list.
    name: Option<String>,
    labels: String,
    fields: String,
}

#[derive(Clone, Default)]
pub struct Reads(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    answers: BTreeMap<Read, Box<dyn Val>>,
    missing: Vec<Read>,
}

impl Reads {
    /// Gives `context` the two functions.
    pub fn add_to(context: &mut cel::Context) -> Result<Self> {
        let reads = Self::default();
        for (name, read_of) in [("get", get_of as fn(&[CowVal]) -> _), ("list", list_of)] {
            let reads = reads.clone();
            let function: Function = Box::new(move |call| {
                let answer = read_of(&call.args).and_then(|read| reads.answer(read));
                answer.map(CowVal::Owned).map_err(|why| ExecutionError::function_error(name, why))
            });
            context.add_function::<Function, _>(name, function).map_err(|error| Error::new(error.to_string()))?;
        }
        Ok(reads)
    }

    /// Makes the first read that the last evaluation lacked, and says whether there was one.
    ///
    /// CEL goes on after a failure, so later reads may be ones that the first answer rules out. Only those of the same
    /// sort are made along with it: they need no other grant or watch, and a macro may want hundreds of them.
    pub fn fetch_missing(&self, cx: &Context<Settings>) -> Result<bool> {
        let mut state = self.state();
        let missing = std::mem::take(&mut state.missing);
        let Some(first) = missing.first() else { return Ok(false) };
        let is_alike = |read: &&Read| {
            (&read.kind, &read.namespace, read.name.is_some()) == (&first.kind, &first.namespace, first.name.is_some())
        };
        for read in missing.iter().filter(is_alike) {
            if !state.answers.contains_key(read) {
                state.answers.insert(read.clone(), fetch(cx, read.clone())?);
            }
        }
        Ok(true)
    }

    fn answer(&self, read: Read) -> Result<Box<dyn Val>, String> {
        let mut state = self.state();
        if let Some(answer) = state.answers.get(&read) {
            return Ok(answer.clone());
        }
        // The host would end the whole call over a bad selector, which may come from one node's labels.
        read.labels.parse::<LabelSelector>()?;
        read.fields.parse::<FieldSelector>()?;
        state.missing.push(read);
        Err("it has not been read yet".into())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn fetch(cx: &Context<Settings>, Read { kind, namespace, name, labels, fields }: Read) -> Result<Box<dyn Val>> {
    let document = |json: Box<RawValue>| Document::object(Box::<str>::from(json));
    Ok(match name {
        Some(name) => Box::new(match cx.get(&kind, namespace.as_deref(), &name)? {
            Some(json) => CelOptional::of(Box::new(document(json))),
            None => CelOptional::none(),
        }),
        None => {
            Box::new(Document::list(cx.list(&Query { kind, namespace, labels, fields })?.into_iter().map(document)))
        }
    })
}

fn get_of(arguments: &[CowVal]) -> Result<Read, String> {
    let texts: Option<Vec<_>> = arguments.iter().map(|argument| text(argument.as_ref())).collect();
    let (api_version, kind, namespace, name) = match texts.as_deref() {
        Some([api_version, kind, name]) => (api_version, kind, None, name),
        Some([api_version, kind, namespace, name]) => (api_version, kind, Some(namespace.clone()), name),
        _ => return Err(GET_USAGE.into()),
    };
    Ok(Read { kind: Kind::new(api_version, kind), namespace, name: Some(name.clone()), ..Read::default() })
}

fn list_of(arguments: &[CowVal]) -> Result<Read, String> {
    let text_at = |index: usize| arguments.get(index).and_then(|argument| text(argument.as_ref())).ok_or(LIST_USAGE);
    let mut read = Read { kind: Kind::new(text_at(0)?, text_at(1)?), ..Read::default() };
    let Some(options) = arguments.get(2) else { return Ok(read) };
    for (key, value) in options.downcast_ref::<CelMap>().ok_or(LIST_USAGE)?.inner() {
        let value = text(value.as_ref()).ok_or(LIST_USAGE)?;
        match text(key.inner()).as_deref() {
            Some("namespace") => read.namespace = Some(value),
            Some("labels") => read.labels = value,
            Some("fields") => read.fields = value,
            _ => return Err(LIST_USAGE.into()),
        }
    }
    Ok(read)
}

fn text(value: &dyn Val) -> Option<String> {
    value.downcast_ref::<CelString>().map(|text| text.inner().into())
}
