//! What versions and quantities share: they compare with operators, and with the methods that Kubernetes gives them.

use std::any::Any;
use std::cmp::Ordering;
use std::fmt::Debug;

use cel::common::traits::Comparer;
use cel::common::types::{CelBool, CelInt, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{DeclarationError, Env, ExecutionError};

pub trait Ordered: Clone + Debug + Send + Sync + 'static {
    fn cel_type() -> &'static Type;
    fn order(&self, other: &Self) -> Ordering;
}

/// An [`Ordered`] as a CEL value.
#[derive(Clone, Debug)]
pub struct Comparable<T>(pub T);

impl<T: Ordered> Val for Comparable<T> {
    fn get_type(&self) -> &Type {
        T::cel_type()
    }

    fn cel_type() -> &'static Type {
        T::cel_type()
    }

    fn as_comparer(&self) -> Option<&dyn Comparer> {
        Some(self)
    }

    fn equals(&self, other: &dyn Val) -> bool {
        self.compare(other).is_ok_and(Ordering::is_eq)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl<T: Ordered> StaticVal for Comparable<T> {}

impl<T: Ordered> Comparer for Comparable<T> {
    fn compare(&self, other: &dyn Val) -> Result<Ordering, ExecutionError> {
        let mismatch = || ExecutionError::UnexpectedType {
            got: other.get_type().name().into(),
            want: T::cel_type().name().into(),
        };
        Ok(self.0.order(&other.downcast_ref::<Self>().ok_or_else(mismatch)?.0))
    }
}

pub fn declare<T: Ordered>(env: &mut Env) -> Result<(), DeclarationError> {
    let methods: [(_, cel::common::functions::Function); 3] = [
        ("compareTo", |pair| Ok(CowVal::owned(CelInt::from(order(&pair)? as i64)))),
        ("isLessThan", |pair| Ok(CowVal::owned(CelBool::from(order(&pair)?.is_lt())))),
        ("isGreaterThan", |pair| Ok(CowVal::owned(CelBool::from(order(&pair)?.is_gt())))),
    ];
    let own = T::cel_type();
    methods.into_iter().try_for_each(|(name, method)| {
        env.add_member_overload(name, own.name(), own.to_owned(), vec![own.to_owned()], method)
    })
}

/// The overloads let only two values of one ordered type get here.
fn order(pair: &[CowVal]) -> Result<Ordering, ExecutionError> {
    pair[0].as_comparer().ok_or(ExecutionError::MissingArgumentOrTarget)?.compare(pair[1].as_ref())
}
