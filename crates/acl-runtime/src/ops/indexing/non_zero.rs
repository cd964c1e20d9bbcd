//! NonZero.

use crate::operator::prelude::*;

/// The elements that one word of flags stands for.
const FLAGS: usize = u64::BITS as usize;
/// The words in a thread's share.
const WORDS_PER_PART: usize = 256;

/// Lists where the elements that are not zero lie, in row-major order. It takes any type.
///
/// The outputs are i64: the coordinates, `[rank, elements]`, and their count, a scalar. The
/// columns from that count on are left as they are.
///
/// ```
/// use acl_runtime::ops::NonZero;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, src) = (Context::default(), TensorView::new(&[0, 7, 5, 0u8], [2, 2])?);
/// let [places, count] = NonZero::validate(src.info())?;
/// let (mut places, mut count) = (Tensor::zeros(places)?, Tensor::zeros(count)?);
/// NonZero::new(&ctx, src.info())?.run(&ctx, src, places.view_mut(), count.view_mut())?;
/// assert_eq!(count.as_slice::<i64>()?, [2]);
/// assert_eq!(places.view().narrow(1, 0..2)?.to_vec::<i64>()?, [0, 1, 1, 0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NonZero;

typed_methods!(NonZero(src) -> (coordinates, count): [TensorInfo; 2], |_| Self);

/// Sets a bit for each element that is not zero, so that the later passes skip zeros by the word
/// and have no branch that depends on the data.
fn flag<T: Convert>(ctx: &Context, src: &[T], words: &mut [u64]) -> Result<()> {
    ctx.for_each(src.len(), Chunks::new(words, WORDS_PER_PART), |(part, words)| {
        let flags = words.iter_mut().zip(src[part * WORDS_PER_PART * FLAGS..].chunks(FLAGS));
        for (word, elements) in flags {
            let bit = |x: &T| u64::from(bool::from(x.cast::<Bool>()));
            *word = elements.iter().enumerate().fold(0, |word, (at, x)| word | bit(x) << at);
        }
        Ok(())
    })
}

/// The numbers of the set bits, in order.
fn set_bits(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(at, &word)| {
        let rest = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
        rest.take_while(|&word| word != 0)
            .map(move |word| at * FLAGS + word.trailing_zeros() as usize)
    })
}

impl Definition for NonZero {
    const NAME: &str = "NonZero";
    type Plan = Reservation<u64>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Reservation<u64>> {
        let [src] = planner.inputs()?;
        let coordinates = TensorInfo::new([src.rank(), src.element_count()], DataType::I64)?;
        planner.output("coordinates", coordinates)?;
        planner.output("count", TensorInfo::new([], DataType::I64)?)?;
        planner.stage_input(0, Staging::CONTIGUOUS);
        Ok(planner.budget.reserve(src.element_count().div_ceil(FLAGS)))
    }

    fn compute(&self, words: &Reservation<u64>, run: &mut Run<'_>) -> Result<()> {
        let ([src], [mut coordinates, mut count]) = run.operands();
        let (shape, words) = (src.shape(), run.claim(words)?);
        for_element_type!(src.info().data_type(), T => flag(run.ctx, src.as_slice::<T>()?, words))?;
        count.set(&[], words.iter().map(|word| i64::from(word.count_ones())).sum::<i64>())?;

        let mut rows = coordinates.rows_mut::<i64>()?;
        let mut rows: [_; MAX_RANK] = std::array::from_fn(|_| rows.next());
        // An odometer, which divides only when it passes the end of an axis.
        let (mut index, mut previous) = ([0; MAX_RANK], 0);
        set_bits(words).enumerate().for_each(|(col, position)| {
            let mut carry = position - std::mem::replace(&mut previous, position);
            for ((index, &size), row) in index.iter_mut().zip(shape.iter()).zip(&mut rows).rev() {
                let sum = *index + carry;
                (carry, *index) = if sum < size { (0, sum) } else { (sum / size, sum % size) };
                if let Some(row) = row {
                    *row.at_mut(col) = *index as i64;
                }
            }
        });
        Ok(())
    }
}
