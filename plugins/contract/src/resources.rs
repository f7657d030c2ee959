//! Kubernetes' quantities of resources, such as `500m`, `1.5Gi` or `2e3`.

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// The decimal suffixes, from 10⁻⁹ up in steps of 1000.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// Rounds up. `None` for a negative amount, and for text that is no quantity.
pub fn quantity_in_thousandths(text: &str) -> Option<u128> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
    let (factor, exponent) = match (position(&BINARY), position(&DECIMAL)) {
        (Some(power), _) => (1 << (10 * (power + 1)), 0),
        (_, Some(power)) => (1, 3 * power as i64 - 9),
        _ => (1, suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into()),
    };
    let (scaled, exponent) = (digits.checked_mul(factor)?, exponent + 3 - fraction.len() as i64);
    let power = 10u128.checked_pow(u32::try_from(exponent.abs()).ok()?)?;
    if exponent < 0 { Some(scaled.div_ceil(power)) } else { scaled.checked_mul(power) }
}
