//! Four lanes: NEON.

use std::arch::{aarch64::*, asm};

use pulp::aarch64::Neon;

use super::{GROUP, Lanewise, MAX_LANES, Vector};

type F32 = float32x4_t;
type I32 = int32x4_t;
type Mask = uint32x4_t;

impl Lanewise for Neon {
    type F32 = F32;
    type I32 = I32;
    type Mask = Mask;

    inlined! {
        fn splat(self, x: f32) -> F32 { self.neon.vdupq_n_f32(x) }
        fn add(self, a: F32, b: F32) -> F32 { self.neon.vaddq_f32(a, b) }
        fn sub(self, a: F32, b: F32) -> F32 { self.neon.vsubq_f32(a, b) }
        fn mul(self, a: F32, b: F32) -> F32 { self.neon.vmulq_f32(a, b) }
        fn div(self, a: F32, b: F32) -> F32 { self.neon.vdivq_f32(a, b) }
        fn min(self, a: F32, b: F32) -> F32 { self.neon.vminq_f32(a, b) }
        fn max(self, a: F32, b: F32) -> F32 { self.neon.vmaxq_f32(a, b) }
        fn mul_add(self, a: F32, b: F32, c: F32) -> F32 { self.neon.vfmaq_f32(c, a, b) }
        fn sqrt(self, x: F32) -> F32 { self.neon.vsqrtq_f32(x) }
        fn abs(self, x: F32) -> F32 { self.neon.vabsq_f32(x) }
        fn neg(self, x: F32) -> F32 { self.neon.vnegq_f32(x) }
        fn round(self, x: F32) -> F32 { self.neon.vrndnq_f32(x) }
        fn floor(self, x: F32) -> F32 { self.neon.vrndmq_f32(x) }
        fn ceil(self, x: F32) -> F32 { self.neon.vrndpq_f32(x) }

        fn eq(self, a: F32, b: F32) -> Mask { self.neon.vceqq_f32(a, b) }
        fn lt(self, a: F32, b: F32) -> Mask { self.neon.vcltq_f32(a, b) }
        fn le(self, a: F32, b: F32) -> Mask { self.neon.vcleq_f32(a, b) }
        fn both(self, a: Mask, b: Mask) -> Mask { self.neon.vandq_u32(a, b) }
        fn either(self, a: Mask, b: Mask) -> Mask { self.neon.vorrq_u32(a, b) }
        fn select(self, mask: Mask, yes: F32, no: F32) -> F32 { self.neon.vbslq_f32(mask, yes, no) }

        fn to_int(self, x: F32) -> I32 { self.neon.vcvtnq_s32_f32(x) }
        fn as_int(self, x: F32) -> I32 { pulp::cast(x) }
        fn to_float(self, x: I32) -> F32 { self.neon.vcvtq_f32_s32(x) }
        fn as_float(self, x: I32) -> F32 { pulp::cast(x) }
        fn splat_int(self, x: i32) -> I32 { self.neon.vdupq_n_s32(x) }
        fn add_int(self, a: I32, b: I32) -> I32 { self.neon.vaddq_s32(a, b) }
        fn sub_int(self, a: I32, b: I32) -> I32 { self.neon.vsubq_s32(a, b) }
        fn and(self, a: I32, b: I32) -> I32 { self.neon.vandq_s32(a, b) }
        fn or(self, a: I32, b: I32) -> I32 { self.neon.vorrq_s32(a, b) }
        fn xor(self, a: I32, b: I32) -> I32 { self.neon.veorq_s32(a, b) }
        fn shl(self, x: I32, bits: i32) -> I32 { self.neon.vshlq_s32(x, self.splat_int(bits)) }
        fn shr(self, x: I32, bits: i32) -> I32 { self.shl(x, -bits) }
    }
}

impl Vector for Neon {
    const LANES: usize = 4;
    const DIVIDES_SLOWLY: bool = true;

