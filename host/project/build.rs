//! Gathers the templates, and the SDKs' sources, which `plugin new` copies into each project because no SDK is in a
//! registry.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Relative to the workspace's root. They keep this layout, as the SDK finds the WIT files by it.
const CRATES: [&str; 2] = ["plugins/contract", "plugins/sdk"];
const OTHER_SOURCES: [&str; 2] = ["wit", "LICENSE"];
/// The other languages' SDKs are each in `plugins/sdk-LANGUAGE`.
const OTHER_LANGUAGES: [&str; 3] = ["go", "python", "typescript"];
/// The version of the contract that the SDKs speak.
const WIT: &str = "wit/0.2.0/plugin.wit";

/// Paths and their text.
type Files = Vec<(PathBuf, String)>;

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).unwrap_or_default());
    let (root, out) = (folder("CARGO_MANIFEST_DIR").join("../.."), folder("OUT_DIR"));
    let read = |path: &str| {
        println!("cargo::rerun-if-changed={}", root.join(path).display());
        fs::read_to_string(root.join(path))
    };
    let mut files = Files::new();
    let mut carry = |from: &str, to: &str| {
        println!("cargo::rerun-if-changed={}", root.join(from).display());
        gather(&root.join(from), Path::new(to), &mut files)
    };

    carry("host/project/templates", "templates")?;
    let crate_sources = CRATES.iter().flat_map(|dir| [format!("{dir}/Cargo.toml"), format!("{dir}/src")]);
    for source in crate_sources.chain(OTHER_SOURCES.map(String::from)) {
        carry(&source, &format!("sdk/rust/{source}"))?;
    }
    for language in OTHER_LANGUAGES {
        carry(&format!("plugins/sdk-{language}/sdk"), &format!("sdk/{language}"))?;
        carry(WIT, &format!("sdk/{language}/wit/plugin.wit"))?;
        carry("LICENSE", &format!("sdk/{language}/LICENSE"))?;
    }
    let manifests = CRATES.iter().map(|dir| read(&format!("{dir}/Cargo.toml"))).collect::<io::Result<String>>()?;
    files.push(("sdk/rust/Cargo.toml".into(), workspace(&read("Cargo.toml")?, &manifests)));
    files.sort();

    let mut list = String::new();
    for (path, text) in files {
        writeln!(list, "({path:?}, {text:?}),").map_err(io::Error::other)?;
    }
    fs::write(out.join("carried.rs"), format!("&[{list}]"))?;
    fs::write(out.join("sdk.lock"), lock_file(&read("Cargo.lock")?))
}

fn gather(from: &Path, to: &Path, files: &mut Files) -> io::Result<()> {
    if !from.is_dir() {
        files.push((to.into(), fs::read_to_string(from)?));
        return Ok(());
    }
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let is_hidden = name.starts_with('.') && !name.ends_with(".in");
        if !(is_hidden || name.ends_with("_test.go") || ["node_modules", "__pycache__"].contains(&name.as_str())) {
            gather(&from.join(&name), &to.join(&name), files)?;
        }
    }
    Ok(())
}

/// The root manifest, cut down to what the copied crates inherit from it.
fn workspace(root_manifest: &str, crate_manifests: &str) -> String {
    let mut kept = format!("[workspace]\nresolver = \"3\"\nmembers = {CRATES:?}\n");
    let mut section = "";
    for line in root_manifest.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            section = line;
        }
        let is_inherited = |name: &str| {
            crate_manifests.contains(&format!("\n{name}.workspace")) || crate_manifests.contains(&format!("\n{name} ="))
        };
        let is_needed = match section {
            "[workspace.dependencies]" => line == section || line.split(' ').next().is_some_and(is_inherited),
            _ => section.starts_with("[workspace."),
        };
        if is_needed {
            kept.extend([if line == section { "\n" } else { "" }, line, "\n"]);
        }
    }
    kept
}

/// The lock file, cut down to the SDK's dependencies, so that a project starts on versions that were tested.
fn lock_file(whole: &str) -> String {
    const SEPARATOR: &str = "[[package]]";
    let (header, packages) = whole.split_once(SEPARATOR).unwrap_or_default();
    let packages: Vec<&str> = packages.split(SEPARATOR).collect();
    let (mut kept, mut wanted) = (BTreeSet::new(), vec!["phasegate-sdk"]);
    while let Some(dependency) = wanted.pop() {
        // A dependency is a name, and a version if there are several.
        let (name, version) = dependency.split_once(' ').unwrap_or((dependency, ""));
        let start = format!("name = \"{name}\"");
        let is_it = |package: &&str| {
            let mut lines = package.trim_start().lines();
            lines.next() == Some(&start) && lines.next().is_some_and(|line| line.contains(version))
        };
        if let Some(index) = packages.iter().position(is_it).filter(|index| kept.insert(*index)) {
            wanted.extend(packages[index].lines().filter_map(|line| line.strip_prefix(" \"")?.strip_suffix("\",")));
        }
    }
    [header].into_iter().chain(kept.into_iter().map(|index| packages[index])).collect::<Vec<_>>().join(SEPARATOR)
}
