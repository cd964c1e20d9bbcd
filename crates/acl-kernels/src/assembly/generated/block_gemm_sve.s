// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension sve
.if {bits} == 4 && {rows} == 1
    ptrue p7.b
    ldr x9, [x0, #{cols}]
    mov x10, #0
    whilelo p0.s, x10, x9
    incw x10
    whilelo p1.s, x10, x9
    incw x10
    ldr x1, [x0, #{panel}]
    ldr x2, [x0, #{blocks}]
    ldr x3, [x0, #{steps}]
    ldr x5, [x0, #{scale_type}]
    ldrb w6, [x0, #{has_zero_points}]
    ldr x8, [x0, #{inputs}]
    ldr x7, [x0, #{inputs_stride}]
    mov z24.s, #0
    mov z25.s, #0
    cbz x2, 9f
1:
    cmp x5, #{f32}
    b.ne 4f
    ldr z6, [x1, #0, mul vl]
    ldr z7, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    b 6f
4:
    ld1h z6.s, p7/z, [x1, #0, mul vl]
    ld1h z7.s, p7/z, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #1
    cmp x5, #{f16}
    b.ne 5f
    fcvt z6.s, p7/m, z6.h
    fcvt z7.s, p7/m, z7.h
    b 6f
5:
    lsl z6.s, z6.s, #16
    lsl z7.s, z7.s, #16
6:
    cbz w6, 2f
    cmp x5, #{f32}
    b.ne 4f
    ldr z2, [x1, #0, mul vl]
    ldr z3, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    b 6f
4:
    ld1h z2.s, p7/z, [x1, #0, mul vl]
    ld1h z3.s, p7/z, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #1
    cmp x5, #{f16}
    b.ne 5f
    fcvt z2.s, p7/m, z2.h
    fcvt z3.s, p7/m, z3.h
    b 6f
5:
    lsl z2.s, z2.s, #16
    lsl z3.s, z3.s, #16
6:
    mov w7, #0x3e000000
    mov z0.s, w7
    fmul z2.s, z2.s, z0.s
    fsub z2.s, p7/m, z2.s, #1.0
    fmul z2.s, z2.s, z6.s
    fmul z3.s, z3.s, z0.s
    fsub z3.s, p7/m, z3.s, #1.0
    fmul z3.s, z3.s, z7.s
    ld1rw z16.s, p7/z, [x8, #{offset}]
    ld1rw z17.s, p7/z, [x8, #{offset}]
    ld1rw z0.s, p7/z, [x8, #{scale}]
    scvtf z16.s, p7/m, z16.s
    fmul z16.s, z16.s, z2.s
    fmla z24.s, p7/m, z16.s, z0.s
    scvtf z17.s, p7/m, z17.s
    fmul z17.s, z17.s, z3.s
    fmla z25.s, p7/m, z17.s, z0.s
2:
    ld1rw z16.s, p7/z, [x8, #{offset}]
    ld1rw z17.s, p7/z, [x8, #{offset}]
    add x12, x8, #8
    mov x4, x3
3:
    ldr z2, [x1, #0, mul vl]
    ldr z3, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    lsr z4.b, z2.b, #4
    and z2.b, z2.b, #15
    lsr z5.b, z3.b, #4
    and z3.b, z3.b, #15
    ld1rd z0.d, p7/z, [x12]
    add x12, x12, #8
    sdot z16.s, z2.b, z0.b[0]
    sdot z17.s, z3.b, z0.b[0]
    sdot z16.s, z4.b, z0.b[1]
    sdot z17.s, z5.b, z0.b[1]
    subs x4, x4, #1
    b.ne 3b
    ld1rw z0.s, p7/z, [x8, #{scale}]
    scvtf z16.s, p7/m, z16.s
    fmul z16.s, z16.s, z6.s
    fmla z24.s, p7/m, z16.s, z0.s
    scvtf z17.s, p7/m, z17.s
    fmul z17.s, z17.s, z7.s
    fmla z25.s, p7/m, z17.s, z0.s
    mov x8, x12
    subs x2, x2, #1
    b.ne 1b
9:
    ldr x1, [x0, #{sums}]
    ldr x7, [x0, #{sums_stride}]
    st1w z24.s, p0, [x1, #0, mul vl]
    st1w z25.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    ret
.endif
.if {bits} == 4 && {rows} == 4
    ptrue p7.b
    ldr x9, [x0, #{cols}]
    mov x10, #0
    whilelo p0.s, x10, x9
    incw x10
    whilelo p1.s, x10, x9
    incw x10
    ldr x1, [x0, #{panel}]
    ldr x2, [x0, #{blocks}]
    ldr x3, [x0, #{steps}]
    ldr x5, [x0, #{scale_type}]
    ldrb w6, [x0, #{has_zero_points}]
    ldr x8, [x0, #{inputs}]
    ldr x7, [x0, #{inputs_stride}]
    add x9, x8, x7, lsl #2
    add x10, x9, x7, lsl #2
    add x11, x10, x7, lsl #2
    mov z24.s, #0
    mov z25.s, #0
    mov z26.s, #0
    mov z27.s, #0
    mov z28.s, #0
    mov z29.s, #0
    mov z30.s, #0
    mov z31.s, #0
    cbz x2, 9f
1:
    cmp x5, #{f32}
    b.ne 4f
    ldr z6, [x1, #0, mul vl]
    ldr z7, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    b 6f
4:
    ld1h z6.s, p7/z, [x1, #0, mul vl]
    ld1h z7.s, p7/z, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #1
    cmp x5, #{f16}
    b.ne 5f
    fcvt z6.s, p7/m, z6.h
    fcvt z7.s, p7/m, z7.h
    b 6f
5:
    lsl z6.s, z6.s, #16
    lsl z7.s, z7.s, #16
6:
    cbz w6, 2f
    cmp x5, #{f32}
    b.ne 4f
    ldr z2, [x1, #0, mul vl]
    ldr z3, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    b 6f
4:
    ld1h z2.s, p7/z, [x1, #0, mul vl]
    ld1h z3.s, p7/z, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #1
    cmp x5, #{f16}
    b.ne 5f
    fcvt z2.s, p7/m, z2.h
    fcvt z3.s, p7/m, z3.h
    b 6f
5:
    lsl z2.s, z2.s, #16
    lsl z3.s, z3.s, #16
6:
    mov w7, #0x3e000000
    mov z0.s, w7
    fmul z2.s, z2.s, z0.s
    fsub z2.s, p7/m, z2.s, #1.0
    fmul z2.s, z2.s, z6.s
    fmul z3.s, z3.s, z0.s
    fsub z3.s, p7/m, z3.s, #1.0
    fmul z3.s, z3.s, z7.s
    ld1rw z16.s, p7/z, [x8, #{offset}]
    ld1rw z17.s, p7/z, [x8, #{offset}]
    ld1rw z0.s, p7/z, [x8, #{scale}]
    scvtf z16.s, p7/m, z16.s
    fmul z16.s, z16.s, z2.s
    fmla z24.s, p7/m, z16.s, z0.s
    scvtf z17.s, p7/m, z17.s
    fmul z17.s, z17.s, z3.s
    fmla z25.s, p7/m, z17.s, z0.s
    ld1rw z18.s, p7/z, [x9, #{offset}]
    ld1rw z19.s, p7/z, [x9, #{offset}]
    ld1rw z0.s, p7/z, [x9, #{scale}]
    scvtf z18.s, p7/m, z18.s
    fmul z18.s, z18.s, z2.s
    fmla z26.s, p7/m, z18.s, z0.s
    scvtf z19.s, p7/m, z19.s
    fmul z19.s, z19.s, z3.s
    fmla z27.s, p7/m, z19.s, z0.s
    ld1rw z20.s, p7/z, [x10, #{offset}]
    ld1rw z21.s, p7/z, [x10, #{offset}]
    ld1rw z0.s, p7/z, [x10, #{scale}]
    scvtf z20.s, p7/m, z20.s
    fmul z20.s, z20.s, z2.s
    fmla z28.s, p7/m, z20.s, z0.s
    scvtf z21.s, p7/m, z21.s
    fmul z21.s, z21.s, z3.s
    fmla z29.s, p7/m, z21.s, z0.s
    ld1rw z22.s, p7/z, [x11, #{offset}]
    ld1rw z23.s, p7/z, [x11, #{offset}]
    ld1rw z0.s, p7/z, [x11, #{scale}]
    scvtf z22.s, p7/m, z22.s
    fmul z22.s, z22.s, z2.s
    fmla z30.s, p7/m, z22.s, z0.s
    scvtf z23.s, p7/m, z23.s
    fmul z23.s, z23.s, z3.s
    fmla z31.s, p7/m, z23.s, z0.s
2:
    ld1rw z16.s, p7/z, [x8, #{offset}]
    ld1rw z17.s, p7/z, [x8, #{offset}]
    add x12, x8, #8
    ld1rw z18.s, p7/z, [x9, #{offset}]
    ld1rw z19.s, p7/z, [x9, #{offset}]
    add x13, x9, #8
    ld1rw z20.s, p7/z, [x10, #{offset}]
    ld1rw z21.s, p7/z, [x10, #{offset}]
    add x14, x10, #8
    ld1rw z22.s, p7/z, [x11, #{offset}]
    ld1rw z23.s, p7/z, [x11, #{offset}]
    add x15, x11, #8
    mov x4, x3
3:
    ldr z2, [x1, #0, mul vl]
    ldr z3, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    lsr z4.b, z2.b, #4
    and z2.b, z2.b, #15
    lsr z5.b, z3.b, #4
    and z3.b, z3.b, #15
    ld1rd z0.d, p7/z, [x12]
    add x12, x12, #8
    sdot z16.s, z2.b, z0.b[0]
    sdot z17.s, z3.b, z0.b[0]
    sdot z16.s, z4.b, z0.b[1]
    sdot z17.s, z5.b, z0.b[1]
    ld1rd z1.d, p7/z, [x13]
    add x13, x13, #8
    sdot z18.s, z2.b, z1.b[0]
    sdot z19.s, z3.b, z1.b[0]
    sdot z18.s, z4.b, z1.b[1]
    sdot z19.s, z5.b, z1.b[1]
    ld1rd z0.d, p7/z, [x14]
    add x14, x14, #8
    sdot z20.s, z2.b, z0.b[0]
    sdot z21.s, z3.b, z0.b[0]
    sdot z20.s, z4.b, z0.b[1]
    sdot z21.s, z5.b, z0.b[1]
    ld1rd z1.d, p7/z, [x15]
    add x15, x15, #8
    sdot z22.s, z2.b, z1.b[0]
    sdot z23.s, z3.b, z1.b[0]
    sdot z22.s, z4.b, z1.b[1]
    sdot z23.s, z5.b, z1.b[1]
    subs x4, x4, #1
    b.ne 3b
    ld1rw z0.s, p7/z, [x8, #{scale}]
    scvtf z16.s, p7/m, z16.s
    fmul z16.s, z16.s, z6.s
    fmla z24.s, p7/m, z16.s, z0.s
    scvtf z17.s, p7/m, z17.s
    fmul z17.s, z17.s, z7.s
    fmla z25.s, p7/m, z17.s, z0.s
    mov x8, x12
    ld1rw z0.s, p7/z, [x9, #{scale}]
    scvtf z18.s, p7/m, z18.s
    fmul z18.s, z18.s, z6.s
    fmla z26.s, p7/m, z18.s, z0.s
    scvtf z19.s, p7/m, z19.s
    fmul z19.s, z19.s, z7.s
    fmla z27.s, p7/m, z19.s, z0.s
    mov x9, x13
    ld1rw z0.s, p7/z, [x10, #{scale}]
    scvtf z20.s, p7/m, z20.s
    fmul z20.s, z20.s, z6.s
    fmla z28.s, p7/m, z20.s, z0.s
    scvtf z21.s, p7/m, z21.s
    fmul z21.s, z21.s, z7.s
    fmla z29.s, p7/m, z21.s, z0.s
    mov x10, x14
    ld1rw z0.s, p7/z, [x11, #{scale}]
    scvtf z22.s, p7/m, z22.s
    fmul z22.s, z22.s, z6.s
    fmla z30.s, p7/m, z22.s, z0.s
    scvtf z23.s, p7/m, z23.s
    fmul z23.s, z23.s, z7.s
    fmla z31.s, p7/m, z23.s, z0.s
    mov x11, x15
    subs x2, x2, #1
    b.ne 1b
9:
    ldr x1, [x0, #{sums}]
    ldr x7, [x0, #{sums_stride}]
    st1w z24.s, p0, [x1, #0, mul vl]
    st1w z25.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    st1w z26.s, p0, [x1, #0, mul vl]
    st1w z27.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    st1w z28.s, p0, [x1, #0, mul vl]
    st1w z29.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    st1w z30.s, p0, [x1, #0, mul vl]
    st1w z31.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    ret
.endif
.if {bits} == 8 && {rows} == 1
    ptrue p7.b
    ldr x9, [x0, #{cols}]
    mov x10, #0
    whilelo p0.s, x10, x9
    incw x10
    whilelo p1.s, x10, x9
    incw x10
    ldr x1, [x0, #{panel}]
    ldr x2, [x0, #{blocks}]
    ldr x3, [x0, #{steps}]
    ldr x5, [x0, #{scale_type}]
    ldrb w6, [x0, #{has_zero_points}]
    ldr x8, [x0, #{inputs}]
    ldr x7, [x0, #{inputs_stride}]
    mov z24.s, #0
    mov z25.s, #0
    cbz x2, 9f
1:
    cmp x5, #{f32}
    b.ne 4f
    ldr z6, [x1, #0, mul vl]
    ldr z7, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    b 6f
4:
    ld1h z6.s, p7/z, [x1, #0, mul vl]
    ld1h z7.s, p7/z, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #1
    cmp x5, #{f16}
    b.ne 5f
    fcvt z6.s, p7/m, z6.h
    fcvt z7.s, p7/m, z7.h
    b 6f
5:
    lsl z6.s, z6.s, #16
    lsl z7.s, z7.s, #16
6:
    cbz w6, 2f
    cmp x5, #{f32}
    b.ne 4f
    ldr z2, [x1, #0, mul vl]
    ldr z3, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    b 6f
4:
    ld1h z2.s, p7/z, [x1, #0, mul vl]
    ld1h z3.s, p7/z, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #1
    cmp x5, #{f16}
    b.ne 5f
    fcvt z2.s, p7/m, z2.h
    fcvt z3.s, p7/m, z3.h
    b 6f
5:
    lsl z2.s, z2.s, #16
    lsl z3.s, z3.s, #16
6:
    mov w7, #0x3c000000
    mov z0.s, w7
    fmul z2.s, z2.s, z0.s
    fsub z2.s, p7/m, z2.s, #1.0
    fmul z2.s, z2.s, z6.s
    fmul z3.s, z3.s, z0.s
    fsub z3.s, p7/m, z3.s, #1.0
    fmul z3.s, z3.s, z7.s
    ld1rw z16.s, p7/z, [x8, #{offset}]
    ld1rw z17.s, p7/z, [x8, #{offset}]
    ld1rw z0.s, p7/z, [x8, #{scale}]
    scvtf z16.s, p7/m, z16.s
    fmul z16.s, z16.s, z2.s
    fmla z24.s, p7/m, z16.s, z0.s
    scvtf z17.s, p7/m, z17.s
    fmul z17.s, z17.s, z3.s
    fmla z25.s, p7/m, z17.s, z0.s
2:
    mov z16.s, #0
    mov z17.s, #0
    add x12, x8, #8
    mov x4, x3
3:
    ldr z2, [x1, #0, mul vl]
    ldr z3, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    ldr z4, [x1, #0, mul vl]
    ldr z5, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    ld1rd z0.d, p7/z, [x12]
    add x12, x12, #8
    sdot z16.s, z2.b, z0.b[0]
    sdot z17.s, z3.b, z0.b[0]
    sdot z16.s, z4.b, z0.b[1]
    sdot z17.s, z5.b, z0.b[1]
    subs x4, x4, #1
    b.ne 3b
    ld1rw z0.s, p7/z, [x8, #{scale}]
    scvtf z16.s, p7/m, z16.s
    fmul z16.s, z16.s, z6.s
    fmla z24.s, p7/m, z16.s, z0.s
    scvtf z17.s, p7/m, z17.s
    fmul z17.s, z17.s, z7.s
    fmla z25.s, p7/m, z17.s, z0.s
    mov x8, x12
    subs x2, x2, #1
    b.ne 1b
9:
    ldr x1, [x0, #{sums}]
    ldr x7, [x0, #{sums_stride}]
    st1w z24.s, p0, [x1, #0, mul vl]
    st1w z25.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    ret
.endif
.if {bits} == 8 && {rows} == 4
    ptrue p7.b
    ldr x9, [x0, #{cols}]
    mov x10, #0
    whilelo p0.s, x10, x9
    incw x10
    whilelo p1.s, x10, x9
    incw x10
    ldr x1, [x0, #{panel}]
    ldr x2, [x0, #{blocks}]
    ldr x3, [x0, #{steps}]
    ldr x5, [x0, #{scale_type}]
    ldrb w6, [x0, #{has_zero_points}]
    ldr x8, [x0, #{inputs}]
    ldr x7, [x0, #{inputs_stride}]
    add x9, x8, x7, lsl #2
    add x10, x9, x7, lsl #2
    add x11, x10, x7, lsl #2
    mov z24.s, #0
    mov z25.s, #0
    mov z26.s, #0
    mov z27.s, #0
    mov z28.s, #0
    mov z29.s, #0
    mov z30.s, #0
    mov z31.s, #0
    cbz x2, 9f
1:
    cmp x5, #{f32}
    b.ne 4f
    ldr z6, [x1, #0, mul vl]
    ldr z7, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    b 6f
4:
    ld1h z6.s, p7/z, [x1, #0, mul vl]
    ld1h z7.s, p7/z, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #1
    cmp x5, #{f16}
    b.ne 5f
    fcvt z6.s, p7/m, z6.h
    fcvt z7.s, p7/m, z7.h
    b 6f
5:
    lsl z6.s, z6.s, #16
    lsl z7.s, z7.s, #16
6:
    cbz w6, 2f
    cmp x5, #{f32}
    b.ne 4f
    ldr z2, [x1, #0, mul vl]
    ldr z3, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    b 6f
4:
    ld1h z2.s, p7/z, [x1, #0, mul vl]
    ld1h z3.s, p7/z, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #1
    cmp x5, #{f16}
    b.ne 5f
    fcvt z2.s, p7/m, z2.h
    fcvt z3.s, p7/m, z3.h
    b 6f
5:
    lsl z2.s, z2.s, #16
    lsl z3.s, z3.s, #16
6:
    mov w7, #0x3c000000
    mov z0.s, w7
    fmul z2.s, z2.s, z0.s
    fsub z2.s, p7/m, z2.s, #1.0
    fmul z2.s, z2.s, z6.s
    fmul z3.s, z3.s, z0.s
    fsub z3.s, p7/m, z3.s, #1.0
    fmul z3.s, z3.s, z7.s
    ld1rw z16.s, p7/z, [x8, #{offset}]
    ld1rw z17.s, p7/z, [x8, #{offset}]
    ld1rw z0.s, p7/z, [x8, #{scale}]
    scvtf z16.s, p7/m, z16.s
    fmul z16.s, z16.s, z2.s
    fmla z24.s, p7/m, z16.s, z0.s
    scvtf z17.s, p7/m, z17.s
    fmul z17.s, z17.s, z3.s
    fmla z25.s, p7/m, z17.s, z0.s
    ld1rw z18.s, p7/z, [x9, #{offset}]
    ld1rw z19.s, p7/z, [x9, #{offset}]
    ld1rw z0.s, p7/z, [x9, #{scale}]
    scvtf z18.s, p7/m, z18.s
    fmul z18.s, z18.s, z2.s
    fmla z26.s, p7/m, z18.s, z0.s
    scvtf z19.s, p7/m, z19.s
    fmul z19.s, z19.s, z3.s
    fmla z27.s, p7/m, z19.s, z0.s
    ld1rw z20.s, p7/z, [x10, #{offset}]
    ld1rw z21.s, p7/z, [x10, #{offset}]
    ld1rw z0.s, p7/z, [x10, #{scale}]
    scvtf z20.s, p7/m, z20.s
    fmul z20.s, z20.s, z2.s
    fmla z28.s, p7/m, z20.s, z0.s
    scvtf z21.s, p7/m, z21.s
    fmul z21.s, z21.s, z3.s
    fmla z29.s, p7/m, z21.s, z0.s
    ld1rw z22.s, p7/z, [x11, #{offset}]
    ld1rw z23.s, p7/z, [x11, #{offset}]
    ld1rw z0.s, p7/z, [x11, #{scale}]
    scvtf z22.s, p7/m, z22.s
    fmul z22.s, z22.s, z2.s
    fmla z30.s, p7/m, z22.s, z0.s
    scvtf z23.s, p7/m, z23.s
    fmul z23.s, z23.s, z3.s
    fmla z31.s, p7/m, z23.s, z0.s
2:
    mov z16.s, #0
    mov z17.s, #0
    add x12, x8, #8
    mov z18.s, #0
    mov z19.s, #0
    add x13, x9, #8
    mov z20.s, #0
    mov z21.s, #0
    add x14, x10, #8
    mov z22.s, #0
    mov z23.s, #0
    add x15, x11, #8
    mov x4, x3
3:
    ldr z2, [x1, #0, mul vl]
    ldr z3, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    ldr z4, [x1, #0, mul vl]
    ldr z5, [x1, #1, mul vl]
    prfm pldl1keep, [x1, #{ahead}]
    addvl x1, x1, #2
    ld1rd z0.d, p7/z, [x12]
    add x12, x12, #8
    sdot z16.s, z2.b, z0.b[0]
    sdot z17.s, z3.b, z0.b[0]
    sdot z16.s, z4.b, z0.b[1]
    sdot z17.s, z5.b, z0.b[1]
    ld1rd z1.d, p7/z, [x13]
    add x13, x13, #8
    sdot z18.s, z2.b, z1.b[0]
    sdot z19.s, z3.b, z1.b[0]
    sdot z18.s, z4.b, z1.b[1]
    sdot z19.s, z5.b, z1.b[1]
    ld1rd z0.d, p7/z, [x14]
    add x14, x14, #8
    sdot z20.s, z2.b, z0.b[0]
    sdot z21.s, z3.b, z0.b[0]
    sdot z20.s, z4.b, z0.b[1]
    sdot z21.s, z5.b, z0.b[1]
    ld1rd z1.d, p7/z, [x15]
    add x15, x15, #8
    sdot z22.s, z2.b, z1.b[0]
    sdot z23.s, z3.b, z1.b[0]
    sdot z22.s, z4.b, z1.b[1]
    sdot z23.s, z5.b, z1.b[1]
    subs x4, x4, #1
    b.ne 3b
    ld1rw z0.s, p7/z, [x8, #{scale}]
    scvtf z16.s, p7/m, z16.s
    fmul z16.s, z16.s, z6.s
    fmla z24.s, p7/m, z16.s, z0.s
    scvtf z17.s, p7/m, z17.s
    fmul z17.s, z17.s, z7.s
    fmla z25.s, p7/m, z17.s, z0.s
    mov x8, x12
    ld1rw z0.s, p7/z, [x9, #{scale}]
    scvtf z18.s, p7/m, z18.s
    fmul z18.s, z18.s, z6.s
    fmla z26.s, p7/m, z18.s, z0.s
    scvtf z19.s, p7/m, z19.s
    fmul z19.s, z19.s, z7.s
    fmla z27.s, p7/m, z19.s, z0.s
    mov x9, x13
    ld1rw z0.s, p7/z, [x10, #{scale}]
    scvtf z20.s, p7/m, z20.s
    fmul z20.s, z20.s, z6.s
    fmla z28.s, p7/m, z20.s, z0.s
    scvtf z21.s, p7/m, z21.s
    fmul z21.s, z21.s, z7.s
    fmla z29.s, p7/m, z21.s, z0.s
    mov x10, x14
    ld1rw z0.s, p7/z, [x11, #{scale}]
    scvtf z22.s, p7/m, z22.s
    fmul z22.s, z22.s, z6.s
    fmla z30.s, p7/m, z22.s, z0.s
    scvtf z23.s, p7/m, z23.s
    fmul z23.s, z23.s, z7.s
    fmla z31.s, p7/m, z23.s, z0.s
    mov x11, x15
    subs x2, x2, #1
    b.ne 1b
9:
    ldr x1, [x0, #{sums}]
    ldr x7, [x0, #{sums_stride}]
    st1w z24.s, p0, [x1, #0, mul vl]
    st1w z25.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    st1w z26.s, p0, [x1, #0, mul vl]
    st1w z27.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    st1w z28.s, p0, [x1, #0, mul vl]
    st1w z29.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    st1w z30.s, p0, [x1, #0, mul vl]
    st1w z31.s, p1, [x1, #1, mul vl]
    add x1, x1, x7, lsl #2
    ret
.endif
