//! The loops around recorded formulas, and the Rust file that holds them.
//!
//! A routine takes its `Job` in x0, its constants in x1 and its parameters in x2. It keeps the rows
//! in x3, the columns in x4 and the current column in x7, whose predicate is p0. The output's row
//! and stride are in x5 and x6, and those of the inputs in pairs from x8 on.

use std::array;
use std::collections::BTreeMap;

use super::allocate::{Piece, allocate};
use super::listing::Listing;
use super::program::{Recorder, Value};
use super::shared::fold::{CHAINS, Fold, scaled_exp};
use super::shared::formulas::{self, Formula, Visitor};
use crate::vector::Lanewise;

const FOLDS: [(&str, Fold); 7] = [
    ("Sum", Fold::Sum),
    ("SumAbs", Fold::SumAbs),
    ("SumSquare", Fold::SumSquare),
    ("SumExp { .. }", Fold::SumExp { beta: 1.0 }),
    ("Product", Fold::Product),
    ("Max", Fold::Max),
    ("Min", Fold::Min),
];

const LOAD: &str = "ld1w %d.s, p0/z, [x8, x7, lsl #2]";
const STORE: &str = "st1w %0.s, p0, [x5, x7, lsl #2]";
const FIRST_COLUMN: &str = "mov x7, #0; whilelo p0.s, x7, x4; 2:";
const NEXT_COLUMN: &str = "incw x7; whilelo p0.s, x7, x4; b.first 2b";

/// The text of `generated/mod.rs`.
pub fn generate() -> String {
    let mut file = File::default();
    formulas::visit_all(&mut file);
    file.fold_table("along_row", along_row);
    file.fold_table("down_columns", down_columns);
    let routine = file.routine(exp_sum);
    file.items += &format!("\npub(super) const EXP_SUM: Routine = {routine};\n");

    let macros = file
        .shared
        .iter()
        .map(|(name, text)| format!("\nmacro_rules! {name} {{ () => {{ r\"\n{text}\" }} }}\n"));
    let imports = "use super::routine::{Job, Recorded, Routine};\n\
        use crate::elementwise::formulas;\n\
        use crate::rowwise::Fold;\n";
    format!("{imports}{}{}", macros.collect::<String>(), file.items)
}

#[derive(Default)]
struct File {
    shared: BTreeMap<String, Listing>,
    items: String,
}

impl File {
    /// A Rust expression for what `write` records.
    fn routine(&mut self, write: impl FnOnce(&Recorder)) -> String {
        let recorder = Recorder::default();
        write(&recorder);
        let program = recorder.finish();
        let constants: Vec<_> =
            program.constants.iter().map(|bits| format!("{bits:#010x}")).collect();
        let mut pieces = Vec::new();
        for Piece { name, listing } in allocate(&program) {
            pieces.push(match name {
                None => format!("r\"\n{listing}\""),
                Some(name) => {
                    let known = self.shared.entry(name.clone()).or_insert_with(|| listing.clone());
                    assert_eq!(*known, listing, "two texts are named {name}");
                    format!("{name}!()")
                }
            });
        }
        format!("routine!([{}], {})", constants.join(", "), pieces.join(", "))
    }

    /// A function that finds the routine for a fold.
    fn fold_table(&mut self, name: &str, write: fn(&Recorder, Fold)) {
        let arms = FOLDS.map(|(pattern, fold)| {
            format!("Fold::{pattern} => {},\n", self.routine(|v| write(v, fold)))
        });
        self.items += &format!(
            "\n#[inline(always)]\npub(super) fn {name}(fold: Fold) -> Routine {{ match fold {{\n{}}} }}\n",
            arms.concat()
        );
    }
}

impl Visitor for File {
    fn visit<F: Formula<N, P>, const N: usize, const P: usize>(&mut self, name: &str) {
        let routine = self.routine(zip::<F, N, P>);
        self.items += &format!(
            "\nimpl Recorded for formulas::{name} {{ const ROUTINE: Routine = {routine}; }}\n"
        );
    }
}

/// The registers for the row and the stride of an input.
fn input(index: usize) -> [String; 2] {
    [8, 9].map(|first| format!("x{}", first + 2 * index))
}

fn read_job(inputs: usize) -> String {
    let mut text = "ldp x3, x4, [x0, #@shape]; ldp x5, x6, [x0, #@dst];".to_owned();
    for i in 0..inputs {
        text += &format!("ldp {}, [x0, #({i} * @input_size + @inputs)];", input(i).join(", "));
    }
    text
}

