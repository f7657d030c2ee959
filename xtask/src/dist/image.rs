//! The images as OCI layouts. Each has one binary, the shared libraries that it loads, and root certificates.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::VERSION;
use super::tree::{self, Tree};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";
/// Where distributions keep their root certificates.
const CERTIFICATE_SOURCES: [&str; 3] = [CERTIFICATES, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

pub fn host(binary: &Path) -> Result<Tree> {
    layout("phasegate", architecture()?, &root_file_system("phasegate", binary)?)
}

pub fn agent(binary: &Path) -> Result<Tree> {
    let mut root = root_file_system("phasegate-agent", binary)?;
    // The link keeps `phasegate agent …` working as a container's command, and in `kubectl exec`.
    root.link("usr/local/bin/phasegate", "phasegate-agent");
    layout("phasegate-agent", architecture()?, &root)
}

/// `name` is the name of both the image and the binary that it starts.
fn layout(name: &str, architecture: &str, root: &Tree) -> Result<Tree> {
    let layer = root.tar("")?;
    let config = json!({
        "os": "linux",
        "architecture": architecture,
        "config": {
            "Entrypoint": [format!("/usr/local/bin/{name}")],
            "User": "65532:65532",
            "Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"],
            "Labels": {"org.opencontainers.image.version": VERSION, "org.opencontainers.image.licenses": "Apache-2.0"},
        },
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", tree::sha256(&layer))]},
    });

    let mut layout = Tree::default();
    let mut blob = |media_type: &str, bytes: Vec<u8>| add_blob(&mut layout, media_type, bytes);
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": blob("application/vnd.oci.image.config.v1+json", config.to_string().into()),
        "layers": [blob("application/vnd.oci.image.layer.v1.tar+gzip", tree::gzip(&layer)?)],
    });
    let entry = blob(MANIFEST, manifest.to_string().into());
    Ok(with_root(layout, name, entry))
}

/// One layout in which an index leads each architecture to its own image.
pub fn join(name: &str, images: impl IntoIterator<Item = Tree>) -> Result<Tree> {
    let (mut joined, mut entries) = (Tree::default(), Vec::<Value>::new());
    for image in images {
        let document = |path: &str| Ok::<Value, anyhow::Error>(serde_json::from_slice(image.read(path)?)?);
        let blob = |entry: &Value| {
            document(&format!("blobs/{}", entry["digest"].as_str().unwrap_or_default().replace(':', "/")))
        };
        let entry = document("index.json")?["manifests"][0].take();
        let config = blob(&blob(&entry)?["config"])?;
        let platform = json!({"os": config["os"], "architecture": config["architecture"]});
        if entries.iter().any(|other| other["platform"] == platform) {
            bail!("two of the images are for {}", config["architecture"]);
        }
        entries.push(
            json!({"mediaType": MANIFEST, "digest": entry["digest"], "size": entry["size"], "platform": platform}),
        );
        joined.merge(image);
    }
    let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries});
    let entry = add_blob(&mut joined, INDEX, index.to_string().into());
    Ok(with_root(joined, name, entry))
}

fn add_blob(layout: &mut Tree, media_type: &str, bytes: Vec<u8>) -> Value {
    let (hash, size) = (tree::sha256(&bytes), bytes.len());
    layout.file(&format!("blobs/sha256/{hash}"), bytes);
    json!({"mediaType": media_type, "digest": format!("sha256:{hash}"), "size": size})
}

/// Makes `entry` what the layout's one tag names.
fn with_root(mut layout: Tree, name: &str, mut entry: Value) -> Tree {
    entry["annotations"] = json!({
        "org.opencontainers.image.ref.name": VERSION,
        // The name that `ctr images import` gives it, and the default of `phasegate install`.
        "io.containerd.image.name": format!("localhost/{name}:{VERSION}"),
    });
    layout.file("index.json", json!({"schemaVersion": 2, "manifests": [entry]}).to_string());
    layout.file("oci-layout", json!({"imageLayoutVersion": "1.0.0"}).to_string());
    layout
}

fn root_file_system(name: &str, binary: &Path) -> Result<Tree> {
    let mut root = Tree::default();
    root.copy(format!("usr/local/bin/{name}"), binary)?;
    for library in libraries(binary)? {
        root.copy(library.strip_prefix("/")?, &library)?;
    }
    let certificates = CERTIFICATE_SOURCES.iter().map(Path::new).find(|path| path.is_file());
    root.copy(
        &CERTIFICATES[1..],
        certificates.context("this machine has no root certificates; install ca-certificates")?,
    )?;
    root.file("etc/passwd", "root:x:0:0::/root:/sbin/nologin\nphasegate:x:65532:65532::/tmp:/sbin/nologin\n");
    root.file("etc/group", "root:x:0:\nphasegate:x:65532:\n");
    root.copy("usr/share/licenses/phasegate/LICENSE", Path::new("LICENSE"))?;
    Ok(root)
}

/// The shared libraries that a binary loads, the loader among them. A static binary has none.
fn libraries(binary: &Path) -> Result<Vec<PathBuf>> {
    let output = Command::new("ldd").arg(binary).env_remove("LD_LIBRARY_PATH").output().context("cannot run ldd")?;
    let listing = String::from_utf8_lossy(&output.stdout);
    if let Some(line) = listing.lines().find(|line| line.contains("not found")) {
        bail!("{} needs a library that this machine lacks: {}", binary.display(), line.trim());
    }
    Ok(listing.split_whitespace().filter(|word| word.starts_with('/')).map(PathBuf::from).collect())
}

fn architecture() -> Result<&'static str> {
    Ok(match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        same @ ("riscv64" | "s390x") => same,
        other => bail!("the plugin compiler does not run on {other}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_joined_index_leads_each_architecture_to_its_own_image_once() {
        let image = |architecture| {
            let mut root = Tree::default();
            root.file("built-for", architecture);
            Tree::untar(&layout("app", architecture, &root).unwrap().tar("").unwrap()).unwrap()
        };
        let joined = join("app", [image("amd64"), image("arm64")]).unwrap();
        let read = |path: &str| serde_json::from_slice::<Value>(joined.read(path).unwrap()).unwrap();
        let blob = |entry: &Value| read(&format!("blobs/{}", entry["digest"].as_str().unwrap().replace(':', "/")));
        let index = blob(&read("index.json")["manifests"][0]);
        for (at, architecture) in ["amd64", "arm64"].into_iter().enumerate() {
            let entry = &index["manifests"][at];
            assert_eq!(
                [&entry["platform"], &blob(&blob(entry)["config"])].map(|it| &it["architecture"]),
                [architecture; 2]
            );
        }
        assert!(join("app", [image("amd64"), image("amd64")]).is_err());
    }
}
