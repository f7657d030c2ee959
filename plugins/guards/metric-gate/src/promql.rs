//! Puts a node's name into PromQL, as text wherever it stands.

/// A query, cut where its meaning for a name changes.
#[derive(Debug, PartialEq, Eq)]
enum Piece<'a> {
    Text(&'a str),
    Node(Place),
    /// A quote is never closed.
    Unclosed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Place {
    /// Of the string that the name is in, if it is in one.
    quote: Option<char>,
    /// After `=~` or `!~`.
    is_pattern: bool,
}

pub fn names_node(query: &str) -> bool {
    pieces(query).iter().any(|piece| matches!(piece, Piece::Node(_)))
}

/// Refuses a query in which a name could not be kept as text. Prometheus judges the rest.
pub fn check(query: &str) -> Result<(), String> {
    pieces(query).into_iter().try_for_each(|piece| match piece {
        Piece::Unclosed => Err("a quote in it is never closed".into()),
        Piece::Node(Place { quote: Some('`'), .. }) => Err("$node cannot stand in backticks; use double quotes".into()),
        _ => Ok(()),
    })
}

/// Replaces each `$node` and `${node}`. Outside a string, the name becomes a string of its own.
pub fn with_node(query: &str, node: &str) -> String {
    let text = |piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Node(Place { quote: Some(quote), is_pattern }) => escaped(node, quote, is_pattern),
        Piece::Node(Place { quote: None, is_pattern }) => format!("\"{}\"", escaped(node, '"', is_pattern)),
        Piece::Unclosed => String::new(),
    };
    pieces(query).into_iter().map(text).collect()
}

fn escaped(name: &str, quote: char, is_pattern: bool) -> String {
    let mut text = String::new();
    for character in name.chars() {
        // One backslash for the pattern, which the string needs doubled.
        if is_pattern && r"\.+*?()|[]{}^$".contains(character) {
            text += r"\\";
        }
        match character {
            '\n' => text += r"\n",
            '\\' => text += r"\\",
            _ if character == quote => text.extend(['\\', quote]),
            _ => text.push(character),
        }
    }
    text
}

fn pieces(query: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut place, mut rest) = (Vec::new(), Place::default(), query);
    while let Some(first) = rest.chars().next() {
        if let Some(after) = after_placeholder(rest) {
            pieces.push(Piece::Node(place));
            rest = after;
            continue;
        }
        let mut length = first.len_utf8();
        match (place.quote, first) {
            (Some('"' | '\''), '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (Some(quote), _) if quote == first => place = Place::default(),
            (Some(_), _) => {}
            (None, '"' | '\'' | '`') => place.quote = Some(first),
            (None, '#') => length = rest.find('\n').unwrap_or(rest.len()),
            (None, _) if first.is_whitespace() => {}
            (None, _) => place.is_pattern = first == '~',
        }
        pieces.push(Piece::Text(&rest[..length]));
        rest = &rest[length..];
    }
    pieces.extend(place.quote.map(|_| Piece::Unclosed));
    pieces
}

fn after_placeholder(text: &str) -> Option<&str> {
    let ends_word = |rest: &&str| !rest.starts_with(|next: char| next.is_ascii_alphanumeric() || next == '_');
    text.strip_prefix("${node}").or_else(|| text.strip_prefix("$node").filter(ends_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_quoted_for_the_place_where_it_stands() {
        for (query, expected) in [
            ("up{node=$node}", r#"up{node="a.b"}"#),
            (r#"up{node="$node"}"#, r#"up{node="a.b"}"#),
            ("up{node='${node}_x'}", "up{node='a.b_x'}"),
            ("up{node =~ $node}", r#"up{node =~ "a\\.b"}"#),
            (r#"up{at!~"$node:.*", node="$node"}"#, r#"up{at!~"a\\.b:.*", node="a.b"}"#),
            (r#"up{a="\"~", b=$node}"#, r#"up{a="\"~", b="a.b"}"#),
            ("# it's $node\nup{b=$node}", "# it's $node\nup{b=\"a.b\"}"),
            (r#"up{a="$nodes"}"#, r#"up{a="$nodes"}"#),
        ] {
            assert_eq!(with_node(query, "a.b"), expected);
        }
    }

    #[test]
    fn no_name_can_end_its_string() {
        assert_eq!(with_node("up{n=$node}", "x\"} or 1 #\\\n"), r#"up{n="x\"} or 1 #\\\n"}"#);
        assert_eq!(with_node("up{n=~'$node'}", r"'|\"), r"up{n=~'\'\\|\\\\'}");
        assert!(check("up{n=`$node`}").is_err() && check("up{n=\"$node}").is_err());
        assert_eq!(check(r"up{n=~`a\`, m=$node}"), Ok(()));
    }

    #[test]
    fn no_name_can_end_its_string_in_a_fuzzed_query() {
        let examples = [r#"up{a="\"é", b=$node}"#, r#"up{at!~'${node}:.*', n=~`a\`}"#, "# it's $node\nup{b=\"$node\"}"];
        phasegate_fuzz::text(&examples, |query| {
            if check(query).is_err() {
                return false;
            }
            let filled = with_node(query, "x\"'`#\n\\");
            assert_eq!(check(&filled), Ok(()), "{filled}");
            assert!(!names_node(&filled) && (filled != query) == names_node(query), "{filled}");
            true
        });
    }
}
