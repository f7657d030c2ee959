//! Versions such as `v1.21.0`, `v1.22.0-beta.1` and `v1.34.3+k3s1`.

use kubeedge::image::is_made_of;

/// Ordered as semantic versions are, and then by build, so that `+k3s2` follows `+k3s1`.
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
        let (rest, build) = split(text.strip_prefix('v')?, '+');
        let (core, pre_release) = split(rest, '-');
        let is_suffix = |suffix: &str| suffix.split('-').all(|word| is_made_of(word, "._"));
        if text.len() > Self::MAX_BYTES || !build.into_iter().chain(pre_release).all(is_suffix) {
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
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(head, tail)| (head, Some(tail)))
}
