//! Rounds in which a job meets quotas, evictions, suspensions and crashes of the host, with the real controller
//! manager. Each job is restarted until it succeeds. Its record is then compared with every stored version of its pods.

use std::collections::{BTreeMap, BTreeSet};

use super::record::{DOMAINS, job, start, task};
use super::*;
use crate::harness::{History, Soak};

#[tokio::test]
async fn nothing_that_succeeded_runs_again_and_nothing_else_passes_for_a_success() {
    let rig = start().await;
    let kubelets = DOMAINS.map(|domain| {
        let mut dice = fastrand::Rng::with_seed(1);
        // A pod that is told to stop exits with 0.
        rig.play_kubelet(domain, move |pod| {
            let is_being_evicted = pod["status"]["conditions"].to_string().contains("DisruptionTarget");
            match pod["status"]["phase"].as_str() {
                Some("Pending" | "Running") if is_deleting(pod) => Some(exited()),
                Some("Pending") => Some(json!({"phase": "Running"})),
                Some("Running") if !is_being_evicted && dice.u8(..6) == 0 => Some(exited()),
                _ => None,
            }
        })
    });
    let mut soak = Soak::new(0);
    let rounds = async {
        let mut runs = 0;
        for round in 0..soak.rounds {
            runs += play_round(&rig, &mut soak, round).await;
        }
        println!("KusciaJob: {} rounds, with {runs} runs of their tasks", soak.rounds);
    };
    tokio::select! { _ = futures::future::join_all(kubelets) => {}, () = rounds => {} }
}

fn exited() -> Value {
    let state = json!({"terminated": {"exitCode": 0, "finishedAt": format!("{:.0}", jiff::Timestamp::now())}});
    let container =
        json!({"name": "main", "image": "app", "imageID": "", "ready": false, "restartCount": 0, "state": state});
    json!({"phase": "Succeeded", "containerStatuses": [container]})
}

fn is_deleting(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_string()
}

/// Returns how many runs of a task it took.
async fn play_round(rig: &Rig, soak: &mut Soak, round: u64) -> usize {
    let (history, needed) = (rig.record("Pod").await, soak.dice.usize(2..=3));
    let ids = ["first", "second"].map(|name| format!("{name}-{round}"));
    let more = |needs: &[String]| json!({"dependencies": needs, "scheduleConfig": {"minReservedMembers": needed}});
    let job = job(rig, "j", &[task(&ids[0], &DOMAINS, more(&[])), task(&ids[1], &DOMAINS, more(&ids[..1]))]).await;
    for _ in 0..6 {
        soak.dawdle().await;
        let (domain, id) = (soak.dice.choice(DOMAINS).unwrap(), soak.dice.choice(&ids).unwrap());
        match soak.dice.u8(..8) {
            0 => rig.limit_pods(domain, 0).await,
            1 | 2 => command(rig, &job, "Suspend").await,
            3 => command(rig, &job, "Restart").await,
            4 => rig.kill_host(),
            _ => _ = rig.evict(&format!("{domain}/{id}-0")).await,
        }
    }
    for domain in DOMAINS {
        rig.limit_pods(domain, 99).await;
    }
    rig.start_host().await;
    let restart = async || {
        let status = rig.get(JOB, &job).await["status"].take();
        if status["phase"] == "Failed" || status["phase"] == "Suspended" {
            command(rig, &job, "Restart").await;
        }
        if status["phase"] == "Succeeded" { Ok(()) } else { Err(status) }
    };
    eventually("the job to succeed", restart).await;
    rig.delete(JOB, &job).await;
    rig.wait_gone(JOB, &job).await;
    rig.wait_for_list("Pod", <[Value]>::is_empty).await;
    check(&history, &ids, needed).await
}

async fn check(history: &History, ids: &[String; 2], needed: usize) -> usize {
    // By task and run: each domain's pod, and the domains whose pod succeeded by itself.
    let mut runs: BTreeMap<_, (BTreeMap<String, String>, BTreeSet<String>)> = BTreeMap::new();
    let mut done = BTreeSet::new();
    for pod in history.changes().await.into_iter().map(|change| change.object) {
        let text = |pointer: &str| pod["metadata"].pointer(pointer).unwrap().as_str().unwrap().to_owned();
        let run = (text("/annotations/kuscia.secretflow~1task-id"), text("/labels/kuscia.secretflow~1task-uid"));
        let (id, domain, uid) = (run.0.clone(), text("/namespace"), text("/uid"));
        assert!(runs.contains_key(&run) || !done.contains(&id), "{id} has succeeded, and runs again");
        assert!(id == ids[0] || done.contains(&ids[0]), "{id} runs before {} has succeeded", ids[0]);
        let (made, succeeded) = runs.entry(run).or_default();
        assert_eq!(
            *made.entry(domain.clone()).or_insert(uid.clone()),
            uid,
            "the pod of {id} in {domain} is made twice"
        );
        succeeded.extend((pod["status"]["phase"] == "Succeeded" && !is_deleting(&pod)).then_some(domain));
        done.extend((succeeded.len() >= needed).then_some(id));
    }
    assert_eq!((history.gaps(), done.len()), (0, ids.len()));
    runs.len()
}
