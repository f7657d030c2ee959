//! The ways in which an example is damaged.

use std::ops::Range;

use fastrand::Rng;

/// Characters of several bytes, those that change their length with their case, and blank space that is not ASCII.
const CHARACTERS: &[&str] = &["é", "１", "😀", "İ", "ß", "\u{a0}", "\u{85}", "\u{2028}", "\u{feff}"];
const CONTROLS: &[&str] = &["\0", "\t", "\n", "\r", "\r\n", "\u{1b}", " "];
const SEQUENCES: &[&str] = &["..", "---", ": ", "- ", "{{", "}}", "[]", "{}", "\"\"", "null", "%2e", "\\u0000"];
const PUNCTUATION: &[u8] = br##"()[]{}<>"'`\/.,:;=!?*&|#@$%~+-_"##;
/// Between spaces. Most are at the edge of a type, or just over it.
const NUMBERS: &str = "0 1 -1 -0 +1 007 0.5 .5 1. 60 256 65536 2147483648 4294967295 4294967296 9223372036854775807 \
    -9223372036854775808 18446744073709551615 18446744073709551616 340282366920938463463374607431768211455 \
    0.0000000000000000001 1e308 1e999 1e-999 NaN inf";
const BRACKETS: &[(&str, &str)] = &[("[", "]"), ("(", ")"), ("{", "}"), ("{\"a\":", "}"), ("\"", "\"")];

const MAX_SPAN_BYTES: usize = 8;

/// One of the examples with a few changes. It depends on nothing but the arguments.
pub(crate) fn mutant(examples: &[&[u8]], seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let mut input = pick(&mut rng, examples).to_vec();
    // Mostly one, since each further change makes it less likely that a parser reads to the end.
    for _ in 0..pick(&mut rng, &[1, 1, 1, 2, 2, 4]) {
        let (place, new) = change(&mut rng, &input, examples);
        input = [&input[..place.start], new.as_slice(), &input[place.end..]].concat();
    }
    input
}

/// A part of the input, and what takes its place.
fn change(rng: &mut Rng, input: &[u8], examples: &[&[u8]]) -> (Range<usize>, Vec<u8>) {
    let place = span(rng, input);
    let (start, old) = (place.start, &input[place.clone()]);
    let one_byte = start..place.end.min(start + 1);
    match rng.u8(..12) {
        0 => (place, Vec::new()),
        1 => (start..input.len(), Vec::new()),
        2 => (place, old.repeat(pick(rng, &[2, 2, 3, 70, 300]))),
        3 => {
            let (first, second) = old.split_at(old.len() / 2);
            (place, [second, first].concat())
        }
        4 => {
            let other = pick(rng, examples);
            (place, other[span(rng, other)].to_vec())
        }
        5 => (one_byte, old.iter().take(1).map(|byte| byte.wrapping_add(1)).collect()),
        6 => (one_byte, old.iter().take(1).map(|byte| byte ^ (1u8 << rng.u8(..8))).collect()),
        7 | 8 => (start..start, troublemaker(rng)),
        9 => (word(input, start, u8::is_ascii_alphanumeric), troublemaker(rng)),
        10 => (word(input, start, u8::is_ascii_digit), number(rng)),
        _ => {
            let ((open, close), depth) = (pick(rng, BRACKETS), pick(rng, &[1, 1, 2, 200, 5000]));
            let place = word(input, start, u8::is_ascii_alphanumeric);
            let (open, close) = (open.repeat(depth), close.repeat(depth));
            (place.clone(), [open.as_bytes(), &input[place], close.as_bytes()].concat())
        }
    }
}

fn troublemaker(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..6) {
        0 => pick(rng, CHARACTERS).as_bytes().to_vec(),
        1 => pick(rng, CONTROLS).as_bytes().to_vec(),
        2 => pick(rng, SEQUENCES).as_bytes().to_vec(),
        3 => number(rng),
        _ => vec![pick(rng, PUNCTUATION)],
    }
}

fn number(rng: &mut Rng) -> Vec<u8> {
    let numbers: Vec<&str> = NUMBERS.split(' ').collect();
    pick(rng, &numbers).as_bytes().to_vec()
}

/// A few bytes, or none at the end of the input.
fn span(rng: &mut Rng, input: &[u8]) -> Range<usize> {
    let start = rng.usize(..=input.len());
    start..input.len().min(start + rng.usize(1..=MAX_SPAN_BYTES))
}

/// The run of like bytes around a position. It may be empty.
fn word(input: &[u8], position: usize, is_like: fn(&u8) -> bool) -> Range<usize> {
    let before = input[..position].iter().rev().take_while(|byte| is_like(byte)).count();
    let after = input[position..].iter().take_while(|byte| is_like(byte)).count();
    position - before..position + after
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
