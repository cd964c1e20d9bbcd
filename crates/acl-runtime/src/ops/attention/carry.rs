//! What a block of queries has gathered from earlier stretches of very many keys, in `f64`.

use acl_kernels::internal::BlockMut;

/// The keys in a stretch, over which `f32` sums take one addition for each block of keys.
pub(super) const STRETCH: usize = 16 * 1024;

/// For each query: its largest score, the total of its weights, and its weighted sums.
pub(super) struct Carry<'a> {
    rows: &'a mut [f64],
    row_len: usize,
}

impl<'a> Carry<'a> {
    /// The `f32` of scratch memory for so many queries: none for a single stretch of keys.
    pub(super) fn scratch_len(queries: usize, keys: usize, value_size: usize) -> usize {
        if keys > STRETCH { (2 * queries).saturating_mul(2 + value_size) } else { 0 }
    }

    /// Nothing yet. `scratch` starts on a cache line.
    pub(super) fn new(scratch: &'a mut [f32], value_size: usize) -> Self {
        scratch.fill(0.0);
        Self { rows: bytemuck::cast_slice_mut(scratch), row_len: 2 + value_size }
    }

    /// Takes a stretch's `totals`, which become zero, and `sums`. Both are relative to `largest`.
    pub(super) fn take(&mut self, largest: &[f32], totals: &mut [f32], sums: &mut BlockMut<'_>) {
        for (query, row) in self.rows.chunks_exact_mut(self.row_len).enumerate() {
            let before = std::mem::replace(&mut row[0], largest[query].into());
            let decay =
                if row[1] != 0.0 && before != row[0] { (before - row[0]).exp() } else { 1.0 };
            let total = std::mem::take(&mut totals[query]);
            let stretch = [&total].into_iter().chain(&*sums.row(query));
            for (carried, &sum) in row[1..].iter_mut().zip(stretch) {
                *carried = *carried * decay + f64::from(sum);
            }
        }
    }

    /// Writes the totals and the sums of all the stretches.
    pub(super) fn give_back(&self, totals: &mut [f32], sums: &mut BlockMut<'_>) {
        for (query, row) in self.rows.chunks_exact(self.row_len).enumerate() {
            totals[query] = row[1] as f32;
            sums.row(query).iter_mut().zip(&row[2..]).for_each(|(sum, &x)| *sum = x as f32);
        }
    }
}
