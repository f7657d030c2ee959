//! Durations as Go reads and prints them, since a Plan's are written for a Go program.

use phasegate_sdk::Duration;

const UNIT_NANOS: [(&str, f64); 7] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 6e10), ("h", 3.6e12)];
const MAX_MILLIS: u64 = 365 * 24 * 3_600_000;

pub fn parse(text: &str) -> Result<Duration, String> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let read = || {
        let (mut rest, mut nanos) = (Some(text).filter(|text| !text.is_empty())?, 0u64);
        while !rest.is_empty() && text != "0" {
            let (number, tail) = rest.split_at(rest.find(|it| !is_numeric(it))?);
            let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
            let term = number.parse::<f64>().ok()? * UNIT_NANOS.iter().find(|(name, _)| *name == unit)?.1;
            // In whole nanoseconds, or the float's error would be rounded up to one more millisecond.
            nanos = nanos.checked_add(term.round() as u64)?;
            rest = tail;
        }
        let millis = nanos.div_ceil(1_000_000);
        (millis <= MAX_MILLIS).then_some(Duration::from_millis(millis))
    };
    read().ok_or_else(|| format!("{text:?} is not a duration from 0s to a year; write it like 90s or 1h30m"))
}

pub fn print(duration: Duration) -> String {
    let millis = duration.as_millis();
    let (hours, minutes, seconds) = (millis / 3_600_000, millis / 60_000 % 60, (millis % 60_000) as f64 / 1e3);
    match millis {
        1..1_000 => format!("{millis}ms"),
        0..60_000 => format!("{seconds}s"),
        60_000..3_600_000 => format!("{minutes}m{seconds}s"),
        _ => format!("{hours}h{minutes}m{seconds}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_printed_in_full_whichever_way_it_was_written() {
        for (written, printed) in [
            ("0", "0s"),
            ("90s", "1m30s"),
            ("1.5h", "1h30m0s"),
            ("1500ms", "1.5s"),
            ("1m5ms", "1m0.005s"),
            (".2s", "200ms"),
            ("1.1h", "1h6m0s"),
            ("2.007s", "2.007s"),
        ] {
            assert_eq!(parse(written).map(print).as_deref(), Ok(printed));
        }
        for written in ["", "5", "-1s", "1d", "s", "1 m", "9999h"] {
            assert!(parse(written).is_err(), "{written}");
        }
    }

    #[test]
    fn a_fuzzed_duration_reads_back() {
        phasegate_fuzz::text(&["90s", "1.5h", "1h30m2.007s", "1500ms", "250µs"], |text| {
            let Ok(duration) = parse(text) else { return false };
            assert_eq!(parse(&print(duration)), Ok(duration));
            true
        });
    }
}
