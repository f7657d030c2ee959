//! Sets of positions in `spec.targets`, as a rollout stores them: `0-4,7`.

use std::fmt::Write;

/// The positions in `text` that are below `limit`, in the order in which they are written.
pub(crate) fn read(text: &str, limit: usize) -> impl Iterator<Item = usize> {
    let ranges = text.split(',').filter_map(move |range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(first.parse().ok()?..last.parse::<usize>().ok()?.saturating_add(1).min(limit))
    });
    ranges.flatten()
}

pub(crate) fn write(mut positions: Vec<usize>) -> String {
    positions.sort_unstable();
    write_in_order(&positions)
}

pub(crate) fn write_in_order(positions: &[usize]) -> String {
    let mut text = String::new();
    for run in positions.chunk_by(|a, b| a + 1 == *b) {
        let _ = match run {
            [first, .., last] => write!(text, "{first}-{last},"),
            _ => write!(text, "{},", run[0]),
        };
    }
    text.pop();
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_positions_are_below_the_limit_and_read_back() {
        phasegate_fuzz::text(&["0-4,7", "12,3-5,9", "8"], |text| {
            let positions: Vec<_> = read(text, 20).collect();
            assert!(positions.iter().all(|position| *position < 20));
            assert_eq!(read(&write_in_order(&positions), 20).collect::<Vec<_>>(), positions);
            !positions.is_empty()
        });
    }
}
