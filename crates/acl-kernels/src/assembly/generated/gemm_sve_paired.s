// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension sve
.arch_extension bf16
.arch_extension i8mm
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
.macro depth_step rows, vectors, lane, left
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
.macro load_row vectors, pointer, stride, r0, r1, r2, r3
    ld1w z\r0\().s, p0/z, [\pointer, #0, mul vl]
.ifgt \vectors - 1
    ld1w z\r1\().s, p1/z, [\pointer, #1, mul vl]
.ifgt \vectors - 2
    ld1w z\r2\().s, p2/z, [\pointer, #2, mul vl]
.ifgt \vectors - 3
    ld1w z\r3\().s, p3/z, [\pointer, #3, mul vl]
.endif
.endif
.endif
    add \pointer, \pointer, \stride
.endm
.macro store_row vectors, pointer, stride, r0, r1, r2, r3
    st1w z\r0\().s, p0, [\pointer, #0, mul vl]
.ifgt \vectors - 1
    st1w z\r1\().s, p1, [\pointer, #1, mul vl]
.ifgt \vectors - 2
    st1w z\r2\().s, p2, [\pointer, #2, mul vl]
.ifgt \vectors - 3
    st1w z\r3\().s, p3, [\pointer, #3, mul vl]
.endif
.endif
.endif
    add \pointer, \pointer, \stride
.endm
.macro add_row vectors, r0, r1, r2, r3
    load_row \vectors, x23, x24, 0, 1, 2, 3
    accumulate \r0, 0
.ifgt \vectors - 1
    accumulate \r1, 1
.ifgt \vectors - 2
    accumulate \r2, 2
.ifgt \vectors - 3
    accumulate \r3, 3
.endif
.endif
.endif
.endm
.macro bound_row instruction, bound, vectors, r0, r1, r2, r3
.if ({element} == 0)
    \instruction z\r0\().s, p7/m, z\r0\().s, z\bound\().s
.ifgt \vectors - 1
    \instruction z\r1\().s, p7/m, z\r1\().s, z\bound\().s
.ifgt \vectors - 2
    \instruction z\r2\().s, p7/m, z\r2\().s, z\bound\().s
.ifgt \vectors - 3
    \instruction z\r3\().s, p7/m, z\r3\().s, z\bound\().s
.endif
.endif
.endif
.endif
.if ({element} == 1)
    \instruction z\r0\().h, p7/m, z\r0\().h, z\bound\().h
.ifgt \vectors - 1
    \instruction z\r1\().h, p7/m, z\r1\().h, z\bound\().h
.ifgt \vectors - 2
    \instruction z\r2\().h, p7/m, z\r2\().h, z\bound\().h
.ifgt \vectors - 3
    \instruction z\r3\().h, p7/m, z\r3\().h, z\bound\().h
.endif
.endif
.endif
.endif
.endm
.macro scale_row vectors, r0, r1, r2, r3
    scvtf z\r0\().s, p7/m, z\r0\().s
.ifgt \vectors - 1
    scvtf z\r1\().s, p7/m, z\r1\().s
.ifgt \vectors - 2
    scvtf z\r2\().s, p7/m, z\r2\().s
.ifgt \vectors - 3
    scvtf z\r3\().s, p7/m, z\r3\().s
.endif
.endif
.endif
    fmul z\r0\().s, z\r0\().s, z0.s
.ifgt \vectors - 1
    fmul z\r1\().s, z\r1\().s, z1.s
.ifgt \vectors - 2
    fmul z\r2\().s, z\r2\().s, z2.s
.ifgt \vectors - 3
    fmul z\r3\().s, z\r3\().s, z3.s
.endif
.endif
.endif
.endm
.macro bias_row vectors, r0, r1, r2, r3
    fadd z\r0\().s, z\r0\().s, z0.s
.ifgt \vectors - 1
    fadd z\r1\().s, z\r1\().s, z1.s
.ifgt \vectors - 2
    fadd z\r2\().s, z\r2\().s, z2.s
.ifgt \vectors - 3
    fadd z\r3\().s, z\r3\().s, z3.s
.endif
.endif
.endif
.endm
.macro round_row vectors, r0, r1, r2, r3
    fadd z\r0\().s, z\r0\().s, z4.s
.ifgt \vectors - 1
    fadd z\r1\().s, z\r1\().s, z4.s
.ifgt \vectors - 2
    fadd z\r2\().s, z\r2\().s, z4.s
.ifgt \vectors - 3
    fadd z\r3\().s, z\r3\().s, z4.s
.endif
.endif
.endif
    smax z\r0\().s, p7/m, z\r0\().s, z5.s
.ifgt \vectors - 1
    smax z\r1\().s, p7/m, z\r1\().s, z5.s
.ifgt \vectors - 2
    smax z\r2\().s, p7/m, z\r2\().s, z5.s
.ifgt \vectors - 3
    smax z\r3\().s, p7/m, z\r3\().s, z5.s
.endif
.endif
.endif
    smin z\r0\().s, p7/m, z\r0\().s, z6.s
.ifgt \vectors - 1
    smin z\r1\().s, p7/m, z\r1\().s, z6.s
.ifgt \vectors - 2
    smin z\r2\().s, p7/m, z\r2\().s, z6.s
.ifgt \vectors - 3
    smin z\r3\().s, p7/m, z\r3\().s, z6.s
.endif
.endif
.endif
    add z\r0\().s, z\r0\().s, z7.s
    st1b z\r0\().s, p0, [x19, #0, mul vl]
.ifgt \vectors - 1
    add z\r1\().s, z\r1\().s, z7.s
    st1b z\r1\().s, p1, [x19, #1, mul vl]
.ifgt \vectors - 2
    add z\r2\().s, z\r2\().s, z7.s
    st1b z\r2\().s, p2, [x19, #2, mul vl]
.ifgt \vectors - 3
    add z\r3\().s, z\r3\().s, z7.s
    st1b z\r3\().s, p3, [x19, #3, mul vl]
.endif
.endif
.endif
    add x19, x19, x20
.endm
.macro tile height, rows, vectors
    cmp x6, #\height
    b.ne 21f
20:
    cbnz x21, 1f
    mov z8.s, #0
.ifgt \vectors - 1
    mov z9.s, #0
.ifgt \vectors - 2
    mov z10.s, #0
.ifgt \vectors - 3
    mov z11.s, #0
.endif
.endif
.endif
.ifgt \rows - 1
    mov z12.s, #0
.ifgt \vectors - 1
    mov z13.s, #0
.ifgt \vectors - 2
    mov z14.s, #0
.ifgt \vectors - 3
    mov z15.s, #0
.endif
.endif
.endif
.ifgt \rows - 2
    mov z16.s, #0
.ifgt \vectors - 1
    mov z17.s, #0
.ifgt \vectors - 2
    mov z18.s, #0
.ifgt \vectors - 3
    mov z19.s, #0
.endif
.endif
.endif
.ifgt \rows - 3
    mov z20.s, #0
.ifgt \vectors - 1
    mov z21.s, #0
.ifgt \vectors - 2
    mov z22.s, #0
.ifgt \vectors - 3
    mov z23.s, #0
.endif
.endif
.endif
.ifgt \rows - 4
    mov z24.s, #0
.ifgt \vectors - 1
    mov z25.s, #0
.ifgt \vectors - 2
    mov z26.s, #0
.ifgt \vectors - 3
    mov z27.s, #0
.endif
.endif
.endif
.ifgt \rows - 5
    mov z28.s, #0
.ifgt \vectors - 1
    mov z29.s, #0
.ifgt \vectors - 2
    mov z30.s, #0
.ifgt \vectors - 3
    mov z31.s, #0
.endif
.endif
.endif
.endif
.endif
.endif
.endif
.endif
    b 3f
1:
.if ({element} == 0) || ({element} == 1)
    cbz x22, 2f
    load_row \vectors, x21, x22, 8, 9, 10, 11
.ifgt \height - 1
    load_row \vectors, x21, x22, 12, 13, 14, 15
.ifgt \height - 2
    load_row \vectors, x21, x22, 16, 17, 18, 19
.ifgt \height - 3
    load_row \vectors, x21, x22, 20, 21, 22, 23
.ifgt \height - 4
    load_row \vectors, x21, x22, 24, 25, 26, 27
.ifgt \height - 5
    load_row \vectors, x21, x22, 28, 29, 30, 31
.endif
.endif
.endif
.endif
.endif
    b 3f
2:
.endif
.if ({element} == 0) || ({element} == 1) || ({element} == 4)
    load_row \vectors, x21, x22, 8, 9, 10, 11
    trn2 z12.d, z8.d, z8.d
    trn1 z8.d, z8.d, z8.d
.ifgt \vectors - 1
    trn2 z13.d, z9.d, z9.d
    trn1 z9.d, z9.d, z9.d
.ifgt \vectors - 2
    trn2 z14.d, z10.d, z10.d
    trn1 z10.d, z10.d, z10.d
.ifgt \vectors - 3
    trn2 z15.d, z11.d, z11.d
    trn1 z11.d, z11.d, z11.d
.endif
.endif
.endif
.ifgt \rows - 1
.ifgt \rows - 2
    mov z16.d, z8.d
.ifgt \vectors - 1
    mov z17.d, z9.d
.ifgt \vectors - 2
    mov z18.d, z10.d
.ifgt \vectors - 3
    mov z19.d, z11.d
.endif
.endif
.endif
.ifgt \rows - 3
    mov z20.d, z12.d
.ifgt \vectors - 1
    mov z21.d, z13.d
.ifgt \vectors - 2
    mov z22.d, z14.d
.ifgt \vectors - 3
    mov z23.d, z15.d
.endif
.endif
.endif
.ifgt \rows - 4
    mov z24.d, z8.d
.ifgt \vectors - 1
    mov z25.d, z9.d
.ifgt \vectors - 2
    mov z26.d, z10.d
.ifgt \vectors - 3
    mov z27.d, z11.d
.endif
.endif
.endif
.ifgt \rows - 5
    mov z28.d, z12.d
.ifgt \vectors - 1
    mov z29.d, z13.d
.ifgt \vectors - 2
    mov z30.d, z14.d
.ifgt \vectors - 3
    mov z31.d, z15.d
.endif
.endif
.endif
.endif
.endif
.endif
.endif
.endif
.endif
3:
    ldr x3, [x0, #{b}]
    mov x10, x2
    add x11, x2, #16
    add x2, x2, x9
.ifgt \rows / 2 - 1
    mov x12, x2
    add x13, x2, #16
    add x2, x2, x9
.ifgt \rows / 2 - 2
    mov x14, x2
    add x15, x2, #16
    add x2, x2, x9
.endif
.endif
    mov x7, #0
    cbz x8, 4f
2:
    prfm pldl2keep, [x16]
    add x16, x16, x17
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
    depth_step \rows, \vectors, 0, 2
    depth_step \rows, \vectors, 2, 0
    cmp x7, x8
    b.lo 2b
4:
    cmp x7, x9
    b.hs 5f
3:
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
    depth_step \rows, \vectors, 0, 0
    cmp x7, x9
    b.lo 3b
5:
    trn2 z0.d, z8.d, z12.d
    trn1 z8.d, z8.d, z12.d
    mov z12.d, z0.d
.ifgt \vectors - 1
    trn2 z1.d, z9.d, z13.d
    trn1 z9.d, z9.d, z13.d
    mov z13.d, z1.d
.ifgt \vectors - 2
    trn2 z2.d, z10.d, z14.d
    trn1 z10.d, z10.d, z14.d
    mov z14.d, z2.d
.ifgt \vectors - 3
    trn2 z3.d, z11.d, z15.d
    trn1 z11.d, z11.d, z15.d
    mov z15.d, z3.d
.endif
.endif
.endif
.ifgt \rows - 1
.ifgt \vectors - 1
.ifgt \vectors - 2
.ifgt \vectors - 3
.endif
.endif
.endif
.ifgt \rows - 2
    trn2 z0.d, z16.d, z20.d
    trn1 z16.d, z16.d, z20.d
    mov z20.d, z0.d
.ifgt \vectors - 1
    trn2 z1.d, z17.d, z21.d
    trn1 z17.d, z17.d, z21.d
    mov z21.d, z1.d
.ifgt \vectors - 2
    trn2 z2.d, z18.d, z22.d
    trn1 z18.d, z18.d, z22.d
    mov z22.d, z2.d
.ifgt \vectors - 3
    trn2 z3.d, z19.d, z23.d
    trn1 z19.d, z19.d, z23.d
    mov z23.d, z3.d
.endif
.endif
.endif
.ifgt \rows - 3
.ifgt \vectors - 1
.ifgt \vectors - 2
.ifgt \vectors - 3
.endif
.endif
.endif
.ifgt \rows - 4
    trn2 z0.d, z24.d, z28.d
    trn1 z24.d, z24.d, z28.d
    mov z28.d, z0.d
.ifgt \vectors - 1
    trn2 z1.d, z25.d, z29.d
    trn1 z25.d, z25.d, z29.d
    mov z29.d, z1.d
.ifgt \vectors - 2
    trn2 z2.d, z26.d, z30.d
    trn1 z26.d, z26.d, z30.d
    mov z30.d, z2.d
.ifgt \vectors - 3
    trn2 z3.d, z27.d, z31.d
    trn1 z27.d, z27.d, z31.d
    mov z31.d, z3.d
.endif
.endif
.endif
.ifgt \rows - 5
.ifgt \vectors - 1
.ifgt \vectors - 2
.ifgt \vectors - 3
.endif
.endif
.endif
.endif
.endif
.endif
.endif
.endif
    cbz x23, 1f
    add_row \vectors, 8, 9, 10, 11
.ifgt \height - 1
    add_row \vectors, 12, 13, 14, 15
.ifgt \height - 2
    add_row \vectors, 16, 17, 18, 19
.ifgt \height - 3
    add_row \vectors, 20, 21, 22, 23
.ifgt \height - 4
    add_row \vectors, 24, 25, 26, 27
.ifgt \height - 5
    add_row \vectors, 28, 29, 30, 31
.endif
.endif
.endif
.endif
.endif
1:
.if ({element} == 4)
    cbz x25, 2f
    ldr x7, [x25, #{multipliers}]
    load_row \vectors, x7, x22, 0, 1, 2, 3
    add x7, x25, #{words}
    ld1rw z4.s, p7/z, [x7, #0]
    ld1rw z5.s, p7/z, [x7, #4]
    ld1rw z6.s, p7/z, [x7, #8]
    ld1rw z7.s, p7/z, [x7, #12]
    ldr x7, [x25, #{bias}]
    cbnz x7, 3f
    scale_row \vectors, 8, 9, 10, 11
    round_row \vectors, 8, 9, 10, 11
.ifgt \height - 1
    scale_row \vectors, 12, 13, 14, 15
    round_row \vectors, 12, 13, 14, 15
.ifgt \height - 2
    scale_row \vectors, 16, 17, 18, 19
    round_row \vectors, 16, 17, 18, 19
.ifgt \height - 3
    scale_row \vectors, 20, 21, 22, 23
    round_row \vectors, 20, 21, 22, 23
.ifgt \height - 4
    scale_row \vectors, 24, 25, 26, 27
    round_row \vectors, 24, 25, 26, 27
.ifgt \height - 5
    scale_row \vectors, 28, 29, 30, 31
    round_row \vectors, 28, 29, 30, 31
.endif
.endif
.endif
.endif
.endif
    sub x1, x1, #\height
.ifeq \height - 6
    cmp x1, #12
    b.hs 20b
.endif
    b 10b
3:
    scale_row \vectors, 8, 9, 10, 11
.ifgt \height - 1
    scale_row \vectors, 12, 13, 14, 15
.ifgt \height - 2
    scale_row \vectors, 16, 17, 18, 19
.ifgt \height - 3
    scale_row \vectors, 20, 21, 22, 23
.ifgt \height - 4
    scale_row \vectors, 24, 25, 26, 27
.ifgt \height - 5
    scale_row \vectors, 28, 29, 30, 31
.endif
.endif
.endif
.endif
.endif
    load_row \vectors, x7, x22, 0, 1, 2, 3
    bias_row \vectors, 8, 9, 10, 11
    round_row \vectors, 8, 9, 10, 11
.ifgt \height - 1
    bias_row \vectors, 12, 13, 14, 15
    round_row \vectors, 12, 13, 14, 15
.ifgt \height - 2
    bias_row \vectors, 16, 17, 18, 19
    round_row \vectors, 16, 17, 18, 19
.ifgt \height - 3
    bias_row \vectors, 20, 21, 22, 23
    round_row \vectors, 20, 21, 22, 23
.ifgt \height - 4
    bias_row \vectors, 24, 25, 26, 27
    round_row \vectors, 24, 25, 26, 27
.ifgt \height - 5
    bias_row \vectors, 28, 29, 30, 31
    round_row \vectors, 28, 29, 30, 31
.endif
.endif
.endif
.endif
.endif
    sub x1, x1, #\height
.ifeq \height - 6
    cmp x1, #12
    b.hs 20b
.endif
    b 10b
.endif
2:
    store_row \vectors, x19, x20, 8, 9, 10, 11
.ifgt \height - 1
    store_row \vectors, x19, x20, 12, 13, 14, 15
.ifgt \height - 2
    store_row \vectors, x19, x20, 16, 17, 18, 19
.ifgt \height - 3
    store_row \vectors, x19, x20, 20, 21, 22, 23
.ifgt \height - 4
    store_row \vectors, x19, x20, 24, 25, 26, 27
.ifgt \height - 5
    store_row \vectors, x19, x20, 28, 29, 30, 31
.endif
.endif
.endif
.endif
.endif
    sub x1, x1, #\height
.ifeq \height - 6
    cmp x1, #12
    b.hs 20b
.endif
    b 10b
21:
.endm
    stp d8, d9, [sp, #-64]!
    stp d10, d11, [sp, #16]
    stp d12, d13, [sp, #32]
    stp d14, d15, [sp, #48]
    stp x19, x20, [sp, #-80]!
    stp x21, x22, [sp, #16]
    stp x23, x24, [sp, #32]
    stp x25, x26, [sp, #48]
    stp x27, x28, [sp, #64]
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
    ldr x19, [x0, #{c}]
    ldr x20, [x0, #{c_stride}]
    lsl x20, x20, #2
    ldr x21, [x0, #{start}]
    ldr x22, [x0, #{start_stride}]
    lsl x22, x22, #2
    ldr x23, [x0, #{addend}]
    ldr x24, [x0, #{addend_stride}]
    lsl x24, x24, #2
.if ({element} == 4)
    mov x25, x1
    cbz x25, 1f
    ldr x21, [x25, #{offsets}]
    mov x22, #0
    ldr x19, [x25, #{bytes}]
    ldr x20, [x25, #{bytes_stride}]
1:
.endif
.if ({element} == 0) || ({element} == 1)
    ldr w27, [x0, #{low}]
    ldr w28, [x0, #{high}]
    mov w7, #0xff800000
    cmp w27, w7
    cset x25, ne
    mov w7, #0x7f800000
    cmp w28, w7
    mov x7, #2
    csel x25, x25, x7, eq
.endif
.if ({element} == 1)
    fmov s0, w27
    fcvt h0, s0
    fmov w27, s0
    bfi w27, w27, #16, #16
    fmov s0, w28
    fcvt h0, s0
    fmov w28, s0
    bfi w28, w28, #16, #16
.endif
    ldr x1, [x0, #{rows}]
    lsl x26, x1, #3
    ldr x9, [x0, #{depth}]
    // Spread the upcoming memory over the trips, a cache line each at most.
    ldr x10, [x0, #{segments}]
    mul x10, x10, x1
    mul x10, x10, x9
    ldr x17, [x0, #{upcoming_len}]
    mov x11, #96
    mul x17, x17, x11
    udiv x17, x17, x10
    mov x11, #64
    cmp x17, x11
    csel x17, x17, x11, lo
    ldr x16, [x0, #{upcoming}]
    lsl x9, x9, #3
    and x8, x9, #-32
    ldr x2, [x0, #{packed_a}]
    ldr x4, [x0, #{b_stride}]
    lsl x4, x4, #3
.if ({element} == 1)
    asr x4, x4, #1
.endif
    ptest p7, p3.b
    b.any 9f
    b 12f
9:
10:
    mov x6, #6
    cmp x1, #12
    b.hs 11f
    cbz x1, 13f
    add x6, x1, #3
    lsr x6, x6, #2
    lsl x6, x6, #1
    cmp x1, #6
    csel x6, x1, x6, ls
11:
    tile 6, 6, 4
    tile 5, 6, 4
    tile 4, 4, 4
    tile 3, 4, 4
    tile 2, 2, 4
    tile 1, 2, 4
12:
    ptest p7, p2.b
    b.any 9f
    b 12f
9:
10:
    mov x6, #6
    cmp x1, #12
    b.hs 11f
    cbz x1, 13f
    add x6, x1, #3
    lsr x6, x6, #2
    lsl x6, x6, #1
    cmp x1, #6
    csel x6, x1, x6, ls
11:
    tile 6, 6, 3
    tile 5, 6, 3
    tile 4, 4, 3
    tile 3, 4, 3
    tile 2, 2, 3
    tile 1, 2, 3
12:
    ptest p7, p1.b
    b.any 9f
    b 12f
9:
10:
    mov x6, #6
    cmp x1, #12
    b.hs 11f
    cbz x1, 13f
    add x6, x1, #3
    lsr x6, x6, #2
    lsl x6, x6, #1
    cmp x1, #6
    csel x6, x1, x6, ls
11:
    tile 6, 6, 2
    tile 5, 6, 2
    tile 4, 4, 2
    tile 3, 4, 2
    tile 2, 2, 2
    tile 1, 2, 2
12:
10:
    mov x6, #6
    cmp x1, #12
    b.hs 11f
    cbz x1, 13f
    add x6, x1, #3
    lsr x6, x6, #2
    lsl x6, x6, #1
    cmp x1, #6
    csel x6, x1, x6, ls
11:
    tile 6, 6, 1
    tile 5, 6, 1
    tile 4, 4, 1
    tile 3, 4, 1
    tile 2, 2, 1
    tile 1, 2, 1
12:
13:
    ldp x27, x28, [sp, #64]
    ldp x25, x26, [sp, #48]
    ldp x23, x24, [sp, #32]
    ldp x21, x22, [sp, #16]
    ldp x19, x20, [sp], #80
    ldp d14, d15, [sp, #48]
    ldp d12, d13, [sp, #32]
    ldp d10, d11, [sp, #16]
    ldp d8, d9, [sp], #64
    ret
.purgem accumulate
.purgem depth_step
.purgem load_row
.purgem store_row
.purgem add_row
.purgem bound_row
.purgem scale_row
.purgem bias_row
.purgem round_row
.purgem tile
