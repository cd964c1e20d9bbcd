//! Instruction-set extensions, and the named levels that group them.

use std::{error, fmt, str::FromStr};

macro_rules! features {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// An instruction-set extension that a kernel may need.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Feature {
            $($(#[$doc])* $variant,)*
        }

        impl Feature {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// The lower-case name, such as `avx2`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The feature of that name, for a constant. Any other name fails the build.
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            pub(crate) const fn named(name: &str) -> Self {
                $(if name.eq_ignore_ascii_case($name) {
                    return Self::$variant;
                })*
                panic!("no feature has this name")
            }
        }
    };
}

features! {
    /// x86: AVX2, with the scalar extensions of x86-64-v3 (BMI1, BMI2, LZCNT, POPCNT).
    Avx2 = "avx2",
    /// x86: fused multiply-add.
    Fma = "fma",
    /// x86: conversions between f16 and f32.
    F16c = "f16c",
    /// x86: 8-bit dot products on 256-bit vectors, without AVX-512.
    AvxVnni = "avxvnni",
    /// x86: AVX-512 F, BW, CD, DQ and VL.
    Avx512 = "avx512",
    /// x86: 8-bit dot products on AVX-512 vectors.
    Avx512Vnni = "avx512vnni",
    /// x86: bf16 dot products and conversions.
    Avx512Bf16 = "avx512bf16",
    /// Arm: Advanced SIMD.
    Neon = "neon",
    /// Arm: 8-bit dot products.
    Dotprod = "dotprod",
    /// Arm: f16 arithmetic.
    Fp16 = "fp16",
    /// Arm: bf16 dot and matrix products.
    Bf16 = "bf16",
    /// Arm: 8-bit matrix products.
    I8mm = "i8mm",
    /// Arm: the Scalable Vector Extension, outside streaming mode.
    Sve = "sve",
    /// Arm: SVE2, outside streaming mode.
    Sve2 = "sve2",
    /// Arm: the Scalable Matrix Extension 2, which does not imply [`Feature::Sve`].
    Sme2 = "sme2",
    /// WebAssembly: 128-bit vectors.
    Simd128 = "simd128",
}

/// A set of [`Feature`]s. It prints as their names with spaces between.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features(u64);

impl Features {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// The set of the listed features.
    pub const fn of(features: &[Feature]) -> Self {
        match features {
            [] => Self::NONE,
            [first, rest @ ..] => Self::of(rest).with(*first),
        }
    }

    /// This set and one more feature.
    pub const fn with(self, feature: Feature) -> Self {
        Self(self.0 | 1 << feature as u32)
    }

    /// Whether the set holds `feature`.
    pub const fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u32 != 0
    }

    /// Whether the set holds all of `other`.
    pub const fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The features in both sets.
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The features in the set.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }

    /// The features whose flag is true.
    pub(super) fn flagged(flags: impl IntoIterator<Item = (Feature, bool)>) -> Self {
        flags.into_iter().filter_map(|(feature, present)| present.then_some(feature)).collect()
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        features.into_iter().fold(Self::NONE, Self::with)
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(Feature::name).collect::<Vec<_>>().join(" "))
    }
}

/// A level of vector instructions: the values of `ACL_MAX_ISA`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// Plain Rust.
    Scalar,
    /// AVX2 with FMA and F16C.
    Avx2,
    /// AVX-512.
    Avx512,
    /// NEON.
    Neon,
    /// SVE.
    Sve,
    /// SVE2.
    Sve2,
    /// SME2.
    Sme2,
    /// WebAssembly's SIMD128.
    Simd128,
}

impl Isa {
    /// Every level, each architecture's in rising order.
    pub const ALL: &[Self] = &[
        Self::Scalar,
        Self::Avx2,
        Self::Avx512,
        Self::Neon,
        Self::Sve,
        Self::Sve2,
        Self::Sme2,
        Self::Simd128,
    ];

    /// The lower-case name, such as `avx512`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Sve => "sve",
            Self::Sve2 => "sve2",
            Self::Sme2 => "sme2",
            Self::Simd128 => "simd128",
        }
    }

    /// The features without which a CPU is not at this level.
    pub const fn required(self) -> Features {
        match self {
            Self::Scalar => Features::NONE,
            Self::Avx2 => Features::of(&[Feature::Avx2, Feature::Fma, Feature::F16c]),
            Self::Avx512 => Self::Avx2.required().with(Feature::Avx512),
            Self::Neon => Features::of(&[Feature::Neon]),
            Self::Sve => Self::Neon.required().with(Feature::Sve),
            Self::Sve2 => Self::Sve.required().with(Feature::Sve2),
            Self::Sme2 => Self::Neon.required().with(Feature::Sme2),
            Self::Simd128 => Features::of(&[Feature::Simd128]),
        }
    }

    /// The features that stay in use under a cap at this level.
    pub(super) const fn allowed(self) -> Features {
        use Feature as F;
        match self {
            Self::Scalar => Features::NONE,
            Self::Avx2 => self.required().with(F::AvxVnni),
            Self::Avx512 => {
                Self::Avx2.allowed().with(F::Avx512).with(F::Avx512Vnni).with(F::Avx512Bf16)
            }
            Self::Neon => Features::of(&[F::Neon, F::Dotprod, F::Fp16, F::Bf16, F::I8mm]),
            Self::Sve => Self::Neon.allowed().with(F::Sve),
            Self::Sve2 => Self::Sve.allowed().with(F::Sve2),
            Self::Sme2 => Self::Sve2.allowed().with(F::Sme2),
            Self::Simd128 => self.required(),
        }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Isa {
    type Err = UnknownIsa;

    fn from_str(name: &str) -> Result<Self, UnknownIsa> {
        let found = Self::ALL.iter().find(|isa| isa.name().eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| UnknownIsa(name.to_owned()))
    }
}

/// A name, given to `ACL_MAX_ISA` or parsed directly, that is no [`Isa`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownIsa(String);

impl fmt::Display for UnknownIsa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Isa::ALL.iter().map(|isa| isa.name()).collect();
        write!(f, "{:?} is not an instruction set; ACL_MAX_ISA takes {}", self.0, names.join(", "))
    }
}

impl error::Error for UnknownIsa {}
