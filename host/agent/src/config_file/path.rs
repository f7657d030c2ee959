//! Paths as Helm's `--set` writes them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::value::typed;

const MAX_DEPTH: usize = 30;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
    Key(String),
    Index(usize),
}

/// The one value that all the fields describe together.
pub(super) fn tree(fields: &BTreeMap<String, String>) -> Result<Value> {
    let wrong = |path: &str| format!("field {path:?} is wrong");
    let parsed = fields.iter().map(|(path, value)| Ok((parse(path).with_context(|| wrong(path))?, path, value)));
    let mut parsed: Vec<_> = parsed.collect::<Result<_>>()?;
    // By segments, so that item 2 comes before item 10.
    parsed.sort();
    let mut tree = json!({});
    for (segments, path, value) in parsed {
        *segments.iter().try_fold(&mut tree, descend).with_context(|| wrong(path))? = typed(value);
    }
    Ok(tree)
}

fn descend<'a>(parent: &'a mut Value, segment: &Segment) -> Result<&'a mut Value> {
    if parent.is_null() {
        *parent = if matches!(segment, Segment::Key(_)) { json!({}) } else { json!([]) };
    }
    match (parent, segment) {
        (Value::Object(map), Segment::Key(key)) => Ok(map.entry(key).or_insert(Value::Null)),
        (Value::Array(items), Segment::Index(index)) => {
            ensure!(*index <= items.len(), "a list is replaced whole, so item {} is needed too", items.len());
            items.resize(items.len().max(index + 1), Value::Null);
            Ok(&mut items[*index])
        }
        _ => bail!("another field gives a part of its path a different kind of value"),
    }
}

fn parse(path: &str) -> Result<Vec<Segment>> {
    let (mut segments, mut rest) = (Vec::new(), path.chars().peekable());
    loop {
        let mut key = String::new();
        while let Some(c) = rest.next_if(|c| !matches!(c, '.' | '[')) {
            key.push(if c == '\\' { rest.next().context("it ends in a backslash")? } else { c });
        }
        ensure!((1..=512).contains(&key.len()), "each key needs 1 to 512 bytes");
        segments.push(Segment::Key(key));
        while rest.next_if_eq(&'[').is_some() {
            let digits: String = std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)).collect();
            let index = digits.parse().ok().filter(|_| rest.next() == Some(']'));
            segments.push(Segment::Index(index.context("an index is a number in brackets, as in a[0]")?));
        }
        ensure!(segments.len() <= MAX_DEPTH, "it is more than {MAX_DEPTH} levels deep");
        match rest.next() {
            None => return Ok(segments),
            Some('.') => {}
            Some(_) => bail!("a dot must follow an index, as in a[0].b"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_items_are_ordered_by_number() {
        let fields = (0..12).map(|index| (format!("a[{index}]"), index.to_string())).collect();
        assert_eq!(tree(&fields).unwrap(), json!({"a": (0..12).collect::<Vec<_>>()}));
    }

    #[test]
    fn a_malformed_path_is_refused() {
        for path in ["", "a..b", "a.", "a[", "a[-1]", "a[0]b", "[0]", "a\\"] {
            assert!(parse(path).is_err(), "{path}");
        }
    }

    #[test]
    fn a_fuzzed_path_reads_back() {
        let print = |segment: &Segment| match segment {
            Segment::Key(key) => format!(".{}", key.replace('\\', r"\\").replace('.', r"\.").replace('[', r"\[")),
            Segment::Index(index) => format!("[{index}]"),
        };
        phasegate_fuzz::text(&["modules.edgeStream.enable", r"limits.example\.com/gpu", "a[0][0].größe"], |path| {
            let Ok(segments) = parse(path) else { return false };
            let printed: String = segments.iter().map(print).collect();
            assert_eq!(parse(&printed[1..]).unwrap(), segments);
            let skips_an_item = segments.iter().any(|segment| matches!(segment, Segment::Index(1..)));
            assert_eq!(tree(&BTreeMap::from([(path.to_owned(), "1".to_owned())])).is_err(), skips_an_item);
            true
        });
    }
}
