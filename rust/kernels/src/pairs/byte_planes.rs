//! One fuzzy setting on AVX-512, storing nothing for a pair.
//!
//! Memberships are rounded to whole numbers of several bytes. A plane holds one of those bytes for
//! 128 distances, so one instruction looks it up for 64 pairs, and another adds them up. The sums
//! are exact, so the only error is that rounding, which is bounded.

use std::arch::x86_64::{__m512i, _mm512_dpbusd_epi32, _mm512_set1_epi8};

use fearless_simd::{Avx512, i32x16, prelude::*, u8x64, u16x32};

use super::distance::{AnyTemplates, Sink};
use super::gaps::{Gaps, brightness};
use super::lane::Lane;
use super::population::Pairs;
use super::spectrum::Survey;
use super::walk::walk;
use super::weights::{Curve, Weight};
use crate::{Result, Run};

pub(super) type Vector = u8x64<Avx512>;
pub(super) type Plane = [Vector; 2];
type Sums = i32x16<Avx512>;

/// The distances that a stretch covers, after its first.
pub(super) const STEPS: usize = 127;
/// If a size costs more planes than this, at two more for a stretch, a table of doubles is quicker.
const MOST_PLANES: usize = 32;

impl Survey<'_> {
    /// The weights at the small size and the large, and the units in a membership of 1: at
    /// least `units`.
    /// `None` if the processor cannot do this, or too many distances have weight.
    pub fn by_byte_planes(&self, units: f64) -> Result<Option<([Weight; 2], f64)>> {
        let (Some(simd), top @ ..65536) = (self.run.level.as_avx512(), self.distances.top as usize)
        else {
            return Ok(None);
        };
        let split =
            |size: usize, whole| stretches(simd, self.curves[size][0], whole, top, self.run);
        // Finer units are free until the first stretch needs another byte, unless there are more.
        let filled = 256f64.powf(((units + 1.0).log2() / 8.0).ceil()) - 1.0;
        let (whole, large) = match split(1, filled) {
            Some(only) if only.len() == 1 => (filled, Some(only)),
            _ => (units, split(1, units)),
        };
        let Some(large) = large else { return Ok(None) };
        let alike = self.curves[0] == self.curves[1];
        let Some(small) = (if alike { Some(large.clone()) } else { split(0, whole) }) else {
            return Ok(None);
        };
        let adder =
            || Adder { simd, stretches: [&small, &large], totals: [0; 2], places: Vec::new() };
        let adders = match (&self.distances.templates, self.pairs) {
            (AnyTemplates::U8(templates), Pairs::All)
                if alike && Gaps::pay(templates, &large, self.population) =>
            {
                let population = self.population.sorted_by(256, brightness(templates));
                let visitor = || Gaps::new(adder());
                let visitors = walk(templates, &population, self.pairs, self.run, visitor)?;
                visitors.into_iter().map(|visitor| visitor.batcher.sink).collect()
            }
            _ => self.walk(adder)?,
        };
        let sum = |size: usize| adders.iter().map(|adder| adder.totals[size]).sum::<i128>() as f64;
        let pairs = self.pairs.count(self.population);
        Ok(Some(([0, 1].map(|size| Weight::of_sum(sum(size) / whole, pairs, false)), whole)))
    }
}

/// The weight of a distance is the sum, over all stretches of distances, of what the weight falls
/// from there to the stretch's end. The last stretch falls to zero.
#[derive(Clone)]
pub(super) struct Stretch {
    start: usize,
    /// From the lowest byte up to the last that is not all zero.
    pub planes: Vec<Plane>,
    /// The whole fall, which any distance up to `start` gets.
    fall: i128,
}

/// The stretches up to `top` of `curve`, whose 1 is `whole`.
fn stretches(
    simd: Avx512,
    curve: Curve,
    whole: f64,
    top: usize,
    run: &Run,
) -> Option<Vec<Stretch>> {
    let (mut stretches, mut cost) = (Vec::new(), 0);
    for start in (0..=top).step_by(STEPS) {
        let mut memberships = [0.0; STEPS + 1];
        curve.tabulate(start, &mut memberships, false, run);
        let weights = memberships.map(|membership| (membership * whole + 0.5) as u64);
        let floor = if start + STEPS >= top { 0 } else { weights[STEPS] };
        let falls = weights.map(|weight| weight.saturating_sub(floor));
        let half = |first: usize, byte: u32| {
            u8x64::from_fn(simd, |k| (falls[first + k] >> (8 * byte)) as u8)
        };
        let bytes = 8 - falls.iter().fold(0, |all, fall| all | fall).leading_zeros() / 8;
        let planes = (0..bytes).map(|byte| [half(0, byte), half(64, byte)]).collect();
        stretches.push(Stretch { start, planes, fall: falls[0].into() });
        cost += bytes as usize + 2;
        if floor == 0 || cost > MOST_PLANES {
            break;
        }
    }
    (cost <= MOST_PLANES).then_some(stretches)
}

