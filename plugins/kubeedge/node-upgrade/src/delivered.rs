//! An upgrade that cloudcore delivers, and edgecore and keadm carry out.
//!
//! ```text
//! Check (a pre-pull of the image) ─▶ WaitingConfirmation ─▶ Upgrade (checks, backs up, upgrades, rolls back)
//! ```
//!
//! The pre-pull keeps the download out of the node's downtime, and lets the upgrade's first report come at once.

use kubeedge::cloudcore::{self, NO_REPORT, Report};
use kubeedge::step;
use phasegate_sdk::{
    Duration, Error, HostAction, Node, ObjectStep, Reading, Result, Step, StepOutcome, StepResult, WorkState, bail,
    json,
};

use crate::spec::Spec;
use crate::{KIND, Settings, filter};

/// A new edgecore reports as soon as it has connected, so a report that has not come by then is lost.
const RESULT_WITHIN: Duration = Duration::from_secs(20);
/// edgecore posts its Node's status every ten seconds.
const VERSION_WITHIN: Duration = Duration::from_secs(30);
/// An edgecore that has stayed up for this long is not being replaced.
const RESTART_WITHIN: Duration = Duration::from_secs(120);
const BACKUP_STAGE_TIMEOUT: Duration = Duration::from_secs(300);

pub fn check_settings(settings: &Settings) -> Result<()> {
    if settings.uses_cloudcore() && settings.pod_steps.is_none() && settings.pull_secret().is_ok_and(|it| it.is_some())
    {
        bail!("pullSecret has no effect with delivery: cloudcore, as edgecore upgrades without a login; remove it");
    }
    Ok(())
}

/// edgecore pulls `image:version`, and takes no other spelling of either.
pub fn check_spec(spec: &Spec) -> Result<(), String> {
    if spec.version.contains('+') {
        return Err(format!("edgecore refuses the version {}, because of its \"+\"", spec.version));
    }
    match spec.reference().is_ok_and(|reference| reference.digest.is_some()) {
        true => Err("edgecore pulls the image by its tag: move its digest to imageDigestGatter".into()),
        false => Ok(()),
    }
}

pub fn steps(spec: &Spec, node: &Node, staged: bool) -> Result<Vec<Step>> {
    check_spec(spec).map_err(Error::new)?;
    let (repository, image) = (spec.reference().map_err(Error::new)?.repository, spec.image().map_err(Error::new)?);
    let pull = |name, template| cloudcore::pull_step(name, template, node).preparation();
    let mut steps = match staged {
        false => vec![pull(step::CHECK, json!({"checkItems": spec.check_items, "images": [image]}))],
        true => vec![
            pull(step::FETCH, json!({"checkItems": [], "images": [image]})),
            pull(step::CHECK, json!({"checkItems": spec.check_items})),
        ],
    };
    steps.extend(spec.require_confirmation.then(|| Step::host(step::CONFIRM, HostAction::Approval)));
    // keadm makes its backup within the upgrade, so that stage only hears from the node.
    let heartbeat = HostAction::WaitReady { stable_for: Duration::from_secs(0), timeout: BACKUP_STAGE_TIMEOUT };
    steps.extend(staged.then(|| Step::host(step::AWAIT_BACK_UP, heartbeat)));

    let mut fields = json!({"version": spec.version, "image": repository, "checkItems": spec.check_items});
    let mut digests = spec.digests(&node.status.node_info.architecture);
    if !digests.is_empty() {
        // edgecore knows these two, and refuses to upgrade a node whose digest is missing.
        digests.retain(|architecture, _| ["amd64", "arm64"].contains(&architecture.as_str()));
        fields["imageDigestGatter"] = json!(digests);
    }
    steps.push(cloudcore::job_step(step::UPGRADE, KIND, cloudcore::for_node(fields, node), node));
    Ok(steps)
}

