//! The names of the inputs of each kind of node.
//!
//! Where ONNX has the operator, the positions are ONNX's, so the importer passes inputs on as they
//! are. A node whose inputs are all alike, such as a concatenation, needs no names.

use std::fmt;

/// One input of a kind of node. It prints as `input 1 (starts)`.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    position: usize,
    name: &'static str,
}

impl Port {
    /// The input at `position`, which messages call `name`.
    pub const fn new(position: usize, name: &'static str) -> Self {
        Self { position, name }
    }

    /// Number `index` of a list of inputs that starts here.
    pub const fn nth(self, index: usize) -> Self {
        Self { position: self.position + index, ..self }
    }

    /// Its place among the inputs of its node.
    pub const fn position(self) -> usize {
        self.position
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "input {} ({})", self.position, self.name.to_lowercase().replace('_', " "))
    }
}

/// The tensor that a node works on. It comes first, unless the node's table says otherwise.
pub const SRC: Port = Port::new(0, "SRC");

/// Makes a module of constants from each row.
macro_rules! ports {
    ($($(#[$doc:meta])* $kind:ident { $($position:literal $name:ident),+ })+) => {$(
        $(#[$doc])*
        #[allow(missing_docs)]
        pub mod $kind {
            $(pub const $name: super::Port = super::Port::new($position, stringify!($name));)+
        }
    )+};
}

ports! {
    /// Also of `ReshapeRows`.
    reshape { 1 SHAPE }
    /// Also of `Unsqueeze`.
    squeeze { 1 AXES }
    expand { 1 SHAPE }
    slice { 1 STARTS, 2 ENDS, 3 AXES, 4 STEPS }
    split { 1 SIZES }

    pad { 1 PADS, 2 VALUE, 3 AXES }
    tile { 1 REPEATS }
    gather { 1 INDICES }
    scatter { 1 INDICES, 2 UPDATES }
    trilu { 1 DIAGONAL }
    range { 0 START, 1 LIMIT, 2 STEP }
    one_hot { 0 INDICES, 1 DEPTH, 2 VALUES }
    reverse_sequence { 1 LENGTHS }
    nms { 0 BOXES, 1 SCORES, 2 MAX_PER_CLASS, 3 IOU_THRESHOLD, 4 SCORE_THRESHOLD }
    /// Of `DynamicResize`.
    resize { 1 REGION, 2 SCALES, 3 SIZES }

    binary { 0 LEFT, 1 RIGHT }
    select { 0 CONDITION, 1 IF_TRUE, 2 IF_FALSE }
    cast_like { 1 LIKE }

    reduce { 1 AXES }
    top_k { 1 K }
    cum_sum { 1 AXIS }
    /// Only a batch normalisation has the last two.
    norm { 1 SCALE, 2 BIAS, 3 MEAN, 4 VARIANCE }

    mat_mul { 0 LEFT, 1 RIGHT }
    /// Of convolutions and fully connected layers, which add the residual before their activation.
    /// A packed layer has no other input than that and its source.
    layer { 1 WEIGHTS, 2 BIAS, 3 RESIDUAL }
    /// ONNX lacks the last three.
    recurrent {
        1 INPUT_WEIGHTS, 2 HIDDEN_WEIGHTS, 3 BIAS, 4 LENGTHS, 5 HIDDEN_STATE, 6 CELL_STATE,
        7 PEEPHOLES, 8 LAYER_NORM, 9 PROJECTION, 10 PROJECTION_BIAS
    }
    attention { 0 QUERY, 1 KEY, 2 VALUE, 3 MASK, 4 PAST_KEY, 5 PAST_VALUE, 6 LENGTHS }
    rotary { 1 COSINES, 2 SINES, 3 POSITIONS }
    /// Of `SplitHeads`.
    heads { 1 BIAS }
    /// ONNX lacks the last.
    cache_update { 0 CACHE, 1 UPDATE, 2 STARTS, 3 LENGTH }

    /// The size is that of the images, with their batch and channels.
    affine_grid { 1 SIZE }
    col2im { 1 IMAGE_SIZE, 2 KERNEL }
    /// Of `DeformedWindows`.
    deform { 1 KERNEL, 2 OFFSETS, 3 MASK }
    dft { 1 LENGTH, 2 AXIS }
    grid_sample { 1 GRID }
    max_unpool { 1 INDICES, 2 SHAPE }
    stft { 1 HOP, 2 WINDOW, 3 FRAME_LENGTH }
    mel { 0 BANDS, 1 DFT_LENGTH, 2 SAMPLE_RATE, 3 LOWEST, 4 HIGHEST }
    roi_pool { 1 BOXES, 2 IMAGES }

    unpack { 1 COUNT }
    /// Also of `Dequantize`, `DequantizeBlocks` and `Annotate`.
    quantize { 1 SCALES, 2 ZERO_POINTS }
    look_up { 1 TABLE }
    /// They follow the inputs of the inner node. All but those of the result may change from run to
    /// run. Only a matmul has the last two.
    on_quantized {
        4 SOURCE_SCALE, 5 SOURCE_ZERO_POINT, 6 RESULT_SCALE, 7 RESULT_ZERO_POINT,
        8 WEIGHT_SCALE, 9 WEIGHT_ZERO_POINT
    }
    /// The first three are those of any layer. Zero points of 4 bits are packed, if they are `u8`.
    block_matmul { 1 CODES, 2 BIAS, 3 RESIDUAL, 4 SCALES, 5 ZERO_POINTS }

    /// Also of `Branch`.
    if_else { 0 CONDITION }
    /// `CARRIED` is the first of a list.
    while_loop { 0 TRIP_COUNT, 1 CONDITION, 2 CARRIED }
}

/// The inputs of an `OnQuantized` node that say what its factors mean, unless they are annotated.
pub(crate) const FACTOR_PARAMETERS: [Port; 4] = {
    use on_quantized::*;
    [SOURCE_SCALE, SOURCE_ZERO_POINT, WEIGHT_SCALE, WEIGHT_ZERO_POINT]
};
