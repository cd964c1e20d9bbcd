//! Building and running the C and C++ programs, as a user of the installed library would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::install::install;
use super::source;
use crate::emulator::{pinned_qemu, system_libraries};
use crate::process::Run;
use crate::provision::Packages;
use crate::toolchain::Toolchain;

const BUILD_TOOLS: Packages = Packages {
    name: "cmake",
    specs: &["cmake=4.4.4", "make", "pkg-config"],
    by_hand: "sudo apt-get install cmake make pkg-config",
};

const C_EXAMPLE: &str = "examples/run_model.c";
const PROGRAMS: [&str; 4] =
    [C_EXAMPLE, "examples/convolution.cpp", "tests/bad_arguments.c", "tests/sessions.c"];
/// Each program is given it.
const MODEL: &str = "examples/dense.onnx";

/// A folder outside the checkout, with the library under `prefix`.
struct Outside<'a> {
    folder: &'a Path,
    prefix: PathBuf,
}

pub(super) fn test(toolchain: &Toolchain, built: &Path) -> Result<()> {
    ensure!(cfg!(unix), "this needs a Unix host. Elsewhere, build the examples with CMake");
    let folder = tempfile::tempdir()?;
    let outside = Outside { folder: folder.path(), prefix: folder.path().join("moved") };
    let first_prefix = outside.folder.join("installed");
    install(&toolchain.triple, built, &first_prefix)?;
    fs::rename(first_prefix, &outside.prefix)?;
    match &toolchain.cross_gcc {
        Some(gcc) => outside.run_emulated(gcc),
        None => {
            PROGRAMS.into_iter().try_for_each(|program| outside.run_sanitized(program))?;
            outside.run_cmake_project()
        }
    }
}

impl Outside<'_> {
    fn run_sanitized(&self, program: &str) -> Result<()> {
        let (compiler, standard) =
            if program.ends_with(".c") { ("cc", "-std=c99") } else { ("c++", "-std=c++11") };
        let mut compiler = Command::new(compiler);
        compiler.args([standard, "-g", "-fsanitize=address"]);
        Command::new(self.compile(compiler, program)?).arg(source(MODEL)).run()
    }

    fn run_emulated(&self, gcc: &Path) -> Result<()> {
        let program = self.compile(Command::new(gcc), C_EXAMPLE)?;
        let mut qemu = Command::new(pinned_qemu()?);
        qemu.args(["-cpu", "max"]).args(system_libraries(gcc)?);
        qemu.arg(program).arg(source(MODEL)).run()
    }

    /// Links against the shared library, with the flags that pkg-config gives.
    fn compile(&self, mut compiler: Command, program: &str) -> Result<PathBuf> {
        let (lib, executable) = (self.prefix.join("lib"), self.folder.join("program"));
        let mut query = Command::new(tool("pkg-config")?);
        query.env("PKG_CONFIG_PATH", lib.join("pkgconfig")).args(["--cflags", "--libs", "acl"]);
        let flags = query.answer().context("pkg-config does not find acl")?;
        compiler.args(["-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread"]);
        compiler.arg(source(program)).args(flags.split_whitespace());
        compiler.arg(format!("-Wl,-rpath,{}", lib.display())).arg("-o").arg(&executable).run()?;
        Ok(executable)
    }

    /// The examples' project links the shared library and the static one.
    fn run_cmake_project(&self) -> Result<()> {
        let (project, build) = (self.folder.join("project"), self.folder.join("build"));
        fs::create_dir(&project)?;
        for file in fs::read_dir(source("examples"))? {
            let file = file?;
            fs::copy(file.path(), project.join(file.file_name()))?;
        }
        let mut configure = Command::new(tool("cmake")?);
        configure.arg("-S").arg(&project).arg("-B").arg(&build).args(["-G", "Unix Makefiles"]);
        configure.arg(format!("-DCMAKE_MAKE_PROGRAM={}", tool("make")?.display()));
        configure.arg(format!("-DCMAKE_PREFIX_PATH={}", self.prefix.display())).run()?;
        Command::new(tool("cmake")?).arg("--build").arg(&build).run()?;
        let mut ctest = Command::new(tool("ctest")?);
        ctest.current_dir(&build).args(["--output-on-failure", "--no-tests=error"]).run()
    }
}

/// The installed program, or else a provisioned one.
fn tool(name: &str) -> Result<PathBuf> {
    match Command::new(name).arg("--version").answer() {
        Some(_) => Ok(name.into()),
        None => Ok(BUILD_TOOLS.bin()?.join(name)),
    }
}
