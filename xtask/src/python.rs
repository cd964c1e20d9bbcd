//! The pinned Python environments that run the scripts in `xtask/python`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::paths;
use crate::process::Run;
use crate::provision::{DOWNLOAD_LIMIT, Packages, cached};

/// What both environments need to make, run and compare ONNX models.
const ONNX: &[&str] = &["onnx==1.24.0", "onnxruntime==1.32.0", "safetensors==0.8.0"];
const LINTERS: &[&str] = &["ruff==0.17.8", "mypy==2.5.0"];
/// What builds and tests the Python package.
const WHEEL_TOOLS: &[&str] = &["maturin==1.17.3", "pytest==9.2.0", "ml_dtypes==0.7.0"];
/// Applications of ONNX Runtime, which the package must serve unchanged.
const CLIENTS: &[&str] =
    &["piper-tts==1.8.0", "fastembed==0.10.1", "faster-whisper==1.2.1", "magika==1.0.3"];
const EXPORTERS: &[&str] = &["onnxscript==0.7.2"];
/// Installed without their dependencies, which keeps out OpenVINO's telemetry.
const PEERS: &[&str] = &["openvino==2026.5.1", "ncnn==1.0.20261020", "pnnx==20261020"];
/// It needs an older transformers than the other exporters.
const OPTIMUM: &[&str] = &[
    "optimum==2.1.0",
    "optimum-onnx==0.1.0",
    "transformers==4.57.6",
    "tokenizers==0.22.2",
    "huggingface_hub==0.36.2",
];
const GENAI: &[&str] = &["onnxruntime-genai==0.18.0"];
const LLAMA_CPP: &[&str] = &["llama-cpp-python==0.3.38", "gguf==0.19.0"];
/// The last series that supports Python 3.11, which Debian 12 has.
const NUMPY: &[&str] = &["numpy==2.4.*"];

const TORCH: Packages = Packages {
    name: "python-torch",
    specs: &[
        "python=3.12",
        "pip",
        "numpy=2.5.4",
        "pytorch-cpu=2.13.0",
        "torchvision=0.28.0",
        "timm=1.0.27",
        "transformers=5.17.0",
    ],
    by_hand: "export the models on a machine that has it, and copy the cache's `models` folder",
};

/// What the peers run on under emulation. OpenVINO needs a recent C library.
const PYTHON_AARCH64: Packages = Packages {
    name: "python-aarch64",
    specs: &[
        "--platform=linux-aarch64",
        "python=3.12",
        "libgomp",
        "libstdcxx",
        "sysroot_linux-aarch64=2.39",
    ],
    by_hand: "pass --no-peers",
};

const INTERPRETER: &str = "bin/python";

/// A Python environment in the cache.
pub struct Python {
    folder: PathBuf,
}

impl Python {
    /// ONNX, ONNX Runtime and the linters, on top of the machine's `python3` (3.11 or newer).
    pub fn light() -> Result<Self> {
        Self::on_machines("python-light", &[ONNX, NUMPY, LINTERS].concat())
    }

    /// The same, with what builds and tests the Python package.
    pub fn bindings() -> Result<Self> {
        Self::on_machines("python-bindings", &[ONNX, NUMPY, LINTERS, WHEEL_TOOLS].concat())
    }

    /// ONNX Runtime, and applications of it.
    pub fn clients() -> Result<Self> {
        Self::on_machines("python-clients", &[ONNX, NUMPY, CLIENTS].concat())
    }

    fn on_machines(name: &str, requirements: &[&str]) -> Result<Self> {
        let folder = cached(name, &requirements.join(" "), |folder| {
            Command::new("python3").args(["-m", "venv"]).arg(folder).run()?;
            pip_install(folder, requirements)
        })?;
        Ok(Self { folder })
    }

