//! The SME2 GEMM microkernel: outer products into ZA, a vector's worth of rows at a time.
//!
//! An outer product needs a column of `a`, but `a` is read in place, by rows. So a square of it is
//! loaded into the rows of tile 3 and read back by columns. Tiles 0 to 2 hold the sums.
//!
//! | Registers | Hold |
//! |---|---|
//! | z0 to z3 | four columns of `a` |
//! | p5, p6 | the steps in this square, and the rows in this tile |
//! | x1, x2 | the tile's first row, and its height |
//! | x7, x8 | the square's first step along the depth, and its steps |
//! | w12 | the slice of ZA |
//! | x15, x16 | the elements in one vector and in two |
//! | x17 | the caller's FPSR |

use super::element::{self, Element};
use super::listing::Listing;
use super::panel::{self, Vectors::Sve};

pub const VECTORS: usize = 3;

/// The columns that one `mov` reads. The shortest vector has as many lanes.
const GROUP: usize = 4;

pub fn generate() -> Listing {
    let mut out = Listing::default();
    emit!(out, ".arch_extension sme2");
    emit!(out, "// A change of mode zeroes every vector register and sets every flag in FPSR.");
    out.push(panel::SAVE);
    emit!(out, "mrs x17, fpsr");
    commit_lazy_save(&mut out);
    emit!(out, "smstart");
    element::define_accumulate(&mut out, Sve);
    define_outer_product(&mut out);
    panel::predicates(&mut out, VECTORS);
    emit!(out, "ld1rw z6.s, p7/z, [x0, #@low]; ld1rw z7.s, p7/z, [x0, #@high]");
    emit!(out, "cntw x15; lsl x16, x15, #1; mov x1, #0");

    emit!(out, "10:; ldr x9, [x0, #@rows]; whilelo p6.s, x1, x9");
    at_most_a_vector(&mut out, "x2", "x1");
    start_sums(&mut out);
    first_segment(&mut out);
    emit!(out, "cbz x9, 13f");
    for vectors in 1..VECTORS {
        out.push(&Sve.branch_if_wider(vectors, "12f"));
        along_depth(&mut out, vectors);
        emit!(out, "b 13f; 12:");
    }
    along_depth(&mut out, VECTORS);
    emit!(out, "13:");
    store_sums(&mut out);
    next_tile(&mut out, "10b");

    emit!(out, "smstop; msr fpsr, x17");
    out.push(panel::RESTORE);
    emit!(out, "ret");
    out.purge_macros();
    out
}

/// A predicate has a bit for each 8- or 16-bit element, so those products leave none out.
fn define_outer_product(out: &mut Listing) {
    emit!(out, ".macro outer_product j, a, b");
    for (element, instruction, [rows, cols], size) in [
        (Element::F32, "fmopa", ["6", "\\j"], 's'),
        (Element::Bf16, "bfmopa", ["7"; 2], 'h'),
        (Element::I8, "smopa", ["7"; 2], 'b'),
    ] {
        let operands = format!("p{rows}/m, p{cols}/m, z\\a\\().{size}, z\\b\\().{size}");
        Element::only(&[element], out, |out| emit!(out, "{instruction} za\\j\\().s, {operands}"));
    }
    emit!(out, ".endm");
}

