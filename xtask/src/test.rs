//! `cargo xtask test`: every test that this machine can run.
//!
//! A test that needs more than a cluster is `#[ignore]`d and sits in a module named after its tier.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};
use phasegate_toolchain::{Program, WasmRust, cargo, on_path};

use crate::workspace;

const NODE_PROGRAMS: &[&str] =
    &["containerd", "ctr", "runc", "docker-registry", "busybox", "unshare", "nsenter", "helm"];
const TOOLS: &[&str] = &["docker-registry", "helm", "oras", "cosign", "promtool", "lua", "npm", "python3"];

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Run every fault scenario instead of a seeded sample
    #[arg(long)]
    faults: bool,
    /// Fail, instead of leaving a tier out, if this machine lacks what the tier needs
    #[arg(long, value_name = "TIER", value_delimiter = ',')]
    require: Vec<Tier>,
    /// Arguments for the test programs, such as --nocapture
    #[arg(last = true)]
    more: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Tier {
    /// Tests on a real containerd and kubelet
    Root,
    /// Tests that run helm, oras, cosign and other projects' programs
    Tools,
    /// Tests on the CRDs and examples of KubeEdge, Kuscia and Kuperator
    Upstream,
}

impl Tier {
    const ALL: [Self; 3] = [Self::Root, Self::Tools, Self::Upstream];

    fn module(self) -> &'static str {
        match self {
            Self::Root => "root",
            Self::Tools => "tools",
            Self::Upstream => "upstream",
        }
    }

    /// What this machine lacks for the tier.
    fn lacks(self) -> Vec<&'static str> {
        let missing = |programs: &'static [&str]| programs.iter().copied().filter(|name| on_path(name).is_none());
        match self {
            Self::Root => {
                let is_root = std::fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0);
                (!is_root).then_some("root on Linux").into_iter().chain(missing(NODE_PROGRAMS)).collect()
            }
            Self::Tools => missing(TOOLS).collect(),
            Self::Upstream if std::env::var_os("PHASEGATE_UPSTREAM").is_some_and(|dir| Path::new(&dir).is_dir()) => {
                vec![]
            }
            Self::Upstream => vec!["a folder named by PHASEGATE_UPSTREAM"],
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (mut skips, mut notes) = (Vec::new(), String::new());
    for tier in Tier::ALL {
        let (name, lacks) = (tier.module(), tier.lacks().join(", "));
        if lacks.is_empty() {
            notes += &format!("Tier {name}: on\n");
        } else {
            ensure!(!args.require.contains(&tier), "the {name} tier is required, but this machine lacks {lacks}");
            notes += &format!("Tier {name}: LEFT OUT, as this machine lacks {lacks}\n");
            skips.push(format!("--skip={name}::"));
        }
    }
    eprint!("{notes}");

    // Installed here, a failure is one message instead of one in every test.
    workspace::install_cluster_programs()?;
    WasmRust::any()?;
    if Tier::Root.lacks().is_empty() {
        Program::Kubelet.find().and(Program::Scheduler.find())?;
    }

    let passes = |targets: &str, selection: &[String]| -> Result<bool> {
        let mut test = cargo();
        test.args(["test", "--workspace", "--no-fail-fast", targets, "--"]);
        test.args(selection).args(&args.filters).args(&args.more);
        Ok(test.envs(args.faults.then_some(("PHASEGATE_FAULTS", "all"))).status()?.success())
    };
    let documentation = passes("--doc", &[])?;
    let tests = passes("--tests", &[vec!["--include-ignored".into()], skips].concat())?;
    eprint!("{notes}");
    ensure!(documentation && tests, "some tests failed");
    Ok(())
}
