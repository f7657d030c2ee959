//! Time zones, and times in them as croner needs them.

use std::cmp::Ordering;

use croner::errors::CronError;
use croner::{CivilDate, CivilDateTime, CivilTime, CronDateTime, Resolution, Weekday};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use phasegate_sdk::Timestamp;

/// No zone is this far from UTC, and none changes its clocks twice in twice this time.
const DAY_SECONDS: i64 = 86_400;

/// Each with its IANA names, between spaces.
static ZONES: &[(&str, Zone)] = include!(concat!(env!("OUT_DIR"), "/zones.rs"));

/// Its changes of offset: the seconds since the one before, which compress well, and the new offset in seconds.
#[derive(Clone, Copy)]
pub struct Zone(&'static [(u32, i32)]);

impl Zone {
    pub fn named(name: &str) -> Option<Self> {
        let entry = ZONES.iter().find(|(names, _)| names.split(' ').any(|known| known.eq_ignore_ascii_case(name)));
        entry.map(|(_, zone)| *zone)
    }

    fn offset_at(self, second: i64) -> i64 {
        let mut time = 0;
        let past = self.0.iter().take_while(|(since, _)| {
            time += i64::from(*since);
            time <= second
        });
        past.last().map_or(0, |(_, offset)| (*offset).into())
    }
}

#[derive(Clone)]
pub struct Local {
    /// Since the Unix epoch.
    pub second: i64,
    pub zone: Zone,
}

impl Local {
    fn wall_clock(&self) -> DateTime {
        let shifted = Timestamp::from_second(self.second + self.zone.offset_at(self.second));
        Offset::UTC.to_datetime(shifted.unwrap_or(Timestamp::MAX))
    }
}

impl CronDateTime for Local {
    fn to_civil(&self) -> CivilDateTime {
        let wall = self.wall_clock();
        CivilDateTime::new(
            CivilDate::from_parts_unchecked(wall.year().into(), wall.month() as u32, wall.day() as u32),
            CivilTime::from_parts_unchecked(wall.hour() as u32, wall.minute() as u32, wall.second() as u32),
        )
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.wall_clock().weekday().to_sunday_zero_offset() as u32)
    }

    fn resolve_civil(&self, civil: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        let [month, day, hour, minute, second] =
            [civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()].map(|part| part as i8);
        let wall = DateTime::new(civil.year() as i16, month, day, hour, minute, second, 0);
        let wall =
            wall.and_then(|wall| Offset::UTC.to_timestamp(wall)).map_err(|_| CronError::InvalidDate)?.as_second();
        let with_offset_of = |nearby: i64| {
            let (zone, offset) = (self.zone, self.zone.offset_at(nearby));
            (zone.offset_at(wall - offset) == offset).then_some(Self { second: wall - offset, zone })
        };
        Ok(match (with_offset_of(wall - DAY_SECONDS), with_offset_of(wall + DAY_SECONDS)) {
            (Some(first), Some(last)) if first.second != last.second => Resolution::Ambiguous(first, last),
            (Some(only), _) | (_, Some(only)) => Resolution::Single(only),
            (None, None) => Resolution::Gap,
        })
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        Some(Self { second: self.second.checked_add(seconds)?, zone: self.zone })
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.second.cmp(&other.second)
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::{AmbiguousOffset, TimeZoneDatabase};

    use super::*;

    #[test]
    fn every_zone_agrees_with_the_database_around_its_changes() {
        let (database, start) = (TimeZoneDatabase::bundled(), Timestamp::constant(1_767_225_600, 0));
        for name in database.available() {
            let (theirs, zone) = (database.get(name.as_str()).unwrap(), Zone::named(name.as_str()).unwrap());
            let changes = theirs.following(start).take(12).map(|change| change.timestamp()).chain([start]);
            for second in changes.flat_map(|time| [-3601, -1, 0, 1800, 7200].map(|shift| time.as_second() + shift)) {
                let (local, time) = (Local { second, zone }, Timestamp::from_second(second).unwrap());
                assert_eq!(local.wall_clock(), theirs.to_datetime(time), "{name}");

                let later = local.wall_clock() + jiff::SignedDuration::from_mins(10);
                let civil = Local { second: second + zone.offset_at(second) + 600, zone: Zone(&[]) }.to_civil();
                let instant = |offset: Offset| offset.to_timestamp(later).unwrap().as_second();
                let expected = match theirs.to_ambiguous_timestamp(later).offset() {
                    AmbiguousOffset::Unambiguous { offset } => vec![instant(offset)],
                    AmbiguousOffset::Fold { before, after } => vec![instant(before), instant(after)],
                    AmbiguousOffset::Gap { .. } => Vec::new(),
                };
                let found = match local.resolve_civil(civil).unwrap() {
                    Resolution::Single(only) => vec![only.second],
                    Resolution::Ambiguous(first, last) => vec![first.second, last.second],
                    Resolution::Gap => Vec::new(),
                };
                assert_eq!(found, expected, "{name} at {later}");
            }
        }
    }
}
