//! Makes a failing history smaller, for as long as it still fails.

use serde_json::{Map, Value};

use crate::history::History;

/// Taking anything out shifts all later latencies, which can hide a race. So each smaller history gets several tries.
const TRIES: u64 = 12;

/// Deterministic, so that a seed alone replays the shrunk history.
pub fn shrink(mut history: History, fails: impl Fn(&History) -> bool) -> History {
    let with_latencies =
        |history: &History, attempt| History { latency_seed: history.latency_seed ^ attempt, ..history.clone() };
    loop {
        let mut shrunk = false;
        let mut index = 0;
        while let Some(candidate) = smaller(&history).into_iter().nth(index) {
            match (0..TRIES).map(|attempt| with_latencies(&candidate, attempt)).find(&fails) {
                Some(failing) => (history, shrunk) = (failing, true),
                None => index += 1,
            }
        }
        if !shrunk {
            return history;
        }
    }
}

/// The histories that lack one thing of this one's.
fn smaller(history: &History) -> Vec<History> {
    let mut all = Vec::new();
    let mut add = |edit: &dyn Fn(&mut History)| {
        let mut candidate = history.clone();
        edit(&mut candidate);
        all.push(candidate);
    };
    let scenario = &history.scenario;
    (0..history.faults.len()).rev().for_each(|fault| add(&|it| _ = it.faults.remove(fault)));
    (0..scenario.jobs.len()).for_each(|job| add(&|it| _ = it.scenario.jobs.remove(job)));
    for (index, node) in scenario.nodes.iter().enumerate() {
        add(&|it| {
            it.scenario.nodes.remove(index);
            it.scenario.jobs.iter_mut().for_each(|job| job.nodes.retain(|name| *name != node.name));
        });
        (0..node.pods.len()).for_each(|pod| add(&|it| _ = it.scenario.nodes[index].pods.remove(pod)));
    }
    scenario.operator.keys().for_each(|key| add(&|it| _ = it.scenario.operator.remove(key)));
    for (index, job) in scenario.jobs.iter().enumerate() {
        (0..job.nodes.len()).for_each(|node| add(&|it| _ = it.scenario.jobs[index].nodes.remove(node)));
        let stages = (0..job.stages.len()).filter(|_| job.stages.len() > 1);
        stages.for_each(|stage| add(&|it| _ = it.scenario.jobs[index].stages.remove(stage)));
        let waves = job.policy.get("waves").and_then(Value::as_array).into_iter().flatten();
        for (wave, keys) in waves.enumerate() {
            let edit = |history: &mut History, change: &dyn Fn(&mut Vec<Value>)| {
                history.scenario.jobs[index].policy["waves"].as_array_mut().into_iter().for_each(change);
            };
            add(&|it| edit(it, &|waves| _ = waves.remove(wave)));
            for key in keys.as_object().into_iter().flat_map(Map::keys) {
                add(&|it| edit(it, &|waves| _ = waves[wave].as_object_mut().map(|keys| keys.remove(key))));
            }
        }
        job.policy.keys().for_each(|key| add(&|it| _ = it.scenario.jobs[index].policy.remove(key)));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_failure_needs_is_left() {
        let fails = |history: &History| {
            history.faults.iter().any(|it| it.fault.name == "restart")
                && history.scenario.jobs.iter().any(|job| job.policy.contains_key("canary") && !job.nodes.is_empty())
        };
        let is_large =
            |history: &History| fails(history) && history.faults.len() > 5 && history.scenario.jobs.len() > 1;
        let History { scenario, faults, .. } = shrink((0..).map(History::from_seed).find(is_large).unwrap(), fails);
        let [job] = &scenario.jobs[..] else { panic!("{scenario}") };
        assert_eq!((faults.len(), job.nodes.len(), job.stages.len(), job.policy.len()), (1, 1, 1, 1));
        assert!(scenario.nodes.len() <= 1 && scenario.operator.is_empty(), "{scenario}");
    }
}
