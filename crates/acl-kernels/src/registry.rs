//! One table per kernel family, and the choice among its rows.
//!
//! A portable family is one generic body and one declaration:
//!
//! ```text
//! #[inline(always)]
//! unsafe fn scale<V: Vector>(v: V, args: Args) { .. }
//!
//! pub static SCALE: Family<unsafe fn(Args)> = portable_family!("scale_f32", scale(args: Args));
//! ```
//!
//! Rows after a semicolon are appended, and [`scalable_family!`] adds those for SVE. A family whose
//! rows differ in more than the vector type lists them itself, with [`entry_point!`] for each.

use std::fmt;

use crate::cpu::{CpuInfo, Features};

/// One row of a family's table. `F` is an `unsafe fn` pointer, or a struct that holds some.
pub struct Variant<F> {
    /// Unique in its family; it names the instruction set.
    pub name: &'static str,
    /// The features without which `function` must not be called.
    pub requires: Features,
    /// The code.
    pub function: F,
    /// Time per unit of work, relative to the family's other rows. The lowest wins, and of equals
    /// the first.
    pub cost: fn(&CpuInfo) -> f32,
}

/// Interchangeable implementations of one kernel.
pub struct Family<F: 'static> {
    name: &'static str,
    variants: &'static [Variant<F>],
}

impl<F> Family<F> {
    /// A family whose first row runs anywhere.
    pub(crate) const fn new(name: &'static str, variants: &'static [Variant<F>]) -> Self {
        assert!(Features::NONE.includes(variants[0].requires));
        Self { name, variants }
    }

    /// The cheapest variant for `cpu` among those that this machine can really run.
    pub fn select(&self, cpu: &CpuInfo) -> Kernel<F> {
        Kernel(self.cheapest(cpu, Runnable::of(cpu).0))
    }

    /// A quicker [`select`](Self::select), for a family whose rows get ever cheaper.
    #[inline]
    pub(crate) fn widest(&self, Runnable(features): Runnable) -> Kernel<F> {
        let usable = self.variants.iter().rfind(|row| features.includes(row.requires));
        Kernel(usable.unwrap_or(&self.variants[0]))
    }

    /// Every variant that the host runs, for tests and benchmarks.
    pub fn runnable(&self) -> impl Iterator<Item = Kernel<F>> + use<F> {
        let features = CpuInfo::host().features();
        self.variants.iter().filter(move |row| features.includes(row.requires)).map(Kernel)
    }

    fn cheapest(&self, cpu: &CpuInfo, features: Features) -> &'static Variant<F> {
        let usable = self.variants.iter().filter(|row| features.includes(row.requires));
        usable.min_by(|a, b| (a.cost)(cpu).total_cmp(&(b.cost)(cpu))).unwrap_or(&self.variants[0])
    }
}

/// Those features of a CPU that this machine has too.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Runnable(Features);

impl Runnable {
    pub(crate) fn of(cpu: &CpuInfo) -> Self {
        Self(cpu.features().intersection(CpuInfo::hardware().features()))
    }
}

/// A variant whose required features this machine is known to have.
pub struct Kernel<F: 'static>(&'static Variant<F>);

impl<F> Kernel<F> {
    /// The variant's name.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The variant's code, whose instructions this machine has.
    pub(crate) fn function(self) -> &'static F {
        &self.0.function
    }
}

impl<F> Clone for Kernel<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Kernel<F> {}

impl<F> fmt::Debug for Kernel<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The description of one implementation of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VariantInfo {
    /// Its name within the family.
    pub name: &'static str,
    /// The CPU features that it needs.
    pub requires: Features,
}

/// The description of a family of kernels, as [`families`](crate::families) lists them.
pub trait KernelFamily: Sync + sealed::Sealed {
    /// The operation and its element type, such as `softmax_f32`.
    fn name(&self) -> &'static str;

    /// The variants built for this architecture.
    fn variants(&self) -> Vec<VariantInfo>;

    /// The variant that `cpu` would use, whether or not this machine can run it.
    fn choice(&self, cpu: &CpuInfo) -> VariantInfo;
}