    inlined! {
        fn clamp_int(self, x: I32, low: I32, high: I32) -> I32 {
            // SAFETY: the token proves that the CPU has NEON.
            unsafe { vminq_s32(vmaxq_s32(x, low), high) }
        }
        unsafe fn load(self, from: *const f32) -> F32 {
            // SAFETY: the caller's contract.
            unsafe { vld1q_f32(from) }
        }
        unsafe fn store(self, to: *mut f32, x: F32) {
            // SAFETY: the caller's contract.
            unsafe { vst1q_f32(to, x) }
        }
        unsafe fn load_partial(self, from: *const f32, count: usize) -> F32 {
            // SAFETY: each arm reads `count` elements, which the caller vouches for.
            unsafe {
                match count {
                    0 => self.zero(),
                    1 => vld1q_lane_f32::<0>(from, self.zero()),
                    2 => vcombine_f32(vld1_f32(from), vdup_n_f32(0.0)),
                    3 => {
                        let pair = vcombine_f32(vld1_f32(from), vdup_n_f32(0.0));
                        vld1q_lane_f32::<2>(from.add(2), pair)
                    }
                    _ => vld1q_f32(from),
                }
            }
        }
        unsafe fn store_partial(self, to: *mut f32, count: usize, x: F32) {
            // SAFETY: each arm writes `count` elements, which the caller vouches for.
            unsafe {
                match count {
                    0 => {}
                    1 => vst1q_lane_f32::<0>(to, x),
                    2 => vst1_f32(to, vget_low_f32(x)),
                    3 => {
                        vst1_f32(to, vget_low_f32(x));
                        vst1q_lane_f32::<2>(to.add(2), x);
                    }
                    _ => vst1q_f32(to, x),
                }
            }
        }

        unsafe fn load_u8(self, from: *const u8) -> I32 {
            // SAFETY: the caller's contract.
            unsafe {
                let bytes = vcreate_u8(from.cast::<u32>().read_unaligned().into());
                pulp::cast(vmovl_u16(vget_low_u16(vmovl_u8(bytes))))
            }
        }
        unsafe fn store_u8(self, to: *mut u8, x: I32) {
            // SAFETY: the caller's contract.
            unsafe {
                let bytes = vqtbl1_u8(pulp::cast(x), vcreate_u8(0x0c08_0400));
                to.cast::<u32>().write_unaligned(vget_lane_u32::<0>(pulp::cast(bytes)))
            }
        }
        unsafe fn load_u8_group(self, from: *const u8) -> [I32; GROUP] {
            // SAFETY: the caller's contract.
            unsafe {
                let bytes = vld1q_u8(from);
                let (low, high) = (vmovl_u8(vget_low_u8(bytes)), vmovl_high_u8(bytes));
                let halves = |x| [vmovl_u16(vget_low_u16(x)), vmovl_high_u16(x)];
                pulp::cast([halves(low), halves(high)])
            }
        }
        unsafe fn store_u8_group(self, to: *mut u8, x: [I32; GROUP]) {
            let [a, b, c, d] = pulp::cast(x);
            // SAFETY: the caller's contract.
            unsafe { vst1q_u8(to, vuzp1q_u8(pulp::cast(vuzp1q_u16(a, b)), pulp::cast(vuzp1q_u16(c, d)))) }
        }
        unsafe fn load_u16(self, from: *const u16) -> I32 {
            // SAFETY: the caller's contract.
            unsafe { pulp::cast(vmovl_u16(vld1_u16(from))) }
        }
        unsafe fn store_u16(self, to: *mut u16, x: I32) {
            // SAFETY: the caller's contract.
            unsafe { vst1_u16(to, vmovn_u32(pulp::cast(x))) }
        }
        unsafe fn load_f16(self, from: *const u16) -> F32 {
            // SAFETY: the caller's contract.
            unsafe {
                let wide;
                asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) wide, in(vreg) vld1_u16(from), options(pure, nomem, nostack));
                wide
            }
        }
        unsafe fn store_f16(self, to: *mut u16, x: F32) {
            // SAFETY: the caller's contract.
            unsafe {
                let narrow;
                asm!("fcvtn {:v}.4h, {:v}.4s", lateout(vreg) narrow, in(vreg) x, options(pure, nomem, nostack));
                vst1_u16(to, narrow)
            }
        }

        fn nibbles(self, bytes: I32) -> [I32; 2] {
            let bytes = pulp::cast(bytes);
            // SAFETY: the token proves that the CPU has NEON.
            pulp::cast(unsafe { [vandq_u8(bytes, vdupq_n_u8(15)), vshrq_n_u8::<4>(bytes)] })
        }
        fn mul_int(self, a: I32, b: I32) -> I32 { self.neon.vmulq_s32(a, b) }
        fn first(self, count: usize) -> Mask {
            self.neon.vcltq_s32(pulp::cast([0, 1, 2, 3]), self.splat_int(count as i32))
        }
        fn any(self, mask: Mask) -> bool { self.neon.vmaxvq_u32(mask) != 0 }
        fn shuffle(self, x: F32, lanes: Self::I32) -> F32 {
            // SAFETY: the token proves that NEON is there.
            unsafe {
                // Lane `n` is bytes `4n` to `4n + 3`.
                let bytes = vmlaq_n_s32(vdupq_n_s32(0x0302_0100), lanes, 0x0404_0404);
                vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(x), vreinterpretq_u8_s32(bytes)))
            }
        }
        fn sum_lanes(self, x: F32) -> f32 { self.neon.vaddvq_f32(x) }
        fn max_lanes(self, x: F32) -> f32 { self.neon.vmaxvq_f32(x) }
        fn transpose(self, rows: &mut [F32; MAX_LANES]) {
            // Two perfect shuffles.
            for _ in 0..2 {
                let [a, b, c, d, ..] = *rows;
                rows[0] = self.neon.vzip1q_f32(a, c);
                rows[1] = self.neon.vzip2q_f32(a, c);
                rows[2] = self.neon.vzip1q_f32(b, d);
                rows[3] = self.neon.vzip2q_f32(b, d);
            }
        }

        fn prefetch_l1(self, address: *const f32) {
            // SAFETY: a prefetch never faults and changes no state.
            unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly)) }
        }
        fn prefetch_l2(self, address: *const f32) {
            // SAFETY: a prefetch never faults and changes no state.
            unsafe { asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly)) }
        }
    }
}
