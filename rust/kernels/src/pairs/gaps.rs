//! The quickest walk for byte planes, for templates of 8 bits.
//!
//! A distance is the greatest of its taps' entries in tables of gaps, which is a quarter of the
//! arithmetic, and the sums stay in registers. The templates come sorted by
//! brightness, so that the entries in use stay in cache.

use std::hint::black_box;

use fearless_simd::{i32x16, prelude::*, u8x64};

use super::byte_planes::{Adder, Plane, STEPS, Stretch, Vector, look_up, total};
use super::distance::{Batcher, Templates};
use super::population::Population;
use super::walk::{Block, Visitor};
use crate::Run;

/// About the mean of the template at an origin.
pub(super) fn brightness(templates: &Templates<u8>) -> impl Fn(u32) -> usize {
    let Templates { pixels, offsets, .. } = templates;
    let taps = [0, 1, 2, 3].map(|third| &pixels[offsets[(offsets.len() - 1) * third / 3]..]);
    move |origin| taps.iter().map(|tap| usize::from(tap[origin as usize])).sum::<usize>() / 4
}

pub(super) struct Gaps<'a> {
    /// For the rows that pair with only some of the columns.
    pub batcher: Batcher<u8, Adder<'a>>,
    /// For each tap and level, how far the level lies from that tap of 64 columns.
    tables: Vec<[Vector; 256]>,
}

impl Visitor<u8> for Gaps<'_> {
    fn visit(&mut self, source: &Templates<u8>, block: Block<u8>, run: &Run) {
        let (ragged, full) = block.split(source.planes());
        self.batcher.visit(source, ragged, run);
        let stretches = self.batcher.sink.stretches[0];
        for part in (0..4).filter(|_| !full.rows.is_empty()) {
            self.tabulate(source, &full.columns[64 * part..]);
            let totals = match lengths(stretches) {
                [5, 0] => self.add::<5, 0>(source, full.rows),
                [5, 1 | 2] => self.add::<5, 2>(source, full.rows),
                [5, _] => self.add::<5, 3>(source, full.rows),
                [_, 0] => self.add::<6, 0>(source, full.rows),
                _ => self.add::<6, 3>(source, full.rows),
            };
            self.batcher.sink.totals.iter_mut().zip(totals).for_each(|(sum, part)| *sum += part);
        }
    }
}

/// The planes of the first stretch, taken as at least five, and of the second.
fn lengths(stretches: &[Stretch]) -> [usize; 2] {
    [stretches[0].planes.len().max(5), stretches.get(1).map_or(0, |far| far.planes.len())]
}

impl<'a> Gaps<'a> {
    pub fn new(adder: Adder<'a>) -> Self {
        Self { batcher: Batcher::new(adder), tables: Vec::new() }
    }

    /// Whether the tables fit in cache and the sums in registers, and enough rows meet each table.
    pub fn pay(templates: &Templates<u8>, stretches: &[Stretch], population: &Population) -> bool {
        let in_registers = stretches.len() <= 2 && matches!(lengths(stretches), [..=6, ..=3]);
        in_registers && templates.planes() <= 27 && population.pairs() > 1e6
    }

    fn tabulate(&mut self, source: &Templates<u8>, columns: &[u8]) {
        let Adder { simd, stretches, .. } = self.batcher.sink;
        // The gaps are cut off here, once, at the end of the last stretch that has planes.
        let cap = (if lengths(stretches[0])[1] == 0 { STEPS } else { 2 * STEPS }) as u8;
        simd.vectorize(
            #[inline(always)]
            || {
                self.tables.resize_with(source.planes(), || [u8x64::splat(simd, 0); 256]);
                for (table, plane) in self.tables.iter_mut().zip(columns.chunks(256)) {
                    let (columns, mut level) =
                        (u8x64::from_slice(simd, &plane[..64]), u8x64::splat(simd, 0));
                    for entry in &mut table[..=source.top as usize] {
                        *entry = (level.max(columns) - level.min(columns)).min(cap);
                        level += 1;
                    }
                }
            },
        );
    }

    fn add<const NEAR: usize, const FAR: usize>(
        &self,
        source: &Templates<u8>,
        rows: &[u8],
    ) -> [i128; 2] {
        let simd = self.batcher.sink.simd;
        match (source.small, source.planes()) {
            // The usual template, compiled in for speed.
            (4, 9) => simd.vectorize(
                #[inline(always)]
                || self.add_rows::<NEAR, FAR, true>(4, 9, rows),
            ),
            (small, taps) => simd.vectorize(
                #[inline(always)]
                || self.add_rows::<NEAR, FAR, false>(small, taps, rows),
            ),
        }
    }

    /// The planes of a stretch, and zeros after them.
    #[inline(always)]
    fn planes<const N: usize>(&self, stretch: usize) -> [Plane; N] {
        let mut padded = [[u8x64::splat(self.batcher.sink.simd, 0); 2]; N];
        if let Some(Stretch { planes, .. }) = self.batcher.sink.stretches[0].get(stretch) {
            padded[..planes.len()].copy_from_slice(planes);
        }
        padded
    }

    #[inline(always)]
    fn add_rows<const NEAR: usize, const FAR: usize, const UNROLLED: bool>(
        &self,
        small: usize,
        taps: usize,
        rows: &[u8],
    ) -> [i128; 2] {
        let (simd, tables) = (self.batcher.sink.simd, &self.tables[..taps]);
        let (near, far) = (self.planes::<NEAR>(0), self.planes::<FAR>(1));
        let mut sums = [[i32x16::splat(simd, 0); NEAR]; 2];
        for row in rows.chunks_exact(taps) {
            // Loads limit this loop, so one brings eight taps.
            let word = if UNROLLED { u64::from_le_bytes(row.as_chunks().0[0]) } else { 0 };
            let mut distances = u8x64::splat(simd, 0);
            macro_rules! add {
                ($size:literal, $taps:expr) => {
                    for tap in $taps {
                        let level =
                            if UNROLLED && tap < 8 { (word >> (8 * tap)) as u8 } else { row[tap] };
                        distances = distances.max(tables[tap][usize::from(level)]);
                    }
                    let places = if FAR > 0 { distances.min(STEPS as u8) } else { distances };
                    for byte in 0..NEAR {
                        look_up(&mut sums[$size][byte], &near[byte], places);
                    }
                    // Read from memory, if holding all planes would push the sums out instead.
                    let far = if NEAR + FAR > 7 { black_box(&far) } else { &far };
                    for byte in 0..FAR {
                        look_up(&mut sums[$size][byte], &far[byte], distances - places);
                    }
                };
            }
            add!(0, 0..small);
            add!(1, small..taps);
        }
        [total(sums[0]), total(sums[1])]
    }
}
