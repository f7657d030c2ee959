//! A real image registry on loopback, over plain HTTP.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};

use crate::image::{blob_path, read_index};
use crate::{Image, Port, Process, Scratch};

/// [`Registry::USER`] and the bcrypt hash of [`Registry::PASSWORD`].
const HTPASSWD: &str = "tester:$2y$04$qPdZ6eFj8vmIxQ88EioFBufZvLPTzcc/1xIS8E12PGDF.YhEFflNi";

const NOT_INSTALLED: &str = "neither docker-registry nor registry is on PATH. On Debian or Ubuntu, run \
    `sudo apt install docker-registry`. Elsewhere, put the program `registry` of CNCF Distribution on PATH";

pub struct Registry {
    server: Process,
    port: Port,
    client: reqwest::Client,
    dir: Scratch,
}

impl Registry {
    pub const USER: &str = "tester";
    pub const PASSWORD: &str = "correct-horse";

    pub async fn start() -> Result<Self> {
        Self::start_on(Port::reserve()?).await
    }

    pub async fn start_on(port: Port) -> Result<Self> {
        Self::start_with(port, false, json!({})).await
    }

    /// Starts a registry that requires [`Self::USER`] and [`Self::PASSWORD`].
    pub async fn start_with_password() -> Result<Self> {
        Self::start_with(Port::reserve()?, true, json!({})).await
    }

    /// Starts a second server on this one's images. `config` is merged into its configuration, and may name
    /// `server.crt` and `server.key`, which [`authority`](Self::authority) has signed.
    pub async fn twin(&self, mut config: serde_json::Value) -> Result<Self> {
        config["storage"]["filesystem"]["rootdirectory"] = json!(self.dir.path().join("storage"));
        Self::start_with(Port::reserve()?, false, config).await
    }

    /// As PEM.
    pub fn authority(&self) -> Result<String> {
        Ok(fs::read_to_string(self.dir.path().join("ca.crt"))?)
    }

    async fn start_with(port: Port, password: bool, changes: serde_json::Value) -> Result<Self> {
        let program = ["docker-registry", "registry"].into_iter().find_map(phasegate_toolchain::on_path);
        let program = program.context(NOT_INSTALLED)?;
        let dir = Scratch::new()?;
        let mut config = json!({
            "version": "0.1",
            "log": {"level": "warn"},
            "storage": {"filesystem": {"rootdirectory": dir.path().join("storage")}, "delete": {"enabled": true}},
            "http": {"addr": port.to_string()},
        });
        if password {
            fs::write(dir.path().join("htpasswd"), HTPASSWD)?;
            config["auth"] = json!({"htpasswd": {"realm": "testbed", "path": dir.path().join("htpasswd")}});
        }
        json_patch::merge(&mut config, &changes);
        crate::credentials::Credentials::create(dir.path())?;
        fs::write(dir.path().join("config.yaml"), format!("{config:#}"))?;
        let mut command = Command::new(program);
        command.arg("serve").arg(dir.path().join("config.yaml")).current_dir(dir.path()).env_clear();
        let mut server = Process::spawn("docker-registry", &mut command, dir.path().join("registry.log"))?;
        server.wait_for_port(&port).await?;
        phasegate_cluster::use_ring();
        Ok(Self { server, port, client: reqwest::Client::builder().no_proxy().build()?, dir })
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// An error, with the end of the log, if the server has exited.
    pub fn check_running(&mut self) -> Result<()> {
        self.server.check_running()
    }

    /// The registry's log, which has a line for each request.
    pub fn log(&self) -> String {
        self.server.log()
    }

    /// The `.dockerconfigjson` of a pull secret for this registry.
    pub fn docker_config(&self) -> String {
        let auth = BASE64_STANDARD.encode(format!("{}:{}", Self::USER, Self::PASSWORD));
        json!({"auths": {self.address().to_string(): {"auth": auth}}}).to_string()
    }

    /// Pushes as `name`, which is `repository:tag`.
    pub async fn push(&self, name: &str, image: &Image) -> Result<Pushed> {
        let layout = tempfile::tempdir_in(self.dir.path())?;
        image.write_layout(layout.path(), "latest")?;
        self.push_layout(name, layout.path()).await
    }

    /// Pushes the first image or index of an OCI layout folder as `name`, which is `repository:tag`.
    pub async fn push_layout(&self, name: &str, layout: &Path) -> Result<Pushed> {
        let (repository, tag) = name.rsplit_once(':').with_context(|| format!("{name} has no tag"))?;
        let index = read_index(layout)?;
        let descriptor = index.first().context("the layout holds no image")?;
        self.push_manifest(&format!("http://{}/v2/{repository}", self.port), layout, descriptor, tag).await?;
        Ok(Pushed { reference: format!("{}/{name}", self.port), digest: text(descriptor, "digest")?.into() })
    }

    async fn push_manifest(&self, base: &str, layout: &Path, descriptor: &Value, reference: &str) -> Result<()> {
        let content = fs::read(blob_path(layout, text(descriptor, "digest")?))?;
        let manifest: Value = serde_json::from_slice(&content)?;
        let listed = |key| manifest[key].as_array().into_iter().flatten();
        for member in listed("manifests") {
            Box::pin(self.push_manifest(base, layout, member, text(member, "digest")?)).await?;
        }
        for blob in listed("layers").chain(manifest.get("config")) {
            let digest = text(blob, "digest")?;
            let upload = send(self.client.post(format!("{base}/blobs/uploads/"))).await?;
            let mut url = upload.url().join(upload.headers().get(LOCATION).context("no upload address")?.to_str()?)?;
            url.query_pairs_mut().append_pair("digest", digest);
            send(self.client.put(url).body(fs::read(blob_path(layout, digest))?)).await?;
        }
        let put = self.client.put(format!("{base}/manifests/{reference}"));
        send(put.header(CONTENT_TYPE, text(descriptor, "mediaType")?).body(content)).await.map(drop)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pushed {
    /// `127.0.0.1:PORT/repository:tag`.
    pub reference: String,
    /// The digest of the manifest.
    pub digest: String,
}

async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.basic_auth(Registry::USER, Some(Registry::PASSWORD)).send().await?;
    let status = response.status();
    ensure!(status.is_success(), "the registry answered {status}: {}", response.text().await?);
    Ok(response)
}

fn text<'a>(descriptor: &'a Value, key: &str) -> Result<&'a str> {
    descriptor[key].as_str().with_context(|| format!("a descriptor has no {key}"))
}
