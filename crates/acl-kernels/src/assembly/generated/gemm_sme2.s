// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension sme2
    // A change of mode zeroes every vector register and sets every flag in FPSR.
    stp d8, d9, [sp, #-64]!
    stp d10, d11, [sp, #16]
    stp d12, d13, [sp, #32]
    stp d14, d15, [sp, #48]
    mrs x17, fpsr
    // Save ZA for a caller that left data in it.
    mrs x9, tpidr2_el0
    cbz x9, 3f
    ldr x10, [x9]
    ldrh w11, [x9, #8]
    cbz x10, 2f
    cbz w11, 2f
    mov w12, #0
1:
    str za[w12, 0], [x10]
    addsvl x10, x10, #1
    add w12, w12, #1
    cmp w12, w11
    b.lo 1b
2:
    msr tpidr2_el0, xzr
3:
    smstart
.macro accumulate sum, term
.if ({element} == 0) || ({element} == 2) || ({element} == 3)
    fadd z\sum\().s, z\sum\().s, z\term\().s
.endif
.if ({element} == 1)
    fadd z\sum\().h, z\sum\().h, z\term\().h
.endif
.if ({element} == 4)
    add z\sum\().s, z\sum\().s, z\term\().s
.endif
.endm
.macro outer_product j, a, b
.if ({element} == 0)
    fmopa za\j\().s, p6/m, p\j/m, z\a\().s, z\b\().s
.endif
.if ({element} == 2)
    bfmopa za\j\().s, p7/m, p7/m, z\a\().h, z\b\().h
.endif
.if ({element} == 4)
    smopa za\j\().s, p7/m, p7/m, z\a\().b, z\b\().b
.endif
.endm
    ptrue p7.b
    ldr x9, [x0, #{cols}]
    mov x10, #0
    whilelo p0.s, x10, x9
    incw x10
    whilelo p1.s, x10, x9
    incw x10
    whilelo p2.s, x10, x9
    incw x10
    ld1rw z6.s, p7/z, [x0, #{low}]
    ld1rw z7.s, p7/z, [x0, #{high}]
    cntw x15
    lsl x16, x15, #1
    mov x1, #0
10:
    ldr x9, [x0, #{rows}]
    whilelo p6.s, x1, x9
    sub x2, x9, x1
    cmp x2, x15
    csel x2, x2, x15, lo
    // Start from zero, a bias or an earlier sum.
    zero {{za}}
    ldr x10, [x0, #{start}]
    cbz x10, 11f
    ldr x11, [x0, #{start_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    mov w12, #0
1:
    ld1w {{za0h.s[w12, 0]}}, p0/z, [x10]
    ld1w {{za1h.s[w12, 0]}}, p1/z, [x10, x15, lsl #2]
    ld1w {{za2h.s[w12, 0]}}, p2/z, [x10, x16, lsl #2]
    add x10, x10, x11
    add w12, w12, #1
    cmp w12, w2
    b.lo 1b
11:
    ldr x3, [x0, #{b}]
    ldr x4, [x0, #{b_stride}]
    lsl x4, x4, #2
    ldr x5, [x0, #{a}]
    add x5, x5, x1, lsl #3
    ldr x6, [x0, #{segments}]
    ldr x9, [x0, #{depth}]
    cbz x9, 13f
    ptest p7, p1.b
    b.any 12f
    // Every segment, for a width of 1.
3:
    mov x7, #0
4:
    whilelo p5.s, x7, x9
    sub x8, x9, x7
    cmp x8, x15
    csel x8, x8, x15, lo
    mov w12, #0
1:
    ldr x10, [x5, x12, lsl #3]
    ld1w {{za3h.s[w12, 0]}}, p5/z, [x10, x7, lsl #2]
    add w12, w12, #1
    cmp w12, w2
    b.lo 1b
    mov w12, #0
5:
    mov {{z0.s-z3.s}}, za3v.s[w12, 0:3]
    add w12, w12, #4
    ld1w z16.s, p0/z, [x3, #0, mul vl]
    outer_product 0, 0, 16
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z19.s, p0/z, [x3, #0, mul vl]
    outer_product 0, 1, 19
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z22.s, p0/z, [x3, #0, mul vl]
    outer_product 0, 2, 22
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z25.s, p0/z, [x3, #0, mul vl]
    outer_product 0, 3, 25
    add x3, x3, x4
    subs x8, x8, #1
    b.ne 5b
6:
    add x7, x7, x15
    cmp x7, x9
    b.lo 4b
    ldr x7, [x0, #{rows}]
    add x5, x5, x7, lsl #3
    subs x6, x6, #1
    b.ne 3b
    b 13f
12:
    ptest p7, p2.b
    b.any 12f
    // Every segment, for a width of 2.
3:
    mov x7, #0
4:
    whilelo p5.s, x7, x9
    sub x8, x9, x7
    cmp x8, x15
    csel x8, x8, x15, lo
    mov w12, #0
1:
    ldr x10, [x5, x12, lsl #3]
    ld1w {{za3h.s[w12, 0]}}, p5/z, [x10, x7, lsl #2]
    add w12, w12, #1
    cmp w12, w2
    b.lo 1b
    mov w12, #0
5:
    mov {{z0.s-z3.s}}, za3v.s[w12, 0:3]
    add w12, w12, #4
    ld1w z16.s, p0/z, [x3, #0, mul vl]
    ld1w z17.s, p1/z, [x3, #1, mul vl]
    outer_product 0, 0, 16
    outer_product 1, 0, 17
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z19.s, p0/z, [x3, #0, mul vl]
    ld1w z20.s, p1/z, [x3, #1, mul vl]
    outer_product 0, 1, 19
    outer_product 1, 1, 20
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z22.s, p0/z, [x3, #0, mul vl]
    ld1w z23.s, p1/z, [x3, #1, mul vl]
    outer_product 0, 2, 22
    outer_product 1, 2, 23
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z25.s, p0/z, [x3, #0, mul vl]
    ld1w z26.s, p1/z, [x3, #1, mul vl]
    outer_product 0, 3, 25
    outer_product 1, 3, 26
    add x3, x3, x4
    subs x8, x8, #1
    b.ne 5b
6:
    add x7, x7, x15
    cmp x7, x9
    b.lo 4b
    ldr x7, [x0, #{rows}]
    add x5, x5, x7, lsl #3
    subs x6, x6, #1
    b.ne 3b
    b 13f
12:
    // Every segment, for a width of 3.
3:
    mov x7, #0
4:
    whilelo p5.s, x7, x9
    sub x8, x9, x7
    cmp x8, x15
    csel x8, x8, x15, lo
    mov w12, #0
1:
    ldr x10, [x5, x12, lsl #3]
    ld1w {{za3h.s[w12, 0]}}, p5/z, [x10, x7, lsl #2]
    add w12, w12, #1
    cmp w12, w2
    b.lo 1b
    mov w12, #0
5:
    mov {{z0.s-z3.s}}, za3v.s[w12, 0:3]
    add w12, w12, #4
    ld1w z16.s, p0/z, [x3, #0, mul vl]
    ld1w z17.s, p1/z, [x3, #1, mul vl]
    ld1w z18.s, p2/z, [x3, #2, mul vl]
    outer_product 0, 0, 16
    outer_product 1, 0, 17
    outer_product 2, 0, 18
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z19.s, p0/z, [x3, #0, mul vl]
    ld1w z20.s, p1/z, [x3, #1, mul vl]
    ld1w z21.s, p2/z, [x3, #2, mul vl]
    outer_product 0, 1, 19
    outer_product 1, 1, 20
    outer_product 2, 1, 21
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z22.s, p0/z, [x3, #0, mul vl]
    ld1w z23.s, p1/z, [x3, #1, mul vl]
    ld1w z24.s, p2/z, [x3, #2, mul vl]
    outer_product 0, 2, 22
    outer_product 1, 2, 23
    outer_product 2, 2, 24
    add x3, x3, x4
    subs x8, x8, #1
    b.eq 6f
    ld1w z25.s, p0/z, [x3, #0, mul vl]
    ld1w z26.s, p1/z, [x3, #1, mul vl]
    ld1w z27.s, p2/z, [x3, #2, mul vl]
    outer_product 0, 3, 25
    outer_product 1, 3, 26
    outer_product 2, 3, 27
    add x3, x3, x4
    subs x8, x8, #1
    b.ne 5b
6:
    add x7, x7, x15
    cmp x7, x9
    b.lo 4b
    ldr x7, [x0, #{rows}]
    add x5, x5, x7, lsl #3
    subs x6, x6, #1
    b.ne 3b
13:
    ldr x10, [x0, #{c}]
    ldr x11, [x0, #{c_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    ldr x13, [x0, #{addend}]
    cbz x13, 14f
    ldr x14, [x0, #{addend_stride}]
    lsl x14, x14, #2
    madd x13, x1, x14, x13
14:
    mov w12, #0
1:
    mov z0.s, p7/m, za0h.s[w12, 0]
    mov z1.s, p7/m, za1h.s[w12, 0]
    mov z2.s, p7/m, za2h.s[w12, 0]
    cbz x13, 2f
    ld1w z5.s, p0/z, [x13, #0, mul vl]
    accumulate 0, 5
    ld1w z5.s, p1/z, [x13, #1, mul vl]
    accumulate 1, 5
    ld1w z5.s, p2/z, [x13, #2, mul vl]
    accumulate 2, 5
    add x13, x13, x14
2:
.if ({element} == 0)
    fmax z0.s, p7/m, z0.s, z6.s
    fmin z0.s, p7/m, z0.s, z7.s
.endif
    st1w z0.s, p0, [x10, #0, mul vl]
.if ({element} == 0)
    fmax z1.s, p7/m, z1.s, z6.s
    fmin z1.s, p7/m, z1.s, z7.s
.endif
    st1w z1.s, p1, [x10, #1, mul vl]
.if ({element} == 0)
    fmax z2.s, p7/m, z2.s, z6.s
    fmin z2.s, p7/m, z2.s, z7.s
.endif
    st1w z2.s, p2, [x10, #2, mul vl]
    add x10, x10, x11
    add w12, w12, #1
    cmp w12, w2
    b.lo 1b
    add x1, x1, x2
    ldr x9, [x0, #{rows}]
    cmp x1, x9
    b.lo 10b
    smstop
    msr fpsr, x17
    ldp d14, d15, [sp, #48]
    ldp d12, d13, [sp, #32]
    ldp d10, d11, [sp, #16]
    ldp d8, d9, [sp], #64
    ret
.purgem accumulate
.purgem outer_product
