//! The tables of product kernels: one for each type of element.

use acl_core::{DataType, bf16, f16};
use pulp::Scalar;

#[cfg(target_arch = "aarch64")]
use super::arm as native;
use super::tile::{Arithmetic, Floats, PanelJob};
#[cfg(target_arch = "x86_64")]
use super::x86 as native;
use crate::Isa;
use crate::cpu::CpuInfo;
use crate::registry::Family;

/// The columns that a kernel takes at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PanelShape {
    /// The elements in a vector.
    pub lanes: usize,
    /// The most vectors in a panel.
    pub vectors: usize,
}

/// How a kernel wants the words of its panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "aarch64"), allow(dead_code))]
pub enum Order {
    /// A word for each column.
    Plain,
    /// In each vector, the first halves of its words and then the second halves.
    Deinterleaved,
    /// Two rows together: each column's two words are neighbours. Of every four columns, the
    /// first two take the place of the first row.
    Paired,
}

/// A row of a table.
pub struct PanelKernel {
    pub(crate) run: unsafe fn(&PanelJob),
    /// The elements of the left-hand side. Those on the right are the same, but signed.
    pub(crate) element: DataType,
    pub(crate) order: Order,
    /// Whether it applies a job's requantisation, if its sums are integers.
    pub(crate) requantizes: bool,
    /// A function, because the length of a scalable vector is known only at run time.
    pub(crate) shape: fn() -> PanelShape,
    /// Multiply-adds in a cycle on a typical core, for weighing arithmetic against memory.
    pub(crate) rate: fn(&CpuInfo) -> f32,
}

/// A row for the generic tile. The cost is the inverse of the rate.
macro_rules! tiled {
    (
        $name:expr, $requires:expr, $entry:ident, $arithmetic:ident of $element:ident,
        [$lanes:literal lanes, $vectors:literal vectors, $sums:literal sums], rate: $rate:literal
    ) => {
        $crate::registry::Variant {
            name: $name,
            requires: $requires,
            function: PanelKernel {
                run: $crate::registry::entry_point!(
                    $entry, super::tile::panel::<_, $arithmetic, $vectors, $sums>(job: &PanelJob)
                ),
                element: acl_core::DataType::$element,
                order: Order::Plain,
                requantizes: true,
                shape: || PanelShape { lanes: $lanes, vectors: $vectors },
                rate: |_| $rate,
            },
            cost: |_| 1.0 / $rate,
        }
    };
}

#[cfg(target_arch = "x86_64")]
pub(super) use tiled;

/// The first row of a table, and then those of this architecture.
macro_rules! table {
    ($name:literal, $arithmetic:ident of $element:ident, $sums:literal sums, $rate:literal; $($arch:literal: $($row:ident)+;)+) => {
        Family::new($name, &[
            tiled!(
                Isa::Scalar.name(), Isa::Scalar.required(), Scalar, $arithmetic of $element,
                [1 lanes, 4 vectors, $sums sums], rate: $rate
            ),
            $($(#[cfg(target_arch = $arch)] native::$row,)+)+
        ])
    };
}

pub(crate) static GEMM: Family<PanelKernel> = table!("gemm_f32", Floats of F32, 12 sums, 2.0;
    "x86_64": AVX2 AVX512;
    "aarch64": NEON SVE SME2;
);

pub(crate) static GEMM_I8: Family<PanelKernel> = table!("gemm_i8", Bytes of U8, 8 sums, 1.0;
    "x86_64": AVX2_I16 AVX_VNNI AVX512_I16 AVX512_VNNI;
    "aarch64": NEON_I16 NEON_DOT NEON_I8MM SVE_DOT SVE_I8MM SME2_I8;
);

/// Where the `f32` table has a faster row than this or the next, operators use that instead.
pub(crate) static GEMM_BF16: Family<PanelKernel> = table!("gemm_bf16", Brains of Bf16, 4 sums, 1.0;
    "x86_64": AVX512_BF16;
    "aarch64": NEON_BF16 SVE_BF16 SME2_BF16;
);

/// Arm's rows keep their sums in f16 along each block of the depth.
pub(crate) static GEMM_F16: Family<PanelKernel> = table!("gemm_f16", Halves of F16, 4 sums, 0.5;
    "aarch64": NEON_F16 SVE_F16;
);

/// Four unsigned bytes times four signed ones.
struct Bytes;

impl Arithmetic<Scalar> for Bytes {
    const REQUANTIZES: bool = true;

    #[inline(always)]
    unsafe fn multiply_add(_: Scalar, a: f32, b: f32, sum: f32) -> f32 {
        let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
        let dot: i32 = pairs.map(|(a, b)| i32::from(a) * i32::from(b as i8)).sum();
        f32::from_bits(sum.to_bits().wrapping_add_signed(dot))
    }
}

macro_rules! float_pairs {
    ($($name:ident: $type:ty),+) => {$(
        struct $name;

        impl Arithmetic<Scalar> for $name {
            inlined! {
                unsafe fn multiply_add(_: Scalar, a: f32, b: f32, sum: f32) -> f32 {
                    let [a, b] = [a, b].map(|word| bytemuck::cast::<_, [$type; 2]>(word).map(f32::from));
                    sum + a[0] * b[0] + a[1] * b[1]
                }

                fn add(_: Scalar, a: f32, b: f32) -> f32 {
                    a + b
                }
            }
        }
    )+};
}

float_pairs!(Brains: bf16, Halves: f16);
