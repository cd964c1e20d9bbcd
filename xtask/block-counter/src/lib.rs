//! A QEMU plugin that counts how often each basic block of an aarch64 program runs.
//!
//! `-plugin FILE,out=PATH,mark=NUMBER` makes each system call of that number a *mark*. The counts
//! between two marks are appended to the file as a line for each block, and then an empty line. A
//! line has the count, the address, the code in hexadecimal and the function's name, with tabs
//! between them.

#![cfg(target_os = "linux")]
#![allow(unsafe_code, reason = "QEMU's interface is C")]

mod qemu;

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

use self::qemu::*;

struct Block {
    /// Since the last mark.
    count: AtomicU64,
    address: u64,
    code: Vec<[u8; 4]>,
    symbol: Option<&'static CStr>,
}

struct Counter {
    blocks: Vec<&'static Block>,
    out: BufWriter<File>,
    has_started: bool,
}

static MARK: OnceLock<i64> = OnceLock::new();
static COUNTER: OnceLock<Mutex<Counter>> = OnceLock::new();

impl Counter {
    fn lock() -> MutexGuard<'static, Self> {
        COUNTER.get().expect("the plugin is installed").lock().expect("a panic ends QEMU")
    }

    fn mark(&mut self) -> io::Result<()> {
        for block in &self.blocks {
            let count = block.count.swap(0, Relaxed);
            if count > 0 && self.has_started {
                write!(self.out, "{count}\t{}\t", block.address)?;
                let mut bytes = block.code.as_flattened().iter();
                bytes.try_for_each(|byte| write!(self.out, "{byte:02x}"))?;
                let symbol = block.symbol.map_or("(libraries)".into(), CStr::to_string_lossy);
                writeln!(self.out, "\t{:#}", rustc_demangle::demangle(&symbol))?;
            }
        }
        if std::mem::replace(&mut self.has_started, true) {
            writeln!(self.out)?;
        }
        self.out.flush()
    }
}

unsafe extern "C" fn on_translation(_: PluginId, translation: *mut Translation) {
    // SAFETY: QEMU lends the translation for the call, and keeps symbols until it exits.
    unsafe {
        let instruction = |index| qemu_plugin_tb_get_insn(translation, index);
        let mut code = vec![[0; 4]; qemu_plugin_tb_n_insns(translation)];
        for (index, bytes) in code.iter_mut().enumerate() {
            qemu_plugin_insn_data(instruction(index), bytes.as_mut_ptr(), bytes.len());
        }
        let symbol = qemu_plugin_insn_symbol(instruction(0));
        let symbol = (!symbol.is_null()).then(|| CStr::from_ptr(symbol));
        let (count, address) = (AtomicU64::new(0), qemu_plugin_tb_vaddr(translation));
        let block = &*Box::leak(Box::new(Block { count, address, code, symbol }));
        Counter::lock().blocks.push(block);
        let count = (&raw const block.count).cast();
        qemu_plugin_register_vcpu_tb_exec_cb(translation, on_execution, NO_REGISTERS, count);
    }
}

unsafe extern "C" fn on_execution(_: c_uint, count: *const c_void) {
    // SAFETY: it is the count of a block that is never freed.
    unsafe { &*count.cast::<AtomicU64>() }.fetch_add(1, Relaxed);
}

extern "C" fn on_system_call(_: PluginId, _: c_uint, number: i64) {
    if MARK.get() == Some(&number) {
        Counter::lock().mark().expect("cannot write the counts");
    }
}

fn configure(arguments: &[&str]) -> Option<()> {
    let value = |key: &str| arguments.iter().find_map(|it| it.strip_prefix(key));
    MARK.set(value("mark=")?.parse().ok()?).ok()?;
    let out = BufWriter::new(File::create(value("out=")?).ok()?);
    COUNTER.set(Mutex::new(Counter { blocks: Vec::new(), out, has_started: false })).ok()
}

#[unsafe(export_name = "qemu_plugin_version")]
static PLUGIN_VERSION: c_int = VERSION;

#[unsafe(no_mangle)]
unsafe extern "C" fn qemu_plugin_install(
    id: PluginId,
    _: *const c_void,
    count: c_int,
    arguments: *const *const c_char,
) -> c_int {
    // SAFETY: QEMU passes that many strings.
    let argument = |index| unsafe { CStr::from_ptr(*arguments.add(index)) }.to_str().ok();
    if configure(&Vec::from_iter((0..count as usize).filter_map(argument))).is_none() {
        eprintln!("the block counter needs `mark=NUMBER`, and `out=PATH` that it can write");
        return 1;
    }
    // SAFETY: the callbacks have the types that QEMU calls them with.
    unsafe {
        qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
        qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
    }
    0
}
