//! `acl generate`, on a model that counts.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::{acl, json, onnx};

const WORDS: [&str; 6] = ["one", "two", "three\u{1b}[2J", "</s>", "again", "?"];

/// Each word is followed by the next, and "again" by the first. There are eight positions.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let vocabulary: serde_json::Map<_, _> =
        WORDS.iter().zip(0..).map(|(word, id)| (word.to_string(), json!(id))).collect();
    let tokenizer = json!({
        "version": "1.0",
        "truncation": {"max_length": 1, "direction": "Right", "strategy": "LongestFirst", "stride": 0},
        "added_tokens": [],
        "pre_tokenizer": {"type": "CharDelimiterSplit", "delimiter": ","},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    });
    fs::write(folder.path().join("tokenizer.json"), format!("\u{feff}{tokenizer}")).unwrap();
    fs::write(folder.path().join("model.onnx"), onnx::decoder(&[1, 2, 3, 4, 0, 0], 8)).unwrap();
    folder
}

#[test]
fn it_continues_a_text_to_its_end_or_to_a_limit() {
    let folder = folder();
    let report = |flags: &str| {
        json(&acl(folder.path(), &format!("generate . --json --prompt again,one{flags}")).unwrap())
    };
    let ended = report("");
    assert_eq!((&ended["prompt_tokens"], &ended["tokens"]), (&json!([4, 0]), &json!([1, 2, 3])));
    assert_eq!(ended["text"], " two three\u{1b}[2J");
    assert!(ended["prefill_ms"].is_number() && ended["token_ms"].is_number());
    assert_eq!(report(" --max-tokens 2")["tokens"], json!([1, 2]));
    assert_eq!(report(" --max-tokens 0")["tokens"], json!([]));
    assert_eq!(report(" --ignore-eos")["tokens"], json!([1, 2, 3, 4, 0, 1, 2]));

    fs::write(folder.path().join("generation_config.json"), r#"{"eos_token_id": [5, 0]}"#).unwrap();
    assert_eq!(report("")["tokens"], json!([1, 2, 3, 4, 0]));
}

#[test]
fn printed_text_cannot_steer_the_terminal() {
    assert_eq!(acl(folder().path(), "generate . --prompt one").unwrap(), " two three\\u{1b}[2J\n");
}

#[test]
fn what_cannot_be_continued_is_named() {
    let folder = folder();
    let failure =
        |arguments: &str| acl(folder.path(), &format!("generate {arguments}")).unwrap_err();
    let long = format!(". --prompt {}", ["one"; 9].join(","));
    assert!(failure(&long).contains("the prompt has 9 tokens, but the model's context is 8"));
    assert!(failure(". --prompt ,").contains("the prompt is empty"));
    assert!(failure("model.onnx --prompt one").contains("model.onnx is not a folder"));

    fs::write(folder.path().join("config.json"), r#"{"max_position_embeddings": 4}"#).unwrap();
    assert!(failure(&long).contains("the model's context is 4"));
    let plain = onnx::model(&[onnx::node("Relu", &["x"], "y")], &[]);
    fs::write(folder.path().join("model.onnx"), plain).unwrap();
    assert!(failure(". --prompt one").contains("the model is no decoder"));
    fs::write(folder.path().join("tokenizer.json"), "{").unwrap();
    assert!(failure(". --prompt one").contains("tokenizer.json"));
}
