//! `cargo xtask blas`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::provision::Packages;
use crate::{bench, paths};

const OPENBLAS: Packages = Packages {
    name: "openblas",
    specs: &["openblas=0.3.34"],
    by_hand: "cargo run --release -p acl-benches --features blas --bin blas -- LIBRARY SIZE...",
};

/// Time `GemmKernel` alternately with OpenBLAS and the gemm and matrixmultiply crates
#[derive(clap::Args)]
pub struct Blas {
    /// The sides of the square matrices
    #[arg(default_values_t = [8, 16, 32, 64, 100, 128, 256, 512, 1024, 2048])]
    sizes: Vec<u16>,
}

impl Blas {
    pub fn run(self) -> Result<()> {
        let folder = OPENBLAS.bin()?.with_file_name("lib");
        let program = bench::build(paths::workspace(), &paths::target(), "blas", "blas")?;
        let mut race = Command::new(program);
        race.arg(folder.join(format!("{DLL_PREFIX}openblas{DLL_SUFFIX}")));
        race.args(self.sizes.iter().map(u16::to_string)).env("OPENBLAS_NUM_THREADS", "1");
        // It takes its AVX2 kernels on a processor that it does not know.
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512vl") {
            race.env("OPENBLAS_CORETYPE", "SkylakeX");
        }
        race.run()
    }
}
