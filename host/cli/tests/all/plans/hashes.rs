//! Hashes that system-upgrade-controller gave. `real_suc` asks it for them again.

use super::*;

/// Makes the Secrets and the Plans of `hashes.yaml`, and compares the hashes that some controller gives those.
pub async fn check(rig: &Rig) {
    let file: Value = yaml::one(include_str!("hashes.yaml")).unwrap();
    for (name, fields) in file["secrets"].as_object().unwrap() {
        let mut secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": NAMESPACE}});
        json_patch::merge(&mut secret, fields);
        rig.apply_value(&secret).await;
    }
    let (mut given, mut expected) = (Vec::new(), Vec::new());
    for (name, case) in file["plans"].as_object().unwrap() {
        let mut manifest = plan(name, &case["spec"].to_string());
        manifest["metadata"]["labels"] = json!({"team": "edge"});
        manifest["metadata"]["annotations"] = json!({"upgrade.cattle.io/digest": text(&case["digest"])});
        rig.apply_value(&manifest).await;
        let stored = rig.wait_for("Plan", &path(name), |plan| plan["status"]["latestHash"].is_string()).await;
        given.push(format!("{name}: {}", text(&stored["status"]["latestHash"])));
        expected.push(format!("{name}: {}", text(&case["hash"])));
    }
    assert_eq!(given.join("\n"), expected.join("\n"));
}

#[tokio::test]
async fn each_hash_is_the_one_that_the_other_controller_gives() {
    check(&start(Setup::default()).await).await;
}
