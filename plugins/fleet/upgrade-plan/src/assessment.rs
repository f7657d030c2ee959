//! Whether a Plan can be worked on now, and toward what. Every call about the live Plan begins with this.

use phasegate_sdk::{Context, Decision, Hold, Result};

use crate::goal::Goal;
use crate::grants::Grants;
use crate::handover::{self, Leftovers};
use crate::record::Record;
use crate::settings::Settings;
use crate::spec::Spec;
use crate::{PlanObject, channel, check, hash};

pub struct Assessment {
    pub spec: Spec,
    pub goal: Goal,
    /// As it is stored.
    pub record: Record,
    pub leftovers: Leftovers,
}

pub enum Obstacle {
    /// The host has yet to report the grants.
    Starting,
    /// The Plan's namespace is not granted. Another controller may well serve it.
    NotServed(String),
    OtherController(Hold),
    /// The other controller has stopped, and its work is being taken over by these effects.
    Handover(Hold, Decision),
    Invalid(String),
    Unresolved(String),
    /// The host has yet to hear from the channel.
    Resolving,
}

impl Obstacle {
    /// system-upgrade-controller copies a Plan's annotations into its Jobs, and replaces a running Job if they change.
    pub fn leaves_plan_alone(&self) -> bool {
        matches!(self, Self::Starting | Self::NotServed(_) | Self::OtherController(_) | Self::Handover(..))
    }

    pub fn into_hold(self) -> Hold {
        match self {
            Self::OtherController(hold) | Self::Handover(hold, _) => hold,
            Self::NotServed(reason) | Self::Invalid(reason) | Self::Unresolved(reason) => Hold { reason, until: None },
            Self::Starting => Hold { reason: "the plugin is starting".into(), until: None },
            Self::Resolving => Hold { reason: "the Plan's version is being resolved".into(), until: None },
        }
    }
}

/// Returns the obstacle for an error.
macro_rules! or_stop {
    ($result:expr, $obstacle:expr) => {
        match $result {
            Ok(value) => value,
            Err(why) => return Ok(Err($obstacle(why.into()))),
        }
    };
}

impl Assessment {
    pub fn of(cx: &Context<Settings>, plan: &PlanObject) -> Result<Result<Self, Obstacle>> {
        let Some(grants) = Grants::read(cx, plan)? else { return Ok(Err(Obstacle::Starting)) };
        or_stop!(grants.check_namespace(namespace(plan)), Obstacle::NotServed);
        if let Some(Hold { reason, until }) = handover::running_controller(cx, namespace(plan))? {
            let reason = format!("{reason}. After that, {}", prospect(cx, plan, &grants)?);
            return Ok(Err(Obstacle::OtherController(Hold { reason, until })));
        }
        let (spec, record) = (or_stop!(checked_spec(plan, &grants), Obstacle::Invalid), Record::of(plan));

        let leftovers = Leftovers::read(cx, plan, namespace(plan))?;
        let hold = leftovers.hold(&spec, record.taken_over, cx.now());
        if hold.is_some() || leftovers.ended_at() > record.taken_over {
            let mut effects = leftovers.label_nodes(cx, plan, &spec, record.taken_over)?;
            if hold.is_none() {
                Record { taken_over: leftovers.ended_at(), ..record }.store(plan, &[], &mut effects);
            }
            let reason = "the Plan is being taken over from system-upgrade-controller".into();
            return Ok(Err(Obstacle::Handover(hold.unwrap_or(Hold { reason, until: None }), effects)));
        }
        Ok(goal(cx, plan, &spec, &grants)?.map(|goal| Self { spec, goal, record, leftovers }))
    }
}

fn namespace(plan: &PlanObject) -> &str {
    plan.metadata.namespace.as_deref().unwrap_or_default()
}

fn checked_spec(plan: &PlanObject, grants: &Grants) -> Result<Spec, String> {
    let spec = Spec::of(plan)?;
    check::plan(plan, &spec).and_then(|()| grants.check_spec(namespace(plan), &spec)).map(|()| spec)
}

fn goal(cx: &Context<Settings>, plan: &PlanObject, spec: &Spec, grants: &Grants) -> Result<Result<Goal, Obstacle>> {
    let ingredients = or_stop!(hash::ingredients(cx, plan, spec)?, Obstacle::Invalid);
    let Some(version) = or_stop!(channel::version(cx, spec), Obstacle::Unresolved) else {
        return Ok(Err(Obstacle::Resolving));
    };
    let hash = hash::of(&format!("{version}{ingredients}"));
    let goal = Goal::new(plan, version, hash, Record::of(plan).retries);
    or_stop!(check::labels(plan, spec, &goal).and_then(|()| grants.check_goal(plan, spec, &goal)), Obstacle::Invalid);
    Ok(Ok(goal))
}

/// What would become of the Plan if the other controller stopped, so that the operator knows before stopping it.
fn prospect(cx: &Context<Settings>, plan: &PlanObject, grants: &Grants) -> Result<String> {
    let goal = match checked_spec(plan, grants) {
        Ok(spec) => goal(cx, plan, &spec, grants)?,
        Err(why) => Err(Obstacle::Invalid(why)),
    };
    Ok(match goal {
        Ok(goal) if goal.hash == plan.status.latest_hash => "the Plan goes on with the same hash".into(),
        Ok(Goal { version, hash, .. }) => format!("the Plan gets the new hash {hash}, for version {version}"),
        Err(obstacle) => format!("the Plan cannot go on: {}", obstacle.into_hold().reason),
    })
}
