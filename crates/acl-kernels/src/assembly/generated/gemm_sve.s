// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension sve
.arch_extension bf16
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
.macro product sum, b, a, lane, odd
.ifeq {element} - 0
    fmla z\sum\().s, z\b\().s, z\a\().s[\lane]
.endif
.ifeq {element} - 1
    bfdot z\sum\().s, z\b\().h, z\a\().h[\lane]
.endif
.ifeq {element} - 2
    fmla z\sum\().h, z\b\().h, z\a\().h[2 * \lane + \odd]
.endif
.ifeq {element} - 3
    sdot z\sum\().s, z\b\().b, z\a\().b[\lane]
.endif
.endm
.macro depth_step rows, vectors, lane
.ifgt \vectors - 1
    ld1w z6.s, p0/z, [x3, #0, mul vl]
    ld1w z7.s, p1/z, [x3, #1, mul vl]
.else
    ld1w z6.s, p0/z, [x3, #0, mul vl]
.endif
    product 8, 6, 0, \lane, 0
.ifgt \rows - 1
    product 12, 6, 1, \lane, 0
.ifgt \rows - 2
    product 16, 6, 2, \lane, 0
.ifgt \rows - 3
    product 20, 6, 3, \lane, 0
.ifgt \rows - 4
    product 24, 6, 4, \lane, 0
.ifgt \rows - 5
    product 28, 6, 5, \lane, 0
.endif
.endif
.endif
.endif
.endif
.ifgt \vectors - 1
    product 9, 7, 0, \lane, 1
.ifgt \rows - 1
    product 13, 7, 1, \lane, 1
.ifgt \rows - 2
    product 17, 7, 2, \lane, 1
.ifgt \rows - 3
    product 21, 7, 3, \lane, 1
.ifgt \rows - 4
    product 25, 7, 4, \lane, 1
.ifgt \rows - 5
    product 29, 7, 5, \lane, 1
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
    product 10, 6, 0, \lane, 0
.ifgt \rows - 1
    product 14, 6, 1, \lane, 0
.ifgt \rows - 2
    product 18, 6, 2, \lane, 0
.ifgt \rows - 3
    product 22, 6, 3, \lane, 0
.ifgt \rows - 4
    product 26, 6, 4, \lane, 0
.ifgt \rows - 5
    product 30, 6, 5, \lane, 0
.endif
.endif
.endif
.endif
.endif
.ifgt \vectors - 3
    product 11, 7, 0, \lane, 1
.ifgt \rows - 1
    product 15, 7, 1, \lane, 1
.ifgt \rows - 2
    product 19, 7, 2, \lane, 1
.ifgt \rows - 3
    product 23, 7, 3, \lane, 1
.ifgt \rows - 4
    product 27, 7, 4, \lane, 1
.ifgt \rows - 5
    product 31, 7, 5, \lane, 1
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
    b.hi 6f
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
    // The last steps.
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
    // Start from a bias or an earlier sum.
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
.macro widen even, odd
.ifeq {element} - 2
    uunpklo z4.s, z\even\().h
    uunpkhi z5.s, z\even\().h
    uunpklo z\even\().s, z\odd\().h
    uunpkhi z\odd\().s, z\odd\().h
    fcvt z4.s, p7/m, z4.h
    fcvt z5.s, p7/m, z5.h
    fcvt z\even\().s, p7/m, z\even\().h
    fcvt z\odd\().s, p7/m, z\odd\().h
    accumulate \even, 4
    accumulate \odd, 5
.endif
.endm
    widen 8, 9
    widen 10, 11
    widen 12, 13
    widen 14, 15
    widen 16, 17
    widen 18, 19
    widen 20, 21
    widen 22, 23
    widen 24, 25
    widen 26, 27
    widen 28, 29
    widen 30, 31
.purgem widen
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
.purgem product
.purgem accumulate
.purgem clamp
