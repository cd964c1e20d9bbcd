// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension i8mm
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
.macro depth_step rows, vectors, lane, left
    ld2r {{v4.8h, v5.8h}}, [x10], #4
    load_row \vectors, x3, x4, 0, 1, 2, 3
.ifgt \rows - 1
    ld2r {{v6.8h, v7.8h}}, [x11], #4
.endif
    mvn v5.16b, v5.16b
    smull v28.8h, v0.8b, v4.8b
.ifgt \vectors - 1
    smull v29.8h, v1.8b, v4.8b
.ifgt \vectors - 2
    smull v30.8h, v2.8b, v4.8b
.ifgt \vectors - 3
    smull v31.8h, v3.8b, v4.8b
.endif
.endif
.endif
    smlsl2 v28.8h, v0.16b, v5.16b
.ifgt \vectors - 1
    smlsl2 v29.8h, v1.16b, v5.16b
.ifgt \vectors - 2
    smlsl2 v30.8h, v2.16b, v5.16b
.ifgt \vectors - 3
    smlsl2 v31.8h, v3.16b, v5.16b
.endif
.endif
.endif
    sadalp v8.4s, v28.8h
.ifgt \vectors - 1
    sadalp v9.4s, v29.8h
.ifgt \vectors - 2
    sadalp v10.4s, v30.8h
.ifgt \vectors - 3
    sadalp v11.4s, v31.8h
.endif
.endif
.endif
.ifgt \rows - 1
.ifgt \rows - 2
    ld2r {{v4.8h, v5.8h}}, [x12], #4
.endif
    mvn v7.16b, v7.16b
    smull v28.8h, v0.8b, v6.8b
.ifgt \vectors - 1
    smull v29.8h, v1.8b, v6.8b
.ifgt \vectors - 2
    smull v30.8h, v2.8b, v6.8b
.ifgt \vectors - 3
    smull v31.8h, v3.8b, v6.8b
.endif
.endif
.endif
    smlsl2 v28.8h, v0.16b, v7.16b
.ifgt \vectors - 1
    smlsl2 v29.8h, v1.16b, v7.16b
.ifgt \vectors - 2
    smlsl2 v30.8h, v2.16b, v7.16b
.ifgt \vectors - 3
    smlsl2 v31.8h, v3.16b, v7.16b
.endif
.endif
.endif
    sadalp v12.4s, v28.8h
.ifgt \vectors - 1
    sadalp v13.4s, v29.8h
.ifgt \vectors - 2
    sadalp v14.4s, v30.8h
.ifgt \vectors - 3
    sadalp v15.4s, v31.8h
.endif
.endif
.endif
.ifgt \rows - 2
.ifgt \rows - 3
    ld2r {{v6.8h, v7.8h}}, [x13], #4
.endif
    mvn v5.16b, v5.16b
    smull v28.8h, v0.8b, v4.8b
.ifgt \vectors - 1
    smull v29.8h, v1.8b, v4.8b
.ifgt \vectors - 2
    smull v30.8h, v2.8b, v4.8b
.ifgt \vectors - 3
    smull v31.8h, v3.8b, v4.8b
.endif
.endif
.endif
    smlsl2 v28.8h, v0.16b, v5.16b
.ifgt \vectors - 1
    smlsl2 v29.8h, v1.16b, v5.16b
.ifgt \vectors - 2
    smlsl2 v30.8h, v2.16b, v5.16b
.ifgt \vectors - 3
    smlsl2 v31.8h, v3.16b, v5.16b
.endif
.endif
.endif
    sadalp v16.4s, v28.8h
.ifgt \vectors - 1
    sadalp v17.4s, v29.8h
.ifgt \vectors - 2
    sadalp v18.4s, v30.8h
.ifgt \vectors - 3
    sadalp v19.4s, v31.8h
.endif
.endif
.endif
.ifgt \rows - 3
.ifgt \rows - 4
    ld2r {{v4.8h, v5.8h}}, [x14], #4
.endif
    mvn v7.16b, v7.16b
    smull v28.8h, v0.8b, v6.8b
.ifgt \vectors - 1
    smull v29.8h, v1.8b, v6.8b
.ifgt \vectors - 2
    smull v30.8h, v2.8b, v6.8b
.ifgt \vectors - 3
    smull v31.8h, v3.8b, v6.8b
.endif
.endif
.endif
    smlsl2 v28.8h, v0.16b, v7.16b
.ifgt \vectors - 1
    smlsl2 v29.8h, v1.16b, v7.16b
.ifgt \vectors - 2
    smlsl2 v30.8h, v2.16b, v7.16b
.ifgt \vectors - 3
    smlsl2 v31.8h, v3.16b, v7.16b
