//! PackCodes and UnpackCodes.

use crate::operator::prelude::*;

/// The work for a code.
const COST: usize = 8;

options! {
    /// How small numbers are packed along an axis.
    ///
    /// Each group of codes is the digits of one number, least significant first. Those numbers follow
    /// each other in as few bits as hold any, from the low bit of a line's first word on.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct CodeFormat {
        /// What every code is below: from 2 to 256.
        pub radix: usize,
        /// The codes in a group, whose number must be below 2^63.
        pub group_size: usize = 1,
        /// The axis, counted from the end if it is negative.
        pub axis: isize = -1,
    }

    /// Each code on its own, along the last axis.
    pub fn new(radix: usize);
}

/// What both operators work out.
pub(crate) struct Lines {
    /// The axes, with that of the codes last.
    order: PerAxis<usize>,
    /// The bits of a group.
    width: u32,
    codes: usize,
    words: usize,
}

impl CodeFormat {
    /// Of `codes` codes in each line of `src`, in words of this type.
    fn lines(&self, src: &TensorInfo, codes: Option<usize>, word: DataType) -> Result<Lines> {
        let Self { radix, group_size, axis } = *self;
        let numbers = u32::try_from(group_size).ok().and_then(|it| (radix as i64).checked_pow(it));
        let Some(numbers) = numbers.filter(|_| (2..=256).contains(&radix) && group_size > 0) else {
            bail!("radix {radix} must be from 2 to 256, and {group_size} digits from 1 to 63 bits");
        };
        let is_word = matches!(word, DataType::U8 | DataType::U32);
        ensure!(is_word, "the packed words are {word}, but must be u8 or u32");
        let (axis, width) = (validate::axis(axis, src.rank())?, (numbers - 1).ilog2() + 1);
        let codes = codes.unwrap_or(src.shape()[axis]);
        let bits = codes.div_ceil(group_size) as u128 * u128::from(width);
        let words = usize::try_from(bits.div_ceil(8 * word.size() as u128)).unwrap_or(usize::MAX);
        let mut order: PerAxis<usize> = (0..src.rank()).collect();
        order[axis..].rotate_left(1);
        Ok(Lines { order, width, codes, words })
    }
}

impl Lines {
    fn axis(&self) -> usize {
        self.order[self.order.len() - 1]
    }

    /// Declares a result whose lines have `len` elements, and stages both tensors.
    fn plan(&self, planner: &mut Planner<'_>, len: usize, data_type: DataType) -> Result<()> {
        let mut dims = PerAxis::from(&*planner.input(0).shape());
        dims[self.axis()] = len;
        planner.output("dst", TensorInfo::new(dims, data_type)?)?;
        planner.stage_all(Staging::CONTIGUOUS.in_order(&self.order));
        Ok(())
    }

    /// Calls `body` with each line of the input and that of the output.
    fn for_each<S: Element, D: Element>(
        &self,
        run: &mut Run<'_>,
        body: impl Fn(&[S], &mut [D]) -> Result<()> + Sync,
    ) -> Result<()> {
        let ([src], [dst]) = run.operands();
        let (from, to) = (src.shape()[self.axis()], dst.shape()[self.axis()]);
        let src = src.permute(&self.order)?.as_slice::<S>()?;
        let dst = dst.permute(&self.order)?.into_slice::<D>()?;
        let work = src.len().max(dst.len()).saturating_mul(COST);
        run.ctx
            .for_each(work, Chunks::new(dst, to), |(at, dst)| body(&src[at * from..][..from], dst))
    }
}

/// Packs `u8` codes into words of `u8` or `u32`. A code that is not below the radix is an error.
///
/// ```
/// use acl_runtime::ops::{CodeFormat, PackCodes};
/// use acl_runtime::{Context, DataType, Tensor, TensorView};
///
/// let (ctx, nibbles) = (Context::default(), CodeFormat::new(16));
/// let codes = TensorView::new(&[1, 2, 3u8], [3])?;
/// let mut dst = Tensor::zeros(PackCodes::validate(codes.info(), nibbles, DataType::U8)?)?;
/// PackCodes::new(&ctx, codes.info(), nibbles, DataType::U8)?.run(&ctx, codes, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [0x21, 0x03]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PackCodes {
    format: CodeFormat,
    word: DataType,
}

