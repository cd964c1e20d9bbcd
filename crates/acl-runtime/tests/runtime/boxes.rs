//! Detection: making, moving and pruning boxes.
