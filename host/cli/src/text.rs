//! Small pieces of text that the commands share.

use std::io::Write;

use anyhow::Result;
use console::style;
use phasegate_api::JobWait;
use phasegate_contract::Timestamp;
pub use phasegate_ops::words::group;
use phasegate_ops::words::some_names;

use crate::global::{Exit, printable};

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
    line(&some_names(names))
}

/// A length of time in its largest two units, such as `3h20m`.
pub fn span(seconds: u64) -> String {
    let units = [(86_400, 'd'), (3600, 'h'), (60, 'm'), (1, 's')];
    let first = units.iter().position(|(length, _)| seconds >= *length).unwrap_or(3);
    let (length, unit) = units[first];
    let rest = units.get(first + 1).map(|(next, unit)| (seconds % length / next, unit));
    let rest =
        rest.filter(|(amount, _)| *amount > 0 && seconds < 10 * length).map(|(amount, unit)| format!("{amount}{unit}"));
    format!("{}{unit}{}", seconds / length, rest.unwrap_or_default())
}

pub fn age(since: Timestamp) -> String {
    span(Timestamp::now().duration_since(since).as_secs().try_into().unwrap_or(0))
}

pub fn or_dash(text: Option<String>) -> String {
    text.filter(|text| !text.is_empty()).unwrap_or_else(|| "-".into())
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

pub fn section(lines: &mut Vec<String>, title: &str, body: Vec<String>) {
    if !body.is_empty() {
        lines.extend([String::new(), style(title).bold().to_string()]);
        lines.extend(indent(body));
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_has_a_second_unit_only_while_that_matters() {
        assert_eq!([0, 59, 61, 601, 12_000, 86_400 * 40].map(span), ["0s", "59s", "1m1s", "10m", "3h20m", "40d"]);
    }

    #[test]
    fn others_text_cannot_break_a_table() {
        let rows = [["long-name".into(), "1\n\u{1b}[2J".into()], ["b".into(), "2".into()]];
        assert_eq!(table(rows), ["long-name   1 \u{fffd}[2J", "b           2"]);
    }
}
