//! Versions such as `v1.21.0`, `v1.22.0-beta.1` and `v1.34.3+k3s1`.

/// Ordered as semantic versions are, and then by build, so that `+k3s2` follows `+k3s1`.
///
/// An image's tag cannot hold a `+`, so k3s also spells its versions `v1.34.3-k3s1`. Both spellings are equal.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version<'a> {
    numbers: [u64; 3],
    is_release: bool,
    pre_release: Vec<Part<'a>>,
    /// The build's length and text. Comparing the length first puts `k3s10` after `k3s9`.
    build: (usize, &'a str),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Number(u64),
    Word(&'a str),
}

impl<'a> Version<'a> {
    /// The longest version. It becomes an image's tag, and a tag can be no longer.
    const MAX_BYTES: usize = 128;

    pub fn parse(text: &'a str) -> Option<Self> {
        let rest = text.strip_prefix('v')?;
        let (rest, build) = match rest.rsplit_once('-') {
            Some((rest, build)) if is_k3s_build(build) && !rest.contains('+') => (rest, Some(build)),
            _ => split(rest, '+'),
        };
        let (core, pre_release) = split(rest, '-');
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
        if text.len() > Self::MAX_BYTES || !build.into_iter().chain(pre_release).all(|it| it.split('-').all(is_word)) {
            return None;
        }
        let numbers: Vec<u64> = core.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let part = |part: &'a str| part.parse().map_or(Part::Word(part), Part::Number);
        Some(Self {
            numbers: numbers.try_into().ok()?,
            is_release: pre_release.is_none(),
            pre_release: pre_release.into_iter().flat_map(|text| text.split('.')).map(part).collect(),
            build: build.map_or((0, ""), |build| (build.len(), build)),
        })
    }

    /// Major, minor and patch.
    pub fn numbers(&self) -> [u64; 3] {
        self.numbers
    }

    pub fn is_k3s(&self) -> bool {
        is_k3s_build(self.build.1)
    }
}

fn is_k3s_build(build: &str) -> bool {
    build.strip_prefix("k3s").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version<'_> {
        Version::parse(text).unwrap()
    }

    #[test]
    fn both_spellings_of_a_k3s_version_are_equal() {
        for (one, other) in [("v1.34.3+k3s1", "v1.34.3-k3s1"), ("v1.35.0-rc1+k3s2", "v1.35.0-rc1-k3s2")] {
            assert_eq!(version(one), version(other));
            assert!(version(other).is_k3s());
        }
        assert!(!version("v1.34.3-k3s").is_k3s() && !version("v1.22.0-beta.1").is_k3s());
    }

    #[test]
    fn versions_are_ordered_whatever_their_spelling() {
        let rising =
            ["v1.9.9+k3s1", "v1.34.3-rc1-k3s1", "v1.34.3+k3s1", "v1.34.3-k3s2", "v1.34.3+k3s10", "v1.34.10-k3s1"];
        assert!(rising.map(version).is_sorted_by(|lower, higher| lower < higher));
    }
}
