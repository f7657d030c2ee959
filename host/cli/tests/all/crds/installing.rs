//! The CRDs of the bundled plugins.

use futures::StreamExt;
use serde_json::{Value, json};

use super::{CRD, assert_has};
use crate::harness::{Rig, Setup, eventually};

const NAME: &str = "configupdatejobs.operations.kubeedge.io";
const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";

#[tokio::test]
async fn install_reads_every_page_of_jobs_before_it_drops_a_field_and_waits_for_the_host() {
    let rig = Rig::with(Setup { plugins: "config-update", no_host: true, ..Setup::default() }).await;
    let mut older = rig.get(CRD, NAME).await;
    older.pointer_mut(FIELDS).unwrap()["legacy"] = json!({"type": "string"});
    rig.patch(CRD, NAME, json!({"spec": older["spec"]})).await;
    let job = |name: &str, spec: Value| json!({"apiVersion": "operations.kubeedge.io/v1alpha2", "kind": "ConfigUpdateJob", "metadata": {"name": name}, "spec": spec});
    // It sorts onto the second page.
    let last = job("z", json!({"legacy": "x"}));
    eventually("the field to be known", async || rig.try_apply_value(&last).await).await;
    let create = async |index| drop(rig.apply_value(&job(&format!("a{index}"), json!({}))).await);
    futures::stream::iter(0..500).for_each_concurrent(8, create).await;

    let install = async |more: &[&str]| {
        rig.phasegate(&[&["install", "--plugins", "config-update", "--no-workloads"], more].concat()).await
    };
    assert_has(&install(&[]).await.failed(), &["spec.legacy would be dropped: ConfigUpdateJob z", "--allow-data-loss"]);
    assert_eq!(rig.get(CRD, NAME).await["spec"], older["spec"]);

    // With no host to take the new version, the old one may be what starts next.
    let has_field = async || rig.get(CRD, NAME).await.pointer(FIELDS).unwrap().get("legacy").is_some();
    let output = install(&["--allow-data-loss"]).await;
    assert_has(&output.stderr, &["fits both the old version and the new"]);
    assert!(output.code == Some(0) && has_field().await);

    rig.kubectl(&["delete", "--raw", "/apis/operations.kubeedge.io/v1alpha2/configupdatejobs"]).await.ok();
    rig.start_host().await;
    rig.wait_for_plugins().await;
    install(&[]).await.ok();
    assert!(!has_field().await);
}

mod upstream {
    use super::*;

    #[tokio::test]
    #[ignore = "needs upstream"]
    async fn the_host_has_nothing_to_say_of_upstreams_own_crds() {
        let upstream = &["kubeedge", "kuscia", "kuperator"];
        let rig = Rig::with(Setup { plugins: "all", upstream, ..Setup::default() }).await;
        let statuses = rig.list("PluginStatus").await;
        assert!(statuses.len() >= 6 && !json!(statuses).to_string().contains("CrdMatches"), "{statuses:?}");
    }
}
