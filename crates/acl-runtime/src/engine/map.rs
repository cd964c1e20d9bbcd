//! The broadcast engine: it turns views of any strides and types into tiles that kernels take.

use acl_core::{DataType, Element, Result, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::{Block, BlockMut, Encoding};
use bytemuck::{cast_slice, cast_slice_mut};

use crate::Context;
use crate::numeric::{TileBuffer, convert, tabulate, tile_shape, tiles};

/// Elements in a tile that needs no staging: few enough for a second pass to find them in L1.
const DIRECT_TILE: usize = 4096;

/// A view of one value, which broadcasts to any shape.
pub(crate) fn scalar(value: &f32) -> Result<TensorView<'_>> {
    TensorView::new(std::slice::from_ref(value), [])
}

/// A source and the tensor to write, which may hold that source.
pub(crate) struct InOut<'s, 'd> {
    /// `None` when `dst` holds it.
    pub src: Option<&'s TensorView<'s>>,
    pub dst: TensorViewMut<'d>,
}

impl InOut<'_, '_> {
    /// The source, wherever it is.
    pub(crate) fn src(&self) -> TensorView<'_> {
        self.src.map_or_else(|| self.dst.view(), TensorView::clone)
    }
}

/// The result of broadcasting `inputs` together, laid out like the first of the largest.
pub(crate) fn broadcast_info(inputs: &[&TensorInfo], data_type: DataType) -> Result<TensorInfo> {
    let (mut shape, mut main) = (inputs[0].shape(), inputs[0]);
    for input in &inputs[1..] {
        shape = shape.broadcast(&input.shape())?;
        if input.element_count() > main.element_count() {
            main = input;
        }
    }
    main.dense_like(shape, data_type)
}

/// What the kernel of an element-wise job expects of its `N` inputs and its output.
#[derive(Clone, Copy)]
pub(crate) struct Map<const N: usize> {
    inputs: [DataType; N],
    output: DataType,
    takes_constant_rows: bool,
    works_in_place: bool,
    cost: usize,
}

impl<const N: usize> Map<N> {
    /// For the f32 vector kernels. `cost` is the work for an element.
    pub(crate) fn vector(cost: usize) -> Self {
        Self { takes_constant_rows: true, cost, ..Self::in_place(DataType::F32) }
    }

    /// For a kernel on dense rows of one type, which takes `None` for its output.
    pub(crate) fn in_place(data_type: DataType) -> Self {
        Self { works_in_place: true, cost: 1, ..Self::plain([data_type; N], data_type) }
    }

    /// For loops over dense rows of the given types. They are never handed `None`.
    pub(crate) fn plain(inputs: [DataType; N], output: DataType) -> Self {
        Self { inputs, output, takes_constant_rows: false, works_in_place: false, cost: 2 }
    }