mod sealed {
    pub trait Sealed {}
    impl<F> Sealed for super::Family<F> {}
}

impl std::fmt::Debug for dyn KernelFamily {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple(self.name()).field(&self.variants()).finish()
    }
}

impl<F> Variant<F> {
    fn info(&self) -> VariantInfo {
        VariantInfo { name: self.name, requires: self.requires }
    }
}

impl<F: Sync> KernelFamily for Family<F> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn variants(&self) -> Vec<VariantInfo> {
        self.variants.iter().map(Variant::info).collect()
    }

    fn choice(&self, cpu: &CpuInfo) -> VariantInfo {
        self.cheapest(cpu, cpu.features()).info()
    }
}

/// `entry_point!(Avx2, body::<_, 6>(args: Args) -> f32)` is an `unsafe fn(Args) -> f32` that is
/// compiled for that [`Isa`](crate::Isa) and calls `body` with its vector token.
/// `Avx2 + "avxvnni"` enables one more [`Feature`](crate::Feature), by its name.
///
/// Its caller must have the level's required features and keep `body`'s contract. `body` and all
/// that it calls must be `#[inline(always)]`: anything else is compiled without the features.
macro_rules! entry_point {
    (Scalar, $($call:tt)*) => {
        $crate::registry::entry_point!(@ scalar, [], pulp::Scalar, $($call)*)
    };
    (Avx2 $(+ $extension:literal)?, $($call:tt)*) => {
        $crate::registry::entry_point!(
            @ avx2, ["avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt" $($extension)?],
            pulp::x86::V3::new_unchecked(), $($call)*
        )
    };
    (Avx512 $(+ $extension:literal)?, $($call:tt)*) => {
        $crate::registry::entry_point!(
            @ avx512,
            ["avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt" $($extension)?],
            pulp::x86::V4::new_unchecked(), $($call)*
        )
    };
    (Neon $(+ $extension:literal)*, $($call:tt)*) => {
        $crate::registry::entry_point!(
            @ neon, ["neon" $($extension)*], pulp::aarch64::Neon::new_unchecked(), $($call)*
        )
    };
    (Simd128, $($call:tt)*) => {
        $crate::registry::entry_point!(@ simd128, ["simd128"], $crate::vector::Simd128, $($call)*)
    };
    (ScalarHalf, $($call:tt)*) => {
        $crate::registry::entry_point!(@ scalar, [], $crate::vector::ScalarHalf, $($call)*)
    };
    (NeonHalf, $($call:tt)*) => {
        $crate::registry::entry_point!(
            @ neon_fp16, ["neon,fp16"], $crate::vector::NeonHalf::new_unchecked(), $($call)*
        )
    };
    (Sve, $($call:tt)*) => {
        $crate::registry::entry_point!(
            @ sve, [], $crate::assembly::Sve::<false>::new_unchecked(), $($call)*
        )
    };
    (Sve2, $($call:tt)*) => {
        $crate::registry::entry_point!(
            @ sve2, [], $crate::assembly::Sve::<true>::new_unchecked(), $($call)*
        )
    };
    (
        @ $symbol:ident, [$($features:literal)*], $token:expr,
        $($body:ident)::+ $(::<$($generic:tt),*>)? ($($arg:ident: $type:ty),*) $(-> $result:ty)?
    ) => {{
        $(#[target_feature(enable = $features)])*
        unsafe fn $symbol($($arg: $type),*) $(-> $result)? {
            #[allow(unused_unsafe)]
            // SAFETY: the caller has the token's features and keeps the body's contract.
            unsafe { $($body)::+ $(::<$($generic),*>)? ($token, $($arg),*) }
        }
        $symbol
    }};
}

/// The row for one [`Isa`](crate::Isa) of a generic body: `variant!(Avx2, 0.125, body(args: Args))`,
/// where the number is its cost.
macro_rules! variant {
    ($isa:ident, $cost:expr, $($call:tt)*) => {
        $crate::registry::Variant {
            name: $crate::Isa::$isa.name(),
            requires: $crate::Isa::$isa.required(),
            function: $crate::registry::entry_point!($isa, $($call)*),
            cost: |_| $cost,
        }
    };
}

/// A [`Family`] with a row for each vector type, which costs one over its lanes.
macro_rules! portable_family {
    ($name:literal, $body:ident $args:tt $(-> $result:ty)? $(; $($row:tt)*)?) => {
        $crate::registry::Family::new($name, &[
            $crate::registry::variant!(Scalar, 1.0, $body $args $(-> $result)?),
            #[cfg(target_arch = "x86_64")]
            $crate::registry::variant!(Avx2, 1.0 / 8.0, $body $args $(-> $result)?),
            #[cfg(target_arch = "x86_64")]
            $crate::registry::variant!(Avx512, 1.0 / 16.0, $body $args $(-> $result)?),
            #[cfg(target_arch = "aarch64")]
            $crate::registry::variant!(Neon, 1.0 / 4.0, $body $args $(-> $result)?),
            #[cfg(target_arch = "wasm32")]
            $crate::registry::variant!(Simd128, 1.0 / 4.0, $body $args $(-> $result)?),
            $($($row)*)?
        ])
    };
}

/// A [`portable_family!`] with more rows for the listed levels of SVE. Its body is generic over
/// the traits of whole loops, such as `ZipLoops`, since SVE is no `Vector`.
macro_rules! scalable_family {
    ($name:literal, [$($isa:ident),+], $body:ident $args:tt $(-> $result:ty)? $(; $($row:tt)*)?) => {
        $crate::registry::scalable_family!(
            @ $name, [$($isa)+], ($body $args $(-> $result)?), [$($($row)*)?], $body $args $(-> $result)?
        )
    };
    (@ $name:literal, [$($isa:ident)+], $grouped:tt, [$($row:tt)*], $($call:tt)*) => {
        $crate::registry::portable_family!($name, $($call)*; $(
            #[cfg(target_arch = "aarch64")]
            $crate::assembly::sve_variant!($isa, $grouped),
        )+ $($row)*)
    };
}

/// A [`Family`] with a row for each vector of half precision.
macro_rules! half_family {
    ($name:literal, $($call:tt)*) => {
        $crate::registry::Family::new($name, &[
            $crate::registry::Variant {
                name: "scalar",
                requires: $crate::Features::NONE,
                function: $crate::registry::entry_point!(ScalarHalf, $($call)*),
                cost: |_| 1.0,
            },
            #[cfg(target_arch = "aarch64")]
            $crate::registry::Variant {
                name: "neon-fp16",
                requires: $crate::Isa::Neon.required().with($crate::Feature::Fp16),
                function: $crate::registry::entry_point!(NeonHalf, $($call)*),
                cost: |_| 1.0 / 8.0,
            },
        ])
    };
}

pub(crate) use {entry_point, half_family, portable_family, scalable_family, variant};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Isa, vector::Vector};

    #[inline(always)]
    fn lanes<V: Vector>(_: V) -> usize {
        V::LANES
    }

    /// No machine has both AVX2 and SVE.
    const IMPOSSIBLE: Features = Isa::Avx2.required().with(crate::Feature::Sve);

    static LANES: Family<unsafe fn() -> usize> = portable_family!("lanes", lanes() -> usize;
        Variant { name: "impossible", requires: IMPOSSIBLE, function: || 0, cost: |_| 0.0 },
    );

    #[test]
    fn the_widest_runnable_variant_is_selected() {
        // SAFETY: a `Kernel` has its features, and `lanes` asks for nothing else.
        let run = |kernel: Kernel<unsafe fn() -> usize>| unsafe { kernel.function()() };
        assert_eq!(Some(run(LANES.select(CpuInfo::host()))), LANES.runnable().map(run).max());
        assert_eq!(run(LANES.select(&CpuInfo::host().clone().capped(Isa::Scalar))), 1);
    }

    #[test]
    fn a_made_up_cpu_is_described_but_not_trusted() {
        let cpu = CpuInfo::new("chimera", IMPOSSIBLE);
        assert_eq!(LANES.choice(&cpu).name, "impossible");
        assert_ne!(LANES.select(&cpu).name(), "impossible");
    }
}
