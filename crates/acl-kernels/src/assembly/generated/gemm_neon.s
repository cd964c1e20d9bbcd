// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.

.macro depth_step rows, vectors, lane
.ifgt \vectors - 1
    ldp q6, q7, [x3, #0]
.else
    ldr q6, [x3, #0]
.endif
    fmla v8.4s, v6.4s, v0.s[\lane]
.ifgt \rows - 1
    fmla v12.4s, v6.4s, v1.s[\lane]
.ifgt \rows - 2
    fmla v16.4s, v6.4s, v2.s[\lane]
.ifgt \rows - 3
    fmla v20.4s, v6.4s, v3.s[\lane]
.ifgt \rows - 4
    fmla v24.4s, v6.4s, v4.s[\lane]
.ifgt \rows - 5
    fmla v28.4s, v6.4s, v5.s[\lane]
.endif
.endif
.endif
.endif
.endif
.ifgt \vectors - 1
    fmla v9.4s, v7.4s, v0.s[\lane]
.ifgt \rows - 1
    fmla v13.4s, v7.4s, v1.s[\lane]
.ifgt \rows - 2
    fmla v17.4s, v7.4s, v2.s[\lane]
.ifgt \rows - 3
    fmla v21.4s, v7.4s, v3.s[\lane]
.ifgt \rows - 4
    fmla v25.4s, v7.4s, v4.s[\lane]
.ifgt \rows - 5
    fmla v29.4s, v7.4s, v5.s[\lane]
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
    fmla v10.4s, v6.4s, v0.s[\lane]
.ifgt \rows - 1
    fmla v14.4s, v6.4s, v1.s[\lane]
.ifgt \rows - 2
    fmla v18.4s, v6.4s, v2.s[\lane]
.ifgt \rows - 3
    fmla v22.4s, v6.4s, v3.s[\lane]
.ifgt \rows - 4
    fmla v26.4s, v6.4s, v4.s[\lane]
.ifgt \rows - 5
    fmla v30.4s, v6.4s, v5.s[\lane]
.endif
.endif
.endif
.endif
.endif
.ifgt \vectors - 3
    fmla v11.4s, v7.4s, v0.s[\lane]
.ifgt \rows - 1
    fmla v15.4s, v7.4s, v1.s[\lane]
.ifgt \rows - 2
    fmla v19.4s, v7.4s, v2.s[\lane]
.ifgt \rows - 3
    fmla v23.4s, v7.4s, v3.s[\lane]
.ifgt \rows - 4
    fmla v27.4s, v7.4s, v4.s[\lane]
.ifgt \rows - 5
    fmla v31.4s, v7.4s, v5.s[\lane]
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
    // The last steps, one at a time.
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
    // Start from zero, a bias or an earlier sum.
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
    fadd v8.4s, v8.4s, v5.4s
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    fadd v9.4s, v9.4s, v5.4s
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    fadd v10.4s, v10.4s, v5.4s
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    fadd v11.4s, v11.4s, v5.4s
7:
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    fadd v12.4s, v12.4s, v5.4s
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    fadd v13.4s, v13.4s, v5.4s
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    fadd v14.4s, v14.4s, v5.4s
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    fadd v15.4s, v15.4s, v5.4s
7:
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    fadd v16.4s, v16.4s, v5.4s
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    fadd v17.4s, v17.4s, v5.4s
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    fadd v18.4s, v18.4s, v5.4s
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    fadd v19.4s, v19.4s, v5.4s
7:
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    fadd v20.4s, v20.4s, v5.4s
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    fadd v21.4s, v21.4s, v5.4s
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    fadd v22.4s, v22.4s, v5.4s
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    fadd v23.4s, v23.4s, v5.4s
7:
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    fadd v24.4s, v24.4s, v5.4s
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    fadd v25.4s, v25.4s, v5.4s
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    fadd v26.4s, v26.4s, v5.4s
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    fadd v27.4s, v27.4s, v5.4s
7:
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    ldr q5, [x10, #0]
    fadd v28.4s, v28.4s, v5.4s
    tbnz x12, #1, 7f
    ldr q5, [x10, #16]
    fadd v29.4s, v29.4s, v5.4s
    tbnz x12, #2, 7f
    ldr q5, [x10, #32]
    fadd v30.4s, v30.4s, v5.4s
    tbnz x12, #3, 7f
    ldr q5, [x10, #48]
    fadd v31.4s, v31.4s, v5.4s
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
    fmax v8.4s, v8.4s, v6.4s
    fmin v8.4s, v8.4s, v7.4s
    str q8, [x10, #0]
    tbnz x12, #1, 7f
    fmax v9.4s, v9.4s, v6.4s
    fmin v9.4s, v9.4s, v7.4s
    str q9, [x10, #16]
    tbnz x12, #2, 7f
    fmax v10.4s, v10.4s, v6.4s
    fmin v10.4s, v10.4s, v7.4s
    str q10, [x10, #32]
    tbnz x12, #3, 7f
    fmax v11.4s, v11.4s, v6.4s
    fmin v11.4s, v11.4s, v7.4s
    str q11, [x10, #48]
7:
    cmp x2, #1
    b.eq 8f
    add x10, x10, x11
    fmax v12.4s, v12.4s, v6.4s
    fmin v12.4s, v12.4s, v7.4s
    str q12, [x10, #0]
    tbnz x12, #1, 7f
    fmax v13.4s, v13.4s, v6.4s
    fmin v13.4s, v13.4s, v7.4s
    str q13, [x10, #16]
    tbnz x12, #2, 7f
    fmax v14.4s, v14.4s, v6.4s
    fmin v14.4s, v14.4s, v7.4s
    str q14, [x10, #32]
    tbnz x12, #3, 7f
    fmax v15.4s, v15.4s, v6.4s
    fmin v15.4s, v15.4s, v7.4s
    str q15, [x10, #48]
7:
    cmp x2, #2
    b.eq 8f
    add x10, x10, x11
    fmax v16.4s, v16.4s, v6.4s
    fmin v16.4s, v16.4s, v7.4s
    str q16, [x10, #0]
    tbnz x12, #1, 7f
    fmax v17.4s, v17.4s, v6.4s
    fmin v17.4s, v17.4s, v7.4s
    str q17, [x10, #16]
    tbnz x12, #2, 7f
    fmax v18.4s, v18.4s, v6.4s
    fmin v18.4s, v18.4s, v7.4s
    str q18, [x10, #32]
    tbnz x12, #3, 7f
    fmax v19.4s, v19.4s, v6.4s
    fmin v19.4s, v19.4s, v7.4s
    str q19, [x10, #48]
7:
    cmp x2, #3
    b.eq 8f
    add x10, x10, x11
    fmax v20.4s, v20.4s, v6.4s
    fmin v20.4s, v20.4s, v7.4s
    str q20, [x10, #0]
    tbnz x12, #1, 7f
    fmax v21.4s, v21.4s, v6.4s
    fmin v21.4s, v21.4s, v7.4s
    str q21, [x10, #16]
    tbnz x12, #2, 7f
    fmax v22.4s, v22.4s, v6.4s
    fmin v22.4s, v22.4s, v7.4s
    str q22, [x10, #32]
    tbnz x12, #3, 7f
    fmax v23.4s, v23.4s, v6.4s
    fmin v23.4s, v23.4s, v7.4s
    str q23, [x10, #48]
7:
    cmp x2, #4
    b.eq 8f
    add x10, x10, x11
    fmax v24.4s, v24.4s, v6.4s
    fmin v24.4s, v24.4s, v7.4s
    str q24, [x10, #0]
    tbnz x12, #1, 7f
    fmax v25.4s, v25.4s, v6.4s
    fmin v25.4s, v25.4s, v7.4s
    str q25, [x10, #16]
    tbnz x12, #2, 7f
    fmax v26.4s, v26.4s, v6.4s
    fmin v26.4s, v26.4s, v7.4s
    str q26, [x10, #32]
    tbnz x12, #3, 7f
    fmax v27.4s, v27.4s, v6.4s
    fmin v27.4s, v27.4s, v7.4s
    str q27, [x10, #48]
7:
    cmp x2, #5
    b.eq 8f
    add x10, x10, x11
    fmax v28.4s, v28.4s, v6.4s
    fmin v28.4s, v28.4s, v7.4s
    str q28, [x10, #0]
    tbnz x12, #1, 7f
    fmax v29.4s, v29.4s, v6.4s
    fmin v29.4s, v29.4s, v7.4s
    str q29, [x10, #16]
    tbnz x12, #2, 7f
    fmax v30.4s, v30.4s, v6.4s
    fmin v30.4s, v30.4s, v7.4s
    str q30, [x10, #32]
    tbnz x12, #3, 7f
    fmax v31.4s, v31.4s, v6.4s
    fmin v31.4s, v31.4s, v7.4s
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
