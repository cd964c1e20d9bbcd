//! Building with AddressSanitizer, on the stable toolchain.

use std::process::Command;

/// Has the builds of `command` check every access to memory.
pub fn enable(command: &mut Command) -> &mut Command {
    // The flag is unstable, but stable toolchains ship the runtime. The `cfg` takes the spare bytes
    // off acl-core's buffers, in which a short overrun would go unseen.
    command.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", "-Zsanitizer=address --cfg=acl_sanitize");
    // Tests ask for more memory than there is, and expect an error.
    let own = std::env::var("ASAN_OPTIONS").unwrap_or_default();
    command.env("ASAN_OPTIONS", format!("allocator_may_return_null=1:{own}"))
}
