//! Asking git about the checkout and its history.

use std::process::Command;

use crate::paths;
use crate::process::Run;

/// `git`, run in the checkout.
pub fn git() -> Command {
    let mut git = Command::new("git");
    git.current_dir(paths::workspace());
    git
}

/// The hash of the commit that `revision` names, if the history has it.
pub fn commit(revision: &str) -> Option<String> {
    git()
        .args(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
        .answer()
}

/// Whether `revision` has a file at `path`, from the root of the checkout.
pub fn has_file(revision: &str, path: &str) -> bool {
    let object = format!("{revision}:{path}");
    git().args(["cat-file", "-e", "--end-of-options", &object]).answer().is_some()
}
