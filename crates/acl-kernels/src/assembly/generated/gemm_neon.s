// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension dotprod
.arch_extension bf16
.arch_extension fp16
.macro accumulate sum, term
.iflt {element} - 3
    fadd v\sum\().4s, v\sum\().4s, v\term\().4s
.else
    add v\sum\().4s, v\sum\().4s, v\term\().4s
.endif
.endm
.macro clamp sum
.ifeq {element} - 0
    fmax v\sum\().4s, v\sum\().4s, v6.4s
    fmin v\sum\().4s, v\sum\().4s, v7.4s
.endif
.endm
.macro product sum, b, a, lane, odd
.ifeq {element} - 0
    fmla v\sum\().4s, v\b\().4s, v\a\().s[\lane]
.endif
.ifeq {element} - 1
    bfdot v\sum\().4s, v\b\().8h, v\a\().2h[\lane]
.endif
.ifeq {element} - 2
    fmla v\sum\().8h, v\b\().8h, v\a\().h[2 * \lane + \odd]
.endif
.ifeq {element} - 3
    sdot v\sum\().4s, v\b\().16b, v\a\().4b[\lane]
.endif
.ifeq {element} - 4
    smlal v\sum\().4s, v\b\().4h, v\a\().h[2 * \lane]
    smlal2 v\sum\().4s, v\b\().8h, v\a\().h[2 * \lane + 1]
