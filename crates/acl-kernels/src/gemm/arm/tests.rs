//! The assembly itself, on jobs of every shape and as a function that others call.

use std::arch::asm;
use std::ptr;

use super::*;

type Routine = unsafe extern "C" fn(&GemmJob, Option<&Rounding>);

/// Each routine that the host runs, with its lanes, its vectors and its tallest tile.
fn routines() -> impl Iterator<Item = (Routine, [usize; 3])> {
    let cpu = CpuInfo::host();
    let (sve, sme) = (sve_lanes(cpu), sme_lanes(cpu));
    let all: [(Feature, Routine, _); _] = [
        (Feature::Neon, neon_panel::<F32>, [NEON_LANES, LANE_VECTORS, LANE_ROWS]),
        (Feature::Neon, in_order_panel::<F32>, [NEON_LANES, LANE_VECTORS, LANE_ROWS]),
        (Feature::Sve, sve_panel::<F32>, [sve, LANE_VECTORS, LANE_ROWS]),
        (Feature::Sme2, sme2_panel::<F32>, [sme, SME2_VECTORS, sme]),
    ];
    all.into_iter().filter(|row| cpu.has(row.0)).map(|(_, routine, shape)| (routine, shape))
}

fn check(routine: Routine, rng: &mut fastrand::Rng, [rows, depth, cols]: [usize; 3]) {
    let (segments, stride) = (rng.usize(1..4), cols + 1);
    let [has_start, has_addend, clamps] = [(); 3].map(|()| rng.bool());
    let mut random = |len| (0..len).map(|_| rng.f32() - 0.5).collect::<Vec<_>>();
    let runs: Vec<_> = (0..segments * rows).map(|_| random(depth)).collect();
    let b = random(segments * depth * stride);
    let [start, addend, mut c] = [(); 3].map(|()| random((rows + 1) * stride));
    let (low, high) = if clamps { (-0.3, 0.4) } else { (f32::NEG_INFINITY, f32::INFINITY) };

    let mut expected = c.clone();
    for (row, col) in (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col))) {
        let at = row * stride + col;
        let factors = runs.iter().skip(row).step_by(rows).flatten();
        let terms = factors.zip(b.iter().skip(col).step_by(stride));
        let sum =
            terms.fold(if has_start { start[at] } else { 0.0 }, |sum, (a, &b)| a.mul_add(b, sum));
        expected[at] = (sum + if has_addend { addend[at] } else { 0.0 }).clamp(low, high);
    }

    let table: Vec<_> = runs.iter().map(|run| run.as_ptr().cast()).collect();
    let rows_from = |first: *const f32| RowStarts::new(first, stride as isize);
    let (b, sums) = (rows_from(b.as_ptr()), rows_from(c.as_mut_ptr()));
    let job = GemmJob {
        segments,
        start: rows_from(if has_start { start.as_ptr() } else { ptr::null() }),
        addend: rows_from(if has_addend { addend.as_ptr() } else { ptr::null() }),
        low,
        high,
        ..GemmJob::plain([rows, depth, cols], table.as_ptr(), b, sums)
    };
    // SAFETY: the host runs the routine, which reads no more than `cols` of a row of `b`.
    unsafe { routine(&job, None) };
    assert_eq!(c, expected, "{rows} by {segments} * {depth} by {cols}");
}

#[test]
fn every_shape_of_tile_is_one_chain_of_multiply_adds() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (index, (routine, [lanes, vectors, tallest])) in routines().enumerate() {
        for rows in (1..=LANE_ROWS).chain([tallest, tallest + 1, 2 * tallest + 3]) {
            for (used, depth) in
                (1..=vectors).flat_map(|used| [0, 3, lanes, lanes + 5].map(|k| (used, k)))
            {
                // NEON's two routines come first, and take whole vectors only.
                let missing = if index > 1 && rng.bool() { rng.usize(..lanes) } else { 0 };
                check(routine, &mut rng, [rows, depth, used * lanes - missing]);
            }
        }
        // Every way in which the last tiles share their rows.
        (1..=LANE_ROWS * LANE_ROWS + 1).for_each(|rows| check(routine, &mut rng, [rows, 1, lanes]));
    }
}

/// Calls `test` with a job that rounds nothing, and checks its result afterwards.
fn with_exact_job(test: impl FnOnce(&GemmJob)) {
    let (a, b, mut c) = ([2.0f32], [3.0f32; 4], [0.0f32; 4]);
    let (b, sums) = (RowStarts::new(b.as_ptr(), 4), RowStarts::new(c.as_mut_ptr(), 4));
    test(&GemmJob::plain([1, 1, 4], [a.as_ptr().cast()].as_ptr(), b, sums));
    assert_eq!(c, [6.0; 4]);
}

#[test]
fn the_callers_registers_and_flags_survive() {
    const UNDERFLOW: u64 = 1 << 3;
    for (routine, _) in routines() {
        with_exact_job(|job| {
            let (mut kept, flags): (_, u64);
            kept = [8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0f64];
            // SAFETY: this is a call of a routine that the host runs, on a valid job.
            unsafe {
                asm!(
                    "msr fpsr, x2", "blr x1", "mrs x2, fpsr",
                    in("x0") job, in("x1") routine, inout("x2") UNDERFLOW => flags,
                    inout("d8") kept[0], inout("d9") kept[1], inout("d10") kept[2], inout("d11") kept[3],
                    inout("d12") kept[4], inout("d13") kept[5], inout("d14") kept[6], inout("d15") kept[7],
                    clobber_abi("C"),
                );
            }
            assert_eq!((kept, flags), ([8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0], UNDERFLOW));
        });
    }
}

#[test]
fn data_that_the_caller_left_in_za_is_saved() {
    let Some(bytes) = CpuInfo::host().sme_bytes() else { return };
    /// What TPIDR2_EL0 points to: a buffer, and the number of slices to save.
    #[repr(C, align(16))]
    struct LazySave(*mut u8, usize);

    let (pattern, mut saved) = (vec![7u8; bytes], vec![1u8; 3 * bytes]);
    let block = LazySave(saved.as_mut_ptr(), 2);
    with_exact_job(|job| {
        let (pending, modes): (u64, u64);
        // SAFETY: the host has SME2. Slice 1 is loaded from as many bytes, and the job is valid.
        unsafe {
            asm!(
                ".arch_extension sme",
                "smstart za", "ldr za[w12, 0], [x2]", "msr tpidr2_el0, x3",
                "blr x1",
                "mrs x2, tpidr2_el0", "mrs x3, svcr",
                in("x0") job, in("x1") sme2_panel::<F32> as Routine, in("w12") 1,
                inout("x2") pattern.as_ptr() => pending, inout("x3") &raw const block => modes,
                clobber_abi("C"),
            );
        }
        assert_eq!((pending, modes), (0, 0));
    });
    assert_eq!(saved, [0, 7, 1].map(|byte| vec![byte; bytes]).concat());
}

#[test]
fn microkernels_may_be_called_through_pointers_under_bti() {
    let routines: [Routine; _] = [
        neon_panel::<F32>,
        sve_panel::<F32>,
        sme2_panel::<F32>,
        in_order_panel::<F32>,
        neon_long_panel,
        neon_paired_panel,
        sve_paired_panel,
    ];
    // SAFETY: they are functions.
    assert!(routines.iter().all(|&code| unsafe { crate::assembly::has_landing_pad(code as _) }));
}
