//! Operators that read images at computed positions.
