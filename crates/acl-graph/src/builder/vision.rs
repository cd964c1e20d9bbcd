//! Nodes that resample or transform images and signals, and those on the boxes of detectors.

use acl_core::Error;
use acl_runtime::ops::{
    Col2ImOptions, FftOptions, GridSampleOptions, MelWeightsOptions, NonMaxSuppressionOptions,
    ResizeOptions, RoiPoolOptions, StftOptions,
};

use super::graph::{Graph, Value};
use crate::ir::ports::{resize, stft};
use crate::ir::{Aspect, Inputs, Op, VisionOp};

/// What [`Graph::non_max_suppression`] keeps. Each has one row for each detection.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Detections {
    /// `i64` of `[detections, 3]`: the image, the class and the box.
    pub indices: Value,
    /// `[detections]`, after any soft suppression.
    pub scores: Value,
    /// `[detections, 4]`: the low corner and the high one.
    pub boxes: Value,
}

/// Images, signals and boxes.
impl Graph {
    /// See [`Resize`](acl_runtime::ops::Resize).
    pub fn resize(&mut self, src: Value, options: &ResizeOptions) -> Value {
        self.add(Op::Resize(options.clone()), [src])
    }

    /// Resizes `axes` to the `sizes` that a value lists, which may differ from run to run. The
    /// options must name no axes of their own.
    ///
    /// ```
    /// use acl_graph::ops::{Interpolation, ResizeOptions};
    /// use acl_graph::{Context, DataType, Graph, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::F32, [2]);
    /// let like = graph.input("like", DataType::U8, ["length"]);
    /// let sizes = graph.shape(like);
    /// let y = graph.resize_to(x, &[0], sizes, &ResizeOptions::new([], Interpolation::Linear));
    /// graph.output("y", y);
    ///
    /// let (x, like) = (TensorView::new(&[0.0f32, 4.0], [2])?, TensorView::new(&[0u8; 4], [4])?);
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x), ("like", like)])?;
    /// assert_eq!(outputs[0].as_slice::<f32>()?, [0.0, 1.0, 3.0, 4.0]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn resize_to(
        &mut self,
        src: Value,
        axes: &[isize],
        sizes: Value,
        options: &ResizeOptions,
    ) -> Value {
        if !options.axes.is_empty() {
            self.refuse(Error::invalid("the options of resize_to must name no axes"));
        }
        let axes = Some(axes.iter().map(|&axis| axis as i64).collect());
        let op = Op::DynamicResize { options: options.clone(), axes, aspect: Aspect::Stretch };
        self.add_with_gaps(op, Inputs::of([src]).with(resize::SIZES, sizes))
    }

    /// See [`GridSample`](acl_runtime::ops::GridSample).
    pub fn grid_sample(&mut self, src: Value, grid: Value, options: &GridSampleOptions) -> Value {
        self.add(Op::Vision(VisionOp::GridSample(*options)), [src, grid])
    }

    /// See [`AffineGrid`](acl_runtime::ops::AffineGrid). `shape` is that of the images which the
    /// grid is to make, with their batch and channels.
    pub fn affine_grid(&mut self, matrices: Value, shape: Value, align_corners: bool) -> Value {
        self.add(Op::Vision(VisionOp::AffineGrid { align_corners }), [matrices, shape])
    }

    /// See [`RoiPool`](acl_runtime::ops::RoiPool). `images` has the index in the batch of each
    /// box's image.
    pub fn roi_pool(
        &mut self,
        src: Value,
        boxes: Value,
        images: Value,
        options: &RoiPoolOptions,
    ) -> Value {
        self.add(Op::Vision(VisionOp::RoiAlign(*options)), [src, boxes, images])
    }

    /// See [`Col2Im`](acl_runtime::ops::Col2Im).
    pub fn col2im(&mut self, src: Value, options: &Col2ImOptions) -> Value {
        let (size, kernel) = (self.size_list(&options.size), self.size_list(&options.kernel));
        self.add(Op::Vision(VisionOp::Col2Im(options.sliding.clone())), [src, size, kernel])
    }

    /// See [`Fft`](acl_runtime::ops::Fft).
    pub fn fft(&mut self, src: Value, options: &FftOptions) -> Value {
        self.add(Op::Vision(VisionOp::Dft(options.clone())), [src])
    }

    /// See [`Stft`](acl_runtime::ops::Stft).
    pub fn stft(&mut self, signal: Value, window: Option<Value>, options: &StftOptions) -> Value {
        let [hop, frame_len] = [options.hop, options.frame_len].map(|it| self.size_list(&[it]));
        let inputs = Inputs::of([signal, hop]).with(stft::WINDOW, window);
        let op = Op::Vision(VisionOp::Stft { one_sided: options.one_sided });
        self.add_with_gaps(op, inputs.with(stft::FRAME_LENGTH, frame_len))
    }

    /// See [`MelWeights`](acl_runtime::ops::MelWeights).
    pub fn mel_weights(&mut self, options: &MelWeightsOptions) -> Value {
        let sizes =
            [options.bands, options.dft_len, options.sample_rate].map(|it| self.size_list(&[it]));
        let edges = [options.lowest, options.highest_hertz()].map(|it| self.scalar(it));
        self.add(
            Op::Vision(VisionOp::MelWeights(options.data_type)),
            sizes.into_iter().chain(edges),
        )
    }

    /// See [`NonMaxSuppression`](acl_runtime::ops::NonMaxSuppression). The results have as many
    /// rows as there are detections, so what follows is planned for each count that occurs.
    pub fn non_max_suppression(
        &mut self,
        boxes: Value,
        scores: Value,
        options: &NonMaxSuppressionOptions,
    ) -> Detections {
        let op = Op::NonMaxSuppression(*options);
        let [indices, scores, boxes, count] = self.add_many(op, Inputs::of([boxes, scores]));
        let start = self.list(&[0i64]);
        let mut filled = |room| self.slice(room, start, count, &[0]);
        Detections { indices: filled(indices), scores: filled(scores), boxes: filled(boxes) }
    }
}
