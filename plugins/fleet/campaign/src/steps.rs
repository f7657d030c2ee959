//! Checks the steps against their kinds, finds the next one that has work, and makes its job.

use std::collections::BTreeSet;

use phasegate_sdk::{EventType, Kind, LabelSelector, Node, ObjectRef, Query, Result, Value, json};
use serde::Deserialize;

use crate::catalog::{Catalog, Served, items, text};
use crate::marks::Mark;
use crate::pass::{Hindrance, Pass};
use crate::spec::Step;
use crate::status::{Child, Phase};
use crate::{names, template};

/// How many of the nodes that are not Ready a wait names.
const MAX_NAMED: usize = 8;

/// A step whose job can be made.
pub struct Checked<'a> {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub served: Served<'a>,
    /// `None` if its job runs once, as it is written.
    selection: Option<Selection<'a>>,
}

enum Selection<'a> {
    Names { in_order: Vec<&'a str>, all: BTreeSet<&'a str> },
    Labels(LabelSelector),
}

/// The nodes that a step has left to do.
#[derive(Default)]
struct Due {
    nodes: Vec<String>,
    /// A Campaign with `newNodes` keeps these for later. In any other, the job's own policy deals with them.
    offline: Vec<String>,
}

/// All steps, or none if the pass has a hindrance now.
pub fn check<'a, 'call: 'a>(pass: &mut Pass<'call>, catalog: &'a Catalog) -> Result<Vec<Checked<'a>>> {
    let mut steps: Vec<Checked> = Vec::new();
    for step in &pass.campaign.spec.steps {
        let must_narrow = pass.campaign.spec.new_nodes || steps.iter().any(|earlier| earlier.served.is_node_job);
        match check_one(step, catalog, must_narrow) {
            Ok(checked) => steps.push(checked),
            Err(hindrance) => {
                pass.hindrance = Some(hindrance);
                return Ok(Vec::new());
            }
        }
    }
    // The host ends the call, with the cause, if a namespace does not fit its kind. No such job must get into the status.
    for step in &steps {
        pass.cx.get::<Value>(&step.kind, step.namespace.as_deref(), "-")?;
    }
    Ok(steps)
}

fn check_one<'a>(step: &'a Step, catalog: &'a Catalog, must_narrow: bool) -> Result<Checked<'a>, Hindrance> {
    let (reference, in_step) = (ObjectRef::of(&step.job), |why: &str| format!("step {}: {why}", step.name));
    let (kind, namespace) = (reference.kind(), reference.namespace);
    let served = catalog.reach(&kind, namespace.as_deref()).map_err(|why| Hindrance::Unavailable(in_step(&why)))?;
    let selection = match served.node_fields() {
        _ if served.has_children() => Err(format!("a {} runs jobs of its own; list those as steps", kind.kind)),
        _ if served.is_standing() => Err(format!("a {} never ends, so no step could follow it", kind.kind)),
        Some(fields) => selection(&step.job, fields).map(Some),
        None if served.is_node_job && must_narrow => Err(format!(
            "the plugin of {} has no nodeFields in its manifest, so its job cannot be kept to some of its nodes",
            kind.kind
        )),
        None => Ok(None),
    };
    Ok(Checked { selection: selection.map_err(|why| Hindrance::Invalid(in_step(&why)))?, kind, namespace, served })
}

fn selection<'a>(job: &'a Value, (names, selector): (&str, &str)) -> Result<Selection<'a>, String> {
    let field = |pointer: &str| job.pointer(pointer).filter(|value| !pointer.is_empty() && !value.is_null());
    let path = |pointer: &str| format!("job{}", pointer.replace('/', "."));
    match (field(names).filter(|list| **list != json!([])), field(selector)) {
        (Some(list), None) if list.is_array() && items(list).all(|name| is_node_name(text(name))) => {
            let mut all = BTreeSet::new();
            let in_order = items(list).map(text).filter(|name| all.insert(*name)).collect();
            Ok(Selection::Names { in_order, all })
        }
        (Some(_), None) => Err(format!("{} must be a list of node names", path(names))),
        (None, Some(written)) => LabelSelector::deserialize(written)
            .map_err(|error| error.to_string())
            .and_then(|parsed| parsed.validate().map(|()| Selection::Labels(parsed)))
            .map_err(|why| format!("{} is invalid: {why}", path(selector))),
        _ if selector.is_empty() => Err(format!("its job needs {}", path(names))),
        _ => Err(format!("its job needs either {} or {}", path(names), path(selector))),
    }
}

