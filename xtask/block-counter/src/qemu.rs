//! The part of QEMU's plugin interface that counting needs.

use std::ffi::{c_char, c_int, c_uint, c_void};

/// The version of QEMU 10's interface.
pub const VERSION: c_int = 5;

/// A callback's promise that it touches no register.
pub const NO_REGISTERS: c_int = 0;

pub type PluginId = u64;

/// A translation block: straight-line code, up to a branch or the end of a page.
#[repr(C)]
pub struct Translation([u8; 0]);

#[repr(C)]
pub struct Instruction([u8; 0]);

/// It is also given the call's eight arguments, which it need not declare.
type OnSystemCall = extern "C" fn(PluginId, cpu: c_uint, number: i64);

unsafe extern "C" {
    pub fn qemu_plugin_register_vcpu_tb_trans_cb(
        id: PluginId,
        callback: unsafe extern "C" fn(PluginId, *mut Translation),
    );
    pub fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: *mut Translation,
        callback: unsafe extern "C" fn(cpu: c_uint, data: *const c_void),
        flags: c_int,
        data: *const c_void,
    );
    pub fn qemu_plugin_register_vcpu_syscall_cb(id: PluginId, callback: OnSystemCall);
    pub fn qemu_plugin_tb_vaddr(block: *const Translation) -> u64;
    pub fn qemu_plugin_tb_n_insns(block: *const Translation) -> usize;
    pub fn qemu_plugin_tb_get_insn(block: *const Translation, index: usize) -> *const Instruction;
    pub fn qemu_plugin_insn_data(of: *const Instruction, to: *mut u8, len: usize) -> usize;
    /// Null outside the main program.
    pub fn qemu_plugin_insn_symbol(of: *const Instruction) -> *const c_char;
}
