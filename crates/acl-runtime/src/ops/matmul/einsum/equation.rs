//! An equation of [`Einsum`](super::Einsum): its labels, their sizes, and the products it comes to.

use crate::numeric::compute_type;
use crate::operator::prelude::*;
use crate::ops::matmul::exact;

/// What `...` is parsed to. Its axes have the labels below [`MAX_RANK`], and letters the others.
const ELLIPSIS: u8 = b'.';

/// One bit for each label.
pub(super) type LabelSet = u64;

pub(super) fn set_of(labels: &[u8]) -> LabelSet {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

fn members(set: LabelSet) -> impl Iterator<Item = u8> {
    (0..64).filter(move |label| set >> label & 1 == 1)
}

/// The labels of each of `sets` in turn, as the axes of one tensor.
pub(super) fn axes_of(sets: [LabelSet; 3]) -> Result<PerAxis<u8>> {
    let rank = sets.iter().map(|set| set.count_ones()).sum::<u32>() as usize;
    ensure!(rank <= MAX_RANK, "a partial product's rank {rank} is above the limit of {MAX_RANK}");
    Ok(sets.into_iter().flat_map(members).collect())
}

/// The subscripts of the operands and of the result.
#[derive(Clone, Debug)]
pub(super) struct Equation {
    inputs: Vec<Vec<u8>>,
    output: Vec<u8>,
    /// Each letter once, in the order of their labels. The result's come first, so that products
    /// tend to leave their axes in its order.
    letters: Vec<u8>,
}

impl Equation {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let subscripts = |term: &str| {
            let term = term.replace(' ', "");
            let (head, tail) = term.split_once("...").unwrap_or((&term, ""));
            let valid = head.bytes().chain(tail.bytes()).all(|byte| byte.is_ascii_alphabetic());
            ensure!(valid, "{term:?} in {text:?} is not letters with at most one \"...\"");
            Ok(term.replace("...", ".").into_bytes())
        };
        let (left, right) = text.split_once("->").map_or((text, None), |(a, b)| (a, Some(b)));
        let inputs = left.split(',').map(subscripts).collect::<Result<Vec<_>>>()?;
        let all = inputs.concat();
        let uses = |letter: &u8| all.iter().filter(|&other| other == letter).count();
        let lone = (b'A'..=b'z').filter(|letter| uses(letter) == 1);
        let output =
            right.map_or_else(|| Ok([ELLIPSIS].into_iter().chain(lone).collect()), subscripts)?;
        let mut letters = Vec::new();
        for (at, letter) in output.iter().chain(&all).enumerate().filter(|(_, l)| **l != ELLIPSIS) {
            let is_new = !letters.contains(letter);
            let is_valid = at >= output.len() || is_new && uses(letter) > 0;
            let shown = *letter as char;
            ensure!(is_valid, "the result of {text:?} has {shown:?} twice, or no operand has it");
            letters.extend(is_new.then_some(letter));
        }
        Ok(Self { inputs, output, letters })
    }

    /// The label of each axis of a tensor, of which `...` stands for `unnamed`.
    fn labels(&self, subscripts: &[u8], unnamed: usize) -> PerAxis<u8> {
        let range = |letter| match self.letters.iter().position(|other| other == letter) {
            Some(at) => MAX_RANK + at..MAX_RANK + at + 1,
            None => MAX_RANK - unnamed..MAX_RANK,
        };
        subscripts.iter().flat_map(range).map(|label| label as u8).collect()
    }

    pub(super) fn input_labels(&self, at: usize, info: &TensorInfo) -> PerAxis<u8> {
        self.labels(&self.inputs[at], info.rank() + 1 - self.inputs[at].len())
    }

    pub(super) fn bind<'i>(
        &self,
        inputs: impl ExactSizeIterator<Item = &'i TensorInfo>,
    ) -> Result<Binding> {
        let (expected, given) = (self.inputs.len(), inputs.len());
        ensure!(expected == given, "the equation has {expected} operands, but got {given}");
        let mut inputs = inputs.peekable();
        let first = *inputs.peek().expect("an equation has an operand");
        let (data_type, mut sizes, mut unnamed) = (first.data_type(), [1; 64], 0);
        if !exact::TYPES.contains(&data_type) {
            expect_float("the first operand", first)?;
        }
        let count_letters = |all: &[u8]| all.iter().filter(|&&letter| letter != ELLIPSIS).count();
        for (at, (info, subscripts)) in inputs.zip(&self.inputs).enumerate() {
            validate::data_type("an operand", info, &[data_type])?;
            let letters = count_letters(subscripts);
            let has_more = info.rank() > letters && subscripts.contains(&ELLIPSIS);
            let fits = info.rank() == letters || has_more;
            ensure!(fits, "operand {at} is {info}, but has {letters} subscripts");
            unnamed = unnamed.max(info.rank() - letters);
            for (&label, &size) in self.input_labels(at, info).iter().zip(info.shape().iter()) {
                match &mut sizes[usize::from(label)] {
                    known @ 1 => *known = size,
                    known if size == *known || size == 1 => {}
                    known => bail!("operand {at} is {info}, with {size} for an axis of {known}"),
                }
            }
        }
        let rank =
            count_letters(&self.output) + unnamed * usize::from(self.output.contains(&ELLIPSIS));
        ensure!(rank <= MAX_RANK, "rank {rank} is above the limit of {MAX_RANK}");
        Ok(Binding { sizes, output: self.labels(&self.output, unnamed), data_type })
    }

    /// Multiplies the operands from left to right, and sums over each label as early as it can.
    /// A sum within one operand is a product with `one`.
    pub(super) fn fold<'i, T: Clone>(
        &self,
        binding: &Binding,
        input: &dyn Fn(usize) -> &'i TensorInfo,
        one: T,
        mut act: impl FnMut(Action<T>) -> Result<T>,
    ) -> Result<T> {
        // Axes of size one are left out, which is all that broadcasting takes.
        let set = |at: usize| {
            let (labels, shape) = (self.input_labels(at, input(at)), input(at).shape());
            let moving = labels.iter().zip(shape.iter()).filter(|(_, size)| **size != 1);
            moving.fold(0, |set: LabelSet, (label, _)| set | 1 << label)
        };
        let mut total = None;
        for at in 0..self.inputs.len() {
            let keep = (at + 1..self.inputs.len())
                .fold(set_of(&binding.output), |keep, at| keep | set(at));
            let needed = keep | total.as_ref().map_or(0, |(_, set)| *set);
            let mut term = (act(Action::Load(at))?, set(at));
            let mut multiply =
                |(a, a_set): (T, LabelSet), (b, b_set): (T, LabelSet), keep: LabelSet| {
                    let [batch, rows, cols] =
                        [a_set & b_set, a_set & !b_set, b_set & !a_set].map(|set| set & keep);
                    let roles = Roles { batch, rows, cols, depth: (a_set | b_set) & !keep };
                    let product = act(Action::Multiply([a, b], roles));
                    product.map(|product| (product, (a_set | b_set) & keep))
                };
            if term.1 & !needed != 0 {
                term = multiply(term, (one.clone(), 0), needed)?;
            }
            total = Some(match total {
                Some(total) => multiply(total, term, keep)?,
                None => term,
            });
        }
        Ok(total.map_or(one, |(total, _)| total))
    }
}

