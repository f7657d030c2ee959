//! What one layer says about one path. Nothing is unpacked but the file that is asked for.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

/// Most bytes in a layer after decompression.
const MAX_UNPACKED_BYTES: u64 = 16 << 30;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Finding {
    /// The file was found and copied out.
    File,
    TooLarge,
    /// The path leads to this other path, which may be in any layer.
    Symlink(PathBuf),
    /// The path leads to this other path in the same layer.
    HardLink(PathBuf),
    /// The path is deleted or is not a regular file, whatever lower layers hold.
    Hidden,
    Unmentioned,
}

/// The path below the image's root, with `.` and `..` resolved. It cannot lead out of the root.
pub(crate) fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir => drop(normal.pop()),
            _ => {}
        }
    }
    normal
}

pub(crate) fn search(mut layer: File, wanted: &Path, out: &Path, limit: u64) -> io::Result<Finding> {
    layer.rewind()?;
    let mut archive = tar::Archive::new(decompressed(layer)?.take(MAX_UNPACKED_BYTES));
    let (mut finding, mut hides_lower) = (Finding::Unmentioned, false);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = normal(&entry.path()?);
        let folder = path.parent().unwrap_or(&path);
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        if let Some(deleted) = name.strip_prefix(".wh.") {
            hides_lower |= wanted.starts_with(if deleted == ".wh..opq" { folder.into() } else { folder.join(deleted) });
            continue;
        }
        let Ok(rest) = wanted.strip_prefix(&path) else { continue };
        let is_wanted = rest.as_os_str().is_empty();
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        finding = match entry.header().entry_type() {
            EntryType::Directory if !is_wanted => continue,
            EntryType::Symlink => Finding::Symlink(normal(&folder.join(target).join(rest))),
            EntryType::Link if is_wanted => Finding::HardLink(normal(&target)),
            EntryType::Regular | EntryType::GNUSparse if is_wanted && entry.size() > limit => Finding::TooLarge,
            EntryType::Regular | EntryType::GNUSparse if is_wanted => {
                if io::copy(&mut entry, &mut File::create(out)?)? != entry.size() {
                    return Err(io::Error::other("the layer ends in the middle of the file"));
                }
                Finding::File
            }
            _ => Finding::Hidden,
        };
    }
    Ok(if finding == Finding::Unmentioned && hides_lower { Finding::Hidden } else { finding })
}

/// Decompresses a layer. The format is told from the content, since media types are often wrong.
fn decompressed(layer: File) -> io::Result<Box<dyn Read>> {
    let mut layer = BufReader::new(layer);
    Ok(match layer.fill_buf()? {
        [0x1F, 0x8B, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(layer)),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => Box::new(zstd::Decoder::with_buffer(layer)?),
        _ => Box::new(layer),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_fuzzed_path_leads_out_of_the_root() {
        phasegate_fuzz::infallible(&["/usr/./local/../bin/app", "../../etc//passwd"], |path| {
            assert!(normal(Path::new(path)).components().all(|part| matches!(part, Component::Normal(_))));
        });
    }
}
