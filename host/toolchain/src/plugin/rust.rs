//! Builds a plugin crate into a component.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;

use wit_component::ComponentEncoder;

use super::built::BuiltPlugin;
use crate::cargo::{Metadata, Target, cargo, compile};
use crate::{Error, Result, WASI_TARGET, WASM_TARGET, WasmRust, cache, output_of};

/// The example that prints a kind's CRDs has this name or this path. The path lets each plugin of a
/// workspace give its example a name of its own, since cargo builds all examples into one folder.
const CRDS_EXAMPLE: &str = "crds";
const CRDS_EXAMPLE_PATH: &str = "examples/crds.rs";
/// The build settings for a workspace without a `plugin` profile.
/// A plugin travels in a ConfigMap, so size comes first.
const PROFILE: &[&str] =
    &["inherits='release'", "opt-level='s'", "lto=true", "codegen-units=1", "panic='abort'", "strip=true"];

/// Builds the crate whose `Cargo.toml` is `manifest`, under `plugins` in its target folder.
///
/// A crate that asks for WASI is built by the active Rust instead of `rust`. The compiler's messages go to stderr.
/// Calls for one target folder take turns.
pub fn build_plugin(manifest: &Path, rust: &WasmRust) -> Result<BuiltPlugin> {
    let manifest = &manifest.canonicalize().map_err(Error::io("read", manifest))?;
    let problem = |problem: String| Error::Plugin { manifest: manifest.clone(), problem };

    let metadata =
        output_of(subcommand(&mut rust.cargo(), "metadata", manifest).args(["--no-deps", "--format-version=1"]))?;
    let metadata: Metadata = serde_json::from_str(&metadata).map_err(|error| problem(error.to_string()))?;
    let package = metadata.packages.iter().find(|package| &package.manifest_path == manifest);
    let package = package.ok_or_else(|| problem("this is a workspace; name the plugin's own folder".into()))?;
    let library = package.targets.iter().find(|target| target.is("cdylib"));
    let library = library.ok_or_else(|| problem(r#"a plugin needs crate-type = ["cdylib"] under [lib]"#.into()))?;

    let (rust, target) = match &package.metadata["phasegate"]["target"] {
        chosen if chosen.is_null() || chosen == WASM_TARGET => (rust.clone(), WASM_TARGET),
        chosen if chosen == WASI_TARGET => (WasmRust::for_wasi()?, WASI_TARGET),
        other => {
            let choices = format!("{WASM_TARGET:?} or {WASI_TARGET:?}");
            return Err(problem(format!("target under [package.metadata.phasegate] is {choices}, not {other}")));
        }
    };

    // Projects that share a target folder may overwrite each other's example, so the lock lasts until it has run.
    let target_dir = metadata.target_directory.join("plugins");
    let _lock = cache::lock(&target_dir.join("build.lock"))?;

    let mut build = rust.cargo();
    subcommand(&mut build, "build", manifest).args(["--lib", "--profile=plugin", "--target", target]);
    build.arg("--target-dir").arg(&target_dir);
    if !read(&metadata.workspace_root.join("Cargo.toml")).map(|text| declares_profile(&text))? {
        build.args(PROFILE.iter().map(|setting| format!("--config=profile.plugin.{setting}")));
    }
    let files = compile(&mut build, &library.name)?;
    let module = files.iter().find(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    let module = read(module.ok_or_else(|| problem("cargo made no Wasm module".into()))?)?;
    // The linker for WASI makes a component by itself.
    let mut built =
        BuiltPlugin::new(if target == WASI_TARGET { module } else { componentize(&module).map_err(problem)? });

    let mut examples = package.targets.iter().filter(|target| target.is("example"));
    let printer = examples.find(|target| target.name == CRDS_EXAMPLE || target.src_path.ends_with(CRDS_EXAMPLE_PATH));
    if let Some(Target { name, .. }) = printer {
        let example = compile(subcommand(&mut cargo(), "build", manifest).args(["--example", name]), name)?;
        let example: &PathBuf = example.first().ok_or_else(|| problem("cargo did not build the example".into()))?;
        built
            .add_crds(&output_of(&mut Command::new(example))?)
            .map_err(|error| problem(format!("examples/crds.rs must print a JSON array of CRDs: {error}")))?;
    }
    Ok(built)
}

fn subcommand<'a>(cargo: &'a mut Command, verb: &str, manifest: &Path) -> &'a mut Command {
    cargo.arg(verb).arg("--manifest-path").arg(manifest).current_dir(manifest.parent().unwrap_or(manifest));
    cargo.args((!std::io::stderr().is_terminal()).then_some("--quiet"))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(Error::io("read", path))
}

fn declares_profile(manifest: &[u8]) -> bool {
    String::from_utf8_lossy(manifest).lines().any(|line| line.trim_start().starts_with("[profile.plugin]"))
}

fn componentize(module: &[u8]) -> std::result::Result<Vec<u8>, String> {
    // wit-bindgen leaves a world's types in a section of this name.
    if !module.windows(b"component-type".len()).any(|window| window == b"component-type") {
        return Err("the crate exports nothing; add export_guard!, export_job! or export_node_job!".into());
    }
    let mut encoder = ComponentEncoder::default();
    let encoded = encoder.validate(true).module(module).and_then(|encoder| encoder.encode());
    encoded.map_err(|error| format!("the module cannot be made a component: {error:#}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_without_exports_is_told_which_macro_it_lacks() {
        assert!(componentize(b"\0asm\x01\0\0\0").unwrap_err().contains("export_guard!"));
    }
}
