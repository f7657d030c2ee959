//! Our agent, with its shipped `edgecore` profile and role, on a node that runs the real edgecore.

use std::fs;

use phasegate_api::yaml;
use phasegate_testbed::Process;
use phasegate_testbed::kubeedge::{EdgeNode, Package};
use serde_json::{Value, json};

use super::wait_for_version;
use crate::harness::{KubeEdge, Rig, eventually};
use crate::kubeedge::{UPDATE, UPGRADE, actions, ended, job, text};

const KUBELET: &str = "modules.edged.tailoredKubeletConfig";

struct Site {
    // Dropped in this order.
    _agent: Process,
    edge: KubeEdge,
    rig: Rig,
}

impl Site {
    async fn start() -> Self {
        let rig = Rig::bare().await;
        let edge = KubeEdge::start(&rig).await;
        rig.install("node-upgrade,config-update").await;
        rig.start_host().await;
        rig.wait_for_plugins().await;

        let (node, dir) = (&edge.node, edge.node.containerd.dir());
        node.containerd.expose(rig.cluster.address()).unwrap();
        node.install("phasegate-agent", env!("CARGO_BIN_EXE_phasegate-agent").as_ref()).unwrap();
        rig.phasegate(&["agent", "enroll", &node.name, "--out", dir.join("identity").to_str().unwrap()]).await.ok();
        let mirrors = json!({"mirrors": [{"prefix": node.registry.address(), "plainHttp": true}]});
        fs::write(dir.join("agent.json"), mirrors.to_string()).unwrap();
        let mut agent = node.containerd.command("phasegate-agent");
        agent.args(["--node", &node.name, "--profile=edgecore", "--config=agent.json"]);
        agent.arg("--kubeconfig").arg(dir.join("identity/kubeconfig"));
        Self { _agent: rig.spawn_command("agent", &mut agent), edge, rig }
    }

    async fn begin(&self, kind: &str, name: &str, mut spec: Value) -> Value {
        spec["nodeNames"] = json!([self.edge.node.name]);
        self.rig.apply_value(&job(kind, name, spec)).await
    }

    /// The node's entry in the job's status, once the job has ended.
    async fn entry(&self, job: &Value) -> Value {
        ended(&self.rig, job).await["nodeStatus"][0].take()
    }

    async fn update(&self, name: &str, fields: Value) -> Value {
        self.entry(&self.begin(UPDATE, name, json!({"updateFields": fields})).await).await
    }

    /// A change that fails takes the profile's whole health timeout, which leaves too little of one wait for the rest.
    async fn wait_for_rollback(&self) {
        let has_stopped = async || self.edge.node.starts_and_stops().contains(&"stop".into());
        let has_restarted = async || self.edge.node.starts_and_stops().contains(&"restart".into());
        eventually("the change", has_restarted).await;
        eventually("the rollback", has_stopped).await;
    }

    fn config(&self) -> Value {
        yaml::one(fs::read(self.edge.node.path(EdgeNode::CONFIG)).unwrap()).unwrap()
    }

    /// It is the backup's third file. SQLite would follow the path out of the node's namespaces, so it gets a copy.
    fn backed_up_database(&self, job: &Value) -> rusqlite::Connection {
        let backup = format!("/var/lib/phasegate/jobs/{}/backup/2", text(&job["metadata"]["uid"]));
        let copy = self.rig.write("backup.db", fs::read(self.edge.node.path(&backup)).unwrap());
        rusqlite::Connection::open(copy).unwrap()
    }
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn an_upgrade_that_cannot_start_is_rolled_back_and_a_good_one_reports_both_versions() {
    let site = Site::start().await;
    let Site { edge, rig, .. } = &site;
    let (old, new) = (edge.installed.version.as_str(), edge.next.version.as_str());
    let config = site.config();

    let image = edge.push_upgrade(Package::ExitsAtStart).await;
    let job = site.begin(UPGRADE, "dead", json!({"version": new, "image": image})).await;
    site.wait_for_rollback().await;
    let entry = site.entry(&job).await;
    assert!(actions(&entry).ends_with("BackUp=True Upgrade=False RollBack=True"), "{entry}");
    assert!(text(&entry["reason"]).starts_with("rolled back:"), "{entry}");
    assert_eq!((text(&entry["currentVersion"]), site.config()), (old, config));

    assert!(entry["historicVersion"].is_null(), "the new edgecore never said its version: {entry}");

    let database = site.backed_up_database(&job);
    let ask = |query: &str| database.query_row(query, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(ask("PRAGMA integrity_check"), "ok");
    assert!(ask("SELECT key FROM meta WHERE type = 'node'").ends_with("/node/edge-1"));

    let image = edge.push_upgrade(Package::Good).await;
    let entry = site.entry(&site.begin(UPGRADE, "good", json!({"version": new, "image": image})).await).await;
    assert_eq!(["phase", "historicVersion", "currentVersion"].map(|key| text(&entry[key])), ["Successful", old, new]);
    wait_for_version(rig, new).await;
    assert_eq!(edge.node.starts_and_stops(), ["start", "restart", "stop", "restart", "restart"]);
    assert_eq!(edge.node.deliveries(), [], "cloudcore runs beside us, and must not do the work as well");
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn a_config_gets_typed_values_and_no_unknown_key_and_is_undone_if_it_cuts_the_node_off() {
    let site = Site::start().await;
    let node = &site.edge.node;
    let before = site.config();

    let entry = site.update("misspelt", json!({"modules.edgeHub.haertbeat": "3"})).await;
    assert!(text(&entry["reason"]).contains("no key modules.edgeHub.haertbeat; did you mean heartbeat?"), "{entry}");
    assert_eq!((site.config(), node.starts_and_stops()), (before.clone(), vec!["start".to_owned()]));

    let cut_off = json!({"updateFields": {"modules.edgeHub.websocket.server": "127.0.0.1:9"}});
    let job = site.begin(UPDATE, "cut-off", cut_off).await;
    site.wait_for_rollback().await;
    let entry = site.entry(&job).await;
    assert!(text(&entry["reason"]).starts_with("rolled back:"), "{entry}");
    assert!(text(&entry["reason"]).contains("the node's Lease is not renewed"), "{entry}");
    assert_eq!(site.config(), before);

    // A release before v1.21 has no version in its config, so the backup has to ask the Node.
    let file = node.path(EdgeNode::CONFIG);
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("edgecoreVersion:", "#")).unwrap();
    let fields = json!({
        format!("{KUBELET}.clusterDNS"): "{10.96.0.10,10.96.0.11}",
        format!("{KUBELET}.memoryThrottlingFactor"): "0.8",
        format!("{KUBELET}.maxPods"): "42",
        "modules.edged.nodeLabels.firmware": "1.20",
    });
    assert_eq!(site.update("typed", fields).await["phase"], "Successful");
    // At its start edgecore has written its version again, and with it the whole file as it has understood it.
    let after = site.config();
    let edged = &after["modules"]["edged"];
    assert_eq!(after["edgecoreVersion"], site.edge.installed.version);
    assert_eq!(edged["tailoredKubeletConfig"]["clusterDNS"], json!(["10.96.0.10", "10.96.0.11"]));
    assert_eq!(edged["tailoredKubeletConfig"]["memoryThrottlingFactor"], 0.8);
    assert_eq!(edged["nodeLabels"]["firmware"], "1.20");
    site.rig.wait_for("Node", &node.name, |node| node["status"]["capacity"]["pods"] == "42").await;
}