pub(super) enum Action<T> {
    /// Fetches an operand.
    Load(usize),
    Multiply([T; 2], Roles),
}

/// The labels that make each axis of a matmul.
#[derive(Clone, Copy)]
pub(super) struct Roles {
    pub batch: LabelSet,
    pub rows: LabelSet,
    pub cols: LabelSet,
    pub depth: LabelSet,
}

impl Roles {
    /// The axes of the left-hand side, of the right-hand side and of the result.
    pub(super) fn matrices(self) -> [[LabelSet; 3]; 3] {
        let Self { batch, rows, cols, depth } = self;
        [[batch, rows, depth], [batch, depth, cols], [batch, rows, cols]]
    }
}

/// An equation's sizes for some operands.
pub(super) struct Binding {
    sizes: [usize; 64],
    pub output: PerAxis<u8>,
    pub data_type: DataType,
}

impl Binding {
    pub(super) fn shape(&self, labels: &[u8]) -> Result<Shape> {
        let sizes = labels.iter().map(|&label| self.sizes[usize::from(label)]);
        Shape::new(sizes.collect::<PerAxis<_>>())
    }

    /// A batch of matrices, with one axis for each set.
    pub(super) fn matrices(&self, sets: [LabelSet; 3]) -> Result<TensorInfo> {
        self.shape(&axes_of(sets)?)?;
        let size =
            |set| members(set).map(|label| self.sizes[usize::from(label)]).product::<usize>();
        TensorInfo::new(sets.map(size), compute_type(self.data_type))
    }

    pub(super) fn result(&self) -> Result<TensorInfo> {
        TensorInfo::new(self.shape(&self.output)?, self.data_type)
    }
}
