//! What a tile does before its loop along the depth, and after.

use super::{Product, Routine, VECTORS, first, sum};
use crate::codegen::element::{self, Element};
use crate::codegen::listing::Listing;
use crate::codegen::panel::Vectors;

/// Those whose sums are results, and take a clamp.
const CLAMPED: &[Element] = &[Element::F32, Element::Half];

/// A macro's arguments for the registers of one row.
const ROW: [&str; VECTORS] = ["r0", "r1", "r2", "r3"];

fn row_of_sums(row: usize) -> String {
    Vec::from_iter((0..VECTORS).map(|j| sum(row, j).to_string())).join(", ")
}

impl Routine {
    /// Defines the macros that work on a row of `vectors` registers. Those that touch memory move
    /// `pointer` on by `stride`.
    pub(super) fn define_rows(self, out: &mut Listing) {
        let (isa, row) = (self.isa, ROW.join(", "));
        for (name, instruction, zeroing) in [("load", "ld1", "/z"), ("store", "st1", "")] {
            emit!(out, ".macro {name}_row vectors, pointer, stride, {row}");
            if isa == Vectors::Neon {
                for count in 1..=VECTORS {
                    let list = Vec::from_iter(ROW[..count].iter().map(|it| isa.named(it)));
                    let access =
                        format!("{instruction} <{}>, [\\pointer], \\stride", list.join(", "));
                    emit!(out, ".ifeq \\vectors - {count}; {access}; .endif");
                }
            } else {
                first(out, "vectors", VECTORS, |out, j| {
                    let (register, address) =
                        (isa.named(ROW[j]), format!("[\\pointer, #{j}, mul vl]"));
                    emit!(out, "{instruction}w {register}, p{j}{zeroing}, {address}");
                });
                emit!(out, "add \\pointer, \\pointer, \\stride");
            }
            emit!(out, ".endm");
        }

        emit!(out, ".macro add_row vectors, {row}; load_row \\vectors, x23, x24, 0, 1, 2, 3");
        first(out, "vectors", VECTORS, |out, j| emit!(out, "accumulate \\{}, {j}", ROW[j]));
        emit!(out, ".endm");

        emit!(out, ".macro bound_row instruction, bound, vectors, {row}");
        for (element, lanes) in [(Element::F32, "4s"), (Element::Half, "8h")] {
            let register = |argument: &str| isa.of(format_args!("\\{argument}\\()"), lanes);
            Element::only(&[element], out, |out| {
                first(out, "vectors", VECTORS, |out, j| {
                    out.push(&isa.update("\\instruction", &register(ROW[j]), &register("bound")));
                });
            });
        }
        emit!(out, ".endm");

        self.define_rounding(out);
        if self.product == Product::ByLane {
            element::define_widen(out, isa);
        }
    }

