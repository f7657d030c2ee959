//! The testbed's real node.

mod root {
    use std::path::{Path, PathBuf};

    use phasegate_testbed::{Image, RealNode, Registry};
    use serde_json::{Value, json};

    use crate::harness::{Rig, Setup};

    #[tokio::test]
    #[ignore = "needs root and containerd"]
    async fn a_real_node_runs_pods_with_addresses_of_their_own_and_leaves_nothing_behind() {
        let rig = Rig::with(Setup { controller_manager: true, ..Setup::default() }).await;
        let settings_before = kernel_settings();
        let node = RealNode::start(&rig.cluster, "real", &[("node-role.kubernetes.io/edge", "")]).await.unwrap();

        // Two servers on one port, from a registry that wants a password.
        let private = Registry::start_with_password().await.unwrap();
        node.containerd.expose(private.address()).unwrap();
        let web = Image::busybox().unwrap().file("www/index.html", "hello").command(&["httpd", "-fp80", "-h/www"]);
        let web = private.push("web:1", &web).await.unwrap().reference;
        rig.apply_value(&json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull"}, "type": "kubernetes.io/dockerconfigjson",
            "stringData": {".dockerconfigjson": private.docker_config()},
        }))
        .await;
        let container =
            json!({"name": "web", "image": web, "readinessProbe": {"httpGet": {"port": 80}, "periodSeconds": 1}});
        rig.apply_value(&json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
            "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": {
                "metadata": {"labels": {"app": "web"}},
                "spec": {"containers": [container], "imagePullSecrets": [{"name": "pull"}]},
            }},
        }))
        .await;
        rig.wait_for("Deployment", "web", |deployment| deployment["status"]["readyReplicas"] == 2).await;
        assert!(node.containerd.images().await.unwrap().contains(&web));

        let servers = rig.list("Pod").await;
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let script = format!(
            "wget -qO- {} && echo && nc $KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT -e true",
            text(&servers[0]["status"]["podIP"])
        );
        let container = json!({"name": "client", "image": node.busybox, "command": ["sh", "-c", script]});
        let spec = json!({"restartPolicy": "Never", "containers": [container]});
        rig.apply_value(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "client"}, "spec": spec}))
            .await;
        rig.wait_for_phase("Pod", "client", "Succeeded").await;
        assert_eq!(node.pod_log("default", "client"), "hello\n");

        let container = text(&servers[0]["status"]["containerStatuses"][0]["containerID"]).replace("containerd://", "");
        let dir = node.containerd.dir().to_owned();
        assert!(!control_groups(Path::new("/sys/fs/cgroup"), &container).is_empty() && processes_in(&container) > 0);
        drop(node);
        assert_eq!(control_groups(Path::new("/sys/fs/cgroup"), &container), Vec::<PathBuf>::new());
        assert_eq!((processes_in(&container), dir.exists()), (0, false));
        assert!(!std::fs::read_to_string("/proc/self/mounts").unwrap().contains(dir.to_str().unwrap()));
        assert_eq!(kernel_settings(), settings_before);
    }

    fn kernel_settings() -> [Option<String>; 3] {
        let read = |name| std::fs::read_to_string(format!("/proc/sys/{name}")).ok();
        ["vm/overcommit_memory", "kernel/panic", "kernel/panic_on_oops"].map(read)
    }

    fn folders(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
    }

    fn control_groups(dir: &Path, name: &str) -> Vec<PathBuf> {
        folders(dir).flat_map(|dir| if dir.ends_with(name) { vec![dir] } else { control_groups(&dir, name) }).collect()
    }

    fn processes_in(container: &str) -> usize {
        let is_running = |process: &PathBuf| process.join("exe").read_link().is_ok();
        let groups = folders(Path::new("/proc")).filter(is_running).map(|process| process.join("cgroup"));
        groups.filter(|file| std::fs::read_to_string(file).is_ok_and(|groups| groups.contains(container))).count()
    }
}
