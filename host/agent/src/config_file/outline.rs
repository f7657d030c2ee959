//! Where the keys and values of a YAML document are in its text, and one edit of it.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

/// One key or value of the document. Positions are byte offsets.
struct Node {
    start: usize,
    /// `None` for a value that is left out, as in `key:`.
    end: Option<usize>,
    shape: Shape,
}

enum Shape {
    Scalar(String),
    Map { is_flow: bool, pairs: Vec<Pair> },
    Other,
}

struct Pair {
    key: Node,
    value: Node,
    after_colon: usize,
}

impl Pair {
    fn end(&self) -> usize {
        self.value.end.unwrap_or(0).max(self.after_colon)
    }
}

/// The text with `value` at `keys`. The caller has checked that only maps and nulls are on the way.
pub(super) fn set(text: &str, keys: &[String], value: &Value) -> Result<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let splice = |start: usize, end: usize, new: &str| format!("{}{new}{}", &text[..start], &text[end..]);
    let root = outline(text)?;
    let Some(mut node) = root.as_ref().filter(|root| root.end.is_some()) else {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
        return Ok(format!("{text}{gap}{}{newline}", block(keys, value, 0).join(newline)));
    };
    for (depth, key) in keys.iter().enumerate() {
        let Shape::Map { is_flow, pairs } = &node.shape else { break };
        let rest = &keys[depth + 1..];
        match pairs.iter().find(|pair| matches!(&pair.key.shape, Shape::Scalar(name) if name == key)) {
            Some(pair) if !rest.is_empty() && matches!(pair.value.shape, Shape::Map { .. }) => node = &pair.value,
            Some(pair) => return Ok(splice(pair.after_colon, pair.end(), &format!(" {}", flow(rest, value)))),
            None if *is_flow => {
                let comma = if pairs.is_empty() { "" } else { ", " };
                let inside = node.start + text[node.start..].find('{').context("a map has no brace")? + 1;
                return Ok(splice(inside, inside, &format!("{}: {}{comma}", json!(key), flow(rest, value))));
            }
            None => {
                let (Some(first), Some(last)) = (pairs.first(), pairs.last()) else { break };
                let indent = first.key.start - text[..first.key.start].rfind('\n').map_or(0, |newline| newline + 1);
                let line_end = text[last.end()..].find(['\r', '\n']).map_or(text.len(), |offset| last.end() + offset);
                let lines = block(&keys[depth..], value, indent).join(newline);
                return Ok(splice(line_end, line_end, &format!("{newline}{lines}")));
            }
        }
    }
    bail!("the file does not hold a map")
}

/// Nests `value` under `keys`, to be written as JSON: that is YAML too, and its quoting leaves no doubt about a type.
pub(super) fn flow(keys: &[String], value: &Value) -> Value {
    keys.iter().rev().fold(value.clone(), |value, key| json!({key: value}))
}

fn block(keys: &[String], value: &Value, indent: usize) -> Vec<String> {
    let line = |(depth, key): (usize, &String)| {
        let value = if depth + 1 == keys.len() { format!(" {value}") } else { String::new() };
        format!("{}{}:{value}", " ".repeat(indent + 2 * depth), key_text(key))
    };
    keys.iter().enumerate().map(line).collect()
}

fn key_text(key: &str) -> String {
    const TYPED: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
        && !TYPED.contains(&key.to_ascii_lowercase().as_str());
    if is_plain { key.into() } else { json!(key).to_string() }
}

fn outline(text: &str) -> Result<Option<Node>> {
    // The collections that are open, each with its start and its children so far.
    let mut open: Vec<(usize, Vec<Node>, StructureStyle)> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event?;
        let (start, end) = bounds(text, &span)?;
        let node = match event {
            Event::MappingStart(style, ..) | Event::SequenceStart(style, ..) => {
                open.push((start, Vec::new(), style));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let bracket_end = text.ceil_char_boundary(start + 1);
                let (start, children, style) = open.pop().context("the YAML is not balanced")?;
                let is_flow = style == StructureStyle::Flow;
                let last_child = children.iter().filter_map(|child| child.end).max();
                let pairs = matches!(event, Event::MappingEnd).then(|| pairs(text, children));
                let last_pair = pairs.as_ref().and_then(|pairs| pairs.last()).map(Pair::end);
                let end = if is_flow { Some(bracket_end) } else { last_pair.or(last_child) };
                Node { start, end, shape: pairs.map_or(Shape::Other, |pairs| Shape::Map { is_flow, pairs }) }
            }
            Event::Scalar(value, style, ..) => {
                let is_left_out =
                    style == ScalarStyle::Plain && (value.is_empty() || (value == "~" && &text[start..end] != "~"));
                Node { start, end: (!is_left_out).then_some(end), shape: Shape::Scalar(value.into()) }
            }
            Event::Alias(_) => Node { start, end: Some(end), shape: Shape::Other },
            _ => continue,
        };
        match open.last_mut() {
            Some((_, children, _)) => children.push(node),
            None => return Ok(Some(node)),
        }
    }
    Ok(None)
}

/// A span's start and end, without the blank space that ends a block scalar.
fn bounds(text: &str, span: &Span) -> Result<(usize, usize)> {
    let range = span.byte_range().context("the YAML parser gave no position")?;
    let (start, end) = (text.floor_char_boundary(range.start), text.floor_char_boundary(range.end.max(range.start)));
    Ok((start, text[..end].trim_end().len().max(start)))
}

fn pairs(text: &str, children: Vec<Node>) -> Vec<Pair> {
    let mut children = children.into_iter();
    let next_pair = || {
        let (key, value) = (children.next()?, children.next()?);
        let key_end = key.end.unwrap_or(key.start);
        let after_colon = text[key_end..].find(':').map_or(key_end, |offset| key_end + offset + 1);
        Some(Pair { key, value, after_colon })
    };
    std::iter::from_fn(next_pair).collect()
}
