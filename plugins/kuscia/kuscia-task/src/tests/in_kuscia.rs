//! Tasks whose parties are Domains of a Kuscia, with the test playing its controllers.

use phasegate_sdk::Verb;
use phasegate_sdk::testing::{Change, Story, World, explore};

use super::*;

const GROUP: &str = "TaskResourceGroup";
const BLOCKS: usize = 283;

fn label(scene: &mut Scene, domain: &str, key: &str, value: &str) {
    let namespace = ObjectRef::of(scene.find("Namespace", domain));
    scene.patch(&namespace, json!({"metadata": {"labels": {format!("kuscia.secretflow/{key}"): value}}}));
}

fn in_kuscia(mut scene: Scene) -> Scene {
    for domain in ["east", "west"] {
        label(&mut scene, domain, "domain-name", domain);
    }
    scene
}

/// Has other tasks hold all but the last `free` blocks of `east`.
fn crowd(scene: &mut Scene, free: usize) {
    for block in 0..BLOCKS - free {
        let metadata = json!({"name": format!("phasegate-ports-{}", 61000 + 16 * block), "namespace": "east"});
        scene.add(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    }
}

fn claims(scene: &Scene) -> usize {
    scene.all("ConfigMap").iter().filter(|it| it["metadata"]["labels"]["phasegate.dev/ports"].is_string()).count()
}

fn ports(pod: &Value) -> impl Iterator<Item = i64> {
    let ports = pod["spec"]["containers"][0]["ports"].as_array().into_iter().flatten();
    ports.filter_map(|port| port["containerPort"].as_i64())
}

impl Run {
    fn group(&self) -> &Value {
        self.scene.all(GROUP)[0]
    }

    fn reserve(&mut self, status: Value) -> &mut Self {
        self.scene.patch(&ObjectRef::of(self.group()), json!({"status": status}));
        self.after(0)
    }

    fn is_reserved(&self) -> bool {
        let mut conditions = self.status()["conditions"].as_array().unwrap().iter();
        conditions.any(|condition| condition["type"] == "ResourceReserved" && condition["status"] == "True")
    }
}

#[test]
fn pods_go_to_kuscias_scheduler_as_one_group_and_nothing_marks_them_as_kuscias_own() {
    let mut spec = pair();
    spec["scheduleConfig"] = json!({"retryIntervalSeconds": 5});
    spec["parties"][1]["template"] = json!({"replicas": 3});
    spec["parties"][1]["minReservedPods"] = 2.into();
    let mut run = Run::start_in(in_kuscia(fixtures::scene()), spec);
    let (pod, group) = (run.get("Pod", "west/t-1"), run.group());
    assert_eq!(pod["spec"]["schedulerName"], "kuscia-scheduler");
    assert_eq!(pod["spec"]["nodeSelector"], json!({"kuscia.secretflow/namespace": "west"}));
    assert_eq!(pod["spec"]["tolerations"][0]["key"], "kuscia.secretflow/agent");
    assert_eq!(pod["metadata"]["annotations"]["kuscia.secretflow/task-resource"], "");
    assert!(pod["metadata"]["annotations"][crate::owned::TASK_ID].is_null());
    assert!(group["metadata"]["labels"][crate::owned::TASK_UID].is_null() && group["metadata"]["name"] != "t");
    let pods = json!([{"name": "t-0"}, {"name": "t-1"}, {"name": "t-2"}]);
    let spec = json!({
        "initiator": "east",
        "minReservedMembers": 2,
        "lifecycleSeconds": 300,
        "resourceReservedSeconds": 30,
        "retryIntervalSeconds": 5,
        "parties": [
            {"domainID": "east", "role": "", "minReservedPods": 1, "pods": [{"name": "t-0"}]},
            {"domainID": "west", "role": "", "minReservedPods": 2, "pods": pods},
        ],
    });
    assert_eq!(group["spec"], spec);

    let (values, port) = (&run.get("ConfigMap", "west/t-1-values")["data"], ports(pod).next().unwrap());
    assert!(values["ALLOCATED_PORTS"].as_str().unwrap().contains(&port.to_string()) && values["TASK_ID"] == "t");
    assert!(run.get("ConfigMap", "west/t-1-config")["data"]["task.conf"].as_str().unwrap().contains("{{{."));
    let service = &run.get("Service", "west/t-1-rpc")["spec"];
    assert!(service["clusterIP"] == "None" && service["ports"][0]["port"] == port);

    assert!(!run.is_reserved() && run.reserve(json!({"phase": "Reserved"})).is_reserved());
    for pod in ["east/t-0", "west/t-0", "west/t-2"] {
        run.set(pod, "Succeeded");
    }
    assert!(run.phase() == "Succeeded" && run.owns_nothing());
}

#[test]
fn the_group_waits_for_the_last_pod() {
    let mut scene = in_kuscia(fixtures::scene());
    scene.refuse.push((Verb::Create, "t-1".into(), 403));
    let mut run = Run::start_in(scene, solo(json!({"template": {"replicas": 2}})));
    assert_eq!((run.all("Pod").len(), run.all(GROUP).len()), (1, 0));
    run.scene.refuse.clear();
    assert_eq!(run.after(1).group()["spec"]["parties"][0]["pods"][1]["name"], "t-1");
}

#[test]
fn a_group_that_fails_or_is_refused_fails_the_task_with_the_cause() {
    let mut run = Run::start_in(in_kuscia(fixtures::scene()), pair());
    let name = ObjectRef::of(run.group()).name;
    assert_eq!(run.reserve(json!({"phase": "ReserveFailed"})).phase(), "Pending");
    run.reserve(json!({"phase": "Failed", "conditions": [{"reason": ""}, {"reason": "no room"}]}));
    assert_eq!((run.phase(), run.message()), ("Failed", &*format!("TaskResourceGroup {name}: no room")));
    assert!(run.all(GROUP).is_empty() && run.all("Pod").is_empty() && claims(&run.scene) == 0);

    let mut scene = in_kuscia(fixtures::scene());
    scene.refuse.push((Verb::Create, name, 403));
    let mut run = Run::start_in(scene, pair());
    assert!(run.phase() == "Pending" && run.message().contains("was refused"), "{}", run.status());
    assert!(run.after(300).phase() == "Failed" && run.message().contains("was refused"), "{}", run.status());
}

#[test]
fn a_partner_or_a_namespace_that_is_no_domain_is_refused_by_name() {
    for (key, value, cause) in [("role", "partner", "west is a partner"), ("domain-name", "west", "Domain named east")]
    {
        let mut scene = fixtures::scene();
        label(&mut scene, "west", key, value);
        let run = Run::start_in(scene, pair());
        assert!(run.phase() == "Failed" && run.message().contains(cause) && run.owns_nothing(), "{}", run.status());
    }
}

#[test]
fn a_task_that_began_on_plain_kubernetes_stays_there() {
    let mut scene = fixtures::scene();
    scene.refuse.push((Verb::Create, "t-1".into(), 403));
    let mut run = Run::start_in(scene, solo(json!({"template": {"replicas": 2}})));
    run.scene = in_kuscia(run.scene);
    run.scene.refuse.clear();
    assert_eq!(Vec::from_iter(ports(run.after(1).get("Pod", "east/t-1"))), [20001]);
    assert!(run.all(GROUP).is_empty() && claims(&run.scene) == 0);
}

#[test]
fn a_task_waits_for_enough_free_ports() {
    let mut scene = in_kuscia(containing(json!({"configVolumeMounts": []})));
    crowd(&mut scene, 1);
    let mut run = Run::start_in(scene, solo(json!({"template": {"replicas": 17}})));
    assert!(run.message().contains("ports from 61000 up in domain east") && run.all("Pod").is_empty());
    run.scene.delete(&reference("ConfigMap", "east/phasegate-ports-61000"));
    run.scene.settle::<KusciaTask>(&run.task);
    let mut numbers: Vec<_> = run.scene.all("Pod").into_iter().flat_map(ports).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter((61000..61016).chain([65512])));
}

