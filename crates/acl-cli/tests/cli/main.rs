//! The subcommands, run as a user would.

mod bad_input;
#[cfg(unix)]
mod downloads;
#[cfg(unix)]
mod files;
mod generate;
mod inspect;
mod onnx;

use std::fs;
use std::path::Path;
use std::process::Command;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;

const ACL: &str = env!("CARGO_BIN_EXE_acl");

/// What it prints, or else the message with which it exits with status 1.
fn acl(folder: &Path, arguments: &str) -> Result<String, String> {
    outcome(Command::new(ACL), folder, arguments)
}

fn outcome(mut command: Command, folder: &Path, arguments: &str) -> Result<String, String> {
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    match output.status.code() {
        Some(0) => Ok(out),
        Some(1) => Err(error),
        status => panic!("exit status {status:?}: {error}"),
    }
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn info_names_a_kernel_for_every_family() {
    let info = json(&acl(Path::new("."), "info --json").unwrap());
    for family in acl_kernels::families() {
        assert!(info["kernels"][family.name()].is_string());
    }
}

#[test]
fn bench_profiles_and_traces_the_steps_that_inspect_shows() {
    let folder = tempfile::tempdir().unwrap();
    let model = "resnet18 --dim height=64 --dim width=64";
    let bench = format!("bench {model} --runs 2 --threads 1 --profile --json --trace trace.json");
    let report = json(&acl(folder.path(), &bench).unwrap());
    let trace = json(&fs::read_to_string(folder.path().join("trace.json")).unwrap());
    // Twenty convolutions, two poolings and the classifier.
    for steps in [&report["steps"], &trace["traceEvents"]] {
        assert_eq!(steps.as_array().unwrap().len(), 23);
    }
    assert!(report["median_ms"].is_number() && report["share_of_peak"].is_number());
    let plan = acl(folder.path(), &format!("inspect {model}")).unwrap();
    assert!(plan.contains("logits: f32[1, 1000]") && plan.contains("23 steps"), "{plan}");
    assert!(acl(folder.path(), "bench resnet18 --dim depth=1").unwrap_err().contains("height"));
}

#[test]
fn a_failed_run_says_what_the_model_wants_and_keeps_the_old_outputs() {
    let folder = tempfile::tempdir().unwrap();
    let run = |shape: [usize; 4]| {
        let zeros = vec![0; 4 * shape.iter().product::<usize>()];
        let tensors = [("input", TensorView::new(Dtype::F32, shape.into(), &zeros).unwrap())];
        safetensors::serialize_to_file(tensors, None, &folder.path().join("in.safetensors"))
            .unwrap();
        acl(folder.path(), "run resnet18 --inputs in.safetensors --outputs out.safetensors")
    };
    run([2, 3, 16, 16]).unwrap();
    let message = run([1, 4, 16, 16]).unwrap_err();
    assert!(message.contains("wants input: f32[batch, 3, height, width]"), "{message}");
    let file = fs::read(folder.path().join("out.safetensors")).unwrap();
    assert_eq!(
        SafeTensors::deserialize(&file).unwrap().tensor("logits").unwrap().shape(),
        [2, 1000]
    );
}

#[test]
fn a_missing_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for command in ["classify absent.png --weights .", "inspect absent.onnx"] {
        assert!(acl(folder.path(), command).unwrap_err().contains("absent."));
    }
}
