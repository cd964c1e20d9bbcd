// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension dotprod
.arch_extension bf16
.arch_extension fp16
.macro accumulate sum, term
.if ({element} == 0) || ({element} == 2) || ({element} == 3)
    fadd v\sum\().4s, v\sum\().4s, v\term\().4s
.endif
.if ({element} == 1)
    fadd v\sum\().8h, v\sum\().8h, v\term\().8h
.endif
.if ({element} == 4)
    add v\sum\().4s, v\sum\().4s, v\term\().4s
.endif
.endm
.macro product sum, b, a, lane, odd
.if ({element} == 0)
    fmla v\sum\().4s, v\b\().4s, v\a\().s[\lane]
.endif
.if ({element} == 1)
    fmla v\sum\().8h, v\b\().8h, v\a\().h[\lane]
.endif
.if ({element} == 2)
    bfdot v\sum\().4s, v\b\().8h, v\a\().2h[\lane]
.endif
.if ({element} == 3)
    fmla v\sum\().8h, v\b\().8h, v\a\().h[2 * \lane + \odd]
.endif
.if ({element} == 4)
    sdot v\sum\().4s, v\b\().16b, v\a\().4b[\lane]
.endif
.endm
.macro depth_step rows, vectors, lane, left
.ifgt \vectors - 2
    ld1 {{v6.4s, v7.4s}}, [x3], #32
.elseif \vectors == 2
    ld1 {{v6.4s, v7.4s}}, [x3], x4
.else
    ld1 {{v6.4s}}, [x3], x4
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
.ifgt \vectors - 4
    ld1 {{v6.4s, v7.4s}}, [x3], #32
.elseif \vectors == 4
    ld1 {{v6.4s, v7.4s}}, [x3], x4
.else
    ld1 {{v6.4s}}, [x3], x4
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
.endm
.macro load_row vectors, pointer, stride, r0, r1, r2, r3
.ifeq \vectors - 1
    ld1 {{v\r0\().4s}}, [\pointer], \stride
.endif
.ifeq \vectors - 2
    ld1 {{v\r0\().4s, v\r1\().4s}}, [\pointer], \stride
.endif
.ifeq \vectors - 3
    ld1 {{v\r0\().4s, v\r1\().4s, v\r2\().4s}}, [\pointer], \stride
.endif
.ifeq \vectors - 4
    ld1 {{v\r0\().4s, v\r1\().4s, v\r2\().4s, v\r3\().4s}}, [\pointer], \stride
.endif
.endm
.macro store_row vectors, pointer, stride, r0, r1, r2, r3
.ifeq \vectors - 1
    st1 {{v\r0\().4s}}, [\pointer], \stride
.endif
.ifeq \vectors - 2
    st1 {{v\r0\().4s, v\r1\().4s}}, [\pointer], \stride
.endif
.ifeq \vectors - 3
    st1 {{v\r0\().4s, v\r1\().4s, v\r2\().4s}}, [\pointer], \stride
.endif
.ifeq \vectors - 4
    st1 {{v\r0\().4s, v\r1\().4s, v\r2\().4s, v\r3\().4s}}, [\pointer], \stride
.endif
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
    \instruction v\r0\().4s, v\r0\().4s, v\bound\().4s
.ifgt \vectors - 1
    \instruction v\r1\().4s, v\r1\().4s, v\bound\().4s
.ifgt \vectors - 2
    \instruction v\r2\().4s, v\r2\().4s, v\bound\().4s
.ifgt \vectors - 3
    \instruction v\r3\().4s, v\r3\().4s, v\bound\().4s
.endif
.endif
.endif
.endif
.if ({element} == 1)
    \instruction v\r0\().8h, v\r0\().8h, v\bound\().8h
.ifgt \vectors - 1
    \instruction v\r1\().8h, v\r1\().8h, v\bound\().8h
.ifgt \vectors - 2
    \instruction v\r2\().8h, v\r2\().8h, v\bound\().8h
.ifgt \vectors - 3
    \instruction v\r3\().8h, v\r3\().8h, v\bound\().8h
.endif
.endif
.endif
.endif
.endm
.macro scale_row vectors, r0, r1, r2, r3
    scvtf v\r0\().4s, v\r0\().4s
