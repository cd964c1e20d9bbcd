//! A counter-based source of random bits: SplitMix64, by Steele, Lea and Flood.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A seed, and a count of the runs that have drawn from it. It is not for cryptography.
///
/// Two generators with one seed give the same numbers, run for run. Clones share their count, so no
/// two of their runs give the same. A generator equals only its clones.
#[derive(Clone, Debug)]
pub struct Generator {
    streams: Stream,
    runs: Arc<AtomicU64>,
}

impl Generator {
    /// One whose numbers follow from `seed`.
    pub fn new(seed: u64) -> Self {
        Self { streams: Stream(Stream(seed).bits(0)), runs: Arc::default() }
    }

    /// A new generator whose numbers are unrelated to this one's, and follow from its seed.
    #[must_use]
    pub fn split(&self) -> Self {
        Self::new(self.next_stream().0)
    }

    pub(super) fn next_stream(&self) -> Stream {
        Stream(self.streams.bits(self.runs.fetch_add(1, Ordering::Relaxed)))
    }
}

/// One with an unpredictable seed.
impl Default for Generator {
    fn default() -> Self {
        Self::new(RandomState::new().hash_one(0))
    }
}

impl PartialEq for Generator {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.runs, &other.runs)
    }
}

/// A sequence of random words that can be read in any order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stream(u64);

impl Stream {
    pub(super) fn bits(self, position: u64) -> u64 {
        // 2^64 over the golden ratio, and then Stafford's thirteenth mixing function.
        let z = self.0.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    /// A uniform number from zero up to, but not including, one.
    pub(super) fn fraction(self, position: usize) -> f64 {
        (self.bits(position as u64) >> 11) as f64 / (1u64 << 53) as f64
    }
}
