//! The wait that a reading asks for with `aliveFor`: a heartbeat, that much time, and another heartbeat.

use jiff::Timestamp;
use phasegate_contract::{Duration, WorkState};

use crate::fleet::NodeFacts;
use crate::pass::Pass;
use crate::tasks::heartbeats::Heartbeats;
use crate::time::Delay;

#[derive(Debug)]
pub(super) struct Vigil {
    state: WorkState,
    length: Duration,
    /// From when the reading was first given.
    age: Delay,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    FirstHeartbeat,
    Between(Delay),
    SecondHeartbeat,
    Over,
}

impl Vigil {
    pub fn new(state: WorkState, length: Duration, now: Timestamp) -> Self {
        Self { state, length, age: Delay::new(now, length), stage: Stage::FirstHeartbeat }
    }

    /// A reading that differs in these starts a new vigil.
    pub fn subject(&self) -> (WorkState, Duration) {
        (self.state, self.length)
    }

    /// Says whether the vigil is over, and if not, when to look again. A change of the node needs no timer.
    pub fn keep(
        &mut self,
        task: &str,
        node: &NodeFacts,
        is_stopping: bool,
        heartbeats: &mut Heartbeats,
        pass: &mut Pass,
    ) -> (bool, Option<Timestamp>) {
        // Nothing more is to be sent, so a node that is away need not be waited for.
        if is_stopping && self.state == WorkState::NotStarted {
            heartbeats.stop(task, pass);
            let end = self.age.wait_out(pass.now);
            return (end.is_none(), end);
        }
        if !node.is_ready() {
            heartbeats.stop(task, pass);
            self.stage = Stage::FirstHeartbeat;
            return (false, None);
        }
        loop {
            self.stage = match &mut self.stage {
                Stage::Over => return (true, None),
                Stage::Between(delay) => match delay.wait_out(pass.now) {
                    Some(end) => return (false, Some(end)),
                    None => Stage::SecondHeartbeat,
                },
                stage => {
                    let (pulse, is_first) =
                        (heartbeats.listen(task, node, pass), matches!(stage, Stage::FirstHeartbeat));
                    match (pulse.is_heard, is_first) {
                        (true, true) => Stage::Between(Delay::new(pass.now, self.length)),
                        (true, false) => Stage::Over,
                        (false, false) if pulse.is_overdue => Stage::FirstHeartbeat,
                        (false, _) => return (false, pulse.next_look),
                    }
                }
            };
            heartbeats.stop(task, pass);
        }
    }
}
