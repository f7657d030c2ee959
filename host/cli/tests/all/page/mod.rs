//! `phasegate ui`.

mod browser;

use phasegate_testbed::Process;

use crate::harness::{Rig, eventually};

/// The running command, its address and its token.
async fn serve(rig: &Rig, name: &str) -> (Process, String, String) {
    let process = rig.spawn(name, &["ui", "--listen", "127.0.0.1:0"]);
    let (address, token) = address_of(&process).await;
    (process, address, token)
}

/// With its token.
pub async fn address_of(process: &Process) -> (String, String) {
    let printed = async || {
        let log = process.log();
        let (address, token) = log.lines().find_map(|line| line.strip_prefix("Open "))?.split_once("/#token=")?;
        Some((address.to_owned(), token.to_owned()))
    };
    eventually("the page's address", printed).await
}

#[tokio::test]
async fn only_this_runs_token_from_the_pages_own_origin_gets_an_answer() {
    let rig = Rig::with(crate::harness::Setup { plugins: "none", no_host: true, ..Default::default() }).await;
    assert!(rig.phasegate(&["ui", "--listen", "0.0.0.0:0"]).await.failed().contains("not a loopback address"));
    let ((_first, address, token), (_second, _, other_token)) = (serve(&rig, "ui").await, serve(&rig, "other").await);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let status = async |method: &str, path: &str, token: &str, header: (&str, &str)| {
        let request = client.request(method.parse().unwrap(), format!("{address}{path}")).bearer_auth(token);
        request.header(header.0, header.1).send().await.unwrap().status().as_u16()
    };
    let own = ("origin", address.as_str());
    assert_eq!(status("GET", "/api/overview", &token, own).await, 200);
    for (method, path) in
        [("GET", "/api/overview"), ("GET", "/api/nodes"), ("POST", "/api/prepare"), ("POST", "/api/plan")]
    {
        assert_eq!(status(method, path, &other_token, own).await, 401, "{path}");
        assert_eq!(status(method, path, "", ("cookie", &format!("token={token}"))).await, 401, "{path}");
        assert_eq!(status(method, path, &token, ("origin", "http://example.com")).await, 403, "{path}");
        assert_eq!(status(method, path, &token, ("host", "example.com")).await, 403, "{path}");
    }
    assert_eq!(status("GET", "/", "", ("host", "example.com")).await, 403);
    assert_eq!(status("GET", "/../Cargo.toml", &token, own).await, 404);
}
