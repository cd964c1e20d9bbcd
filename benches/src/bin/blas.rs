//! The program of `cargo xtask blas`: `GemmKernel` on plain slices, alternately with OpenBLAS and
//! the `gemm` and `matrixmultiply` crates, on one thread.

#![allow(unsafe_code, reason = "all three peers take raw pointers")]

use std::ffi::c_int;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Duration;

use acl_benches::{median, time_ms};
use acl_kernels::{GemmKernel, Matrix, MatrixMut};
use acl_runtime::{Element, Tensor, TensorInfo};
use anyhow::{Result, ensure};
use clap::Parser;
use libloading::Library;

/// Time square products in f32 and f64, and print a table of GFLOP/s
#[derive(Parser)]
struct Options {
    /// OpenBLAS's shared library
    openblas: PathBuf,
    #[arg(required = true)]
    sizes: Vec<usize>,
}

type Multiply<T> =
    fn(&GemmKernel, Matrix<'_, T>, Matrix<'_, T>, MatrixMut<'_, T>) -> acl_kernels::Result<()>;

const TURNS: usize = 7;
const TURN: Duration = Duration::from_millis(20);

type Cblas<T> = unsafe extern "C" fn(
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    T,
    *const T,
    c_int,
    *const T,
    c_int,
    T,
    *mut T,
    c_int,
);
type MatrixMultiply<T> = unsafe fn(
    usize,
    usize,
    usize,
    T,
    *const T,
    isize,
    isize,
    *const T,
    isize,
    isize,
    T,
    *mut T,
    isize,
    isize,
);

/// Each library's product for one type.
struct Products<T> {
    ours: Multiply<T>,
    openblas: Cblas<T>,
    matrixmultiply: MatrixMultiply<T>,
}

/// Prints the row of the table for `n` cubed.
fn race<T: Element + From<i8> + PartialEq>(products: &Products<T>, n: usize) -> Result<()> {
    const ROW_MAJOR: c_int = 101;
    const AS_IT_IS: c_int = 111;
    // Small whole numbers have exact sums in any order.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut tensors = [(); 3].map(|()| Tensor::zeros(TensorInfo::new([n, n], T::DATA_TYPE)?));
    let [Ok(a), Ok(b), Ok(c)] = &mut tensors else { anyhow::bail!("{n} cubed does not fit") };
    let [a, b, c]: [&mut [T]; 3] = [a.as_mut_slice()?, b.as_mut_slice()?, c.as_mut_slice()?];
    a.iter_mut().chain(&mut *b).for_each(|x| *x = rng.i8(-4..=4).into());

    let (kernel, [zero, one]) = (GemmKernel::default(), [0, 1].map(T::from));
    let (size, stride) = (c_int::try_from(n)?, n as isize);
    let multiply = |library: usize, c: &mut [T]| {
        let (lhs, rhs, dst) = (black_box(a.as_ptr()), b.as_ptr(), c.as_mut_ptr());
        // SAFETY: each matrix has `n` rows of `n` elements.
        unsafe {
            match library {
                0 => (|| {
                    let (a, b) = (Matrix::new(a, n, n)?, Matrix::new(b, n, n)?);
                    (products.ours)(&kernel, a, b, MatrixMut::new(c, n, n)?)
                })()
                .expect("the sizes agree"),
                1 => (products.openblas)(
                    ROW_MAJOR, AS_IT_IS, AS_IT_IS, size, size, size, one, lhs, size, rhs, size,
                    zero, dst, size,
                ),
                2 => gemm::gemm(
                    n,
                    n,
                    n,
                    dst,
                    1,
                    stride,
                    false,
                    lhs,
                    1,
                    stride,
                    rhs,
                    1,
                    stride,
                    zero,
                    one,
                    false,
                    false,
                    false,
                    gemm::Parallelism::None,
                ),
                _ => (products.matrixmultiply)(
                    n, n, n, one, lhs, stride, 1, rhs, stride, 1, zero, dst, stride, 1,
                ),
            }
        }
    };

    multiply(0, c);
    let (ours, mut times) = (c.to_vec(), [const { Vec::new() }; 4]);
    for (library, _) in (0..times.len()).cycle().zip(0..TURNS * times.len()) {
        c.fill(one);
        times[library].push(time_ms(TURN, || multiply(library, c)));
        ensure!(*c == ours, "the libraries disagree about {n} cubed in {}", T::DATA_TYPE);
    }
    let ratio = |peer: &Vec<f64>| median(peer.iter().zip(&times[0]).map(|(a, b)| a / b).collect());
    let ratio = times[1..].iter().map(ratio).fold(f64::INFINITY, f64::min);
    let rates = times.map(|ms| format!("{:.0}", 2.0 * (n as f64).powi(3) / median(ms) / 1e6));
    println!("| {} | {n} | {} | {ratio:.2} |", T::DATA_TYPE, rates.join(" | "));
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    // SAFETY: the library is OpenBLAS, whose functions have these types.
    let (library, single, double) = unsafe {
        let library = Library::new(&options.openblas)?;
        let (single, double) = (*library.get("cblas_sgemm")?, *library.get("cblas_dgemm")?);
        (library, single, double)
    };
    let single = Products {
        ours: GemmKernel::multiply,
        openblas: single,
        matrixmultiply: matrixmultiply::sgemm,
    };
    let double = Products {
        ours: GemmKernel::multiply_f64,
        openblas: double,
        matrixmultiply: matrixmultiply::dgemm,
    };

    println!("| Type | Size | acl | OpenBLAS | `gemm` | `matrixmultiply` | Ratio |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    options.sizes.iter().try_for_each(|&n| race(&single, n))?;
    options.sizes.iter().try_for_each(|&n| race(&double, n))?;
    Ok(library.close()?)
}
