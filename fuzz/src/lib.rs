//! Gives a parser damaged copies of valid examples, the same ones in every run.
//!
//! ```text
//! examples ─▶ mutant(seed) ─▶ the test's check ─▶ accepted, refused, or a panic with the seed and the input
//! ```
//!
//! `plugins/contract` and `plugins/sdk` must not depend on this crate, even for tests: each user's project gets a copy of
//! those two and of no other. The contract's parsers are fuzzed in `host/api/tests/parsers.rs`.

mod mutation;

use std::panic::{AssertUnwindSafe, catch_unwind};

const INPUTS_VARIABLE: &str = "PHASEGATE_FUZZ_INPUTS";
/// Also the least, since fewer may hold no mutant that a strict parser accepts.
const DEFAULT_INPUTS: u64 = 500;

/// Runs `check` on each example and on mutants of them. It asserts what must hold, and says whether the parser accepted.
///
/// # Panics
/// If `check` does, if it refuses an example, or if it accepts all mutants or none.
#[track_caller]
pub fn bytes(examples: &[&[u8]], check: impl Fn(&[u8]) -> bool) {
    let [accepted, refused] = run(examples, &check);
    assert!(accepted > 0, "no mutant was accepted, so nothing was checked of what the parser returns");
    assert!(refused > 0, "no mutant was refused; a parser that refuses nothing is tested with `infallible`");
}

/// As [`bytes`], for a parser of text.
#[track_caller]
pub fn text(examples: &[&str], check: impl Fn(&str) -> bool) {
    bytes(&as_bytes(examples), |input| check(&String::from_utf8_lossy(input)));
}

/// As [`text`], for a parser that makes something of any text.
#[track_caller]
pub fn infallible(examples: &[&str], check: impl Fn(&str)) {
    run(&as_bytes(examples), &|input| {
        check(&String::from_utf8_lossy(input));
        true
    });
}

fn as_bytes<'a>(examples: &[&'a str]) -> Vec<&'a [u8]> {
    examples.iter().copied().map(str::as_bytes).collect()
}

/// How many mutants were accepted, and how many refused. One that equals an example does not count.
#[track_caller]
fn run(examples: &[&[u8]], check: &dyn Fn(&[u8]) -> bool) -> [u64; 2] {
    for example in examples {
        assert!(check(example), "the example {} is refused", literal(example));
    }
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..inputs() {
        let input = mutation::mutant(examples, seed);
        if examples.contains(&input.as_slice()) {
            continue;
        }
        match catch_unwind(AssertUnwindSafe(|| check(&input))) {
            Ok(true) => accepted += 1,
            Ok(false) => refused += 1,
            Err(_) => panic!("the panic above came from seed {seed}, whose input is {}", literal(&input)),
        }
    }
    [accepted, refused]
}

fn inputs() -> u64 {
    let Ok(text) = std::env::var(INPUTS_VARIABLE) else { return DEFAULT_INPUTS };
    let Ok(count) = text.parse::<u64>() else {
        panic!("{INPUTS_VARIABLE} is {text:?}; write a number, such as 100000")
    };
    count.max(DEFAULT_INPUTS)
}

/// The input as Rust source. A parser of text gets U+FFFD in place of what is not UTF-8.
fn literal(input: &[u8]) -> String {
    match str::from_utf8(input) {
        Ok(text) => format!("{text:?}"),
        Err(_) => format!("b\"{}\"", input.escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzing_passes_a_parser_that_accepts_some_and_refuses_some() {
        text(&["123"], |text| text.parse::<u32>().is_ok());
    }

    #[test]
    #[should_panic(expected = "came from seed")]
    fn fuzzing_finds_a_slice_within_a_character() {
        infallible(&["abc"], |text| {
            if text.len() > 1 {
                std::hint::black_box(&text[1..]);
            }
        });
    }

    #[test]
    #[should_panic(expected = "no mutant was accepted")]
    fn fuzzing_fails_if_only_the_examples_are_accepted() {
        text(&["abc"], |text| text == "abc");
    }

    #[test]
    #[should_panic(expected = "no mutant was refused")]
    fn fuzzing_fails_if_nothing_is_refused() {
        text(&["abc"], |_| true);
    }

    #[test]
    #[should_panic(expected = "the example \"abc\" is refused")]
    fn fuzzing_fails_if_an_example_is_not_valid() {
        text(&["abc"], |text| text.parse::<u32>().is_ok());
    }
}
