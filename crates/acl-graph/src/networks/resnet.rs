//! ResNet (He et al., 2015), with the stride on the 3x3 convolution as in torchvision.

use crate::ops::{
    Activation, BatchNormOptions, BinaryOp, ConvOptions, PoolKind, PoolOptions, Sliding,
};
use crate::{DataType, Dim, Error, Graph, Result, Tensor, TensorInfo, Value};

const CLASSES: usize = 1000;

/// An ImageNet classifier. Its input `input` is `f32[batch, 3, height, width]`, and its output
/// `logits` is `f32[batch, 1000]`.
///
/// ```
/// use acl_graph::networks::ResNet;
/// use acl_graph::{Context, TensorView};
///
/// let model = ResNet::Depth18.seeded(7)?.compile(&Context::default())?;
/// let image = vec![0.5f32; 3 * 32 * 32];
/// let outputs = model.run(&[("input", TensorView::new(&image, [1, 3, 32, 32])?)])?;
/// assert_eq!(outputs[0].shape(), [1, 1000]);
/// # Ok::<(), acl_graph::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResNet {
    /// ResNet-18.
    Depth18,
    /// ResNet-50.
    Depth50,
}

impl ResNet {
    /// The network with random weights, scaled so that values neither vanish nor explode.
    pub fn seeded(self, seed: u64) -> Result<Graph> {
        let mut rng = fastrand::Rng::with_seed(seed);
        self.with_weights(|name, shape| {
            let (centre, spread) = match shape {
                [_] if name.ends_with("running_var") => (1.0, 0.2),
                // Below one, because each block adds its input to its result.
                [_] if name.ends_with("weight") => (0.8, 0.1),
                [_] => (0.0, 0.1),
                _ => (0.0, (6.0 / shape[1..].iter().product::<usize>() as f32).sqrt()),
            };
            let mut tensor = Tensor::zeros(TensorInfo::new(shape, DataType::F32)?)?;
            tensor.as_mut_slice()?.fill_with(|| centre + spread * (2.0 * rng.f32() - 1.0));
            Ok(tensor)
        })
    }

    /// The network with the tensors that `weights` gives for each name and shape. The names are
    /// those of Hugging Face's `ResNetForImageClassification`.
    pub fn with_weights(
        self,
        weights: impl FnMut(&str, &[usize]) -> Result<Tensor>,
    ) -> Result<Graph> {
        let mut net = Builder { graph: Graph::new(), weights };
        let dims = ["batch".into(), Dim::Fixed(3), "height".into(), "width".into()];
        let input = Map { value: net.graph.input("input", DataType::F32, dims), channels: 3 };

        let layer = |channels, kernel, stride| ConvLayer { channels, kernel, stride };
        let mut map = net.conv("embedder.embedder", input, layer(64, 7, 2))?;
        map.value = net.graph.activation(map.value, Activation::Relu);
        let sliding = Sliding::default().strides([2, 2]).pads([1; 4]);
        let pooling = PoolOptions::default().kernel([3, 3]).sliding(sliding);
        map.value = net.graph.name("embedder.pooler").pool(map.value, &pooling);

        let depths = if self == Self::Depth18 { [2; 4] } else { [3, 4, 6, 3] };
        for (stage, depth) in depths.into_iter().enumerate() {
            for block in 0..depth {
                let (width, stride) = (64 << stage, if stage > 0 && block == 0 { 2 } else { 1 });
                let layers: &[_] = match self {
                    Self::Depth18 => &[layer(width, 3, stride), layer(width, 3, 1)],
                    Self::Depth50 => {
                        &[layer(width, 1, 1), layer(width, 3, stride), layer(4 * width, 1, 1)]
                    }
                };
                map = net.block(&format!("encoder.stages.{stage}.layers.{block}"), map, layers)?;
            }
        }

        let mean = PoolOptions::default().kind(PoolKind::Average);
        let pooled = net.graph.name("pooler").pool(map.value, &mean);
        let features = net.graph.flatten(pooled, 1);
        let weights = net.parameter("classifier.1.weight", &[CLASSES, map.channels])?;
        let bias = net.parameter("classifier.1.bias", &[CLASSES])?;
        let logits = net.graph.name("classifier").fully_connected(features, weights, Some(bias));
        net.graph.output("logits", logits);
        Ok(net.graph)
    }
}

#[derive(Clone, Copy)]
struct Map {
    value: Value,
    channels: usize,
}

/// A square convolution.
#[derive(Clone, Copy)]
struct ConvLayer {
    channels: usize,
    kernel: usize,
    stride: usize,
}

struct Builder<F> {
    graph: Graph,
    weights: F,
}

impl<F: FnMut(&str, &[usize]) -> Result<Tensor>> Builder<F> {
    fn parameter(&mut self, name: &str, shape: &[usize]) -> Result<Value> {
        let tensor = (self.weights)(name, shape)?;
        if *tensor.shape() != *shape {
            let given = tensor.info();
            return Err(Error::invalid(format_args!("{name} is {given}, but must be {shape:?}")));
        }
        Ok(self.graph.constant(tensor))
    }

    /// A convolution and its batch normalisation.
    fn conv(&mut self, name: &str, src: Map, layer: ConvLayer) -> Result<Map> {
        let ConvLayer { channels, kernel, stride } = layer;
        let shape = [channels, src.channels, kernel, kernel];
        let weights = self.parameter(&format!("resnet.{name}.convolution.weight"), &shape)?;
        let [scale, bias, mean, variance] =
            ["weight", "bias", "running_mean", "running_var"].map(|part| {
                self.parameter(&format!("resnet.{name}.normalization.{part}"), &[channels])
            });
        let sliding = Sliding::default().strides([stride; 2]).pads([kernel / 2; 4]);
        let options = ConvOptions::default().sliding(sliding);
        let value = self.graph.name(name).conv(src.value, weights, None, &options);
        let parameters = [scale?, bias?, mean?, variance?];
        let value = self.graph.batch_norm(value, parameters, &BatchNormOptions::default());
        Ok(Map { value, channels })
    }

    /// A residual block.
    fn block(&mut self, name: &str, src: Map, layers: &[ConvLayer]) -> Result<Map> {
        let channels = layers.last().map_or(src.channels, |layer| layer.channels);
        let stride = layers.iter().map(|layer| layer.stride).product();
        let shortcut = match (channels, stride) == (src.channels, 1) {
            true => src,
            false => self.conv(
                &format!("{name}.shortcut"),
                src,
                ConvLayer { channels, kernel: 1, stride },
            )?,
        };
        let mut map = src;
        for (at, &layer) in layers.iter().enumerate() {
            map = self.conv(&format!("{name}.layer.{at}"), map, layer)?;
            if at + 1 == layers.len() {
                map.value = self.graph.binary(map.value, shortcut.value, BinaryOp::Add);
            }
            map.value = self.graph.activation(map.value, Activation::Relu);
        }
        Ok(map)
    }
}
