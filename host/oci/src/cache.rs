//! The folder in which pulled components are kept, laid out as a layout's blobs are.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::manifest::{self, Manifest};
use crate::{Digest, layout, parse_reference};

/// What the cache may hold beyond the components that are needed.
pub const SPARE_BYTES: u64 = 128 << 20;

/// Its place in the cache folder of a host or of a command.
pub fn folder_in(cache_dir: &Path) -> PathBuf {
    cache_dir.join("downloads")
}

pub(crate) fn keep(folder: &Path, blob: &[u8]) -> io::Result<()> {
    let blobs = folder.join(layout::BLOBS);
    fs::create_dir_all(&blobs)?;
    let mut file = tempfile::NamedTempFile::new_in(blobs)?;
    file.write_all(blob)?;
    file.persist(layout::blob_path(folder, &Digest::of(blob)))?;
    Ok(())
}

/// The bytes that the cache holds.
pub fn size(folder: &Path) -> u64 {
    files(folder).iter().map(|(_, metadata)| metadata.len()).sum()
}

/// Keeps all that the `needed` references consist of, and of the other files the newest `spare_bytes`.
pub fn prune(folder: &Path, needed: &[String], spare_bytes: u64) -> io::Result<()> {
    let needed: HashSet<_> = blobs_of(folder, needed).iter().map(|it| layout::blob_path(folder, it)).collect();
    let mut spare = files(folder);
    spare.retain(|(entry, _)| !needed.contains(&entry.path()));
    spare.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
    let mut total = 0;
    for (entry, metadata) in spare {
        total += metadata.len();
        if total > spare_bytes {
            // Another load may have removed it first.
            fs::remove_file(entry.path())
                .or_else(|it| if it.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(it) })?;
        }
    }
    Ok(())
}

fn files(folder: &Path) -> Vec<(fs::DirEntry, fs::Metadata)> {
    let entries = fs::read_dir(folder.join(layout::BLOBS)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.metadata().ok().filter(fs::Metadata::is_file).map(|it| (entry, it))).collect()
}

/// Each reference's manifest, and the manifests and layers below it.
fn blobs_of(folder: &Path, references: &[String]) -> HashSet<Digest> {
    let pinned = |reference: &String| parse_reference(reference).ok()?.digest()?.parse::<Digest>().ok();
    let mut unread: Vec<_> = references.iter().filter_map(pinned).collect();
    let (mut documents, mut layers) = (HashSet::new(), Vec::new());
    while let Some(digest) = unread.pop() {
        let path = layout::blob_path(folder, &digest);
        if documents.insert(digest)
            && path.metadata().is_ok_and(|file| file.len() <= manifest::MAX_BYTES)
            && let Some(manifest) = fs::read(&path).ok().and_then(|bytes| Manifest::parse(&bytes, "").ok())
        {
            unread.extend(manifest.manifests.into_iter().flatten().map(|entry| entry.digest));
            layers.extend(manifest.layers.into_iter().map(|layer| layer.digest));
        }
    }
    documents.extend(layers);
    documents
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use serde_json::json;

    use super::*;

    #[test]
    fn pruning_keeps_what_is_needed_however_old_and_the_newest_of_the_rest() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let path = |blob: &[u8]| layout::blob_path(folder, &Digest::of(blob));
        let listing = |key: &str, blob: &[u8]| {
            json!({key: [{"digest": Digest::of(blob), "size": blob.len()}]}).to_string().into_bytes()
        };
        let component = vec![0; 5000];
        let manifest = listing("layers", &component);
        let index = listing("manifests", &manifest);
        let oldest_first = [component, manifest, index, vec![1; 100], vec![2; 100], vec![3; 100]];
        for (seconds, blob) in (0..).zip(&oldest_first) {
            keep(folder, blob).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            fs::File::open(path(blob)).unwrap().set_modified(time).unwrap();
        }
        let kept = || oldest_first.each_ref().map(|blob| path(blob).exists());

        let pinned = |blob: &[u8]| format!("localhost/plugin@{}", Digest::of(blob));
        prune(folder, &[pinned(&oldest_first[2]), pinned(b"never pulled"), "no reference".into()], 250).unwrap();
        assert_eq!(kept(), [true, true, true, false, true, true]);
        prune(folder, &[], 100).unwrap();
        assert_eq!((kept(), size(folder)), ([false, false, false, false, false, true], 100));
    }
}