typed_methods!(PackCodes(codes; format: CodeFormat, word: DataType), |_| Self { format, word });

impl PackCodes {
    fn pack<W: Convert>(&self, width: u32, codes: &[u8], words: &mut [W]) -> Result<()> {
        let (CodeFormat { radix, group_size, .. }, word_bits) = (self.format, 8 * size_of::<W>());
        if let Some(code) = codes.iter().find(|&&code| usize::from(code) >= radix) {
            bail!("code {code} is not below the radix of {radix}");
        }
        let append = |number: u64, &code: &u8| number * radix as u64 + u64::from(code);
        let mut numbers = codes.chunks(group_size).map(|group| group.iter().rfold(0, append));
        let (mut pending, mut held) = (0u128, 0);
        for word in words {
            while held < word_bits {
                pending |= u128::from(numbers.next().unwrap_or(0)) << held;
                held += width as usize;
            }
            *word = (pending as u32).cast();
            (pending, held) = (pending >> word_bits, held - word_bits);
        }
        Ok(())
    }
}

impl Definition for PackCodes {
    const NAME: &str = "PackCodes";
    type Plan = Lines;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Lines> {
        let [codes] = planner.inputs()?;
        validate::data_type("codes", codes, &[DataType::U8])?;
        let lines = self.format.lines(codes, None, self.word)?;
        lines.plan(planner, lines.words, self.word).map(|()| lines)
    }

    fn compute(&self, lines: &Lines, run: &mut Run<'_>) -> Result<()> {
        match self.word {
            DataType::U8 => lines.for_each(run, |src, dst| self.pack::<u8>(lines.width, src, dst)),
            _ => lines.for_each(run, |src, dst| self.pack::<u32>(lines.width, src, dst)),
        }
    }
}

/// The inverse of [`PackCodes`], given the `count` of codes in a line.
///
/// ```
/// use acl_runtime::ops::{CodeFormat, UnpackCodes};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, digits) = (Context::default(), CodeFormat::new(10).group_size(2));
/// let words = TensorView::new(&[42u8], [1])?;
/// let mut dst = Tensor::zeros(UnpackCodes::validate(words.info(), digits, 2)?)?;
/// UnpackCodes::new(&ctx, words.info(), digits, 2)?.run(&ctx, words, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [2, 4]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct UnpackCodes {
    format: CodeFormat,
    count: usize,
}

typed_methods!(UnpackCodes(words; format: CodeFormat, count: usize), |_| Self { format, count });

impl UnpackCodes {
    fn unpack<W: Convert>(&self, width: u32, words: &[W], codes: &mut [u8]) -> Result<()> {
        let (radix, mut words) = (self.format.radix as u64, words.iter());
        let (mut pending, mut held) = (0u128, 0);
        for group in codes.chunks_mut(self.format.group_size) {
            while held < width {
                pending |= u128::from(words.next().map_or(0, |word| word.cast::<u32>())) << held;
                held += 8 * size_of::<W>() as u32;
            }
            let mut number = pending as u64 & ((1 << width) - 1);
            (pending, held) = (pending >> width, held - width);
            for code in group {
                (*code, number) = ((number % radix) as u8, number / radix);
            }
        }
        Ok(())
    }
}

impl Definition for UnpackCodes {
    const NAME: &str = "UnpackCodes";
    type Plan = Lines;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Lines> {
        let [src] = planner.inputs()?;
        let lines = self.format.lines(src, Some(self.count), src.data_type())?;
        let Lines { codes, words, .. } = lines;
        ensure!(
            src.shape()[lines.axis()] == words,
            "words is {src}, but {codes} codes take {words}"
        );
        lines.plan(planner, codes, DataType::U8).map(|()| lines)
    }

    fn compute(&self, lines: &Lines, run: &mut Run<'_>) -> Result<()> {
        match run.input(0).info().data_type() {
            DataType::U8 => {
                lines.for_each(run, |src, dst| self.unpack::<u8>(lines.width, src, dst))
            }
            _ => lines.for_each(run, |src, dst| self.unpack::<u32>(lines.width, src, dst)),
        }
    }
}
