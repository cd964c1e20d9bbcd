// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension sve
.arch_extension i8mm
.macro accumulate sum, term
.iflt {element} - 3
    fadd z\sum\().s, z\sum\().s, z\term\().s
.else
    add z\sum\().s, z\sum\().s, z\term\().s
.endif
.endm
.macro clamp sum
.ifeq {element} - 0
    fmax z\sum\().s, p7/m, z\sum\().s, z6.s
    fmin z\sum\().s, p7/m, z\sum\().s, z7.s
.endif
.endm
.macro depth_step rows, vectors, lane
    ld1w z6.s, p7/z, [x3, #(0 * \vectors + 0), mul vl]
.ifeq \lane
    smmla z8.s, z0.b, z6.b
.else
    smmla z8.s, z1.b, z6.b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla z16.s, z2.b, z6.b
.else
    smmla z16.s, z3.b, z6.b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla z24.s, z4.b, z6.b
.else
    smmla z24.s, z5.b, z6.b
.endif
.endif
.endif
    ld1w z7.s, p7/z, [x3, #(1 * \vectors + 0), mul vl]
.ifeq \lane
    smmla z12.s, z0.b, z7.b
.else
    smmla z12.s, z1.b, z7.b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla z20.s, z2.b, z7.b
.else
    smmla z20.s, z3.b, z7.b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla z28.s, z4.b, z7.b
.else
    smmla z28.s, z5.b, z7.b
.endif
.endif
.endif
.ifgt \vectors - 1
    ld1w z6.s, p7/z, [x3, #(0 * \vectors + 1), mul vl]
.ifeq \lane
    smmla z9.s, z0.b, z6.b
.else
    smmla z9.s, z1.b, z6.b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla z17.s, z2.b, z6.b
.else
    smmla z17.s, z3.b, z6.b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla z25.s, z4.b, z6.b
.else
    smmla z25.s, z5.b, z6.b
.endif
.endif
.endif
    ld1w z7.s, p7/z, [x3, #(1 * \vectors + 1), mul vl]
.ifeq \lane
    smmla z13.s, z0.b, z7.b
.else
    smmla z13.s, z1.b, z7.b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla z21.s, z2.b, z7.b
.else
    smmla z21.s, z3.b, z7.b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla z29.s, z4.b, z7.b
.else
    smmla z29.s, z5.b, z7.b
.endif
.endif
.endif
.ifgt \vectors - 2
    ld1w z6.s, p7/z, [x3, #(0 * \vectors + 2), mul vl]
.ifeq \lane
    smmla z10.s, z0.b, z6.b
.else
    smmla z10.s, z1.b, z6.b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla z18.s, z2.b, z6.b
.else
    smmla z18.s, z3.b, z6.b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla z26.s, z4.b, z6.b
.else
    smmla z26.s, z5.b, z6.b
.endif
.endif
.endif
    ld1w z7.s, p7/z, [x3, #(1 * \vectors + 2), mul vl]
.ifeq \lane
    smmla z14.s, z0.b, z7.b
.else
    smmla z14.s, z1.b, z7.b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla z22.s, z2.b, z7.b
.else
    smmla z22.s, z3.b, z7.b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla z30.s, z4.b, z7.b
.else
    smmla z30.s, z5.b, z7.b
.endif
.endif
.endif
.ifgt \vectors - 3
    ld1w z6.s, p7/z, [x3, #(0 * \vectors + 3), mul vl]
.ifeq \lane
    smmla z11.s, z0.b, z6.b
.else
    smmla z11.s, z1.b, z6.b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla z19.s, z2.b, z6.b
.else
    smmla z19.s, z3.b, z6.b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla z27.s, z4.b, z6.b
.else
    smmla z27.s, z5.b, z6.b
.endif
.endif
.endif
    ld1w z7.s, p7/z, [x3, #(1 * \vectors + 3), mul vl]
.ifeq \lane
    smmla z15.s, z0.b, z7.b
.else
    smmla z15.s, z1.b, z7.b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla z23.s, z2.b, z7.b
.else
    smmla z23.s, z3.b, z7.b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla z31.s, z4.b, z7.b
.else
    smmla z31.s, z5.b, z7.b
.endif
.endif
.endif
.endif
.endif
.endif
    add x3, x3, x4
.endm
.macro along_depth rows, vectors
    cmp x2, #\rows
    b.hi 6f
1:
    mov x10, x5
.ifgt \rows - 1
    add x11, x10, #16
.ifgt \rows - 2
    add x12, x10, x9
.ifgt \rows - 3
    add x13, x12, #16
.ifgt \rows - 4
    add x14, x12, x9
.ifgt \rows - 5
    add x15, x14, #16
.endif
.endif
.endif
.endif
.endif
    mov x7, #0
    cbz x8, 4f
2:
    ld1rqb z0.b, p7/z, [x10, x7]
.ifgt \rows - 1
    ld1rqb z1.b, p7/z, [x11, x7]
.ifgt \rows - 2
    ld1rqb z2.b, p7/z, [x12, x7]
.ifgt \rows - 3
    ld1rqb z3.b, p7/z, [x13, x7]
.ifgt \rows - 4
    ld1rqb z4.b, p7/z, [x14, x7]
.ifgt \rows - 5
    ld1rqb z5.b, p7/z, [x15, x7]
.endif
.endif
.endif
.endif
.endif
    add x7, x7, #32
    prfm pldl2keep, [x16]
    add x16, x16, x17
    depth_step \rows, \vectors, 0
    depth_step \rows, \vectors, 2
    cmp x7, x8
    b.lo 2b
    b 4f
3:
    // The last steps.
    ld1rqb z0.b, p7/z, [x10, x7]
.ifgt \rows - 1
.ifgt \rows - 2
    ld1rqb z2.b, p7/z, [x12, x7]
.ifgt \rows - 3
.ifgt \rows - 4
    ld1rqb z4.b, p7/z, [x14, x7]
.ifgt \rows - 5
.endif
.endif
.endif
.endif
.endif
    add x7, x7, #16
    depth_step \rows, \vectors, 0
4:
    cmp x7, x9
    b.lo 3b
    b 13f
6:
.endm
    stp d8, d9, [sp, #-64]!
    stp d10, d11, [sp, #16]
    stp d12, d13, [sp, #32]
    stp d14, d15, [sp, #48]
    ptrue p7.b
    ldr x9, [x0, #{cols}]
    mov x10, #0
    whilelo p0.s, x10, x9
    incw x10
    whilelo p1.s, x10, x9
    incw x10
    whilelo p2.s, x10, x9
    incw x10
    whilelo p3.s, x10, x9
    incw x10
    // Spread the upcoming memory over the trips, a cache line each at most.
    ldr x9, [x0, #{rows}]
    add x10, x9, #5
    mov x11, #6
    udiv x10, x10, x11
    ldr x11, [x0, #{segments}]
    mul x10, x10, x11
    ldr x11, [x0, #{depth}]
    lsr x11, x11, #2
    mul x10, x10, x11
    ldr x17, [x0, #{upcoming_len}]
    lsl x17, x17, #2
    udiv x17, x17, x10
    mov x11, #64
    cmp x17, x11
    csel x17, x17, x11, lo
    ldr x16, [x0, #{upcoming}]
    mov x1, #0
10:
    // Share the remaining rows evenly, so that no tile is left with too few sums.
    ldr x9, [x0, #{rows}]
    sub x9, x9, x1
    add x10, x9, #5
    mov x11, #6
    udiv x10, x10, x11
    sub x9, x9, #1
    udiv x2, x9, x10
    add x2, x2, #1
    // Whole pairs, except for the last row of all.
    add x9, x9, #1
    add x2, x2, #1
    and x2, x2, #-2
    cmp x2, x9
    csel x2, x2, x9, lo
    mov z8.s, #0
    mov z9.s, #0
    mov z10.s, #0
    mov z11.s, #0
    mov z12.s, #0
    mov z13.s, #0
    mov z14.s, #0
    mov z15.s, #0
    mov z16.s, #0
    mov z17.s, #0
    mov z18.s, #0
    mov z19.s, #0
    mov z20.s, #0
    mov z21.s, #0
    mov z22.s, #0
    mov z23.s, #0
    mov z24.s, #0
    mov z25.s, #0
    mov z26.s, #0
    mov z27.s, #0
    mov z28.s, #0
    mov z29.s, #0
    mov z30.s, #0
    mov z31.s, #0
    ldr x3, [x0, #{b}]
    ldr x4, [x0, #{b_stride}]
    lsl x4, x4, #2
    ldr x5, [x0, #{a}]
    add x5, x5, x1, lsl #3
    ldr x6, [x0, #{segments}]
    ldr x9, [x0, #{depth}]
    lsl x9, x9, #3
    and x8, x9, #-32
    // The tile's first pair of rows, and two rows of `b` at a time.
    ldr x5, [x0, #{packed_a}]
    lsr x7, x1, #1
    madd x5, x7, x9, x5
    lsl x4, x4, #1
    // The first shape that covers the tile runs.
    ptest p7, p1.b
    b.any 12f
    along_depth 2, 1
    along_depth 4, 1
    along_depth 6, 1
12:
    ptest p7, p2.b
    b.any 12f
    along_depth 2, 2
    along_depth 4, 2
    along_depth 6, 2
12:
    ptest p7, p3.b
    b.any 12f
    along_depth 2, 3
    along_depth 4, 3
    along_depth 6, 3
12:
    along_depth 2, 4
    along_depth 4, 4
    along_depth 6, 4
12:
13:
    trn1 z4.d, z8.d, z12.d
    trn2 z12.d, z8.d, z12.d
    mov z8.d, z4.d
    trn1 z4.d, z9.d, z13.d
    trn2 z13.d, z9.d, z13.d
    mov z9.d, z4.d
    trn1 z4.d, z10.d, z14.d
    trn2 z14.d, z10.d, z14.d
    mov z10.d, z4.d
    trn1 z4.d, z11.d, z15.d
    trn2 z15.d, z11.d, z15.d
    mov z11.d, z4.d
    trn1 z4.d, z16.d, z20.d
    trn2 z20.d, z16.d, z20.d
    mov z16.d, z4.d
    trn1 z4.d, z17.d, z21.d
    trn2 z21.d, z17.d, z21.d
    mov z17.d, z4.d
    trn1 z4.d, z18.d, z22.d
    trn2 z22.d, z18.d, z22.d
    mov z18.d, z4.d
    trn1 z4.d, z19.d, z23.d
    trn2 z23.d, z19.d, z23.d
    mov z19.d, z4.d
    trn1 z4.d, z24.d, z28.d
    trn2 z28.d, z24.d, z28.d
    mov z24.d, z4.d
    trn1 z4.d, z25.d, z29.d
    trn2 z29.d, z25.d, z29.d
    mov z25.d, z4.d
    trn1 z4.d, z26.d, z30.d
    trn2 z30.d, z26.d, z30.d
    mov z26.d, z4.d
    trn1 z4.d, z27.d, z31.d
    trn2 z31.d, z27.d, z31.d
    mov z27.d, z4.d
    ldr x10, [x0, #{addend}]
    cbz x10, 8f
    ldr x11, [x0, #{addend_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    accumulate 8, 5
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    accumulate 9, 5
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    accumulate 10, 5
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    accumulate 11, 5
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    accumulate 12, 5
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    accumulate 13, 5
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    accumulate 14, 5
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    accumulate 15, 5
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    accumulate 16, 5
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    accumulate 17, 5
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    accumulate 18, 5
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    accumulate 19, 5
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    accumulate 20, 5
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    accumulate 21, 5
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    accumulate 22, 5
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    accumulate 23, 5
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    accumulate 24, 5
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    accumulate 25, 5
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    accumulate 26, 5
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    accumulate 27, 5
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    accumulate 28, 5
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    accumulate 29, 5
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    accumulate 30, 5
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    accumulate 31, 5
8:
    ld1rw z6.s, p7/z, [x0, #{low}]
    ld1rw z7.s, p7/z, [x0, #{high}]
    ldr x10, [x0, #{c}]
    cbz x10, 8f
    ldr x11, [x0, #{c_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    clamp 8
    st1w z8.s, p0, [x10, #0, mul vl]
    clamp 9
    st1w z9.s, p1, [x10, #1, mul vl]
    clamp 10
    st1w z10.s, p2, [x10, #2, mul vl]
    clamp 11
    st1w z11.s, p3, [x10, #3, mul vl]
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    clamp 12
    st1w z12.s, p0, [x10, #0, mul vl]
    clamp 13
    st1w z13.s, p1, [x10, #1, mul vl]
    clamp 14
    st1w z14.s, p2, [x10, #2, mul vl]
    clamp 15
    st1w z15.s, p3, [x10, #3, mul vl]
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    clamp 16
    st1w z16.s, p0, [x10, #0, mul vl]
    clamp 17
    st1w z17.s, p1, [x10, #1, mul vl]
    clamp 18
    st1w z18.s, p2, [x10, #2, mul vl]
    clamp 19
    st1w z19.s, p3, [x10, #3, mul vl]
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    clamp 20
    st1w z20.s, p0, [x10, #0, mul vl]
    clamp 21
    st1w z21.s, p1, [x10, #1, mul vl]
    clamp 22
    st1w z22.s, p2, [x10, #2, mul vl]
    clamp 23
    st1w z23.s, p3, [x10, #3, mul vl]
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    clamp 24
    st1w z24.s, p0, [x10, #0, mul vl]
    clamp 25
    st1w z25.s, p1, [x10, #1, mul vl]
    clamp 26
    st1w z26.s, p2, [x10, #2, mul vl]
    clamp 27
    st1w z27.s, p3, [x10, #3, mul vl]
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    clamp 28
    st1w z28.s, p0, [x10, #0, mul vl]
    clamp 29
    st1w z29.s, p1, [x10, #1, mul vl]
    clamp 30
    st1w z30.s, p2, [x10, #2, mul vl]
    clamp 31
    st1w z31.s, p3, [x10, #3, mul vl]
8:
    add x1, x1, x2
    ldr x9, [x0, #{rows}]
    cmp x1, x9
    b.lo 10b
    ldp d14, d15, [sp, #48]
    ldp d12, d13, [sp, #32]
    ldp d10, d11, [sp, #16]
    ldp d8, d9, [sp], #64
    ret
.purgem depth_step
.purgem along_depth
.purgem accumulate
.purgem clamp
