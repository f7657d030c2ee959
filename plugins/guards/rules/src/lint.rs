//! Finds at load the mistakes that a type checker would, as far as they show without types.

use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue};
use cel::{ExecutionError, IdedExpr, Value};
use phasegate_sdk::Result;

use crate::expression::{self, MAX_DEPTH};
use crate::settings::Rule;
use crate::{comparisons, evaluator, library, reads};

pub fn check(rule: &Rule) -> Result<()> {
    let tree = expression::parse(rule)?;
    let variables = if rule.is_about_job() { vec!["job", "now"] } else { vec!["job", "node", "now"] };
    Linter { rule, variables, library: library::context()? }.visit(&tree, 0)
}

struct Linter<'a> {
    rule: &'a Rule,
    /// Those of the rule, and then those of the macros around the place being visited.
    variables: Vec<&'a str>,
    /// It has no variables. The crate cannot list its functions, so they are found by calling them.
    library: cel::Context<'static, 'static>,
}

impl<'a> Linter<'a> {
    fn visit(&mut self, tree: &'a IdedExpr, depth: u16) -> Result<()> {
        // The parser does not count the levels of a chain such as `a + b + c`.
        if depth > MAX_DEPTH {
            return Err(expression::too_deep(self.rule));
        }
        let depth = depth + 1;
        match &tree.expr {
            Expr::Literal(_) => Ok(()),
            Expr::Ident(name) if self.variables.contains(&name.as_str()) || self.try_out(tree).is_ok() => Ok(()),
            Expr::Ident(name) if name == "node" => {
                self.fault(name, false, "a job rule has no node; put the expression under node instead of job")
            }
            Expr::Ident(name) => self.fault(
                name,
                false,
                &format!("unknown variable {name}; there are job, node and now, and texts need quotes"),
            ),
            Expr::Select(select) => {
                if matches!(&select.operand.expr, Expr::Ident(name) if name == "job") && select.field == "status" {
                    return self.fault("status", true, "a rule sees its job without status");
                }
                self.visit(&select.operand, depth)
            }
            Expr::List(list) => list.elements.iter().try_for_each(|element| self.visit(element, depth)),
            Expr::Map(map) => map.entries.iter().try_for_each(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => {
                    self.visit(&entry.key, depth).and_then(|()| self.visit(&entry.value, depth))
                }
                EntryExpr::StructField(field) => self.visit(&field.value, depth),
            }),
            Expr::Comprehension(each) => {
                self.visit(&each.iter_range, depth)?;
                self.variables.extend([each.iter_var.as_str(), each.accu_var.as_str()]);
                self.visit(&each.loop_step, depth)?;
                self.variables.truncate(self.variables.len() - 2);
                Ok(())
            }
            Expr::Call(call) => self.visit_call(call, depth),
            Expr::Struct(message) => self.fault(&message.type_name, false, "there are no message types; write a map"),
            Expr::Unspecified => self.fault("", false, "it does not parse"),
        }
    }

    fn visit_call(&mut self, call: &'a CallExpr, depth: u16) -> Result<()> {
        let name = call.func_name.as_str();
        let target = call.target.as_deref();
        // In `optional.of(x)`, the target is part of the function's name.
        let namespace = target.filter(
            |target| matches!(&target.expr, Expr::Ident(first) if ["optional", "strings"].contains(&first.as_str())),
        );
        target
            .filter(|_| namespace.is_none())
            .into_iter()
            .chain(&call.args)
            .try_for_each(|it| self.visit(it, depth))?;

        let is_operator = !name.trim_start_matches(['_', '.']).starts_with(|first: char| first.is_ascii_alphabetic());
        if is_operator {
            let sign = name.trim_matches(['_', '@']);
            let place = |why: String| Err(expression::error_at_sign(self.rule, sign, &why));
            return comparisons::mistake(call).map_or(Ok(()), place);
        }
        if let Some((arities, usage)) = reads::signature(name).filter(|_| target.is_none()) {
            return if arities.contains(&call.args.len()) { Ok(()) } else { self.fault(name, false, usage) };
        }
        let stand_in = target.map(|_| namespace.cloned().unwrap_or_else(|| literal(LiteralValue::Null)));
        if let Err(ExecutionError::UndeclaredReference(_)) = self.try_out(&call_of(name, stand_in, Vec::new())) {
            return self.fault(name, target.is_some(), &format!("unknown function {name}"));
        }
        self.check_literals(call)
    }

    /// A version, a time zone or a pattern that is written out would fail for every job, so it fails the load.
    fn check_literals(&self, call: &CallExpr) -> Result<()> {
        if !call.args.iter().all(|argument| matches!(argument.expr, Expr::Literal(_))) {
            return Ok(());
        }
        let name = call.func_name.as_str();
        let target = match (&call.target, call.args.len()) {
            (None, _) => None,
            (Some(_), 1) if name == "matches" => Some(literal(LiteralValue::String("".into()))),
            (Some(_), 1) if name.starts_with("get") => {
                Some(call_of("timestamp", None, vec![literal(LiteralValue::Int(0.into()))]))
            }
            _ => return Ok(()),
        };
        let tried = self.try_out(&call_of(name, target, call.args.clone()));
        tried.or_else(|error| self.fault(name, call.target.is_some(), &evaluator::explain(&error)))
    }

    fn try_out(&self, tree: &IdedExpr) -> Result<(), ExecutionError> {
        Value::resolve_val(tree, &self.library).map(drop)
    }

    fn fault(&self, name: &str, is_member: bool, message: &str) -> Result<()> {
        Err(expression::error_at(self.rule, expression::find_name(self.rule.source(), name, is_member), message))
    }
}

fn literal(value: LiteralValue) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Literal(value) }
}

fn call_of(name: &str, target: Option<IdedExpr>, args: Vec<IdedExpr>) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Call(CallExpr { func_name: name.into(), target: target.map(Box::new), args }) }
}
