//! Kubernetes quantities, such as `500m`, `1.5Gi` or `2e3`.

use std::fmt;

use phasegate_sdk::{Error, Result, quantity_in_thousandths, truncate};

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const MILLIS: u128 = 1000;
/// The largest quantity that Kubernetes can store, in thousandths.
const MAX_MILLIS: u128 = i64::MAX as u128 * MILLIS;

/// An amount that is not negative, rounded up to thousandths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity {
    millis: u128,
}

impl Quantity {
    pub fn parse(text: &str) -> Result<Self> {
        let millis = quantity_in_thousandths(text.trim()).filter(|millis| *millis <= MAX_MILLIS);
        millis.map(|millis| Self { millis }).ok_or_else(|| {
            Error::new(format!("{:?} is not a quantity; write it like 2, 500m or 4Gi", truncate(text, 64)))
        })
    }

    /// One of `parts` equal shares, in thousandths.
    pub fn share(self, parts: u64) -> Self {
        self.share_in(1, parts)
    }

    /// One of `parts` equal shares, in whole units.
    pub fn whole_share(self, parts: u64) -> Self {
        self.share_in(MILLIS, parts)
    }

    /// Rounds down, but never to zero: a limit of zero is no limit.
    fn share_in(self, step: u128, parts: u64) -> Self {
        Self { millis: (self.millis / step / u128::from(parts)).max(self.millis.min(1)) * step }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.millis.is_multiple_of(MILLIS) {
            return write!(f, "{}m", self.millis);
        }
        let units = self.millis / MILLIS;
        match (units.trailing_zeros() as usize / 10).min(BINARY.len()) {
            power if power > 0 && units > 0 => write!(f, "{}{}", units >> (10 * power), BINARY[power - 1]),
            _ => write!(f, "{units}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn every_notation_is_read_exactly() {
        let cases = [("2", "2"), ("0.5", "500m"), (".25", "250m"), ("+1.5Gi", "1536Mi"), ("2e3", "2000"), ("0", "0")];
        for (text, canonical) in cases.into_iter().chain([("1E", "976562500000000Ki"), ("1n", "1m"), ("5E-1", "500m")])
        {
            assert_eq!(Quantity::parse(text).unwrap().to_string(), canonical, "{text}");
        }
    }

    #[test]
    fn what_is_no_quantity_is_refused() {
        for text in ["", ".", "-1", "1.2.3", "4GB", "Gi", "1e", "1e999", "8Ei", "1 Gi", "１"] {
            assert!(Quantity::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

        #[test]
        fn whatever_is_read_prints_as_the_same_amount(
            text in "[0-9]{0,42}\\.?[0-9]{0,4}([numkMGTPE]i?|[eE]-?[0-9]{1,6}|.)?",
        ) {
            if let Ok(quantity) = Quantity::parse(&text) {
                prop_assert_eq!(Quantity::parse(&quantity.to_string()), Ok(quantity));
            }
        }

        #[test]
        fn a_suffix_multiplies(count in 0u128..8000, power in 0usize..5) {
            let millis = |suffix| Quantity::parse(&format!("{count}{suffix}")).unwrap().millis;
            prop_assert_eq!(millis(BINARY[power]), count * 1024u128.pow(power as u32 + 1) * 1000);
            prop_assert_eq!(millis(["m", "", "k", "M", "G"][power]), count * 1000u128.pow(power as u32));
        }

        #[test]
        fn shares_fit_the_total_and_are_never_zero(millis in 1u128..1 << 50, small in 1u128..5000, parts in 1u64..600) {
            for total in [Quantity { millis }, Quantity { millis: small }] {
                for (share, step) in [(total.share(parts).millis, 1), (total.whole_share(parts).millis, MILLIS)] {
                    prop_assert!(share > 0 && (share + step) * u128::from(parts) > total.millis);
                    prop_assert!(share == step || share * u128::from(parts) <= total.millis);
                }
            }
        }
    }

    #[test]
    fn a_fuzzed_quantity_reads_back() {
        phasegate_fuzz::text(&["2", ".25", "500m", "+1.5Gi", "7Ei", "2e3"], |text| {
            let Ok(quantity) = Quantity::parse(text) else { return false };
            assert_eq!(Quantity::parse(&quantity.to_string()), Ok(quantity));
            true
        });
    }
}
