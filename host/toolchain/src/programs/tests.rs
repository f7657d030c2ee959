use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::download::ETCD_VERSION;
use super::*;

/// Serves these files on loopback, laid out as the official sites are.
fn serve(files: Vec<(String, Vec<u8>)>) -> Releases {
    let files: HashMap<_, _> = files.into_iter().collect();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(|line| line.unwrap()).take_while(|l| !l.is_empty()).collect();
            let file = files.get(head[0].split(' ').nth(1).unwrap());
            let (code, body) = file.map_or((404, &[][..]), |body| (200, body));
            write!(stream, "HTTP/1.1 {code} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len()).unwrap();
            stream.write_all(body).unwrap();
        }
    });
    Releases {
        kubernetes: format!("{base}/k8s"),
        etcd: format!("{base}/etcd"),
        os: "linux",
        arch: "arm64",
        proxy: None,
    }
}

fn sources(dir: &Path, releases: Releases) -> Sources<impl Fn() -> Result<PathBuf>> {
    let cache = dir.join("cache");
    let (assets, search_path) = (dir.join("assets").into(), dir.join("bin").into());
    Sources { assets, search_path, cache: move || Ok(cache.clone()), releases }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn api_server(served: &str, summed: &str) -> Vec<(String, Vec<u8>)> {
    let path = format!("/k8s/v{KUBERNETES_VERSION}/bin/linux/arm64/kube-apiserver");
    vec![(format!("{path}.sha256"), sha256(summed.as_bytes()).into()), (path, served.into())]
}

fn executable(path: PathBuf) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, "").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn the_assets_folder_comes_before_the_search_path() {
    let dir = tempfile::tempdir().unwrap();
    let sources = sources(dir.path(), serve(vec![]));
    let on_path = executable(dir.path().join("bin/etcd"));
    assert_eq!(sources.find(Program::Etcd).unwrap(), on_path);
    let in_assets = executable(dir.path().join("assets/etcd"));
    assert_eq!(sources.find(Program::Etcd).unwrap(), in_assets);
}

#[test]
fn an_official_release_is_downloaded_once() {
    let dir = tempfile::tempdir().unwrap();
    let path = sources(dir.path(), serve(api_server("server", "server"))).find(Program::ApiServer).unwrap();
    assert!(cache::is_executable(&path) && path.starts_with(dir.path().join("cache")));
    assert_eq!(fs::read(&path).unwrap(), b"server");
    assert_eq!(sources(dir.path(), serve(vec![])).find(Program::ApiServer).unwrap(), path);
}

#[test]
fn etcd_is_taken_out_of_its_archive() {
    let release = format!("etcd-v{ETCD_VERSION}-linux-arm64");
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for name in ["etcdctl", "etcd"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(name.len() as u64);
        archive.append_data(&mut header, format!("{release}/{name}"), name.as_bytes()).unwrap();
    }
    let archive = archive.into_inner().unwrap().finish().unwrap();
    let sums = format!("{}  another.zip\n{}  {release}.tar.gz\n", sha256(b"another"), sha256(&archive));
    let releases = serve(vec![
        (format!("/etcd/v{ETCD_VERSION}/SHA256SUMS"), sums.into()),
        (format!("/etcd/v{ETCD_VERSION}/{release}.tar.gz"), archive),
    ]);
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(fs::read(sources(dir.path(), releases).find(Program::Etcd).unwrap()).unwrap(), b"etcd");
}

#[test]
fn a_download_with_the_wrong_checksum_is_not_kept() {
    let dir = tempfile::tempdir().unwrap();
    let error = sources(dir.path(), serve(api_server("damaged", "server"))).find(Program::ApiServer).unwrap_err();
    assert!(error.to_string().contains(&format!("its SHA-256 is {}", sha256(b"damaged"))), "{error}");
    let path = sources(dir.path(), serve(api_server("server", "server"))).find(Program::ApiServer).unwrap();
    assert_eq!(fs::read(path).unwrap(), b"server");
}

#[test]
fn when_nothing_works_one_message_lists_the_attempts_and_says_what_to_install() {
    let dir = tempfile::tempdir().unwrap();
    let message = sources(dir.path(), serve(vec![])).find(Program::Etcd).unwrap_err().in_full();
    let expected = ["install etcd", "KUBEBUILDER_ASSETS", "micromamba, mamba and conda", "404", "Install micromamba"];
    assert_eq!(message.lines().count(), expected.len(), "{message}");
    assert!(message.lines().zip(expected).all(|(line, words)| line.contains(words)), "{message}");
}
