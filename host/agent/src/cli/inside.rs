//! How an agent in a pod runs the node's programs: it starts itself, changes root, and becomes the program.
//! So its image needs neither a shell nor `chroot`.

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::Host;

pub const NAME: &str = "inside";
/// Where programs are looked for on the node. The pod's own PATH says nothing about that.
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// As from a shell. The usual code of an error, 1, is how a sentinel or a check says "not needed".
const CANNOT_RUN: i32 = 127;

#[derive(clap::Args)]
pub struct Args {
    root: PathBuf,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// The node whose file system is mounted at `root`. Both binaries understand `agent inside`.
pub fn host(root: &Path) -> Host {
    Host::mounted_at(root, vec!["/proc/self/exe".into(), "agent".into(), NAME.into(), root.into(), "--".into()])
}

pub fn run(args: Args) -> ! {
    let Err(error) = enter(args);
    phasegate_process::fail(&error);
    std::process::exit(CANNOT_RUN)
}

fn enter(Args { root, command }: Args) -> Result<Infallible> {
    rustix::process::chroot(&root)
        .with_context(|| format!("cannot enter {}; the agent must be root", root.display()))?;
    let mut program = Command::new(&command[0]);
    // In a changed root, systemctl would otherwise ignore a restart and report success.
    program.args(&command[1..]).current_dir("/").env("PATH", PATH).env("SYSTEMD_IGNORE_CHROOT", "1");
    Err(program.exec()).with_context(|| format!("cannot run {} on the node", command[0].display()))
}