.endif
.endm
.macro depth_step rows, vectors, lane
.ifgt \vectors - 1
    ldp q6, q7, [x3, #0]
.else
    ldr q6, [x3, #0]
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
    ldp q6, q7, [x3, #32]
.else
    ldr q6, [x3, #32]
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
    movi v8.2d, #0
    movi v9.2d, #0
    movi v10.2d, #0
    movi v11.2d, #0
    movi v12.2d, #0
    movi v13.2d, #0
    movi v14.2d, #0
    movi v15.2d, #0
    movi v16.2d, #0
    movi v17.2d, #0
    movi v18.2d, #0
    movi v19.2d, #0
    movi v20.2d, #0
    movi v21.2d, #0
    movi v22.2d, #0
    movi v23.2d, #0
    movi v24.2d, #0
    movi v25.2d, #0
    movi v26.2d, #0
    movi v27.2d, #0
    movi v28.2d, #0
    movi v29.2d, #0
    movi v30.2d, #0
    movi v31.2d, #0
    // Start from a bias or an earlier sum.
    ldr x10, [x0, #{start}]
    cbz x10, 8f
    ldr x11, [x0, #{start_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    // A bit for each vector that the job lacks.
    ldr x12, [x0, #{cols}]
    lsr x12, x12, #2
    mov x13, #-1
    lsl x12, x13, x12
    ldr q8, [x10, #0]
    tbnz x12, #1, 7f
    ldr q9, [x10, #16]
    tbnz x12, #2, 7f
    ldr q10, [x10, #32]
    tbnz x12, #3, 7f
    ldr q11, [x10, #48]
7:
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    ldr q12, [x10, #0]
    tbnz x12, #1, 7f
    ldr q13, [x10, #16]
    tbnz x12, #2, 7f
    ldr q14, [x10, #32]
    tbnz x12, #3, 7f
    ldr q15, [x10, #48]
7:
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    ldr q16, [x10, #0]
    tbnz x12, #1, 7f
    ldr q17, [x10, #16]
    tbnz x12, #2, 7f
    ldr q18, [x10, #32]
    tbnz x12, #3, 7f
    ldr q19, [x10, #48]
7:
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    ldr q20, [x10, #0]
    tbnz x12, #1, 7f
    ldr q21, [x10, #16]
    tbnz x12, #2, 7f
    ldr q22, [x10, #32]
    tbnz x12, #3, 7f
    ldr q23, [x10, #48]
7:
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    ldr q24, [x10, #0]
    tbnz x12, #1, 7f
    ldr q25, [x10, #16]
    tbnz x12, #2, 7f
    ldr q26, [x10, #32]
    tbnz x12, #3, 7f
    ldr q27, [x10, #48]
7:
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    ldr q28, [x10, #0]
    tbnz x12, #1, 7f
    ldr q29, [x10, #16]
    tbnz x12, #2, 7f
    ldr q30, [x10, #32]
    tbnz x12, #3, 7f
    ldr q31, [x10, #48]
7:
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
    ldr x7, [x0, #{cols}]
    cmp x7, #4
    b.hi 12f
    along_depth 1, 1
    along_depth 2, 1
    along_depth 3, 1
    along_depth 4, 1
    along_depth 5, 1
    along_depth 6, 1
12:
    ldr x7, [x0, #{cols}]
    cmp x7, #8
    b.hi 12f
    along_depth 1, 2
    along_depth 2, 2
    along_depth 3, 2
    along_depth 4, 2
    along_depth 5, 2
    along_depth 6, 2
12:
    ldr x7, [x0, #{cols}]
    cmp x7, #12
    b.hi 12f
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
    fcvtl v4.4s, v\even\().4h
    fcvtl2 v5.4s, v\even\().8h
    fcvtl v\even\().4s, v\odd\().4h
    fcvtl2 v\odd\().4s, v\odd\().8h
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
    // A bit for each vector that the job lacks.
    ldr x12, [x0, #{cols}]
    lsr x12, x12, #2
    mov x13, #-1
    lsl x12, x13, x12
    ldr q5, [x10, #0]
    accumulate 8, 5
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    accumulate 9, 5
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    accumulate 10, 5
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    accumulate 11, 5
7:
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    accumulate 12, 5
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    accumulate 13, 5
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    accumulate 14, 5
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    accumulate 15, 5
7:
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    accumulate 16, 5
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    accumulate 17, 5
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    accumulate 18, 5
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    accumulate 19, 5
7:
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    accumulate 20, 5
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    accumulate 21, 5
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    accumulate 22, 5
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    accumulate 23, 5
7:
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    accumulate 24, 5
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    accumulate 25, 5
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    accumulate 26, 5
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    accumulate 27, 5
7:
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    accumulate 28, 5
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    accumulate 29, 5
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    accumulate 30, 5
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    accumulate 31, 5
7:
8:
    add x7, x0, #{low}
    ld1r {{v6.4s}}, [x7]
    add x7, x0, #{high}
    ld1r {{v7.4s}}, [x7]
    ldr x10, [x0, #{c}]
    cbz x10, 8f
    ldr x11, [x0, #{c_stride}]
    lsl x11, x11, #2
    madd x10, x1, x11, x10
    // A bit for each vector that the job lacks.
    ldr x12, [x0, #{cols}]
    lsr x12, x12, #2
    mov x13, #-1
    lsl x12, x13, x12
    clamp 8
    str q8, [x10, #0]
    tbnz x12, #1, 7f
    clamp 9
    str q9, [x10, #16]
    tbnz x12, #2, 7f
    clamp 10
    str q10, [x10, #32]
    tbnz x12, #3, 7f
    clamp 11
    str q11, [x10, #48]
7:
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    clamp 12
    str q12, [x10, #0]
    tbnz x12, #1, 7f
    clamp 13
    str q13, [x10, #16]
    tbnz x12, #2, 7f
    clamp 14
    str q14, [x10, #32]
    tbnz x12, #3, 7f
    clamp 15
    str q15, [x10, #48]
7:
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    clamp 16
    str q16, [x10, #0]
    tbnz x12, #1, 7f
    clamp 17
    str q17, [x10, #16]
    tbnz x12, #2, 7f
    clamp 18
    str q18, [x10, #32]
    tbnz x12, #3, 7f
    clamp 19
    str q19, [x10, #48]
7:
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    clamp 20
    str q20, [x10, #0]
    tbnz x12, #1, 7f
    clamp 21
    str q21, [x10, #16]
    tbnz x12, #2, 7f
    clamp 22
    str q22, [x10, #32]
    tbnz x12, #3, 7f
    clamp 23
    str q23, [x10, #48]
7:
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    clamp 24
    str q24, [x10, #0]
    tbnz x12, #1, 7f
    clamp 25
    str q25, [x10, #16]
    tbnz x12, #2, 7f
    clamp 26
    str q26, [x10, #32]
    tbnz x12, #3, 7f
    clamp 27
    str q27, [x10, #48]
7:
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    clamp 28
    str q28, [x10, #0]
    tbnz x12, #1, 7f
    clamp 29
    str q29, [x10, #16]
    tbnz x12, #2, 7f
    clamp 30
    str q30, [x10, #32]
    tbnz x12, #3, 7f
    clamp 31
    str q31, [x10, #48]
7:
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
