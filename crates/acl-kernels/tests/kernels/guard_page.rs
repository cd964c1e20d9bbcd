//! Rows that end where readable memory ends: a kernel that reads past one dies here.
#![allow(unsafe_code)]

use acl_kernels::internal::*;
use acl_kernels::{Activation, CpuInfo, GemmKernel, Isa, Matrix, MatrixMut};

/// `len` ones, followed by a page that may not be touched. They are never unmapped.
pub fn ones_before_a_guard(len: usize) -> &'static mut [f32] {
    // A multiple of every page size in use.
    const PAGE: usize = 64 << 10;
    let bytes = (len * size_of::<f32>()).next_multiple_of(PAGE);
    // SAFETY: the slice lies in the writable part of a new mapping that nothing else knows.
    let values = unsafe {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        let start = libc::mmap(std::ptr::null_mut(), bytes + PAGE, access, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        let guard = start.byte_add(bytes);
        assert_eq!(libc::mprotect(guard, PAGE, libc::PROT_NONE), 0);
        std::slice::from_raw_parts_mut(guard.cast::<f32>().sub(len), len)
    };
    values.fill(1.0);
    values
}

/// QEMU 7.2's x86 emulator reads the masked-off lanes of an AVX load, which no real CPU does.
#[cfg(target_arch = "x86_64")]
fn masked_loads_may_fault() -> bool {
    let hypervisor = std::arch::x86_64::__cpuid(0x4000_0000).ebx.to_le_bytes();
    is_x86_feature_detected!("avx2") && hypervisor == *b"TCGT"
}

#[test]
fn no_tail_touches_memory_past_its_row() {
    #[cfg(target_arch = "x86_64")]
    if masked_loads_may_fault() {
        return eprintln!("skipped: this emulator faults on masked loads");
    }
    let (src, dst) = (ones_before_a_guard(70), ones_before_a_guard(70));
    for len in 1..=70 {
        let (ones, dst) = (&src[70 - len..], &mut dst[70 - len..]);
        let src = Block::row_of(ones);
        let mut check = |expected: f32, run: &dyn Fn(&mut [f32])| {
            dst.fill(0.0);
            run(dst);
            assert_eq!(*dst, vec![expected; len]);
        };
        for kernel in ACTIVATION.runnable() {
            check(1.0, &|dst| kernel.run(&Activation::Relu, Some(src), &mut BlockMut::row_of(dst)));
        }
        for kernel in BINARY.runnable() {
            check(2.0, &|dst| {
                kernel.run(Arithmetic::Add, [Some(src); 2], &mut BlockMut::row_of(dst))
            });
        }
        for kernel in REDUCE.runnable() {
            check(1.0, &|dst| kernel.run(Fold::Sum, Direction::AcrossRows, src, None, dst));
        }
        for kernel in SOFTMAX.runnable() {
            let form = SoftmaxForm { beta: 1.0, log: false };
            check(1.0 / len as f32, &|dst| kernel.run(form, Some(src), &mut BlockMut::row_of(dst)));
        }
        for kernel in LAYER_NORM.runnable() {
            let norm = RowNorm { centered: true, epsilon: 1.0, scale: ones, bias: Some(ones) };
            check(1.0, &|dst| kernel.run(norm, Some(src), &mut BlockMut::row_of(dst)));
        }
    }
}

#[test]
fn no_product_touches_memory_past_its_matrices() -> acl_core::Result<()> {
    #[cfg(target_arch = "x86_64")]
    if masked_loads_may_fault() {
        eprintln!("skipped: this emulator faults on masked loads");
        return Ok(());
    }
    // Claiming long vectors gets SVE chosen whatever their real length.
    let cpu = CpuInfo::host().clone().with_sve_bytes(64).with_sme_bytes(64);
    for [m, k, n] in [[1, 3, 2], [7, 5, 16], [5, 67, 64], [19, 70, 37], [35, 33, 11]] {
        let [a, b, c] = [m * k, k * n, m * n].map(ones_before_a_guard);
        for &isa in Isa::ALL {
            let kernel = GemmKernel::select(&cpu.clone().capped(isa));
            c.fill(0.0);
            kernel.multiply(
                Matrix::new(a, m, k)?,
                Matrix::new(b, k, n)?,
                MatrixMut::new(c, m, n)?,
            )?;
            assert_eq!(*c, vec![k as f32; m * n], "{}", kernel.name());
        }
    }
    Ok(())
}
