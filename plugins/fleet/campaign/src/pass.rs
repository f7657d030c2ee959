//! One call's view of a Campaign, and the decision that it builds.

use phasegate_sdk::{Context, Decision, EventType, NoSettings, Timestamp, truncate};

use crate::marks::Marks;
use crate::names;
use crate::spec::CampaignObject;
use crate::status::{Phase, Status};

const MAX_MESSAGE_BYTES: usize = 1024;

/// Why no job can start. The work goes on by itself once the cause is gone.
pub enum Hindrance {
    Invalid(String),
    /// A step's kind is not served, or not granted.
    Unavailable(String),
}

pub struct Pass<'a> {
    pub cx: &'a Context<'a, NoSettings>,
    pub campaign: &'a CampaignObject,
    /// In whole seconds.
    pub now: Timestamp,
    /// Of the steps as they are written now.
    pub digest: String,
    pub status: Status,
    pub hindrance: Option<Hindrance>,
    /// A job has just ended. Its nodes' marks are not stored yet, so the next job is for the next call to choose.
    pub is_between_jobs: bool,
    /// Writes that the new status counts as made.
    pub before_status: Decision,
    /// Writes that may be made only once the new status is stored, and the waits.
    pub after_status: Decision,
}

impl<'a> Pass<'a> {
    pub fn new(cx: &'a Context<'a, NoSettings>, campaign: &'a CampaignObject) -> Self {
        let mut status = Status { observed_generation: campaign.metadata.generation, ..campaign.status.clone() };
        status.schedule.take_if(|_| campaign.spec.schedule.is_none());
        Self {
            cx,
            campaign,
            now: Timestamp::from_second(cx.now().as_second()).unwrap_or_default(),
            digest: campaign.spec.digest(),
            status,
            hindrance: None,
            is_between_jobs: false,
            before_status: Decision::default(),
            after_status: Decision::default(),
        }
    }

    pub fn is_paused(&self) -> bool {
        self.campaign.annotation(names::PAUSED).is_some_and(|value| !["", "false"].contains(&value))
    }

    /// Whether the latest run is of the steps as they are written now.
    pub fn is_run_current(&self) -> bool {
        self.status.run.digest == self.digest
    }

    /// Whether the latest run may still make jobs: it has not ended, or it stands ready for new nodes.
    pub fn is_run_open(&self) -> bool {
        let phase = self.status.run.phase;
        self.is_run_current()
            && (phase == Phase::Running || (phase == Phase::Succeeded && self.campaign.spec.new_nodes))
    }

    /// Whether a job may yet start without anyone asking for it.
    pub fn is_active(&self) -> bool {
        let is_reverted = self.is_run_current() && self.status.run.phase == Phase::Reverted;
        self.is_run_open() || (self.campaign.spec.schedule.is_some() && !is_reverted)
    }

    pub fn may_start_job(&self) -> bool {
        self.status.job.is_none() && self.hindrance.is_none() && !self.is_between_jobs && !self.is_paused()
    }

    pub fn marks(&self) -> Marks<'a> {
        Marks::new(self.campaign, &self.status.run)
    }

    /// Ends the run with anything but success, and has its job stopped.
    pub fn stop_run(&mut self, phase: Phase, why: &str) {
        let run = &mut self.status.run;
        (run.phase, run.message, run.ended_at) = (phase, truncate(why, MAX_MESSAGE_BYTES), Some(self.now));
        self.after_status.event(EventType::Warning, "RunStopped", format!("run {}: {}", run.number, run.message));
        self.stop_job(why);
    }

    pub fn stop_job(&mut self, why: &str) {
        if let Some(child) = self.status.job.as_mut().filter(|child| child.stop.is_empty()) {
            child.stop = truncate(why, MAX_MESSAGE_BYTES);
        }
    }

    pub fn fail_step(&mut self, index: u32, why: &str) {
        let Some(step) = self.status.steps.get_mut(index as usize) else { return };
        step.phase = Phase::Failed;
        let message = format!("step {} failed: {why}", step.name);
        self.stop_run(Phase::Failed, &message);
    }

    pub fn into_decision(mut self) -> Decision {
        self.status.message = truncate(&self.status.message, 2 * MAX_MESSAGE_BYTES);
        if self.status != self.campaign.status {
            self.before_status.set_status(&self.status);
        }
        self.before_status.append(self.after_status);
        self.before_status
    }
}
