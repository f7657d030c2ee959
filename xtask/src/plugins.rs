//! `cargo xtask plugins`: the generated files that are checked in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use phasegate_toolchain::{PINNED_RUST, WASM_TARGET, WasmRust, append_section, build_plugin, cargo};
use serde_json::Value;

use crate::workspace;

const COMPONENTS: &str = "plugins/bundle/components";
const CRDS: &str = "crds";
/// Holds a bundled plugin's name. A copy may have any name, and a user's own plugin may have a bundled one, so an upgrade
/// goes by this section.
const BUNDLED_SECTION: &str = "phasegate:bundled";

#[derive(clap::Args)]
pub struct Args {
    /// The plugins to build [default: all, and the host's own CRDs]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Write nothing, and fail if the files differ from a rebuild
    #[arg(long)]
    check: bool,
}

type Files = BTreeMap<PathBuf, Vec<u8>>;

pub fn run(args: Args) -> Result<()> {
    let files = generate(&args.names)?;
    let mut outdated: Vec<PathBuf> =
        files.iter().filter(|(path, new)| !fs::read(path).is_ok_and(|old| old == **new)).map(|f| f.0.clone()).collect();
    if args.names.is_empty() {
        let present = [COMPONENTS, CRDS].into_iter().flat_map(entries);
        outdated.extend(present.filter(|path| !files.contains_key(path)));
    }
    if args.check {
        let list: String = outdated.iter().map(|path| format!("\n  {}", path.display())).collect();
        ensure!(outdated.is_empty(), "these files differ from a rebuild; run `cargo xtask plugins`:{list}");
        return Ok(());
    }
    [COMPONENTS, CRDS].into_iter().try_for_each(fs::create_dir_all)?;
    outdated.iter().try_for_each(|path| {
        let written = files.get(path).map_or_else(|| fs::remove_file(path), |content| fs::write(path, content));
        written.with_context(|| format!("cannot update {}", path.display()))
    })
}

/// Lints every plugin of the workspace, and with them the SDK's bindings, which a native build leaves out.
pub fn clippy() -> Result<()> {
    let metadata = workspace::metadata()?;
    let is_plugin = |package: &&Value| {
        let mut kinds =
            package["targets"].as_array().into_iter().flatten().filter_map(|target| target["kind"].as_array());
        kinds.any(|kinds| kinds.contains(&"cdylib".into()))
    };
    let plugins = metadata["packages"].as_array().into_iter().flatten().filter(is_plugin);
    let packages: Vec<_> = plugins.filter_map(|it| it["name"].as_str()).flat_map(|name| ["--package", name]).collect();
    let target_dir = Path::new(metadata["target_directory"].as_str().context("no target folder")?).join("plugins");

    let mut clippy = WasmRust::pinned()?.clippy().with_context(|| format!("Rust {PINNED_RUST} has no clippy here"))?;
    clippy.args(["clippy", "--lib", "--profile=plugin", "--target", WASM_TARGET, "--target-dir"]).arg(target_dir);
    clippy.args(&packages);
    ensure!(clippy.args(["--", "--deny=warnings"]).status()?.success(), "clippy found faults");

    // Apart from the host, their tests see the contract's types as any author's do.
    let mut check = cargo();
    ensure!(
        check.args(["check", "--quiet", "--tests"]).args(&packages).status()?.success(),
        "a plugin's tests do not compile"
    );
    Ok(())
}

/// The bundled crates by name. A plugin is told from a library by its default configuration.
fn bundled() -> BTreeMap<String, PathBuf> {
    let is_plugin = |dir: &PathBuf| dir.join("config.yaml").exists() && dir.join("Cargo.toml").exists();
    let dirs = entries("plugins").flat_map(entries).filter(is_plugin);
    dirs.filter_map(|dir| Some((dir.file_name()?.to_str()?.to_owned(), dir))).collect()
}

fn generate(names: &[String]) -> Result<Files> {
    let mut plugins = bundled();
    for name in names {
        let known = plugins.keys().cloned().collect::<Vec<_>>().join(", ");
        ensure!(
            plugins.contains_key(name),
            "no folder plugins/FAMILY/{name} has a Cargo.toml and a config.yaml; the plugins are {known}"
        );
    }
    plugins.retain(|name, _| names.is_empty() || names.contains(name));

    let (rust, mut files, mut crds) = (WasmRust::pinned()?, Files::new(), Vec::new());
    for (name, dir) in plugins {
        let mut plugin = build_plugin(&dir.join("Cargo.toml"), &rust)?;
        append_section(&mut plugin.component, BUNDLED_SECTION, name.as_bytes());
        let packed = zstd::bulk::compress(&plugin.component, 19)?;
        println!("{name:<16}{:>5} kB, compressed {:>4} kB", plugin.component.len() / 1000, packed.len() / 1000);
        files.insert(Path::new(COMPONENTS).join(format!("{name}.wasm.zst")), packed);
        crds.extend(plugin.crds);
    }
    if names.is_empty() {
        let printed = Command::new(workspace::build(workspace::HOST_CRDS)?).output()?;
        crds.extend(serde_json::from_slice::<Vec<Value>>(&printed.stdout).context("cannot read the host's CRDs")?);
    }
    for mut crd in crds {
        crd.sort_all_objects();
        let name = crd["metadata"]["name"].as_str().context("a CRD has no name")?;
        let yaml = format!("# Generated by `cargo xtask plugins`.\n{}", serde_saphyr::to_string(&crd)?);
        files.insert(Path::new(CRDS).join(format!("{name}.yaml")), yaml.into());
    }
    Ok(files)
}

fn entries(dir: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}
