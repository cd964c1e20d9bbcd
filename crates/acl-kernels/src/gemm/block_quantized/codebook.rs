//! Codes of 4 bits whose values are not evenly spaced.

/// The sixteen values that 4-bit codes stand for, as bitsandbytes has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Codebook {
    /// A float with a sign, two bits of exponent and one of mantissa, scaled to end at one.
    Fp4,
    /// NormalFloat: quantiles of the normal distribution (Dettmers and others, QLoRA).
    Nf4,
}

impl Codebook {
    /// The value of each code.
    pub const fn levels(self) -> &'static [f32; 16] {
        match self {
            Self::Fp4 => &FP4,
            Self::Nf4 => &NF4,
        }
    }
}

const FP4: [f32; 16] = {
    let twelfths = [0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0];
    let (mut levels, mut code) = ([0.0; 16], 0);
    while code < 8 {
        (levels[code], levels[code + 8]) = (twelfths[code] / 12.0, twelfths[code] / -12.0);
        code += 1;
    }
    levels
};

#[rustfmt::skip]
const NF4: [f32; 16] = [
    -1.0, -0.696_192_8, -0.525_073_05, -0.394_917_5, -0.284_441_38, -0.184_773_43, -0.091_050_036, 0.0,
    0.079_580_3, 0.160_930_2, 0.246_112_3, 0.337_915_24, 0.440_709_83, 0.562_617, 0.722_956_84, 1.0,
];
