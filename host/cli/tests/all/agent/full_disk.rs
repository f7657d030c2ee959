//! A disk that fills, or turns read-only, while a bad version restarts.

mod root {
    use std::fs;
    use std::path::PathBuf;
    use std::process::Command;

    use serde_json::{Value, json};

    use crate::agent::node::{Node, OLD, assert_ended, cluster};
    use crate::agent::upgrade;
    use crate::harness::Rig;

    /// A small file system of the test's own.
    struct Disk(PathBuf);

    impl Disk {
        fn mount(path: PathBuf) -> Self {
            fs::create_dir_all(&path).unwrap();
            let disk = Self(path);
            disk.run("mount", &["-t", "tmpfs", "-o", "size=1m", "tmpfs"]);
            disk
        }

        fn run(&self, program: &str, arguments: &[&str]) {
            assert!(Command::new(program).args(arguments).arg(&self.0).status().unwrap().success());
        }

        fn fill(&self) {
            let error = fs::write(self.0.join("filler"), vec![1; 2 << 20]).unwrap_err();
            assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
        }

        fn empty(&self) {
            fs::remove_file(self.0.join("filler")).unwrap();
        }
    }

    impl Drop for Disk {
        fn drop(&mut self) {
            let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
        }
    }

    #[tokio::test]
    #[ignore = "needs root, to mount a small file system"]
    async fn a_rollback_runs_when_there_is_room_again() {
        let rig = &cluster().await;
        let read_only = |disk: &Disk| disk.run("mount", &["-o", "remount,ro"]);
        let writable = |disk: &Disk| disk.run("mount", &["-o", "remount,rw"]);
        tokio::join!(
            rolls_back(rig, "journal-full", "state", Disk::fill, Disk::empty, "when the journal can be written"),
            rolls_back(rig, "data-full", "db", Disk::fill, Disk::empty, "No space left"),
            rolls_back(rig, "data-read-only", "db", read_only, writable, "Read-only file system"),
        );
    }

    async fn rolls_back(rig: &Rig, name: &'static str, folder: &str, spoil: fn(&Disk), mend: fn(&Disk), wait: &str) {
        let disk = Disk::mount(rig.dir().join(name).join(folder));
        let mut node = Node::start(rig, name).await;
        node.write("db/data", "before");
        let mut profile: Value = serde_json::from_str(&node.read("profile.json")).unwrap();
        profile["dataFiles"] = json!([node.file("db/data")]);
        node.write("profile.json", &profile.to_string());
        node.start_agent();

        node.write("hold-restarted", "");
        let task = node.begin(upgrade()).await;
        node.wait_for_file("held-restarted").await;
        node.write("db/data", "after");
        node.write("fail-health", "");
        spoil(&disk);
        node.remove("hold-restarted");
        node.status_when(&task, |status| status.step == "Rollback" && status.reason.contains(wait)).await;
        assert_eq!(node.calls(), ["restart"], "the service is left alone while the rollback waits");

        node.remove("fail-health");
        mend(&disk);
        assert_ended(&node.ended(&task).await, "Failed: Fetch Backup Upgrade! Rollback", "health is broken");
        assert_eq!((node.running_version().await, node.read("db/data")), (OLD.into(), "before".into()));
    }
}
