//! One version of the programs that a node runs, and the images that carry them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::Image;

/// A folder that holds `edgecore` and `keadm`.
#[derive(Clone, Debug)]
pub struct Release {
    dir: PathBuf,
    /// As keadm reports it, such as `v1.22.0`.
    pub version: String,
}

/// What an upgrade image holds beside busybox and keadm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Package {
    Good,
    /// No edgecore, so `keadm upgrade` fails before it stops anything, and the node rolls back.
    WithoutEdgecore,
    /// An edgecore that exits at once.
    ExitsAtStart,
}

impl Release {
    pub fn in_folder(dir: &Path) -> Result<Self> {
        let keadm = dir.join("keadm");
        let output = Command::new(&keadm).arg("version").output();
        let printed = output.with_context(|| format!("cannot run {}", keadm.display()))?.stdout;
        let printed = String::from_utf8_lossy(&printed);
        let version = printed.split_once("GitVersion:\"").and_then(|(_, rest)| rest.split('"').next());
        let version = version.with_context(|| format!("{} printed no version, but {printed:?}", keadm.display()))?;
        Ok(Self { dir: dir.into(), version: version.into() })
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// An image with the paths of `kubeedge/installation-package`.
    pub fn image(&self, package: Package) -> Result<Image> {
        let read = |name| fs::read(self.program(name)).with_context(|| format!("{} lacks {name}", self.dir.display()));
        let image = Image::busybox()?.executable("usr/local/bin/keadm", read("keadm")?);
        let edgecore = match package {
            Package::Good => read("edgecore")?,
            Package::WithoutEdgecore => return Ok(image),
            Package::ExitsAtStart => b"#!/bin/sh\necho 'this edgecore cannot start' >&2\nexit 1\n".into(),
        };
        Ok(image.executable("usr/local/bin/edgecore", edgecore))
    }
}
