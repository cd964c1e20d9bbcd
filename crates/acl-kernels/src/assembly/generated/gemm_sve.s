// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension sve
.macro depth_step rows, vectors, lane
.ifgt \vectors - 1
    ld1w z6.s, p0/z, [x3, #0, mul vl]
    ld1w z7.s, p1/z, [x3, #1, mul vl]
.else
    ld1w z6.s, p0/z, [x3, #0, mul vl]
.endif
    fmla z8.s, z6.s, z0.s[\lane]
.ifgt \rows - 1
    fmla z12.s, z6.s, z1.s[\lane]
.ifgt \rows - 2
    fmla z16.s, z6.s, z2.s[\lane]
.ifgt \rows - 3
    fmla z20.s, z6.s, z3.s[\lane]
.ifgt \rows - 4
    fmla z24.s, z6.s, z4.s[\lane]
.ifgt \rows - 5
    fmla z28.s, z6.s, z5.s[\lane]
.endif
.endif
.endif
.endif
.endif
.ifgt \vectors - 1
    fmla z9.s, z7.s, z0.s[\lane]
.ifgt \rows - 1
    fmla z13.s, z7.s, z1.s[\lane]
.ifgt \rows - 2
    fmla z17.s, z7.s, z2.s[\lane]
.ifgt \rows - 3
    fmla z21.s, z7.s, z3.s[\lane]
.ifgt \rows - 4
    fmla z25.s, z7.s, z4.s[\lane]
.ifgt \rows - 5
    fmla z29.s, z7.s, z5.s[\lane]
.endif
.endif
.endif
.endif
.endif
.ifgt \vectors - 2
.ifgt \vectors - 3
    ld1w z6.s, p2/z, [x3, #2, mul vl]
    ld1w z7.s, p3/z, [x3, #3, mul vl]
.else
    ld1w z6.s, p2/z, [x3, #2, mul vl]
.endif
    fmla z10.s, z6.s, z0.s[\lane]
.ifgt \rows - 1
    fmla z14.s, z6.s, z1.s[\lane]
.ifgt \rows - 2
    fmla z18.s, z6.s, z2.s[\lane]
.ifgt \rows - 3
    fmla z22.s, z6.s, z3.s[\lane]
.ifgt \rows - 4
    fmla z26.s, z6.s, z4.s[\lane]
.ifgt \rows - 5
    fmla z30.s, z6.s, z5.s[\lane]
.endif
.endif
.endif
.endif
.endif
.ifgt \vectors - 3
    fmla z11.s, z7.s, z0.s[\lane]
.ifgt \rows - 1
    fmla z15.s, z7.s, z1.s[\lane]
.ifgt \rows - 2
    fmla z19.s, z7.s, z2.s[\lane]
.ifgt \rows - 3
    fmla z23.s, z7.s, z3.s[\lane]
.ifgt \rows - 4
    fmla z27.s, z7.s, z4.s[\lane]
.ifgt \rows - 5
    fmla z31.s, z7.s, z5.s[\lane]
.endif
.endif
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
    b.ne 6f
1:
    ldr x10, [x5, #0]
.ifgt \rows - 1
    ldr x11, [x5, #8]
.ifgt \rows - 2
    ldr x12, [x5, #16]
.ifgt \rows - 3
    ldr x13, [x5, #24]
.ifgt \rows - 4
    ldr x14, [x5, #32]
.ifgt \rows - 5
    ldr x15, [x5, #40]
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
    add x7, x7, #16
    prfm pldl2keep, [x16]
    add x16, x16, x17
    depth_step \rows, \vectors, 0
    depth_step \rows, \vectors, 1
    depth_step \rows, \vectors, 2
    depth_step \rows, \vectors, 3
    cmp x7, x8
    b.lo 2b
    b 4f
3:
    // The last steps, one at a time.
    ld1rqb z0.b, p6/z, [x10, x7]
.ifgt \rows - 1
    ld1rqb z1.b, p6/z, [x11, x7]
.ifgt \rows - 2
    ld1rqb z2.b, p6/z, [x12, x7]
.ifgt \rows - 3
    ld1rqb z3.b, p6/z, [x13, x7]
.ifgt \rows - 4
    ld1rqb z4.b, p6/z, [x14, x7]
.ifgt \rows - 5
    ld1rqb z5.b, p6/z, [x15, x7]
.endif
.endif
.endif
.endif
.endif
    add x7, x7, #4
    depth_step \rows, \vectors, 0
4:
    cmp x7, x9
    b.lo 3b
    ldr x7, [x0, #{rows}]
    add x5, x5, x7, lsl #3
    subs x6, x6, #1
    b.ne 1b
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
    ptrue p6.b, vl4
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
    // Start from zero, a bias or an earlier sum.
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
    ldr x10, [x0, #{start}]
    cbz x10, 8f
    ldr x11, [x0, #{start_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    ld1w z8.s, p0/z, [x10, #0, mul vl]
    ld1w z9.s, p1/z, [x10, #1, mul vl]
    ld1w z10.s, p2/z, [x10, #2, mul vl]
    ld1w z11.s, p3/z, [x10, #3, mul vl]
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    ld1w z12.s, p0/z, [x10, #0, mul vl]
    ld1w z13.s, p1/z, [x10, #1, mul vl]
    ld1w z14.s, p2/z, [x10, #2, mul vl]
    ld1w z15.s, p3/z, [x10, #3, mul vl]
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    ld1w z16.s, p0/z, [x10, #0, mul vl]
    ld1w z17.s, p1/z, [x10, #1, mul vl]
    ld1w z18.s, p2/z, [x10, #2, mul vl]
    ld1w z19.s, p3/z, [x10, #3, mul vl]
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    ld1w z20.s, p0/z, [x10, #0, mul vl]
    ld1w z21.s, p1/z, [x10, #1, mul vl]
    ld1w z22.s, p2/z, [x10, #2, mul vl]
    ld1w z23.s, p3/z, [x10, #3, mul vl]
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    ld1w z24.s, p0/z, [x10, #0, mul vl]
    ld1w z25.s, p1/z, [x10, #1, mul vl]
    ld1w z26.s, p2/z, [x10, #2, mul vl]
    ld1w z27.s, p3/z, [x10, #3, mul vl]
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    ld1w z28.s, p0/z, [x10, #0, mul vl]
    ld1w z29.s, p1/z, [x10, #1, mul vl]
    ld1w z30.s, p2/z, [x10, #2, mul vl]
    ld1w z31.s, p3/z, [x10, #3, mul vl]
8:
    ldr x3, [x0, #{b}]
    ldr x4, [x0, #{b_stride}]
    lsl x4, x4, #2
    ldr x5, [x0, #{a}]
    add x5, x5, x1, lsl #3
    ldr x6, [x0, #{segments}]
    ldr x9, [x0, #{depth}]
    lsl x9, x9, #2
    and x8, x9, #-16
    // The first shape that covers the tile runs.
    ptest p7, p1.b
    b.any 12f
    along_depth 1, 1
    along_depth 2, 1
    along_depth 3, 1
    along_depth 4, 1
    along_depth 5, 1
    along_depth 6, 1
12:
    ptest p7, p2.b
    b.any 12f
    along_depth 1, 2
    along_depth 2, 2
    along_depth 3, 2
    along_depth 4, 2
    along_depth 5, 2
    along_depth 6, 2
12:
    ptest p7, p3.b
    b.any 12f
    along_depth 1, 3
    along_depth 2, 3
    along_depth 3, 3
    along_depth 4, 3
    along_depth 5, 3
    along_depth 6, 3
12:
    along_depth 1, 4
    along_depth 2, 4
    along_depth 3, 4
    along_depth 4, 4
    along_depth 5, 4
    along_depth 6, 4
12:
13:
    ldr x10, [x0, #{addend}]
    cbz x10, 8f
    ldr x11, [x0, #{addend_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    fadd z8.s, z8.s, z5.s
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    fadd z9.s, z9.s, z5.s
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    fadd z10.s, z10.s, z5.s
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    fadd z11.s, z11.s, z5.s
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    fadd z12.s, z12.s, z5.s
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    fadd z13.s, z13.s, z5.s
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    fadd z14.s, z14.s, z5.s
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    fadd z15.s, z15.s, z5.s
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    fadd z16.s, z16.s, z5.s
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    fadd z17.s, z17.s, z5.s
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    fadd z18.s, z18.s, z5.s
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    fadd z19.s, z19.s, z5.s
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    fadd z20.s, z20.s, z5.s
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    fadd z21.s, z21.s, z5.s
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    fadd z22.s, z22.s, z5.s
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    fadd z23.s, z23.s, z5.s
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    fadd z24.s, z24.s, z5.s
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    fadd z25.s, z25.s, z5.s
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    fadd z26.s, z26.s, z5.s
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    fadd z27.s, z27.s, z5.s
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    ld1w z5.s, p0/z, [x10, #0, mul vl]
    fadd z28.s, z28.s, z5.s
    ld1w z5.s, p1/z, [x10, #1, mul vl]
    fadd z29.s, z29.s, z5.s
    ld1w z5.s, p2/z, [x10, #2, mul vl]
    fadd z30.s, z30.s, z5.s
    ld1w z5.s, p3/z, [x10, #3, mul vl]
    fadd z31.s, z31.s, z5.s
8:
    ld1rw z6.s, p7/z, [x0, #{low}]
    ld1rw z7.s, p7/z, [x0, #{high}]
    ldr x10, [x0, #{c}]
    cbz x10, 8f
    ldr x11, [x0, #{c_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    fmax z8.s, p7/m, z8.s, z6.s
    fmin z8.s, p7/m, z8.s, z7.s
    st1w z8.s, p0, [x10, #0, mul vl]
    fmax z9.s, p7/m, z9.s, z6.s
    fmin z9.s, p7/m, z9.s, z7.s
    st1w z9.s, p1, [x10, #1, mul vl]
    fmax z10.s, p7/m, z10.s, z6.s
    fmin z10.s, p7/m, z10.s, z7.s
    st1w z10.s, p2, [x10, #2, mul vl]
    fmax z11.s, p7/m, z11.s, z6.s
    fmin z11.s, p7/m, z11.s, z7.s
    st1w z11.s, p3, [x10, #3, mul vl]
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    fmax z12.s, p7/m, z12.s, z6.s
    fmin z12.s, p7/m, z12.s, z7.s
    st1w z12.s, p0, [x10, #0, mul vl]
    fmax z13.s, p7/m, z13.s, z6.s
    fmin z13.s, p7/m, z13.s, z7.s
    st1w z13.s, p1, [x10, #1, mul vl]
    fmax z14.s, p7/m, z14.s, z6.s
    fmin z14.s, p7/m, z14.s, z7.s
    st1w z14.s, p2, [x10, #2, mul vl]
    fmax z15.s, p7/m, z15.s, z6.s
    fmin z15.s, p7/m, z15.s, z7.s
    st1w z15.s, p3, [x10, #3, mul vl]
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    fmax z16.s, p7/m, z16.s, z6.s
    fmin z16.s, p7/m, z16.s, z7.s
    st1w z16.s, p0, [x10, #0, mul vl]
    fmax z17.s, p7/m, z17.s, z6.s
    fmin z17.s, p7/m, z17.s, z7.s
    st1w z17.s, p1, [x10, #1, mul vl]
    fmax z18.s, p7/m, z18.s, z6.s
    fmin z18.s, p7/m, z18.s, z7.s
    st1w z18.s, p2, [x10, #2, mul vl]
    fmax z19.s, p7/m, z19.s, z6.s
    fmin z19.s, p7/m, z19.s, z7.s
    st1w z19.s, p3, [x10, #3, mul vl]
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    fmax z20.s, p7/m, z20.s, z6.s
    fmin z20.s, p7/m, z20.s, z7.s
    st1w z20.s, p0, [x10, #0, mul vl]
    fmax z21.s, p7/m, z21.s, z6.s
    fmin z21.s, p7/m, z21.s, z7.s
    st1w z21.s, p1, [x10, #1, mul vl]
    fmax z22.s, p7/m, z22.s, z6.s
    fmin z22.s, p7/m, z22.s, z7.s
    st1w z22.s, p2, [x10, #2, mul vl]
    fmax z23.s, p7/m, z23.s, z6.s
    fmin z23.s, p7/m, z23.s, z7.s
    st1w z23.s, p3, [x10, #3, mul vl]
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    fmax z24.s, p7/m, z24.s, z6.s
    fmin z24.s, p7/m, z24.s, z7.s
    st1w z24.s, p0, [x10, #0, mul vl]
    fmax z25.s, p7/m, z25.s, z6.s
    fmin z25.s, p7/m, z25.s, z7.s
    st1w z25.s, p1, [x10, #1, mul vl]
    fmax z26.s, p7/m, z26.s, z6.s
    fmin z26.s, p7/m, z26.s, z7.s
    st1w z26.s, p2, [x10, #2, mul vl]
    fmax z27.s, p7/m, z27.s, z6.s
    fmin z27.s, p7/m, z27.s, z7.s
    st1w z27.s, p3, [x10, #3, mul vl]
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    fmax z28.s, p7/m, z28.s, z6.s
    fmin z28.s, p7/m, z28.s, z7.s
    st1w z28.s, p0, [x10, #0, mul vl]
    fmax z29.s, p7/m, z29.s, z6.s
    fmin z29.s, p7/m, z29.s, z7.s
    st1w z29.s, p1, [x10, #1, mul vl]
    fmax z30.s, p7/m, z30.s, z6.s
    fmin z30.s, p7/m, z30.s, z7.s
    st1w z30.s, p2, [x10, #2, mul vl]
    fmax z31.s, p7/m, z31.s, z6.s
    fmin z31.s, p7/m, z31.s, z7.s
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
