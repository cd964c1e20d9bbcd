//! Arguments that are wrong or extreme get a result or an error, never a panic.
//!
//! `cargo xtask fuzz operators` drives the same generator.

mod case;
mod choices;
mod operators;

use std::panic::{AssertUnwindSafe, catch_unwind};

use acl_runtime::ops::*;
use acl_runtime::{Context, DataType, TensorInfo};
use case::Case;

const CASES: u64 = 500;

#[test]
fn each_operator_runs_or_refuses_whatever_it_is_given() {
    let (ctx, mut faults) = (Context::builder().threads(1).build().unwrap(), Vec::new());
    for (name, call) in operators::rows() {
        let mut runs = 0;
        for seed in 0..CASES {
            let mut bytes = [0; 512];
            fastrand::Rng::with_seed(seed).fill(&mut bytes);
            let case = Case::new(&ctx, &bytes);
            match catch_unwind(AssertUnwindSafe(|| call(&case, case.any()))) {
                Ok(outcome) => runs += u64::from(outcome.is_ok()),
                Err(_) => faults.push(format!("{name} panics on seed {seed}")),
            }
        }
        if !(1..CASES).contains(&runs) {
            faults.push(format!("{name} runs in {runs} of {CASES} cases"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

fn floats(dims: &[usize]) -> TensorInfo {
    TensorInfo::new(dims, DataType::F32).unwrap()
}

#[test]
fn roi_align_refuses_more_samples_than_it_could_ever_take() {
    let options = RoiPoolOptions::new(RoiMethod::Align { samples: !0, half_pixel: true }, [1, 1]);
    let inputs = [floats(&[1, 1, 2, 2]), floats(&[1, 4]), floats(&[1])];
    let error = RoiPool::validate(inputs.each_ref(), &options).unwrap_err();
    assert!(error.to_string().contains("above the limit of 1024"), "{error}");
}
