//! `cargo xtask package`.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::paths;
use crate::process::Run;

const LIBRARIES: [&str; 5] = ["acl-core", "acl-kernels", "acl-runtime", "acl-graph", "acl-onnx"];

const MAX_GEMM_BYTES: u64 = 1_500_000;

const GEMM_PROGRAM: &str = r#"
use acl_runtime::ops::{Gemm, GemmOptions};
use acl_runtime::{Context, Result, Tensor, TensorView};

fn main() -> Result<()> {
    let (ctx, options) = (Context::default(), GemmOptions::default());
    let a = std::hint::black_box(TensorView::new(&[1.0f32, 2.0, 3.0, 4.0], [2, 2])?);
    let mut dst = Tensor::zeros(Gemm::validate(a.info(), a.info(), None, &options)?)?;
    Gemm::new(&ctx, a.info(), a.clone(), None, &options)?.run(&ctx, a, None, dst.view_mut())?;
    assert_eq!(dst.as_slice::<f32>()?, [7.0, 10.0, 15.0, 22.0]);
    Ok(())
}
"#;

/// Package the crates, and use the last commit from outside the checkout as a user would
#[derive(clap::Args)]
pub struct Package {}

impl Package {
    pub fn run(self) -> Result<()> {
        let outside = tempfile::tempdir()?;
        let (folder, url) = (outside.path(), file_url(paths::workspace()));
        let cargo = |command: &str| {
            let mut cargo = Command::new("cargo");
            cargo.arg(command).current_dir(folder).env("CARGO_TARGET_DIR", folder.join("target"));
            cargo
        };

        write_program(folder, &url, "acl-runtime", GEMM_PROGRAM)?;
        cargo("fetch").run()?;
        let start = Instant::now();
        cargo("build").arg("--release").run()?;
        let seconds = start.elapsed().as_secs();
        let program = folder.join(format!("target/release/user{EXE_SUFFIX}"));
        Command::new(&program).run()?;
        let bytes = fs::metadata(&program)?.len();
        println!("A stripped program that uses Gemm has {bytes} bytes, and builds in {seconds} s");
        ensure!(bytes < MAX_GEMM_BYTES, "it must have fewer than {MAX_GEMM_BYTES} bytes");

        for library in LIBRARIES {
            let name = library.replace('-', "_");
            write_program(folder, &url, library, &format!("use {name} as _;\nfn main() {{}}"))?;
            cargo("check").run()?;
            cargo("check").arg(format!("--features={library}/ndarray")).run()?;
        }

        cargo("install").args(["--git", &url, "acl-cli", "--root"]).arg(folder).run()?;
        Command::new(folder.join("bin/acl")).args(["bench", "resnet18", "--runs=1"]).run()?;

        cargo("package").current_dir(paths::workspace()).arg("--workspace").run()
    }
}

fn file_url(folder: &Path) -> String {
    format!("file:///{}", folder.to_string_lossy().replace('\\', "/").trim_start_matches('/'))
}

/// Makes `folder` a package with one dependency, and otherwise Cargo's defaults.
fn write_program(folder: &Path, url: &str, library: &str, source: &str) -> Result<()> {
    let manifest = format!(
        "package = {{ name = 'user', edition = '2024' }}\n\
         dependencies.{library}.git = {url:?}\n\
         profile.release.strip = true\n"
    );
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    Ok(fs::write(folder.join("src/main.rs"), source)?)
}
