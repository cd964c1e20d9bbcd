//! Running other programs, with failures that name the command.

use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

/// Ways to run a [`Command`] to its end.
pub trait Run {
    /// Echoes the command, runs it, and fails if it does.
    fn run(&mut self) -> Result<()>;

    /// Like [`Run::run`], but the exit code `harmless` is no failure.
    fn run_allowing(&mut self, harmless: i32) -> Result<()>;

    /// Like [`Run::run`], for downloads: asks no questions and is stopped after `limit`.
    fn run_within(&mut self, limit: Duration) -> Result<()>;

    /// The trimmed output of a query, or `None` if the program is missing or fails.
    fn answer(&mut self) -> Option<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        self.run_allowing(0)
    }

    fn run_allowing(&mut self, harmless: i32) -> Result<()> {
        let line = echo(self);
        let status = self.status().with_context(|| format!("cannot start `{line}`"))?;
        if status.code() == Some(harmless) { Ok(()) } else { check(&line, status) }
    }

    fn run_within(&mut self, limit: Duration) -> Result<()> {
        let line = echo(self);
        let mut child =
            self.stdin(Stdio::null()).spawn().with_context(|| format!("cannot start `{line}`"))?;
        let Some(status) = child.wait_timeout(limit)? else {
            child.kill()?;
            child.wait()?;
            bail!("`{line}` did not finish within {limit:?}");
        };
        check(&line, status)
    }

    fn answer(&mut self) -> Option<String> {
        let output = self.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

fn echo(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    line
}

fn check(line: &str, status: ExitStatus) -> Result<()> {
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_outlasts_its_limit_is_stopped() {
        let outcome = Command::new("sleep").arg("600").run_within(Duration::from_millis(20));
        assert_eq!(outcome.unwrap_err().to_string(), "`sleep 600` did not finish within 20ms");
    }

    #[test]
    fn only_the_allowed_exit_code_is_no_failure() {
        let passes = |script| Command::new("sh").args(["-c", script]).run_allowing(70).is_ok();
        assert_eq!(["exit 0", "exit 70", "exit 77"].map(passes), [true, true, false]);
    }

    #[test]
    fn a_failed_query_has_no_answer() {
        assert_eq!(Command::new("echo").arg("yes").answer().as_deref(), Some("yes"));
        assert_eq!(Command::new("false").answer(), None);
    }
}
