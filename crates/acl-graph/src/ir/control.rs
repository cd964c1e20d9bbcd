//! Nodes that run other graphs.

use std::sync::Arc;

use acl_core::TensorInfo;

use super::Program;
use crate::execute::Executable;

/// How a node runs its bodies. After the inputs that are listed here, the node and each body
/// have the same further ones: the values that the bodies capture.
#[derive(Clone, Debug)]
pub enum Flow {
    /// The node takes a condition. It gives the outputs of the first body if that holds, and else
    /// those of the second.
    If,
    /// The node takes a trip count and a condition, both optional, and the first carried values.
    /// The body takes the number of the turn, a condition and the carried values. It gives the
    /// next condition and carried values, and then the scanned values, which the node stacks.
    Loop {
        /// How many values pass from one turn to the next.
        carried: usize,
        /// What each stack is after no turn.
        empty_stacks: Vec<TensorInfo>,
    },
}

impl Flow {
    /// How many inputs of the node, and of a body, come before the captured ones.
    pub(crate) fn own_inputs(&self) -> [usize; 2] {
        match self {
            Self::If => [1, 0],
            Self::Loop { carried, .. } => [2 + carried; 2],
        }
    }
}

/// A flow and its bodies. It equals only itself.
#[derive(Clone, Debug)]
pub struct Control {
    pub(crate) flow: Flow,
    pub(crate) bodies: Arc<Bodies>,
}

#[derive(Debug)]
pub(crate) enum Bodies {
    Written(Vec<Program>),
    Compiled(Vec<Executable>),
}

impl Control {
    /// The bodies, until they are compiled.
    pub(crate) fn written_bodies(&self) -> &[Program] {
        if let Bodies::Written(bodies) = &*self.bodies { bodies } else { &[] }
    }
}

impl PartialEq for Control {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.bodies, &other.bodies)
    }
}