.ifgt \vectors - 1
    scvtf v\r1\().4s, v\r1\().4s
.ifgt \vectors - 2
    scvtf v\r2\().4s, v\r2\().4s
.ifgt \vectors - 3
    scvtf v\r3\().4s, v\r3\().4s
.endif
.endif
.endif
    fmul v\r0\().4s, v\r0\().4s, v0.4s
.ifgt \vectors - 1
    fmul v\r1\().4s, v\r1\().4s, v1.4s
.ifgt \vectors - 2
    fmul v\r2\().4s, v\r2\().4s, v2.4s
.ifgt \vectors - 3
    fmul v\r3\().4s, v\r3\().4s, v3.4s
.endif
.endif
.endif
.endm
.macro bias_row vectors, r0, r1, r2, r3
    fadd v\r0\().4s, v\r0\().4s, v0.4s
.ifgt \vectors - 1
    fadd v\r1\().4s, v\r1\().4s, v1.4s
.ifgt \vectors - 2
    fadd v\r2\().4s, v\r2\().4s, v2.4s
.ifgt \vectors - 3
    fadd v\r3\().4s, v\r3\().4s, v3.4s
.endif
.endif
.endif
.endm
.macro round_row vectors, r0, r1, r2, r3
    fadd v\r0\().4s, v\r0\().4s, v4.4s
.ifgt \vectors - 1
    fadd v\r1\().4s, v\r1\().4s, v4.4s
.ifgt \vectors - 2
    fadd v\r2\().4s, v\r2\().4s, v4.4s
.ifgt \vectors - 3
    fadd v\r3\().4s, v\r3\().4s, v4.4s
.endif
.endif
.endif
    smax v\r0\().4s, v\r0\().4s, v5.4s
.ifgt \vectors - 1
    smax v\r1\().4s, v\r1\().4s, v5.4s
.ifgt \vectors - 2
    smax v\r2\().4s, v\r2\().4s, v5.4s
.ifgt \vectors - 3
    smax v\r3\().4s, v\r3\().4s, v5.4s
.endif
.endif
.endif
    smin v\r0\().4s, v\r0\().4s, v6.4s
.ifgt \vectors - 1
    smin v\r1\().4s, v\r1\().4s, v6.4s
.ifgt \vectors - 2
    smin v\r2\().4s, v\r2\().4s, v6.4s
.ifgt \vectors - 3
    smin v\r3\().4s, v\r3\().4s, v6.4s
.endif
.endif
.endif
    uzp1 v\r0\().8h, v\r0\().8h, v\r1\().8h
.ifgt \vectors - 2
    uzp1 v\r2\().8h, v\r2\().8h, v\r3\().8h
.endif
    uzp1 v\r0\().16b, v\r0\().16b, v\r2\().16b
    add v\r0\().16b, v\r0\().16b, v7.16b
.ifeq \vectors - 3
    add x7, x19, #8
    st1 {{v\r0\().s}}[2], [x7]
.endif
.ifeq \vectors - 4
    st1 {{v\r0\().16b}}, [x19], x20
.elseif \vectors == 1
    st1 {{v\r0\().s}}[0], [x19], x20
.else
    st1 {{v\r0\().8b}}, [x19], x20
.endif
.endm
.macro widen even, odd
    fcvtl v4.4s, v\even\().4h
    fcvtl2 v5.4s, v\even\().8h
    fcvtl v\even\().4s, v\odd\().4h
    fcvtl2 v\odd\().4s, v\odd\().8h
    accumulate \even, 4
    accumulate \odd, 5
.endm
.macro tile height, rows, vectors
    cmp x6, #\height
    b.ne 21f
20:
    cbnz x21, 1f
    movi v8.2d, #0
.ifgt \vectors - 1
    movi v9.2d, #0
.ifgt \vectors - 2
    movi v10.2d, #0
.ifgt \vectors - 3
    movi v11.2d, #0
.endif
.endif
.endif
.ifgt \rows - 1
    movi v12.2d, #0
.ifgt \vectors - 1
    movi v13.2d, #0
.ifgt \vectors - 2
    movi v14.2d, #0
.ifgt \vectors - 3
    movi v15.2d, #0
.endif
.endif
.endif
.ifgt \rows - 2
    movi v16.2d, #0
