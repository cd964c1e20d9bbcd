//! The tensors as which a datum passes into or out of a body.

use acl_core::{Bool, Result, bail};
use acl_graph::Value;

use super::{Datum, Optional, Packed, Sequence};
use crate::node::Node;

#[derive(Clone, Copy)]
pub(in crate::import) struct Kind {
    form: Form,
    is_optional: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Tensor,
    /// A sequence of so many items, and at least one.
    Listed(usize),
    Packed,
}

impl Kind {
    /// For the result of an If whose branches give these.
    pub fn of_either(first: &Datum, second: &Datum) -> Result<Self> {
        let [first, second] = [first, second].map(Self::of);
        let form = match (first.form, second.form) {
            (first, second) if first == second => first,
            (Form::Tensor, _) | (_, Form::Tensor) => {
                bail!("one branch gives a tensor, and the other a sequence")
            }
            _ => Form::Packed,
        };
        Ok(Self { form, is_optional: first.is_optional || second.is_optional })
    }

    /// For what a Loop carries, which may change its length and whether it is there.
    pub fn of_carried(first: &Datum, is_declared_optional: bool) -> Self {
        let Self { form, is_optional } = Self::of(first);
        let form = if form == Form::Tensor { form } else { Form::Packed };
        Self { form, is_optional: is_optional || is_declared_optional }
    }

    fn of(datum: &Datum) -> Self {
        let form = match datum {
            Datum::Optional(it) => return Self { is_optional: true, ..Self::of(&it.content) },
            Datum::Tensor(_) => Form::Tensor,
            Datum::Sequence(_) if datum.listed_count() > 0 => Form::Listed(datum.listed_count()),
            Datum::Sequence(_) => Form::Packed,
        };
        Self { form, is_optional: false }
    }

    pub fn take_apart(self, node: &mut Node<'_, '_>, datum: &Datum) -> Result<Vec<Value>> {
        let (is_present, content) = match datum {
            _ if !self.is_optional => (None, datum),
            Datum::Optional(optional) => (Some(optional.is_present), &optional.content),
            _ => (Some(node.graph.scalar(Bool::from(true))), datum),
        };
        let mut values = Vec::from_iter(is_present);
        match self.form {
            Form::Tensor => values.push(content.tensor(node)?),
            Form::Listed(_) => values.extend(content.sequence(node)?.listed().unwrap_or_default()),
            Form::Packed => values.extend(content.sequence(node)?.packed(node)?.parts()),
        }
        Ok(values)
    }

    /// The inverse of [`take_apart`](Self::take_apart). `next` gives the values one by one.
    pub fn put_together(self, mut next: impl FnMut() -> Value) -> Datum {
        let is_present = self.is_optional.then(&mut next);
        let content: Datum = match self.form {
            Form::Tensor => next().into(),
            Form::Listed(count) => {
                let items = Vec::from_iter((0..count).map(|_| next()));
                Sequence::Listed { like: items[0], items }.into()
            }
            Form::Packed => Sequence::Packed(Packed::from([next(), next(), next()])).into(),
        };
        match is_present {
            Some(is_present) => Optional { is_present, content }.into(),
            None => content,
        }
    }
}