    /// Defines the macros that take a row of sums to bytes: `scale_row` and `bias_row`, whose terms
    /// are in registers 0 to 3, and then `round_row`. Registers 4 to 7 hold the `Rounding`'s words:
    /// the rounder, the two bounds and the zero point.
    fn define_rounding(self, out: &mut Listing) {
        let (isa, row) = (self.isa, ROW.join(", "));
        let each = |out: &mut Listing, line: &dyn Fn(&str, usize) -> String| {
            first(out, "vectors", VECTORS, |out, j| out.push(&line(&isa.named(ROW[j]), j)));
        };
        let all = if isa == Vectors::Sve { " p7/m," } else { "" };
        emit!(out, ".macro scale_row vectors, {row}");
        each(out, &|x, _| format!("scvtf {x},{all} {x}"));
        each(out, &|x, j| format!("fmul {x}, {x}, {}", isa.name(j)));
        emit!(out, ".endm; .macro bias_row vectors, {row}");
        each(out, &|x, j| format!("fadd {x}, {x}, {}", isa.name(j)));
        emit!(out, ".endm; .macro round_row vectors, {row}");
        each(out, &|x, _| format!("fadd {x}, {x}, {}", isa.name(4)));
        each(out, &|x, _| isa.update("smax", x, &isa.name(5)));
        each(out, &|x, _| isa.update("smin", x, &isa.name(6)));
        if isa == Vectors::Sve {
            each(out, &|x, j| format!("add {x}, {x}, z7.s; st1b {x}, p{j}, [x19, #{j}, mul vl]"));
            return emit!(out, "add x19, x19, x20; .endm");
        }
        let [a, b, c, d] = ROW.map(|it| format!("v\\{it}\\()"));
        emit!(
            out,
            "uzp1 {a}.8h, {a}.8h, {b}.8h
            .ifgt \\vectors - 2; uzp1 {c}.8h, {c}.8h, {d}.8h; .endif
            uzp1 {a}.16b, {a}.16b, {c}.16b; add {a}.16b, {a}.16b, v7.16b
            .ifeq \\vectors - 3; add x7, x19, #8; st1 <{a}.s>[2], [x7]; .endif
            .ifeq \\vectors - 4; st1 <{a}.16b>, [x19], x20
            .elseif \\vectors == 1; st1 <{a}.s>[0], [x19], x20
            .else; st1 <{a}.8b>, [x19], x20; .endif; .endm"
        );
    }

    /// Fills x25, and the registers that go with it. The `Rounding` is still in x1.
    pub(super) fn read_finish(self, out: &mut Listing) {
        Element::only(&[Element::I8], out, |out| {
            emit!(out, "mov x25, x1; cbz x25, 1f; ldr x21, [x25, #@offsets]; mov x22, #0");
            emit!(out, "ldr x19, [x25, #@bytes]; ldr x20, [x25, #@bytes_stride]; 1:");
        });
        // For floats, x25 is 0 for no bounds, 1 for the lower one alone, and 2 for both.
        Element::only(CLAMPED, out, |out| {
            emit!(out, "ldr w27, [x0, #@low]; ldr w28, [x0, #@high]");
            emit!(out, "mov w7, #{:#x}; cmp w27, w7", f32::NEG_INFINITY.to_bits());
            emit!(out, "cset x25, ne; mov w7, #{:#x}; cmp w28, w7", f32::INFINITY.to_bits());
            emit!(out, "mov x7, #2; csel x25, x25, x7, eq");
        });
        Element::only(&[Element::Half], out, |out| {
            for n in [27, 28] {
                emit!(out, "fmov s0, w{n}; fcvt h0, s0; fmov w{n}, s0; bfi w{n}, w{n}, #16, #16");
            }
        });
    }

    /// Emits `line(row, vector)` for each of the tile's sums from row `top` on.
    fn each_sum(self, out: &mut Listing, top: usize, line: impl Fn(usize, usize) -> String) {
        first(out, "rows", self.rows(), |out, row| {
            if row >= top {
                first(out, "vectors", VECTORS, |out, j| out.push(&line(row, j)));
            }
        });
    }

    /// Makes `calls` for each row that the result has. A call is one of the macros of
    /// [`define_rows`](Self::define_rows), with the arguments that precede the registers.
    fn each_row(self, out: &mut Listing, calls: &[&str]) {
        first(out, "height", self.rows(), |out, row| {
            calls.iter().for_each(|call| emit!(out, "{call}, {}", row_of_sums(row)));
        });
    }

    /// `[low, high]` get the first and the second 64 bits of each 128 of `from`'s two registers.
    fn transpose_halves(self, [low, high]: [usize; 2], from: [usize; 2]) -> String {
        let [low, high, a, b] = [low, high, from[0], from[1]].map(|n| self.isa.of(n, "2d"));
        format!("trn2 {high}, {a}, {b}; trn1 {low}, {a}, {b}")
    }

