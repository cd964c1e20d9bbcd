//! `acl inspect` on models whose sizes it has to guess, and on those that it cannot plan.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::onnx::{Message, input, model_of, node, zeros};
use crate::{ACL, acl};

const FLOAT: i64 = 1;
const INT64: i64 = 7;

fn inspect(model: &[u8], flags: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.onnx"), model).unwrap();
    acl(folder.path(), format!("inspect model.onnx {flags}").trim_end())
}

fn report(model: &[u8], flags: &str) -> Value {
    crate::json(&inspect(model, &format!("--json {flags}")).unwrap())
}

#[test]
fn sizes_are_guessed_until_the_model_accepts_them() {
    let conv = [node("Conv", &["x", "w"], "y")];
    let image = input("x", FLOAT, &["batch", "channels", "height", "width"]);
    let plan = &report(&model_of(&[image], &conv, &[zeros("w", &[2, 3, 1, 1])]), "")["plan"];
    assert_eq!(plan["inputs"], json!([{ "name": "x", "type": "f32", "shape": [1, 3, 224, 224] }]));
    assert_eq!(plan["outputs"][0]["shape"], json!([1, 2, 224, 224]));

    let sound = input("x", FLOAT, &["batch", "1", "samples"]);
    let plan = &report(&model_of(&[sound], &conv, &[zeros("w", &[2, 1, 400])]), "")["plan"];
    assert_eq!(plan["outputs"][0]["shape"], json!([1, 2, 15_601]));
}

#[test]
fn a_model_that_cannot_be_planned_is_described_with_the_reason() {
    let inputs = [input("x", FLOAT, &["2", "3"]), input("shape", INT64, &["2"])];
    let model = model_of(&inputs, &[node("Reshape", &["x", "shape"], "y")], &[]);
    let text = inspect(&model, "").unwrap();
    for part in ["shape: i64[2]", "y: f32", "1  Reshape", "Not planned", "cannot be reshaped"] {
        assert!(text.contains(part), "{text}");
    }
    let report = report(&model, "");
    assert_eq!((&report["plan"], &report["operators"]), (&Value::Null, &json!({ "Reshape": 1 })));
    assert_eq!(report["opsets"], json!({ "ai.onnx": 18 }));
    assert!(report["not_planned"].as_str().unwrap().contains("cannot be reshaped"));
}

#[test]
fn a_model_that_does_not_load_is_described_before_the_error() {
    let folder = tempfile::tempdir().unwrap();
    let model = model_of(&[input("x", FLOAT, &["n"])], &[node("Novel", &["x"], "y")], &[]);
    fs::write(folder.path().join("model.onnx"), model).unwrap();
    let mut command = Command::new(ACL);
    let output = command.current_dir(&folder).args(["inspect", "model.onnx"]).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(out.contains("x: f32[n]") && out.contains("1  Novel"), "{out}");
    assert!(output.status.code() == Some(1) && error.contains("does not support"), "{error}");
}

#[test]
fn a_sum_of_dimensions_follows_from_its_terms() {
    let inputs = [("a", "past"), ("b", "new"), ("c", "past + new"), ("d", "past+new+1")];
    let inputs = inputs.map(|(name, dim)| input(name, FLOAT, &["1", dim]));
    let model = model_of(&inputs, &[node("Neg", &["c"], "y")], &[]);
    let lengths = |flags| {
        let inputs = &report(&model, flags)["plan"]["inputs"];
        [0, 1, 2, 3].map(|at| inputs[at]["shape"][1].as_u64().unwrap())
    };
    assert_eq!(lengths(""), [64, 64, 128, 129]);
    assert_eq!(lengths("--dim past=5 --dim new=2"), [5, 2, 7, 8]);
    assert_eq!(lengths("--dim past+new+1=10 --dim new=2"), [7, 2, 9, 10]);
}

#[test]
fn metadata_stays_text_on_a_terminal_and_in_json() {
    const TEXT: &str = "a\x1b[2J\n\u{9b}\u{202e}\"b";
    let model = model_of(&[input("x", FLOAT, &[TEXT])], &[node("Neg", &["x"], "y")], &[]);
    let model = Message(model).with(14, Message::default().with(1, "note").with(2, TEXT)).0;
    for flags in ["", "--json"] {
        let text = inspect(&model, flags).unwrap();
        assert!(text.contains("note") && !text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{text}");
    }
    let report = report(&model, "");
    assert_eq!(report["metadata"]["properties"]["note"], TEXT);
    assert_eq!(report["inputs"][0]["shape"], json!([TEXT]));
}
