//! Whether tasks start in their waves, and whether the waves are shown as they are.

use phasegate_api::{NodeRollout, NodeTask};
use phasegate_rollout::WaveView;

use super::membership::{WaveKind, ranges};
use super::recount::Recount;
use super::{Check, Facts, Invariant, Oracle, ensure};

impl Oracle {
    /// Judges a task as it is sent, by the objects that the machine has seen and by when tasks really ended.
    pub(super) fn check_wave_order(&mut self, facts: &Facts, recount: &Recount, name: &str, task: &NodeTask) -> Check {
        let (spec, order) = (&recount.rollout.spec, Invariant::WaveOrder);
        let position = recount.position(&task.spec.node_name);
        if spec.stages[recount.wave_stage()].name != task.spec.stage {
            ensure!(task.spec.wave.is_none(), Invariant::WaveMembers, "{name} names a wave in a stage without any");
            return Ok(());
        }
        let Some(wave) = recount.open_wave().filter(|wave| position.is_some_and(|at| wave.members.contains(&at)))
        else {
            return Err(order.broken(format!("{name} starts while the open wave is {:?}", recount.open_wave())));
        };
        let (number, named) = (wave.number, task.spec.wave);
        ensure!(named.unwrap_or(1) == number, Invariant::WaveMembers, "{name} of wave {number} names {named:?}");
        for earlier in recount.waves_just_ended() {
            let number = earlier.number;
            ensure!(!recount.awaits_approval(earlier), order, "{name} follows wave {number} without approval");
            let tasks = earlier.members.iter().filter_map(|at| recount.rows[*at].tasks[recount.wave_stage()]);
            let ended_at = tasks.filter_map(|task| self.tasks.ended_at.get(task.metadata.uid.as_ref()?)).max();
            let soak = earlier.policy.soak.zip(ended_at);
            let has_soaked = soak.is_none_or(|(soak, ended_at)| facts.now >= soak.after(*ended_at));
            ensure!(has_soaked, order, "{name} starts before wave {number} has soaked");
            let is_watched = facts.plugins.judge_health();
            let cases = [
                ("canaries: followed", earlier.kind == WaveKind::Canaries),
                ("wave: followed", earlier.kind != WaveKind::Canaries),
                ("wave: followed after its approval", earlier.kind != WaveKind::Canaries && earlier.policy.approval),
                ("wave: followed after its soak", earlier.kind != WaveKind::Canaries && soak.is_some()),
                ("wave: followed after a watched soak", soak.is_some() && is_watched),
                ("wave: followed though empty", earlier.members.is_empty()),
                ("wave: followed though cut short", earlier.kind == WaveKind::Rest),
            ];
            self.note_cases(cases);
        }
        self.note_cases([("wave: a node gave way", wave.kind == WaveKind::Counted && !wave.dropouts.is_empty())]);
        Ok(())
    }

    /// `shown` is what `job status` would show of the stored objects, and what a new host starts from.
    pub fn check_shown_waves(&self, facts: &Facts, rollout: &NodeRollout, shown: &[WaveView]) -> Check {
        let (recount, name) = (Recount::new(rollout, facts.stored), &rollout.spec.job.name);
        for wave in recount.waves.iter().filter(|_| recount.waves.len() > 1) {
            let due: Vec<_> = wave.members.iter().map(|at| &recount.rows[*at].target.name).collect();
            let view = shown.iter().find(|view| view.number == wave.number);
            let nodes: Vec<_> = view.iter().flat_map(|view| &view.nodes).collect();
            let number = wave.number;
            ensure!(nodes == due, Invariant::WaveMembers, "wave {number} of {name} has {nodes:?}, not {due:?}");
            let says_so = view.is_none_or(|view| view.empty.is_some() == due.is_empty());
            ensure!(says_so, Invariant::NamedWaits, "wave {number} of {name} is wrong about being empty: {view:?}");
        }
        Ok(())
    }
}

/// Of a rollout that has yet to end, while the machine is quiet.
pub fn check_wave_status(recount: &Recount) -> Check {
    let (name, Some(status)) = (&recount.rollout.spec.job.name, &recount.rollout.status) else { return Ok(()) };
    let Some(open) = recount.open_wave().filter(|_| recount.waves.len() > 1 && recount.halt().is_none()) else {
        return Ok(());
    };
    let (shown, due) = (status.wave, open.number);
    ensure!(shown == Some(due), Invariant::TrueResults, "{name} shows wave {shown:?}, not {due}");
    let has_ended = |number| recount.waves.iter().any(|wave| wave.number == number && recount.has_ended(wave));
    let early = status.ended_waves.iter().find(|ended| !has_ended(ended.wave));
    ensure!(early.is_none(), Invariant::TrueResults, "{name} is in wave {due}, and shows {early:?}");
    Ok(())
}

/// `status.results` has each node once, under its result.
pub fn check_results(recount: &Recount) -> Check {
    let (name, results) = (&recount.rollout.spec.job.name, recount.rollout.status.iter().flat_map(|it| &it.results));
    let mut shown: Vec<_> =
        results.flat_map(|entry| ranges(&entry.targets).map(|at| (at, entry.state, entry.cause))).collect();
    shown.sort_by_key(|(position, ..)| *position);
    let rows = recount.rows.iter().enumerate();
    let due: Vec<_> = rows.map(|(position, row)| (position, recount.shown_state(row), row.cause())).collect();
    ensure!(shown == due, Invariant::TrueResults, "{name} has the results {shown:?}, not {due:?}");
    Ok(())
}
