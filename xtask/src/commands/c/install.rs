//! Laying out the library under a prefix. No file names the prefix, so it can be moved.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::source;

/// The library's files on one kind of system. Each pair is cargo's name and the installed path.
struct Layout {
    /// Where the system has a soname, the file has the one that the crate's build script sets.
    shared: [&'static str; 2],
    archive: [&'static str; 2],
    linked: Linked,
    /// What Rust's standard library needs beside the C library.
    system_libraries: &'static [&'static str],
}

/// What a linker is given for the shared library.
enum Linked {
    Symlink(&'static str),
    ImportLibrary([&'static str; 2]),
}

const LINUX: Layout = Layout {
    shared: ["libacl_c.so", "lib/libacl-ml.so.0"],
    archive: ["libacl_c.a", "lib/libacl.a"],
    linked: Linked::Symlink("lib/libacl.so"),
    system_libraries: &["util", "rt", "pthread", "m", "dl"],
};

const MACOS: Layout = Layout {
    shared: ["libacl_c.dylib", "lib/libacl-ml.0.dylib"],
    archive: ["libacl_c.a", "lib/libacl.a"],
    linked: Linked::Symlink("lib/libacl.dylib"),
    system_libraries: &["iconv"],
};

/// The import library has the DLL's name in it, so the DLL keeps that.
const WINDOWS: Layout = Layout {
    shared: ["acl_c.dll", "bin/acl_c.dll"],
    archive: ["acl_c.lib", "lib/acl_static.lib"],
    linked: Linked::ImportLibrary(["acl_c.dll.lib", "lib/acl.lib"]),
    system_libraries: &["advapi32", "bcrypt", "dbghelp", "ntdll", "userenv", "ws2_32"],
};

/// Files of the crate, and where they go once their `@NAME@`s are filled in.
const TEXTS: [[&str; 2]; 5] = [
    ["include/acl.h", "include/acl.h"],
    ["LICENSE", "share/licenses/acl-ml/LICENSE"],
    ["package/acl.pc.in", "lib/pkgconfig/acl.pc"],
    ["package/acl-config.cmake.in", "lib/cmake/acl/acl-config.cmake"],
    ["package/acl-config-version.cmake.in", "lib/cmake/acl/acl-config-version.cmake"],
];

/// Installs the libraries that cargo has built for `triple` into the folder `built`.
pub(super) fn install(triple: &str, built: &Path, prefix: &Path) -> Result<()> {
    let layout = match triple {
        _ if triple.contains("-linux-gnu") => LINUX,
        _ if triple.ends_with("-apple-darwin") => MACOS,
        _ if triple.ends_with("-windows-msvc") => WINDOWS,
        _ => bail!("the C library installs for Linux, macOS and Windows, but not for {triple}"),
    };
    let copy = |[name, path]: [&str; 2]| -> Result<()> {
        fs::copy(built.join(name), vacant(prefix, path)?)
            .with_context(|| format!("cannot install {name}"))?;
        Ok(())
    };
    refuse_foreign_files(&layout, prefix)?;
    copy(layout.shared)?;
    copy(layout.archive)?;
    let import_library = match layout.linked {
        Linked::ImportLibrary(file) => copy(file).map(|()| file[1])?,
        Linked::Symlink(path) => {
            let sibling = layout.shared[1].trim_start_matches("lib/");
            symlink(sibling, &vacant(prefix, path)?).map(|()| "")?
        }
    };

    let flags = Vec::from_iter(layout.system_libraries.iter().map(|name| format!("-l{name}")));
    let values = [
        ("@VERSION@", env!("CARGO_PKG_VERSION")),
        ("@SHARED@", layout.shared[1]),
        ("@ARCHIVE@", layout.archive[1]),
        ("@IMPORT_LIBRARY@", import_library),
        ("@SYSTEM_LIBRARIES@", &layout.system_libraries.join(";")),
        ("@SYSTEM_FLAGS@", &flags.join(" ")),
    ];
    for [template, path] in TEXTS {
        let text = fs::read_to_string(source(template))?;
        let text = values.iter().fold(text, |text, (name, value)| text.replace(name, value));
        fs::write(vacant(prefix, path)?, text)?;
    }
    eprintln!("Installed into {}", prefix.display());
    Ok(())
}

/// The library of POSIX access control lists has files of the same names, which must survive.
fn refuse_foreign_files(layout: &Layout, prefix: &Path) -> Result<()> {
    let Linked::Symlink(link) = layout.linked else { return Ok(()) };
    let is_ours = prefix.join(layout.shared[1]).exists();
    match [link, layout.archive[1]].map(|path| prefix.join(path)).iter().find(|it| it.exists()) {
        Some(file) if !is_ours => {
            bail!("{} belongs to another library: choose another prefix", file.display())
        }
        _ => Ok(()),
    }
}

/// Makes room for a file. An old one is removed rather than overwritten, as programs may map it.
fn vacant(prefix: &Path, path: &str) -> Result<PathBuf> {
    let file = prefix.join(path);
    let folder = file.parent().unwrap_or(prefix);
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    if file.symlink_metadata().is_ok() {
        fs::remove_file(&file).with_context(|| format!("cannot replace {}", file.display()))?;
    }
    Ok(file)
}

#[cfg(unix)]
fn symlink(target: &str, link: &Path) -> Result<()> {
    Ok(std::os::unix::fs::symlink(target, link)?)
}

#[cfg(not(unix))]
fn symlink(target: &str, link: &Path) -> Result<()> {
    bail!("this system cannot link {} to {target}", link.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_libacl_is_left_alone() {
        let prefix = tempfile::tempdir().unwrap();
        let theirs = vacant(prefix.path(), "lib/libacl.so").unwrap();
        fs::write(&theirs, "theirs").unwrap();
        let error = install("x86_64-unknown-linux-gnu", prefix.path(), prefix.path()).unwrap_err();
        assert!(error.to_string().contains("belongs to another library"));
        assert_eq!(fs::read_to_string(theirs).unwrap(), "theirs");
    }
}
