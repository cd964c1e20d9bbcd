//! The transforms that `rustfft` plans, in either precision.

use std::fmt;
use std::sync::Arc;

use acl_core::internal::try_vec;
use num_complex::Complex64;
use rustfft::{Fft, FftDirection, FftPlanner};

use crate::operator::prelude::*;

/// The bytes that keep the scratch memory of two threads apart.
const CACHE_LINES: usize = 128;

/// A transform of one length and direction.
#[derive(Clone)]
pub(super) enum Plan {
    Single(Arc<dyn Fft<f32>>),
    Double(Arc<dyn Fft<f64>>),
}

/// Evaluates `$body` with `$fft` naming the transform of a [`Plan`].
macro_rules! for_plan {
    ($plan:expr, $fft:ident => $body:expr) => {
        match $plan {
            Plan::Single(fft) => {
                let $fft = &**fft;
                $body
            }
            Plan::Double(fft) => {
                let $fft = &**fft;
                $body
            }
        }
    };
}

pub(super) use for_plan;

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} points of {}", for_plan!(self, fft => fft.len()), self.data_type())
    }
}

impl Plan {
    /// For tensors of `data_type`.
    pub(super) fn new(data_type: DataType, len: usize, direction: FftDirection) -> Result<Self> {
        // The planner aborts if it cannot have its tables, of up to eight times the length.
        try_vec::<[Complex64; 8]>(len)?;
        Ok(match data_type {
            // The scalar planner spares programs a second set of vector code for a rare type.
            DataType::F64 => {
                Self::Double(rustfft::FftPlannerScalar::new().plan_fft(len, direction))
            }
            _ => Self::Single(FftPlanner::new().plan_fft(len, direction)),
        })
    }

    /// The type that it computes in.
    pub(super) fn data_type(&self) -> DataType {
        if matches!(self, Self::Double(_)) { DataType::F64 } else { DataType::F32 }
    }

    /// The form in which it needs the operands of a run on `src`.
    pub(super) fn staging_for(&self, src: &TensorInfo) -> Result<Staging> {
        let suits = (src.data_type() == DataType::F64) == (self.data_type() == DataType::F64);
        ensure!(suits, "the input is {src}, but it was configured for {self:?}");
        Ok(Staging::CONTIGUOUS.of(self.data_type()))
    }

    /// Room on each thread for so many complex `points`, and then for the transform's own needs.
    pub(super) fn reserve(
        &self,
        points: usize,
        work: usize,
        budget: &mut Budget,
    ) -> SlotReservation<f64> {
        let numbers = points + for_plan!(self, fft => fft.get_inplace_scratch_len());
        let bytes = (numbers * 2 * self.data_type().size()).next_multiple_of(CACHE_LINES);
        budget.reserve_for_work(bytes / size_of::<f64>(), work)
    }
}
