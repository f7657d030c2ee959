//! Durations as Go reads and prints them, since a Plan's are written for a Go program.

use phasegate_sdk::Duration;

const UNIT_MILLIS: [(&str, f64); 7] =
    [("ns", 1e-6), ("us", 1e-3), ("µs", 1e-3), ("ms", 1.0), ("s", 1e3), ("m", 6e4), ("h", 3.6e6)];
const MAX_MILLIS: f64 = 365.0 * 24.0 * 3.6e6;

pub fn parse(text: &str) -> Result<Duration, String> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let read = || {
        let (mut rest, mut millis) = (Some(text).filter(|text| !text.is_empty())?, 0.0);
        while !rest.is_empty() && text != "0" {
            let (number, tail) = rest.split_at(rest.find(|it| !is_numeric(it))?);
            let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
            millis += number.parse::<f64>().ok()? * UNIT_MILLIS.iter().find(|(name, _)| *name == unit)?.1;
            rest = tail;
        }
        (millis <= MAX_MILLIS).then(|| Duration::from_millis(millis.ceil() as u64))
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
        ] {
            assert_eq!(parse(written).map(print).as_deref(), Ok(printed));
        }
        for written in ["", "5", "-1s", "1d", "s", "1 m", "9999h"] {
            assert!(parse(written).is_err(), "{written}");
        }
    }
}
