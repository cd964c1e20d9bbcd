//! The attributes of a node, each of which must have the type that its operator gives it.

use acl_core::{Error, Result, bail};

use crate::proto::{Attribute, Graph, Tensor, Type};

/// ONNX's types of attribute, by their codes.
const TYPES: [&str; 15] = [
    "undefined",
    "a float",
    "an integer",
    "a string",
    "a tensor",
    "a graph",
    "a list of floats",
    "a list of integers",
    "a list of strings",
    "a list of tensors",
    "a list of graphs",
    "a sparse tensor",
    "a list of sparse tensors",
    "a type",
    "a list of types",
];

/// What an attribute of one type holds.
pub(crate) trait Content<'a>: Sized {
    const CODE: i32;

    /// A number or a list that is left out is zero or empty.
    fn of(attribute: &'a Attribute) -> Option<Self>;
}

macro_rules! contents {
    ($($type:ty: $code:literal, |$attribute:ident| $content:expr;)+) => {$(
        impl<'a> Content<'a> for $type {
            const CODE: i32 = $code;

            fn of($attribute: &'a Attribute) -> Option<Self> {
                $content
            }
        }
    )+};
}

contents! {
    f32: 1, |it| Some(it.f);
    i64: 2, |it| Some(it.i);
    &'a [u8]: 3, |it| Some(&it.s);
    &'a Tensor: 4, |it| it.t.as_deref();
    &'a Graph: 5, |it| it.g.as_deref();
    &'a [f32]: 6, |it| Some(&it.floats);
    &'a [i64]: 7, |it| Some(&it.ints);
    &'a [Vec<u8>]: 8, |it| Some(&it.strings);
    &'a Type: 13, |it| it.tp.as_deref();
}

/// The type that is declared, which old files leave out, and those of the fields that are filled.
fn codes(attribute: &Attribute) -> impl Iterator<Item = i32> {
    let Attribute { f, i, s, t, g, floats, ints, strings, r#type, .. } = attribute;
    let filled = [
        *f != 0.0,
        *i != 0,
        !s.is_empty(),
        t.is_some(),
        g.is_some(),
        !floats.is_empty(),
        !ints.is_empty(),
        !strings.is_empty(),
    ];
    let filled = (1..).zip(filled).filter_map(|(code, is_filled)| is_filled.then_some(code));
    Some(*r#type).filter(|&code| code != 0).into_iter().chain(filled)
}

/// Attributes by name. The first of a name counts.
#[derive(Clone, Default)]
pub(crate) struct Attributes<'a>(pub Vec<(&'a str, &'a Attribute)>);

impl<'a> Attributes<'a> {
    pub(crate) fn get(&self, name: &str) -> Option<&'a Attribute> {
        self.0.iter().find(|(other, _)| *other == name).map(|&(_, attribute)| attribute)
    }

    /// Removes an attribute, so that those which are left are those that nothing has read.
    pub(crate) fn take<T: Content<'a>>(&mut self, name: &str) -> Result<Option<T>> {
        let content = self.read(name);
        if let Some(at) = self.0.iter().position(|(other, _)| *other == name) {
            self.0.remove(at);
        }
        content
    }

    pub(crate) fn read<T: Content<'a>>(&self, name: &str) -> Result<Option<T>> {
        let Some(attribute) = self.get(name) else { return Ok(None) };
        if let Some(code) = codes(attribute).find(|&code| code != T::CODE) {
            let given = TYPES.get(code as usize).unwrap_or(&"of an unknown type");
            bail!("attribute {name} is {given}, but must be {}", TYPES[T::CODE as usize]);
        }
        T::of(attribute).map(Some).ok_or_else(|| missing(name))
    }

    pub(crate) fn required<T: Content<'a>>(&mut self, name: &str) -> Result<T> {
        self.take(name)?.ok_or_else(|| missing(name))
    }

    /// Refuses what was not read: it could change the result.
    pub(crate) fn finish(&self) -> Result<()> {
        // Tools keep their own notes under such names, which ONNX's checker lets pass.
        match self.0.iter().find(|(name, _)| !name.starts_with("__")) {
            Some((name, _)) => Err(Error::unsupported(format_args!("with attribute {name:?}"))),
            None => Ok(()),
        }
    }
}

fn missing(name: &str) -> Error {
    Error::invalid(format_args!("attribute {name} is missing"))
}
