use serde_json::Value;

use super::{metric, serving_tag, start};
use crate::harness::{LEASE, Rig, eventually};

async fn holder(rig: &Rig) -> Value {
    rig.get("Lease", LEASE).await["spec"]["holderIdentity"].take()
}

#[tokio::test]
async fn a_standby_takes_over_after_a_stop_and_after_a_crash() {
    let rig = start().await;
    serving_tag(&rig, "under-first").await;
    let (first, kubeconfig) = (holder(&rig).await, rig.host_kubeconfig().await);
    assert_eq!((rig.host_page("/readyz").await.0, metric(&rig, &["phasegate_leader"]).await), (200, 1));

    let second = rig.spawn_host("second", &kubeconfig, &[]).await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let page = async |path| client.get(format!("http://{}{path}", second.port)).send().await.unwrap();
    eventually("the standby to be ready", async || page("/readyz").await.status() == 200).await;
    assert!(page("/metrics").await.text().await.unwrap().contains("phasegate_leader 0"));
    assert_eq!(holder(&rig).await, first);

    // A lease that is released, not left to expire, has no holder for a moment.
    let history = rig.record("Lease").await;
    assert!(rig.stop_host().await.success());
    serving_tag(&rig, "under-second").await;
    let is_free = |lease: &Value| lease["metadata"]["name"] == "phasegate" && lease["spec"]["holderIdentity"].is_null();
    assert_eq!(history.most_at_once(is_free).await, 1);

    let _third = rig.spawn_host("third", &kubeconfig, &[]).await;
    drop(second);
    serving_tag(&rig, "under-third").await;
    assert_eq!(rig.get("Lease", LEASE).await["spec"]["leaseTransitions"], 2);
}
