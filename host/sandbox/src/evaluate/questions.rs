//! Which calls a job gets in its present state, for those who try a plugin without acting on its answers.

use std::sync::Arc;

use phasegate_api::{MAX_BATCH, NodeRolloutSpec, World};
use phasegate_contract::Refusal;

use super::{FrozenJob, LiveJob, StageTarget};
use crate::{Env, ObjectStep, Plugin, Record};

/// One call with its input, which can be put to any version of a plugin.
#[derive(Clone)]
pub enum Question {
    HandlePhase { job: Arc<str>, refused: Vec<Refusal> },
    Finalize { job: Arc<str>, refused: Vec<Refusal> },
    CanDownstreamPhase { job: Arc<str> },
    RejectJob { job: Arc<str> },
    PlanRollout { job: Arc<str> },
    ValidateNodes { job: FrozenJob, nodes: Vec<Arc<str>> },
    PlanTasks { job: FrozenJob, stage: String, targets: Vec<StageTarget> },
    ReadStep { job: FrozenJob, step: ObjectStep },
}

pub struct Answer {
    pub record: Record,
    /// Why `plan-tasks` gave some node no steps, for the first such node. The call itself has not failed.
    pub first_rejection: Option<String>,
}

/// What is left to do in a job's rollout.
pub struct RemainingWork {
    job: FrozenJob,
    stages: Vec<String>,
    targets: Vec<StageTarget>,
}

impl RemainingWork {
    pub fn new(rollout: &NodeRolloutSpec, targets: Vec<StageTarget>) -> Self {
        let stages = rollout.stages.iter().map(|stage| stage.name.clone()).collect();
        Self { job: FrozenJob::of(rollout), stages, targets }
    }
}

impl LiveJob {
    /// The calls that the live host makes, or will make, about this job to a plugin of the world `asked`.
    /// `rollout` is `None` until the job has one.
    pub fn questions(&self, asked: World, rollout: Option<&RemainingWork>) -> Vec<Question> {
        let job = || self.json.clone();
        let mut questions = Vec::new();
        match asked {
            World::Guard if self.awaits_start() => questions.extend(self.start_questions()),
            World::Guard => {}
            _ if !self.deleting => questions.push(Question::HandlePhase { job: job(), refused: Vec::new() }),
            _ if self.pending_finalizer().is_some() => {
                questions.push(Question::Finalize { job: job(), refused: Vec::new() });
            }
            _ => {}
        }
        if asked == World::Job || !self.may_dispatch() {
            return questions;
        }
        let is_owner = asked == World::NodeJob;
        questions.push(Question::CanDownstreamPhase { job: job() });
        let Some(RemainingWork { job: frozen, stages, targets }) = rollout else {
            questions.extend(is_owner.then(|| Question::PlanRollout { job: job() }));
            return questions;
        };
        for batch in targets.chunks(MAX_BATCH) {
            let nodes = batch.iter().map(|(node, _)| node.clone()).collect();
            questions.push(Question::ValidateNodes { job: frozen.clone(), nodes });
            for stage in stages.iter().filter(|_| is_owner) {
                questions.push(Question::PlanTasks {
                    job: frozen.clone(),
                    stage: stage.clone(),
                    targets: batch.into(),
                });
            }
        }
        questions
    }

    /// What a new version must answer before it replaces the running one.
    ///
    /// A plain job passes its guards at once, so a trial would hardly ever find one that still waits for them. Those
    /// that have started stand in for the next.
    pub fn trial_questions(&self, asked: World, rollout: Option<&RemainingWork>) -> Vec<Question> {
        let is_unfinished = !self.kind.is_final(&self.phase) && !self.deleting;
        match (asked, self.owner_world) {
            (World::Guard, World::Job) if is_unfinished => self.start_questions().into(),
            _ => self.questions(asked, rollout),
        }
    }

    /// What a guard is asked before a plain job starts.
    fn start_questions(&self) -> [Question; 2] {
        [Question::RejectJob { job: self.json.clone() }, Question::CanDownstreamPhase { job: self.json.clone() }]
    }
}

