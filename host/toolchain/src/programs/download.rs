//! Downloads the official releases of Kubernetes and etcd, and checks their published checksums.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::TlsConfig;

use crate::{Error, KUBERNETES_VERSION, Program, Result};

pub(crate) const ETCD_VERSION: &str = "3.6.5";
/// The most that a download may have, which is several times the largest of these programs.
const MAX_BYTES: u64 = 1 << 30;

/// Where releases are, and which platform's to take.
pub(crate) struct Releases {
    pub kubernetes: String,
    pub etcd: String,
    pub os: &'static str,
    pub arch: &'static str,
    pub proxy: Option<ureq::Proxy>,
}

impl Releases {
    pub fn official() -> Self {
        Self {
            kubernetes: "https://dl.k8s.io/release".into(),
            etcd: "https://github.com/etcd-io/etcd/releases/download".into(),
            os: std::env::consts::OS,
            arch: match std::env::consts::ARCH {
                "x86_64" => "amd64",
                "aarch64" => "arm64",
                other => other,
            },
            proxy: ureq::Proxy::try_from_env(),
        }
    }

    pub fn version(program: Program) -> &'static str {
        if program == Program::Etcd { ETCD_VERSION } else { KUBERNETES_VERSION }
    }

    /// Creates `dir` with the program in it.
    pub fn download(&self, program: Program, dir: &Path) -> Result<()> {
        let (name, version, Self { os, arch, .. }) = (program.name(), Self::version(program), self);
        if *os != "linux" {
            let problem = format!("the cluster's servers are released for Linux, not for {os}");
            return Err(Error::Download { url: self.kubernetes.clone(), problem });
        }
        fs::create_dir_all(dir).map_err(Error::io("create", dir))?;
        let path = dir.join(name);
        if program == Program::Etcd {
            let (base, release) = (format!("{}/v{version}", self.etcd), format!("etcd-v{version}-{os}-{arch}"));
            let archive = self.fetch(&format!("{base}/{release}.tar.gz"), &format!("{base}/SHA256SUMS"), dir)?;
            unpack(archive, &Path::new(&release).join(name), &path).map_err(Error::io("unpack", path))
        } else {
            let url = format!("{}/v{version}/bin/{os}/{arch}/{name}", self.kubernetes);
            let file = self.fetch(&url, &format!("{url}.sha256"), dir)?;
            write_executable(file, &path).map_err(Error::io("write", path))
        }
    }

    /// A nameless file in `dir` with the content of `url`, which matches the checksum at `sums_url`.
    fn fetch(&self, url: &str, sums_url: &str, dir: &Path) -> Result<File> {
        let failed = |url: &str, problem: String| Error::Download { url: url.into(), problem };
        let sums = self.get(sums_url).and_then(|mut body| body.read_to_string());
        let sums = sums.map_err(|error| failed(sums_url, error.to_string()))?;
        let expected = checksum_of(url, &sums).ok_or_else(|| failed(sums_url, format!("no checksum for {url}")))?;

        eprintln!("Downloading {url}");
        let body = self.get(url).map_err(|error| failed(url, error.to_string()))?;
        let mut file = tempfile::tempfile_in(dir).map_err(Error::io("write to", dir))?;
        let actual = save(body.into_with_config().limit(MAX_BYTES).reader(), &mut file);
        let actual = actual.map_err(|error| failed(url, error.to_string()))?;
        if !actual.eq_ignore_ascii_case(expected) {
            return Err(failed(url, format!("its SHA-256 is {actual}, but the published one is {expected}")));
        }
        Ok(file)
    }

    fn get(&self, url: &str) -> std::result::Result<ureq::Body, ureq::Error> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but the rest of Phasegate uses it too")]
        let ring = rustls::crypto::ring::default_provider();
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(ring.into()).build())
            .proxy(self.proxy.clone())
            .timeout_connect(Some(Duration::from_secs(15)))
            .timeout_recv_body(Some(Duration::from_secs(30 * 60)))
            .timeout_global(Some(Duration::from_secs(31 * 60)));
        Ok(config.build().new_agent().get(url).call()?.into_body())
    }
}

/// `sums` is one bare checksum, or lines of a checksum and a file name.
fn checksum_of<'a>(url: &str, sums: &'a str) -> Option<&'a str> {
    let file = url.rsplit('/').next()?;
    sums.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|sum| sum.len() == 64 && words.next().is_none_or(|name| name == file))
    })
}

/// Copies `source` into `file`, rewinds the file, and returns the content's SHA-256.
fn save(mut source: impl Read, file: &mut File) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        let count = source.read(&mut buffer)?;
        if count == 0 {
            return file.rewind().map(|()| hex::encode(hasher.finalize()));
        }
        hasher.update(&buffer[..count]);
        file.write_all(&buffer[..count])?;
    }
}

fn unpack(archive: File, member: &Path, path: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let entry = entry?;
        if entry.path()? == member {
            return write_executable(entry.take(MAX_BYTES), path);
        }
    }
    Err(io::Error::other(format!("the archive has no {}", member.display())))
}

fn write_executable(mut content: impl Read, path: &Path) -> io::Result<()> {
    io::copy(&mut content, &mut File::options().write(true).create_new(true).mode(0o755).open(path)?).map(drop)
}
