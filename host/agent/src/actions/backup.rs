//! A job's copy of the service's files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use phasegate_api::JobRef;
use phasegate_contract::actions::Versions;
use serde::{Deserialize, Serialize};

use crate::files::Candidate;
use crate::jobs::JobFiles;
use crate::profile::Profile;
use crate::protocol::Outcome;
use crate::service::Service;
use crate::{Agent, Host, database, files};

const CONTENTS: &str = "contents.json";

/// The copy of the file at index N is named N. A file that did not exist has no copy.
#[derive(Serialize, Deserialize)]
struct Contents {
    version: String,
    files: Vec<PathBuf>,
}

pub(super) struct Backup {
    pub version: String,
    files: Vec<Saved>,
}

#[derive(Clone)]
struct Saved {
    /// The file's path on the node, as the profile names it.
    name: PathBuf,
    file: PathBuf,
    copy: PathBuf,
}

/// A job's first backup stands: a second could hold what the job has changed.
pub(super) async fn take(agent: &Agent, service: Service<'_>, job: &JobRef) -> Result<Outcome> {
    let version = service.version().await.context("the running version is unknown")?;
    let folder = agent.make_room_for(job)?.backup();
    let contents = Contents { version: version.clone(), files: service.profile.files().collect() };
    let profile = service.profile.clone();
    let (host, binary) = (agent.host.clone(), agent.host.path(&service.profile.binary));
    ensure!(binary.is_file(), "the service's binary is not at {}", service.profile.binary.display());
    let copy = move || {
        let partial = folder.with_extension("partial");
        let _ = fs::remove_dir_all(&partial);
        let copied =
            copy_all(&contents, &profile, &host, &partial).and_then(|()| Ok(files::rename(&partial, &folder)?));
        // A partial backup is removed, because the likely cause of the failure is a full disk.
        copied.inspect_err(|_| drop(fs::remove_dir_all(&partial)))
    };
    if !agent.job_files(job).backup().exists() {
        files::in_background(copy).await?;
    }
    Ok(Outcome::succeeded().with_output(Versions { previous: String::new(), current: version }))
}

fn copy_all(contents: &Contents, profile: &Profile, host: &Host, folder: &Path) -> Result<()> {
    files::create_private_folder(folder)?;
    for (index, name) in contents.files.iter().enumerate() {
        let (file, copy) = (host.path(name), folder.join(index.to_string()));
        // A database's copy is whole without its side files. They are listed so that a restore removes them.
        if !file.try_exists()? || profile.side_files().any(|side_file| side_file == *name) {
            continue;
        }
        ensure!(file.is_file(), "{} is not a regular file; a profile lists files one by one", file.display());
        if profile.databases.contains(name) {
            database::copy(&file, &copy)?;
        } else {
            files::copy(&file, &copy, &file)?;
        }
    }
    Ok(files::write(&folder.join(CONTENTS), &serde_json::to_vec(contents)?)?)
}

impl Backup {
    pub fn of(agent: &Agent, job: &JobRef) -> Result<Self> {
        Self::in_files(&agent.job_files(job), &agent.host)
    }

    pub fn in_files(job: &JobFiles, host: &Host) -> Result<Self> {
        Self::read(&job.backup(), host)
    }

    /// Where the copy is of the file that the profile calls `name`.
    pub fn copy_of(&self, name: &Path) -> Option<PathBuf> {
        self.files.iter().find(|saved| saved.name == name && saved.copy.is_file()).map(|saved| saved.copy.clone())
    }

    fn read(folder: &Path, host: &Host) -> Result<Self> {
        let contents = fs::read(folder.join(CONTENTS)).context("this job has no backup on the node")?;
        let Contents { version, files } = serde_json::from_slice(&contents).context("this job's backup is damaged")?;
        let locate = |(index, name): (usize, PathBuf)| Saved {
            file: host.path(&name),
            copy: folder.join(index.to_string()),
            name,
        };
        Ok(Self { version, files: files.into_iter().enumerate().map(locate).collect() })
    }

    /// Whether the binary and the config are as they were. Data files change all the time.
    pub async fn is_current(&self, service: Service<'_>) -> Result<bool> {
        let mut compared = self.files.clone();
        compared.retain(|saved| service.profile.data().all(|name| name != saved.name));
        let all_same =
            move || Ok(compared.iter().all(|Saved { copy, file, .. }| files::same(copy, file).unwrap_or(false)));
        files::in_background(all_same).await
    }

