//! What a confirmation says will happen.

use anyhow::{Result, ensure};
use phasegate_ops::job::Job;
use phasegate_ops::node::Broken;
use phasegate_ops::retry::Retry;
use phasegate_ops::revert::Revert;
use phasegate_ops::set::Release;
use phasegate_ops::steer::{Action, Effect, Steering};
use phasegate_ops::words::{count_nodes, group, some_names};

const MAX_GROUPS: usize = 10;

pub(crate) fn of_steering(steering @ Steering { job, effect, waves }: &Steering) -> Vec<String> {
    let totals = job.rollout.as_ref().and_then(|it| Some(it.status.as_ref()?.totals)).unwrap_or_default();
    let (pending, running) = (count_nodes(totals.pending as usize), count_nodes(totals.running as usize));
    match effect {
        Effect::Pause { in_flight } => vec![
            format!("No further node starts, which leaves {pending} waiting until the job is resumed."),
            format!("Work is out on {}. A change that has begun finishes.", count_nodes(*in_flight)),
        ],
        Effect::Resume => vec![format!("The job goes on, with {pending} still to start.")],
        Effect::Cancel => vec![
            format!("The job stops for good, and leaves {pending} untouched."),
            format!("Work that is out, now on {running}, is asked to stop. A rollback that is due still runs."),
            "Nodes that are done stay as they are.".into(),
        ],
        Effect::AlreadyPaused | Effect::NotPaused | Effect::AlreadyCancelled => {
            vec!["Nothing changes: the job stands so already.".into()]
        }
        Effect::ApproveAll => vec!["Every wave and every node is approved, now and later.".into()],
        Effect::Approve { waves: approved, nodes } => {
            let of_wave = |number: &u32| {
                if !steering.has_begun(*number) {
                    return format!("The approval comes before its work has run, and the job may go on to {pending}.");
                }
                let own = waves.iter().find(|wave| wave.number == *number).map(|wave| wave.totals).unwrap_or_default();
                let next = waves.iter().find(|wave| wave.number > *number && !wave.nodes.is_empty());
                let next = next.map_or("the rest".into(), |wave| {
                    format!("wave {}, with {}", wave.number, count_nodes(wave.nodes.len()))
                });
                format!(
                    "Wave {number} is approved: {} of its {} succeeded, and {} failed. After any soak, the job starts {next}.",
                    own.succeeded,
                    count_nodes(own.nodes as usize),
                    own.failures()
                )
            };
            let of_nodes =
                (!nodes.is_empty()).then(|| format!("The job goes past its approval step on {}.", some_names(nodes)));
            let is_paused = job.rollout.as_ref().is_some_and(|rollout| rollout.spec.paused);
            let paused = is_paused.then(|| "The job is paused, and none of that happens until it is resumed.".into());
            approved.iter().map(of_wave).chain(of_nodes).chain(paused).collect()
        }
        Effect::Skip { nodes } => vec![
            format!("The job leaves out {}, for good.", some_names(nodes)),
            "A task that still holds such a node is ended and lets it go, even if work is still going on there.".into(),
        ],
        Effect::Set { policy: None, release, .. } => release.iter().flat_map(of_held_node).collect(),
        Effect::Set { policy, .. } => {
            let changes =
                policy.iter().flat_map(|policy| policy.changes()).map(|change| format!("This sets {change}."));
            let stops =
                policy.iter().flat_map(|policy| &policy.stops).map(|why| format!("The job then stops at once: {why}."));
            changes.chain(stops).chain(["Tasks that are out go on.".into()]).collect()
        }
    }
}

fn of_held_node(Release { node, is_held, is_broken }: &Release) -> impl Iterator<Item = String> {
    let held = is_held
        .then(|| format!("The job lets go of {node}, whose task never reported. Make sure that nothing runs there."));
    held.into_iter().chain(
        is_broken.then(|| format!("{node} no longer counts as broken and its cordon is lifted, so repair it first.")),
    )
}

pub(crate) fn for_standing(job: &Job, action: &Action) -> Vec<String> {
    vec![match action {
        Action::Pause if job.is_node_job() => "No further node starts, in this run or a later one.".into(),
        Action::Resume if job.is_node_job() => "It goes on with the nodes that are due.".into(),
        Action::Pause => "It starts no further job, and the job that it runs now starts no further node.".into(),
        Action::Resume => "It goes on, and so does the job that it runs now.".into(),
        _ => "Its run ends. The job that it runs now is cancelled, or deleted if that has no nodes.".into(),
    }]
}

pub(crate) fn of_retry_in_place(all: bool) -> Vec<String> {
    vec![
        if all { "A new run starts now, with every step on every node." } else { "It tries again what is not done." }
            .into(),
    ]
}

pub(crate) fn of_retry(Retry { name, nodes, unfinished, superseded, .. }: &Retry) -> Vec<String> {
    let lines = [
        Some(format!("The job {name} is created for {}: {}.", count_nodes(nodes.len()), some_names(nodes))),
        (*unfinished > 0).then(|| format!("It leaves out {} that this job did not finish.", count_nodes(*unfinished))),
        (!superseded.is_empty())
            .then(|| format!("It leaves out {}, which a newer job has changed.", some_names(superseded))),
    ];
    lines.into_iter().flatten().collect()
}

pub(crate) fn of_revert(Revert { forecast, node_changes, left_out, .. }: &Revert) -> Result<Vec<String>> {
    let (taken, rejected): (Vec<_>, Vec<_>) = forecast.nodes.iter().partition(|node| node.outcome.takes_part());
    ensure!(!taken.is_empty(), "every node would be rejected: {}", rejected.first().map_or("", |node| &node.reason));
    let mut lines =
        vec![format!("The job {} is created, and takes {} back.", forecast.job.name, count_nodes(taken.len()))];
    let changes =
        |name| node_changes.get(name).into_iter().flatten().map(ToString::to_string).collect::<Vec<_>>().join("; ");
    let alike = group(taken.iter().map(|node| (changes(&node.name), &node.name)))
        .into_iter()
        .filter(|(changes, _)| !changes.is_empty());
    lines.extend(alike.take(MAX_GROUPS).map(|(changes, names)| format!("{changes}, on {}.", some_names(&names))));
    let others = left_out
        .iter()
        .map(|node| (&node.reason, &node.name))
        .chain(rejected.iter().map(|node| (&node.reason, &node.name)));
    lines.extend(
        group(others).iter().take(MAX_GROUPS).map(|(reason, names)| format!("Not {}: {reason}.", some_names(names))),
    );
    lines.extend(forecast.waits.iter().map(|wait| format!("It waits at first: {wait}.")));
    lines.extend(forecast.would_fail.iter().map(|why| format!("It will end as a failure: {why}.")));
    Ok(lines)
}

pub(crate) fn of_release(name: &str, Broken { mark, stays_cordoned, .. }: &Broken) -> Vec<String> {
    let cordon = if *stays_cordoned {
        "Its cordon is someone else's, and stays."
    } else {
        "Its cordon is lifted, so pods are scheduled to it again."
    };
    vec![
        format!("Node {name} no longer counts as broken, so repair it first. It was broken because {}.", mark.reason),
        cordon.into(),
    ]
}