.ifgt \vectors - 1
    movi v17.2d, #0
.ifgt \vectors - 2
    movi v18.2d, #0
.ifgt \vectors - 3
    movi v19.2d, #0
.endif
.endif
.endif
.ifgt \rows - 3
    movi v20.2d, #0
.ifgt \vectors - 1
    movi v21.2d, #0
.ifgt \vectors - 2
    movi v22.2d, #0
.ifgt \vectors - 3
    movi v23.2d, #0
.endif
.endif
.endif
.ifgt \rows - 4
    movi v24.2d, #0
.ifgt \vectors - 1
    movi v25.2d, #0
.ifgt \vectors - 2
    movi v26.2d, #0
.ifgt \vectors - 3
    movi v27.2d, #0
.endif
.endif
.endif
.ifgt \rows - 5
    movi v28.2d, #0
.ifgt \vectors - 1
    movi v29.2d, #0
.ifgt \vectors - 2
    movi v30.2d, #0
.ifgt \vectors - 3
    movi v31.2d, #0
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
.ifgt \rows - 1
    mov v12.16b, v8.16b
.ifgt \vectors - 1
    mov v13.16b, v9.16b
.ifgt \vectors - 2
    mov v14.16b, v10.16b
.ifgt \vectors - 3
    mov v15.16b, v11.16b
.endif
.endif
.endif
.ifgt \rows - 2
    mov v16.16b, v8.16b
.ifgt \vectors - 1
    mov v17.16b, v9.16b
.ifgt \vectors - 2
    mov v18.16b, v10.16b
.ifgt \vectors - 3
    mov v19.16b, v11.16b
.endif
.endif
.endif
.ifgt \rows - 3
    mov v20.16b, v8.16b
.ifgt \vectors - 1
    mov v21.16b, v9.16b
.ifgt \vectors - 2
    mov v22.16b, v10.16b
.ifgt \vectors - 3
    mov v23.16b, v11.16b
.endif
.endif
.endif
.ifgt \rows - 4
    mov v24.16b, v8.16b
.ifgt \vectors - 1
    mov v25.16b, v9.16b
.ifgt \vectors - 2
    mov v26.16b, v10.16b
.ifgt \vectors - 3
    mov v27.16b, v11.16b
.endif
.endif
.endif
.ifgt \rows - 5
    mov v28.16b, v8.16b
.ifgt \vectors - 1
    mov v29.16b, v9.16b
.ifgt \vectors - 2
    mov v30.16b, v10.16b
