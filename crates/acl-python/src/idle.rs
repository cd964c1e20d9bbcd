//! The sessions of a model that no thread is running. Each holds the plans and scratch memory for
//! one choice of outputs.

use acl_onnx::Session;

/// The runs that an unused session outlasts, so that a burst of callers leaves no memory behind.
const PATIENCE: u64 = 128;

#[derive(Default)]
pub(crate) struct IdleSessions {
    /// The one that was used last is last.
    sessions: Vec<Idle>,
    runs: u64,
}

struct Idle {
    session: Box<Session>,
    since_run: u64,
}

impl IdleSessions {
    /// The warmest one that gives these outputs.
    pub(crate) fn take(&mut self, outputs: &[&str]) -> Option<Box<Session>> {
        let suits = |idle: &Idle| idle.session.output_names().eq(outputs.iter().copied());
        let at = self.sessions.iter().rposition(suits)?;
        Some(self.sessions.remove(at).session)
    }

    pub(crate) fn keep(&mut self, session: Box<Session>) {
        self.runs += 1;
        self.sessions.retain(|idle| self.runs - idle.since_run < PATIENCE);
        self.sessions.push(Idle { session, since_run: self.runs });
    }
}
