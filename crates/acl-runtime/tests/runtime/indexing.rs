//! Operators that find or follow indices.
