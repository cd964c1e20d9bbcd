//! Tensors, views, windows and errors for the acl machine-learning library.
