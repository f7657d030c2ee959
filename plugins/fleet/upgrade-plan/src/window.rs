//! A Plan's window, as windows of the rollout policy.

use phasegate_sdk::{Day, Window};

use crate::spec::TimeWindow;

const DAY_MINUTES: u32 = 24 * 60;
const DAYS: [(Day, &str); 7] = [
    (Day::Sun, "sunday"),
    (Day::Mon, "monday"),
    (Day::Tue, "tuesday"),
    (Day::Wed, "wednesday"),
    (Day::Thu, "thursday"),
    (Day::Fri, "friday"),
    (Day::Sat, "saturday"),
];

/// A Plan's days are those on which the window is open, and not those on which it starts. So one that passes midnight
/// becomes two. Seconds shorten it to whole minutes.
pub fn windows(window: &TimeWindow) -> Result<Vec<Window>, String> {
    let days = window.days.iter().map(|name| day(name)).collect::<Result<Vec<_>, _>>()?;
    if days.is_empty() {
        return Err("spec.window.days is empty, so the window never opens; list its days".into());
    }
    let time = |field: &str, text: &str| {
        seconds(text).ok_or_else(|| format!("spec.window.{field} is {text:?}; write a time like 21:30 or 9pm"))
    };
    let (start, end) = (time("startTime", &window.start_time)?, time("endTime", &window.end_time)?);
    // The end's own second is within the window.
    let (from, to) = (start.div_ceil(60), (end + 1) / 60);
    let spans = if start > end { vec![(0, to), (from, DAY_MINUTES)] } else { vec![(from, to)] };
    let clock = |minutes: u32| format!("{:02}:{:02}", minutes / 60, minutes % 60);
    let of_span = |(from, to): (u32, u32)| {
        let mut own = Window::new(&clock(from), &clock(to));
        own.days.clone_from(&days);
        own.time_zone = Some(window.time_zone.clone()).filter(|name| !["", "Local"].contains(&name.as_str()));
        own
    };
    let windows: Vec<_> = spans.into_iter().filter(|(from, to)| from < to).map(of_span).collect();
    if windows.is_empty() { Err("spec.window is open for less than a minute".into()) } else { Ok(windows) }
}

fn day(written: &str) -> Result<Day, String> {
    let name = written.to_lowercase();
    let is_it = |&(number, (_, full)): &(usize, (Day, &str))| {
        [&full[..2], &full[..3], full, &number.to_string()].contains(&name.as_str())
    };
    let found = DAYS.into_iter().enumerate().find(is_it).map(|(_, (day, _))| day);
    found.ok_or_else(|| format!("spec.window.days has {written:?}; write a day like monday"))
}

/// Since midnight.
fn seconds(text: &str) -> Option<u32> {
    let half = [("am", 0), ("pm", 12)].into_iter().find_map(|(word, hours)| Some((text.strip_suffix(word)?, hours)));
    let number = |part: &str| part.parse::<u32>().ok().filter(|number| *number < 60);
    let parts = half.map_or(text, |(clock, _)| clock).split(':').map(number).collect::<Option<Vec<_>>>()?;
    let hours = match (half, *parts.first().filter(|_| parts.len() <= 3)?) {
        (Some((_, added)), hours @ ..=12) => hours % 12 + added,
        (None, hours @ ..24) => hours,
        _ => return None,
    };
    Some(hours * 3600 + parts.get(1).map_or(0, |minutes| minutes * 60) + parts.get(2).unwrap_or(&0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(days: &[&str], start: &str, end: &str) -> Result<String, String> {
        let days = days.iter().map(|day| day.to_string()).collect();
        let window = TimeWindow { days, start_time: start.into(), end_time: end.into(), time_zone: String::new() };
        let show = |window: Window| format!("{:?} {}-{}", window.days, window.start, window.end);
        Ok(windows(&window)?.into_iter().map(show).collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn a_window_is_never_open_longer_than_it_is_written() {
        assert_eq!(spans(&["sa", "0"], "9am", "05:30pm").unwrap(), "[Sat, Sun] 09:00-17:30");
        assert_eq!(spans(&["friday"], "22", "4:00").unwrap(), "[Fri] 00:00-04:00, [Fri] 22:00-24:00");
        assert_eq!(spans(&["mon"], "19:00", "12am").unwrap(), "[Mon] 19:00-24:00");
        assert_eq!(spans(&["mon"], "00:00:01", "23:59:59").unwrap(), "[Mon] 00:01-24:00");
    }

    #[test]
    fn a_window_that_could_never_open_is_refused_by_its_field() {
        assert!(spans(&[], "1", "2").unwrap_err().contains("days is empty"));
        assert!(spans(&["mond"], "1", "2").unwrap_err().contains("\"mond\""));
        assert!(spans(&["mon"], "1", "24:00").unwrap_err().contains("endTime"));
        assert!(spans(&["mon"], "", "2").unwrap_err().contains("startTime"));
        assert!(spans(&["mon"], "1", "1").unwrap_err().contains("less than a minute"));
    }

    #[test]
    fn a_fuzzed_window_becomes_windows_that_lie_within_a_day() {
        phasegate_fuzz::text(&["sa 9am 05:30pm", "friday 22 4:00", "1 00:00:01 23:59:59"], |text| {
            let [day, start, end] = *text.split(' ').collect::<Vec<_>>() else { return false };
            let written = TimeWindow {
                days: vec![day.into()],
                start_time: start.into(),
                end_time: end.into(),
                time_zone: String::new(),
            };
            let Ok(found) = windows(&written) else { return false };
            assert!(matches!(found.len(), 1 | 2));
            assert!(found.iter().all(|window| window.start < window.end && window.end.as_str() <= "24:00"));
            true
        });
    }
}
