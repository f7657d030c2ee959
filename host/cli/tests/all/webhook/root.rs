//! The webhook through its Service as it is shipped, in a network namespace that has the addresses of pods and Services.

use std::process::Command;

use phasegate_api::names::WEBHOOK;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use super::{invalid_job, refused};
use crate::harness::{Rig, SYSTEM, Setup, compiled_code_cache, run};

const TEST: &str = "webhook::root::the_api_server_reaches_the_host_through_its_service_however_it_routes";
/// Set for the copy of this test that runs in the namespace.
const INSIDE: &str = "PHASEGATE_TEST_IN_NETWORK_NAMESPACE";
const POD_ADDRESS: &str = "10.244.0.5";

#[tokio::test]
#[ignore = "needs root, to make a network namespace"]
async fn the_api_server_reaches_the_host_through_its_service_however_it_routes() {
    if std::env::var_os(INSIDE).is_some() {
        through_the_service(&[]).await;
        return through_the_service(&["--enable-aggregator-routing"]).await;
    }
    let script = format!(
        "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && ip route add local 10.96.0.0/16 dev lo && \
         ip address add {POD_ADDRESS}/32 dev lo && exec \"$0\" --exact --ignored {TEST}"
    );
    let mut command = Command::new("unshare");
    command.args(["--net", "sh", "-c", &script]).arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
    let report = run(command, "").await.ok();
    assert!(report.contains("1 passed"), "{report}");
}

/// The test plays the scheduler and the kubelet for one of the Deployment's pods. Without flags, it also plays kube-proxy.
async fn through_the_service(api_server_flags: &'static [&'static str]) {
    let rig = Rig::with(Setup { controller_manager: true, api_server_flags, ..Setup::default() }).await;
    rig.phasegate(&["install", "--plugins", "node-upgrade", "--no-agent", "--webhook"]).await.ok();
    let pod = rig.wait_for_list("Pod", |pods| !pods.is_empty()).await.remove(0);
    let arguments = pod["spec"]["containers"][0]["args"].as_array().unwrap().iter().filter_map(Value::as_str);
    let cache = compiled_code_cache().display().to_string();
    let arguments: Vec<_> = arguments.map(|it| if it.starts_with("/var/cache") { &cache } else { it }).collect();
    let _host = rig.spawn_as("host", &rig.host_kubeconfig().await, &arguments);
    let name = pod["metadata"]["name"].as_str().unwrap();
    rig.node("worker", &[]).await;
    let binding =
        json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": "worker"}});
    rig.kubectl_with_input(&["create", "-n", SYSTEM, "-f", "-"], &binding.to_string()).await.ok();
    let ready = json!({"phase": "Running", "podIP": POD_ADDRESS, "conditions": [{"type": "Ready", "status": "True"}]});
    rig.patch_status("Pod", &format!("{SYSTEM}/{name}"), ready).await;

    let _proxy = if api_server_flags.is_empty() { Some(proxy(&rig).await) } else { None };
    refused(&rig, &invalid_job(), "invalid version").await;
}

/// Passes connections from the Service's cluster IP to the endpoint that the controller manager has found for it.
async fn proxy(rig: &Rig) -> AbortOnDropHandle<()> {
    let is_ours = |slice: &&Value| {
        slice["metadata"]["labels"]["kubernetes.io/service-name"] == WEBHOOK
            && slice["endpoints"][0]["conditions"]["ready"] == true
    };
    let slices = rig.wait_for_list("EndpointSlice", |all| all.iter().any(|slice| is_ours(&slice))).await;
    let slice = slices.iter().find(is_ours).unwrap();
    let address = |host: &Value, port: &Value| format!("{}:{port}", host.as_str().unwrap());
    let endpoint = address(&slice["endpoints"][0]["addresses"][0], &slice["ports"][0]["port"]);
    let service = rig.get("Service", &format!("{SYSTEM}/{WEBHOOK}")).await["spec"].take();
    let listener = TcpListener::bind(address(&service["clusterIP"], &service["ports"][0]["port"])).await.unwrap();
    AbortOnDropHandle::new(tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            if let Ok(mut server) = TcpStream::connect(&endpoint).await {
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
            }
        }
    }))
}