fearless_simd::kernel!(
    /// Adds four neighbouring `bytes` to each of `sums`.
    #[inline(always)]
    fn add_fours(avx512: Avx512, sums: __m512i, bytes: __m512i) -> __m512i {
        _mm512_dpbusd_epi32(sums, bytes, _mm512_set1_epi8(1))
    }
);

/// Adds the entries of `plane` at `places` to `sums`, which can take 2¹⁷ such vectors.
#[inline(always)]
pub(super) fn look_up(sums: &mut Sums, [low, high]: &Plane, places: Vector) {
    let entries = low.concat_swizzle_dyn(*high, places);
    *sums = add_fours(places.simd, (*sums).into(), entries.into()).simd_into(places.simd);
}

/// The weight in the sums of each byte.
#[inline(always)]
pub(super) fn total<const N: usize>(bytes: [Sums; N]) -> i128 {
    let mut total = 0;
    for sums in bytes.into_iter().rev() {
        total = (total << 8) + i128::from(sums.reduce_sum());
    }
    total
}

/// Adds up batches of distances of 8 or 16 bits, plane after plane.
pub(super) struct Adder<'a> {
    pub simd: Avx512,
    pub stretches: [&'a [Stretch]; 2],
    pub totals: [i128; 2],
    places: Vec<Vector>,
}

impl Sink for Adder<'_> {
    const BATCH: usize = 4096;

    fn take<T: Lane>(&mut self, small: &[T], large: &[T], _: &Run) {
        if T::BITS <= 16 {
            for (size, distances) in [small, large].into_iter().enumerate() {
                let stretches = self.stretches[size];
                self.totals[size] += self.simd.vectorize(
                    #[inline(always)]
                    || self.sum(stretches, distances),
                );
            }
        }
    }
}

impl Adder<'_> {
    #[inline(always)]
    fn sum<T: Lane>(&mut self, stretches: &[Stretch], distances: &[T]) -> i128 {
        let (simd, (chunks, tail)) = (self.simd, distances.as_chunks::<64>());
        // The padding is at distance zero, whose weight is taken off again.
        let mut last = [T::default(); 64];
        last[..tail.len()].copy_from_slice(tail);
        self.places.truncate(chunks.len());
        self.places.resize(distances.len().div_ceil(512) * 8, u8x64::splat(simd, 0));
        let padding = (64 * self.places.len() - distances.len()) as i128;
        let mut bytes = [i32x16::splat(simd, 0); 8];
        for Stretch { start, planes, .. } in stretches {
            let start = T::truncate(*start as u64);
            for (places, chunk) in self.places.iter_mut().zip(chunks) {
                *places = places_in(simd, chunk, start);
            }
            if let Some(places) = self.places.get_mut(chunks.len()) {
                *places = places_in(simd, &last, start);
            }
            for (byte, plane) in bytes.iter_mut().zip(planes) {
                let mut sums = [i32x16::splat(simd, 0); 8];
                for places in self.places.as_chunks::<8>().0 {
                    for (sums, &places) in sums.iter_mut().zip(places) {
                        look_up(sums, plane, places);
                    }
                }
                let [a, b, c, d, e, f, g, h] = sums;
                *byte += (a + b) + (c + d) + ((e + f) + (g + h));
            }
        }
        total(bytes) - padding * stretches.iter().map(|stretch| stretch.fall).sum::<i128>()
    }
}

/// The places of `distances`, in any order, within the stretch that begins at `start`.
#[inline(always)]
fn places_in<T: Lane>(simd: Avx512, distances: &[T; 64], start: T) -> Vector {
    let clamped = |lanes: &[T]| {
        let steps = <T::Native<Avx512>>::from_slice(simd, lanes).saturating_sub(start);
        u8x64::from_slice(simd, steps.min(T::truncate(STEPS as u64)).to_bytes().as_slice())
    };
    if T::BITS == 8 {
        return clamped(distances);
    }
    clamped(&distances[..32]) | (u16x32::from_bytes(clamped(&distances[32..])) << 8).to_bytes()
}