/// A name goes into a field selector, so it must not be able to change one.
fn is_node_name(name: &str) -> bool {
    (1..=253).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

/// Makes the job of the first step that has work, or ends the run if none has.
pub fn start_next(pass: &mut Pass, steps: &[Checked]) -> Result<()> {
    if !pass.is_run_open() || !pass.may_start_job() {
        return Ok(());
    }
    if let Some(time) = pass.status.run.not_before.filter(|time| pass.now < *time) {
        pass.after_status
            .wait("", format!("the last job reached no node, so the next waits until {time}"))
            .wake_at(time);
        return Ok(());
    }
    pass.status.run.not_before = None;
    // A batch goes through all steps before the next begins, so that newcomers cannot starve the later steps.
    let turn = (pass.status.run.turn as usize).min(steps.len());
    let earlier = if pass.campaign.spec.new_nodes { 0..turn } else { 0..0 };
    for index in (turn..steps.len()).chain(earlier) {
        let due = steps[index].selection.as_ref().map(|selection| due(pass, steps, index, selection)).transpose()?;
        let Some(step) = pass.status.steps.get_mut(index) else { break };
        let (has_work, Due { nodes, offline }) =
            (due.as_ref().map_or(!step.passed, |due| !due.nodes.is_empty()), due.unwrap_or_default());
        step.offline = offline.len() as u32;
        if has_work {
            start(pass, index, &steps[index], nodes);
            return Ok(());
        }
        step.phase = if step.jobs == 0 { Phase::Skipped } else { Phase::Succeeded };
        if !offline.is_empty() {
            let more = if offline.len() > MAX_NAMED { " and more" } else { "" };
            let named = offline[..offline.len().min(MAX_NAMED)].join(", ");
            pass.after_status.wait(&step.name, format!("waits for {named}{more} to be Ready"));
        }
    }
    let run = &mut pass.status.run;
    run.turn = 0;
    if run.phase == Phase::Running {
        (run.phase, run.ended_at) = (Phase::Succeeded, Some(pass.now));
        pass.after_status.event(EventType::Normal, "RunSucceeded", format!("run {} has succeeded", run.number));
    }
    Ok(())
}

/// The nodes of a step that have not had it, and that have had each earlier step that selects them.
fn due(pass: &Pass, steps: &[Checked], index: usize, selection: &Selection) -> Result<Due> {
    let (marks, is_standing) = (pass.marks(), pass.campaign.spec.new_nodes);
    let earlier =
        || steps[..index].iter().enumerate().filter_map(|(index, step)| Some((index, step.selection.as_ref()?)));
    let (unfinished, mut due) = (Query::all(Node::kind()).labels(marks.unfinished(index)), Due::default());
    let take = |query: Query, due: &mut Due| {
        let nodes: Vec<Node> = pass.cx.list(&query)?;
        let is_found = !nodes.is_empty();
        for node in nodes {
            if earlier().all(|(step, other)| !other.selects(&node) || marks.has(&node, step, Mark::Done)) {
                let is_kept = is_standing && node.ready() != Some(true);
                if is_kept { &mut due.offline } else { &mut due.nodes }.push(node.metadata.name);
            }
        }
        Result::<_>::Ok(is_found)
    };
    match selection {
        Selection::Labels(selector) => {
            let labels = format!("{},{selector}", unfinished.labels);
            take(unfinished.labels(labels.trim_end_matches(',')), &mut due)?;
        }
        Selection::Names { in_order, .. } => {
            for &name in in_order {
                let is_found = take(unfinished.clone().fields(format!("metadata.name={name}")), &mut due)?;
                // The first job to name a node that does not exist is told of it, so that a misspelling counts as a failure.
                if !is_found
                    && !is_standing
                    && !earlier().any(|(_, other)| other.names(name))
                    && pass.cx.get::<Node>(&Node::kind(), None, name)?.is_none()
                {
                    due.nodes.push(name.into());
                }
            }
        }
    }
    Ok(due)
}

impl Selection<'_> {
    fn selects(&self, node: &Node) -> bool {
        self.names(node.name()) || matches!(self, Self::Labels(selector) if selector.matches(&node.metadata.labels))
    }

    fn names(&self, node: &str) -> bool {
        matches!(self, Self::Names { all, .. } if all.contains(node))
    }
}

/// The job is made paused, and its name comes from the status. So one whose create got no answer is found again, and
/// one that nobody has recorded starts nothing.
fn start(pass: &mut Pass, index: usize, checked: &Checked, nodes: Vec<String>) {
    let (campaign, run_id) = (pass.campaign, pass.marks().run_id);
    let (step, run) = (&mut pass.status.steps[index], &mut pass.status.run);
    (step.phase, run.turn) = (Phase::Running, index as u32);
    let batch = if step.jobs == 0 { String::new() } else { format!("-{}", step.jobs + 1) };
    let name = format!("{}-{}-{}{batch}", campaign.name(), step.name, run.number);

    let mut job = campaign.spec.steps[index].job.clone();
    if let Some((names, selector)) = checked.served.node_fields() {
        template::place(&mut job, selector, None);
        template::place(&mut job, names, Some(nodes.into()));
    }
    let metadata = &mut job["metadata"];
    metadata["name"] = name.as_str().into();
    metadata["ownerReferences"] = json!([campaign.as_controller()]);
    metadata["labels"][names::NAME_LABEL] = campaign.name().into();
    metadata["labels"][names::RUN_LABEL] = run_id.into();
    metadata["annotations"][names::PAUSED] = "true".into();
    // The nodes that the canary's selector was written for may all be done.
    if step.done > 0 {
        metadata["annotations"][names::ANY_CANARY] = "true".into();
    }
    let (Kind { api_version, kind }, namespace) = (checked.kind.clone(), checked.namespace.clone());
    let (run, step, late) = (run.number, run.turn, step.jobs > 0);
    pass.status.job = Some(Child { api_version, kind, namespace, name, run, step, late, ..Child::default() });
    pass.after_status.create(job);
}
