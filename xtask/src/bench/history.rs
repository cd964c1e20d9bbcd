//! The benchmark history, whose format docs/benchmarks.md describes.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

const VERSION: u64 = 1;

/// Runs, oldest first. Fields that this code does not know are kept as they are.
#[derive(Debug, Default)]
pub struct History {
    runs: Vec<Value>,
    other_fields: Map<String, Value>,
}

impl History {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&std::fs::read_to_string(path)?);
        read().with_context(|| format!("cannot read the history {}", path.display()))
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut other_fields: Map<String, Value> =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        match (other_fields.remove("version"), other_fields.remove("runs")) {
            (Some(version), _) if version != VERSION => {
                bail!("it has version {version}, and this checkout knows only {VERSION}")
            }
            (Some(_), Some(Value::Array(runs))) => Ok(Self { runs, other_fields }),
            _ => bail!("it must have a `version` and a list of `runs`"),
        }
    }

    pub fn push(&mut self, run: Value) {
        self.runs.push(run);
    }

    /// Adds the runs that are not here yet.
    pub fn merge(&mut self, other: Self) {
        for run in other.runs {
            if !self.runs.contains(&run) {
                self.runs.push(run);
            }
        }
        self.runs.sort_by_key(|run| run["time"].as_u64());
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        super::write_whole(path, &format!("{}\n", self.to_json()))
    }

    pub(super) fn to_json(&self) -> Value {
        let known = [("version".into(), VERSION.into()), ("runs".into(), self.runs.clone().into())];
        Value::Object(self.other_fields.clone().into_iter().chain(known).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn merging_keeps_every_run_once_and_every_field() -> Result<()> {
        let ours =
            json!({"version": 1, "note": "x", "runs": [{"time": 1, "new": 0.1}, {"time": 3}]});
        let mut history = History::parse(&format!("\u{feff}{ours:#}"))?;
        history.merge(History::parse(r#"{"version": 1, "runs": [{"time": 2}, {"time": 3}]}"#)?);
        let runs = json!([{"time": 1, "new": 0.1}, {"time": 2}, {"time": 3}]);
        assert_eq!(history.to_json(), json!({"version": 1, "note": "x", "runs": runs}));
        Ok(())
    }

    /// The file is what `cargo xtask compare` and `cargo xtask bench` wrote in the first release.
    #[test]
    fn a_history_of_the_first_release_opens_whole() -> Result<()> {
        let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/history-1.json");
        let stored: Value = serde_json::from_slice(&std::fs::read(&released)?)?;
        let (mut history, folder) = (History::read(&released)?, tempfile::tempdir()?);
        assert!(crate::bench::dashboard::render(&history).contains(&stored.to_string()));

        let copy = folder.path().join("history.json");
        history.merge(History::read(&released)?);
        history.push(json!({"commit": "later"}));
        history.write(&copy)?;
        let runs = History::read(&copy)?.runs;
        assert_eq!(runs.len(), 3);
        assert_eq!(json!(runs[..2]), stored["runs"]);
        assert_eq!(runs[0]["comparison"]["rows"][0]["model"], "squeezenet");
        Ok(())
    }

    #[test]
    fn a_newer_or_broken_history_is_refused() {
        let error = History::parse(r#"{"version": 2, "runs": []}"#).unwrap_err();
        assert_eq!(error.to_string(), "it has version 2, and this checkout knows only 1");
        for text in ["", "[]", r#"{"runs": []}"#, r#"{"version": 1, "runs": [{"ti"#] {
            assert!(History::parse(text).is_err(), "{text}");
        }
    }
}
