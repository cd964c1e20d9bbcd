//! Unique.

use std::cmp::Ordering;

use crate::operator::prelude::*;

options! {
    /// Options of [`Unique`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct UniqueOptions {
        /// The axis whose slices are compared, counted from the end if it is negative.
        pub axis: isize,
        /// Whether the distinct slices are in ascending order, or in that of their first positions.
        pub sorted: bool = true,
    }

    /// In ascending order.
    pub fn new(axis: isize);
}

/// Finds the distinct slices along an axis of a tensor of any type. All NaNs count as one value,
/// which sorts last, and both zeros as one.
///
/// The outputs are i64. The first three are as long as the axis: where each distinct slice first
/// occurs, which of them each slice is, and how often each occurs. The last is their count, a
/// scalar, from which on the first and the third are zero.
///
/// ```
/// use acl_runtime::ops::{Unique, UniqueOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), UniqueOptions::new(0));
/// let src = TensorView::new(&[7, 5, 7u8], [3])?;
/// let mut outputs = Unique::validate(src.info(), &options)?.map(|it| Tensor::zeros(it).unwrap());
/// let views = outputs.each_mut().map(Tensor::view_mut);
/// Unique::new(&ctx, src.info(), &options)?.run(&ctx, src, views)?;
/// assert_eq!(outputs[1].as_slice::<i64>()?, [1, 0, 1]);
/// assert_eq!(outputs[3].as_slice::<i64>()?, [2]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Unique {
    options: UniqueOptions,
}

typed_methods! {
    Unique(src; options: &UniqueOptions) -> (outputs: [_; 4]): [TensorInfo; 4],
    |_| Self { options: *options }
}

fn compare<T: Convert>(a: &[T], b: &[T]) -> Ordering {
    let is_nan = |x: T| x.widen().partial_cmp(&x.widen()).is_none();
    let order = |(&a, &b): (&T, &T)| {
        a.widen().partial_cmp(&b.widen()).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
    };
    a.iter().zip(b).map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl Unique {
    /// `order` is scratch memory, and `compare` takes the positions of two slices.
    fn find(
        &self,
        order: &mut [usize],
        [firsts, inverse, counts, count]: [&mut [i64]; 4],
        compare: &dyn Fn(usize, usize) -> Ordering,
    ) {
        order.iter_mut().enumerate().for_each(|(at, position)| *position = at);
        order.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
        // For now, each slice is labelled with the position of the first that equals it.
        let mut found = 0;
        for equals in order.chunk_by(|&a, &b| compare(a, b).is_eq()) {
            equals.iter().for_each(|&position| inverse[position] = equals[0] as i64);
            firsts[found] = equals[0] as i64;
            found += 1;
        }
        if !self.options.sorted {
            firsts[..found].sort_unstable();
        }
        let numbers = order;
        for (number, &first) in firsts[..found].iter().enumerate() {
            (numbers[first as usize], counts[number]) = (number, 0);
        }
        for label in inverse {
            let number = numbers[*label as usize];
            *label = number as i64;
            counts[number] += 1;
        }
        firsts[found..].fill(0);
        counts[found..].fill(0);
        count[0] = found as i64;
    }
}

pub(crate) struct UniquePlan {
    /// Those of the source, with the one that is searched first.
    axes: PerAxis<usize>,
    order: Reservation<usize>,
}

impl Definition for Unique {
    const NAME: &str = "Unique";
    type Plan = UniquePlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<UniquePlan> {
        let [src] = planner.inputs()?;
        let axis = validate::axis(self.options.axis, src.rank())?;
        let len = src.shape()[axis];
        for name in ["firsts", "inverse", "counts"] {
            planner.output(name, TensorInfo::new([len], DataType::I64)?)?;
        }
        planner.output("count", TensorInfo::new([], DataType::I64)?)?;
        let mut axes: PerAxis<usize> = (0..src.rank()).collect();
        axes[..=axis].rotate_right(1);
        planner.stage_input(0, Staging::CONTIGUOUS.in_order(&axes));
        (0..4).for_each(|output| planner.stage_output(output, Staging::CONTIGUOUS));
        Ok(UniquePlan { axes, order: planner.budget.reserve(len) })
    }

    fn compute(&self, plan: &UniquePlan, run: &mut Run<'_>) -> Result<()> {
        let ([src], outputs) = run.operands();
        let [firsts, inverse, counts, count] = outputs.map(TensorViewMut::into_slice::<i64>);
        let outputs = [firsts?, inverse?, counts?, count?];
        let (src, order) = (src.permute(&plan.axes)?, run.claim(&plan.order)?);
        let width: usize = src.shape()[1..].iter().product();
        for_element_type!(src.info().data_type(), T => {
            let elements = src.as_slice::<T>()?;
            let slice = |position: usize| &elements[position * width..][..width];
            self.find(order, outputs, &|a, b| compare(slice(a), slice(b)));
        });
        Ok(())
    }
}
