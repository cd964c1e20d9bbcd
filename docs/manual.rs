//! Has `cargo test` compile the Rust in the manual's pages, and run what needs no file.

#![cfg_attr(doctest, doc = include_str!("../README.md"))]
#![cfg_attr(doctest, doc = include_str!("getting-started.md"))]
#![cfg_attr(doctest, doc = include_str!("graphs.md"))]
#![cfg_attr(doctest, doc = include_str!("sessions.md"))]
#![cfg_attr(doctest, doc = include_str!("threading.md"))]
