//! The way to the API server leads through a proxy exactly when kubectl's does.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use phasegate_api::yaml;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{Rig, Setup, phasegate, run};

/// An HTTP proxy whose every tunnel leads to the rig's API server. It keeps the head of each request.
async fn start_proxy(rig: &Rig) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), rig.cluster.address());
    let (address, heads) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<String>>>::default());
    let seen = heads.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (mut client, mut head) = (BufReader::new(client), String::new());
            while client.read_line(&mut head).await.unwrap() > 2 {}
            seen.lock().push(head);
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            let mut server = TcpStream::connect(target).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    (address, heads)
}

#[tokio::test]
async fn commands_and_the_host_use_the_proxy_that_kubectl_uses() {
    let rig = Rig::with(Setup { plugins: "config-update", no_host: true, ..Setup::default() }).await;
    let ((proxy, heads), port) = (start_proxy(&rig).await, rig.cluster.address().port());
    // 0.0.0.0 leads to this machine, and is not exempt as loopback is.
    let kubeconfig = |host: &str, own_proxy: Option<String>| {
        let mut config: Value = yaml::one(std::fs::read(rig.cluster.kubeconfig()).unwrap()).unwrap();
        let cluster = &mut config["clusters"][0]["cluster"];
        (cluster["server"], cluster["tls-server-name"]) = (format!("https://{host}:{port}").into(), "127.0.0.1".into());
        own_proxy.into_iter().for_each(|url| cluster["proxy-url"] = url.into());
        rig.write("proxied", config.to_string())
    };
    let (url, with_port) = (format!("http://me:p%40ss@{proxy}"), format!("0.0.0.0:{port}"));
    for (host, own_proxy, variable, no_proxy, is_proxied) in [
        ("0.0.0.0", None, url.as_str(), "", true),
        ("0.0.0.0", None, proxy.as_str(), "example.com, ,.svc,0.0.0.0:1,", true),
        ("0.0.0.0", None, &url, "example.com,0.0.0.0/8", false),
        ("0.0.0.0", None, &url, &with_port, false),
        ("0.0.0.0", None, &url, "*", false),
        ("127.0.0.1", None, &url, "", false),
        ("127.0.0.1", Some(url.clone()), "", "*", true),
    ] {
        let file = kubeconfig(host, own_proxy);
        let mut kubectl = Command::new(rig.cluster.kubectl().unwrap());
        kubectl.args(["get", "--raw", "/version"]);
        for mut command in [kubectl, phasegate(&["plugin", "list"])] {
            command.args(["--kubeconfig", &file]).env("HTTPS_PROXY", variable).env("NO_PROXY", no_proxy);
            command.env_remove("https_proxy").env_remove("no_proxy");
            let case = format!("{command:?}");
            run(command, "").await.ok();
            let heads = std::mem::take(&mut *heads.lock());
            assert_eq!(!heads.is_empty(), is_proxied, "{case}");
            assert!(variable == proxy || heads.iter().all(|head| head.contains("Basic bWU6cEBzcw==")), "{heads:?}");
        }
    }

    rig.start_host_as(kubeconfig("127.0.0.1", Some(url)).as_ref(), &[]).await;
    rig.wait_for_plugins().await;
    assert!(!heads.lock().is_empty());
}
