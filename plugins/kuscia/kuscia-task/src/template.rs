//! The two forms of Kuscia's config templates.
//!
//! `{{.KEY}}` is a value escaped for use inside a JSON string. `{{{.KEY.a[0].b[k=v]}}}` is a part of
//! a value that is JSON. What is missing is empty, and a value is never read as a template itself.

use std::cell::OnceCell;

use phasegate_sdk::{Result, Value, bail, truncate};

/// The most that a rendered template may have, which is what a ConfigMap holds.
pub const MAX_BYTES: usize = 1 << 20;
/// How deep queries may nest inside the brackets of other queries.
const MAX_DEPTH: usize = 8;

pub struct Variable {
    text: String,
    json: OnceCell<Value>,
}

impl Variable {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), json: OnceCell::new() }
    }

    fn json(&self) -> &Value {
        self.json.get_or_init(|| serde_json::from_str(&self.text).unwrap_or_default())
    }
}

type Lookup<'a> = dyn Fn(&str) -> Option<&'a Variable> + 'a;

pub fn render(template: &str, lookup: &Lookup) -> Result<String> {
    let (mut output, mut rest) = (String::new(), template);
    while let Some(start) = rest.find("{{").filter(|_| output.len() <= MAX_BYTES) {
        let (text, action) = rest.split_at(start);
        let expanded = if let Some(inner) = action.strip_prefix("{{{") {
            let parts = inner.split_once("}}}");
            parts.and_then(|(path, after)| Some((text, query(path.trim(), lookup, 0)?, after)))
        } else {
            action[2..].split_once("}}").and_then(|(inner, after)| {
                // Go's `{{- ` and ` -}}` drop the white space beside the action.
                let (inner, text) = inner.strip_prefix("- ").map_or((inner, text), |inner| (inner, text.trim_end()));
                let (inner, after) =
                    inner.strip_suffix(" -").map_or((inner, after), |inner| (inner, after.trim_start()));
                Some((text, escaped(inner.trim(), lookup)?, after))
            })
        };
        let Some((text, value, after)) = expanded else {
            let line = template[..template.len() - action.len()].matches('\n').count() + 1;
            let action = truncate(action.lines().next().unwrap_or_default(), 60);
            bail!("line {line}: cannot render {action:?}; only {} are supported", "{{.KEY}} and {{{.KEY.path}}}");
        };
        output.extend([text, &value]);
        rest = after;
    }
    if output.len() + rest.len() > MAX_BYTES {
        bail!("it comes to more than the {MAX_BYTES} bytes of a ConfigMap");
    }
    Ok(output + rest)
}

/// Renders a `{{.KEY}}` action. Here and in the functions below, `None` means bad syntax.
fn escaped(action: &str, lookup: &Lookup) -> Option<String> {
    let (key, "") = field(action)? else { return None };
    let quoted = Value::from(lookup(key).map_or("", |variable| &variable.text)).to_string();
    Some(quoted[1..quoted.len() - 1].into())
}

fn query(path: &str, lookup: &Lookup, depth: usize) -> Option<String> {
    let (key, mut rest) = field(path).filter(|_| depth < MAX_DEPTH)?;
    if rest.is_empty() {
        return Some(lookup(key).map(|variable| variable.text.clone()).unwrap_or_default());
    }
    let mut value = lookup(key).map_or(&Value::Null, Variable::json);
    while !rest.is_empty() {
        (value, rest) = match bracket(rest) {
            Some((selector, after)) => (select(value, selector, lookup, depth)?, after),
            None => field(rest).map(|(name, after)| (&value[name], after))?,
        };
    }
    Some(plain(value))
}

/// The item of a list at an index, which counts from the end if negative, or the first whose `key=value`.
fn select<'a>(list: &'a Value, selector: &str, lookup: &Lookup, depth: usize) -> Option<&'a Value> {
    let items = list.as_array().map_or(&[][..], Vec::as_slice);
    let at = |index: i64| {
        let index = if index < 0 { index + items.len() as i64 } else { index };
        items.get(usize::try_from(index).ok()?)
    };
    let selector = selector.trim();
    let item = if selector.starts_with('.') {
        query(selector, lookup, depth + 1)?.parse().ok().and_then(at)
    } else if let Some((key, wanted)) = selector.split_once('=') {
        let (key, wanted) = (key.trim(), wanted.trim());
        let wanted = if wanted.starts_with('.') { query(wanted, lookup, depth + 1)? } else { wanted.into() };
        items.iter().find(|item| item.get(key).is_some_and(|value| plain(value) == wanted))
    } else {
        at(selector.parse().ok()?)
    };
    Some(item.unwrap_or(&Value::Null))
}

/// Splits `.name` from what follows it.
fn field(path: &str) -> Option<(&str, &str)> {
    let path = path.strip_prefix('.')?;
    let end = path.find(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    Some(path.split_at(end.unwrap_or(path.len()))).filter(|(name, _)| !name.is_empty())
}

/// Splits what is inside `[…]` from what follows it.
fn bracket(path: &str) -> Option<(&str, &str)> {
    let path = path.strip_prefix('[')?;
    let mut open = 1;
    let end = path.find(|c| {
        open += i32::from(c == '[') - i32::from(c == ']');
        open == 0
    })?;
    Some((&path[..end], &path[end + 1..]))
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
