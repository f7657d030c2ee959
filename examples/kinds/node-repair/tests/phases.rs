use phasegate_sdk::{Conclusion, Ending, NodeSelection, json, testing::Scene};

type Plugin = node_repair::NodeRepairJob;

#[test]
fn a_job_must_choose_its_nodes() {
    let mut scene = Scene::default();
    let job = scene.add(json!({"metadata": {"name": "a"}}));
    assert!(scene.plan::<Plugin>(&job).is_err());
    scene.patch(&job, json!({"spec": {"nodeNames": ["edge-1"]}}));
    assert_eq!(scene.plan::<Plugin>(&job).unwrap().unwrap().nodes, NodeSelection::Names(vec!["edge-1".into()]));
}

#[test]
fn the_phase_follows_the_rollout_and_a_final_one_stays() {
    let mut scene = Scene::default();
    let job = scene.add(json!({"metadata": {"name": "a"}}));
    for (ending, phase) in [(None, "Running"), (Some(Ending::Cancelled), "Failed"), (None, "Failed")] {
        scene.progress.get_or_insert_default().conclusion = ending.map(|ending| Conclusion::new(ending, ""));
        scene.settle::<Plugin>(&job);
        assert_eq!(scene.object(&job)["status"]["phase"], phase);
    }
}