.endif
.endif
.endif
    sadalp v20.4s, v28.8h
.ifgt \vectors - 1
    sadalp v21.4s, v29.8h
.ifgt \vectors - 2
    sadalp v22.4s, v30.8h
.ifgt \vectors - 3
    sadalp v23.4s, v31.8h
.endif
.endif
.endif
.ifgt \rows - 4
    mvn v5.16b, v5.16b
    smull v28.8h, v0.8b, v4.8b
.ifgt \vectors - 1
    smull v29.8h, v1.8b, v4.8b
.ifgt \vectors - 2
    smull v30.8h, v2.8b, v4.8b
.ifgt \vectors - 3
    smull v31.8h, v3.8b, v4.8b
.endif
.endif
.endif
    smlsl2 v28.8h, v0.16b, v5.16b
.ifgt \vectors - 1
    smlsl2 v29.8h, v1.16b, v5.16b
.ifgt \vectors - 2
    smlsl2 v30.8h, v2.16b, v5.16b
.ifgt \vectors - 3
    smlsl2 v31.8h, v3.16b, v5.16b
.endif
.endif
.endif
    sadalp v24.4s, v28.8h
.ifgt \vectors - 1
    sadalp v25.4s, v29.8h
.ifgt \vectors - 2
    sadalp v26.4s, v30.8h
.ifgt \vectors - 3
    sadalp v27.4s, v31.8h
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
.endif
.endif
.endif
.endif
    mov x7, #0
    cbz x8, 4f
2:
    prfm pldl2keep, [x16]
    add x16, x16, x17
    add x7, x7, #4
    depth_step \rows, \vectors, 0, 0
    cmp x7, x8
    b.lo 2b
4:
    add x5, x5, x26
    subs x6, x6, #1
    b.ne 1b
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
.endif
.endif
.endif
.endif
    sub x1, x1, #\height
.ifeq \height - 5
    cmp x1, #20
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
.endif
.endif
.endif
.endif
    sub x1, x1, #\height
.ifeq \height - 5
    cmp x1, #20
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
.endif
.endif
.endif
.endif
    sub x1, x1, #\height
.ifeq \height - 5
    cmp x1, #20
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
    mov x11, #20
    mul x17, x17, x11
    udiv x17, x17, x10
    mov x11, #64
    cmp x17, x11
    csel x17, x17, x11, lo
    ldr x16, [x0, #{upcoming}]
    lsl x9, x9, #2
    and x8, x9, #-4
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
10:
    mov x6, #5
    cmp x1, #20
    b.hs 11f
    cbz x1, 13f
    mov w7, #0x8420
    movk w7, #0x0, lsl #16
    lsr x7, x7, x1
    tbnz x7, #0, 11f
    mov x7, #4
    add x6, x1, #1
    lsr x6, x6, #1
    cmp x6, x7
    csel x6, x6, x7, lo
    cmp x1, #5
    csel x6, x1, x6, ls
11:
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
10:
    mov x6, #5
    cmp x1, #20
    b.hs 11f
    cbz x1, 13f
    mov w7, #0x8420
    movk w7, #0x0, lsl #16
    lsr x7, x7, x1
    tbnz x7, #0, 11f
    mov x7, #4
    add x6, x1, #1
    lsr x6, x6, #1
    cmp x6, x7
    csel x6, x6, x7, lo
    cmp x1, #5
    csel x6, x1, x6, ls
11:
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
    mov x6, #5
    cmp x1, #20
    b.hs 11f
    cbz x1, 13f
    mov w7, #0x8420
    movk w7, #0x0, lsl #16
    lsr x7, x7, x1
    tbnz x7, #0, 11f
    mov x7, #4
    add x6, x1, #1
    lsr x6, x6, #1
    cmp x6, x7
    csel x6, x6, x7, lo
    cmp x1, #5
    csel x6, x1, x6, ls
11:
    tile 5, 5, 2
    tile 4, 4, 2
    tile 3, 3, 2
    tile 2, 2, 2
    tile 1, 1, 2
12:
10:
    mov x6, #5
    cmp x1, #20
    b.hs 11f
    cbz x1, 13f
    mov w7, #0x8420
    movk w7, #0x0, lsl #16
    lsr x7, x7, x1
    tbnz x7, #0, 11f
    mov x7, #4
    add x6, x1, #1
    lsr x6, x6, #1
    cmp x6, x7
    csel x6, x6, x7, lo
    cmp x1, #5
    csel x6, x1, x6, ls
11:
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
.purgem depth_step
.purgem load_row
.purgem store_row
.purgem add_row
.purgem bound_row
.purgem scale_row
.purgem bias_row
.purgem round_row
.purgem tile
