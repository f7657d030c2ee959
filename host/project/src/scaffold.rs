//! Makes a new project: a small one that builds, with tests that pass.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use phasegate_api::World;

use crate::files::{FileError, cannot, carried, write_file};
use crate::language::Language;
use crate::sdk;

/// Leaves room for what is added to make the names of a kind and of roles.
const MAX_NAME_BYTES: usize = 50;
const MAX_GROUP_BYTES: usize = 190;
/// Rust's keywords, and the crates that a project already uses.
const RESERVED: &str = "abstract alloc as async await become box break build const continue core crate crds deps do dyn \
    else enum examples extern false final fn for gen if impl in incremental let loop macro match mod move mut override \
    phasegate-contract phasegate-sdk priv proc-macro pub ref return schemars self serde static std struct super test \
    trait true try type typeof unsafe unsized use virtual where while yield";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} cannot name a plugin; use lower-case words joined by hyphens, such as node-repair")]
    InvalidName(String),
    #[error("a plugin's name has at most {MAX_NAME_BYTES} characters, not {0}")]
    NameTooLong(usize),
    #[error("Rust has another use for {0:?}; try my-{0}")]
    ReservedName(String),
    #[error(
        "--group {0:?} is not a lower-case domain name of at most {MAX_GROUP_BYTES} characters, such as ops.example.com"
    )]
    InvalidGroup(String),
    #[error("--group {0} is reserved; use a domain of your own")]
    ReservedGroup(String),
    #[error("{} already exists; choose another name", .0.display())]
    Exists(PathBuf),
    #[error(transparent)]
    File(#[from] FileError),
}

/// A project's paths and their templates: those for any language, then the language's own, from the most general folder
/// to the most special. A later template replaces an earlier one of the same path.
fn templates(language: Language, world: World) -> BTreeMap<&'static str, &'static str> {
    let layers: &[&str] = match world {
        World::Guard => &["common", "guard"],
        World::Job => &["common", "kind", "job"],
        World::NodeJob => &["common", "kind", "node-job"],
    };
    let mut templates = BTreeMap::new();
    for owner in ["any", language.name()] {
        for layer in layers {
            // A template's own name ends in `.in`, so that no tool takes it for a source of this crate.
            let folder = format!("templates/{owner}/{layer}");
            templates.extend(carried(&folder).filter_map(|(path, text)| Some((path.strip_suffix(".in")?, text))));
        }
    }
    templates
}

/// Makes a project in `dir`, whose last part is the plugin's name. `group` is the API group of a new kind. Returns
/// what the project is, in the words of its README.
pub fn create(dir: &Path, language: Language, world: World, group: &str) -> Result<String, Error> {
    let name = dir.file_name().map(|name| name.to_string_lossy()).unwrap_or_default();
    check_name(&name, language)?;
    check_group(group)?;
    let is_free = fs::read_dir(dir).map_or_else(|_| !dir.exists(), |mut entries| entries.next().is_none());
    if !is_free {
        return Err(Error::Exists(dir.into()));
    }

    let kind = kind_name(&name);
    let what = if world == World::Guard { "guard".to_owned() } else { format!("plugin for the kind {kind}") };
    let values = [
        ("%name%", &*name),
        ("%crate%", &name.replace('-', "_")),
        ("%Kind%", &kind),
        ("%plural%", &format!("{}s", kind.to_lowercase())),
        ("%group%", group),
        ("%what%", &what),
        ("%entry%", language.entry()),
        ("%scope%", if world == World::Job { ".namespaced()" } else { "" }),
        ("%schemars%\n", if world == World::Guard { "" } else { "schemars = \"1\"\n" }),
        ("%apply%\n", if world == World::Guard { "" } else { "kubectl apply -f job.yaml  # run the example job\n" }),
    ];

    // The project appears whole or not at all.
    let parent = dir.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let staging =
        fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(cannot("make", dir))?;
    let project = staging.path().join("project");
    for (path, template) in templates(language, world) {
        let text = values.iter().fold(template.to_owned(), |text, (blank, value)| text.replace(blank, value));
        write_file(&project.join(path), &text)?;
    }
    if language == Language::Rust {
        write_file(&project.join("Cargo.lock"), sdk::CARGO_LOCK)?;
    }
    sdk::write(&project, language)?;
    fs::rename(&project, dir).map_err(cannot("make", dir))?;
    Ok(what)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

/// The name is that of a package, a ConfigMap and a kind at once.
fn check_name(name: &str, language: Language) -> Result<(), Error> {
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.split('-').all(is_word) {
        return Err(Error::InvalidName(name.into()));
    }
    if name.len() > MAX_NAME_BYTES {
        return Err(Error::NameTooLong(name.len()));
    }
    if language == Language::Rust && RESERVED.split(' ').any(|word| word == name) {
        return Err(Error::ReservedName(name.into()));
    }
    Ok(())
}

fn check_group(group: &str) -> Result<(), Error> {
    let is_label = |label: &str| label.len() <= 63 && label.split('-').all(is_word);
    if !group.contains('.') || group.len() > MAX_GROUP_BYTES || !group.split('.').all(is_label) {
        return Err(Error::InvalidGroup(group.into()));
    }
    let is_under = |domain: &str| group == domain || group.ends_with(&format!(".{domain}"));
    if ["k8s.io", "kubernetes.io", phasegate_api::names::GROUP].into_iter().any(is_under) {
        return Err(Error::ReservedGroup(group.into()));
    }
    Ok(())
}

/// `node-repair` and `node-repair-job` both give `NodeRepairJob`.
fn kind_name(name: &str) -> String {
    let words = name.strip_suffix("-job").unwrap_or(name).split('-').chain(["job"]);
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_named_after_its_plugin() {
        assert_eq!(["os-2-patch", "backup-job", "job"].map(kind_name), ["Os2PatchJob", "BackupJob", "JobJob"]);
    }

    #[test]
    fn names_that_a_crate_or_a_cluster_would_refuse_are_refused_first() {
        for name in ["", "My Guard", "my_guard", "2fast", "a--b", "a-", "é", "loop", "serde", &"a".repeat(51)] {
            assert!(check_name(name, Language::Rust).is_err(), "{name}");
        }
        for group in ["example", "Example.com", "a..b", "x\".com", "apps.k8s.io", "phasegate.dev"] {
            assert!(check_group(group).is_err(), "{group}");
        }
        assert!(check_name("k3s-guard", Language::Rust).is_ok() && check_group("ops.my-firm.com").is_ok());
    }
}
