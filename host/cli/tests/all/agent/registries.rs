//! Fetching from a real registry, and pulling through a real containerd.

use phasegate_contract::{SecretRef, Step};
use serde_json::json;

use crate::harness::{Rig, SYSTEM};

/// In the namespace `default`.
pub async fn let_agents_read_secrets(rig: &Rig) {
    let account = format!("{SYSTEM}:{}", phasegate_api::names::AGENT_SERVICE_ACCOUNT);
    rig.kubectl(&["create", "role", "secrets", "--verb=get", "--resource=secrets"]).await.ok();
    rig.kubectl(&["create", "rolebinding", "secrets", "--role=secrets", "--serviceaccount", &account]).await.ok();
    let user = format!("system:serviceaccount:{account}");
    let may_read = async || rig.kubectl(&["auth", "can-i", "get", "secrets", "--as", &user]).await.code == Some(0);
    crate::harness::eventually("the role to count", may_read).await;
}

async fn put_pull_secret(rig: &Rig, document: &str) {
    let data = json!({".dockerconfigjson": document});
    rig.apply_value(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull"}, "stringData": data}))
        .await;
}

fn with_pull_secret(step: Step) -> Step {
    step.with_secret(SecretRef { namespace: "default".into(), name: "pull".into() })
}

fn wrong_login(registry: &phasegate_testbed::Registry) -> String {
    json!({"auths": {registry.address().to_string(): {"username": "someone", "password": "outdated"}}}).to_string()
}

mod tools {
    use phasegate_testbed::{Image, Registry};

    use super::super::node::{NEW, Node, assert_ended, beacon, cluster};
    use super::super::{fetch, upgrade};
    use super::*;

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_binary_is_fetched_through_a_mirror_that_wants_a_password() {
        let (rig, registry) = (cluster().await, Registry::start_with_password().await.unwrap());
        registry
            .push("cache/team/beacon:v1.21.0", &Image::default().executable("bin/beacon", beacon(NEW)))
            .await
            .unwrap();
        let mirror =
            json!({"prefix": "docker.io", "registry": format!("{}/cache", registry.address()), "plainHttp": true});
        let node = Node::with(&rig, "mirrored", json!({"mirrors": [mirror]})).await;
        let_agents_read_secrets(&rig).await;
        assert_ended(&node.run(upgrade()).await, "Failed: Fetch!", "refused a pull without credentials");

        let mut steps = upgrade();
        steps[0] = with_pull_secret(steps[0].clone());
        put_pull_secret(&rig, &wrong_login(&registry)).await;
        assert_ended(&node.run(steps.clone()).await, "Failed: Fetch!", "refused the credentials");
        put_pull_secret(&rig, &registry.docker_config()).await;
        assert_ended(&node.run(steps).await, "Succeeded: Fetch Backup Upgrade", "");
        assert_eq!(node.running_version().await, NEW);
        let absent = node.run(vec![with_pull_secret(fetch("team/beacon:v9"))]).await;
        assert_ended(&absent, "Failed: Fetch!", "is not in the registry");
    }
}

mod root {
    use phasegate_contract::actions::Pull;
    use phasegate_testbed::{Containerd, Image, Registry};

    use super::super::node::{Node, assert_ended, cluster};
    use super::super::step;
    use super::*;

    #[tokio::test]
    #[ignore = "needs root and containerd"]
    async fn images_are_pulled_through_containerd() {
        let rig = cluster().await;
        let (public, private) = (Registry::start().await.unwrap(), Registry::start_with_password().await.unwrap());
        let containerd = Containerd::start(&[&public, &private]).await.unwrap();
        let node = Node::with(&rig, "puller", json!({"criSocket": containerd.socket()})).await;
        let_agents_read_secrets(&rig).await;
        let open = public.push("open:1", &Image::default().file("name", "open")).await.unwrap().reference;
        let closed = private.push("closed:1", &Image::default().file("name", "closed")).await.unwrap().reference;
        let pull = |images: &[&String], retries: u32| {
            Step::agent("Pull", Pull { images: images.iter().copied().cloned().collect(), retries })
        };
        let asked = |name: &str| {
            let request = format!("\"HEAD /v2/{name}/manifests/1 ");
            public.log().lines().filter(|line| line.contains(&request)).count()
        };

        for (name, retries) in [("once", 0), ("thrice", 2)] {
            let status = node.run(vec![pull(&[&format!("{}/{name}:1", public.address()), &open], retries)]).await;
            assert_ended(&status, "Failed: Pull!", "there were some failures when pulling images");
            let images = &status.results[0].output["images"];
            assert_eq!((&images[0]["present"], &images[1]["present"]), (&json!(false), &json!(true)));
            assert!(images[0]["reason"].as_str().unwrap().contains("not found"), "{images}");
            assert_eq!((asked(name), asked("open")), (retries as usize + 1, 1), "{}", public.log());
        }

        for (document, ending, reason) in [
            ("user:password".into(), "Failed: Pull!", "pull secret format is not correct"),
            (wrong_login(&private), "Failed: Pull!", "some failures"),
            (private.docker_config(), "Succeeded: Pull", ""),
        ] {
            assert!(!containerd.images().await.unwrap().contains(&closed));
            put_pull_secret(&rig, &document).await;
            assert_ended(&node.run(vec![with_pull_secret(pull(&[&open, &closed], 0))]).await, ending, reason);
        }
        let images = containerd.images().await.unwrap();
        assert!(images.contains(&open) && images.contains(&closed), "{images:?}");

        // A pull that would go on for long survives a crash, and is dropped when its task is cancelled.
        let mut node = node;
        let task = node.begin(vec![pull(&[&format!("{}/later:1", public.address())], 1000)]).await;
        crate::harness::eventually("the first pass", async || asked("later") > 0).await;
        node.start_agent();
        public.push("later:1", &Image::default().file("name", "later")).await.unwrap();
        assert_ended(&node.ended(&task).await, "Succeeded: Pull", "");
        let task = node.begin(vec![pull(&[&format!("{}/never:1", public.address())], 1000)]).await;
        crate::harness::eventually("the first pass", async || asked("never") > 0).await;
        node.cancel(&task).await;
        assert_ended(&node.ended(&task).await, "Cancelled: Pull!", "no longer wanted");
    }

    #[tokio::test]
    #[ignore = "needs root and containerd"]
    async fn with_a_host_root_files_and_programs_are_the_nodes_own() {
        let rig = cluster().await;
        let root = rig.dir().join("rooted/root");
        std::fs::create_dir_all(root.join("bin")).unwrap();
        std::fs::copy(crate::harness::tool("busybox"), root.join("bin/sh")).unwrap();
        let settings = json!({"hostRoot": root, "stateDir": "/state", "actionsDir": "/etc/actions", "profile": null});
        let node = Node::with(&rig, "rooted", settings).await;
        node.action("mark", "echo $PHASEGATE_NODE >/marked");
        std::fs::rename(node.file("actions"), root.join("real")).unwrap();
        std::fs::create_dir(root.join("etc")).unwrap();
        std::os::unix::fs::symlink("/real", root.join("etc/actions")).unwrap();

        assert_ended(&node.run(vec![step("mark")]).await, "Succeeded: mark", "");
        assert_eq!(node.read("root/marked"), "rooted\n");
        assert!(root.join("state/journal").is_dir());
    }
}
