//! Maintenance windows.

use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use phasegate_contract::{Day, Policy, Window};

use crate::fleet::NodeFacts;

const DAY_MINUTES: i64 = 24 * 60;

/// A job's windows and the operator's. A task starts only when each of the two lists has one that is open.
#[derive(Clone, Copy)]
pub(crate) struct Windows<'a>([&'a [Window]; 2]);

impl<'a> Windows<'a> {
    pub fn of(job: &'a Policy, operator: &'a Policy) -> Self {
        Self([&job.windows, &operator.windows])
    }

    /// For the job as a whole, so by the lists that are the same for every node.
    pub fn next_open(self, now: Timestamp) -> Option<Timestamp> {
        next_open(&self.shared(), now)
    }

    pub fn next_close(self, now: Timestamp) -> Option<Timestamp> {
        next_close(&self.shared(), now)
    }

    /// For one node. It is `now` if no window follows the nodes' own time zones. The error says why the node has none.
    pub fn next_open_on(self, node: &NodeFacts, now: Timestamp) -> Result<Option<Timestamp>, String> {
        if !self.0.into_iter().any(is_local) {
            return Ok(Some(now));
        }
        let on_node = |list: &[Window]| list.iter().map(|window| on_node(window, node)).collect::<Result<Vec<_>, _>>();
        Ok(next_open(&[&on_node(self.0[0])?, &on_node(self.0[1])?], now))
    }

    fn shared(self) -> [&'a [Window]; 2] {
        self.0.map(|list| if is_local(list) { &[] } else { list })
    }
}

fn is_local(list: &[Window]) -> bool {
    list.iter().any(|window| window.time_zone_label.is_some())
}

/// The window in the node's own time zone. A guess at that could disrupt the node in the middle of its day.
fn on_node(window: &Window, node: &NodeFacts) -> Result<Window, String> {
    let Some(key) = &window.time_zone_label else { return Ok(window.clone()) };
    let Some(value) = node.labels.get(key) else {
        let missing = || format!("the node has no label {key}, and the window has no timeZone for such nodes");
        return window.time_zone.as_ref().map(|_| window.clone()).ok_or_else(missing);
    };
    // A label's value cannot hold a slash.
    let name = value.replace('.', "/");
    TimeZone::get(&name).map_err(|_| {
        format!("the node's label {key} is {value:?}, which is no time zone; write it like Europe.Berlin")
    })?;
    Ok(Window { time_zone: Some(name), ..window.clone() })
}

/// The first moment from `now` on that lies in a window of every list. An empty list is always open.
/// `None` if there is no such moment in the next two weeks.
fn next_open(lists: &[&[Window]], now: Timestamp) -> Option<Timestamp> {
    let horizon = now.checked_add(SignedDuration::from_hours(15 * 24)).ok()?;
    let mut moment = now;
    while moment < horizon {
        let mut latest = moment;
        for list in lists.iter().filter(|list| !list.is_empty()) {
            latest = latest.max(list.iter().filter_map(|window| Some(next_span(window, moment)?.0)).min()?);
        }
        if latest == moment {
            return Some(moment);
        }
        moment = latest;
    }
    None
}

/// The first moment at which some list that is open `now` may have closed. `None` if every list is empty.
fn next_close(lists: &[&[Window]], now: Timestamp) -> Option<Timestamp> {
    let closes = |list: &&[Window]| {
        let spans = list.iter().filter_map(|window| next_span(window, now));
        spans.filter(|(start, _)| *start == now).map(|(_, end)| end).max()
    };
    lists.iter().filter_map(closes).min()
}

pub(super) fn validate(window: &Window) -> Result<(), String> {
    Span::of(window).map(drop)
}

/// The start and end of the window's next open time. It starts at `from` if the window is open then.
fn next_span(window: &Window, from: Timestamp) -> Option<(Timestamp, Timestamp)> {
    let span = Span::of(window).ok()?;
    let yesterday = span.zone.to_datetime(from).date().yesterday().ok()?;
    let days = yesterday.series(1.day()).take(16);
    days.filter(|date| window.days.is_empty() || window.days.iter().any(|day| weekday(*day) == date.weekday()))
        .filter_map(|date| span.on(date))
        .find(|(start, end)| start < end && from < *end)
        .map(|(start, end)| (start.max(from), end))
}

/// A window in minutes from the midnight before its start.
struct Span {
    start: i64,
    end: i64,
    zone: TimeZone,
}

impl Span {
    fn of(window: &Window) -> Result<Self, String> {
        let time = |key: &str, text: &str, latest: i64| {
            let minutes = minutes(text).filter(|minutes| *minutes <= latest);
            minutes.ok_or_else(|| format!("{key} {text:?} is not a time of day; write it like \"21:30\""))
        };
        let (start, end) = (time("start", &window.start, DAY_MINUTES - 1)?, time("end", &window.end, DAY_MINUTES)?);
        if start == end {
            return Err("start and end are the same; a whole day is \"00:00\" to \"24:00\"".into());
        }
        let zone = match &window.time_zone {
            None => TimeZone::UTC,
            Some(name) => TimeZone::get(name)
                .map_err(|_| format!("timeZone {name:?} is not known; use an IANA name such as Europe/Berlin"))?,
        };
        Ok(Self { start, end: if end < start { end + DAY_MINUTES } else { end }, zone })
    }

