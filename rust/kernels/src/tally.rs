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

    /// Counts `codes`, each of which is below the number of bins.
    #[inline(never)]
    pub fn add<C: Copy + Into<u64>>(&mut self, codes: &[C]) {
        let (counters, wraps) = (&mut self.counters[..], &mut self.wraps);
        // The mask changes no code; it shows the compiler that no bounds check is needed.
        let mask = counters.len() - 1;
        if self.spread > 0 {
            count(&mut counters[..=mask], wraps, codes, |code, turn| (code << 3 | turn) & mask);
        } else if size_of::<C>() <= 2 && mask == 0xffff {
            count(&mut counters[..=0xffff], wraps, codes, |code, _| code);
        } else {
            count(&mut counters[..=mask], wraps, codes, |code, _| code & mask);
        }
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

/// Adds one to the counter that `place` picks for each code, given its turn in eight.
#[inline(always)]
fn count<C: Copy + Into<u64>>(
    counters: &mut [u16],
    wraps: &mut HashMap<usize, u64>,
    codes: &[C],
    place: impl Fn(usize, usize) -> usize,
) {
    let mut one = |turn: usize, code: C| {
        let place = place(code.into() as usize, turn % 8);
        counters[place] = counters[place].wrapping_add(1);
        if counters[place] == 0 {
            note_wrap(wraps, place);
        }
    };
    let (chunks, tail) = codes.as_chunks::<16>();
    for chunk in chunks {
        for (turn, &code) in chunk.iter().enumerate() {
            one(turn, code);
        }
    }
    tail.iter().for_each(|&code| one(0, code));
}

#[cold]
#[inline(never)]
fn note_wrap(wraps: &mut HashMap<usize, u64>, place: usize) {
    *wraps.entry(place).or_default() += 1;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_past_the_width_of_a_counter() {
        let run = Run::new(1, crate::InstructionSet::Best);
        for repetitive in [false, true] {
            let mut tally = Tally::new(3, repetitive);
            tally.add(&vec![2u8; 1_000_003]);
            tally.add(&[0u32, 2]);
            assert_eq!(Tally::counts([&tally], 3, &run), [1, 0, 1_000_004]);
        }
    }
}
