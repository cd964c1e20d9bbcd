//! The order of the tiles in a batch, which lets the GEMMs leave some of them out.
//!
//! Winograd's last point along an axis, that at infinity, serves only a tile's last output. Tiles
//! that overhang the image lack that output. On a map of 7x7, this saves an eighth of the products.

use std::ops::Range;

use super::scheme::{Scheme, Transform};
use super::tiling::{Place, Tiling};
use crate::gemm::MAX_MC;

/// Tiles as the rows of a GEMM: those that overhang at the right, those that do not overhang,
/// those that do at the bottom, and those that do both.
pub(super) struct Batch {
    places: [Place; MAX_MC],
    /// Where each of those four kinds ends.
    ends: [usize; 4],
    scheme: Scheme,
}

impl Batch {
    pub(super) fn new(scheme: Scheme) -> Self {
        Self { places: [Place::default(); MAX_MC], ends: [0; 4], scheme }
    }

    /// Takes up to [`MAX_MC`] tiles instead of those that it had.
    pub(super) fn fill(&mut self, tiling: &Tiling<'_>, tiles: Range<usize>) {
        let (places, [rows, cols]) = (&mut self.places[..tiles.len()], self.scheme.tile());
        places.iter_mut().zip(tiles).for_each(|(place, tile)| *place = tiling.locate(tile));
        let kind = |place: &Place| match (place.size[0] < rows, place.size[1] < cols) {
            (false, true) => 0,
            (false, false) => 1,
            (true, false) => 2,
            (true, true) => 3,
        };
        places.sort_unstable_by_key(|place| (kind(place), place.batch, place.first));
        self.ends = [0, 1, 2, 3].map(|last| places.partition_point(|place| kind(place) <= last));
    }

    pub(super) fn places(&self) -> &[Place] {
        &self.places[..self.ends[3]]
    }

    /// The rows whose outputs depend on `point`.
    pub(super) fn rows_for(&self, point: usize) -> Range<usize> {
        let ([down, across], [right, inner, bottom, all]) = (self.scheme.inputs(), self.ends);
        match (down > 1 && point % down == down - 1, point / down == across - 1) {
            _ if self.scheme.transform == Transform::Fourier => 0..all,
            (false, false) => 0..all,
            (false, true) => right..bottom,
            (true, false) => 0..inner,
            (true, true) => right..inner,
        }
    }
}
