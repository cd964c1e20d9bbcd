//! The linker for Android, which comes only with Google's NDK.

use std::env;
use std::path::PathBuf;

/// What to tell a user who has none.
pub const BY_HAND: &str = "sdkmanager 'ndk;27.2.12479018'\n    \
    export ANDROID_NDK_HOME=$ANDROID_HOME/ndk/27.2.12479018";

/// Android 7.0.
const API_LEVEL: u32 = 24;

/// The NDK's C compiler for `triple` and its archiver, if `ANDROID_NDK_HOME` names one.
pub fn tools(triple: &str) -> Option<[PathBuf; 2]> {
    let hosts = PathBuf::from(env::var_os("ANDROID_NDK_HOME")?).join("toolchains/llvm/prebuilt");
    // An NDK is for one host.
    let folders = hosts.read_dir().ok()?.flatten().map(|host| host.path().join("bin"));
    let suffix = if cfg!(windows) { ".cmd" } else { "" };
    let clang = format!("{}{API_LEVEL}-clang{suffix}", triple.replace("armv7-", "armv7a-"));
    folders.map(|bin| [bin.join(&clang), bin.join("llvm-ar")]).find(|[clang, _]| clang.exists())
}
