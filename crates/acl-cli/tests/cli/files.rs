//! Output files, paths and names that need care.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::onnx::{Message, list, model, node};
use crate::{ACL, acl, outcome};

const RUN: &str = "run model.onnx --input x=x.npy --outputs out.npz";

/// A folder with a model that repeats `x`, and one float for that.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let model = model(&[node("Expand", &["x", "shape"], "y")], &[list("shape", &[1 << 16])]);
    let header =
        b"\x93NUMPY\x01\x00\x38\x00{'descr': '<f4', 'fortran_order': False, 'shape': (1,)}\n";
    fs::write(folder.path().join("model.onnx"), model).unwrap();
    fs::write(folder.path().join("x.npy"), [&header[..], &[0; 4]].concat()).unwrap();
    folder
}

pub fn count(folder: &Path) -> usize {
    fs::read_dir(folder).map_or(0, Iterator::count)
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let folder = folder();
    let path = folder.path().join("out.npz");
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
    for command in [RUN, "bench model.onnx --input x=x.npy --runs 1 --trace out.npz"] {
        let message = acl(folder.path(), command).unwrap_err();
        assert_eq!(message, "error: cannot write out.npz: it is read-only\n");
    }
    assert_eq!(fs::read_to_string(path).unwrap(), "old");
}

#[test]
fn a_link_to_a_file_that_is_not_there_yet_is_written_through() {
    let folder = folder();
    symlink("target", folder.path().join("out.npz")).unwrap();
    acl(folder.path(), RUN).unwrap();
    assert!(folder.path().join("out.npz").is_symlink() && folder.path().join("target").is_file());
}

#[test]
fn a_failed_write_gives_one_line_and_leaves_nothing() {
    for name in ["out.npz", "out.safetensors"] {
        let (folder, mut limited) = (folder(), Command::new("sh"));
        limited.args(["-c", r#"ulimit -f 8 && exec "$0" "$@""#, ACL]);
        let message = outcome(limited, folder.path(), &RUN.replace("out.npz", name)).unwrap_err();
        assert!(
            message.starts_with(&format!("error: cannot write {name}: File too large")),
            "{message}"
        );
        assert_eq!((message.lines().count(), count(folder.path())), (1, 2));
    }
}

/// Other systems refuse such names.
#[cfg(target_os = "linux")]
#[test]
fn a_path_need_not_be_utf_8() {
    let (folder, mut command) = (folder(), Command::new(ACL));
    fs::rename(folder.path().join("x.npy"), folder.path().join(OsStr::from_bytes(b"\xff=.npy")))
        .unwrap();
    command.args(["run", "--input"]).arg(OsStr::from_bytes(b"x=\xff=.npy"));
    let printed = outcome(command, folder.path(), "model.onnx --outputs out.npz");
    assert_eq!(printed.unwrap(), "y: f32[65536]\n");
}

#[test]
fn names_cannot_steer_the_terminal() {
    const NAME: &str = "a\x1b[2J\n\u{9b}\u{202e}b";
    const SHOWN: &str = r"a\u{1b}[2J\n\u{9b}\u{202e}b";
    let one = |field, value: &[u8]| Message::default().with(field, value);
    let tensor =
        Message::default().with_numbers(1, &[1]).with(2, one(1, &one(2, NAME.as_bytes()).0));
    let input = one(1, NAME.as_bytes()).with(2, one(1, &tensor.0));
    let with_input = Message(model(&[node("Neg", &["x"], "y")], &[])).with(7, one(11, &input.0)).0;
    let folder = folder();
    for (model, command) in [
        (&with_input, "inspect model.onnx --input x=x.npy"),
        (&with_input, RUN),
        (&model(&[node(NAME, &["x"], "y")], &[]), RUN),
    ] {
        fs::write(folder.path().join("model.onnx"), model).unwrap();
        let (Ok(text) | Err(text)) = acl(folder.path(), command);
        let rest = text.replace(SHOWN, "");
        assert!(rest != text && !rest.contains(['\x1b', '\u{9b}', '\u{202e}']), "{text}");
    }
}
