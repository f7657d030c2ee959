//! `phasegate job retry`.

use anyhow::{Context, Result, bail, ensure};
use kube::api::PostParams;
use phasegate_api::names;
use phasegate_cluster::status_code;
use phasegate_contract::{NodeFields, NodeState};
use serde_json::{Value, json};

use super::kinds::failed;
use super::subject::{JobName, check_name};
use super::{control, text};
use crate::global::{Format, Global};

const RETRY_OF: &str = "phasegate.dev/retry-of";
const MAX_NAME_BYTES: usize = 253;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobName,
    /// Also take the nodes that the job stopped before finishing
    #[arg(long)]
    unfinished: bool,
    /// The copy's name [default: NAME-retry-1, and so on]
    #[arg(long)]
    name: Option<String>,
    /// Print the copy and create nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let subject = args.job.find(global).await?;
    let reference = &subject.reference;
    let (Some(served), Some(job)) = (&subject.served, &subject.job) else {
        bail!("{reference} is gone or no longer served, so there is nothing to copy");
    };
    let board = subject.board().await?.with_context(|| control::why_no_rollout(&subject))?;
    ensure!(board.rollout().conclusion().is_some(), "{reference} has not ended; wait for it, or cancel it first");
    let fields = served.kind.node_fields.as_ref();
    let fields =
        fields.with_context(|| format!("plugin {} does not say where a job names its nodes", served.plugin))?;

    let is_wanted = |state: NodeState| state.is_failure() || (args.unfinished && state == NodeState::Cancelled);
    let nodes: Vec<String> = board.nodes().filter(|node| is_wanted(node.state)).map(|node| node.name).collect();
    let left = if args.unfinished { 0 } else { board.survey().totals.cancelled as usize };
    let note =
        (left > 0).then(|| format!("; --unfinished also takes {} that it did not finish", text::count(left, "node")));
    let note = note.unwrap_or_default();
    ensure!(!nodes.is_empty(), "no node of {reference} failed{note}");

    let name = args.name.unwrap_or_else(|| next_name(&reference.name));
    check_name(&name)?;
    let copy = copy(job, &name, fields, &nodes)?;
    if args.dry_run {
        return args.output.unwrap_or(Format::Yaml).print(&copy);
    }
    let parameters = PostParams { field_manager: Some(names::MANAGER.into()), ..PostParams::default() };
    let api = served.api(&subject.client, reference.namespace.as_deref());
    match (api.create(&parameters, &serde_json::from_value(copy)?).await, args.output) {
        (Ok(created), Some(format)) => format.print(&created),
        (Ok(_), None) => text::print(&[format!("{} {name} created for {}{note}", reference.kind, text::names(&nodes))]),
        (Err(error), _) if status_code(&error) == Some(409) => {
            bail!("{} {name} exists already; retry that one, or give --name", reference.kind)
        }
        (Err(error), _) => Err(failed("create the copy", &error)),
    }
}

/// The same job always gives the same name, so a repeated command cannot start the work twice.
fn next_name(name: &str) -> String {
    let numbered = name.rsplit_once("-retry-").and_then(|(base, number)| Some((base, number.parse::<u32>().ok()?)));
    let (base, number) = numbered.unwrap_or((name, 0));
    let suffix = format!("-retry-{}", u64::from(number) + 1);
    let base = &base[..base.floor_char_boundary(MAX_NAME_BYTES - suffix.len())];
    format!("{}{suffix}", base.trim_end_matches('.'))
}

fn copy(job: &Value, name: &str, fields: &NodeFields, nodes: &[String]) -> Result<Value> {
    let mut annotations = job["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| key != names::annotation::WAITING && key != names::annotation::LAST_APPLIED);
    annotations.insert(RETRY_OF.into(), job["metadata"]["name"].clone());

    let mut copy = job.clone();
    let metadata = &job["metadata"];
    let kept = json!({"name": name, "namespace": metadata["namespace"], "labels": metadata["labels"], "annotations": annotations});
    for patch in [json!({"status": null, "metadata": null}), json!({"metadata": kept})] {
        json_patch::merge(&mut copy, &patch);
    }
    let mut place = |pointer: &str, value: Option<Value>| {
        let (parent, key) = pointer.rsplit_once('/')?;
        let (parent, key) = (copy.pointer_mut(parent)?.as_object_mut()?, key.replace("~1", "/").replace("~0", "~"));
        parent.remove(&key);
        parent.extend(value.map(|value| (key, value)));
        Some(())
    };
    place(&fields.selector, None);
    place(&fields.names, Some(nodes.into())).with_context(|| format!("the job has no place for {}", fields.names))?;
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_count_up_and_stay_within_the_limit() {
        assert_eq!([next_name("a"), next_name("a-retry-9")], ["a-retry-1", "a-retry-10"]);
        assert_eq!(next_name(&"a".repeat(253)).len(), 253);
    }

    #[test]
    fn the_copy_names_its_nodes_and_keeps_only_what_the_user_wrote() {
        let job = json!({
            "metadata": {
                "name": "a", "uid": "1", "finalizers": ["f"], "labels": {"team": "x"},
                "annotations": {names::annotation::ROLLOUT: "drain: {}", names::annotation::WAITING: "[]"},
            },
            "spec": {"inner": {"selector": {}, "work": 1}},
            "status": {"phase": "Over"},
        });
        let fields = NodeFields { names: "/spec/inner/names".into(), selector: "/spec/inner/selector".into() };
        let annotations = json!({names::annotation::ROLLOUT: "drain: {}", RETRY_OF: "a"});
        let expected = json!({
            "metadata": {"name": "b", "labels": {"team": "x"}, "annotations": annotations},
            "spec": {"inner": {"names": ["n"], "work": 1}},
        });
        assert_eq!(copy(&job, "b", &fields, &["n".into()]).unwrap(), expected);
    }
}
