//! The times at which a schedule is due.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use phasegate_sdk::{Timestamp, truncate};

use crate::spec::Schedule;
use crate::zone::{Local, Zone};

const DEFAULT_DEADLINE_SECONDS: u32 = 3600;
/// The host needs a moment to wake a Campaign, so with less it could miss every run.
const MIN_DEADLINE_SECONDS: u32 = 10;
const MAX_CRON_BYTES: usize = 256;

pub struct Timetable {
    /// It changes whenever the times do.
    pub name: String,
    cron: Cron,
    zone: Zone,
    deadline_seconds: i64,
}

impl Timetable {
    pub fn new(schedule: &Schedule, now: Timestamp) -> Result<Self, String> {
        let written = truncate(&schedule.cron, MAX_CRON_BYTES);
        let invalid = |why: &str| format!("schedule.cron \"{written}\" {why}");
        if written != schedule.cron {
            return Err(invalid(&format!("is longer than {MAX_CRON_BYTES} bytes")));
        }
        // Whatever the clocks do, a time of day that the schedule names comes once.
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard);
        let parser = parser.seconds(Seconds::Disallowed).year(Year::Disallowed).build();
        let cron = parser.parse(&written).map_err(|error| invalid(&format!("is not like \"0 2 * * SUN\": {error}")))?;

        let asked = schedule.time_zone.as_deref().unwrap_or("UTC");
        let zone = Zone::named(asked).ok_or_else(|| {
            format!("schedule.timeZone \"{}\" is not an IANA name, such as Europe/Berlin", truncate(asked, 64))
        })?;
        let deadline = schedule.starting_deadline_seconds.unwrap_or(DEFAULT_DEADLINE_SECONDS);
        if deadline < MIN_DEADLINE_SECONDS {
            return Err(format!("schedule.startingDeadlineSeconds must be at least {MIN_DEADLINE_SECONDS}"));
        }
        let timetable = Self { name: format!("{written} {asked}"), cron, zone, deadline_seconds: deadline.into() };
        if timetable.after(now) == Timestamp::MAX { Err(invalid("is never due")) } else { Ok(timetable) }
    }

    /// The first time that is later than `time`, or the last that there can be if none is.
    pub fn after(&self, time: Timestamp) -> Timestamp {
        let next = self.cron.find_next_occurrence(&Local { second: time.as_second(), zone: self.zone }, false);
        next.ok().and_then(|next| Timestamp::from_second(next.second).ok()).unwrap_or(Timestamp::MAX)
    }

    /// When a run that is due at `time` can no longer start.
    pub fn too_late_for(&self, time: Timestamp) -> Timestamp {
        add(time, self.deadline_seconds).unwrap_or(Timestamp::MAX)
    }

    /// The first time for which it is not too late now.
    pub fn first_in_time(&self, now: Timestamp) -> Timestamp {
        self.after(add(now, -self.deadline_seconds).unwrap_or(now))
    }
}

fn add(time: Timestamp, seconds: i64) -> Option<Timestamp> {
    Timestamp::from_second(time.as_second() + seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_schedule_is_refused_or_due_on_ever_later_minutes() {
        let now = Timestamp::constant(1_774_744_230, 0);
        phasegate_fuzz::text(&["30 2 * * SUN", "*/15 0-6 1,15 JAN-JUN *", "0 0 L * *", "@daily"], |cron| {
            let schedule =
                Schedule { cron: cron.into(), time_zone: Some("Europe/Berlin".into()), ..Schedule::default() };
            let Ok(timetable) = Timetable::new(&schedule, now) else { return false };
            let first = timetable.after(now);
            assert!(now < first && first < timetable.after(first));
            assert_eq!(first.as_second() % 60, 0);
            true
        });
    }
}
