//! Operators that resample or transform images and signals.

use super::Translation;
use crate::node::Node;

pub(super) fn translate(_operator: &str, _node: &mut Node<'_, '_>) -> Translation {
    Ok(None)
}