    /// Both ends go by the wall clock. In an hour that occurs twice, the window takes the wider reading.
    fn on(&self, date: Date) -> Option<(Timestamp, Timestamp)> {
        let local = |minutes| {
            let time = date.at(0, 0, 0, 0).checked_add(SignedDuration::from_mins(minutes)).ok()?;
            Some(self.zone.to_ambiguous_timestamp(time))
        };
        Some((local(self.start)?.compatible().ok()?, local(self.end)?.later().ok()?))
    }
}

fn minutes(text: &str) -> Option<i64> {
    let (hours, minutes) = text.trim().split_once(':').filter(|(_, minutes)| minutes.len() == 2)?;
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    (minutes < 60).then_some(i64::from(hours) * 60 + i64::from(minutes))
}

fn weekday(day: Day) -> Weekday {
    match day {
        Day::Mon => Weekday::Monday,
        Day::Tue => Weekday::Tuesday,
        Day::Wed => Weekday::Wednesday,
        Day::Thu => Weekday::Thursday,
        Day::Fri => Weekday::Friday,
        Day::Sat => Weekday::Saturday,
        Day::Sun => Weekday::Sunday,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(lists: &[&str], now: &str) -> String {
        let lists: Vec<Vec<Window>> = lists.iter().map(|list| phasegate_api::yaml::one(list).unwrap()).collect();
        let lists: Vec<&[Window]> = lists.iter().map(Vec::as_slice).collect();
        let now: Timestamp = now.parse().unwrap();
        match next_open(&lists, now) {
            Some(moment) if moment == now => "open".into(),
            Some(moment) => moment.to_string(),
            None => "never".into(),
        }
    }

    #[test]
    fn a_night_window_runs_into_the_next_day() {
        let friday_night = ["[{days: [Fri], start: '21:00', end: '05:00'}]"];
        assert_eq!(next(&friday_night, "2026-03-06T20:59:00Z"), "2026-03-06T21:00:00Z");
        assert_eq!(next(&friday_night, "2026-03-07T00:49:00Z"), "open");
        assert_eq!(next(&friday_night, "2026-03-07T05:00:00Z"), "2026-03-13T21:00:00Z");
        assert_eq!(next(&["[{start: '0:00', end: '24:00'}]", "[]"], "2026-03-07T23:59:59Z"), "open");
    }

    #[test]
    fn a_window_follows_the_wall_clock_across_a_clock_change() {
        let berlin = ["[{start: '21:00', end: '05:00', timeZone: Europe/Berlin}]"];
        for now in ["03-29T00:49:00+01", "03-29T04:59:00+02", "10-25T02:30:00+02", "10-25T04:59:00+01"] {
            assert_eq!(next(&berlin, &format!("2026-{now}:00")), "open", "{now}");
        }
        assert_eq!(next(&berlin, "2026-03-29T05:00:00+02:00"), "2026-03-29T19:00:00Z");
        assert_eq!(next(&berlin, "2026-10-25T05:00:00+01:00"), "2026-10-25T20:00:00Z");
    }

    #[test]
    fn the_list_whose_open_windows_end_first_closes_first() {
        let job = [Window::new("09:00", "13:00"), Window::new("11:00", "15:00"), Window::new("20:00", "22:00")];
        let at = |time: &str| format!("2026-03-04T{time}:00Z").parse::<Timestamp>().unwrap();
        assert_eq!(next_close(&[&job, &[]], at("12:00")), Some(at("15:00")));
        assert_eq!(next_close(&[&job, &[Window::new("10:00", "14:00")]], at("12:00")), Some(at("14:00")));
        assert_eq!(next_close(&[&[], &[]], at("12:00")), None);
    }

    #[test]
    fn every_list_must_be_open() {
        let nights = "[{start: '22:00', end: '04:00'}]";
        let now = "2026-03-04T12:00:00Z";
        assert_eq!(next(&[nights, "[{days: [Sun], start: '03:00', end: '09:00'}]"], now), "2026-03-08T03:00:00Z");
        assert_eq!(next(&[nights, "[{start: '09:00', end: '17:00'}]"], now), "never");
    }

    #[test]
    fn a_fuzzed_daily_window_is_refused_or_opens_within_a_day() {
        let now: Timestamp = "2026-06-03T12:00:00Z".parse().unwrap();
        phasegate_fuzz::text(&["21:00 05:30 Europe/Berlin", "0:00 24:00 UTC"], |text| {
            let [start, end, zone] = *text.split(' ').collect::<Vec<_>>() else { return false };
            let window = Window { time_zone: Some(zone.into()), ..Window::new(start, end) };
            if validate(&window).is_err() {
                return false;
            }
            let (opens, closes) = next_span(&window, now).unwrap();
            assert!(now <= opens && opens < closes && opens.duration_since(now) < SignedDuration::from_hours(24));
            true
        });
    }
}