    /// Broadcasts `sources` to `dst` and calls `kernel` on corresponding tiles of them, from as
    /// many threads as pays. A source of `None` is `dst` itself.
    pub(crate) fn run(
        &self,
        ctx: &Context,
        sources: [Option<&TensorView<'_>>; N],
        dst: TensorViewMut<'_>,
        kernel: &(dyn Fn([Option<Block<'_>>; N], &mut BlockMut<'_>) + Sync),
    ) -> Result<()> {
        let placeholder = scalar(&0.0)?;
        let views = sources.map(|source| source.unwrap_or(&placeholder));
        ctx.for_each_elementwise(dst, views, self.cost, &|mut dst, views| {
            let mut buffers: [TileBuffer; N] = std::array::from_fn(|_| TileBuffer::default());
            let mut output_buffer = TileBuffer::default();
            let mut blocks = views.each_ref().map(Block::all);
            for output in BlockMut::all(&mut dst) {
                let inputs =
                    std::array::from_fn(|i| blocks[i].next().filter(|_| sources[i].is_some()));
                self.run_block(inputs, output, &mut buffers, &mut output_buffer, kernel);
            }
            Ok(())
        })
    }

    fn run_block(
        &self,
        inputs: [Option<Block<'_>>; N],
        mut output: BlockMut<'_>,
        buffers: &mut [TileBuffer; N],
        output_buffer: &mut TileBuffer,
        kernel: &dyn Fn([Option<Block<'_>>; N], &mut BlockMut<'_>),
    ) {
        let whole = output.as_block();
        let direct_output = whole.data_type() == self.output && whole.has_dense_rows();
        let direct: [bool; N] = std::array::from_fn(|i| match inputs[i] {
            None => self.works_in_place && direct_output,
            Some(block) => {
                let constant = self.takes_constant_rows && N > 1 && block.has_constant_rows();
                block.data_type() == self.inputs[i] && (block.has_dense_rows() || constant)
            }
        });
        let is_scattered =
            |block: &Block<'_>| !block.has_dense_rows() && !block.has_constant_rows();
        let scattered = inputs.iter().flatten().any(is_scattered);
        let staged = !direct_output || direct.contains(&false);
        let capacity = if staged { TileBuffer::CAPACITY } else { DIRECT_TILE };

        for ranges in tiles(whole.shape(), tile_shape(whole.shape(), capacity, scattered)) {
            let mut output = output.part(&ranges);
            let mut inputs = inputs.map(|input| input.map(|block| block.part(&ranges)));
            for (i, buffer) in buffers.iter_mut().enumerate().filter(|(i, _)| !direct[*i]) {
                inputs[i] =
                    Some(buffer.load(inputs[i].unwrap_or(output.as_block()), self.inputs[i]));
            }
            if direct_output {
                kernel(inputs, &mut output);
            } else {
                let mut result = output_buffer.blank(self.output, output.as_block().shape());
                kernel(inputs, &mut result);
                convert(result.as_block(), &mut output);
            }
        }
    }
}

/// Writes `function`, which works on rows of `f32` or in place, of `src` or of `dst` itself.
/// Quantised bytes are looked up in a table of it.
pub(crate) fn map_values(
    ctx: &Context,
    InOut { src, dst }: InOut<'_, '_>,
    function: &(dyn Fn(Option<Block<'_>>, &mut BlockMut<'_>) + Sync),
) -> Result<()> {
    let from = Encoding::of(src.map_or(dst.info(), TensorView::info));
    let to = Encoding::of(dst.info());
    if from.data_type.size() > 1 || to.data_type.size() > 1 {
        return Map::vector(2).run(ctx, [src], dst, &|[src], dst| function(src, dst));
    }
    let table = tabulate(from, to, |values| function(None, values));
    let src = src.map(|src| src.reinterpret(DataType::U8)).transpose()?;
    let dst = dst.reinterpret(DataType::U8)?;
    let map = Map::plain([DataType::U8], DataType::U8);
    map.run(ctx, [src.as_ref()], dst, &|src, dst| map_rows(src, dst, |x: u8| table[usize::from(x)]))
}

/// The inputs of a [`Map::plain`] kernel.
pub(crate) fn present<const N: usize>(inputs: [Option<Block<'_>>; N]) -> [Block<'_>; N] {
    inputs.map(|input| input.expect("the engine copies an input that is also the output"))
}

type RowFn<'a, const N: usize> = &'a dyn Fn([&[u8]; N], &mut [u8]);

/// Hands `body` the bytes of each row, so that only the innermost loop is compiled for each type.
fn for_each_row<const N: usize>(
    src: [Option<Block<'_>>; N],
    dst: &mut BlockMut<'_>,
    body: RowFn<'_, N>,
) {
    let src = present(src);
    (0..src[0].shape()[0]).for_each(|at| body(src.map(|it| it.row_bytes(at)), dst.row_bytes(at)));
}

/// The body of a [`Map::plain`] kernel of one input.
pub(crate) fn map_rows<S: Element, D: Element>(
    inputs: [Option<Block<'_>>; 1],
    dst: &mut BlockMut<'_>,
    f: impl Fn(S) -> D,
) {
    for_each_row(inputs, dst, &|[src], dst| {
        cast_slice_mut(dst).iter_mut().zip(cast_slice(src)).for_each(|(y, &x)| *y = f(x));
    });
}

/// The body of a [`Map::plain`] kernel of two inputs.
pub(crate) fn zip_rows<S: Element, D: Element>(
    inputs: [Option<Block<'_>>; 2],
    dst: &mut BlockMut<'_>,
    f: impl Fn(S, S) -> D,
) {
    for_each_row(inputs, dst, &|[a, b], dst| {
        let pairs = cast_slice(a).iter().zip(cast_slice(b));
        cast_slice_mut(dst).iter_mut().zip(pairs).for_each(|(y, (&a, &b))| *y = f(a, b));
    });
}

/// The body of a [`Map::plain`] kernel of three inputs, of which the last two have one type.
pub(crate) fn zip3_rows<A: Element, S: Element, D: Element>(
    inputs: [Option<Block<'_>>; 3],
    dst: &mut BlockMut<'_>,
    f: impl Fn(A, S, S) -> D,
) {
    for_each_row(inputs, dst, &|[a, b, c], dst| {
        let triples = cast_slice(a).iter().zip(cast_slice(b).iter().zip(cast_slice(c)));
        cast_slice_mut(dst).iter_mut().zip(triples).for_each(|(y, (&a, (&b, &c)))| *y = f(a, b, c));
    });
}
