//! Each kind of bad file gets a message that names the cause and exit status 1, within 4 GB.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use tempfile::TempDir;

use crate::onnx::{external, floats, list, model, node, zeros};
use crate::{ACL, outcome};

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
const OLD_OUTPUTS: &[u8] = b"the outputs of an earlier run";

/// The files of one run, in a folder inside another. At first they are good ones.
struct Fixture(TempDir);

impl Fixture {
    fn of(model: &[u8]) -> Self {
        let run = Self(tempfile::tempdir().unwrap());
        fs::create_dir(run.path("")).unwrap();
        let x = TensorView::new(Dtype::F32, vec![1, 1, 2], &[0; 8]).unwrap();
        run.with("in.safetensors", &safetensors::serialize([("x", x)], None).unwrap())
            .with("out.safetensors", OLD_OUTPUTS)
            .with("model.onnx", model)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("model").join(name)
    }

    fn with(self, name: &str, bytes: &[u8]) -> Self {
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    fn outcome(&self, inputs: &str) -> Result<String, String> {
        let mut command = Command::new(ACL);
        // Other systems do not enforce the cap.
        if cfg!(target_os = "linux") {
            command = Command::new("sh");
            command.args(["-c", r#"ulimit -v 4000000 && exec "$0" "$@""#, ACL]);
        }
        let arguments = format!("run model.onnx --threads 1 --outputs out.safetensors {inputs}");
        outcome(command, &self.path(""), &arguments)
    }

    #[track_caller]
    fn fails_on(&self, inputs: &str, cause: &str) {
        let files = || fs::read_dir(self.path("")).unwrap().count();
        let (before, message) = (files(), self.outcome(inputs).unwrap_err());
        assert!(message.contains(cause), "{message}");
        assert_eq!(fs::read(self.path("out.safetensors")).unwrap(), OLD_OUTPUTS);
        assert_eq!(files(), before);
    }

    #[track_caller]
    fn fails(&self, cause: &str) {
        self.fails_on("--inputs in.safetensors", cause);
    }
}

fn adding(weights: crate::onnx::Message) -> Vec<u8> {
    model(&[node("Add", &["x", "w"], "y")], &[weights])
}

/// Applies an operator to `x` and a list.
fn applying(operator: &str, items: &[i64]) -> Vec<u8> {
    model(&[node(operator, &["x", "list"], "y")], &[list("list", items)])
}

#[test]
fn good_files_replace_the_old_outputs() {
    let run = Fixture::of(&adding(external("w", &[], "data"))).with("data", &2f32.to_le_bytes());
    assert_eq!(run.outcome("--inputs in.safetensors").unwrap(), "y: f32[1, 1, 2]\n");
    let file = fs::read(run.path("out.safetensors")).unwrap();
    let y = SafeTensors::deserialize(&file).unwrap().tensor("y").unwrap();
    assert_eq!(y.data(), 2f32.to_le_bytes().repeat(2));
}

#[test]
fn a_model_that_is_empty_cut_or_a_pointer() {
    let whole = adding(zeros("w", &[2]));
    Fixture::of(b"").fails("model.onnx: the file is empty");
    Fixture::of(&whole[..whole.len() - 3]).fails("cut short");
    Fixture::of(LFS_POINTER).fails("Git LFS pointer");
}

#[test]
fn inputs_that_are_empty_cut_or_a_pointer() {
    let run = || Fixture::of(&adding(zeros("w", &[2])));
    for (flag, name, cut, cause) in [
        ("--inputs ", "in.safetensors", &b"\x40\0\0\0\0\0\0\0{"[..], "not a whole safetensors"),
        ("--inputs ", "in.npz", b"PK\x03\x04", "not a whole .npz"),
        ("--input x=", "in.npy", b"\x93NUMPY\x01\x00\x76\x00{", "no valid .npy header"),
    ] {
        for (bytes, cause) in [(cut, cause), (b"", "is empty"), (LFS_POINTER, "Git LFS pointer")] {
            run().with(name, bytes).fails_on(&format!("{flag}{name}"), cause);
        }
    }
}

#[test]
fn float64_for_a_float32_input() {
    let x = TensorView::new(Dtype::F64, vec![2], &[0; 16]).unwrap();
    Fixture::of(&adding(zeros("w", &[2])))
        .with("in.safetensors", &safetensors::serialize([("x", x)], None).unwrap())
        .fails("input \"x\" is float64, but the model wants float32");
}

#[test]
fn a_cycle() {
    let nodes = [node("Add", &["x", "y"], "t"), node("Relu", &["t"], "y")];
    Fixture::of(&model(&nodes, &[])).fails("the graph has a cycle");
}

#[test]
fn weights_shorter_than_their_shape() {
    Fixture::of(&adding(floats("w", &[2]).with(9, [0; 4])))
        .fails("f32[2] needs 8 bytes, but has 4");
    Fixture::of(&adding(floats("w", &[1 << 40]))).fails("needs 1099511627776 elements, but has 0");
    Fixture::of(&adding(external("w", &[2], "data"))).with("data", &[0; 7]).fails("too few for 8");
}

#[test]
fn external_data_that_is_missing_or_outside_the_folder() {
    let run = |location: &str| {
        Fixture::of(&adding(external("w", &[2], location))).with("../data", &[0; 8])
    };
    run("absent").fails("initializer \"w\": external data \"absent\"");
    run("../data").fails("outside the model's folder");
    let other = run("data");
    run(other.path("../data").to_str().unwrap()).fails("outside the model's folder");
    #[cfg(unix)]
    for (location, link, target) in [("data", "data", "../data"), ("up/data", "up", "..")] {
        let run = run(location);
        std::os::unix::fs::symlink(target, run.path(link)).unwrap();
        run.fails("outside the model's folder");
    }
}

#[test]
fn a_zero_stride() {
    let conv = node("Conv", &["x", "w"], "y").attribute("strides", &[0]);
    Fixture::of(&model(&[conv], &[zeros("w", &[1, 1, 1])])).fails("strides");
    let pool = node("MaxPool", &["x"], "y").attribute("kernel_shape", &[1]);
    Fixture::of(&model(&[pool.attribute("strides", &[0])], &[])).fails("strides");
    let slice = node("Slice", &["x", "zero", "zero", "zero", "zero"], "y");
    Fixture::of(&model(&[slice], &[list("zero", &[0])])).fails("step cannot be zero");
}

#[test]
fn an_index_out_of_range() {
    Fixture::of(&applying("Gather", &[0, 5])).fails("index 5 is out of range");
    Fixture::of(&applying("Gather", &[i64::MIN])).fails("out of range");
    Fixture::of(&applying("Unsqueeze", &[9])).fails("axis 9");
}

#[test]
fn a_shape_that_overflows() {
    Fixture::of(&adding(floats("w", &[1 << 32, 1 << 32]))).fails("too many elements");
    Fixture::of(&adding(floats("w", &[-1]))).fails("negative size");
    Fixture::of(&applying("Expand", &[1 << 32, 1 << 32, 2])).fails("too many elements");
    Fixture::of(&applying("Tile", &[1, 1, i64::MAX])).fails("too many elements");
    Fixture::of(&applying("Expand", &[1; 9])).fails("rank 9 is above the limit of 8");
}

#[cfg(target_os = "linux")]
#[test]
fn a_shape_that_exceeds_memory() {
    Fixture::of(&applying("Expand", &[1 << 30, 1, 2])).fails("out of memory");
    let nodes = [node("Tile", &["x", "repeats"], "t"), node("ReduceSum", &["t"], "y")];
    Fixture::of(&model(&nodes, &[list("repeats", &[1, 1 << 30, 1])])).fails("out of memory");

    // Files of 8 GiB that are one hole, and so take no room on the disk.
    let run = Fixture::of(&adding(external("w", &[1 << 31], "data")));
    File::create(run.path("data")).unwrap().set_len(1 << 33).unwrap();
    run.fails("out of memory");
    let run = Fixture::of(&adding(zeros("w", &[2])));
    File::options().write(true).open(run.path("in.safetensors")).unwrap().set_len(1 << 33).unwrap();
    run.fails("out of memory");
}

#[cfg(target_os = "linux")]
#[test]
fn a_graph_whose_plan_exceeds_memory() {
    let concat = node("Concat", &vec!["x"; 1_400_000], "y").attribute("axis", &[]);
    Fixture::of(&model(&[concat], &[])).fails("1400001 inputs and outputs: out of memory");
}

#[test]
fn twenty_million_nodes() {
    let nodes = crate::onnx::Message::default().with(1, []).0.repeat(20_000_000);
    Fixture::of(&crate::onnx::Message::default().with(7, nodes).0).fails("over 1000000 nodes");
}
