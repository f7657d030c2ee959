//! Copies a SQLite database that its service is writing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};

use crate::files::Candidate;

/// How long a writer may keep the database locked.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// The files that SQLite keeps beside a database. Left beside a restored one, they would be replayed into it.
pub(crate) fn side_files(database: &Path) -> [PathBuf; 3] {
    ["-journal", "-wal", "-shm"].map(|suffix| {
        let mut name = database.as_os_str().to_owned();
        name.push(suffix);
        name.into()
    })
}

/// Writes the database as of one commit into the one file `target`, with the owner and mode of `source`.
pub(crate) fn copy(source: &Path, target: &Path) -> Result<()> {
    let copy = || {
        let candidate = Candidate::write(target, std::io::empty(), source)?;
        // It is opened for writing, so that SQLite can undo a write that a crash has left half done.
        let from = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        from.busy_timeout(LOCK_TIMEOUT)?;
        let mut to = Connection::open(candidate.path())?;
        // All pages in one step: a copy in several begins again after each write, and may never end.
        let step = Backup::new(&from, &mut to)?.step(-1)?;
        ensure!(step == StepResult::Done, "it stayed locked for {} s", LOCK_TIMEOUT.as_secs());
        to.close().map_err(|(_, error)| error)?;
        Ok(candidate.commit()?)
    };
    copy().with_context(|| format!("cannot copy the SQLite database {}", source.display()))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

    use super::*;

    fn ask<T: rusqlite::types::FromSql>(database: &Path, query: &str) -> T {
        Connection::open(database).unwrap().query_row(query, [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn each_copy_of_a_database_in_use_holds_whole_commits() {
        for mode in ["DELETE", "WAL"] {
            let dir = tempfile::tempdir().unwrap();
            let (source, target) = (dir.path().join("live.db"), dir.path().join("copy.db"));
            let writer = Connection::open(&source).unwrap();
            let set_up = format!(
                "PRAGMA journal_mode = {mode}; PRAGMA synchronous = OFF; CREATE TABLE rows (round, filler);
                WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 200)
                INSERT INTO rows SELECT 0, randomblob(2000) FROM n"
            );
            writer.execute_batch(&set_up).unwrap();
            let (commits, is_done) = (&AtomicUsize::new(0), &AtomicBool::new(false));
            let copies: Vec<Result<(String, i64, bool)>> = std::thread::scope(|scope| {
                scope.spawn(move || {
                    writer.busy_timeout(LOCK_TIMEOUT).unwrap();
                    while !is_done.load(Ordering::SeqCst) {
                        writer.execute_batch("UPDATE rows SET round = round + 1, filler = randomblob(2000)").unwrap();
                        commits.fetch_add(1, Ordering::SeqCst);
                        // SQLite's locks are not fair, so a writer that never rests would starve the copy.
                        std::thread::sleep(Duration::from_millis(5));
                    }
                });
                let one_copy = |_| {
                    let before = commits.load(Ordering::SeqCst) as i64;
                    crate::files::remove(&target)?;
                    copy(&source, &target)?;
                    let is_recent = ask::<i64>(&target, "SELECT min(round) FROM rows") >= before;
                    let rounds = ask(&target, "SELECT count(DISTINCT round) FROM rows");
                    Ok((ask(&target, "PRAGMA integrity_check"), rounds, is_recent))
                };
                let copies = (0..40).map(one_copy).collect();
                is_done.store(true, Ordering::SeqCst);
                copies
            });
            assert!(commits.load(Ordering::SeqCst) > 1, "{mode}");
            for found in copies {
                assert_eq!(found.unwrap(), ("ok".into(), 1, true), "{mode}");
            }
        }
    }

    #[test]
    fn a_file_that_is_no_database_is_named_and_leaves_no_copy() {
        let dir = tempfile::tempdir().unwrap();
        let source = dir.path().join("notes.db");
        std::fs::write(&source, "plain text ".repeat(100)).unwrap();
        let error = format!("{:#}", copy(&source, &dir.path().join("copy")).unwrap_err());
        assert!(error.contains("notes.db") && error.contains("not a database"), "{error}");
        assert_eq!(dir.path().read_dir().unwrap().count(), 1);
    }
}
