//! Leaving no unfinished file behind when the process is told to stop.

use std::{fs, io, mem, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::draft::draft;

/// From now on, these signals remove the draft before they end the process.
pub(super) fn watch() -> io::Result<()> {
    let watched = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ];
    let mut signals = Signals::new([0; 0])?;
    let handle = signals.handle();
    thread::Builder::new().name("signals".into()).spawn(move || {
        // Past the limit on a file's size, the write fails, and that is reported like any error.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            // Held to the end, so that no other draft is begun.
            let draft = draft();
            _ = draft.as_ref().map(fs::remove_file);
            _ = emulate_default_handler(signal);
        }
    })?;
    watched.into_iter().filter(|&it| !is_ignored(it)).try_for_each(|it| handle.add_signal(it))
}

/// Whether the process was started to outlive the signal, as by `nohup`.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
