//! `plugin push` through a real registry, and with signatures from the real cosign.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod token_service;
mod tools;

use crate::harness::{phasegate, run};

#[tokio::test]
async fn the_dev_registry_says_why_it_cannot_start() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (listen, cause) in [
        ("127.0.0.1:0", "apt install docker-registry"),
        ("127.0.0.2:0", "listens only on 127.0.0.1"),
        (&taken.local_addr().unwrap().to_string(), "cannot listen on"),
    ] {
        let mut command = phasegate(&["dev", "registry", "--listen", listen]);
        command.env("PATH", "");
        let error = run(command, "").await.failed();
        assert!(error.contains(cause), "{error}");
    }
}
