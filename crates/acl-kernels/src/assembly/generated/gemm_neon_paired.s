// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.arch_extension i8mm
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
.macro depth_step rows, vectors, lane
    ldr q6, [x3, #16 * (0 * \vectors + 0)]
.ifeq \lane
    smmla v8.4s, v0.16b, v6.16b
.else
    smmla v8.4s, v1.16b, v6.16b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla v16.4s, v2.16b, v6.16b
.else
    smmla v16.4s, v3.16b, v6.16b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla v24.4s, v4.16b, v6.16b
.else
    smmla v24.4s, v5.16b, v6.16b
.endif
.endif
.endif
    ldr q7, [x3, #16 * (1 * \vectors + 0)]
.ifeq \lane
    smmla v12.4s, v0.16b, v7.16b
.else
    smmla v12.4s, v1.16b, v7.16b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla v20.4s, v2.16b, v7.16b
.else
    smmla v20.4s, v3.16b, v7.16b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla v28.4s, v4.16b, v7.16b
.else
    smmla v28.4s, v5.16b, v7.16b
.endif
.endif
.endif
.ifgt \vectors - 1
    ldr q6, [x3, #16 * (0 * \vectors + 1)]
.ifeq \lane
    smmla v9.4s, v0.16b, v6.16b
.else
    smmla v9.4s, v1.16b, v6.16b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla v17.4s, v2.16b, v6.16b
.else
    smmla v17.4s, v3.16b, v6.16b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla v25.4s, v4.16b, v6.16b
.else
    smmla v25.4s, v5.16b, v6.16b
.endif
.endif
.endif
    ldr q7, [x3, #16 * (1 * \vectors + 1)]
.ifeq \lane
    smmla v13.4s, v0.16b, v7.16b
.else
    smmla v13.4s, v1.16b, v7.16b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla v21.4s, v2.16b, v7.16b
.else
    smmla v21.4s, v3.16b, v7.16b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla v29.4s, v4.16b, v7.16b
.else
    smmla v29.4s, v5.16b, v7.16b
.endif
.endif
.endif
.ifgt \vectors - 2
    ldr q6, [x3, #16 * (0 * \vectors + 2)]
.ifeq \lane
    smmla v10.4s, v0.16b, v6.16b
.else
    smmla v10.4s, v1.16b, v6.16b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla v18.4s, v2.16b, v6.16b
.else
    smmla v18.4s, v3.16b, v6.16b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla v26.4s, v4.16b, v6.16b
.else
    smmla v26.4s, v5.16b, v6.16b
.endif
.endif
.endif
    ldr q7, [x3, #16 * (1 * \vectors + 2)]
.ifeq \lane
    smmla v14.4s, v0.16b, v7.16b
.else
    smmla v14.4s, v1.16b, v7.16b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla v22.4s, v2.16b, v7.16b
.else
    smmla v22.4s, v3.16b, v7.16b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla v30.4s, v4.16b, v7.16b
.else
    smmla v30.4s, v5.16b, v7.16b
.endif
.endif
.endif
.ifgt \vectors - 3
    ldr q6, [x3, #16 * (0 * \vectors + 3)]
.ifeq \lane
    smmla v11.4s, v0.16b, v6.16b
.else
    smmla v11.4s, v1.16b, v6.16b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla v19.4s, v2.16b, v6.16b
.else
    smmla v19.4s, v3.16b, v6.16b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla v27.4s, v4.16b, v6.16b
.else
    smmla v27.4s, v5.16b, v6.16b
.endif
.endif
.endif
    ldr q7, [x3, #16 * (1 * \vectors + 3)]
.ifeq \lane
    smmla v15.4s, v0.16b, v7.16b
.else
    smmla v15.4s, v1.16b, v7.16b
.endif
.ifgt \rows / 2 - 1
.ifeq \lane
    smmla v23.4s, v2.16b, v7.16b
.else
    smmla v23.4s, v3.16b, v7.16b
.endif
.ifgt \rows / 2 - 2
.ifeq \lane
    smmla v31.4s, v4.16b, v7.16b
.else
    smmla v31.4s, v5.16b, v7.16b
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
    ldr q0, [x10, x7]
.ifgt \rows - 1
.ifgt \rows - 2
    ldr q2, [x12, x7]
.ifgt \rows - 3
.ifgt \rows - 4
    ldr q4, [x14, x7]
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
    ldr x7, [x0, #{cols}]
    cmp x7, #4
    b.hi 12f
    along_depth 2, 1
    along_depth 4, 1
    along_depth 6, 1
12:
    ldr x7, [x0, #{cols}]
    cmp x7, #8
    b.hi 12f
    along_depth 2, 2
    along_depth 4, 2
    along_depth 6, 2
12:
    ldr x7, [x0, #{cols}]
    cmp x7, #12
    b.hi 12f
    along_depth 2, 3
    along_depth 4, 3
    along_depth 6, 3
12:
    along_depth 2, 4
    along_depth 4, 4
    along_depth 6, 4
12:
13:
    trn1 v4.2d, v8.2d, v12.2d
    trn2 v12.2d, v8.2d, v12.2d
    mov v8.16b, v4.16b
    trn1 v4.2d, v9.2d, v13.2d
    trn2 v13.2d, v9.2d, v13.2d
    mov v9.16b, v4.16b
    trn1 v4.2d, v10.2d, v14.2d
    trn2 v14.2d, v10.2d, v14.2d
    mov v10.16b, v4.16b
    trn1 v4.2d, v11.2d, v15.2d
    trn2 v15.2d, v11.2d, v15.2d
    mov v11.16b, v4.16b
    trn1 v4.2d, v16.2d, v20.2d
    trn2 v20.2d, v16.2d, v20.2d
    mov v16.16b, v4.16b
    trn1 v4.2d, v17.2d, v21.2d
    trn2 v21.2d, v17.2d, v21.2d
    mov v17.16b, v4.16b
    trn1 v4.2d, v18.2d, v22.2d
    trn2 v22.2d, v18.2d, v22.2d
    mov v18.16b, v4.16b
    trn1 v4.2d, v19.2d, v23.2d
    trn2 v23.2d, v19.2d, v23.2d
    mov v19.16b, v4.16b
    trn1 v4.2d, v24.2d, v28.2d
    trn2 v28.2d, v24.2d, v28.2d
    mov v24.16b, v4.16b
    trn1 v4.2d, v25.2d, v29.2d
    trn2 v29.2d, v25.2d, v29.2d
    mov v25.16b, v4.16b
    trn1 v4.2d, v26.2d, v30.2d
    trn2 v30.2d, v26.2d, v30.2d
    mov v26.16b, v4.16b
    trn1 v4.2d, v27.2d, v31.2d
    trn2 v31.2d, v27.2d, v31.2d
    mov v27.16b, v4.16b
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
.purgem accumulate
.purgem clamp
