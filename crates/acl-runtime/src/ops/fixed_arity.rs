//! The means of one run of an operator that implements [`Operator`](crate::Operator) by hand.

use crate::Context;
use crate::workspace::Workspace;

pub(crate) struct Run<'a> {
    pub ctx: &'a Context,
    /// As many as the workspace was measured for.
    pub threads: usize,
    pub workspace: Workspace<'a>,
}
