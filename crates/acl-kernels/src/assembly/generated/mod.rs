// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

use super::routine::{Job, Recorded, Routine};
use crate::elementwise::formulas;
use crate::rowwise::Fold;

macro_rules! begin_band { () => { r"
    ldp x3, x4, [x0, #{shape}]
    ldp x5, x6, [x0, #{dst}]
    ldp x8, x9, [x0, #(0 * {input_size} + {inputs})]
    ldp x10, x11, [x0, #(1 * {input_size} + {inputs})]
    mov x7, #0
    whilelo p0.s, x7, x4
2:
    mov z0.s, #0
    cbz x10, 3f
    ld1w z0.s, p0/z, [x10, x7, lsl #2]
3:
    mov x12, x8
    mov x13, x3
" } }

macro_rules! begin_chains { () => { r"
    ldp x3, x4, [x0, #{shape}]
    ldp x5, x6, [x0, #{dst}]
    ldp x8, x9, [x0, #(0 * {input_size} + {inputs})]
    cntw x9, all, mul #4
    b 3f
1:
" } }

macro_rules! begin_columns { () => { r"
    mov x7, #0
    whilelo p0.s, x7, x4
2:
" } }

macro_rules! begin_lanes { () => { r"
    incw x7
    whilelo p0.s, x7, x4
    b.first 2b
    cntw x9
4:
" } }

macro_rules! begin_zip1 { () => { r"
    ldp x3, x4, [x0, #{shape}]
    ldp x5, x6, [x0, #{dst}]
    ldp x8, x9, [x0, #(0 * {input_size} + {inputs})]
1:
    mov x7, #0
    whilelo p0.s, x7, x4
2:
    ld1w z0.s, p0/z, [x8, x7, lsl #2]
" } }

macro_rules! begin_zip2 { () => { r"
    ldp x3, x4, [x0, #{shape}]
    ldp x5, x6, [x0, #{dst}]
    ldp x8, x9, [x0, #(0 * {input_size} + {inputs})]
    ldp x10, x11, [x0, #(1 * {input_size} + {inputs})]
    ldr x16, [x0, #{constant}]
1:
    ld1rw z0.s, p7/z, [x8]
    ld1rw z1.s, p7/z, [x10]
    mov x7, #0
    whilelo p0.s, x7, x4
2:
    tbnz x16, #0, 3f
    ld1w z0.s, p0/z, [x8, x7, lsl #2]
3:
    tbnz x16, #1, 3f
    ld1w z1.s, p0/z, [x10, x7, lsl #2]
3:
" } }

macro_rules! begin_zip4 { () => { r"
    ldp x3, x4, [x0, #{shape}]
    ldp x5, x6, [x0, #{dst}]
    ldp x8, x9, [x0, #(0 * {input_size} + {inputs})]
    ldp x10, x11, [x0, #(1 * {input_size} + {inputs})]
    ldp x12, x13, [x0, #(2 * {input_size} + {inputs})]
    ldp x14, x15, [x0, #(3 * {input_size} + {inputs})]
    ldr x16, [x0, #{constant}]
1:
    ld1rw z0.s, p7/z, [x8]
    ld1rw z1.s, p7/z, [x10]
    ld1rw z2.s, p7/z, [x12]
    ld1rw z3.s, p7/z, [x14]
    mov x7, #0
    whilelo p0.s, x7, x4
2:
    tbnz x16, #0, 3f
    ld1w z0.s, p0/z, [x8, x7, lsl #2]
3:
    tbnz x16, #1, 3f
    ld1w z1.s, p0/z, [x10, x7, lsl #2]
3:
    tbnz x16, #2, 3f
    ld1w z2.s, p0/z, [x12, x7, lsl #2]
3:
    tbnz x16, #3, 3f
    ld1w z3.s, p0/z, [x14, x7, lsl #2]
3:
" } }

macro_rules! end_band { () => { r"
    incw x7
    whilelo p0.s, x7, x4
    b.first 2b
    ret
" } }

macro_rules! end_chains { () => { r"
    addvl x8, x8, #4
    sub x4, x4, x9
3:
    cmp x4, x9
    b.hs 1b
" } }

macro_rules! end_lanes { () => { r"
    add x9, x9, #1
    lsr x9, x9, #1
    cmp x9, #1
    b.hi 4b
    ret
" } }

macro_rules! end_zip1 { () => { r"
    incw x7
    whilelo p0.s, x7, x4
    b.first 2b
    add x8, x8, x9, lsl #2
    add x5, x5, x6, lsl #2
    subs x3, x3, #1
    b.ne 1b
    ret
" } }

macro_rules! end_zip2 { () => { r"
    incw x7
    whilelo p0.s, x7, x4
    b.first 2b
    add x8, x8, x9, lsl #2
    add x10, x10, x11, lsl #2
    add x5, x5, x6, lsl #2
    subs x3, x3, #1
    b.ne 1b
    ret
" } }

macro_rules! end_zip4 { () => { r"
    incw x7
    whilelo p0.s, x7, x4
    b.first 2b
    add x8, x8, x9, lsl #2
    add x10, x10, x11, lsl #2
    add x12, x12, x13, lsl #2
    add x14, x14, x15, lsl #2
    add x5, x5, x6, lsl #2
    subs x3, x3, #1
    b.ne 1b
    ret
" } }

macro_rules! next_band_row { () => { r"
    add x12, x12, x9, lsl #2
    subs x13, x13, #1
    b.ne 1b
" } }

impl Recorded for formulas::Abs { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
", begin_zip1!(), r"
    movprfx z1, z0
    fabs z1.s, p7/m, z0.s
    st1w z1.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Acos { const ROUTINE: Routine = routine!([0x3f000000, 0xbf000000, 0x3d2cae46, 0x3cc61f15, 0x3d3a3ddd, 0x3d998102, 0x3e2aaae4, 0x00000000, 0x40490fdb, 0x3fc90fdb, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #4]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x1, #12]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #40]
    ld1rw z19.s, p7/z, [x1, #36]
", begin_zip1!(), r"
    movprfx z20, z0
    fabs z20.s, p7/m, z0.s
    fcmge p1.s, p7/z, z1.s, z20.s
    fmul z21.s, z20.s, z20.s
    movprfx z22, z1
    fmla z22.s, p7/m, z20.s, z2.s
    sel z21.s, p1, z21.s, z22.s
    movprfx z22, z21
    fsqrt z22.s, p7/m, z21.s
    sel z20.s, p1, z20.s, z22.s
    fmul z22.s, z20.s, z21.s
    movprfx z23, z4
    fmla z23.s, p7/m, z3.s, z21.s
    fmad z23.s, p7/m, z21.s, z5.s
    fmad z23.s, p7/m, z21.s, z6.s
    fmad z23.s, p7/m, z21.s, z7.s
    fmla z20.s, p7/m, z22.s, z23.s
    fadd z21.s, z20.s, z20.s
    sel z20.s, p1, z20.s, z21.s
    fcmgt p2.s, p7/z, z16.s, z0.s
    fsub z21.s, z17.s, z20.s
    sel z21.s, p2, z21.s, z20.s
.if {sve2}
    movprfx z22, z20
    bcax z22.d, z22.d, z0.d, z18.d
.else
    bic z22.d, z0.d, z18.d
    eor z22.d, z22.d, z20.d
.endif
    fsub z20.s, z19.s, z22.s
    sel z20.s, p1, z20.s, z21.s
    st1w z20.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Acosh { const ROUTINE: Routine = routine!([0x3f800000, 0x7fc00000, 0x46000000, 0x3e800000, 0xbf800000, 0x00000000, 0x40051592, 0x7f800000, 0x00800000, 0x4b000000, 0x3f3504f3, 0x41b80000, 0xbd9c26ab, 0x3e043550, 0xbe07a1bb, 0x3e113679, 0xbe2a12a0, 0x3e4cd210, 0xbe80021a, 0x3eaaaaa8, 0xbefffffc, 0xb95e8083, 0x3f318000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #20]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x1, #12]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #24]
    ld1rw z7.s, p7/z, [x1, #28]
    ld1rw z16.s, p7/z, [x1, #32]
    ld1rw z17.s, p7/z, [x1, #36]
    ld1rw z18.s, p7/z, [x1, #40]
    ld1rw z19.s, p7/z, [x1, #44]
    ld1rw z20.s, p7/z, [x1, #48]
    ld1rw z21.s, p7/z, [x1, #52]
    ld1rw z22.s, p7/z, [x1, #56]
    ld1rw z23.s, p7/z, [x1, #60]
", begin_zip1!(), r"
    fsub z24.s, z0.s, z1.s
    fadd z25.s, z24.s, z24.s
    fmla z25.s, p7/m, z24.s, z24.s
    fsqrt z25.s, p7/m, z25.s
    fcmgt p1.s, p7/z, z1.s, z0.s
    fadd z24.s, z24.s, z25.s
    fcmgt p2.s, p7/z, z3.s, z0.s
    movprfx z25, z5
    fmla z25.s, p7/m, z0.s, z4.s
    sel z24.s, p2, z24.s, z25.s
    sel z25.s, p2, z2.s, z6.s
    fcmgt p2.s, p7/z, z7.s, z0.s
    fadd z26.s, z1.s, z24.s
    fsub z27.s, z26.s, z1.s
    fsub z24.s, z24.s, z27.s
    movprfx z27, z1
    fdiv z27.s, p7/m, z27.s, z26.s
    fcmgt p3.s, p7/z, z16.s, z26.s
    fmul z28.s, z26.s, z17.s
    sel z26.s, p3, z28.s, z26.s
    sub z28.s, z26.s, z18.s
    asr z28.s, z28.s, #23
    lsl z29.s, z28.s, #23
    sub z26.s, z26.s, z29.s
    fsub z26.s, z26.s, z1.s
    scvtf z28.s, p7/m, z28.s
    sel z29.s, p3, z19.s, z2.s
    fsub z28.s, z28.s, z29.s
    fmul z29.s, z26.s, z26.s
    movprfx z30, z21
    fmla z30.s, p7/m, z20.s, z26.s
    fmad z30.s, p7/m, z26.s, z22.s
    fmad z30.s, p7/m, z26.s, z23.s
    ld1rw z31.s, p7/z, [x1, #64]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #68]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #72]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #76]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #80]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #84]
    fmul z30.s, z28.s, z30.s
    fmla z30.s, p7/m, z29.s, z31.s
    fadd z26.s, z26.s, z30.s
    ld1rw z29.s, p7/z, [x1, #88]
    fmla z26.s, p7/m, z28.s, z29.s
    fmla z26.s, p7/m, z24.s, z27.s
    fadd z24.s, z26.s, z25.s
    sel z24.s, p2, z24.s, z0.s
    ld1rw z25.s, p7/z, [x1, #4]
    sel z24.s, p1, z25.s, z24.s
    st1w z24.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Asin { const ROUTINE: Routine = routine!([0x3f000000, 0xbf000000, 0x3d2cae46, 0x3cc61f15, 0x3d3a3ddd, 0x3d998102, 0x3e2aaae4, 0x3fc90fdb, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #4]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x1, #12]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
", begin_zip1!(), r"
    movprfx z18, z0
    fabs z18.s, p7/m, z0.s
    fcmge p1.s, p7/z, z1.s, z18.s
    fmul z19.s, z18.s, z18.s
    movprfx z20, z1
    fmla z20.s, p7/m, z18.s, z2.s
    sel z19.s, p1, z19.s, z20.s
    movprfx z20, z19
    fsqrt z20.s, p7/m, z19.s
    sel z18.s, p1, z18.s, z20.s
    fmul z20.s, z18.s, z19.s
    movprfx z21, z4
    fmla z21.s, p7/m, z3.s, z19.s
    fmad z21.s, p7/m, z19.s, z5.s
    fmad z21.s, p7/m, z19.s, z6.s
    fmad z21.s, p7/m, z19.s, z7.s
    fmla z18.s, p7/m, z20.s, z21.s
    fadd z19.s, z18.s, z18.s
    sel z18.s, p1, z18.s, z19.s
    fsub z19.s, z16.s, z18.s
    sel z18.s, p1, z18.s, z19.s
.if {sve2}
    movprfx z19, z18
    bcax z19.d, z19.d, z0.d, z17.d
.else
    bic z19.d, z0.d, z17.d
    eor z19.d, z19.d, z18.d
.endif
    st1w z19.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Asinh { const ROUTINE: Routine = routine!([0x3f800000, 0x46000000, 0x3e800000, 0xbf800000, 0x00000000, 0x40051592, 0x7f800000, 0x00800000, 0x4b000000, 0x3f3504f3, 0x41b80000, 0xbd9c26ab, 0x3e043550, 0xbe07a1bb, 0x3e113679, 0xbe2a12a0, 0x3e4cd210, 0xbe80021a, 0x3eaaaaa8, 0xbefffffc, 0xb95e8083, 0x3f318000, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #16]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #12]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
    ld1rw z21.s, p7/z, [x1, #48]
    ld1rw z22.s, p7/z, [x1, #52]
", begin_zip1!(), r"
    movprfx z23, z0
    fabs z23.s, p7/m, z0.s
    fmul z24.s, z0.s, z0.s
    fadd z25.s, z24.s, z1.s
    fsqrt z25.s, p7/m, z25.s
    fadd z25.s, z25.s, z1.s
    fdiv z24.s, p7/m, z24.s, z25.s
    fadd z24.s, z23.s, z24.s
    fcmgt p1.s, p7/z, z3.s, z23.s
    movprfx z25, z5
    fmla z25.s, p7/m, z23.s, z4.s
    sel z24.s, p1, z24.s, z25.s
    sel z25.s, p1, z2.s, z6.s
    fcmgt p1.s, p7/z, z7.s, z23.s
    fadd z26.s, z1.s, z24.s
    fsub z27.s, z26.s, z1.s
    fsub z24.s, z24.s, z27.s
    movprfx z27, z1
    fdiv z27.s, p7/m, z27.s, z26.s
    fcmgt p2.s, p7/z, z16.s, z26.s
    fmul z28.s, z26.s, z17.s
    sel z26.s, p2, z28.s, z26.s
    sub z28.s, z26.s, z18.s
    asr z28.s, z28.s, #23
    lsl z29.s, z28.s, #23
    sub z26.s, z26.s, z29.s
    fsub z26.s, z26.s, z1.s
    scvtf z28.s, p7/m, z28.s
    sel z29.s, p2, z19.s, z2.s
    fsub z28.s, z28.s, z29.s
    fmul z29.s, z26.s, z26.s
    movprfx z30, z21
    fmla z30.s, p7/m, z20.s, z26.s
    fmad z30.s, p7/m, z26.s, z22.s
    ld1rw z31.s, p7/z, [x1, #56]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #60]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #64]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #68]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #72]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #76]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #80]
    fmul z31.s, z28.s, z31.s
    fmla z31.s, p7/m, z29.s, z30.s
    fadd z26.s, z26.s, z31.s
    ld1rw z29.s, p7/z, [x1, #84]
    fmla z26.s, p7/m, z28.s, z29.s
    fmla z26.s, p7/m, z24.s, z27.s
    fadd z24.s, z26.s, z25.s
    sel z23.s, p1, z24.s, z23.s
    ld1rw z24.s, p7/z, [x1, #88]
.if {sve2}
    movprfx z25, z23
    bcax z25.d, z25.d, z0.d, z24.d
.else
    bic z25.d, z0.d, z24.d
    eor z25.d, z25.d, z23.d
.endif
    st1w z25.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Atan { const ROUTINE: Routine = routine!([0x3f800000, 0x3b3f6382, 0xbc861315, 0x3d30fc5e, 0xbd9aaa32, 0x3dda6fff, 0xbe118559, 0x3e4cbc77, 0xbeaaaa6e, 0x3fc90fdb, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #4]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x1, #12]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
", begin_zip1!(), r"
    movprfx z20, z0
    fabs z20.s, p7/m, z0.s
    movprfx z21, z20
    fmin z21.s, p7/m, z21.s, z1.s
    movprfx z22, z20
    fmax z22.s, p7/m, z22.s, z1.s
    fdiv z21.s, p7/m, z21.s, z22.s
    fmul z22.s, z21.s, z21.s
    fmul z23.s, z21.s, z22.s
    movprfx z24, z3
    fmla z24.s, p7/m, z2.s, z22.s
    fmad z24.s, p7/m, z22.s, z4.s
    fmad z24.s, p7/m, z22.s, z5.s
    fmad z24.s, p7/m, z22.s, z6.s
    fmad z24.s, p7/m, z22.s, z7.s
    fmad z24.s, p7/m, z22.s, z16.s
    fmad z24.s, p7/m, z22.s, z17.s
    fmla z21.s, p7/m, z23.s, z24.s
    fcmgt p1.s, p7/z, z20.s, z1.s
    fsub z20.s, z18.s, z21.s
    sel z20.s, p1, z20.s, z21.s
.if {sve2}
    movprfx z21, z20
    bcax z21.d, z21.d, z0.d, z19.d
.else
    bic z21.d, z0.d, z19.d
    eor z21.d, z21.d, z20.d
.endif
    st1w z21.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Atanh { const ROUTINE: Routine = routine!([0x3f800000, 0x00800000, 0x4b000000, 0x3f3504f3, 0x41b80000, 0x00000000, 0xbd9c26ab, 0x3e043550, 0xbe07a1bb, 0x3e113679, 0xbe2a12a0, 0x3e4cd210, 0xbe80021a, 0x3eaaaaa8, 0xbefffffc, 0xb95e8083, 0x3f318000, 0x7f800000, 0xff800000, 0x7fc00000, 0x3f000000, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #20]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #12]
    ld1rw z6.s, p7/z, [x1, #16]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
    ld1rw z21.s, p7/z, [x1, #48]
    ld1rw z22.s, p7/z, [x1, #52]
    ld1rw z23.s, p7/z, [x1, #56]
", begin_zip1!(), r"
    movprfx z24, z0
    fabs z24.s, p7/m, z0.s
    fadd z25.s, z24.s, z24.s
    fsub z24.s, z1.s, z24.s
    fdiv z25.s, p7/m, z25.s, z24.s
    fadd z24.s, z1.s, z25.s
    fsub z26.s, z24.s, z1.s
    fsub z25.s, z25.s, z26.s
    movprfx z26, z1
    fdiv z26.s, p7/m, z26.s, z24.s
    fcmgt p1.s, p7/z, z3.s, z24.s
    fmul z27.s, z24.s, z4.s
    sel z27.s, p1, z27.s, z24.s
    sub z28.s, z27.s, z5.s
    asr z28.s, z28.s, #23
    lsl z29.s, z28.s, #23
    sub z27.s, z27.s, z29.s
    fsub z27.s, z27.s, z1.s
    scvtf z28.s, p7/m, z28.s
    sel z29.s, p1, z6.s, z2.s
    fsub z28.s, z28.s, z29.s
    fmul z29.s, z27.s, z27.s
    movprfx z30, z16
    fmla z30.s, p7/m, z7.s, z27.s
    fmad z30.s, p7/m, z27.s, z17.s
    fmad z30.s, p7/m, z27.s, z18.s
    fmad z30.s, p7/m, z27.s, z19.s
    fmad z30.s, p7/m, z27.s, z20.s
    fmad z30.s, p7/m, z27.s, z21.s
    fmad z30.s, p7/m, z27.s, z22.s
    fmad z30.s, p7/m, z27.s, z23.s
    ld1rw z31.s, p7/z, [x1, #60]
    fmul z31.s, z28.s, z31.s
    fmla z31.s, p7/m, z29.s, z30.s
    fadd z27.s, z27.s, z31.s
    ld1rw z29.s, p7/z, [x1, #64]
    fmla z27.s, p7/m, z28.s, z29.s
    fmla z27.s, p7/m, z25.s, z26.s
    ld1rw z25.s, p7/z, [x1, #68]
    fcmgt p1.s, p7/z, z25.s, z24.s
    sel z25.s, p1, z27.s, z24.s
    fcmeq p1.s, p7/z, z24.s, z2.s
    ld1rw z26.s, p7/z, [x1, #72]
    sel z25.s, p1, z26.s, z25.s
    fcmgt p1.s, p7/z, z2.s, z24.s
    ld1rw z24.s, p7/z, [x1, #76]
    sel z24.s, p1, z24.s, z25.s
    ld1rw z25.s, p7/z, [x1, #80]
    fmul z24.s, z24.s, z25.s
    ld1rw z25.s, p7/z, [x1, #84]
.if {sve2}
    movprfx z26, z24
    bcax z26.d, z26.d, z0.d, z25.d
.else
    bic z26.d, z0.d, z25.d
    eor z26.d, z26.d, z24.d
.endif
    st1w z26.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Ceil { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
", begin_zip1!(), r"
    movprfx z1, z0
    frintp z1.s, p7/m, z0.s
    st1w z1.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Cos { const ROUTINE: Routine = routine!([0x3f000000, 0x3ea2f983, 0x4b400000, 0xc0490fdb, 0x33bbbd2e, 0x27772ced, 0x362e727d, 0xb94fb096, 0x3c088743, 0xbe2aaaa5], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #8]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #12]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
", begin_zip1!(), r"
    movprfx z19, z0
    fabs z19.s, p7/m, z0.s
    movprfx z20, z1
    fmla z20.s, p7/m, z19.s, z3.s
    fadd z20.s, z20.s, z2.s
    fsub z21.s, z20.s, z2.s
    fsub z21.s, z21.s, z1.s
    fmla z19.s, p7/m, z21.s, z4.s
    fmla z19.s, p7/m, z21.s, z5.s
    fmla z19.s, p7/m, z21.s, z6.s
    fmul z21.s, z19.s, z19.s
    fmul z22.s, z19.s, z21.s
    movprfx z23, z16
    fmla z23.s, p7/m, z7.s, z21.s
    fmad z23.s, p7/m, z21.s, z17.s
    fmad z23.s, p7/m, z21.s, z18.s
    fmla z19.s, p7/m, z22.s, z23.s
    lsl z20.s, z20.s, #31
    eor z19.d, z19.d, z20.d
    st1w z19.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Cosh { const ROUTINE: Routine = routine!([0xc2d20000, 0x42b40000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff, 0x3f000000, 0x3e800000, 0x4e6e6b28], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #12]
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #20]
    ld1rw z6.s, p7/z, [x1, #16]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
    ld1rw z21.s, p7/z, [x1, #52]
    ld1rw z22.s, p7/z, [x1, #48]
", begin_zip1!(), r"
    movprfx z23, z0
    fabs z23.s, p7/m, z0.s
    fmax z23.s, p7/m, z23.s, z2.s
    fmin z23.s, p7/m, z23.s, z3.s
    movprfx z24, z1
    fmla z24.s, p7/m, z23.s, z4.s
    fsub z24.s, z24.s, z1.s
    fmla z23.s, p7/m, z24.s, z5.s
    fmla z23.s, p7/m, z24.s, z6.s
    movprfx z25, z16
    fmla z25.s, p7/m, z7.s, z23.s
    fmad z25.s, p7/m, z23.s, z17.s
    fmad z25.s, p7/m, z23.s, z18.s
    fmad z25.s, p7/m, z23.s, z19.s
    fmul z26.s, z23.s, z23.s
    fmla z23.s, p7/m, z26.s, z25.s
    fmad z23.s, p7/m, z20.s, z20.s
    fcvtzs z24.s, p7/m, z24.s
    fscale z23.s, p7/m, z23.s, z24.s
    movprfx z24, z23
    fmin z24.s, p7/m, z24.s, z21.s
    fdivr z24.s, p7/m, z24.s, z22.s
    fadd z23.s, z23.s, z24.s
    st1w z23.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Erf { const ROUTINE: Routine = routine!([0x3f800000, 0x40800000, 0x38a61a27, 0xba528587, 0x3baa1708, 0xbcdbff48, 0x3de716a8, 0xbec093a0, 0x3e0375d4, 0x3921bbbf, 0xbb2cf4ca, 0x3ca902f6, 0xbdce1e36, 0xbf241302, 0xbf900f12, 0xba404582, 0x4b40007f, 0x3fb8aa3b, 0xbf317218, 0x3c07d130, 0x3d2b9d67, 0x3e2aad3e, 0x3efffee2, 0x3f7ffffb, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #64]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #12]
    ld1rw z6.s, p7/z, [x1, #16]
    ld1rw z7.s, p7/z, [x1, #20]
    ld1rw z16.s, p7/z, [x1, #24]
    ld1rw z17.s, p7/z, [x1, #28]
    ld1rw z18.s, p7/z, [x1, #32]
    ld1rw z19.s, p7/z, [x1, #36]
    ld1rw z20.s, p7/z, [x1, #40]
    ld1rw z21.s, p7/z, [x1, #44]
    ld1rw z22.s, p7/z, [x1, #48]
    ld1rw z23.s, p7/z, [x1, #52]
    ld1rw z24.s, p7/z, [x1, #56]
    ld1rw z25.s, p7/z, [x1, #60]
", begin_zip1!(), r"
    movprfx z26, z0
    fabs z26.s, p7/m, z0.s
    fmin z26.s, p7/m, z26.s, z3.s
    fmul z27.s, z26.s, z26.s
    movprfx z28, z5
    fmla z28.s, p7/m, z4.s, z27.s
    fmad z28.s, p7/m, z27.s, z6.s
    fmad z28.s, p7/m, z27.s, z7.s
    fmad z28.s, p7/m, z27.s, z16.s
    fmad z28.s, p7/m, z27.s, z17.s
    fmad z28.s, p7/m, z27.s, z18.s
    fmad z28.s, p7/m, z26.s, z26.s
    movprfx z27, z20
    fmla z27.s, p7/m, z19.s, z26.s
    fmad z27.s, p7/m, z26.s, z21.s
    fmad z27.s, p7/m, z26.s, z22.s
    fmad z27.s, p7/m, z26.s, z23.s
    fmad z27.s, p7/m, z26.s, z24.s
    fmad z27.s, p7/m, z26.s, z25.s
    ld1rw z29.s, p7/z, [x1, #68]
    fmad z29.s, p7/m, z27.s, z2.s
    fsub z30.s, z29.s, z2.s
    ld1rw z31.s, p7/z, [x1, #72]
    fmla z27.s, p7/m, z30.s, z31.s
    ld1rw z30.s, p7/z, [x1, #76]
    ld1rw z31.s, p7/z, [x1, #80]
    fmla z31.s, p7/m, z30.s, z27.s
    ld1rw z30.s, p7/z, [x1, #84]
    fmla z30.s, p7/m, z31.s, z27.s
    ld1rw z31.s, p7/z, [x1, #88]
    fmla z31.s, p7/m, z30.s, z27.s
    ld1rw z30.s, p7/z, [x1, #92]
    fmla z30.s, p7/m, z31.s, z27.s
    fmad z30.s, p7/m, z27.s, z1.s
    lsl z27.s, z29.s, #23
    fmul z27.s, z30.s, z27.s
    fsub z27.s, z1.s, z27.s
    fcmgt p1.s, p7/z, z1.s, z26.s
    sel z26.s, p1, z28.s, z27.s
    ld1rw z27.s, p7/z, [x1, #96]
.if {sve2}
    movprfx z28, z26
    bcax z28.d, z28.d, z0.d, z27.d
.else
    bic z28.d, z0.d, z27.d
    eor z28.d, z28.d, z26.d
.endif
    st1w z28.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Exp { const ROUTINE: Routine = routine!([0xc2d20000, 0x42b40000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff, 0x3f800000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #12]
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #20]
    ld1rw z6.s, p7/z, [x1, #16]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
", begin_zip1!(), r"
    movprfx z21, z0
    fmax z21.s, p7/m, z21.s, z2.s
    fmin z21.s, p7/m, z21.s, z3.s
    movprfx z22, z1
    fmla z22.s, p7/m, z21.s, z4.s
    fsub z22.s, z22.s, z1.s
    fmla z21.s, p7/m, z22.s, z5.s
    fmla z21.s, p7/m, z22.s, z6.s
    movprfx z23, z16
    fmla z23.s, p7/m, z7.s, z21.s
    fmad z23.s, p7/m, z21.s, z17.s
    fmad z23.s, p7/m, z21.s, z18.s
    fmad z23.s, p7/m, z21.s, z19.s
    fmul z24.s, z21.s, z21.s
    fmla z21.s, p7/m, z24.s, z23.s
    fadd z21.s, z21.s, z20.s
    fcvtzs z22.s, p7/m, z22.s
    fscale z21.s, p7/m, z21.s, z22.s
    st1w z21.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Floor { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
", begin_zip1!(), r"
    movprfx z1, z0
    frintm z1.s, p7/m, z0.s
    st1w z1.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Log { const ROUTINE: Routine = routine!([0x00800000, 0x4b000000, 0x3f3504f3, 0x3f800000, 0x41b80000, 0x00000000, 0xbd9c26ab, 0x3e043550, 0xbe07a1bb, 0x3e113679, 0xbe2a12a0, 0x3e4cd210, 0xbe80021a, 0x3eaaaaa8, 0xbefffffc, 0xb95e8083, 0x3f318000, 0x7f800000, 0xff800000, 0x7fc00000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #20]
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #12]
    ld1rw z6.s, p7/z, [x1, #16]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
    ld1rw z21.s, p7/z, [x1, #48]
    ld1rw z22.s, p7/z, [x1, #52]
    ld1rw z23.s, p7/z, [x1, #56]
    ld1rw z24.s, p7/z, [x1, #60]
    ld1rw z25.s, p7/z, [x1, #64]
    ld1rw z26.s, p7/z, [x1, #68]
", begin_zip1!(), r"
    fcmgt p1.s, p7/z, z2.s, z0.s
    fmul z27.s, z0.s, z3.s
    sel z27.s, p1, z27.s, z0.s
    sub z28.s, z27.s, z4.s
    asr z28.s, z28.s, #23
    lsl z29.s, z28.s, #23
    sub z27.s, z27.s, z29.s
    fsub z27.s, z27.s, z5.s
    scvtf z28.s, p7/m, z28.s
    sel z29.s, p1, z6.s, z1.s
    fsub z28.s, z28.s, z29.s
    fmul z29.s, z27.s, z27.s
    movprfx z30, z16
    fmla z30.s, p7/m, z7.s, z27.s
    fmad z30.s, p7/m, z27.s, z17.s
    fmad z30.s, p7/m, z27.s, z18.s
    fmad z30.s, p7/m, z27.s, z19.s
    fmad z30.s, p7/m, z27.s, z20.s
    fmad z30.s, p7/m, z27.s, z21.s
    fmad z30.s, p7/m, z27.s, z22.s
    fmad z30.s, p7/m, z27.s, z23.s
    fmul z31.s, z28.s, z24.s
    fmla z31.s, p7/m, z29.s, z30.s
    fadd z27.s, z27.s, z31.s
    fmla z27.s, p7/m, z28.s, z25.s
    fcmgt p1.s, p7/z, z26.s, z0.s
    sel z27.s, p1, z27.s, z0.s
    fcmeq p1.s, p7/z, z0.s, z1.s
    ld1rw z28.s, p7/z, [x1, #72]
    sel z27.s, p1, z28.s, z27.s
    fcmgt p1.s, p7/z, z1.s, z0.s
    ld1rw z28.s, p7/z, [x1, #76]
    sel z27.s, p1, z28.s, z27.s
    st1w z27.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Neg { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
", begin_zip1!(), r"
    movprfx z1, z0
    fneg z1.s, p7/m, z0.s
    st1w z1.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Reciprocal { const ROUTINE: Routine = routine!([0x3f800000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
", begin_zip1!(), r"
    movprfx z2, z1
    fdiv z2.s, p7/m, z2.s, z0.s
    st1w z2.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Round { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
", begin_zip1!(), r"
    movprfx z1, z0
    frintn z1.s, p7/m, z0.s
    st1w z1.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Rsqrt { const ROUTINE: Routine = routine!([0x3f800000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
", begin_zip1!(), r"
    movprfx z2, z0
    fsqrt z2.s, p7/m, z0.s
    fdivr z2.s, p7/m, z2.s, z1.s
    st1w z2.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Sign { const ROUTINE: Routine = routine!([0x00000000, 0x3f800000, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #4]
    ld1rw z3.s, p7/z, [x1, #8]
", begin_zip1!(), r"
    movprfx z4, z0
    fabs z4.s, p7/m, z0.s
    fcmgt p1.s, p7/z, z4.s, z1.s
.if {sve2}
    movprfx z4, z2
    bcax z4.d, z4.d, z0.d, z3.d
.else
    bic z4.d, z0.d, z3.d
    eor z4.d, z4.d, z2.d
.endif
    sel z4.s, p1, z4.s, z0.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Sin { const ROUTINE: Routine = routine!([0x3ea2f983, 0x4b400000, 0xc0490fdb, 0x33bbbd2e, 0x27772ced, 0x362e727d, 0xb94fb096, 0x3c088743, 0xbe2aaaa5, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #4]
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x1, #12]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
", begin_zip1!(), r"
    movprfx z19, z0
    fabs z19.s, p7/m, z0.s
    movprfx z20, z1
    fmla z20.s, p7/m, z19.s, z2.s
    fsub z21.s, z20.s, z1.s
    fmla z19.s, p7/m, z21.s, z3.s
    fmla z19.s, p7/m, z21.s, z4.s
    fmla z19.s, p7/m, z21.s, z5.s
    fmul z21.s, z19.s, z19.s
    fmul z22.s, z19.s, z21.s
    movprfx z23, z7
    fmla z23.s, p7/m, z6.s, z21.s
    fmad z23.s, p7/m, z21.s, z16.s
    fmad z23.s, p7/m, z21.s, z17.s
    fmla z19.s, p7/m, z22.s, z23.s
    lsl z20.s, z20.s, #31
    eor z19.d, z19.d, z20.d
.if {sve2}
    movprfx z20, z19
    bcax z20.d, z20.d, z0.d, z18.d
.else
    bic z20.d, z0.d, z18.d
    eor z20.d, z20.d, z19.d
.endif
    st1w z20.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Sinh { const ROUTINE: Routine = routine!([0x363ab60f, 0x3950115e, 0x3c088870, 0x3e2aaaab, 0xc2d20000, 0x42b40000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff, 0x3f000000, 0x3e800000, 0x4e6e6b28, 0x3f800000, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #28]
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #12]
    ld1rw z6.s, p7/z, [x1, #16]
    ld1rw z7.s, p7/z, [x1, #20]
    ld1rw z16.s, p7/z, [x1, #24]
    ld1rw z17.s, p7/z, [x1, #36]
    ld1rw z18.s, p7/z, [x1, #32]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
    ld1rw z21.s, p7/z, [x1, #48]
    ld1rw z22.s, p7/z, [x1, #52]
    ld1rw z23.s, p7/z, [x1, #56]
    ld1rw z24.s, p7/z, [x1, #60]
    ld1rw z25.s, p7/z, [x1, #68]
", begin_zip1!(), r"
    movprfx z26, z0
    fabs z26.s, p7/m, z0.s
    fmul z27.s, z0.s, z0.s
    fmul z28.s, z26.s, z27.s
    movprfx z29, z3
    fmla z29.s, p7/m, z2.s, z27.s
    fmad z29.s, p7/m, z27.s, z4.s
    fmad z29.s, p7/m, z27.s, z5.s
    fmad z28.s, p7/m, z29.s, z26.s
    movprfx z27, z26
    fmax z27.s, p7/m, z27.s, z6.s
    fmin z27.s, p7/m, z27.s, z7.s
    movprfx z29, z1
    fmla z29.s, p7/m, z27.s, z16.s
    fsub z29.s, z29.s, z1.s
    fmla z27.s, p7/m, z29.s, z17.s
    fmla z27.s, p7/m, z29.s, z18.s
    movprfx z30, z20
    fmla z30.s, p7/m, z19.s, z27.s
    fmad z30.s, p7/m, z27.s, z21.s
    fmad z30.s, p7/m, z27.s, z22.s
    fmad z30.s, p7/m, z27.s, z23.s
    fmul z31.s, z27.s, z27.s
    fmla z27.s, p7/m, z31.s, z30.s
    fmad z27.s, p7/m, z24.s, z24.s
    fcvtzs z29.s, p7/m, z29.s
    fscale z27.s, p7/m, z27.s, z29.s
    movprfx z29, z27
    fmin z29.s, p7/m, z29.s, z25.s
    ld1rw z30.s, p7/z, [x1, #64]
    fdiv z30.s, p7/m, z30.s, z29.s
    ld1rw z29.s, p7/z, [x1, #72]
    fcmgt p1.s, p7/z, z29.s, z26.s
    fsub z26.s, z27.s, z30.s
    sel z26.s, p1, z28.s, z26.s
    ld1rw z27.s, p7/z, [x1, #76]
.if {sve2}
    movprfx z28, z26
    bcax z28.d, z28.d, z0.d, z27.d
.else
    bic z28.d, z0.d, z27.d
    eor z28.d, z28.d, z26.d
.endif
    st1w z28.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Sqrt { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
", begin_zip1!(), r"
    movprfx z1, z0
    fsqrt z1.s, p7/m, z0.s
    st1w z1.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Tan { const ROUTINE: Routine = routine!([0x3ea2f983, 0x4b400000, 0xc0490fdb, 0x33bbbd2e, 0x27772ced, 0x362e727d, 0xb94fb096, 0x3c088743, 0xbe2aaaa5, 0x7fffffff, 0x3f000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #4]
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x1, #12]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #40]
    ld1rw z19.s, p7/z, [x1, #36]
", begin_zip1!(), r"
    movprfx z20, z0
    fabs z20.s, p7/m, z0.s
    movprfx z21, z1
    fmla z21.s, p7/m, z20.s, z2.s
    fsub z22.s, z21.s, z1.s
    movprfx z23, z20
    fmla z23.s, p7/m, z22.s, z3.s
    fmla z23.s, p7/m, z22.s, z4.s
    fmla z23.s, p7/m, z22.s, z5.s
    fmul z22.s, z23.s, z23.s
    fmul z24.s, z23.s, z22.s
    movprfx z25, z7
    fmla z25.s, p7/m, z6.s, z22.s
    fmad z25.s, p7/m, z22.s, z16.s
    fmad z25.s, p7/m, z22.s, z17.s
    fmla z23.s, p7/m, z24.s, z25.s
    lsl z21.s, z21.s, #31
    eor z21.d, z23.d, z21.d
.if {sve2}
    movprfx z22, z21
    bcax z22.d, z22.d, z0.d, z19.d
.else
    bic z22.d, z0.d, z19.d
    eor z22.d, z22.d, z21.d
.endif
    movprfx z21, z18
    fmla z21.s, p7/m, z20.s, z2.s
    fadd z21.s, z21.s, z1.s
    fsub z23.s, z21.s, z1.s
    fsub z23.s, z23.s, z18.s
    fmla z20.s, p7/m, z23.s, z3.s
    fmla z20.s, p7/m, z23.s, z4.s
    fmla z20.s, p7/m, z23.s, z5.s
    fmul z23.s, z20.s, z20.s
    fmul z24.s, z20.s, z23.s
    movprfx z25, z7
    fmla z25.s, p7/m, z6.s, z23.s
    fmad z25.s, p7/m, z23.s, z16.s
    fmad z25.s, p7/m, z23.s, z17.s
    fmla z20.s, p7/m, z24.s, z25.s
    lsl z21.s, z21.s, #31
    eor z20.d, z20.d, z21.d
    fdiv z22.s, p7/m, z22.s, z20.s
    st1w z22.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Celu { const ROUTINE: Routine = routine!([0x00000000, 0x3f800000, 0xc1a00000, 0x42b40000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x42800000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x2, #0]
    ld1rw z2.s, p7/z, [x1, #20]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x1, #8]
    ld1rw z6.s, p7/z, [x1, #12]
    ld1rw z7.s, p7/z, [x1, #16]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #24]
    ld1rw z18.s, p7/z, [x1, #32]
    ld1rw z19.s, p7/z, [x1, #36]
    ld1rw z20.s, p7/z, [x1, #40]
    ld1rw z21.s, p7/z, [x1, #44]
    ld1rw z22.s, p7/z, [x1, #48]
    ld1rw z23.s, p7/z, [x1, #52]
", begin_zip1!(), r"
    fcmgt p1.s, p7/z, z4.s, z0.s
    movprfx z24, z0
    fdiv z24.s, p7/m, z24.s, z1.s
    fmax z24.s, p7/m, z24.s, z5.s
    fmin z24.s, p7/m, z24.s, z6.s
    movprfx z25, z2
    fmla z25.s, p7/m, z24.s, z7.s
    fsub z25.s, z25.s, z2.s
    fmla z24.s, p7/m, z25.s, z16.s
    fmla z24.s, p7/m, z25.s, z17.s
    movprfx z26, z25
    fmin z26.s, p7/m, z26.s, z18.s
    fneg z26.s, p7/m, z26.s
    fcvtzs z26.s, p7/m, z26.s
    movprfx z27, z3
    fscale z27.s, p7/m, z27.s, z26.s
    movprfx z26, z20
    fmla z26.s, p7/m, z19.s, z24.s
    fmad z26.s, p7/m, z24.s, z21.s
    fmad z26.s, p7/m, z24.s, z22.s
    fmad z26.s, p7/m, z24.s, z23.s
    fmul z28.s, z24.s, z24.s
    fmla z24.s, p7/m, z28.s, z26.s
    fsub z26.s, z3.s, z27.s
    fadd z24.s, z24.s, z26.s
    fcvtzs z25.s, p7/m, z25.s
    fscale z24.s, p7/m, z24.s, z25.s
    fmul z24.s, z1.s, z24.s
    sel z24.s, p1, z24.s, z0.s
    st1w z24.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Clamp { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x2, #0]
    ld1rw z2.s, p7/z, [x2, #4]
", begin_zip1!(), r"
    movprfx z3, z0
    fmax z3.s, p7/m, z3.s, z1.s
    fmin z3.s, p7/m, z3.s, z2.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Elu { const ROUTINE: Routine = routine!([0x00000000, 0xc1a00000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3f800000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #12]
    ld1rw z3.s, p7/z, [x1, #24]
    ld1rw z4.s, p7/z, [x1, #4]
    ld1rw z5.s, p7/z, [x1, #8]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #16]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
    ld1rw z21.s, p7/z, [x2, #0]
", begin_zip1!(), r"
    fcmgt p1.s, p7/z, z1.s, z0.s
    movprfx z22, z0
    fmax z22.s, p7/m, z22.s, z4.s
    fmin z22.s, p7/m, z22.s, z1.s
    movprfx z23, z2
    fmla z23.s, p7/m, z22.s, z5.s
    fsub z23.s, z23.s, z2.s
    fmla z22.s, p7/m, z23.s, z6.s
    fmla z22.s, p7/m, z23.s, z7.s
    fcvtzs z23.s, p7/m, z23.s
    movprfx z24, z3
    fscale z24.s, p7/m, z24.s, z23.s
    movprfx z23, z17
    fmla z23.s, p7/m, z16.s, z22.s
    fmad z23.s, p7/m, z22.s, z18.s
    fmad z23.s, p7/m, z22.s, z19.s
    fmad z23.s, p7/m, z22.s, z20.s
    fmul z25.s, z22.s, z22.s
    fmla z22.s, p7/m, z25.s, z23.s
    fsub z23.s, z24.s, z3.s
    fmla z23.s, p7/m, z24.s, z22.s
    fmul z22.s, z21.s, z23.s
    sel z22.s, p1, z22.s, z0.s
    st1w z22.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Gelu { const ROUTINE: Routine = routine!([0x40c00000, 0x3608532a, 0xb68fcf65, 0xb9d08766, 0x3bacfaa3, 0xbd160c58, 0xbea2eed5, 0xbf4c42a3, 0xbf317218, 0x4b40007f, 0x3fb8aa3b, 0x3c07d130, 0x3d2b9d67, 0x3e2aad3e, 0x3efffee2, 0x3f7ffffb, 0x3f800000, 0x00000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #32]
    ld1rw z3.s, p7/z, [x1, #36]
    ld1rw z4.s, p7/z, [x1, #68]
    ld1rw z5.s, p7/z, [x1, #4]
    ld1rw z6.s, p7/z, [x1, #8]
    ld1rw z7.s, p7/z, [x1, #12]
    ld1rw z16.s, p7/z, [x1, #16]
    ld1rw z17.s, p7/z, [x1, #20]
    ld1rw z18.s, p7/z, [x1, #24]
    ld1rw z19.s, p7/z, [x1, #28]
    ld1rw z20.s, p7/z, [x1, #40]
    ld1rw z21.s, p7/z, [x1, #44]
    ld1rw z22.s, p7/z, [x1, #48]
    ld1rw z23.s, p7/z, [x1, #52]
    ld1rw z24.s, p7/z, [x1, #56]
    ld1rw z25.s, p7/z, [x1, #60]
    ld1rw z26.s, p7/z, [x1, #64]
", begin_zip1!(), r"
    movprfx z27, z0
    fmin z27.s, p7/m, z27.s, z1.s
    fabs z27.s, p7/m, z27.s
    movprfx z28, z27
    fmin z28.s, p7/m, z28.s, z1.s
    movprfx z29, z6
    fmla z29.s, p7/m, z5.s, z28.s
    fmad z29.s, p7/m, z28.s, z7.s
    fmad z29.s, p7/m, z28.s, z16.s
    fmad z29.s, p7/m, z28.s, z17.s
    fmad z29.s, p7/m, z28.s, z18.s
    fmad z29.s, p7/m, z28.s, z19.s
    fmad z29.s, p7/m, z28.s, z2.s
    movprfx z28, z3
    fmla z28.s, p7/m, z29.s, z20.s
    fsub z30.s, z28.s, z3.s
    fmla z29.s, p7/m, z30.s, z2.s
    movprfx z30, z22
    fmla z30.s, p7/m, z21.s, z29.s
    fmad z30.s, p7/m, z29.s, z23.s
    fmad z30.s, p7/m, z29.s, z24.s
    fmad z30.s, p7/m, z29.s, z25.s
    fmad z30.s, p7/m, z29.s, z26.s
    lsl z28.s, z28.s, #23
    fmul z28.s, z30.s, z28.s
    fcmgt p1.s, p7/z, z1.s, z27.s
    sel z28.s, p1, z28.s, z4.s
    fneg z27.s, p7/m, z27.s
    movprfx z29, z0
    fmax z29.s, p7/m, z29.s, z4.s
    fmla z29.s, p7/m, z27.s, z28.s
    st1w z29.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::GeluTanh { const ROUTINE: Routine = routine!([0x3d922279, 0x3fcc422a, 0x41a00000, 0x4b40007f, 0xbfb8aa3b, 0x3f317218, 0xbb35420e, 0x3e2aaa88, 0x40000000, 0xc2ae0000, 0x00000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #12]
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
", begin_zip1!(), r"
    fmul z20.s, z0.s, z0.s
    fmad z20.s, p7/m, z2.s, z3.s
    fmul z20.s, z0.s, z20.s
    movprfx z21, z20
    fmin z21.s, p7/m, z21.s, z4.s
    movprfx z22, z1
    fmla z22.s, p7/m, z21.s, z5.s
    fsub z23.s, z22.s, z1.s
    fmla z21.s, p7/m, z23.s, z6.s
    fmul z23.s, z21.s, z21.s
    movprfx z24, z16
    fmla z24.s, p7/m, z7.s, z23.s
    fmad z24.s, p7/m, z23.s, z17.s
    fadd z23.s, z24.s, z21.s
    lsl z22.s, z22.s, #23
    fsub z21.s, z24.s, z21.s
    fmad z21.s, p7/m, z22.s, z23.s
    fdiv z23.s, p7/m, z23.s, z21.s
    fcmgt p1.s, p7/z, z18.s, z20.s
    sel z20.s, p1, z19.s, z23.s
    fmul z20.s, z0.s, z20.s
    st1w z20.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::HardSigmoid { const ROUTINE: Routine = routine!([0x00000000, 0x3f800000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x2, #0]
    ld1rw z2.s, p7/z, [x2, #4]
    ld1rw z3.s, p7/z, [x1, #0]
    ld1rw z4.s, p7/z, [x1, #4]
", begin_zip1!(), r"
    movprfx z5, z2
    fmla z5.s, p7/m, z0.s, z1.s
    fmax z5.s, p7/m, z5.s, z3.s
    fmin z5.s, p7/m, z5.s, z4.s
    st1w z5.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::HardSwish { const ROUTINE: Routine = routine!([0x40400000, 0x3e2aaaab, 0x00000000, 0x3f800000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #4]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x1, #12]
", begin_zip1!(), r"
    fadd z5.s, z0.s, z1.s
    fmul z5.s, z5.s, z2.s
    fmax z5.s, p7/m, z5.s, z3.s
    fmin z5.s, p7/m, z5.s, z4.s
    fmul z5.s, z0.s, z5.s
    st1w z5.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::LeakyRelu { const ROUTINE: Routine = routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x2, #0]
", begin_zip1!(), r"
    fcmgt p1.s, p7/z, z1.s, z0.s
    fmul z3.s, z0.s, z2.s
    sel z3.s, p1, z3.s, z0.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Linear { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x2, #0]
    ld1rw z2.s, p7/z, [x2, #4]
", begin_zip1!(), r"
    movprfx z3, z2
    fmla z3.s, p7/m, z0.s, z1.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Logistic { const ROUTINE: Routine = routine!([0x3f800000, 0x41a00000, 0x4b40007f, 0xbfb8aa3b, 0x3f317218, 0xbb35420e, 0x3e2aaa88, 0x40000000, 0xc2ae0000, 0x00000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #8]
    ld1rw z2.s, p7/z, [x1, #4]
    ld1rw z3.s, p7/z, [x1, #12]
    ld1rw z4.s, p7/z, [x1, #16]
    ld1rw z5.s, p7/z, [x1, #20]
    ld1rw z6.s, p7/z, [x1, #24]
    ld1rw z7.s, p7/z, [x1, #28]
    ld1rw z16.s, p7/z, [x1, #32]
    ld1rw z17.s, p7/z, [x1, #36]
    ld1rw z18.s, p7/z, [x1, #0]
", begin_zip1!(), r"
    movprfx z19, z0
    fmin z19.s, p7/m, z19.s, z2.s
    movprfx z20, z1
    fmla z20.s, p7/m, z19.s, z3.s
    fsub z21.s, z20.s, z1.s
    fmla z19.s, p7/m, z21.s, z4.s
    fmul z21.s, z19.s, z19.s
    movprfx z22, z6
    fmla z22.s, p7/m, z5.s, z21.s
    fmad z22.s, p7/m, z21.s, z7.s
    fadd z21.s, z22.s, z19.s
    lsl z20.s, z20.s, #23
    fsub z19.s, z22.s, z19.s
    fmad z19.s, p7/m, z20.s, z21.s
    fdiv z21.s, p7/m, z21.s, z19.s
    fcmgt p1.s, p7/z, z16.s, z0.s
    sel z19.s, p1, z17.s, z21.s
    fmul z19.s, z18.s, z19.s
    st1w z19.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Mish { const ROUTINE: Routine = routine!([0xc2ae0000, 0x40000000, 0x41a00000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff, 0x3f800000, 0x00000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #16]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #12]
    ld1rw z6.s, p7/z, [x1, #24]
    ld1rw z7.s, p7/z, [x1, #20]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
    ld1rw z21.s, p7/z, [x1, #48]
    ld1rw z22.s, p7/z, [x1, #52]
", begin_zip1!(), r"
    movprfx z23, z0
    fmax z23.s, p7/m, z23.s, z1.s
    fmin z23.s, p7/m, z23.s, z4.s
    movprfx z24, z2
    fmla z24.s, p7/m, z23.s, z5.s
    fsub z24.s, z24.s, z2.s
    fmla z23.s, p7/m, z24.s, z6.s
    fmla z23.s, p7/m, z24.s, z7.s
    movprfx z25, z17
    fmla z25.s, p7/m, z16.s, z23.s
    fmad z25.s, p7/m, z23.s, z18.s
    fmad z25.s, p7/m, z23.s, z19.s
    fmad z25.s, p7/m, z23.s, z20.s
    fmul z26.s, z23.s, z23.s
    fmla z23.s, p7/m, z26.s, z25.s
    fadd z23.s, z23.s, z21.s
    fcvtzs z24.s, p7/m, z24.s
    fscale z23.s, p7/m, z23.s, z24.s
    fadd z24.s, z23.s, z3.s
    fmul z23.s, z23.s, z24.s
    fcmgt p1.s, p7/z, z1.s, z0.s
    fadd z24.s, z23.s, z3.s
    fdiv z23.s, p7/m, z23.s, z24.s
    sel z23.s, p1, z22.s, z23.s
    fmul z23.s, z0.s, z23.s
    st1w z23.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Selu { const ROUTINE: Routine = routine!([0x00000000, 0xc1a00000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3f800000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #12]
    ld1rw z3.s, p7/z, [x1, #24]
    ld1rw z4.s, p7/z, [x1, #4]
    ld1rw z5.s, p7/z, [x1, #8]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #16]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
    ld1rw z18.s, p7/z, [x1, #36]
    ld1rw z19.s, p7/z, [x1, #40]
    ld1rw z20.s, p7/z, [x1, #44]
    ld1rw z21.s, p7/z, [x2, #0]
    ld1rw z22.s, p7/z, [x2, #4]
", begin_zip1!(), r"
    fcmgt p1.s, p7/z, z1.s, z0.s
    movprfx z23, z0
    fmax z23.s, p7/m, z23.s, z4.s
    fmin z23.s, p7/m, z23.s, z1.s
    movprfx z24, z2
    fmla z24.s, p7/m, z23.s, z5.s
    fsub z24.s, z24.s, z2.s
    fmla z23.s, p7/m, z24.s, z6.s
    fmla z23.s, p7/m, z24.s, z7.s
    fcvtzs z24.s, p7/m, z24.s
    movprfx z25, z3
    fscale z25.s, p7/m, z25.s, z24.s
    movprfx z24, z17
    fmla z24.s, p7/m, z16.s, z23.s
    fmad z24.s, p7/m, z23.s, z18.s
    fmad z24.s, p7/m, z23.s, z19.s
    fmad z24.s, p7/m, z23.s, z20.s
    fmul z26.s, z23.s, z23.s
    fmla z23.s, p7/m, z26.s, z24.s
    fsub z24.s, z25.s, z3.s
    fmla z24.s, p7/m, z25.s, z23.s
    fmul z23.s, z21.s, z24.s
    sel z23.s, p1, z23.s, z0.s
    fmul z23.s, z22.s, z23.s
    st1w z23.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Silu { const ROUTINE: Routine = routine!([0x41a00000, 0x4b40007f, 0xbfb8aa3b, 0x3f317218, 0xbb35420e, 0x3e2aaa88, 0x40000000, 0xc2ae0000, 0x00000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #4]
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x1, #12]
    ld1rw z5.s, p7/z, [x1, #16]
    ld1rw z6.s, p7/z, [x1, #20]
    ld1rw z7.s, p7/z, [x1, #24]
    ld1rw z16.s, p7/z, [x1, #28]
    ld1rw z17.s, p7/z, [x1, #32]
", begin_zip1!(), r"
    movprfx z18, z0
    fmin z18.s, p7/m, z18.s, z2.s
    movprfx z19, z1
    fmla z19.s, p7/m, z18.s, z3.s
    fsub z20.s, z19.s, z1.s
    fmla z18.s, p7/m, z20.s, z4.s
    fmul z20.s, z18.s, z18.s
    movprfx z21, z6
    fmla z21.s, p7/m, z5.s, z20.s
    fmad z21.s, p7/m, z20.s, z7.s
    fadd z20.s, z21.s, z18.s
    lsl z19.s, z19.s, #23
    fsub z18.s, z21.s, z18.s
    fmad z18.s, p7/m, z19.s, z20.s
    fdiv z20.s, p7/m, z20.s, z18.s
    fcmgt p1.s, p7/z, z16.s, z0.s
    sel z18.s, p1, z17.s, z20.s
    fmul z18.s, z0.s, z18.s
    st1w z18.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Softplus { const ROUTINE: Routine = routine!([0xc2d20000, 0x42b40000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff, 0x3f800000, 0x00800000, 0x4b000000, 0x3f3504f3, 0x41b80000, 0x00000000, 0xbd9c26ab, 0x3e043550, 0xbe07a1bb, 0x3e113679, 0xbe2a12a0, 0x3e4cd210, 0xbe80021a, 0x3eaaaaa8, 0xbefffffc, 0xb95e8083, 0x3f318000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #44]
    ld1rw z2.s, p7/z, [x1, #12]
    ld1rw z3.s, p7/z, [x1, #64]
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x1, #4]
    ld1rw z6.s, p7/z, [x1, #8]
    ld1rw z7.s, p7/z, [x1, #20]
    ld1rw z16.s, p7/z, [x1, #16]
    ld1rw z17.s, p7/z, [x1, #24]
    ld1rw z18.s, p7/z, [x1, #28]
    ld1rw z19.s, p7/z, [x1, #32]
    ld1rw z20.s, p7/z, [x1, #36]
    ld1rw z21.s, p7/z, [x1, #40]
    ld1rw z22.s, p7/z, [x1, #48]
    ld1rw z23.s, p7/z, [x1, #52]
    ld1rw z24.s, p7/z, [x1, #56]
", begin_zip1!(), r"
    movprfx z25, z0
    fabs z25.s, p7/m, z0.s
    fneg z25.s, p7/m, z25.s
    fmax z25.s, p7/m, z25.s, z4.s
    fmin z25.s, p7/m, z25.s, z5.s
    movprfx z26, z2
    fmla z26.s, p7/m, z25.s, z6.s
    fsub z26.s, z26.s, z2.s
    fmla z25.s, p7/m, z26.s, z7.s
    fmla z25.s, p7/m, z26.s, z16.s
    movprfx z27, z18
    fmla z27.s, p7/m, z17.s, z25.s
    fmad z27.s, p7/m, z25.s, z19.s
    fmad z27.s, p7/m, z25.s, z20.s
    fmad z27.s, p7/m, z25.s, z21.s
    fmul z28.s, z25.s, z25.s
    fmla z25.s, p7/m, z28.s, z27.s
    fadd z25.s, z25.s, z1.s
    fcvtzs z26.s, p7/m, z26.s
    fscale z25.s, p7/m, z25.s, z26.s
    fadd z26.s, z1.s, z25.s
    fsub z27.s, z26.s, z1.s
    fsub z25.s, z25.s, z27.s
    movprfx z27, z1
    fdiv z27.s, p7/m, z27.s, z26.s
    fcmgt p1.s, p7/z, z22.s, z26.s
    fmul z28.s, z26.s, z23.s
    sel z26.s, p1, z28.s, z26.s
    sub z28.s, z26.s, z24.s
    asr z28.s, z28.s, #23
    lsl z29.s, z28.s, #23
    sub z26.s, z26.s, z29.s
    fsub z26.s, z26.s, z1.s
    scvtf z28.s, p7/m, z28.s
    ld1rw z29.s, p7/z, [x1, #60]
    sel z29.s, p1, z29.s, z3.s
    fsub z28.s, z28.s, z29.s
    fmul z29.s, z26.s, z26.s
    ld1rw z30.s, p7/z, [x1, #68]
    ld1rw z31.s, p7/z, [x1, #72]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #76]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #80]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #84]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #88]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #92]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #96]
    fmla z31.s, p7/m, z30.s, z26.s
    ld1rw z30.s, p7/z, [x1, #100]
    fmla z30.s, p7/m, z31.s, z26.s
    ld1rw z31.s, p7/z, [x1, #104]
    fmul z31.s, z28.s, z31.s
    fmla z31.s, p7/m, z29.s, z30.s
    fadd z26.s, z26.s, z31.s
    ld1rw z29.s, p7/z, [x1, #108]
    fmla z26.s, p7/m, z28.s, z29.s
    fmla z26.s, p7/m, z25.s, z27.s
    movprfx z25, z0
    fmax z25.s, p7/m, z25.s, z3.s
    fadd z25.s, z25.s, z26.s
    st1w z25.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Softsign { const ROUTINE: Routine = routine!([0xce6e6b28, 0x4e6e6b28, 0x3f800000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #4]
    ld1rw z3.s, p7/z, [x1, #8]
", begin_zip1!(), r"
    movprfx z4, z0
    fmax z4.s, p7/m, z4.s, z1.s
    fmin z4.s, p7/m, z4.s, z2.s
    movprfx z5, z4
    fabs z5.s, p7/m, z4.s
    fadd z5.s, z5.s, z3.s
    fdiv z4.s, p7/m, z4.s, z5.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Square { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
", begin_zip1!(), r"
    fmul z1.s, z0.s, z0.s
    st1w z1.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Swish { const ROUTINE: Routine = routine!([0x41a00000, 0x4b40007f, 0xbfb8aa3b, 0x3f317218, 0xbb35420e, 0x3e2aaa88, 0x40000000, 0xc2ae0000, 0x00000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #4]
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x1, #0]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x1, #12]
    ld1rw z6.s, p7/z, [x1, #16]
    ld1rw z7.s, p7/z, [x1, #20]
    ld1rw z16.s, p7/z, [x1, #24]
    ld1rw z17.s, p7/z, [x1, #28]
    ld1rw z18.s, p7/z, [x1, #32]
", begin_zip1!(), r"
    fmul z19.s, z0.s, z2.s
    movprfx z20, z19
    fmin z20.s, p7/m, z20.s, z3.s
    movprfx z21, z1
    fmla z21.s, p7/m, z20.s, z4.s
    fsub z22.s, z21.s, z1.s
    fmla z20.s, p7/m, z22.s, z5.s
    fmul z22.s, z20.s, z20.s
    movprfx z23, z7
    fmla z23.s, p7/m, z6.s, z22.s
    fmad z23.s, p7/m, z22.s, z16.s
    fadd z22.s, z23.s, z20.s
    lsl z21.s, z21.s, #23
    fsub z20.s, z23.s, z20.s
    fmad z20.s, p7/m, z21.s, z22.s
    fdiv z22.s, p7/m, z22.s, z20.s
    fcmgt p1.s, p7/z, z17.s, z19.s
    sel z19.s, p1, z18.s, z22.s
    fmul z19.s, z0.s, z19.s
    st1w z19.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Tanh { const ROUTINE: Routine = routine!([0xc0000000, 0xc1a00000, 0x00000000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3f800000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff, 0x40000000, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #16]
    ld1rw z2.s, p7/z, [x1, #28]
    ld1rw z3.s, p7/z, [x2, #4]
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x1, #4]
    ld1rw z6.s, p7/z, [x1, #8]
    ld1rw z7.s, p7/z, [x1, #12]
    ld1rw z16.s, p7/z, [x1, #24]
    ld1rw z17.s, p7/z, [x1, #20]
    ld1rw z18.s, p7/z, [x1, #32]
    ld1rw z19.s, p7/z, [x1, #36]
    ld1rw z20.s, p7/z, [x1, #40]
    ld1rw z21.s, p7/z, [x1, #44]
    ld1rw z22.s, p7/z, [x1, #48]
    ld1rw z23.s, p7/z, [x1, #52]
    ld1rw z24.s, p7/z, [x1, #56]
    ld1rw z25.s, p7/z, [x2, #0]
", begin_zip1!(), r"
    fmul z26.s, z0.s, z3.s
    movprfx z27, z26
    fabs z27.s, p7/m, z26.s
    fmul z27.s, z27.s, z4.s
    fmax z27.s, p7/m, z27.s, z5.s
    fmin z27.s, p7/m, z27.s, z6.s
    movprfx z28, z1
    fmla z28.s, p7/m, z27.s, z7.s
    fsub z28.s, z28.s, z1.s
    fmla z27.s, p7/m, z28.s, z16.s
    fmla z27.s, p7/m, z28.s, z17.s
    fcvtzs z28.s, p7/m, z28.s
    movprfx z29, z2
    fscale z29.s, p7/m, z29.s, z28.s
    movprfx z28, z19
    fmla z28.s, p7/m, z18.s, z27.s
    fmad z28.s, p7/m, z27.s, z20.s
    fmad z28.s, p7/m, z27.s, z21.s
    fmad z28.s, p7/m, z27.s, z22.s
    fmul z30.s, z27.s, z27.s
    fmla z27.s, p7/m, z30.s, z28.s
    fsub z28.s, z29.s, z2.s
    fmla z28.s, p7/m, z29.s, z27.s
    fadd z27.s, z28.s, z23.s
    fdiv z28.s, p7/m, z28.s, z27.s
    fabs z28.s, p7/m, z28.s
.if {sve2}
    movprfx z27, z28
    bcax z27.d, z27.d, z26.d, z24.d
.else
    bic z27.d, z26.d, z24.d
    eor z27.d, z27.d, z28.d
.endif
    fmul z26.s, z25.s, z27.s
    st1w z26.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::ThresholdedRelu { const ROUTINE: Routine = routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x2, #0]
    ld1rw z2.s, p7/z, [x1, #0]
", begin_zip1!(), r"
    fcmge p1.s, p7/z, z1.s, z0.s
    sel z3.s, p1, z2.s, z0.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Add { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    fadd z4.s, z0.s, z1.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::AddSquare { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    movprfx z4, z0
    fmla z4.s, p7/m, z1.s, z1.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::Cube { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    fmul z4.s, z0.s, z0.s
    fmul z4.s, z4.s, z0.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::Div { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    movprfx z4, z0
    fdiv z4.s, p7/m, z4.s, z1.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::Max { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    movprfx z4, z0
    fmax z4.s, p7/m, z4.s, z1.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::Min { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    movprfx z4, z0
    fmin z4.s, p7/m, z4.s, z1.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::Mul { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    fmul z4.s, z0.s, z1.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::Pow { const ROUTINE: Routine = routine!([0x3f800000, 0x7f800000, 0x00800000, 0x4b000000, 0x3f3504f3, 0x41b80000, 0x00000000, 0x40000000, 0x3e78a036, 0x3e91e9e8, 0x3eccce13, 0x3f2aaaaa, 0x3f318000, 0xb95e8083, 0xff800000, 0x7fc00000, 0xc2d20000, 0x42b40000, 0x3fb8aa3b, 0x4b400000, 0x395e8083, 0xbf318000, 0x3ab5ce2a, 0x3c0912a2, 0x3d2aab79, 0x3e2aaa5a, 0x3effffff, 0x3f000000, 0x7fffffff], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #24]
    ld1rw z4.s, p7/z, [x1, #28]
    ld1rw z5.s, p7/z, [x1, #60]
    ld1rw z6.s, p7/z, [x1, #76]
    ld1rw z7.s, p7/z, [x1, #8]
    ld1rw z16.s, p7/z, [x1, #12]
    ld1rw z17.s, p7/z, [x1, #16]
    ld1rw z18.s, p7/z, [x1, #20]
    ld1rw z19.s, p7/z, [x1, #32]
    ld1rw z20.s, p7/z, [x1, #36]
    ld1rw z21.s, p7/z, [x1, #40]
    ld1rw z22.s, p7/z, [x1, #44]
", begin_zip2!(), r"
    movprfx z23, z0
    fabs z23.s, p7/m, z0.s
    fcmgt p1.s, p7/z, z7.s, z23.s
    fmul z24.s, z23.s, z16.s
    sel z24.s, p1, z24.s, z23.s
    sub z25.s, z24.s, z17.s
    asr z25.s, z25.s, #23
    lsl z26.s, z25.s, #23
    sub z24.s, z24.s, z26.s
    fsub z24.s, z24.s, z2.s
    scvtf z25.s, p7/m, z25.s
    sel z26.s, p1, z18.s, z3.s
    fsub z25.s, z25.s, z26.s
    fadd z26.s, z24.s, z4.s
    fdivr z26.s, p7/m, z26.s, z2.s
    fmul z27.s, z24.s, z26.s
    fadd z28.s, z27.s, z27.s
    fmul z29.s, z27.s, z27.s
    movprfx z30, z27
    fneg z30.s, p7/m, z27.s
    fsub z31.s, z24.s, z28.s
    fmla z31.s, p7/m, z30.s, z24.s
    fmul z24.s, z31.s, z26.s
    movprfx z26, z4
    fmla z26.s, p7/m, z4.s, z29.s
    fmul z24.s, z24.s, z26.s
    fmul z26.s, z27.s, z29.s
    movprfx z27, z20
    fmla z27.s, p7/m, z19.s, z29.s
    fmad z27.s, p7/m, z29.s, z21.s
    fmad z27.s, p7/m, z29.s, z22.s
    fmla z24.s, p7/m, z26.s, z27.s
    ld1rw z26.s, p7/z, [x1, #48]
    fmul z26.s, z25.s, z26.s
    fadd z27.s, z26.s, z28.s
    fsub z26.s, z26.s, z27.s
    fadd z26.s, z26.s, z28.s
    ld1rw z28.s, p7/z, [x1, #52]
    fmla z26.s, p7/m, z25.s, z28.s
    fadd z24.s, z24.s, z26.s
    fadd z25.s, z27.s, z24.s
    fsub z26.s, z27.s, z25.s
    fadd z24.s, z26.s, z24.s
    ld1rw z26.s, p7/z, [x1, #4]
    fcmgt p1.s, p7/z, z26.s, z23.s
    sel z26.s, p1, z25.s, z23.s
    fcmeq p2.s, p7/z, z23.s, z3.s
    ld1rw z27.s, p7/z, [x1, #56]
    sel z26.s, p2, z27.s, z26.s
    fcmgt p2.s, p7/z, z3.s, z23.s
    sel z26.s, p2, z5.s, z26.s
    fmul z26.s, z1.s, z26.s
    movprfx z27, z26
    fneg z27.s, p7/m, z26.s
    fmla z27.s, p7/m, z1.s, z25.s
    fmla z27.s, p7/m, z1.s, z24.s
    fcmeq p2.s, p7/z, z23.s, z2.s
    ld1rw z23.s, p7/z, [x1, #64]
    fmax z23.s, p7/m, z23.s, z26.s
    ld1rw z24.s, p7/z, [x1, #68]
    fmin z23.s, p7/m, z23.s, z24.s
    ld1rw z24.s, p7/z, [x1, #72]
    fmad z24.s, p7/m, z23.s, z6.s
    fsub z24.s, z24.s, z6.s
    ld1rw z25.s, p7/z, [x1, #84]
    fmad z25.s, p7/m, z24.s, z23.s
    ld1rw z28.s, p7/z, [x1, #80]
    fmla z25.s, p7/m, z24.s, z28.s
    fcmeq p3.s, p7/z, z23.s, z26.s
    fadd z23.s, z25.s, z27.s
    sel z23.s, p3, z23.s, z25.s
    ld1rw z25.s, p7/z, [x1, #88]
    ld1rw z26.s, p7/z, [x1, #92]
    fmla z26.s, p7/m, z25.s, z23.s
    ld1rw z25.s, p7/z, [x1, #96]
    fmla z25.s, p7/m, z26.s, z23.s
    ld1rw z26.s, p7/z, [x1, #100]
    fmla z26.s, p7/m, z25.s, z23.s
    ld1rw z25.s, p7/z, [x1, #104]
    fmla z25.s, p7/m, z26.s, z23.s
    fmul z26.s, z23.s, z23.s
    fmla z23.s, p7/m, z26.s, z25.s
    fadd z23.s, z23.s, z2.s
    fcvtzs z24.s, p7/m, z24.s
    fscale z23.s, p7/m, z23.s, z24.s
    sel z23.s, p2, z2.s, z23.s
    ld1rw z24.s, p7/z, [x1, #108]
    fmul z24.s, z1.s, z24.s
    movprfx z25, z24
    frintm z25.s, p7/m, z24.s
    fcmeq p2.s, p7/z, z25.s, z24.s
    ld1rw z24.s, p7/z, [x1, #112]
.if {sve2}
    movprfx z25, z23
    bcax z25.d, z25.d, z0.d, z24.d
.else
    bic z25.d, z0.d, z24.d
    eor z25.d, z25.d, z23.d
.endif
    sel z24.s, p2, z23.s, z25.s
    fcmgt p2.s, p7/z, z3.s, z0.s
    and p1.b, p7/z, p2.b, p1.b
    sel z23.s, p1, z5.s, z23.s
    fcmeq p1.s, p7/z, z1.s, z3.s
    movprfx z25, z1
    frintm z25.s, p7/m, z1.s
    fcmeq p2.s, p7/z, z25.s, z1.s
    sel z23.s, p2, z24.s, z23.s
    sel z23.s, p1, z2.s, z23.s
    ld1rw z24.s, p7/z, [x2, #0]
    fmax z23.s, p7/m, z23.s, z24.s
    ld1rw z24.s, p7/z, [x2, #4]
    fmin z23.s, p7/m, z23.s, z24.s
    st1w z23.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::PRelu { const ROUTINE: Routine = routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x2, #0]
    ld1rw z4.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    fcmgt p1.s, p7/z, z2.s, z0.s
    fmul z5.s, z0.s, z1.s
    sel z5.s, p1, z5.s, z0.s
    fmax z5.s, p7/m, z5.s, z3.s
    fmin z5.s, p7/m, z5.s, z4.s
    st1w z5.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::SquaredDiff { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    fsub z4.s, z0.s, z1.s
    fmul z4.s, z4.s, z4.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::Sub { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x2, #0]
    ld1rw z3.s, p7/z, [x2, #4]
", begin_zip2!(), r"
    fsub z4.s, z0.s, z1.s
    fmax z4.s, p7/m, z4.s, z2.s
    fmin z4.s, p7/m, z4.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip2!()); }

impl Recorded for formulas::Normalize { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
", begin_zip4!(), r"
    fsub z4.s, z0.s, z1.s
    fmad z4.s, p7/m, z2.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip4!()); }

impl Recorded for formulas::NormalizeEvenly { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x2, #0]
    ld1rw z2.s, p7/z, [x2, #4]
    ld1rw z3.s, p7/z, [x2, #8]
", begin_zip1!(), r"
    fsub z4.s, z0.s, z1.s
    fmad z4.s, p7/m, z2.s, z3.s
    st1w z4.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

impl Recorded for formulas::Scale { const ROUTINE: Routine = routine!([], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x2, #0]
", begin_zip1!(), r"
    fmul z2.s, z0.s, z1.s
    st1w z2.s, p0, [x5, x7, lsl #2]
", end_zip1!()); }

#[inline(always)]
pub(super) fn along_row(fold: Fold) -> Routine { match fold {
Fold::Sum => routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x2, #4]
    mov z0.d, z4.d
    mov z1.d, z4.d
    mov z2.d, z4.d
    mov z3.d, z4.d
", begin_chains!(), r"
    ld1w z6.s, p7/z, [x8, #0, mul vl]
    fsub z6.s, z6.s, z5.s
    fadd z0.s, z0.s, z6.s
    ld1w z6.s, p7/z, [x8, #1, mul vl]
    fsub z6.s, z6.s, z5.s
    fadd z1.s, z1.s, z6.s
    ld1w z6.s, p7/z, [x8, #2, mul vl]
    fsub z6.s, z6.s, z5.s
    fadd z2.s, z2.s, z6.s
    ld1w z6.s, p7/z, [x8, #3, mul vl]
    fsub z6.s, z6.s, z5.s
    fadd z3.s, z3.s, z6.s
", end_chains!(), r"
    fadd z0.s, z0.s, z1.s
    fadd z2.s, z2.s, z3.s
    fadd z0.s, z0.s, z2.s
", begin_columns!(), r"
    ld1w z6.s, p0/z, [x8, x7, lsl #2]
    fsub z6.s, z6.s, z5.s
    fadd z6.s, z0.s, z6.s
    sel z0.s, p0, z6.s, z0.s
", begin_lanes!(), r"
    uzp1 z6.s, z0.s, z4.s
    uzp2 z7.s, z0.s, z4.s
    fadd z0.s, z6.s, z7.s
", end_lanes!()),
Fold::SumAbs => routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x2, #4]
    mov z0.d, z4.d
    mov z1.d, z4.d
    mov z2.d, z4.d
    mov z3.d, z4.d
", begin_chains!(), r"
    ld1w z6.s, p7/z, [x8, #0, mul vl]
    fsub z6.s, z6.s, z5.s
    fabs z6.s, p7/m, z6.s
    fadd z0.s, z0.s, z6.s
    ld1w z6.s, p7/z, [x8, #1, mul vl]
    fsub z6.s, z6.s, z5.s
    fabs z6.s, p7/m, z6.s
    fadd z1.s, z1.s, z6.s
    ld1w z6.s, p7/z, [x8, #2, mul vl]
    fsub z6.s, z6.s, z5.s
    fabs z6.s, p7/m, z6.s
    fadd z2.s, z2.s, z6.s
    ld1w z6.s, p7/z, [x8, #3, mul vl]
    fsub z6.s, z6.s, z5.s
    fabs z6.s, p7/m, z6.s
    fadd z3.s, z3.s, z6.s
", end_chains!(), r"
    fadd z0.s, z0.s, z1.s
    fadd z2.s, z2.s, z3.s
    fadd z0.s, z0.s, z2.s
", begin_columns!(), r"
    ld1w z6.s, p0/z, [x8, x7, lsl #2]
    fsub z6.s, z6.s, z5.s
    fabs z6.s, p7/m, z6.s
    fadd z6.s, z0.s, z6.s
    sel z0.s, p0, z6.s, z0.s
", begin_lanes!(), r"
    uzp1 z6.s, z0.s, z4.s
    uzp2 z7.s, z0.s, z4.s
    fadd z0.s, z6.s, z7.s
", end_lanes!()),
Fold::SumSquare => routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x2, #4]
    mov z0.d, z4.d
    mov z1.d, z4.d
    mov z2.d, z4.d
    mov z3.d, z4.d
", begin_chains!(), r"
    ld1w z6.s, p7/z, [x8, #0, mul vl]
    fsub z6.s, z6.s, z5.s
    fmla z0.s, p7/m, z6.s, z6.s
    ld1w z6.s, p7/z, [x8, #1, mul vl]
    fsub z6.s, z6.s, z5.s
    fmla z1.s, p7/m, z6.s, z6.s
    ld1w z6.s, p7/z, [x8, #2, mul vl]
    fsub z6.s, z6.s, z5.s
    fmla z2.s, p7/m, z6.s, z6.s
    ld1w z6.s, p7/z, [x8, #3, mul vl]
    fsub z6.s, z6.s, z5.s
    fmla z3.s, p7/m, z6.s, z6.s
", end_chains!(), r"
    fadd z0.s, z0.s, z1.s
    fadd z2.s, z2.s, z3.s
    fadd z0.s, z0.s, z2.s
", begin_columns!(), r"
    ld1w z6.s, p0/z, [x8, x7, lsl #2]
    fsub z6.s, z6.s, z5.s
    fmad z6.s, p7/m, z6.s, z0.s
    sel z0.s, p0, z6.s, z0.s
", begin_lanes!(), r"
    uzp1 z6.s, z0.s, z4.s
    uzp2 z7.s, z0.s, z4.s
    fadd z0.s, z6.s, z7.s
", end_lanes!()),
Fold::SumExp { .. } => routine!([0x00000000, 0xc2ae0000, 0x4b40007f, 0x3fb8aa3b, 0xbf317218, 0x3c07d130, 0x3d2b9d67, 0x3e2aad3e, 0x3efffee2, 0x3f7ffffb, 0x3f800000], r"
    ptrue p7.b
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x1, #4]
    ld1rw z6.s, p7/z, [x1, #8]
    ld1rw z7.s, p7/z, [x2, #4]
    ld1rw z16.s, p7/z, [x2, #0]
    ld1rw z17.s, p7/z, [x1, #12]
    ld1rw z18.s, p7/z, [x1, #16]
    ld1rw z19.s, p7/z, [x1, #20]
    ld1rw z20.s, p7/z, [x1, #24]
    ld1rw z21.s, p7/z, [x1, #28]
    ld1rw z22.s, p7/z, [x1, #32]
    ld1rw z23.s, p7/z, [x1, #36]
    ld1rw z24.s, p7/z, [x1, #40]
    mov z0.d, z4.d
    mov z1.d, z4.d
    mov z2.d, z4.d
    mov z3.d, z4.d
", begin_chains!(), r"
    ld1w z25.s, p7/z, [x8, #0, mul vl]
    fsub z25.s, z25.s, z7.s
    fmul z25.s, z25.s, z16.s
    fcmgt p1.s, p7/z, z5.s, z25.s
    fmax z25.s, p7/m, z25.s, z5.s
    movprfx z26, z6
    fmla z26.s, p7/m, z25.s, z17.s
    fsub z27.s, z26.s, z6.s
    fmla z25.s, p7/m, z27.s, z18.s
    movprfx z27, z20
    fmla z27.s, p7/m, z19.s, z25.s
    fmad z27.s, p7/m, z25.s, z21.s
    fmad z27.s, p7/m, z25.s, z22.s
    fmad z27.s, p7/m, z25.s, z23.s
    fmad z27.s, p7/m, z25.s, z24.s
    lsl z25.s, z26.s, #23
    fmul z25.s, z27.s, z25.s
    sel z25.s, p1, z4.s, z25.s
    fadd z0.s, z0.s, z25.s
    ld1w z25.s, p7/z, [x8, #1, mul vl]
    fsub z25.s, z25.s, z7.s
    fmul z25.s, z25.s, z16.s
    fcmgt p1.s, p7/z, z5.s, z25.s
    fmax z25.s, p7/m, z25.s, z5.s
    movprfx z26, z6
    fmla z26.s, p7/m, z25.s, z17.s
    fsub z27.s, z26.s, z6.s
    fmla z25.s, p7/m, z27.s, z18.s
    movprfx z27, z20
    fmla z27.s, p7/m, z19.s, z25.s
    fmad z27.s, p7/m, z25.s, z21.s
    fmad z27.s, p7/m, z25.s, z22.s
    fmad z27.s, p7/m, z25.s, z23.s
    fmad z27.s, p7/m, z25.s, z24.s
    lsl z25.s, z26.s, #23
    fmul z25.s, z27.s, z25.s
    sel z25.s, p1, z4.s, z25.s
    fadd z1.s, z1.s, z25.s
    ld1w z25.s, p7/z, [x8, #2, mul vl]
    fsub z25.s, z25.s, z7.s
    fmul z25.s, z25.s, z16.s
    fcmgt p1.s, p7/z, z5.s, z25.s
    fmax z25.s, p7/m, z25.s, z5.s
    movprfx z26, z6
    fmla z26.s, p7/m, z25.s, z17.s
    fsub z27.s, z26.s, z6.s
    fmla z25.s, p7/m, z27.s, z18.s
    movprfx z27, z20
    fmla z27.s, p7/m, z19.s, z25.s
    fmad z27.s, p7/m, z25.s, z21.s
    fmad z27.s, p7/m, z25.s, z22.s
    fmad z27.s, p7/m, z25.s, z23.s
    fmad z27.s, p7/m, z25.s, z24.s
    lsl z25.s, z26.s, #23
    fmul z25.s, z27.s, z25.s
    sel z25.s, p1, z4.s, z25.s
    fadd z2.s, z2.s, z25.s
    ld1w z25.s, p7/z, [x8, #3, mul vl]
    fsub z25.s, z25.s, z7.s
    fmul z25.s, z25.s, z16.s
    fcmgt p1.s, p7/z, z5.s, z25.s
    fmax z25.s, p7/m, z25.s, z5.s
    movprfx z26, z6
    fmla z26.s, p7/m, z25.s, z17.s
    fsub z27.s, z26.s, z6.s
    fmla z25.s, p7/m, z27.s, z18.s
    movprfx z27, z20
    fmla z27.s, p7/m, z19.s, z25.s
    fmad z27.s, p7/m, z25.s, z21.s
    fmad z27.s, p7/m, z25.s, z22.s
    fmad z27.s, p7/m, z25.s, z23.s
    fmad z27.s, p7/m, z25.s, z24.s
    lsl z25.s, z26.s, #23
    fmul z25.s, z27.s, z25.s
    sel z25.s, p1, z4.s, z25.s
    fadd z3.s, z3.s, z25.s
", end_chains!(), r"
    fadd z0.s, z0.s, z1.s
    fadd z2.s, z2.s, z3.s
    fadd z0.s, z0.s, z2.s
", begin_columns!(), r"
    ld1w z25.s, p0/z, [x8, x7, lsl #2]
    fsub z25.s, z25.s, z7.s
    fmul z25.s, z25.s, z16.s
    fcmgt p1.s, p7/z, z5.s, z25.s
    fmax z25.s, p7/m, z25.s, z5.s
    movprfx z26, z6
    fmla z26.s, p7/m, z25.s, z17.s
    fsub z27.s, z26.s, z6.s
    fmla z25.s, p7/m, z27.s, z18.s
    movprfx z27, z20
    fmla z27.s, p7/m, z19.s, z25.s
    fmad z27.s, p7/m, z25.s, z21.s
    fmad z27.s, p7/m, z25.s, z22.s
    fmad z27.s, p7/m, z25.s, z23.s
    fmad z27.s, p7/m, z25.s, z24.s
    lsl z25.s, z26.s, #23
    fmul z25.s, z27.s, z25.s
    sel z25.s, p1, z4.s, z25.s
    fadd z25.s, z0.s, z25.s
    sel z0.s, p0, z25.s, z0.s
", begin_lanes!(), r"
    uzp1 z25.s, z0.s, z4.s
    uzp2 z26.s, z0.s, z4.s
    fadd z0.s, z25.s, z26.s
", end_lanes!()),
Fold::Product => routine!([0x3f800000, 0x00000000], r"
    ptrue p7.b
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x2, #4]
    mov z0.d, z4.d
    mov z1.d, z4.d
    mov z2.d, z4.d
    mov z3.d, z4.d
", begin_chains!(), r"
    ld1w z6.s, p7/z, [x8, #0, mul vl]
    fsub z6.s, z6.s, z5.s
    fmul z0.s, z0.s, z6.s
    ld1w z6.s, p7/z, [x8, #1, mul vl]
    fsub z6.s, z6.s, z5.s
    fmul z1.s, z1.s, z6.s
    ld1w z6.s, p7/z, [x8, #2, mul vl]
    fsub z6.s, z6.s, z5.s
    fmul z2.s, z2.s, z6.s
    ld1w z6.s, p7/z, [x8, #3, mul vl]
    fsub z6.s, z6.s, z5.s
    fmul z3.s, z3.s, z6.s
", end_chains!(), r"
    fmul z0.s, z0.s, z1.s
    fmul z2.s, z2.s, z3.s
    fmul z0.s, z0.s, z2.s
", begin_columns!(), r"
    ld1w z6.s, p0/z, [x8, x7, lsl #2]
    fsub z6.s, z6.s, z5.s
    fmul z6.s, z0.s, z6.s
    sel z0.s, p0, z6.s, z0.s
", begin_lanes!(), r"
    uzp1 z6.s, z0.s, z4.s
    uzp2 z7.s, z0.s, z4.s
    fmul z0.s, z6.s, z7.s
", end_lanes!()),
Fold::Max => routine!([0xff800000, 0x00000000], r"
    ptrue p7.b
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x2, #4]
    mov z0.d, z4.d
    mov z1.d, z4.d
    mov z2.d, z4.d
    mov z3.d, z4.d
", begin_chains!(), r"
    ld1w z6.s, p7/z, [x8, #0, mul vl]
    fsub z6.s, z6.s, z5.s
    fmax z0.s, p7/m, z0.s, z6.s
    ld1w z6.s, p7/z, [x8, #1, mul vl]
    fsub z6.s, z6.s, z5.s
    fmax z1.s, p7/m, z1.s, z6.s
    ld1w z6.s, p7/z, [x8, #2, mul vl]
    fsub z6.s, z6.s, z5.s
    fmax z2.s, p7/m, z2.s, z6.s
    ld1w z6.s, p7/z, [x8, #3, mul vl]
    fsub z6.s, z6.s, z5.s
    fmax z3.s, p7/m, z3.s, z6.s
", end_chains!(), r"
    fmax z0.s, p7/m, z0.s, z1.s
    fmax z2.s, p7/m, z2.s, z3.s
    fmax z0.s, p7/m, z0.s, z2.s
", begin_columns!(), r"
    ld1w z6.s, p0/z, [x8, x7, lsl #2]
    fsub z6.s, z6.s, z5.s
    fmax z6.s, p7/m, z6.s, z0.s
    sel z0.s, p0, z6.s, z0.s
", begin_lanes!(), r"
    uzp1 z6.s, z0.s, z4.s
    uzp2 z7.s, z0.s, z4.s
    movprfx z0, z6
    fmax z0.s, p7/m, z0.s, z7.s
", end_lanes!()),
Fold::Min => routine!([0x7f800000, 0x00000000], r"
    ptrue p7.b
    ld1rw z4.s, p7/z, [x1, #0]
    ld1rw z5.s, p7/z, [x2, #4]
    mov z0.d, z4.d
    mov z1.d, z4.d
    mov z2.d, z4.d
    mov z3.d, z4.d
", begin_chains!(), r"
    ld1w z6.s, p7/z, [x8, #0, mul vl]
    fsub z6.s, z6.s, z5.s
    fmin z0.s, p7/m, z0.s, z6.s
    ld1w z6.s, p7/z, [x8, #1, mul vl]
    fsub z6.s, z6.s, z5.s
    fmin z1.s, p7/m, z1.s, z6.s
    ld1w z6.s, p7/z, [x8, #2, mul vl]
    fsub z6.s, z6.s, z5.s
    fmin z2.s, p7/m, z2.s, z6.s
    ld1w z6.s, p7/z, [x8, #3, mul vl]
    fsub z6.s, z6.s, z5.s
    fmin z3.s, p7/m, z3.s, z6.s
", end_chains!(), r"
    fmin z0.s, p7/m, z0.s, z1.s
    fmin z2.s, p7/m, z2.s, z3.s
    fmin z0.s, p7/m, z0.s, z2.s
", begin_columns!(), r"
    ld1w z6.s, p0/z, [x8, x7, lsl #2]
    fsub z6.s, z6.s, z5.s
    fmin z6.s, p7/m, z6.s, z0.s
    sel z0.s, p0, z6.s, z0.s
", begin_lanes!(), r"
    uzp1 z6.s, z0.s, z4.s
    uzp2 z7.s, z0.s, z4.s
    movprfx z0, z6
    fmin z0.s, p7/m, z0.s, z7.s
", end_lanes!()),
} }

#[inline(always)]
pub(super) fn down_columns(fold: Fold) -> Routine { match fold {
Fold::Sum => routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
", begin_band!(), r"
    mov z1.d, z2.d
1:
    ld1w z3.s, p0/z, [x12, x7, lsl #2]
    fsub z3.s, z3.s, z0.s
    fadd z1.s, z1.s, z3.s
", next_band_row!(), r"
    ld1w z3.s, p0/z, [x5, x7, lsl #2]
    fadd z3.s, z3.s, z1.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_band!()),
Fold::SumAbs => routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
", begin_band!(), r"
    mov z1.d, z2.d
1:
    ld1w z3.s, p0/z, [x12, x7, lsl #2]
    fsub z3.s, z3.s, z0.s
    fabs z3.s, p7/m, z3.s
    fadd z1.s, z1.s, z3.s
", next_band_row!(), r"
    ld1w z3.s, p0/z, [x5, x7, lsl #2]
    fadd z3.s, z3.s, z1.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_band!()),
Fold::SumSquare => routine!([0x00000000], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
", begin_band!(), r"
    mov z1.d, z2.d
1:
    ld1w z3.s, p0/z, [x12, x7, lsl #2]
    fsub z3.s, z3.s, z0.s
    fmla z1.s, p7/m, z3.s, z3.s
", next_band_row!(), r"
    ld1w z3.s, p0/z, [x5, x7, lsl #2]
    fadd z3.s, z3.s, z1.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_band!()),
Fold::SumExp { .. } => routine!([0x00000000, 0xc2ae0000, 0x4b40007f, 0x3fb8aa3b, 0xbf317218, 0x3c07d130, 0x3d2b9d67, 0x3e2aad3e, 0x3efffee2, 0x3f7ffffb, 0x3f800000], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
    ld1rw z3.s, p7/z, [x1, #4]
    ld1rw z4.s, p7/z, [x1, #8]
    ld1rw z5.s, p7/z, [x2, #0]
    ld1rw z6.s, p7/z, [x1, #12]
    ld1rw z7.s, p7/z, [x1, #16]
    ld1rw z16.s, p7/z, [x1, #20]
    ld1rw z17.s, p7/z, [x1, #24]
    ld1rw z18.s, p7/z, [x1, #28]
    ld1rw z19.s, p7/z, [x1, #32]
    ld1rw z20.s, p7/z, [x1, #36]
    ld1rw z21.s, p7/z, [x1, #40]
", begin_band!(), r"
    mov z1.d, z2.d
1:
    ld1w z22.s, p0/z, [x12, x7, lsl #2]
    fsub z22.s, z22.s, z0.s
    fmul z22.s, z22.s, z5.s
    fcmgt p1.s, p7/z, z3.s, z22.s
    fmax z22.s, p7/m, z22.s, z3.s
    movprfx z23, z4
    fmla z23.s, p7/m, z22.s, z6.s
    fsub z24.s, z23.s, z4.s
    fmla z22.s, p7/m, z24.s, z7.s
    movprfx z24, z17
    fmla z24.s, p7/m, z16.s, z22.s
    fmad z24.s, p7/m, z22.s, z18.s
    fmad z24.s, p7/m, z22.s, z19.s
    fmad z24.s, p7/m, z22.s, z20.s
    fmad z24.s, p7/m, z22.s, z21.s
    lsl z22.s, z23.s, #23
    fmul z22.s, z24.s, z22.s
    sel z22.s, p1, z2.s, z22.s
    fadd z1.s, z1.s, z22.s
", next_band_row!(), r"
    ld1w z22.s, p0/z, [x5, x7, lsl #2]
    fadd z22.s, z22.s, z1.s
    st1w z22.s, p0, [x5, x7, lsl #2]
", end_band!()),
Fold::Product => routine!([0x3f800000, 0x00000000], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
", begin_band!(), r"
    mov z1.d, z2.d
1:
    ld1w z3.s, p0/z, [x12, x7, lsl #2]
    fsub z3.s, z3.s, z0.s
    fmul z1.s, z1.s, z3.s
", next_band_row!(), r"
    ld1w z3.s, p0/z, [x5, x7, lsl #2]
    fmul z3.s, z3.s, z1.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_band!()),
Fold::Max => routine!([0xff800000, 0x00000000], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
", begin_band!(), r"
    mov z1.d, z2.d
1:
    ld1w z3.s, p0/z, [x12, x7, lsl #2]
    fsub z3.s, z3.s, z0.s
    fmax z1.s, p7/m, z1.s, z3.s
", next_band_row!(), r"
    ld1w z3.s, p0/z, [x5, x7, lsl #2]
    fmax z3.s, p7/m, z3.s, z1.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_band!()),
Fold::Min => routine!([0x7f800000, 0x00000000], r"
    ptrue p7.b
    ld1rw z2.s, p7/z, [x1, #0]
", begin_band!(), r"
    mov z1.d, z2.d
1:
    ld1w z3.s, p0/z, [x12, x7, lsl #2]
    fsub z3.s, z3.s, z0.s
    fmin z1.s, p7/m, z1.s, z3.s
", next_band_row!(), r"
    ld1w z3.s, p0/z, [x5, x7, lsl #2]
    fmin z3.s, p7/m, z3.s, z1.s
    st1w z3.s, p0, [x5, x7, lsl #2]
", end_band!()),
} }

pub(super) const EXP_SUM: Routine = routine!([0x00000000, 0xc2ae0000, 0x4b40007f, 0x3fb8aa3b, 0xbf317218, 0x3c07d130, 0x3d2b9d67, 0x3e2aad3e, 0x3efffee2, 0x3f7ffffb, 0x3f800000], r"
    ptrue p7.b
    ld1rw z1.s, p7/z, [x1, #0]
    ld1rw z2.s, p7/z, [x1, #4]
    ld1rw z3.s, p7/z, [x1, #8]
    ld1rw z4.s, p7/z, [x2, #4]
    ld1rw z5.s, p7/z, [x2, #0]
    ld1rw z6.s, p7/z, [x1, #12]
    ld1rw z7.s, p7/z, [x1, #16]
    ld1rw z16.s, p7/z, [x1, #20]
    ld1rw z17.s, p7/z, [x1, #24]
    ld1rw z18.s, p7/z, [x1, #28]
    ld1rw z19.s, p7/z, [x1, #32]
    ld1rw z20.s, p7/z, [x1, #36]
    ld1rw z21.s, p7/z, [x1, #40]
    mov z0.d, z1.d
    ldp x3, x4, [x0, #{shape}]
    ldp x5, x6, [x0, #{dst}]
    ldp x8, x9, [x0, #(0 * {input_size} + {inputs})]
", begin_columns!(), r"
    ld1w z22.s, p0/z, [x8, x7, lsl #2]
    fsub z22.s, z22.s, z4.s
    fmul z22.s, z22.s, z5.s
    fcmgt p1.s, p7/z, z2.s, z22.s
    fmax z22.s, p7/m, z22.s, z2.s
    movprfx z23, z3
    fmla z23.s, p7/m, z22.s, z6.s
    fsub z24.s, z23.s, z3.s
    fmla z22.s, p7/m, z24.s, z7.s
    movprfx z24, z17
    fmla z24.s, p7/m, z16.s, z22.s
    fmad z24.s, p7/m, z22.s, z18.s
    fmad z24.s, p7/m, z22.s, z19.s
    fmad z24.s, p7/m, z22.s, z20.s
    fmad z24.s, p7/m, z22.s, z21.s
    lsl z22.s, z23.s, #23
    fmul z22.s, z24.s, z22.s
    sel z22.s, p1, z1.s, z22.s
    st1w z22.s, p0, [x5, x7, lsl #2]
    fadd z22.s, z0.s, z22.s
    sel z0.s, p0, z22.s, z0.s
", begin_lanes!(), r"
    uzp1 z22.s, z0.s, z1.s
    uzp2 z23.s, z0.s, z1.s
    fadd z0.s, z22.s, z23.s
", end_lanes!());

pub(crate) const LANE_ROWS: usize = 6;
pub(crate) const LANE_VECTORS: usize = 4;
pub(crate) const LONG_ROWS: usize = 5;
pub(crate) const SME2_VECTORS: usize = 3;
pub(crate) const BLOCK_ROWS: usize = 4;
pub(crate) const BLOCK_VECTORS: usize = 2;

pub(crate) const F32: u8 = 0;
pub(crate) const HALF: u8 = 1;
pub(crate) const BF16: u8 = 2;
pub(crate) const F16: u8 = 3;
pub(crate) const I8: u8 = 4;
