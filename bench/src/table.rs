//! The results, as rows of a Markdown table.

use std::time::Duration;

use parking_lot::Mutex;

/// Prints one row, and before it the heading, if the last row had other columns.
pub fn cells<const N: usize>(columns: [&str; N], cells: [&str; N]) {
    static LAST_HEADING: Mutex<String> = Mutex::new(String::new());
    let (heading, mut last) = (columns.join(" | "), LAST_HEADING.lock());
    if *last != heading {
        println!("\n| {heading} |\n|{}", "---|".repeat(N));
        *last = heading;
    }
    println!("| {} |", cells.join(" | "));
}

pub fn row(work: &str, measured: &str, baseline: &str, ratio: Option<f64>, target: &str, reached: bool) {
    let ratio = ratio.map(|ratio| format!("{ratio:.2}×")).unwrap_or_default();
    let verdict = if reached { "" } else { ": **missed**" };
    let columns = ["Work", "Measured", "Baseline", "Ratio", "Target"];
    cells(columns, [work, measured, baseline, &ratio, &format!("{target}{verdict}")]);
}

/// A time that should be at most `most` times its baseline.
pub fn against(work: &str, measured: Duration, baseline: (&str, Duration), most: f64) {
    let ratio = measured.div_duration_f64(baseline.1);
    let baseline = format!("{}: {}", baseline.0, time(baseline.1));
    row(work, &time(measured), &baseline, Some(ratio), &format!("at most {most}×"), ratio <= most);
}

/// A figure with a limit of its own.
pub fn within(work: &str, measured: f64, most: f64, unit: &str) {
    row(work, &amount(measured, unit), "", None, &format!("at most {most}"), measured <= most);
}

/// A time beside its baseline, with no target.
pub fn beside(work: &str, measured: Duration, baseline: (&str, Duration)) {
    let ratio = measured.div_duration_f64(baseline.1);
    row(work, &time(measured), &format!("{}: {}", baseline.0, time(baseline.1)), Some(ratio), "", true);
}

/// A figure with neither a baseline nor a target.
pub fn figure(work: &str, measured: f64, unit: &str) {
    row(work, &amount(measured, unit), "", None, "", true);
}

fn amount(measured: f64, unit: &str) -> String {
    let decimals = if measured.fract() == 0.0 || measured >= 100.0 { 0 } else { 1 + usize::from(measured < 10.0) };
    format!("{measured:.decimals$} {unit}").trim_end().into()
}

pub fn time(duration: Duration) -> String {
    format!("{duration:.1?}")
}

pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}
