//! Gives the shared library the name by which programs load it.
//!
//! Linux's library of POSIX access control lists is `libacl.so.1`, so this one goes by another
//! name. `cargo xtask c install` gives its file the same.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("VENDOR") == "apple" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libacl-ml.0.dylib");
    } else if target("OS") == "linux" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libacl-ml.so.0");
    }
}
