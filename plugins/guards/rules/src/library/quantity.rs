//! `quantity()`, under the names that Kubernetes' CEL gives it.

use std::cmp::Ordering;

use cel::common::types::{CelBool, CelDouble, CelInt, CelString, Kind, Type};
use cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};
use phasegate_sdk::quantity_in_thousandths;

use super::ordered::{self, Comparable, Ordered};

static TYPE: Type = Type::simple_type(Kind::Opaque, "Quantity");
const THOUSAND: i128 = 1000;

#[derive(Clone, Debug)]
struct Thousandths(i128);

type Quantity = Comparable<Thousandths>;

impl Ordered for Thousandths {
    fn cel_type() -> &'static Type {
        &TYPE
    }

    fn order(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn quantity: (CelString) -> Result<Quantity>)?;
    add_overload!(env, fn of_int: (CelInt) -> Quantity, name = "quantity")?;
    add_overload!(env, fn is_quantity: (CelString) -> CelBool)?;
    add_member_overload!(env, fn add: (Quantity, Quantity) -> Result<Quantity>)?;
    add_member_overload!(env, fn add_int: (Quantity, CelInt) -> Result<Quantity>, name = "add")?;
    add_member_overload!(env, fn sub: (Quantity, Quantity) -> Result<Quantity>)?;
    add_member_overload!(env, fn sub_int: (Quantity, CelInt) -> Result<Quantity>, name = "sub")?;
    add_member_overload!(env, fn sign: (Quantity) -> CelInt)?;
    add_member_overload!(env, fn is_integer: (Quantity) -> CelBool)?;
    add_member_overload!(env, fn as_integer: (Quantity) -> Result<CelInt>)?;
    add_member_overload!(env, fn as_approximate_float: (Quantity) -> CelDouble)?;
    ordered::declare::<Thousandths>(env)
}

fn parse(text: &str) -> Option<Quantity> {
    let (sign, size) =
        text.strip_prefix('-').filter(|size| !size.starts_with('+')).map_or((1, text), |size| (-1, size));
    Some(Comparable(Thousandths(sign * i128::try_from(quantity_in_thousandths(size)?).ok()?)))
}

fn quantity(text: &CelString) -> Result<Quantity, ExecutionError> {
    let invalid = || format!("{:?} is not a quantity such as 2, 500m or 4Gi", text.inner());
    parse(text).ok_or_else(|| ExecutionError::function_error("quantity", invalid()))
}

fn of_int(number: &CelInt) -> Quantity {
    Comparable(Thousandths(i128::from(*number.inner()) * THOUSAND))
}

fn is_quantity(text: &CelString) -> CelBool {
    parse(text).is_some().into()
}

fn add(left: &Quantity, right: &Quantity) -> Result<Quantity, ExecutionError> {
    in_range("add", left.0.0.checked_add(right.0.0))
}

fn add_int(left: &Quantity, right: &CelInt) -> Result<Quantity, ExecutionError> {
    add(left, &of_int(right))
}

fn sub(left: &Quantity, right: &Quantity) -> Result<Quantity, ExecutionError> {
    in_range("sub", left.0.0.checked_sub(right.0.0))
}

fn sub_int(left: &Quantity, right: &CelInt) -> Result<Quantity, ExecutionError> {
    sub(left, &of_int(right))
}

fn in_range(function: &str, result: Option<i128>) -> Result<Quantity, ExecutionError> {
    let too_large = || ExecutionError::function_error(function, "the result is too large");
    result.map(|result| Comparable(Thousandths(result))).ok_or_else(too_large)
}

fn sign(quantity: &Quantity) -> CelInt {
    (quantity.0.0.signum() as i64).into()
}

fn is_integer(quantity: &Quantity) -> CelBool {
    as_integer(quantity).is_ok().into()
}

fn as_integer(&Comparable(Thousandths(amount)): &Quantity) -> Result<CelInt, ExecutionError> {
    let whole = i64::try_from(amount / THOUSAND).ok().filter(|_| amount % THOUSAND == 0);
    whole
        .map(CelInt::from)
        .ok_or_else(|| ExecutionError::function_error("asInteger", "the quantity does not fit an int"))
}

fn as_approximate_float(quantity: &Quantity) -> CelDouble {
    (quantity.0.0 as f64 / THOUSAND as f64).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_quantity_has_its_sign_and_reads_back() {
        phasegate_fuzz::text(&["2", "-500m", "+1.5Gi", "-2e3"], |text| {
            let Some(Comparable(Thousandths(amount))) = parse(text) else { return false };
            assert!(amount == 0 || (amount < 0) == text.starts_with('-'));
            assert_eq!(parse(&format!("{amount}m")).unwrap().0.0, amount);
            true
        });
    }
}
