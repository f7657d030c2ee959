//! The host keeps its own certificate.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_api::names::{WEBHOOK, WEBHOOK_SECRET};
use phasegate_testbed::Port;
use serde_json::{Value, json};

use super::{CONFIGURATION, dry_run, installed, invalid_job, refused, start_host, start_standby};
use crate::harness::{Rig, SYSTEM, Setup, eventually};

async fn stored(rig: &Rig) -> Value {
    rig.get("Secret", &format!("{SYSTEM}/{WEBHOOK_SECRET}")).await["data"].take()
}

/// Posts to the webhook, trusting only the authority in these Secret data. `None` if it shows another certificate.
async fn post(port: &Port, data: &Value, body: Vec<u8>) -> Option<u16> {
    let authority = reqwest::Certificate::from_pem(&BASE64_STANDARD.decode(data["ca.crt"].as_str()?).ok()?).ok()?;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build().ok()?;
    Some(client.post(format!("https://{port}")).body(body).send().await.ok()?.status().as_u16())
}

/// Waits until the replica on `port` shows a certificate other than `old`. It must go on refusing all the while.
async fn replaced_without_a_gap(rig: &Rig, port: &Port, old: &Value) -> Value {
    eventually("a new certificate", async || {
        let data = stored(rig).await;
        let is_served = data["tls.crt"] != old["tls.crt"] && post(port, &data, Vec::new()).await.is_some();
        let answer = dry_run(rig, &invalid_job()).await;
        assert!(answer.stderr.contains("invalid version"), "the API server could not ask: {answer:?}");
        is_served.then_some(data)
    })
    .await
}

#[tokio::test]
async fn a_lost_certificate_is_replaced_on_every_replica_without_a_gap_and_a_lost_ca_is_put_back() {
    let (rig, port) = installed(Setup { plugins: "node-upgrade", ..Setup::default() }).await;
    let leaders = Port::reserve().unwrap();
    start_host(&rig, &leaders).await;
    let _standby = start_standby(&rig, &port).await;
    refused(&rig, &invalid_job(), "invalid version").await;
    let (first, secret) = (stored(&rig).await, format!("{SYSTEM}/{WEBHOOK_SECRET}"));
    assert_eq!(post(&leaders, &first, b"{}".into()).await, Some(400));

    rig.delete("Secret", &secret).await;
    let second = replaced_without_a_gap(&rig, &port, &first).await;
    rig.patch("Secret", &secret, json!({"data": {"tls.key": first["tls.key"]}})).await;
    let third = replaced_without_a_gap(&rig, &port, &second).await;
    assert_eq!(post(&port, &first, Vec::new()).await, None);

    let mut webhooks = rig.get(CONFIGURATION, WEBHOOK).await["webhooks"].take();
    webhooks[0]["clientConfig"]["caBundle"].take();
    rig.patch(CONFIGURATION, WEBHOOK, json!({"webhooks": webhooks})).await;
    rig.wait_for(CONFIGURATION, WEBHOOK, |it| it["webhooks"][0]["clientConfig"]["caBundle"] == third["ca.crt"]).await;
    refused(&rig, &invalid_job(), "invalid version").await;
    assert_eq!(stored(&rig).await, third);
}
