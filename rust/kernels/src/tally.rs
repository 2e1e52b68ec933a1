//! Counting small integers at the rate at which the processor can store.

use std::collections::HashMap;

use crate::{Run, vectorized};

/// A histogram of 16-bit counters, so that it stays in cache, with the overflows kept aside.
pub(crate) struct Tally {
    counters: Vec<u16>,
    wraps: HashMap<usize, u64>,
    bins: usize,
    /// Each bin has `1 << spread` counters. Adding to one counter again must wait for the last
    /// addition, so codes that repeat a lot take turns among several.
    spread: u32,
}

impl Tally {
    pub fn new(bins: usize, repetitive: bool) -> Self {
        let spread = if repetitive && bins <= 1 << 18 { 3 } else { 0 };
        let counters = vec![0; (bins << spread).next_power_of_two()];
        Self { counters, wraps: HashMap::new(), bins, spread }
    }

    /// Counts `codes`, each of which is below the number of bins. They are overwritten.
    #[inline(always)]
    pub fn add(&mut self, codes: &mut [u32]) {
        if self.spread > 0 {
            for (place, code) in codes.iter_mut().enumerate() {
                *code = *code << 3 | (place as u32 & 7);
            }
        }
        // The mask changes no code; it shows the compiler that no bounds check is needed.
        let mask = self.counters.len() - 1;
        let counters = &mut self.counters[..=mask];
        let mut count = |code: u32| {
            let counter = &mut counters[code as usize & mask];
            *counter = counter.wrapping_add(1);
            if *counter == 0 {
                note_wrap(&mut self.wraps, code);
            }
        };
        let (chunks, tail) = codes.as_chunks::<8>();
        for chunk in chunks {
            for &code in chunk {
                count(code);
            }
        }
        tail.iter().for_each(|&code| count(code));
    }

    /// Counts the first `valid` of `codes`. All of them is the usual case, and is unrolled.
    #[inline(always)]
    pub fn add_first<const N: usize>(&mut self, codes: &mut [u32; N], valid: usize) {
        if valid == N { self.add(codes) } else { self.add(&mut codes[..valid]) }
    }

    /// Takes the bins as rows of `stride`, and calls `visit` with a row's number, a place in that
    /// row, and parts of the counts from there on, until all counts are told.
    #[inline(always)]
    pub fn for_each_row(
        &self,
        stride: usize,
        run: &Run,
        mut visit: impl FnMut(usize, usize, &[u64]),
    ) {
        let used = &self.counters[..self.bins << self.spread];
        let mut counts = vec![0; stride];
        vectorized!(run, {
            for (row, counters) in used.chunks(stride << self.spread).enumerate() {
                let counts = &mut counts[..counters.len() >> self.spread];
                if self.spread == 0 {
                    counts
                        .iter_mut()
                        .zip(counters)
                        .for_each(|(count, &counter)| *count = counter.into());
                } else {
                    for (count, turns) in counts.iter_mut().zip(counters.as_chunks::<8>().0) {
                        *count = turns.iter().map(|&turn| u32::from(turn)).sum::<u32>().into();
                    }
                }
                visit(row, 0, counts);
            }
        });
        for (place, wraps) in &self.wraps {
            let bin = place >> self.spread;
            visit(bin / stride, bin % stride, &[wraps << 16]);
        }
    }

    /// The counts of all bins, summed over `tallies`.
    pub fn counts<'a>(
        tallies: impl IntoIterator<Item = &'a Self>,
        bins: usize,
        run: &Run,
    ) -> Vec<u64> {
        const STRIDE: usize = 256;
        let mut totals = vec![0; bins];
        for tally in tallies {
            tally.for_each_row(
                STRIDE,
                run,
                #[inline(always)]
                |row, first, counts| {
                    let totals = &mut totals[row * STRIDE + first..];
                    totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
                },
            );
        }
        totals
    }
}

#[cold]
#[inline(never)]
fn note_wrap(wraps: &mut HashMap<usize, u64>, code: u32) {
    *wraps.entry(code as usize).or_default() += 1;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_past_the_width_of_a_counter() {
        let run = Run::new(1, crate::InstructionSet::Best);
        for repetitive in [false, true] {
            let mut tally = Tally::new(3, repetitive);
            tally.add(&mut vec![2; 1_000_003]);
            tally.add(&mut [0, 2]);
            assert_eq!(Tally::counts([&tally], 3, &run), [1, 0, 1_000_004]);
        }
    }
}
