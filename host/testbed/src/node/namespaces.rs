//! The namespaces of one node, and relays out of them.

use std::ffi::OsStr;
use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use tokio::net::TcpStream;

use crate::background::Background;
use crate::credentials::SERVICE_ADDRESS;
use crate::{Port, Process};

pub(super) const NODE_ADDRESS: &str = "10.244.0.1";
pub(super) const POD_RANGE: &str = "10.244.0.0/24";
pub(super) const BRIDGE: &str = "pods0";
/// A `PATH` that has the folders of `ip` and `mount`.
const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The first process. It hides the machine's own state, and then only reaps orphans.
const INIT: &str = r#"
set -e
for dir in /run /var/lib /var/log; do mount -t tmpfs tmpfs "$dir"; done
eval "$PREPARE"
mount --make-rshared /

# A kubelet would change these settings for the whole machine, so it is shown the values it wants.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

ip link set lo up
ip address add "$SERVICE_ADDRESS/32" dev lo
ip link add "$BRIDGE" type bridge
ip address add "$NODE_ADDRESS/24" dev "$BRIDGE"
ip link set "$BRIDGE" up

mkdir /run/containerd
ln -s "$PWD/containerd.sock" /run/containerd/containerd.sock
touch ready
while :; do sleep 86400 & wait; done
"#;

pub(super) struct Namespaces {
    relays: Mutex<Vec<Background>>,
    unshare: Process,
    dir: PathBuf,
}

impl Namespaces {
    /// `prepare` is a shell script that runs first, in `dir`, while mounts can still be moved.
    pub async fn create(dir: &Path, prepare: &str) -> Result<Self> {
        ensure!(rustix::process::geteuid().is_root(), "a real node needs root");
        let mut command = Command::new("unshare");
        command.args(["--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc", "sh", "-c", INIT]);
        command.current_dir(dir).env_clear().env("PATH", SEARCH_PATH).env("BRIDGE", BRIDGE);
        command.env("NODE_ADDRESS", NODE_ADDRESS).env("SERVICE_ADDRESS", SERVICE_ADDRESS).env("PREPARE", prepare);
        let mut unshare = Process::spawn("the node's first process", &mut command, dir.join("init.log"))?;
        unshare.wait_until(|| async { dir.join("ready").exists() }).await?;
        Ok(Self { relays: Mutex::default(), unshare, dir: dir.into() })
    }

    /// A command that runs inside these namespaces.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (mut command, target) = (Command::new("nsenter"), self.unshare.id());
        command.args([format!("--target={target}"), format!("--pid=/proc/{target}/ns/pid_for_children")]);
        command.args(["--net", "--mount", "--uts", "--ipc", "--wd", "--"]).arg(program);
        command.current_dir(&self.dir).env_clear().env("PATH", SEARCH_PATH);
        command
    }

    /// Where this machine finds a file of these namespaces.
    pub fn path(&self, inside: &str) -> PathBuf {
        format!("/proc/{}/root{inside}", self.unshare.id()).into()
    }

    /// Passes connections to `inside` on to `outside`, a server on this machine's loopback.
    pub fn relay(&self, inside: SocketAddr, outside: SocketAddr) -> Result<()> {
        let relay = self.relay_to(None, inside, outside)?;
        self.relays.lock().push(relay);
        Ok(())
    }

    /// Passes connections to `inside` on to `server`, on the loopback of `other` or else of this machine.
    /// Dropping the result ends them.
    pub fn relay_to(&self, other: Option<&Self>, inside: SocketAddr, server: SocketAddr) -> Result<Background> {
        ensure!(server.ip().is_loopback(), "{server} is not on loopback");
        let (network, other_network) = (self.network()?, other.map(Self::network).transpose()?);
        // A socket stays in the namespace of the thread that made it.
        let bind = std::thread::spawn(move || enter(&network).and_then(|()| TcpListener::bind(inside)));
        let listener = bind.join().map_err(|_| anyhow!("the binding thread panicked"))?;
        let listener = listener.with_context(|| format!("cannot listen on {inside} in the node"))?;
        forward(listener, other_network, server)
    }

    /// Passes connections to `port`, on this machine's loopback, on to a server at `inside`.
    pub fn publish(&self, inside: SocketAddr, port: &Port) -> Result<()> {
        let relay = forward(TcpListener::bind(port.address())?, Some(self.network()?), inside)?;
        self.relays.lock().push(relay);
        Ok(())
    }

    fn network(&self) -> std::io::Result<File> {
        File::open(format!("/proc/{}/ns/net", self.unshare.id()))
    }
}

/// `server` is in `network`, or else in this machine's.
fn forward(listener: TcpListener, network: Option<File>, server: SocketAddr) -> Result<Background> {
    listener.set_nonblocking(true)?;
    Background::spawn(async move {
        // The relay has this thread to itself.
        network.as_ref().map(enter).transpose()?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            tokio::spawn(pass_on(listener.accept().await?.0, server));
        }
    })
}

fn enter(network: &File) -> std::io::Result<()> {
    Ok(move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?)
}

async fn pass_on(mut client: TcpStream, to: SocketAddr) -> std::io::Result<()> {
    let mut server = TcpStream::connect(to).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
