//! `cargo xtask released`.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::git::{self, git};
use crate::paths;
use crate::process::Run;
use crate::toolchain::Toolchain;

/// The commit of each release.
const RELEASES: &[&str] = &["aaa7f8d7897c6fa8762fd04c2f2231d340b94e85"];

/// What the released code may name, besides acl's own crates.
const DEPENDENCIES: [&str; 4] = ["bytemuck", "half", "ndarray", "rayon"];

/// An ONNX model for the examples that take one: `y = Relu(x)` on two floats, in opset 13.
const MODEL: &[u8] = b"\x08\x08\x42\x02\x10\x0d\x3a\x30\
    \x0a\x0c\x0a\x01x\x12\x01y\x22\x04Relu\
    \x5a\x0f\x0a\x01x\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x02\
    \x62\x0f\x0a\x01y\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x02";

/// Run the examples, and the code in the manual and the API docs, of each release on today's crates
#[derive(clap::Args)]
pub struct Released {}

impl Released {
    pub fn run(self) -> Result<()> {
        for revision in RELEASES {
            if git::commit(revision).is_none() {
                println!("Skipped {revision}, which is not in this checkout's history.");
                continue;
            }
            let folder = paths::target().join("released").join(revision);
            fs::create_dir_all(&folder)?;
            let release = Release { revision, folder, libraries: libraries()? };
            release.run_examples()?;
            release.test_docs()?;
        }
        Ok(())
    }
}

/// The files of the libraries, by name. They are those of `cargo test --workspace`, so after that
/// nothing is built.
fn libraries() -> Result<BTreeMap<String, PathBuf>> {
    let mut cargo = Toolchain::host()?.cargo("test")?;
    cargo.args(["--workspace", "--no-run", "--quiet", "--message-format=json-render-diagnostics"]);
    let messages = cargo.stderr(Stdio::inherit()).answer().context("cannot build the workspace")?;
    let library = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let name = message["target"]["name"].as_str()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        let file = files.find(|file| file.ends_with(".rlib"))?;
        (name.starts_with("acl_") || DEPENDENCIES.contains(&name))
            .then(|| (name.into(), file.into()))
    };
    Ok(messages.lines().filter_map(library).collect())
}

struct Release {
    revision: &'static str,
    /// Where its code is written and built.
    folder: PathBuf,
    libraries: BTreeMap<String, PathBuf>,
}

impl Release {
    /// The path and the text of each file among `pathspecs` that contains `needle`.
    fn files(&self, needle: &str, pathspecs: &[&str]) -> Result<Vec<(String, String)>> {
        let mut search = git();
        search.args(["grep", "--files-with-matches", needle, self.revision, "--"]).args(pathspecs);
        let found = search.answer().with_context(|| format!("git finds no {pathspecs:?}"))?;
        let read = |object: &str| {
            let text = git().args(["cat-file", "blob", object]).answer()?;
            Some((object.split_once(':')?.1.to_owned(), text))
        };
        found
            .lines()
            .map(|object| read(object).with_context(|| format!("cannot read {object}")))
            .collect()
    }

    /// `rustc` or `rustdoc`, with the libraries. Any warning, a deprecation say, is no break.
    fn compiler(&self, program: &str) -> Command {
        let mut compiler = Command::new(program);
        compiler.current_dir(paths::workspace()).args(["--edition=2024", "--cap-lints=allow"]);
        compiler.arg(format!("-Ldependency={}", paths::target().join("debug/deps").display()));
        for (name, file) in &self.libraries {
            compiler.arg(format!("--extern={name}={}", file.display()));
        }
        compiler
    }

    fn run_examples(&self) -> Result<()> {
        let model = self.folder.join("model.onnx");
        fs::write(&model, MODEL)?;
        for (path, text) in self.files("fn main", &["crates/*/examples/*.rs"])? {
            let source = self.folder.join(Path::new(&path).file_name().unwrap_or_default());
            let program = source.with_extension(EXE_SUFFIX.trim_start_matches('.'));
            fs::write(&source, text)?;
            self.compiler("rustc").arg(source).arg("-o").arg(&program).run()?;
            Command::new(program).arg(&model).run()?;
        }
        Ok(())
    }

    /// Makes each page, and the comments of each source file, the docs of a module in one crate.
    fn test_docs(&self) -> Result<()> {
        let sources = self.files("//[/!] ```", &["crates/*/src/*.rs"])?;
        let comments = sources.into_iter().map(|(path, text)| (path, doc_comments(&text)));
        let mut modules = String::new();
        for (path, text) in comments.chain(self.files("```rust", &["README.md", "docs/*.md"])?) {
            let name = path.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            fs::write(self.folder.join(&name).with_extension("md"), text)?;
            writeln!(modules, "#[doc = include_str!(\"{name}.md\")]\nmod {name} {{}}")?;
        }
        let root = self.folder.join("released.rs");
        fs::write(&root, modules)?;
        self.compiler("rustdoc").args(["--test", "--test-args=--quiet"]).arg(root).run()
    }
}

/// The text of the doc comments, each on the line where it was.
fn doc_comments(source: &str) -> String {
    let comment = |line: &str| {
        let text = ["///", "//!"].iter().find_map(|mark| line.trim_start().strip_prefix(mark));
        format!("{}\n", text.map_or("", |text| text.strip_prefix(' ').unwrap_or(text)))
    };
    source.lines().map(comment).collect()
}
