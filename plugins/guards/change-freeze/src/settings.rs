//! The freezes that an operator lists, and the mistakes that would leave one without effect.

use phasegate_sdk::{Error, Result, Timestamp, Value};
use serde::{Deserialize, Deserializer};

/// A key whose entries are all commented out is null, so each is optional.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    freezes: Option<Vec<Freeze>>,
    exempt_label: Option<String>,
}

/// Without `from` it has begun, and without `until` it lasts until the settings change.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a freeze, such as {reason: audit, until: 2030-01-04T00:00:00Z}")]
pub struct Freeze {
    pub reason: String,
    #[serde(default, deserialize_with = "instant")]
    from: Option<Timestamp>,
    #[serde(default, deserialize_with = "instant")]
    pub until: Option<Timestamp>,
}

impl Settings {
    pub fn freezes(&self) -> &[Freeze] {
        self.freezes.as_deref().unwrap_or_default()
    }

    /// Jobs with this label set to `true` run during a freeze.
    pub fn exempt_label(&self) -> Option<&str> {
        self.exempt_label.as_deref()
    }

    pub fn check(&self) -> Result<()> {
        for Freeze { reason, from, until } in self.freezes() {
            if let Some((from, until)) = from.zip(*until).filter(|(from, until)| until <= from) {
                return Err(Error::new(format!(
                    "the freeze {reason:?} would hold nothing: it ends at {until}, which is not after it begins at {from}"
                )));
            }
        }
        match self.exempt_label().filter(|label| label.contains(['=', ':', ' '])) {
            Some(label) => Err(Error::new(format!(
                "exemptLabel {label:?} is not a label's key; give the key alone, and set it to \"true\" on a job"
            ))),
            None => Ok(()),
        }
    }
}

impl Freeze {
    pub fn is_on(&self, now: Timestamp) -> bool {
        self.from.is_none_or(|from| from <= now) && self.until.is_none_or(|until| now < until)
    }
}

/// A bare date does not say whether the day is included, and a bare time does not say where. Neither is guessed.
fn instant<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let text = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(None),
        Value::String(text) => text,
        other => other.to_string(),
    };
    let completed = |rest: &str| format!("{text}{rest}").parse::<Timestamp>().ok();
    let problem = match (text.parse(), completed("Z"), completed("T00:00:00Z")) {
        (Ok(instant), ..) => return Ok(Some(instant)),
        (_, Some(utc), _) => format!("has no time zone; write {utc} for UTC, or end it with an offset such as +01:00"),
        (_, _, Some(utc)) => format!("has no time of day; write {utc} for the start of that day in UTC"),
        _ => "is not a time; write it like 2030-12-20T18:00:00Z or 2030-12-20T18:00:00+01:00".into(),
    };
    Err(serde::de::Error::custom(format!("{text:?} {problem}")))
}

#[cfg(test)]
mod tests {
    use phasegate_sdk::json;

    use super::*;

    fn read(settings: Value) -> Result<Settings, String> {
        let settings = Settings::deserialize(settings).map_err(|error| error.to_string())?;
        settings.check().map(|()| settings).map_err(|error| error.to_string())
    }

    #[test]
    fn a_time_that_could_mean_several_instants_is_refused_with_what_to_write() {
        for (until, advice) in [
            (json!("2030-01-04"), "no time of day; write 2030-01-04T00:00:00Z"),
            (json!("2030-01-04 18:00"), "no time zone; write 2030-01-04T18:00:00Z"),
            (json!("01/04/2030"), "is not a time"),
            (json!("2030-02-30T00:00:00Z"), "is not a time"),
            (json!(2030), "is not a time"),
        ] {
            let error = read(json!({"freezes": [{"reason": "audit", "until": until}]})).err().unwrap();
            assert!(error.contains(advice), "{error}");
        }
    }

    #[test]
    fn a_freeze_must_end_after_it_begins_whatever_the_offsets() {
        let freeze = |until| json!({"freezes": [{"reason": "audit", "from": "2030-01-04T10:00:00Z", "until": until}]});
        assert!(read(freeze("2030-01-04T09:30:00-01:00")).is_ok());
        for until in ["2030-01-04T10:00:00Z", "2030-01-04T10:30:00+01:00"] {
            assert!(read(freeze(until)).err().unwrap().contains(r#""audit" would hold nothing"#));
        }
    }

    #[test]
    fn keys_without_a_value_hold_nothing_and_a_selector_is_no_label() {
        assert!(read(json!({"freezes": null, "exemptLabel": null})).unwrap().freezes().is_empty());
        assert!(read(json!({"exemptLabel": "urgent=true"})).err().unwrap().contains("the key alone"));
    }

    #[test]
    fn the_advice_on_a_fuzzed_time_can_be_followed() {
        let read_until = |until: &str| read(json!({"freezes": [{"reason": "audit", "until": until}]}));
        phasegate_fuzz::text(&["2030-12-20T18:00:00Z", "2030-12-20 18:00+01:00"], |text| {
            let Err(error) = read_until(text) else { return true };
            let advice = error.rsplit_once("; write ").unwrap().1;
            let time = advice.trim_start_matches("it like ").split(' ').next().unwrap();
            assert!(read_until(time).is_ok(), "{error}");
            false
        });
    }
}