    /// PyTorch and its model libraries, ONNX, and the engines that acl is compared with.
    pub fn heavy() -> Result<Self> {
        let folder = cached(TORCH.name, &heavy_recipe(), |folder| {
            TORCH.install(folder)?;
            pip_install(folder, &[ONNX, EXPORTERS].concat())?;
            pip_install(folder, &[&["--no-deps"], PEERS].concat())
        })?;
        Ok(Self { folder })
    }

    /// The heavy environment, with optimum's exporter.
    pub fn optimum() -> Result<Self> {
        Self::on_heavy("python-optimum", OPTIMUM)
    }

    /// The heavy environment, with onnxruntime-genai, which is an exporter and a peer.
    pub fn genai() -> Result<Self> {
        Self::on_heavy("python-genai", GENAI)
    }

    /// The heavy environment, with llama.cpp. Its build is for the processor that compiles it.
    pub fn llama_cpp() -> Result<Self> {
        Self::on_heavy("python-llama", LLAMA_CPP)
    }

    fn on_heavy(name: &str, requirements: &[&str]) -> Result<Self> {
        let base = Self::heavy()?;
        let recipe = format!("{} {}", heavy_recipe(), requirements.join(" "));
        let folder = cached(name, &recipe, |folder| {
            base.module("venv").arg("--system-site-packages").arg(folder).run()?;
            pip_install(folder, &[&["--no-warn-conflicts"], requirements].concat())
        })?;
        Ok(Self { folder })
    }

    /// The interpreter, for a script of another environment to start.
    pub fn interpreter(&self) -> PathBuf {
        self.folder.join(INTERPRETER)
    }

    /// The folder of an aarch64 Python with the peers' own aarch64 builds, which this one installs.
    pub fn provide_arm_peers(&self) -> Result<PathBuf> {
        let mut wheels = [ONNX, NUMPY, PEERS, &["ml_dtypes"]].concat();
        wheels.retain(|wheel| !wheel.starts_with("onnx==") && !wheel.starts_with("pnnx"));
        cached(PYTHON_AARCH64.name, &[PYTHON_AARCH64.specs, &wheels].concat().join(" "), |folder| {
            PYTHON_AARCH64.install(folder)?;
            let target = format!("--target={}/lib/python3.12/site-packages", folder.display());
            let platforms = ["2014", "_2_24", "_2_27", "_2_28", "_2_35"]
                .map(|libc| format!("--platform=manylinux{libc}_aarch64"));
            let foreign = ["--no-deps", "--only-binary=:all:", "--python-version=3.12", &target];
            let platforms = platforms.each_ref().map(String::as_str);
            pip_install(&self.folder, &[&foreign[..], &platforms, &wheels].concat())
        })
    }

    /// Installs a wheel alone into `target`. Checkouts share the environment, so it stays as it is.
    pub fn install_into(&self, target: &Path, wheel: &Path) -> Result<()> {
        let (target, wheel) = (target.to_string_lossy(), wheel.to_string_lossy());
        pip_install(&self.folder, &["--no-deps", "--no-index", "--target", &target, &wheel])
    }

    /// `python -m NAME`, for an installed tool or one of the scripts.
    pub fn module(&self, name: &str) -> Command {
        let mut python = module(&self.folder, name);
        python.current_dir(paths::workspace().join("xtask/python"));
        python
    }
}

fn heavy_recipe() -> String {
    [TORCH.specs, ONNX, EXPORTERS, PEERS].concat().join(" ")
}

fn module(environment: &Path, name: &str) -> Command {
    let mut python = Command::new(environment.join(INTERPRETER));
    python.args(["-m", name]);
    python
}

fn pip_install(environment: &Path, arguments: &[&str]) -> Result<()> {
    module(environment, "pip")
        .args(["install", "--quiet", "--no-compile", "--no-input"])
        .args(arguments)
        // Only llama.cpp is built from source, and a portable build of it is no fair peer.
        .env("CMAKE_ARGS", "-DGGML_NATIVE=ON")
        .run_within(DOWNLOAD_LIMIT)
}
