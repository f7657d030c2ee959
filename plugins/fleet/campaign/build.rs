//! Writes each time zone's offsets from 2025 to 2100, for `src/zone.rs`. With the whole database and its reader, the
//! component would be too large for a client-side `kubectl apply`.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZoneDatabase;

fn main() -> Result<(), Box<dyn Error>> {
    let (start, end): (Timestamp, Timestamp) = ("2025-01-01T00:00:00Z".parse()?, "2100-01-01T00:00:00Z".parse()?);
    let database = TimeZoneDatabase::bundled();
    let mut names: Vec<_> = database.available().map(|name| name.to_string()).collect();
    names.sort();
    let mut zones: Vec<(Vec<(i64, i32)>, String)> = Vec::new();
    for name in names {
        let zone = database.get(&name)?;
        let (mut changes, mut last) = (vec![(0, zone.to_offset(start).seconds())], 0);
        for change in zone.following(start).take_while(|change| change.timestamp() < end) {
            let time = change.timestamp().as_second();
            changes.push((time - std::mem::replace(&mut last, time), change.offset().seconds()));
        }
        match zones.iter_mut().find(|(same, _)| *same == changes) {
            Some((_, names)) => write!(names, " {name}")?,
            None => zones.push((changes, name)),
        }
    }
    let entries: String = zones.iter().map(|(changes, names)| format!("({names:?}, Zone(&{changes:?})),\n")).collect();
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("zones.rs"), format!("&[\n{entries}]"))?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
