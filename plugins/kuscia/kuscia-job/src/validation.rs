//! What makes a spec invalid.

use kuscia::{names, within};
use phasegate_sdk::{Context, Decision, Error, Result, bail};

use crate::job::{Phase, Spec, Task};
use crate::pass::Pass;
use crate::{Settings, resources};

pub const CONDITION: &str = "JobValidated";
const REASON: &str = "ValidateFailed";
const MAX_TASKS: usize = 128;
const MAX_ALIAS_BYTES: usize = 253;

/// Fails a job whose spec is invalid, however it came to be. Once tasks run, a missing domain is theirs to report.
pub fn judge(pass: &Pass) -> Option<Decision> {
    let spec = &pass.job.spec;
    let result = match pass.job.status.phase {
        None | Some(Phase::Initialized | Phase::AwaitingApproval | Phase::Pending) => {
            check(spec).and_then(|()| check_domains(pass.cx, spec))
        }
        Some(Phase::Running | Phase::Suspended) => check(spec),
        Some(Phase::Succeeded | Phase::Failed | Phase::Cancelled | Phase::ApprovalReject) => Ok(()),
    };
    result.err().map(|error| reject(pass.clone(), &error))
}

pub fn reject(mut pass: Pass, error: &Error) -> Decision {
    let message = error.to_string();
    pass.status.conditions.deny(CONDITION, REASON, &message, pass.now);
    pass.enter_because(Phase::Failed, REASON, &message)
}

fn check_domains(cx: &Context<Settings>, spec: &Spec) -> Result<()> {
    kuscia::domain_namespace(cx, &spec.initiator).map_err(within("initiator"))?;
    spec.domains().into_iter().try_for_each(|domain| kuscia::domain_namespace(cx, domain).map(drop))
}

fn check(spec: &Spec) -> Result<()> {
    names::check("initiator", &spec.initiator, names::MAX_LABEL)?;
    if !(1..=MAX_TASKS).contains(&spec.tasks.len()) {
        bail!("there are {} tasks; list 1 to {MAX_TASKS}", spec.tasks.len());
    }
    if let Some(count) = spec.max_parallelism.filter(|count| !(1..=MAX_TASKS as i64).contains(count)) {
        bail!("maxParallelism is {count}; use 1 to {MAX_TASKS}");
    }
    for (index, task) in spec.tasks.iter().enumerate() {
        let (alias, id) = (&task.alias, &task.task_id);
        if !(1..=MAX_ALIAS_BYTES).contains(&alias.len()) {
            bail!("tasks[{index}] needs an alias of 1 to {MAX_ALIAS_BYTES} bytes");
        }
        if spec.position(alias) != Some(index) {
            bail!("two tasks have the alias {alias:?}");
        }
        if !id.is_empty() && spec.tasks[..index].iter().any(|earlier| earlier.task_id == *id) {
            bail!("two tasks have the taskID {id:?}");
        }
        check_task(spec, task).map_err(within(format_args!("task {alias:?}")))?;
    }
    check_acyclic(spec)
}

fn check_task(spec: &Spec, task: &Task) -> Result<()> {
    if !task.task_id.is_empty() {
        names::check("taskID", &task.task_id, names::MAX_TASK_NAME)?;
    }
    names::check_app_image("appImage", &task.app_image)?;
    if task.dependencies.len() > MAX_TASKS {
        bail!("there are {} dependencies; the most is {MAX_TASKS}", task.dependencies.len());
    }
    for alias in &task.dependencies {
        match spec.position(alias) {
            None => bail!("it depends on {alias:?}, which is no task's alias"),
            Some(index) if spec.tasks[index].tolerable => {
                bail!("it depends on {alias:?}, which is tolerable and so may never succeed")
            }
            Some(_) => {}
        }
    }
    let parties: Vec<_> = task.parties.iter().map(|party| (party.domain_id.as_str(), party.role.as_str())).collect();
    kuscia::check_parties(&parties)?;
    task.schedule_config.check(parties.len())?;
    task.parties.iter().try_for_each(|party| resources::share(&party.resources, 1).map(drop))
}

/// Sets aside each task whose dependencies have been set aside. What remains is in a cycle or behind one.
fn check_acyclic(spec: &Spec) -> Result<()> {
    let positions = |task: &Task| task.dependencies.iter().filter_map(|alias| spec.position(alias)).collect();
    let needs: Vec<Vec<usize>> = spec.tasks.iter().map(|task| positions(task)).collect();
    let mut remains = vec![true; needs.len()];
    while let Some(free) =
        (0..needs.len()).find(|&task| remains[task] && !needs[task].iter().any(|&need| remains[need]))
    {
        remains[free] = false;
    }
    let mut path = Vec::new();
    let mut next = remains.iter().position(|remains| *remains);
    while let Some(task) = next {
        if let Some(start) = path.iter().position(|seen| *seen == task) {
            let cycle: Vec<_> = path[start..].iter().chain([&task]).map(|&task| &*spec.tasks[task].alias).collect();
            bail!("the dependencies form a cycle: {}", cycle.join(" needs "));
        }
        path.push(task);
        next = needs[task].iter().copied().find(|&need| remains[need]);
    }
    Ok(())
}
