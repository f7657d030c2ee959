//! The node's files and programs, as an agent on the node, or in a pod on it, reaches them.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use tokio::process::Command;

const MAX_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub struct Host {
    root: PathBuf,
    launcher: Vec<OsString>,
}

impl Default for Host {
    fn default() -> Self {
        Self { root: "/".into(), launcher: Vec::new() }
    }
}

impl Host {
    /// A node whose file system is mounted at `root`. `launcher`, followed by a command, runs it in there.
    pub fn mounted_at(root: &Path, launcher: Vec<OsString>) -> Self {
        Self { root: root.into(), launcher }
    }

    /// Where we find the node's `path`. Links are followed as the node would follow them, so that
    /// `/var/run` does not lead into the pod, and replacing a linked file keeps the link.
    pub fn path(&self, path: &Path) -> PathBuf {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        self.root.join(self.resolve(PathBuf::new(), &path, &mut 0))
    }

    fn resolve(&self, mut resolved: PathBuf, path: &Path, links: &mut usize) -> PathBuf {
        for component in path.components() {
            match component {
                Component::RootDir => resolved.clear(),
                Component::ParentDir => drop(resolved.pop()),
                Component::Normal(name) => match std::fs::read_link(self.root.join(&resolved).join(name)) {
                    Ok(target) if *links < MAX_LINKS => {
                        *links += 1;
                        resolved = self.resolve(resolved, &target, links);
                    }
                    _ => resolved.push(name),
                },
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
        resolved
    }

    /// The node's own name for a result of [`Self::path`].
    pub(crate) fn name_of(&self, path: &Path) -> PathBuf {
        Path::new("/").join(path.strip_prefix(&self.root).unwrap_or(path))
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let Some((launcher, arguments)) = self.launcher.split_first() else { return Command::new(program) };
        let mut command = Command::new(launcher);
        command.args(arguments).arg(program);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_followed_within_the_root() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("var")).unwrap();
        for (link, target) in [("var/run", "/run"), ("var/up", "../../../etc"), ("var/loop", "loop")] {
            std::os::unix::fs::symlink(target, root.path().join(link)).unwrap();
        }
        let host = Host::mounted_at(root.path(), Vec::new());
        for (asked, found) in [("/var/run/a.sock", "run/a.sock"), ("/var/up/a", "etc/a"), ("/var/loop", "var/loop")] {
            assert_eq!(host.path(Path::new(asked)), root.path().join(found));
        }
        assert_eq!(host.name_of(&root.path().join("run")), Path::new("/run"));
    }
}