impl Question {
    /// The function's name in the WIT.
    pub fn function(&self) -> &'static str {
        match self {
            Self::HandlePhase { .. } => "handle-phase",
            Self::Finalize { .. } => "finalize",
            Self::CanDownstreamPhase { .. } => "can-downstream-phase",
            Self::RejectJob { .. } => "reject-job",
            Self::PlanRollout { .. } => "plan-rollout",
            Self::ValidateNodes { .. } => "validate-nodes",
            Self::PlanTasks { .. } => "plan-tasks",
            Self::ReadStep { .. } => "read-step",
        }
    }

    pub fn stage(&self) -> Option<&str> {
        if let Self::PlanTasks { stage, .. } = self { Some(stage) } else { None }
    }

    pub async fn ask(&self, plugin: &Plugin, env: &Env) -> Answer {
        let mut first_rejection = None;
        let record = match self.clone() {
            Self::HandlePhase { job, refused } => plugin.handle_phase(env, job, &refused).await.record,
            Self::Finalize { job, refused } => plugin.finalize(env, job, &refused).await.record,
            Self::CanDownstreamPhase { job } => plugin.can_downstream_phase(env, job).await.record,
            Self::RejectJob { job } => plugin.reject_job(env, job).await.record,
            Self::PlanRollout { job } => plugin.plan_rollout(env, job).await.record,
            Self::ValidateNodes { job, nodes } => plugin.validate_nodes(env, job.json(), nodes).await.record,
            Self::PlanTasks { job, stage, targets } => {
                let call = plugin.plan_tasks(env, job.json(), &stage, targets).await;
                first_rejection = call.result.into_iter().flatten().find_map(Result::err).map(|it| it.reason);
                call.record
            }
            Self::ReadStep { job, step } => plugin.read_step(env, job.json(), step).await.record,
        };
        Answer { record, first_rejection }
    }
}

#[cfg(test)]
mod tests {
    use phasegate_api::names::FINALIZER;
    use serde_json::json;

    use super::*;

    fn job(owner_world: World, phase: &str) -> LiveJob {
        let transitions = json!({"": ["Running"], "Running": ["Done"]});
        let kind = json!({"apiVersion": "example.com/v1", "kind": "Backup", "transitions": transitions});
        LiveJob {
            json: "live".into(),
            kind: Arc::new(serde_json::from_value(kind).unwrap()),
            owner_world,
            phase: phase.into(),
            deleting: false,
            finalizers: vec![FINALIZER.into()],
        }
    }

    fn functions(job: &LiveJob, asked: World, rollout: Option<&RemainingWork>) -> String {
        job.questions(asked, rollout).iter().map(Question::function).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_guard_is_asked_about_a_plain_job_only_before_its_start() {
        for (phase, guard) in [("", "reject-job can-downstream-phase"), ("Running", ""), ("Done", "")] {
            assert_eq!(functions(&job(World::Job, phase), World::Guard, None), guard);
            assert_eq!(functions(&job(World::Job, phase), World::Job, None), "handle-phase");
        }
        assert_eq!(functions(&LiveJob { deleting: true, ..job(World::Job, "") }, World::Guard, None), "");
    }

    #[test]
    fn a_new_guard_is_tried_on_plain_jobs_until_they_end() {
        for (phase, calls) in [("", 2), ("Running", 2), ("Done", 0)] {
            assert_eq!(job(World::Job, phase).trial_questions(World::Guard, None).len(), calls);
        }
    }

    #[test]
    fn a_node_job_is_asked_about_its_work_until_it_ends_or_is_deleted() {
        let running = || job(World::NodeJob, "Running");
        let deleted = || LiveJob { deleting: true, ..running() };
        for (job, owner, guard) in [
            (job(World::NodeJob, ""), "handle-phase can-downstream-phase plan-rollout", "can-downstream-phase"),
            (running(), "handle-phase can-downstream-phase plan-rollout", "can-downstream-phase"),
            (job(World::NodeJob, "Done"), "handle-phase", ""),
            (deleted(), "finalize", ""),
            (LiveJob { finalizers: vec!["example.com/other".into()], ..deleted() }, "", ""),
        ] {
            assert_eq!(functions(&job, World::NodeJob, None), owner);
            assert_eq!(functions(&job, World::Guard, None), guard);
        }
    }

    #[test]
    fn nodes_are_asked_about_in_batches_with_the_frozen_job() {
        let job = job(World::NodeJob, "Running");
        let work = RemainingWork {
            job: FrozenJob::freeze(json!({"spec": "frozen"}), &job.kind),
            stages: vec!["pull".into(), "switch".into()],
            targets: vec![("{}".into(), Vec::new()); MAX_BATCH + 1],
        };
        assert_eq!(functions(&job, World::Guard, Some(&work)), "can-downstream-phase validate-nodes validate-nodes");
        let batch = |question: &Question| match question {
            Question::ValidateNodes { job, nodes } => Some((job.json().contains("frozen"), nodes.len())),
            Question::PlanTasks { job, targets, .. } => Some((job.json().contains("frozen"), targets.len())),
            _ => None,
        };
        let questions = job.questions(World::NodeJob, Some(&work));
        let batches: Vec<_> = questions.iter().filter_map(batch).collect();
        assert_eq!(batches, [[(true, MAX_BATCH); 3], [(true, 1); 3]].concat());
        assert_eq!(questions.iter().filter_map(Question::stage).collect::<Vec<_>>(), ["pull", "switch"].repeat(2));
    }
}
