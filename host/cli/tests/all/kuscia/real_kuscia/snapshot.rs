//! A job and all that was made for it, in a form that two controllers' runs can be compared in.

use std::collections::BTreeMap;

use super::*;

/// Values by `Kind namespace/name /path`. What differs from run to run is replaced by a word for its type.
pub type Snapshot = BTreeMap<String, String>;

/// The fields by which the items of a list are told apart, in lists whose order means nothing.
const ITEM_KEYS: [&str; 5] = ["type", "domainID", "portName", "role", "name"];

/// The objects of the job. All have names that start with the job's, but for the claims of ports.
pub async fn objects(kuscia: &Installation, group: &str, job: &str) -> Vec<Value> {
    let (job_kind, task_kind, mut all) = (format!("{JOB}.{group}"), format!("{TASK}.{group}"), Vec::new());
    for kind in [&job_kind, &task_kind, "Pod", "Service", "ConfigMap", "TaskResourceGroup"] {
        for mut object in kuscia.rig.list(kind).await {
            let claimant = object["metadata"]["annotations"]["kuscia.secretflow/task-id"].as_str();
            if claimant.unwrap_or(text(&object["metadata"]["name"])).split('-').next() == Some(job) {
                object["kind"] = kind.split('.').next().into();
                all.push(object);
            }
        }
    }
    all
}

pub fn take(kuscia: &Installation, objects: &[Value]) -> Snapshot {
    let mut snapshot = Snapshot::new();
    for object in objects {
        let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
        let name = if kind == "TaskResourceGroup" { task_of(object) } else { text(&metadata["name"]).into() };
        let mut view = json!({"exists": true, "spec": object["spec"]});
        for field in ["labels", "annotations", "finalizers", "ownerReferences"] {
            view[field] = metadata[field].clone();
        }
        match kind {
            JOB | TASK => view["status"] = object["status"].clone(),
            "Pod" => (view["phase"], view["config"]) = (object["status"]["phase"].clone(), config(kuscia, object)),
            "TaskResourceGroup" => {
                view["phase"] = object["status"]["phase"].clone();
                // Kuscia's controller fills these in, at random.
                for party in view["spec"]["parties"].as_array_mut().into_iter().flatten() {
                    party["taskResourceName"].take();
                }
            }
            _ => {}
        }
        flatten(format!("{kind} {}/{} ", text(&metadata["namespace"]), general(&name)), &view, &mut snapshot);
    }
    snapshot
}

/// Kuscia lists the parties in a random order, so the pod's own index is replaced by the name that it points to.
fn config(kuscia: &Installation, pod: &Value) -> Value {
    let mut config = kuscia.config_of(pod);
    if let Some(index) = config["cluster"]["selfPartyIdx"].as_u64() {
        config["cluster"]["selfPartyIdx"] = config["cluster"]["parties"][index as usize]["name"].clone();
    }
    config
}

/// Empty values are left out, as Kubernetes makes no difference between them and absent ones.
pub fn flatten(path: String, value: &Value, snapshot: &mut Snapshot) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| flatten(format!("{path}/{key}"), field, snapshot))
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                let key = ITEM_KEYS.iter().map(|key| text(&item[key])).filter(|key| !key.is_empty());
                let key = key.map(String::from).reduce(|all, key| format!("{all},{key}"));
                flatten(format!("{path}/{}", key.unwrap_or(index.to_string())), item, snapshot);
            }
        }
        Value::String(text) if text.is_empty() => {}
        // These are sets.
        Value::String(text) if path.ends_with("/access-domain") || path.ends_with("-self-parties") => {
            snapshot.insert(path, Vec::from_iter(BTreeSet::from_iter(text.split([',', '_']))).join(","));
        }
        Value::String(text) => drop(snapshot.insert(path, general(text))),
        other => drop(snapshot.insert(path, general(&other.to_string()))),
    }
}

/// The text with a word in place of a time, a UID, a port or our API group.
fn general(text: &str) -> String {
    let is_uid = |start: &str| start.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && !start.contains(' ');
    let stem = text.trim_end_matches(|last: char| last.is_ascii_digit());
    if text.parse::<jiff::Timestamp>().is_ok() {
        "TIME".into()
    } else if text.get(..36).is_some_and(is_uid) {
        format!("UID{}", &text[36..])
    } else if text[stem.len()..].parse::<u16>().is_ok_and(|port| port >= 20000) {
        format!("{stem}PORT")
    } else {
        text.replace(OURS, THEIRS)
    }
}