#[test]
fn ports_stay_claimed_while_a_pod_terminates_but_not_for_a_lost_node() {
    for is_deleted in [false, true] {
        let mut run = Run::start_in(in_kuscia(fixtures::scene()), pair());
        let finalizers = json!({"metadata": {"finalizers": [kuscia::TASK_FINALIZER, "example.com/slow"]}});
        run.scene.patch(&reference("Pod", "east/t-0"), finalizers);
        run.set("east/t-0", "Running");
        if is_deleted {
            run.scene.delete(&run.task);
        } else {
            run.set("west/t-0", "Failed");
        }
        assert_eq!(claims(&run.after(0).scene), 2);
        assert_eq!(claims(&run.after(61).scene), 0);
        assert!(run.all(GROUP).is_empty());
    }
}

#[test]
fn tasks_that_race_for_two_blocks_never_share_a_port() {
    explore::<Race>(0..30);
}

struct Race {
    submitted: usize,
}

impl Race {
    fn submit(&mut self, world: &mut World) {
        self.submitted += 1;
        let metadata = json!({"name": format!("t{}", self.submitted), "namespace": "cross-domain"});
        let spec = solo(json!({}));
        world
            .scene
            .add(json!({"apiVersion": kuscia::API_VERSION, "kind": "KusciaTask", "metadata": metadata, "spec": spec}));
    }
}

fn is_live(pod: &&Value) -> bool {
    pod["status"]["phase"] != "Succeeded"
}

impl Story for Race {
    fn begin(world: &mut World) -> Self {
        world.serve::<KusciaTask>(json!({}));
        let fixture = in_kuscia(fixtures::scene());
        for object in [fixture.find("Namespace", "east"), fixture.find("AppImage", "app")] {
            world.scene.add(object.clone());
        }
        crowd(&mut world.scene, 2);
        let mut story = Self { submitted: 0 };
        (0..3).for_each(|_| story.submit(world));
        story
    }

    fn disturb(&mut self, world: &mut World) {
        match world.dice.pick(world.scene.all("KusciaTask")).map(ObjectRef::of) {
            Some(task) if world.dice.chance(40) => world.scene.delete(&task),
            _ if self.submitted < 6 => self.submit(world),
            _ => {}
        }
    }

    fn react(&mut self, world: &mut World) -> bool {
        let pod = world.dice.pick(world.scene.all("Pod").into_iter().filter(is_live)).map(ObjectRef::of);
        pod.inspect(|pod| world.scene.patch(pod, json!({"status": {"phase": "Succeeded"}}))).is_some()
    }

    fn check(&mut self, scene: &Scene, _: &Change) {
        // A pod that is being deleted keeps its ports only for a time.
        let pods = scene.all("Pod").into_iter().filter(is_live);
        let numbers: Vec<_> =
            pods.filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()).flat_map(ports).collect();
        assert!(numbers.iter().enumerate().all(|(index, port)| !numbers[..index].contains(port)), "{numbers:?}");
    }

    fn check_end(&mut self, scene: &Scene) {
        assert!(scene.all("KusciaTask").iter().all(|task| task["status"]["completionTime"].is_string()));
        assert_eq!((claims(scene), scene.all(GROUP).len()), (0, 0));
    }
}