.ifgt \vectors - 3
    mov v31.16b, v11.16b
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
    mov x5, x2
    add x2, x2, #8 * \rows
    ldr x6, [x0, #{segments}]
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
    prfm pldl2keep, [x16]
    add x16, x16, x17
    ldr q0, [x10, x7]
.ifgt \rows - 1
    ldr q1, [x11, x7]
.ifgt \rows - 2
    ldr q2, [x12, x7]
.ifgt \rows - 3
    ldr q3, [x13, x7]
.ifgt \rows - 4
    ldr q4, [x14, x7]
.ifgt \rows - 5
    ldr q5, [x15, x7]
.endif
.endif
.endif
.endif
.endif
    add x7, x7, #16
.if ({element} == 1)
    depth_step \rows, \vectors, 0, 7
    depth_step \rows, \vectors, 1, 6
    depth_step \rows, \vectors, 2, 5
    depth_step \rows, \vectors, 3, 4
    depth_step \rows, \vectors, 4, 3
    depth_step \rows, \vectors, 5, 2
    depth_step \rows, \vectors, 6, 1
    depth_step \rows, \vectors, 7, 0
.else
    depth_step \rows, \vectors, 0, 3
    depth_step \rows, \vectors, 1, 2
    depth_step \rows, \vectors, 2, 1
    depth_step \rows, \vectors, 3, 0
.endif
    cmp x7, x8
    b.lo 2b
4:
    cmp x7, x9
    b.hs 5f
3:
    ldr s0, [x10, x7]
.ifgt \rows - 1
    ldr s1, [x11, x7]
.ifgt \rows - 2
    ldr s2, [x12, x7]
.ifgt \rows - 3
    ldr s3, [x13, x7]
.ifgt \rows - 4
    ldr s4, [x14, x7]
.ifgt \rows - 5
    ldr s5, [x15, x7]
.endif
.endif
.endif
.endif
.endif
    add x7, x7, #4
.if ({element} == 1)
    depth_step \rows, \vectors, 0, 1
    depth_step \rows, \vectors, 1, 0
.else
    depth_step \rows, \vectors, 0, 0
.endif
    cmp x7, x9
    b.lo 3b
5:
    add x5, x5, x26
    subs x6, x6, #1
    b.ne 1b
.if ({element} == 3)
    widen 8, 9
.ifgt \vectors - 1
.ifgt \vectors - 2
    widen 10, 11
.ifgt \vectors - 3
.endif
.endif
.endif
.ifgt \rows - 1
    widen 12, 13
.ifgt \vectors - 1
.ifgt \vectors - 2
    widen 14, 15
.ifgt \vectors - 3
.endif
.endif
.endif
.ifgt \rows - 2
    widen 16, 17
.ifgt \vectors - 1
.ifgt \vectors - 2
    widen 18, 19
.ifgt \vectors - 3
.endif
.endif
.endif
.ifgt \rows - 3
    widen 20, 21
.ifgt \vectors - 1
.ifgt \vectors - 2
    widen 22, 23
.ifgt \vectors - 3
.endif
.endif
.endif
.ifgt \rows - 4
    widen 24, 25
.ifgt \vectors - 1
.ifgt \vectors - 2
    widen 26, 27
.ifgt \vectors - 3
.endif
.endif
.endif
.ifgt \rows - 5
    widen 28, 29
.ifgt \vectors - 1
.ifgt \vectors - 2
    widen 30, 31
.ifgt \vectors - 3
.endif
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
    ld4r {{v4.4s, v5.4s, v6.4s, v7.4s}}, [x7]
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
    cmp x1, #30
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
    cmp x1, #30
    b.hs 20b
.endif
    b 10b
.endif
.if ({element} == 0) || ({element} == 1)
    cbz x25, 2f
    dup v6.4s, w27
    tbnz x25, #0, 3f
    dup v7.4s, w28
    bound_row fmax, 6, \vectors, 8, 9, 10, 11
    bound_row fmin, 7, \vectors, 8, 9, 10, 11
    store_row \vectors, x19, x20, 8, 9, 10, 11
.ifgt \height - 1
    bound_row fmax, 6, \vectors, 12, 13, 14, 15
    bound_row fmin, 7, \vectors, 12, 13, 14, 15
    store_row \vectors, x19, x20, 12, 13, 14, 15
.ifgt \height - 2
    bound_row fmax, 6, \vectors, 16, 17, 18, 19
    bound_row fmin, 7, \vectors, 16, 17, 18, 19
    store_row \vectors, x19, x20, 16, 17, 18, 19
.ifgt \height - 3
    bound_row fmax, 6, \vectors, 20, 21, 22, 23
    bound_row fmin, 7, \vectors, 20, 21, 22, 23
    store_row \vectors, x19, x20, 20, 21, 22, 23
.ifgt \height - 4
    bound_row fmax, 6, \vectors, 24, 25, 26, 27
    bound_row fmin, 7, \vectors, 24, 25, 26, 27
    store_row \vectors, x19, x20, 24, 25, 26, 27
.ifgt \height - 5
    bound_row fmax, 6, \vectors, 28, 29, 30, 31
    bound_row fmin, 7, \vectors, 28, 29, 30, 31
    store_row \vectors, x19, x20, 28, 29, 30, 31
.endif
.endif
.endif
.endif
.endif
    sub x1, x1, #\height
.ifeq \height - 6
    cmp x1, #30
    b.hs 20b
.endif
    b 10b
3:
    bound_row fmax, 6, \vectors, 8, 9, 10, 11
    store_row \vectors, x19, x20, 8, 9, 10, 11
.ifgt \height - 1
    bound_row fmax, 6, \vectors, 12, 13, 14, 15
    store_row \vectors, x19, x20, 12, 13, 14, 15
.ifgt \height - 2
    bound_row fmax, 6, \vectors, 16, 17, 18, 19
    store_row \vectors, x19, x20, 16, 17, 18, 19
.ifgt \height - 3
    bound_row fmax, 6, \vectors, 20, 21, 22, 23
    store_row \vectors, x19, x20, 20, 21, 22, 23
.ifgt \height - 4
    bound_row fmax, 6, \vectors, 24, 25, 26, 27
    store_row \vectors, x19, x20, 24, 25, 26, 27
.ifgt \height - 5
    bound_row fmax, 6, \vectors, 28, 29, 30, 31
    store_row \vectors, x19, x20, 28, 29, 30, 31
.endif
.endif
.endif
.endif
.endif
    sub x1, x1, #\height
.ifeq \height - 6
    cmp x1, #30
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
    cmp x1, #30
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
    lsl x9, x9, #2
    and x8, x9, #-16
    ldr x2, [x0, #{a}]
    ldr x4, [x0, #{b_stride}]
    lsl x4, x4, #2
.if ({element} == 1)
    asr x4, x4, #1
.endif
    ldr x7, [x0, #{cols}]
    cmp x7, #12
    b.hi 9f
    b 12f
9:
    // The first two vectors of a row of `b` advance it too.
    sub x4, x4, #32
10:
    mov x6, #6
    cmp x1, #30
    b.hs 11f
    cbz x1, 13f
    mov w7, #0x1040
    movk w7, #0x104, lsl #16
    lsr x7, x7, x1
    tbnz x7, #0, 11f
    mov x7, #5
    add x6, x1, #1
    lsr x6, x6, #1
    cmp x6, x7
    csel x6, x6, x7, lo
    cmp x1, #6
    csel x6, x1, x6, ls
11:
    tile 6, 6, 4
    tile 5, 5, 4
    tile 4, 4, 4
    tile 3, 3, 4
    tile 2, 2, 4
    tile 1, 1, 4
12:
    ldr x7, [x0, #{cols}]
    cmp x7, #8
    b.hi 9f
    b 12f
9:
    // The first two vectors of a row of `b` advance it too.
    sub x4, x4, #32
10:
    mov x6, #6
    cmp x1, #30
    b.hs 11f
    cbz x1, 13f
    mov w7, #0x1040
    movk w7, #0x104, lsl #16
    lsr x7, x7, x1
    tbnz x7, #0, 11f
    mov x7, #5
    add x6, x1, #1
    lsr x6, x6, #1
    cmp x6, x7
    csel x6, x6, x7, lo
    cmp x1, #6
    csel x6, x1, x6, ls
11:
    tile 6, 6, 3
    tile 5, 5, 3
    tile 4, 4, 3
    tile 3, 3, 3
    tile 2, 2, 3
    tile 1, 1, 3
12:
    ldr x7, [x0, #{cols}]
    cmp x7, #4
    b.hi 9f
    b 12f
9:
10:
    mov x6, #6
    cmp x1, #30
    b.hs 11f
    cbz x1, 13f
    mov w7, #0x1040
    movk w7, #0x104, lsl #16
    lsr x7, x7, x1
    tbnz x7, #0, 11f
    mov x7, #5
    add x6, x1, #1
    lsr x6, x6, #1
    cmp x6, x7
    csel x6, x6, x7, lo
    cmp x1, #6
    csel x6, x1, x6, ls
11:
    tile 6, 6, 2
    tile 5, 5, 2
    tile 4, 4, 2
    tile 3, 3, 2
    tile 2, 2, 2
    tile 1, 1, 2
12:
10:
    mov x6, #6
    cmp x1, #30
    b.hs 11f
    cbz x1, 13f
    mov w7, #0x1040
    movk w7, #0x104, lsl #16
    lsr x7, x7, x1
    tbnz x7, #0, 11f
    mov x7, #5
    add x6, x1, #1
    lsr x6, x6, #1
    cmp x6, x7
    csel x6, x6, x7, lo
    cmp x1, #6
    csel x6, x1, x6, ls
11:
    tile 6, 6, 1
    tile 5, 5, 1
    tile 4, 4, 1
    tile 3, 3, 1
    tile 2, 2, 1
    tile 1, 1, 1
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
.purgem product
.purgem depth_step
.purgem load_row
.purgem store_row
.purgem add_row
.purgem bound_row
.purgem scale_row
.purgem bias_row
.purgem round_row
.purgem widen
.purgem tile
