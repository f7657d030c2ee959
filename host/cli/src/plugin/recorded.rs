//! Saves the host's record of a job's calls as cases for `plugin test`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use phasegate_api::{JobRef, yaml};
use phasegate_controller::records;

use crate::global::printable;

/// Writes the recent calls of `plugin` about `job`, oldest first, to `file` or for `-` to standard output.
pub async fn save(client: kube::Client, host_namespace: &str, plugin: &str, job: &JobRef, file: &Path) -> Result<()> {
    let cases = records::ask_for_cases(client, host_namespace, plugin, &job.uid).await?;
    ensure!(
        !cases.is_empty(),
        "the host has no record of a call of {plugin} about {job}. Records are kept in memory until newer ones need \
         the room; any change to the job, such as a new annotation, makes a new call"
    );
    let documents: Vec<_> = cases.iter().map(yaml::to_string).collect();
    let heading = printable(&format!("Calls of {plugin} about {job}, oldest first.")).replace('\n', " ");
    let text = format!("# {heading}\n# Correct `expect` where the answer was wrong.\n{}", documents.join("---\n"));
    if file == Path::new("-") {
        print!("{text}");
        return Ok(());
    }
    let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder.and_then(|()| std::fs::write(file, text)).with_context(|| format!("cannot write {}", file.display()))?;
    let (count, file) = (cases.len(), file.display());
    eprintln!(
        "saved {count} of the calls of {plugin}; replay them with `phasegate plugin test --plugin PLUGIN {file}`"
    );
    Ok(())
}