/// Writes a formula of the inputs to the output.
fn zip<F: Formula<N, P>, const N: usize, const P: usize>(v: &Recorder) {
    let (mut rows, mut columns, mut next_rows) = (String::new(), String::new(), String::new());
    for i in 0..N {
        let [row, stride] = input(i);
        let load = format!("ld1w z{i}.s, p0/z, [{row}, x7, lsl #2];");
        if N == 1 {
            columns += &load;
        } else {
            // A constant input keeps the value that it got at the start of the row.
            rows += &format!("ld1rw z{i}.s, p7/z, [{row}];");
            columns += &format!("tbnz x16, #{i}, 3f; {load} 3:;");
        }
        next_rows += &format!("add {row}, {row}, {stride}, lsl #2;");
    }
    let job = read_job(N) + if N > 1 { "ldr x16, [x0, #@constant];" } else { "" };

    v.shared(&format!("begin_zip{N}"), &format!("{job} 1:; {rows} {FIRST_COLUMN}; {columns}"));
    let result = F::apply(v, array::from_fn(|_| v.pin()), array::from_fn(Value::Parameter));
    v.effect(STORE, &[result]);
    v.shared(
        &format!("end_zip{N}"),
        &format!(
            "{NEXT_COLUMN}; {next_rows} add x5, x5, x6, lsl #2; subs x3, x3, #1; b.ne 1b; ret"
        ),
    );
}

/// A pinned register that starts as the fold's identity.
fn running_total(v: &Recorder, fold: Fold) -> Value {
    let total = v.pin();
    v.assign(total, v.free("mov %d.d, %0.d", &[v.splat(fold.identity())]));
    total
}

/// Returns the fold of one row. The parameters are beta and the centre.
fn along_row(v: &Recorder, fold: Fold) {
    let [beta, center] = array::from_fn(Value::Parameter);
    let step = |total, x| fold.step(v, total, v.sub(x, center), beta);
    let chains: [_; CHAINS] = array::from_fn(|_| running_total(v, fold));

    v.shared("begin_chains", &format!("{} cntw x9, all, mul #{CHAINS}; b 3f; 1:", read_job(1)));
    for (i, chain) in chains.into_iter().enumerate() {
        v.assign(chain, step(chain, v.free(&format!("ld1w %d.s, p7/z, [x8, #{i}, mul vl]"), &[])));
    }
    v.shared(
        "end_chains",
        &format!("addvl x8, x8, #{CHAINS}; sub x4, x4, x9; 3:; cmp x4, x9; b.hs 1b"),
    );
    let [total, b, c, d] = chains;
    v.assign(total, fold.merge(v, total, b));
    v.assign(c, fold.merge(v, c, d));
    v.assign(total, fold.merge(v, total, c));
    finish_row(v, fold, total, |x| step(total, x));
}

/// Writes the exponentials of one row and returns their sum. The parameters are the scale and the
/// maximum.
fn exp_sum(v: &Recorder) {
    let [scale, max] = array::from_fn(Value::Parameter);
    let total = running_total(v, Fold::Sum);
    v.push(&read_job(1));
    finish_row(v, Fold::Sum, total, |x| {
        let e = scaled_exp(v, v.sub(x, max), scale);
        v.effect(STORE, &[e]);
        v.add(total, e)
    });
}

/// Takes what is left of a row into `total`, which is z0, and returns the fold of its lanes.
fn finish_row(v: &Recorder, fold: Fold, total: Value, step: impl FnOnce(Value) -> Value) {
    v.shared("begin_columns", FIRST_COLUMN);
    let next = step(v.free(LOAD, &[]));
    v.assign(total, v.free("sel %d.s, p0, %0.s, %1.s", &[next, total]));

    // Each round merges the even lanes with the odd ones, which halves those that count.
    v.shared("begin_lanes", &format!("{NEXT_COLUMN}; cntw x9; 4:"));
    let operands = [total, v.splat(fold.identity())];
    let [even, odd] =
        ["uzp1", "uzp2"].map(|name| v.free(&format!("{name} %d.s, %0.s, %1.s"), &operands));
    v.assign(total, fold.merge(v, even, odd));
    v.shared("end_lanes", "add x9, x9, #1; lsr x9, x9, #1; cmp x9, #1; b.hi 4b; ret");
}

/// Merges the fold of each column into the output's one row. The second input is the centres, or
/// null, and the parameter is beta.
fn down_columns(v: &Recorder, fold: Fold) {
    let center = v.pin();
    let centers = "mov z0.s, #0; cbz x10, 3f; ld1w z0.s, p0/z, [x10, x7, lsl #2]; 3:";
    v.shared(
        "begin_band",
        &format!("{} {FIRST_COLUMN}; {centers}; mov x12, x8; mov x13, x3", read_job(2)),
    );
    let partial = running_total(v, fold);
    v.push("1:");
    let x = v.free("ld1w %d.s, p0/z, [x12, x7, lsl #2]", &[]);
    v.assign(partial, fold.step(v, partial, v.sub(x, center), Value::Parameter(0)));
    v.shared("next_band_row", "add x12, x12, x9, lsl #2; subs x13, x13, #1; b.ne 1b");
    let total = v.free("ld1w %d.s, p0/z, [x5, x7, lsl #2]", &[]);
    v.effect(STORE, &[fold.merge(v, total, partial)]);
    v.shared("end_band", &format!("{NEXT_COLUMN}; ret"));
}
