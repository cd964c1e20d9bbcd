//! Sizes that are known as formulas in other sizes.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

/// The longest formula that is kept. Those of real networks have a term or two.
const MAX_TERMS: usize = 4;
const MAX_DEGREE: usize = 4;

/// A number that is not negative, and that is the same wherever it appears in a run.
type Unknown = u32;

/// A polynomial in unknowns. Two that are equal are the same number in every run that succeeds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Size {
    /// The factor of each product of unknowns, which are in ascending order. None is zero.
    terms: BTreeMap<Vec<Unknown>, i64>,
}

impl From<i64> for Size {
    fn from(number: i64) -> Self {
        Self { terms: (number != 0).then_some((Vec::new(), number)).into_iter().collect() }
    }
}

impl From<usize> for Size {
    fn from(number: usize) -> Self {
        (number as i64).into()
    }
}

impl Size {
    /// The number, if it is the same in every run.
    pub(crate) fn fixed(&self) -> Option<i64> {
        self.terms.keys().all(Vec::is_empty).then(|| self.terms.values().sum())
    }

    pub(crate) fn is(&self, number: i64) -> bool {
        self.fixed() == Some(number)
    }

    pub(crate) fn is_never_negative(&self) -> bool {
        self.terms.values().all(|&factor| factor > 0)
    }

    pub(crate) fn plus(&self, other: &Self) -> Option<Self> {
        Self::sum_of(self.terms.iter().chain(&other.terms).map(|(a, &b)| Some((a.clone(), b))))
    }

    pub(crate) fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.times(&Self::from(-1i64))?)
    }

    pub(crate) fn times(&self, other: &Self) -> Option<Self> {
        let pairs = self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| (a, b)));
        Self::sum_of(pairs.map(|((left, &a), (right, &b))| {
            let mut unknowns = [&left[..], right].concat();
            unknowns.sort_unstable();
            (unknowns.len() <= MAX_DEGREE).then_some((unknowns, a.checked_mul(b)?))
        }))
    }

    /// The quotient, if `divisor` is one term that divides each of its own.
    pub(crate) fn over(&self, divisor: &Self) -> Option<Self> {
        let (removed, &by) =
            divisor.terms.first_key_value().filter(|_| divisor.terms.len() == 1)?;
        Self::sum_of(self.terms.iter().map(|(unknowns, &factor)| {
            let mut unknowns = unknowns.clone();
            for unknown in removed {
                unknowns.remove(unknowns.binary_search(unknown).ok()?);
            }
            (factor.checked_rem(by)? == 0).then(|| (unknowns, factor / by))
        }))
    }

    pub(crate) fn product<'s>(sizes: impl IntoIterator<Item = &'s Self>) -> Option<Self> {
        sizes.into_iter().try_fold(Self::from(1i64), |product, size| product.times(size))
    }

    fn sum_of(terms: impl Iterator<Item = Option<(Vec<Unknown>, i64)>>) -> Option<Self> {
        let mut sum = BTreeMap::<_, i64>::new();
        for term in terms {
            let (unknowns, factor) = term?;
            let total = sum.entry(unknowns).or_default();
            *total = total.checked_add(factor)?;
        }
        sum.retain(|_, factor| *factor != 0);
        (sum.len() <= MAX_TERMS).then_some(Self { terms: sum })
    }
}

/// The unknowns of a graph and of all its bodies.
#[derive(Default)]
pub(super) struct Unknowns(RefCell<Table>);

#[derive(Default)]
struct Table {
    count: Unknown,
    /// Those that stand for a function of two sizes. The same function has the same unknown.
    named: HashMap<(Function, [Size; 2]), Size>,
    meanings: HashMap<Size, (Function, [Size; 2])>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Function {
    Broadcast,
    UnlessZero,
}

impl Unknowns {
    /// One of which nothing is known.
    pub(super) fn fresh(&self) -> Size {
        let count = &mut self.0.borrow_mut().count;
        *count += 1;
        Size { terms: [(vec![*count], 1)].into() }
    }

    /// The size that two broadcast to.
    pub(super) fn broadcast(&self, a: &Size, b: &Size) -> Size {
        let includes = |whole: &Size, part: &Size| {
            let meaning = self.0.borrow().meanings.get(whole).cloned();
            let is_part = matches!(meaning, Some((Function::Broadcast, of)) if of.contains(part));
            whole == part || part.is(1) || is_part || whole.fixed().is_some_and(|size| size != 1)
        };
        match (includes(a, b), includes(b, a)) {
            (true, _) => a.clone(),
            (_, true) => b.clone(),
            _ => self.named(Function::Broadcast, [a.clone(), b.clone()]),
        }
    }

    /// `size`, or `otherwise` in runs in which that is zero.
    pub(super) fn unless_zero(&self, size: &Size, otherwise: &Size) -> Size {
        match size.fixed() {
            Some(0) => otherwise.clone(),
            None if otherwise != size && otherwise.over(size).is_none() => {
                self.named(Function::UnlessZero, [size.clone(), otherwise.clone()])
            }
            _ => size.clone(),
        }
    }

    fn named(&self, function: Function, arguments: [Size; 2]) -> Size {
        let (key, fresh) = ((function, arguments), self.fresh());
        let Table { named, meanings, .. } = &mut *self.0.borrow_mut();
        let size = named.entry(key.clone()).or_insert(fresh).clone();
        meanings.insert(size.clone(), key);
        size
    }
}
