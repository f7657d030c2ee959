//! Numbers as people write them in policy: `5m`, `25%`, `0.1`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiff::{Span, SpanRelativeTo, Timestamp};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A length of time, written as `100ms`, `90s`, `1h30m`, `2d` or a number of seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration {
    millis: u64,
}

impl Duration {
    /// Longer than any `uint32` of seconds, and short enough to add to any present time.
    const MAX_MILLIS: u64 = 200 * 365 * 86_400_000;

    pub const fn from_millis(millis: u64) -> Self {
        Self { millis: if millis < Self::MAX_MILLIS { millis } else { Self::MAX_MILLIS } }
    }

    pub const fn from_secs(seconds: u64) -> Self {
        Self::from_millis(seconds.saturating_mul(1000))
    }

    pub const fn as_millis(self) -> u64 {
        self.millis
    }

    pub const fn to_std(self) -> std::time::Duration {
        std::time::Duration::from_millis(self.millis)
    }

    /// The time this long after `start`.
    pub fn after(self, start: Timestamp) -> Timestamp {
        Timestamp::from_millisecond(start.as_millisecond() + self.millis as i64).unwrap_or(Timestamp::MAX)
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(seconds) = text.trim().parse() {
            return Ok(Self::from_secs(seconds));
        }
        let span = text.trim().parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        span.ok()
            .and_then(|length| u64::try_from(length.as_millis()).ok())
            .map(Self::from_millis)
            .ok_or_else(|| format!("{text:?} is not a duration; write it like 30s, 10m or 1h30m"))
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.millis == 0 {
            return f.write_str("0s");
        }
        let mut rest = self.millis;
        for (size, unit) in [(3_600_000, "h"), (60_000, "m"), (1000, "s"), (1, "ms")] {
            if rest >= size {
                write!(f, "{}{unit}", rest / size)?;
                rest %= size;
            }
        }
        Ok(())
    }
}

/// An exact share from 0 to 1, written as `0.125` or `12.5%`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ratio {
    /// In units of 10⁻¹⁸, so that no decimal a user writes is rounded.
    parts: u64,
}

impl Ratio {
    const DIGITS: usize = 18;
    const WHOLE: u64 = 10u64.pow(Self::DIGITS as u32);

    /// This share of `total`, rounded down.
    pub fn of(self, total: usize) -> usize {
        (u128::from(self.parts) * total as u128 / u128::from(Self::WHOLE)) as usize
    }

    /// Whether `count` out of `total` is more than this share.
    pub fn is_exceeded_by(self, count: usize, total: usize) -> bool {
        count > self.of(total)
    }

    fn write_decimal(self, f: &mut fmt::Formatter<'_>, decimals: usize) -> fmt::Result {
        let unit = 10u64.pow(decimals as u32);
        match self.parts % unit {
            0 => write!(f, "{}", self.parts / unit),
            rest => write!(f, "{}.{}", self.parts / unit, format!("{rest:0decimals$}").trim_end_matches('0')),
        }
    }
}

impl FromStr for Ratio {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, decimals) = match text.trim().strip_suffix('%') {
            Some(percent) => (percent.trim_end(), Self::DIGITS - 2),
            None => (text.trim(), Self::DIGITS),
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{whole}{fraction:0<decimals$}");
        let well_formed = number.bytes().any(|byte| byte.is_ascii_digit())
            && digits.bytes().all(|byte| byte.is_ascii_digit())
            && fraction.len() <= decimals;
        match digits.parse() {
            Ok(parts) if well_formed && parts <= Self::WHOLE => Ok(Self { parts }),
            _ => Err(format!("{text:?} is not a share from 0 to 1; write it like 0.1 or 10%")),
        }
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_decimal(f, Self::DIGITS)
    }
}

/// A number of nodes, written as a count or as a percentage. It is never less than one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Amount {
    Count(u32),
    Share(Ratio),
}

impl Amount {
    /// A percentage is rounded down, but to no less than one, or nothing would ever run.
    pub fn of(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count as usize,
            Self::Share(share) => share.of(total),
        }
        .max(1)
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = if text.contains('%') {
            text.parse().ok().filter(|share| *share != Ratio::default()).map(Self::Share)
        } else {
            text.trim().parse().ok().filter(|count| *count > 0).map(Self::Count)
        };
        amount.ok_or_else(|| format!("{text:?} is not a count above 0 or a percentage; write it like 3 or 10%"))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Share(share) => share.write_decimal(f, Ratio::DIGITS - 2).and_then(|()| f.write_str("%")),
        }
    }
}

/// Reads a string or a number through `FromStr`, because YAML users quote numbers or not at will.
struct Scalar<T>(std::marker::PhantomData<T>);

impl<T: FromStr<Err = String>> de::Visitor<'_> for Scalar<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! scalar {
    ($name:ident, $description:literal) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Scalar(std::marker::PhantomData))
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": ["string", "number"], "description": $description})
            }
        }
    };
}

scalar!(Duration, "A length of time, such as 30s or 1h30m, or a number of seconds.");
scalar!(Ratio, "A share from 0 to 1, such as 0.1 or 10%.");
scalar!(Amount, "A count, or a percentage such as 10%.");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_compare_exactly() {
        let exceeded = |ratio: &str, count, total| ratio.parse::<Ratio>().unwrap().is_exceeded_by(count, total);
        assert!(!exceeded("0.125", 1, 8));
        assert!(!exceeded("0.29", 29, 100));
        assert!(exceeded("25%", 3, 8));
        assert!(exceeded("0", 1, 250));
        assert!(!exceeded("1", 4, 4));
    }

    #[test]
    fn what_is_not_a_share_is_refused() {
        for text in ["", ".", "%", "NaN", "-0.1", "+0.1", "1.01", "101%", "0,1", "0.1.2", "99999999999999999999"] {
            assert!(text.parse::<Ratio>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn quantities_print_as_they_parse() {
        for text in ["0s", "100ms", "1h30m", "48h", "1m5s250ms"] {
            assert_eq!(text.parse::<Duration>().unwrap().to_string(), text);
        }
        for text in ["3", "12.5%", "100%"] {
            assert_eq!(text.parse::<Amount>().unwrap().to_string(), text);
        }
        assert_eq!("2d".parse(), Ok(Duration::from_secs(172_800)));
        assert_eq!(serde_json::from_str::<Ratio>("0.05").unwrap().to_string(), "0.05");
        assert!("-5s".parse::<Duration>().is_err());
    }

    #[test]
    fn a_small_percentage_still_allows_one_node() {
        assert_eq!("10%".parse::<Amount>().unwrap().of(5), 1);
        assert_eq!("10%".parse::<Amount>().unwrap().of(59), 5);
    }
}
