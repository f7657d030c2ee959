//! Small pieces of text that the job commands share.

use std::io::Write;

use anyhow::Result;
use phasegate_api::JobWait;
pub use phasegate_ops::words::group;

use crate::global::{Exit, printable};

const MAX_NAMES: usize = 8;

/// Others' text on one line, with nothing in it that a terminal would obey.
pub fn line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Prints lines, and ends quietly if the reader has gone, as `head` does.
pub fn print(lines: &[String]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match lines.iter().try_for_each(|line| writeln!(out, "{}", line.trim_end())) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Err(Exit(0).into()),
        other => Ok(other?),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {}{}", line(noun), if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn names(names: &[impl AsRef<str>]) -> String {
    let shown = names.iter().take(MAX_NAMES).map(|name| line(name.as_ref())).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Columns aligned as kubectl aligns them.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| line(&cell))).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    // The last column may be long, and needs no padding.
    let widths: [usize; N] = std::array::from_fn(|column| if column + 1 < N { widest(column).min(253) } else { 0 });
    let pad = |row: &[String; N]| -> String {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}   "));
        cells.collect::<String>().trim_end().into()
    };
    rows.iter().map(pad).collect()
}

pub fn indent(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
}

/// One line for each reason: who waits, why, and which plugin said so.
pub fn waits<'a>(waits: impl IntoIterator<Item = &'a JobWait>) -> Vec<String> {
    let by_reason = group(waits.into_iter().map(|wait| ((&wait.reason, &wait.plugin), &wait.subject)));
    let describe = |((reason, plugin), mut subjects): ((&String, &String), Vec<&String>)| {
        subjects.retain(|subject| !subject.is_empty());
        let who = if subjects.is_empty() { String::new() } else { format!("{}: ", names(&subjects)) };
        let source = if plugin.is_empty() { "host".into() } else { format!("plugin {plugin}") };
        line(&format!("{who}{reason} ({source})"))
    };
    by_reason.into_iter().map(describe).collect()
}
