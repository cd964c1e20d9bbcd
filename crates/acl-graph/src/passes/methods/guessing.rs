//! The key to guessed sizes, which only the passes that choose methods can get.

/// What `Editor::guess` asks for.
pub(in crate::passes) struct Guessing(());

pub(super) const GUESSING: &Guessing = &Guessing(());