    /// Copies each file to beside its place. Only this half of a restore needs room on the disk.
    pub async fn stage(&self) -> Result<StagedRestore> {
        let saved = self.files.clone();
        let stage = |Saved { copy, file, .. }: Saved| {
            let write = || Candidate::write(&file, fs::File::open(&copy)?, &copy);
            let candidate = copy.try_exists()?.then(write).transpose();
            let candidate =
                candidate.with_context(|| format!("cannot copy {} to {}", copy.display(), file.display()))?;
            Ok((file, candidate))
        };
        files::in_background(move || saved.into_iter().map(stage).collect::<Result<_>>().map(StagedRestore)).await
    }
}

/// Each file with its old content, or with none if it did not exist.
pub(super) struct StagedRestore(Vec<(PathBuf, Option<Candidate>)>);

impl StagedRestore {
    pub async fn commit(self) -> Result<()> {
        let restore = |(file, candidate): (PathBuf, Option<Candidate>)| {
            let restored = candidate.map_or_else(|| files::remove(&file), Candidate::commit);
            restored.with_context(|| format!("cannot restore {}", file.display()))
        };
        files::in_background(move || self.0.into_iter().try_for_each(restore)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_restored_database_has_what_its_log_held_and_none_of_the_later_side_files() {
        let root = tempfile::tempdir().unwrap();
        let (host, folder) = (Host::mounted_at(root.path(), Vec::new()), root.path().join("backup"));
        let profile = Profile::load("edgecore", &host).unwrap();
        let database = host.path(&profile.databases[0]);
        fs::create_dir_all(database.parent().unwrap()).unwrap();
        let live = rusqlite::Connection::open(&database).unwrap();
        live.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE pods (name); INSERT INTO pods VALUES ('old')")
            .unwrap();

        let contents = Contents { version: "v1.22.0".into(), files: profile.files().collect() };
        copy_all(&contents, &profile, &host, &folder).unwrap();
        live.execute_batch("UPDATE pods SET name = 'new'").unwrap();
        // As after kill -9, the log stays on the disk.
        std::mem::forget(live);
        Backup::read(&folder, &host).unwrap().stage().await.unwrap().commit().await.unwrap();

        assert_eq!(database.parent().unwrap().read_dir().unwrap().count(), 1);
        let restored = rusqlite::Connection::open(&database).unwrap();
        assert_eq!(restored.query_row("SELECT name FROM pods", [], |row| row.get::<_, String>(0)).unwrap(), "old");
    }

    #[tokio::test]
    async fn the_first_releases_backup_still_restores() {
        let root = tempfile::tempdir().unwrap();
        let service = root.path().join("opt/beacon");
        fs::create_dir_all(&service).unwrap();
        for name in ["beacon", "config.yaml", "state.db"] {
            fs::write(service.join(name), "changed").unwrap();
        }
        let jobs = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/v1/jobs");
        let folder = JobFiles { folder: jobs.read_dir().unwrap().next().unwrap().unwrap().path() }.backup();

        let backup = Backup::read(&folder, &Host::mounted_at(root.path(), Vec::new())).unwrap();
        backup.stage().await.unwrap().commit().await.unwrap();
        let read = |name| fs::read_to_string(service.join(name)).ok();
        assert_eq!(backup.version, "v1.20.0");
        assert!(read("beacon").unwrap().contains("v1.20.0"));
        assert_eq!((read("config.yaml").as_deref(), read("state.db")), (Some("site: kiln\n"), None));
    }

    #[tokio::test]
    async fn what_0_2_0_kept_of_a_config_update_still_restores_and_reverts() {
        let root = tempfile::tempdir().unwrap();
        let service = root.path().join("srv/beacon");
        fs::create_dir_all(&service).unwrap();
        for name in ["beacon", "config.yaml", "state.db", "state.db-wal"] {
            fs::write(service.join(name), "changed").unwrap();
        }
        let jobs = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/0.2.0/jobs").read_dir().unwrap();
        let mut jobs = jobs.map(|entry| JobFiles { folder: entry.unwrap().path() });
        let job = jobs.find(|job| job.config_change().exists()).unwrap();
        let change = crate::actions::undo::ConfigChange::read(&job).unwrap().unwrap();
        assert_eq!(change.before.as_deref(), Some("site: kiln\n"));

        let backup = Backup::in_files(&job, &Host::mounted_at(root.path(), Vec::new())).unwrap();
        backup.stage().await.unwrap().commit().await.unwrap();
        assert_eq!(fs::read_to_string(service.join("config.yaml")).ok(), change.before);
        assert!(!service.join("state.db-wal").exists());
        let restored = rusqlite::Connection::open(service.join("state.db")).unwrap();
        assert_eq!(restored.query_row("SELECT name FROM pods", [], |row| row.get::<_, String>(0)).unwrap(), "old");
    }
}
