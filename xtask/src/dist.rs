//! `cargo xtask dist`: the release archive and the OCI images.

mod image;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use phasegate_toolchain::{cargo, compile};

use self::tree::Tree;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Args {
    /// Package this `phasegate`, and the `phasegate-agent` beside it, instead of making a release build
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// The output of `dist` on a machine of another architecture. Its images join these, under one index
    #[arg(long, value_name = "DIR")]
    join: Vec<PathBuf>,
    /// Where to write, relative to the checkout
    #[arg(long, value_name = "DIR", default_value = "target/dist")]
    out: PathBuf,
}

pub fn run(Args { binary, join, out }: Args) -> Result<()> {
    let binary = binary.map_or_else(release_build, Ok)?;
    let binary = binary.canonicalize().with_context(|| format!("cannot read {}", binary.display()))?;
    let agent = binary.with_file_name("phasegate-agent");
    ensure!(agent.is_file(), "there is no {}; `cargo build --package phasegate` makes both binaries", agent.display());
    fs::create_dir_all(&out).with_context(|| format!("cannot make {}", out.display()))?;

    let release = format!("{VERSION}-{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    let name = format!("phasegate-{release}");
    let mut files = vec![(format!("{name}.tar.gz"), tree::gzip(&archive(&binary, &agent)?.tar(&name)?)?)];
    if cfg!(target_os = "linux") {
        for (name, image) in [("phasegate", image::host(&binary)?), ("phasegate-agent", image::agent(&agent)?)] {
            files.push((format!("{name}-{release}.oci.tar"), image.tar("")?));
            if !join.is_empty() {
                let others = join.iter().map(|folder| image_in(folder, name)).collect::<Result<Vec<_>>>()?;
                let joined = image::join(name, [image].into_iter().chain(others))?;
                files.push((format!("{name}-{VERSION}.oci.tar"), joined.tar("")?));
            }
        }
    }
    let sums: String = files.iter().map(|(name, bytes)| format!("{}  {name}\n", tree::sha256(bytes))).collect();
    for (name, bytes) in files.into_iter().chain([("SHA256SUMS".into(), sums.into_bytes())]) {
        let path = out.join(name);
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        println!("{}", path.display());
    }
    Ok(())
}

/// The one image of this name and version that a run of `dist` has left in a folder.
fn image_in(folder: &Path, name: &str) -> Result<Tree> {
    let start = format!("{name}-{VERSION}-linux-");
    let mut files = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?.flatten();
    let file =
        files.find(|it| it.file_name().to_str().is_some_and(|it| it.starts_with(&start) && it.ends_with(".oci.tar")));
    let path = file.with_context(|| format!("{} has no {start}ARCH.oci.tar", folder.display()))?.path();
    Tree::untar(&fs::read(&path)?).with_context(|| format!("cannot read {}", path.display()))
}

fn release_build() -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--release", "--locked", "--package", "phasegate"]);
    compile(&mut build, "phasegate")?.into_iter().next().context("cargo did not build phasegate")
}

fn archive(binary: &Path, agent: &Path) -> Result<Tree> {
    let mut tree = Tree::default();
    tree.copy("bin/phasegate", binary)?;
    tree.copy("bin/phasegate-agent", agent)?;
    // kubectl runs `kubectl-NAME` from PATH as `kubectl NAME`.
    tree.link("bin/kubectl-phasegate", "phasegate");
    for (shell, file) in [("bash", "phasegate.bash"), ("zsh", "_phasegate"), ("fish", "phasegate.fish")] {
        tree.file(&format!("completions/{file}"), output(Command::new(binary).args(["completions", shell]))?);
    }
    let scratch = tempfile::tempdir()?;
    output(Command::new(binary).args(["install", "--plugins", "all", "--chart"]).arg(scratch.path()))?;
    tree.copy("chart", scratch.path())?;
    tree.copy("components", Path::new("plugins/bundle/components"))?;
    for folder in ["gitops", "monitoring", "systemd"] {
        tree.copy(folder, &Path::new("deploy").join(folder))?;
    }
    tree.copy("LICENSE", Path::new("LICENSE"))?;
    Ok(tree)
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
