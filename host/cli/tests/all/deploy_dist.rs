//! What `cargo xtask dist` makes, from the binary under test.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod root {
    use std::path::{Path, PathBuf};
    use std::process::Command;

    use phasegate_testbed::{Image, RealNode};
    use serde_json::json;

    use crate::harness::{Rig, SYSTEM, Setup, run, tool};
    use crate::install::EDGE;

    const BINARY: &str = env!("CARGO_BIN_EXE_phasegate");

    async fn shell(folder: &Path, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> String {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).env_remove("CARGO_MANIFEST_DIR");
        run(command, "").await.ok()
    }

    /// The unpacked archive and the unpacked images of the host and the agent.
    async fn dist(out: &Path) -> (PathBuf, PathBuf, PathBuf) {
        let xtask = Path::new(BINARY).with_file_name("xtask");
        assert!(xtask.exists(), "run this through `cargo xtask test`");
        let files = shell(out, xtask, &["dist", "--binary", BINARY, "--out", out.to_str().unwrap()]).await;
        shell(out, "sha256sum", &["--check", "SHA256SUMS"]).await;
        let [archive, image, agent_image, _] = files.lines().collect::<Vec<_>>()[..] else { panic!("{files}") };
        shell(out, "tar", &["-xf", archive]).await;
        shell(out, "tar", &["-xf", image, "--one-top-level=image"]).await;
        shell(out, "tar", &["-xf", agent_image, "--one-top-level=agent-image"]).await;
        (archive.trim_end_matches(".tar.gz").into(), out.join("image"), out.join("agent-image"))
    }

    #[tokio::test]
    #[ignore = "needs root and containerd"]
    async fn the_released_chart_and_image_run_a_job_on_a_real_node() {
        let rig = Rig::with(Setup { controller_manager: true, ..Setup::default() }).await;
        let (release, layout, agent_layout) = dist(rig.dir()).await;
        let mut kubectl = Command::new(rig.cluster.kubectl().unwrap());
        kubectl.args(["phasegate", "--version"]).env("PATH", release.join("bin"));
        assert!(run(kubectl, "").await.ok().contains(env!("CARGO_PKG_VERSION")));

        let version = shell(rig.dir(), release.join("bin/phasegate-agent"), &["--version"]).await;
        assert_eq!(version.trim(), concat!("phasegate-agent ", env!("CARGO_PKG_VERSION")));

        let node = RealNode::start(&rig.cluster, "real", &[EDGE]).await.unwrap();
        let image = node.registry.push_layout("phasegate:test", &layout).await.unwrap().reference;
        let agent_image = node.registry.push_layout("phasegate-agent:test", &agent_layout).await.unwrap().reference;
        let helm = async |arguments: &[&str], values: String| {
            let mut helm = Command::new(tool("helm"));
            helm.args(arguments).args(["-n", SYSTEM, "--kubeconfig"]).arg(rig.cluster.kubeconfig());
            helm.current_dir(&release).env("KUBECACHEDIR", rig.dir().join("kubectl-cache"));
            run(helm, values).await.ok()
        };
        let values = json!({"image": image, "agentImage": agent_image, "plugins": ["image-prepull"]}).to_string();
        let install = ["upgrade", "--install", "phasegate", "./chart", "--create-namespace", "--timeout=4m", "-f", "-"];
        helm(&install, values.clone()).await;
        rig.wait_for("Deployment", &format!("{SYSTEM}/phasegate"), |host| host["status"]["readyReplicas"] == 2).await;
        rig.plugin_ready("image-prepull").await;
        helm(&install, values).await;
        rig.plugin_ready("image-prepull").await;

        let wanted = Image::default().file("hello", "world");
        let wanted = node.registry.push("wanted:1", &wanted).await.unwrap().reference;
        rig.apply_value(&json!({
            "apiVersion": "operations.kubeedge.io/v1alpha2",
            "kind": "ImagePrePullJob",
            "metadata": {"name": "pull"},
            // The default check would fail on a machine whose disk is nearly full.
            "spec": {"imagePrePullTemplate": {"images": [wanted], "nodeNames": ["real"], "checkItems": []}},
        }))
        .await;
        rig.wait_for_phase("ImagePrePullJob", "pull", "Completed").await;
        assert!(node.containerd.images().await.unwrap().contains(&wanted));

        rig.phasegate(&["uninstall"]).await.ok();
        helm(&["uninstall", "phasegate"], String::new()).await;
        rig.wait_for_list("Pod", <[_]>::is_empty).await;
        assert!(rig.get("ImagePrePullJob", "pull").await["metadata"]["finalizers"].is_null());
    }
}
