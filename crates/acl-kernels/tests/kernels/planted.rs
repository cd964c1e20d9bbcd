//! Kernels with the usual mistakes planted in them, which the harness must catch.
#![allow(unsafe_code)]

use acl_kernels::{Features, Result};

use crate::harness::Placement::{self, *};
use crate::harness::{Case, Strides, Trial, compare, cpu_with, failures};

const LANES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(unix), allow(dead_code, reason = "some are caught only by guard pages"))]
enum Mistake {
    None,
    /// The tail is loaded as a whole vector, though only its own lanes are used.
    OverRead,
    /// The tail is loaded as the last whole vector, even if the row is shorter than one.
    UnderRead,
    /// The tail is stored as a whole vector.
    OverWrite,
    /// The tail is left out.
    NoTail,
    /// The tail is copied, but not doubled.
    WrongTail,
}

/// Doubles a row, a vector at a time.
///
/// # Safety
/// Both rows have `len` elements. With a mistake they lie in the harness's memory.
unsafe fn double(mistake: Mistake, src: *const f32, dst: *mut f32, len: usize) {
    let whole = len - len % LANES;
    let (loads, stores) = match mistake {
        Mistake::OverRead => (0..len.next_multiple_of(LANES) as isize, len),
        Mistake::UnderRead => ((len as isize - LANES as isize).min(0)..len as isize, len),
        Mistake::OverWrite => (0..len as isize, len.next_multiple_of(LANES)),
        Mistake::NoTail => (0..whole as isize, whole),
        Mistake::None | Mistake::WrongTail => (0..len as isize, len),
    };
    // SAFETY: what is not in the row is in the harness's mapping, whose guards open at a touch.
    let loaded = loads.map(|at| (at, unsafe { src.wrapping_offset(at).read_volatile() }));
    let row: Vec<_> = loaded.filter(|(at, _)| (0..len as isize).contains(at)).collect();
    for at in 0..stores {
        let factor = if mistake == Mistake::WrongTail && at >= whole { 1.0 } else { 2.0 };
        let value = factor * row.get(at).map_or(0.0, |it| it.1);
        // SAFETY: as for the loads.
        unsafe { dst.wrapping_add(at).write_volatile(value) };
    }
}

fn case(trial: &mut Trial, mistake: Mistake) -> Result<()> {
    for len in 1..=2 * LANES {
        let values = trial.random(len, 1.0);
        let (src, mut dst) = (trial.slice(&values), trial.output(&[len], Strides::Packed));
        // SAFETY: the rows are the harness's.
        unsafe { double(mistake, src.as_ptr(), dst.as_mut_ptr(), len) };
        let expected = values.iter().map(|&x| 2.0 * f64::from(x));
        compare(format_args!("{len} values"), &dst, expected, |_| 0.0);
    }
    Ok(())
}

#[track_caller]
fn assert_caught(case: Case, expected: &[(Placement, &str)]) {
    let found = failures(&cpu_with(Features::NONE), case, 0);
    let matches = found.iter().zip(expected).all(|(a, b)| a.0 == b.0 && a.1.contains(b.1));
    assert!(found.len() == expected.len() && matches, "{found:?}");
}

#[test]
fn a_sound_kernel_passes() {
    assert_caught(|trial| case(trial, Mistake::None), &[]);
}

#[cfg(unix)]
#[test]
fn a_read_beyond_either_end_is_caught_though_the_result_is_right() {
    assert_caught(|trial| case(trial, Mistake::OverRead), &[(End, "touched at byte 4 of the 4")]);
    assert_caught(|trial| case(trial, Mistake::UnderRead), &[(Start, "touched at byte -12")]);
}

#[cfg(unix)]
#[test]
fn a_write_beyond_the_end_is_caught_with_or_without_a_guard_there() {
    let expected = [(Start, "was written"), (End, "touched at byte 4"), (Askew, "was written")];
    assert_caught(|trial| case(trial, Mistake::OverWrite), &expected);
}

#[test]
#[cfg_attr(panic = "abort", ignore = "the harness reports by a panic, which cannot be caught")]
fn a_wrong_or_missing_tail_is_caught() {
    let everywhere = |cause| [Start, End, Askew].map(|placement| (placement, cause));
    assert_caught(|trial| case(trial, Mistake::WrongTail), &everywhere(", not "));
    assert_caught(|trial| case(trial, Mistake::NoTail), &everywhere("element 0 is poison"));
}

#[test]
#[cfg_attr(panic = "abort", ignore = "the harness reports by a panic, which cannot be caught")]
fn a_write_between_rows_is_caught() {
    let ignore_strides: Case = |trial| {
        (0..20).for_each(|_| trial.output::<u8>(&[3, 5], Strides::Rows).fill(0));
        Ok(())
    };
    assert_caught(ignore_strides, &[Start, End, Askew].map(|it| (it, "was written")));
}