/// A caller may leave its data in ZA and point TPIDR2_EL0 to a buffer and a number of slices. AAPCS64
/// has whoever wants ZA save them there and clear the register. The runtime's `__arm_tpidr2_save`
/// does the same, but older toolchains lack it.
fn commit_lazy_save(out: &mut Listing) {
    emit!(
        out,
        "// Save ZA for a caller that left data in it.
        mrs x9, tpidr2_el0; cbz x9, 3f
        ldr x10, [x9]; ldrh w11, [x9, #8]; cbz x10, 2f; cbz w11, 2f; mov w12, #0
        1:; str za[w12, 0], [x10]; addsvl x10, x10, #1; add w12, w12, #1; cmp w12, w11; b.lo 1b
        2:; msr tpidr2_el0, xzr
        3:"
    );
}

/// Sets `count` to what lies between `from` and x9, or to the lanes if they are fewer.
fn at_most_a_vector(out: &mut Listing, count: &str, from: &str) {
    emit!(out, "sub {count}, x9, {from}; cmp {count}, x15; csel {count}, {count}, x15, lo");
}

/// A loop over the tile's rows, which w12 counts. The body may use label 2.
fn each_row(out: &mut Listing, body: impl FnOnce(&mut Listing)) {
    emit!(out, "mov w12, #0; 1:");
    body(out);
    emit!(out, "add w12, w12, #1; cmp w12, w2; b.lo 1b");
}

fn start_sums(out: &mut Listing) {
    emit!(out, "// Start from zero, a bias or an earlier sum.; zero <za>");
    first_row(out, "start", ["x10", "x11"], Some("11f"));
    each_row(out, |out| {
        let addresses: [_; VECTORS] = ["x10", "x10, x15, lsl #2", "x10, x16, lsl #2"];
        for (j, address) in addresses.iter().enumerate() {
            emit!(out, "ld1w <za{j}h.s[w12, 0]>, p{j}/z, [{address}]");
        }
        emit!(out, "add x10, x10, x11");
    });
    emit!(out, "11:");
}

fn along_depth(out: &mut Listing, vectors: usize) {
    emit!(out, "// Every segment, for a width of {vectors}.; 3:; mov x7, #0");
    emit!(out, "4:; whilelo p5.s, x7, x9");
    at_most_a_vector(out, "x8", "x7");
    each_row(out, |out| {
        emit!(out, "ldr x10, [x5, x12, lsl #3]; ld1w <za3h.s[w12, 0]>, p5/z, [x10, x7, lsl #2]");
    });
    emit!(out, "mov w12, #0; 5:; mov <z0.s-z3.s>, za3v.s[w12, 0:3]; add w12, w12, #{GROUP}");
    for column in 0..GROUP {
        let b = |j| 16 + column * VECTORS + j;
        for j in 0..vectors {
            out.push(&Sve.load(b(j), "x3", j));
        }
        for j in 0..vectors {
            emit!(out, "outer_product {j}, {column}, {}", b(j));
        }
        let branch = if column + 1 < GROUP { "b.eq 6f" } else { "b.ne 5b" };
        emit!(out, "add x3, x3, x4; subs x8, x8, #1; {branch}");
    }
    emit!(out, "6:; add x7, x7, x15; cmp x7, x9; b.lo 4b");
    next_segment(out, "3b");
}

fn store_sums(out: &mut Listing) {
    first_row(out, "c", ["x10", "x11"], None);
    first_row(out, "addend", ["x13", "x14"], Some("14f"));
    emit!(out, "14:");
    each_row(out, |out| {
        for j in 0..VECTORS {
            emit!(out, "mov z{j}.s, p7/m, za{j}h.s[w12, 0]");
        }
        emit!(out, "cbz x13, 2f");
        (0..VECTORS).for_each(|j| emit!(out, "{}; accumulate {j}, 5", Sve.load(5, "x13", j)));
        emit!(out, "add x13, x13, x14; 2:");
        for j in 0..VECTORS {
            Element::only(&[Element::F32], out, |out| {
                emit!(out, "fmax z{j}.s, p7/m, z{j}.s, z6.s; fmin z{j}.s, p7/m, z{j}.s, z7.s");
            });
            emit!(out, "st1w z{j}.s, p{j}, [x10, #{j}, mul vl]");
        }
        emit!(out, "add x10, x10, x11");
    });
}

/// Points `pointer` to the tile's first row in one of the job's matrices, and puts the bytes between
/// rows in `stride`. Goes to `if_null` if the job has no such matrix.
fn first_row(out: &mut Listing, matrix: &str, [pointer, stride]: [&str; 2], if_null: Option<&str>) {
    emit!(out, "ldr {pointer}, [x0, #@{matrix}]");
    if let Some(label) = if_null {
        emit!(out, "cbz {pointer}, {label}");
    }
    emit!(out, "ldr {stride}, [x0, #@{matrix}_stride]; lsl {stride}, {stride}, #2");
    emit!(out, "madd {pointer}, x1, {stride}, {pointer}");
}

/// Starts the walk along the depth: x3 and x4 are `b` and the bytes between its rows, x5 the
/// tile's row pointers, x6 the segments that are left, and x9 the depth.
fn first_segment(out: &mut Listing) {
    emit!(out, "ldr x3, [x0, #@b]; ldr x4, [x0, #@b_stride]; lsl x4, x4, #2");
    emit!(out, "ldr x5, [x0, #@a]; add x5, x5, x1, lsl #3");
    emit!(out, "ldr x6, [x0, #@segments]; ldr x9, [x0, #@depth]");
}

/// Goes back to `label` if there is another segment. It overwrites x7.
fn next_segment(out: &mut Listing, label: &str) {
    emit!(out, "ldr x7, [x0, #@rows]; add x5, x5, x7, lsl #3; subs x6, x6, #1; b.ne {label}");
}

/// Goes back to `label` if there are more rows.
fn next_tile(out: &mut Listing, label: &str) {
    emit!(out, "add x1, x1, x2; ldr x9, [x0, #@rows]; cmp x1, x9; b.lo {label}");
}

/// QEMU's only CPU with SME has SVE too, so it would run what an Apple core refuses.
#[cfg(test)]
mod tests {
    use super::*;

    /// The instructions before, in and after streaming mode, with the labels.
    fn sections() -> [Vec<String>; 3] {
        let mut lines = generate().0;
        lines.retain(|line| !line.starts_with(['.', '/']));
        let sections = lines.split(|line| line.starts_with("smst")).map(<[_]>::to_vec);
        sections.collect::<Vec<_>>().try_into().expect("one start and one stop")
    }

    fn mnemonic(line: &str) -> &str {
        line.split(' ').next().unwrap()
    }

    #[test]
    fn no_sve_instruction_is_outside_streaming_mode() {
        // Base instructions, and SME's `addsvl` and `str za`, which need only ZA.
        let allowed = "add addsvl b.lo cbz cmp ldp ldr ldrh mov mrs msr ret stp str";
        let [before, _, after] = sections();
        for line in before.iter().chain(&after).filter(|line| !line.ends_with(':')) {
            assert!(allowed.split(' ').any(|name| name == mnemonic(line)), "{line}");
            let mut words = line.split(|c: char| !c.is_alphanumeric());
            let is_scalable =
                |word: &str| word.strip_prefix(['z', 'p']).is_some_and(|n| n.parse::<u8>().is_ok());
            assert!(!words.any(is_scalable), "{line}");
        }
    }

    #[test]
    fn no_branch_crosses_a_change_of_mode() {
        for section in sections() {
            for (at, line) in section.iter().enumerate() {
                if ["b", "cbz", "cbnz"].contains(&mnemonic(line)) || line.starts_with("b.") {
                    let target = line.rsplit(' ').next().unwrap();
                    let (label, direction) = target.split_at(target.len() - 1);
                    let side = if direction == "b" { &section[..at] } else { &section[at..] };
                    assert!(side.contains(&format!("{label}:")), "{line}");
                }
            }
        }
    }

    #[test]
    fn the_callers_state_is_saved_before_streaming_and_restored_after() {
        let [before, streaming, after] = sections();
        let has = |lines: &[String], start: &str| lines.iter().any(|line| line.starts_with(start));
        for pair in ["d8, d9", "d10, d11", "d12, d13", "d14, d15"] {
            assert!(has(&before, &format!("stp {pair}")) && has(&after, &format!("ldp {pair}")));
        }
        assert!(has(&before, "str za") && has(&before, "msr tpidr2_el0, xzr"));
        assert!(has(&before, "mrs x17, fpsr") && has(&after, "msr fpsr, x17"));
        for line in streaming {
            let numbers = line
                .split([' ', ',', '[', ']'])
                .filter_map(|word| word.strip_prefix(['x', 'w'])?.parse().ok());
            assert!(numbers.max() < Some(17u8) && line != "ret", "{line}");
        }
    }
}