    /// Starts from zero, a bias or an earlier sum. Only floats have the last.
    pub(super) fn start_sums(self, out: &mut Listing) {
        emit!(out, "cbnz x21, 1f");
        self.each_sum(out, 0, |row, j| self.isa.zero(sum(row, j)));
        emit!(out, "b 3f; 1:");
        Element::only(CLAMPED, out, |out| {
            emit!(out, "cbz x22, 2f");
            self.each_row(out, &["load_row \\vectors, x21, x22"]);
            emit!(out, "b 3f; 2:");
        });
        Element::only(&[CLAMPED, &[Element::I8]].concat(), out, |out| {
            emit!(out, "load_row \\vectors, x21, x22, {}", row_of_sums(0));
            let together = self.together();
            if self.product == Product::Paired {
                first(out, "vectors", VECTORS, |out, j| {
                    out.push(&self.transpose_halves([sum(0, j), sum(1, j)], [sum(0, j); 2]));
                });
            }
            let copy = |row, j| self.isa.copy(sum(row, j), sum(row % together, j));
            self.each_sum(out, together, copy);
        });
        emit!(out, "3:");
    }

    /// Leaves each register with the sums of one row, as they are stored.
    fn untangle_sums(self, out: &mut Listing) {
        match self.product {
            Product::ByLane => Element::only(&[Element::F16], out, |out| {
                self.each_sum(out, 0, |row, j| match j % 2 {
                    0 => format!("widen {}, {}", sum(row, j), sum(row, j + 1)),
                    _ => String::new(),
                });
            }),
            Product::Paired => self.each_sum(out, 0, |row, j| {
                let [upper, lower] = [row, row + 1].map(|row| sum(row, j));
                let [pairs, moved] =
                    [self.transpose_halves([upper, j], [upper, lower]), self.isa.copy(lower, j)];
                if row % 2 == 0 { format!("{pairs}; {moved}") } else { String::new() }
            }),
            Product::Long => {}
        }
    }

    /// Adds the addend, and stores the tile in one of several ways. Each ends in `leave`.
    pub(super) fn finish_tile(self, out: &mut Listing, leave: impl Fn(&mut Listing)) {
        const STORE: &str = "store_row \\vectors, x19, x20";
        const AT_LEAST: &str = "bound_row fmax, 6, \\vectors";
        const AT_MOST: &str = "bound_row fmin, 7, \\vectors";
        let isa = self.isa;
        self.untangle_sums(out);
        emit!(out, "cbz x23, 1f");
        self.each_row(out, &["add_row \\vectors"]);
        emit!(out, "1:");

        Element::only(&[Element::I8], out, |out| {
            emit!(out, "cbz x25, 2f; ldr x7, [x25, #@multipliers]");
            emit!(out, "load_row \\vectors, x7, x22, 0, 1, 2, 3; add x7, x25, #@words");
            match isa {
                Vectors::Neon => emit!(out, "ld4r <v4.4s, v5.4s, v6.4s, v7.4s>, [x7]"),
                Vectors::Sve => {
                    (0..4).for_each(|n| emit!(out, "ld1rw z{}.s, p7/z, [x7, #{}]", 4 + n, 4 * n))
                }
            }
            emit!(out, "ldr x7, [x25, #@bias]; cbnz x7, 3f");
            self.each_row(out, &["scale_row \\vectors", "round_row \\vectors"]);
            leave(out);
            emit!(out, "3:");
            self.each_row(out, &["scale_row \\vectors"]);
            emit!(out, "load_row \\vectors, x7, x22, 0, 1, 2, 3");
            self.each_row(out, &["bias_row \\vectors", "round_row \\vectors"]);
            leave(out);
        });
        if self.product == Product::ByLane {
            Element::only(CLAMPED, out, |out| {
                emit!(out, "cbz x25, 2f; dup {}, w27; tbnz x25, #0, 3f", isa.name(6));
                emit!(out, "dup {}, w28", isa.name(7));
                self.each_row(out, &[AT_LEAST, AT_MOST, STORE]);
                leave(out);
                emit!(out, "3:");
                self.each_row(out, &[AT_LEAST, STORE]);
                leave(out);
            });
        }
        emit!(out, "2:");
        self.each_row(out, &[STORE]);
        leave(out);
    }
}
