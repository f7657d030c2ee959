//! The values of `format` that the API server enforces.

use std::net::{IpAddr, Ipv4Addr};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Says whether a text has the format.
pub(super) fn check_for(format: &str) -> Option<fn(&str) -> bool> {
    Some(match format.replace('-', "").as_str() {
        "byte" => |text| !text.is_empty() && STANDARD.decode(text).is_ok(),
        "cidr" => is_cidr,
        "date" => is_date,
        "datetime" => is_date_time,
        "ipv4" => |text| text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => |text| text.parse::<IpAddr>().is_ok() && text.contains(':'),
        "uuid" => is_uuid,
        _ => return None,
    })
}

/// Whether the API server enforces a format that [`check_for`] does not. It ignores those that neither names.
pub(super) fn is_unchecked(format: &str) -> bool {
    let formats = "bsonobjectid creditcard duration email hexcolor hostname isbn isbn10 isbn13 k8slongname k8sshortname \
                   mac rgbcolor ssn uri uuid3 uuid4 uuid5";
    formats.split(' ').any(|known| known == format.replace('-', ""))
}

fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, bits)| match (address.parse::<IpAddr>(), bits.parse::<u8>()) {
        (Ok(address), Ok(bits)) => bits <= if address.is_ipv4() { 32 } else { 128 },
        _ => false,
    })
}

fn is_date(text: &str) -> bool {
    has_shape(text, "0000-00-00") && text.parse::<jiff::civil::Date>().is_ok()
}

/// RFC 3339, which is narrower than what `jiff` reads.
fn is_date_time(text: &str) -> bool {
    let Some((date, time)) = text.split_once(['T', 't']) else { return false };
    let Some((clock, rest)) = time.split_at_checked(8) else { return false };
    let zone = rest.strip_prefix('.').map_or(rest, |rest| rest.trim_start_matches(|it: char| it.is_ascii_digit()));
    is_date(date)
        && has_shape(clock, "00:00:00")
        && clock.parse::<jiff::civil::Time>().is_ok()
        && (zone.eq_ignore_ascii_case("z") || has_shape(zone, "+00:00") || has_shape(zone, "-00:00"))
}

fn is_uuid(text: &str) -> bool {
    let digits = text.replace('-', "");
    digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// A `0` in `shape` stands for any digit.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(found, wanted): (u8, u8)| found == wanted || (wanted == b'0' && found.is_ascii_digit());
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}