pub fn read(step: &ObjectStep) -> Result<Reading> {
    if step.name != step::UPGRADE {
        // The upgrade checks and pulls again, so it need not wait for a node whose reports do not arrive.
        return cloudcore::read_pull(step, step::FETCH, WorkState::Succeeded);
    }
    let report = Report::of(step)?;
    let (target, runs) =
        (step.object["spec"]["version"].as_str().unwrap_or_default(), filter::running_version(&step.node));
    let actions = [step::CHECK, step::BACK_UP, step::UPGRADE, step::ROLL_BACK].map(|name| report.action(name));
    let has_failed = |action: &StepResult| action.outcome != StepOutcome::Succeeded;
    let cause = actions.iter().flatten().find(|action| has_failed(action)).map(|action| action.message.as_str());
    let cause = cause.filter(|cause| !cause.is_empty()).unwrap_or("the upgrade failed");
    let [check, back_up, upgrade, roll_back] =
        actions.each_ref().map(|action| action.as_ref().map(|it| !has_failed(it)));
    let has_begun = back_up.or(upgrade).is_some();

    let reading = match (upgrade, roll_back) {
        // KubeEdge calls this node Successful.
        (_, Some(true)) => Reading::new(WorkState::RolledBack, cause),
        (_, Some(false)) => Reading::new(WorkState::Failed, format!("{cause}; the rollback failed too")),
        _ if check == Some(false) || back_up == Some(false) => Reading::new(WorkState::Failed, cause),
        (Some(true), _) if runs == target => Reading::new(WorkState::Succeeded, ""),
        _ if has_begun && step.stopping && step.node.ready() != Some(true) => {
            Reading::new(WorkState::Unknown, "the node has not come back from its upgrade, and nothing rolls it back")
        }
        (Some(true), _) => {
            let message = format!("the node has reported its upgrade to {target}, but shows the version {runs}");
            Reading::new(WorkState::Failed, message).alive_for(VERSION_WITHIN)
        }
        (Some(false), _) => Reading::new(WorkState::Failed, cause).alive_for(RESTART_WITHIN),
        (None, _) if runs == target => {
            let message = format!("the node shows the version {target}, and has not reported its upgrade");
            Reading::new(WorkState::Succeeded, message).alive_for(RESULT_WITHIN)
        }
        _ if has_begun => {
            let message = format!("the node has begun its upgrade, and still shows the version {runs}");
            // keadm fetches the new binary while the old edgecore runs, so a slow upgrade looks just like a lost failure.
            if !step.stopping {
                return Ok(Reading::new(WorkState::Running, message));
            }
            Reading::new(WorkState::Failed, message).alive_for(RESTART_WITHIN)
        }
        _ => {
            if let Some(undelivered) = report.undelivered(step.stopping) {
                return Ok(undelivered);
            }
            let message = if check.is_some() { "the node is making its backup" } else { NO_REPORT };
            // A node that is frozen does the work when it wakes, even if the job is gone by then.
            return Ok(match step.stopping {
                true => Reading::new(WorkState::Unknown, message).alive_for(RESTART_WITHIN),
                false => Reading::new(WorkState::Running, message),
            });
        }
    };
    let mut output = cloudcore::reported(results(&report, actions, &reading, runs));
    if reading.state == WorkState::Succeeded {
        // A revert reads them where an agent's step has them.
        (output["previous"], output["current"]) = (report.entry.historic_version.as_str().into(), runs.into());
    }
    Ok(reading.output(output))
}

/// The node's actions, with an upgrade's result also where it was never reported, and the versions on the last.
fn results(report: &Report, actions: [Option<StepResult>; 4], reading: &Reading, runs: &str) -> Vec<StepResult> {
    let [check, back_up, mut upgrade, roll_back] = actions;
    let was_stopped_early = [&check, &back_up].into_iter().flatten().any(|it| it.outcome != StepOutcome::Succeeded);
    let succeeded = reading.state == WorkState::Succeeded;
    if !was_stopped_early {
        let last = upgrade.as_ref().or(back_up.as_ref()).map_or(report.created, |action| action.finished_at);
        let outcome = if succeeded { StepOutcome::Succeeded } else { StepOutcome::Failed };
        upgrade.insert(StepResult::new(step::UPGRADE, outcome, last)).message.clone_from(&reading.message);
    }
    // A check that passed has been shown since the pre-pull.
    let check = check.filter(|check| check.outcome != StepOutcome::Succeeded);
    let mut results: Vec<_> = [check, back_up, upgrade, roll_back].into_iter().flatten().collect();
    let (historic, current) = (&report.entry.historic_version, &report.entry.current_version);
    let current = if reading.state == WorkState::RolledBack && !current.is_empty() { current } else { runs };
    if let Some(last) = results.last_mut() {
        last.output = json!({"previous": historic, "current": current});
    }
    results
}
