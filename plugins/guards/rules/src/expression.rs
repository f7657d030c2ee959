//! Parses a rule's expression, and points at a place in it.

use cel::IdedExpr;
use cel::parser::PrattParser;
use cel::parser::pratt_parser::{Lexer, TokenKind};
use phasegate_sdk::{Error, Result};

use crate::settings::Rule;

/// How deep an expression may be. Parsing, checking and evaluating all recurse, on a guest's small stack.
pub const MAX_DEPTH: u16 = 64;
/// How many characters an excerpt shows on each side of its caret.
const EXCERPT_REACH: usize = 60;

/// The crate's other parser builds its tables anew in each instance, and every call has a fresh one.
pub fn parse(rule: &Rule) -> Result<IdedExpr> {
    let parser = PrattParser::new().enable_optional_syntax(true).max_recursion_depth(MAX_DEPTH);
    parser.parse(rule.source()).map_err(|failure| {
        // At its limit the parser also misses every bracket that is still open.
        if failure.errors.iter().any(|error| error.msg.contains("recursion limit")) {
            return too_deep(rule);
        }
        // A note that the parser gave up has no place, and sorts before the errors that made it do so.
        let first = failure.errors.iter().find(|error| error.pos.0 > 0).or(failure.errors.first());
        let ((line, column), message) = first.map_or(((1, 1), "it does not parse"), |error| (error.pos, &error.msg));
        let earlier_lines = rule.source().split_inclusive('\n').take(line.max(1) as usize - 1);
        let offset = earlier_lines.map(str::len).sum::<usize>() + column.max(1) as usize - 1;
        error_at(rule, offset, message.trim_start_matches("Syntax error: "))
    })
}

pub fn too_deep(rule: &Rule) -> Error {
    error_at(rule, 0, &format!("it is more than {MAX_DEPTH} levels deep"))
}

/// Where `name` is first used: after a dot if `is_member`, and otherwise on its own. The syntax tree keeps no places.
pub fn find_name(source: &str, name: &str, is_member: bool) -> usize {
    let (mut lexer, mut follows_dot) = (Lexer::new(source), false);
    loop {
        let token = lexer.lex();
        match token.kind {
            TokenKind::TokEnd | TokenKind::TokError => return 0,
            TokenKind::TokIdent if follows_dot == is_member && source.get(token.start..token.end) == Some(name) => {
                return token.start;
            }
            TokenKind::TokWhitespace | TokenKind::TokComment | TokenKind::TokQuestion => {}
            kind => follows_dot = kind == TokenKind::TokDot,
        }
    }
}

/// An error about an operator. If the rule has several of that sign, it cannot say which.
pub fn error_at_sign(rule: &Rule, sign: &str, message: &str) -> Error {
    let (source, mut places) = (rule.source(), Vec::new());
    let mut lexer = Lexer::new(source);
    loop {
        let token = lexer.lex();
        match (token.kind, &places[..]) {
            (TokenKind::TokEnd | TokenKind::TokError, [only]) => return error_at(rule, *only, message),
            (TokenKind::TokEnd | TokenKind::TokError, _) => {
                return Error::new(format!("rule {:?}, at one of its `{sign}`: {message}", rule.name));
            }
            _ => places.extend((source.get(token.start..token.end) == Some(sign)).then_some(token.start)),
        }
    }
}

/// Names the rule, the line and the column of a byte offset, and shows that line with a caret under it.
pub fn error_at(rule: &Rule, offset: usize, message: &str) -> Error {
    let (before, after) = rule.source().split_at(rule.source().floor_char_boundary(offset));
    let line = before.matches('\n').count() + 1;
    let left: Vec<_> = before.rsplit('\n').next().unwrap_or_default().chars().collect();
    let shown = &left[left.len().saturating_sub(EXCERPT_REACH)..];
    let right = after.lines().next().unwrap_or_default().chars().take(EXCERPT_REACH);
    let excerpt = shown.iter().copied().chain(right).collect::<String>().replace('\t', " ");
    let (name, column, indent) = (&rule.name, left.len() + 1, " ".repeat(shown.len()));
    Error::new(format!("rule {name:?}, line {line}, column {column}: {message}\n  | {excerpt}\n  | {indent}^"))
}
