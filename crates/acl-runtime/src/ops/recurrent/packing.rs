//! The weights of a float layer as its steps read them: one block of `f32` for each direction.

use acl_core::{Result, TensorView};
use acl_kernels::internal::{PanelLayout, Panels};
use acl_kernels::{GemmKernel, Matrix};

use super::RecurrentCell;
use super::weights::{Parts, Sizes};

/// Where things lie in a direction's block: three packed matrices, and then four vectors.
#[derive(Clone, Copy, Debug)]
pub(super) struct PackedLayout {
    sizes: Sizes,
    matrices: [PanelLayout; 3],
    lens: [usize; 7],
}

/// One direction's weights. What the layer lacks is empty.
pub(super) struct Packed<'a> {
    pub input: Panels<'a>,
    pub hidden: Panels<'a>,
    /// The matrix of a step's second GEMM: a GRU's candidate, or an LSTM's projection.
    pub late: Option<Panels<'a>>,
    pub bias: &'a [f32],
    pub late_bias: &'a [f32],
    pub peepholes: &'a [f32],
    pub layer_norm: &'a [f32],
}

impl PackedLayout {
    pub(super) fn new(kernel: &GemmKernel, sizes: Sizes, present: [bool; 7]) -> Self {
        let Sizes { inputs, units, width, outputs, .. } = sizes;
        let [.., peepholes, layer_norm, projection, _] = present.map(usize::from);
        let early = sizes.early_width();
        let late = usize::from(early < width).max(projection);
        let matrices = [[inputs, width], [outputs, early], [units, outputs]]
            .map(|[depth, cols]| kernel.layout(depth, cols));
        let [input, hidden, late_matrix] = matrices.map(|layout| layout.storage_len());
        let (peepholes, layer_norm) = (peepholes * (width - units), layer_norm * width);
        let lens =
            [input, hidden, late * late_matrix, width, late * outputs, peepholes, layer_norm];
        Self { sizes, matrices, lens }
    }

    /// Whole cache lines, so that every direction's panels are aligned.
    fn block_len(&self) -> usize {
        self.lens.iter().sum::<usize>().next_multiple_of(16)
    }

    /// The elements of all directions.
    pub(super) fn storage_len(&self) -> usize {
        self.block_len() * self.sizes.directions
    }

    /// Fills `storage` from parts that are `f32` with adjacent rows.
    pub(super) fn pack(
        &self,
        kernel: &GemmKernel,
        parts: Parts<&TensorView<'_>>,
        storage: &mut [f32],
    ) -> Result<()> {
        let (width, early) = (self.sizes.width, self.sizes.early_width());
        for (direction, mut block) in storage.chunks_mut(self.block_len()).enumerate() {
            let [matrices @ .., bias, late_bias, to_peepholes, to_layer_norm] =
                self.lens.map(|len| block.split_off_mut(..len).unwrap_or_default());
            let [input, hidden, biases, peepholes, layer_norm, projection, projection_bias] =
                parts.map(|part| part.map(|all| all.select(0, direction)));
            let hidden = hidden.transpose()?;
            let rows = |range| hidden.as_ref().map(|hidden| hidden.narrow(0, range));
            let late = if early < width { rows(early..width) } else { projection };
            let sources = [input, rows(0..early), late].into_iter();
            for ((source, layout), panels) in sources.zip(self.matrices).zip(matrices) {
                let Some(source) = source.transpose()? else { continue };
                panels.fill(0.0);
                kernel.pack_rows(
                    Matrix::from_view(&source)?.transposed(),
                    1.0,
                    layout,
                    0,
                    panels,
                )?;
            }

            let [biases, peepholes, layer_norm, projection_bias] =
                [biases, peepholes, layer_norm, projection_bias]
                    .map(|part| part.map_or(Ok(&[][..]), |view| view?.as_slice::<f32>()));
            to_peepholes.copy_from_slice(peepholes?);
            to_layer_norm.copy_from_slice(layer_norm?);
            // Of a pair of biases only the sum matters, except where the reset gate scales one.
            let (mut first, mut second) = biases?.split_at_checked(width).unwrap_or_default();
            let mut scaled = projection_bias?;
            if self.sizes.cell == (RecurrentCell::Gru { linear_before_reset: true }) {
                (second, scaled) = second.split_at_checked(early).unwrap_or_default();
            }
            let next = |values: &mut &[f32]| values.split_off_first().copied().unwrap_or(0.0);
            bias.fill_with(|| next(&mut first) + next(&mut second));
            late_bias.fill_with(|| next(&mut scaled));
        }
        Ok(())
    }

    pub(super) fn direction<'a>(&self, storage: &'a [f32], direction: usize) -> Packed<'a> {
        let mut block = &storage[direction * self.block_len()..];
        let [input, hidden, late, bias, late_bias, peepholes, layer_norm] =
            self.lens.map(|len| block.split_off(..len).unwrap_or_default());
        let panels = |data, place: usize| Panels::nth(data, self.matrices[place], 0);
        let (input, hidden) = (panels(input, 0), panels(hidden, 1));
        let late = (!late.is_empty()).then(|| panels(late, 2));
        Packed { input, hidden, late, bias, late_bias, peepholes, layer_norm }
    }
}
