//! A histogram of wide distances that also knows the mean of each bin.

use super::distance::BATCH;
use super::lane::Lane;
use crate::vector::Aligned;
use crate::{Run, vectorized};

/// A distance's bin is the leading bits of `distance + 1` as an `f32`; these many bits are left.
const REST_BITS: u32 = 14;
const BINS: usize = 1 << 14;
const ONE: u32 = 1f32.to_bits();
/// A cell holds its count from this bit up and the sum of the rests below, so that one addition
/// updates both.
const COUNT_SHIFT: u32 = 38;
/// How many distances the cells can take before one could overflow.
const CAPACITY: usize = 1 << (COUNT_SHIFT - REST_BITS);

pub(super) struct NarrowBins {
    /// Longer than needed, so that a `u16` is an index without a check.
    cells: Box<[u64; 1 << 16]>,
    filled: usize,
    /// The count and the sum of rests that each cell has handed on; empty until one has.
    spilled: Vec<(u64, u128)>,
    bins: Aligned<u16>,
    addends: Aligned<u64>,
}

impl NarrowBins {
    pub fn new() -> Self {
        let cells = vec![0; 1 << 16].try_into().expect("the length is that of the array");
        Self {
            cells,
            filled: 0,
            spilled: Vec::new(),
            bins: Aligned::new(BATCH),
            addends: Aligned::new(BATCH),
        }
    }

    /// Counts `distances`, which are below 2³¹.
    pub fn add<T: Lane>(&mut self, distances: &[T], run: &Run) {
        if self.filled + distances.len() > CAPACITY {
            self.spilled = (0..BINS).map(|bin| self.totals(bin)).collect();
            self.cells[..BINS].fill(0);
            self.filled = 0;
        }
        self.filled += distances.len();
        let (bins, addends) =
            (&mut self.bins[..distances.len()], &mut self.addends[..distances.len()]);
        vectorized!(run, {
            for ((bin, addend), distance) in bins.iter_mut().zip(addends.iter_mut()).zip(distances)
            {
                let bits = (distance.as_u32() as i32 as f32 + 1.0).to_bits() - ONE;
                *bin = (bits >> REST_BITS) as u16;
                *addend = 1 << COUNT_SHIFT | u64::from(bits % (1 << REST_BITS));
            }
        });
        scatter(&mut self.cells, bins, addends);
    }

    fn totals(&self, bin: usize) -> (u64, u128) {
        let (cell, (count, rests)) =
            (self.cells[bin], self.spilled.get(bin).copied().unwrap_or_default());
        (count + (cell >> COUNT_SHIFT), rests + u128::from(cell % (1 << COUNT_SHIFT)))
    }

    /// The mean distance and the count of each bin that is not empty, over all `tables`.
    pub fn means<'a>(
        tables: impl Iterator<Item = &'a Self> + Clone,
    ) -> impl Iterator<Item = (f64, u64)> {
        (0..BINS).filter_map(move |bin| {
            let parts = tables.clone().map(|table| table.totals(bin));
            let (count, rests) =
                parts.fold((0, 0), |total, part| (total.0 + part.0, total.1 + part.1));
            (count > 0).then(|| {
                let at = |rest| f64::from(f32::from_bits(ONE + ((bin as u32) << REST_BITS) + rest));
                (at(0) - 1.0 + (at(1) - at(0)) * (rests as f64 / count as f64), count)
            })
        })
    }
}

#[inline(never)]
fn scatter(cells: &mut [u64; 1 << 16], bins: &[u16], addends: &[u64]) {
    let ((bins, last_bins), (addends, last_addends)) =
        (bins.as_chunks::<8>(), addends.as_chunks::<8>());
    for (bins, addends) in bins.iter().zip(addends) {
        for (&bin, addend) in bins.iter().zip(addends) {
            cells[usize::from(bin)] += addend;
        }
    }
    for (&bin, addend) in last_bins.iter().zip(last_addends) {
        cells[usize::from(bin)] += addend;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InstructionSet;

    #[test]
    fn keeps_count_and_mean_past_the_capacity_of_a_cell() {
        let (mut bins, run) = (NarrowBins::new(), Run::new(1, InstructionSet::Best));
        let batch = [(1u32 << 23) + 8190, (1 << 23) + 8188].repeat(512);
        (0..40_000).for_each(|_| bins.add(&batch, &run));
        let means: Vec<_> = NarrowBins::means([&bins].into_iter()).collect();
        assert_eq!(means, [(f64::from((1 << 23) + 8189), 40_000 * 1024)]);
    }
}
