//! Finds comparisons that evaluate without an error and yet cannot mean what their author did. Each would let all pass.

use cel::IdedExpr;
use cel::common::ast::operators::{
    EQUALS, GREATER, GREATER_EQUALS, IN, INDEX, LESS, LESS_EQUALS, NOT_EQUALS, OPT_INDEX, OPT_SELECT,
};
use cel::common::ast::{CallExpr, Expr, LiteralValue};

/// What is wrong with a call, if it is such a comparison.
pub fn mistake(call: &CallExpr) -> Option<String> {
    let [left, right] = &call.args[..] else { return None };
    let mut sides = [(left, right), (right, left)].into_iter();
    match call.func_name.as_str() {
        EQUALS | NOT_EQUALS => sides.find_map(|(value, other)| never_equal(value).filter(|_| is_written_out(other))),
        IN => never_equal(left).filter(|_| is_written_out(right)),
        LESS | LESS_EQUALS | GREATER | GREATER_EQUALS => sides.find_map(|(side, _)| ordered_as_text(side)),
        _ => None,
    }
}

fn is_written_out(tree: &IdedExpr) -> bool {
    match &tree.expr {
        Expr::List(list) => !list.elements.is_empty() && list.elements.iter().all(is_written_out),
        other => matches!(other, Expr::Literal(_)),
    }
}

/// Why a value equals no text, number or truth value.
fn never_equal(tree: &IdedExpr) -> Option<String> {
    match &tree.expr {
        Expr::Call(CallExpr { func_name, target: None, .. })
            if ["semver", "quantity"].contains(&func_name.as_str()) =>
        {
            Some(format!("a {func_name} equals only another {func_name}; put both sides in {func_name}()"))
        }
        _ => is_optional(tree).then(|| "an optional value never equals a plain one; add .orValue(…) to it".into()),
    }
}

fn is_optional(tree: &IdedExpr) -> bool {
    match &tree.expr {
        Expr::Select(select) => !select.test && is_optional(&select.operand),
        Expr::Call(CallExpr { func_name, target: None, args }) => match func_name.as_str() {
            OPT_INDEX | OPT_SELECT | "get" => true,
            INDEX => args.first().is_some_and(is_optional),
            _ => false,
        },
        _ => false,
    }
}

/// As text, `4Gi` is more than `16Gi`, and `v1.9.0` more than `v1.22.0`. Dates and times of day do sort as text.
fn ordered_as_text(tree: &IdedExpr) -> Option<String> {
    let Expr::Literal(LiteralValue::String(text)) = &tree.expr else { return None };
    let text: &str = text.inner();
    let is_number = text.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    let is_date = text.split_once('-').is_some_and(|(year, _)| year.len() == 4 && year.parse::<u16>().is_ok());
    (is_number && !is_date && !text.contains(':')).then(|| {
        format!("{text:?} would be compared letter by letter; put both sides in quantity(), semver() or int()")
    })
}
