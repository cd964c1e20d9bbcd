//! PriorBox.

use std::array::from_fn;

use super::BoxFormat;
use crate::operator::prelude::*;

options! {
    /// Options of [`PriorBox`]. Pairs are a height and a width, and lengths are in the image's
    /// pixels.
    #[derive(Clone, Debug, PartialEq)]
    pub struct PriorBoxOptions {
        /// The size of the feature map.
        pub map: [usize; 2],
        /// The size of the image.
        pub image: [usize; 2],
        /// The sides of the squares at each place.
        pub min_sizes: Vec<f32>,
        /// None, or one for each square. It adds a square whose side is the two's geometric mean.
        pub max_sizes: Vec<f32> = Vec::new(),
        /// Widths over heights. Each adds a box of the first square's area, unless it is a repeat.
        pub aspect_ratios: Vec<f32> = Vec::new(),
        /// Whether each ratio is followed by its reciprocal, as is the default.
        pub flip: bool = true,
        /// Whether the corners are clamped to the image.
        pub clip: bool = false,
        /// The factors on a prior's deltas. The default is 0.1 for each.
        pub variances: [f32; 4] = [0.1; 4],
        /// The distances between places. By default they divide the image evenly.
        pub steps: Option<[f32; 2]> = None,
        /// Where the first centre lies, in steps. The default is one half.
        pub offset: f32 = 0.5,
    }

    /// Squares only.
    pub fn new(map: [usize; 2], image: [usize; 2], min_sizes: impl Into<Vec<f32>>);
}

impl PriorBoxOptions {
    /// The width and the height of each box at one place.
    fn sides(&self) -> Vec<[f32; 2]> {
        let mut ratios = vec![1.0f32];
        for &ratio in &self.aspect_ratios {
            if ratios.iter().all(|known| (known - ratio).abs() >= 1e-6) {
                ratios.extend([ratio].into_iter().chain(self.flip.then(|| 1.0 / ratio)));
            }
        }
        let mut sides = Vec::new();
        for (at, &min) in self.min_sizes.iter().enumerate() {
            sides.push([min; 2]);
            sides.extend(self.max_sizes.get(at).map(|max| [(min * max).sqrt(); 2]));
            sides.extend(ratios[1..].iter().map(|ratio| [min * ratio.sqrt(), min / ratio.sqrt()]));
        }
        sides
    }
}

/// Makes the priors of an SSD, as Caffe does.
///
/// The result is `f32[2, boxes, 4]`: the corners, x first and as fractions of the image, and then
/// the variances.
///
/// ```
/// use acl_runtime::ops::{PriorBox, PriorBoxOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let (ctx, options) = (Context::default(), PriorBoxOptions::new([1, 1], [64, 64], [32.0]));
/// let mut dst = Tensor::zeros(PriorBox::validate(&options)?)?;
/// PriorBox::new(&ctx, &options)?.run(&ctx, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.25, 0.25, 0.75, 0.75, 0.1, 0.1, 0.1, 0.1]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PriorBox {
    options: PriorBoxOptions,
    sides: Vec<[f32; 2]>,
}

typed_methods! {
    PriorBox(; options: &PriorBoxOptions),
    |_| Self { options: options.clone(), sides: options.sides() }
}

impl Definition for PriorBox {
    const NAME: &str = "PriorBox";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [] = planner.inputs()?;
        let PriorBoxOptions { map, image, min_sizes, max_sizes, aspect_ratios, .. } = &self.options;
        ensure!(!image.contains(&0), "the image of {image:?} is empty");
        ensure!(
            max_sizes.is_empty() || max_sizes.len() == min_sizes.len(),
            "max_sizes are {max_sizes:?}, but must be none or one for each of {min_sizes:?}"
        );
        let lists =
            [("min_sizes", min_sizes), ("max_sizes", max_sizes), ("aspect_ratios", aspect_ratios)];
        for (name, list) in lists {
            ensure!(list.iter().all(|&x| x > 0.0), "{name} are {list:?}, but must be positive");
        }
        let boxes = Shape::new([map[0], map[1], self.sides.len()])?.element_count();
        planner.output("dst", TensorInfo::new([2, boxes, 4], DataType::F32)?)?;
        planner.stage_all(Staging::F32_CONTIGUOUS);
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let PriorBoxOptions { map, image, clip, variances, steps, offset, .. } = self.options;
        let image = image.map(|size| size as f32);
        let steps = steps.unwrap_or(from_fn(|axis| image[axis] / map[axis] as f32));
        let center = |axis: usize, index: usize| (index as f32 + offset) * steps[axis];
        let dst = run.output(0).into_slice::<f32>()?;
        let (boxes, factors) = dst.split_at_mut(dst.len() / 2);
        factors.as_chunks_mut().0.fill(variances);
        for (at, prior) in boxes.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let place = at / self.sides.len();
            let [width, height] = self.sides[at % self.sides.len()];
            let (x, y) = (center(1, place % map[1]), center(0, place / map[1]));
            let corners = BoxFormat::CenterSize.corners([x, y, width, height]);
            *prior = from_fn(|at| corners[at] / image[1 - at % 2])
                .map(|x| if clip { x.clamp(0.0, 1.0) } else { x });
        }
        Ok(())
    }
}
