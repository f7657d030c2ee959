//! What users, parties and accidents do.

use super::*;

fn named(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "cross-domain"});
    json!({"apiVersion": kuscia::API_VERSION, "kind": kind, "metadata": metadata, "spec": spec})
}

fn pick(world: &mut World, kind: &str) -> Option<ObjectRef> {
    world.dice.pick(world.scene.all(kind)).map(ObjectRef::of)
}

fn patch(world: &mut World, kind: &str, patch: Value) {
    pick(world, kind).inspect(|object| world.scene.patch(object, patch));
}

impl Pipeline {
    pub fn submit_job(&self, world: &mut World) {
        let tasks: Vec<_> = (0..=world.dice.below(3)).map(|index| self.task(world, index)).collect();
        let (mode, slots) = (world.dice.one_of(["Strict", "BestEffort"]), world.dice.one_of([1, 3]));
        let spec = json!({"initiator": "east", "scheduleMode": mode, "maxParallelism": slots, "tasks": tasks});
        world.scene.add(named("KusciaJob", "job", spec));
    }

    fn task(&self, world: &mut World, index: usize) -> Value {
        let parties = &DOMAINS[..=world.dice.below(3)];
        json!({
            "alias": format!("t{index}"),
            "taskID": format!("t{index}"),
            "dependencies": Vec::from_iter((index > 0 && world.dice.chance(50)).then_some("t0")),
            "appImage": "app",
            "taskInputConfig": "first",
            "scheduleConfig": {"lifecycleSeconds": self.lifecycle, "minReservedMembers": world.dice.below(parties.len())},
            "parties": Value::from_iter(parties.iter().map(|domain| json!({"domainID": domain, "appImageRef": "app"}))),
        })
    }

    pub fn act(&mut self, world: &mut World) {
        let (domain, input) = (world.dice.one_of(DOMAINS), world.dice.one_of(["first", "second"]));
        let command = |world: &mut World, command: &str| {
            patch(world, "KusciaJob", json!({"metadata": {"labels": {"kuscia.secretflow/job-stage": command}}}));
        };
        let mut tasks = Vec::from_iter(items(&world.scene.find("KusciaJob", "job")["spec"]["tasks"]).cloned());
        match world.dice.below(60) {
            0..8 => command(world, "Suspend"),
            8..20 => command(world, "Restart"),
            20..22 => command(world, "Stop"),
            22..30 => {
                let answer = if world.dice.chance(10) { "JobRejected" } else { "JobAccepted" };
                patch(world, "KusciaJob", json!({"status": {"approveStatus": {domain: answer}}}));
            }
            30..32 => patch(world, "KusciaJob", json!({"spec": {"initiator": domain}})),
            32..38 if !tasks.is_empty() => {
                let (count, index) = (tasks.len(), world.dice.below(tasks.len()));
                match world.dice.below(3) {
                    0 if count > 1 => tasks.truncate(count - 1),
                    1 => tasks.push(self.task(world, count)),
                    _ => tasks[index]["taskInputConfig"] = input.into(),
                }
                patch(world, "KusciaJob", json!({"spec": {"tasks": tasks}}));
            }
            38..40 if world.scene.find("KusciaTask", "own").is_null() => {
                let mut spec = self.task(world, 0);
                spec["initiator"] = "east".into();
                world.scene.add(named("KusciaTask", "own", spec));
            }
            38..42 => patch(world, "KusciaTask", json!({"spec": {"taskInputConfig": input}})),
            42 => patch(world, "AppImage", json!({"spec": {"image": {"tag": input}}})),
            43..46 => drop(pick(world, "KusciaTask").inspect(|task| world.scene.delete(task))),
            46..52 => {
                if let Some(pod) = pick(world, "Pod") {
                    let evicted =
                        json!([{"type": "DisruptionTarget", "status": "True", "lastTransitionTime": world.scene.now}]);
                    let conditions = world.dice.chance(50).then_some(evicted);
                    let metadata = json!({"deletionTimestamp": world.scene.now});
                    if !is_deleting(world.scene.object(&pod)) {
                        world.scene.patch(&pod, json!({"metadata": metadata, "status": {"conditions": conditions}}));
                    }
                }
            }
            52..55 => {
                let refused = world.dice.one_of([domain, domain, "Service", "KusciaTask"]);
                self.refusals.insert(refused, world.dice.one_of([403, 500]));
            }
            55..59 => self.refusals.clear(),
            _ => match world.dice.below(3) {
                0 => command(world, "Cancel"),
                1 => patch(world, "KusciaJob", json!({"spec": {"maxParallelism": 0}})),
                _ => drop(pick(world, "KusciaJob").inspect(|job| world.scene.delete(job))),
            },
        }
    }
}
