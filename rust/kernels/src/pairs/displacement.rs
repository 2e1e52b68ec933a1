//! Fuzzy entropy of a float image with one exponential a pair of pixels.
//!
//! Membership falls with distance, so that of two templates is the least over their taps. For one
//! displacement, the memberships of all pixel pairs are taken once, and those of all template pairs
//! are then a minimum filter of them. This walk covers the whole rectangle, so it suits an image
//! that its mask mostly fills.

use fearless_simd::prelude::*;

use super::population::Population;
use super::weights::{Curve, Weighing, Weight};
use crate::vector::{Quad, Vector, exp2, load, quad, quad_length, splat, store};
use crate::{Result, Run, Shape, Window, vectorized};

/// Lengths are rounded up to this, a whole number of [`Quad`]s on any processor.
const GRAIN: usize = 64;

pub(super) struct Field {
    /// From the first template's origin on, with padding.
    pixels: Vec<u32>,
    /// 1 where a template starts, else 0.
    starts: Vec<f32>,
    /// One past the last origin.
    length: usize,
    /// The taps of the small window along each axis, as a count and a stride.
    filters: [(usize, usize); 4],
    /// The strides by which the window grows. That of slices is zero if it is planar.
    growth: [usize; 3],
    /// How far the large window's last tap lies from its first.
    reach: usize,
    pairs: f64,
}

impl Field {
    /// `None` if this walk would waste most of its work.
    pub fn new(
        pixels: &[u32],
        population: &Population,
        window: Window,
        shape: Shape,
    ) -> Option<Self> {
        let [origins] = &population.origins[..] else { return None };
        let (first, last) = (*origins.first()? as usize, *origins.last()? as usize);
        let (length, filters) = (last - first + 1, window.filters(shape));
        let grown = window.grown().filters(shape);
        let growth = [1, 2, 3].map(|axis| (grown[axis].0 - filters[axis].0) * grown[axis].1);
        let reach: usize = grown.iter().map(|(taps, stride)| (taps - 1) * stride).sum();
        if 3.0 * population.pairs() < length as f64 * (length / 2 + reach) as f64 {
            return None;
        }
        let mut pixels = pixels[first..=last + reach].to_vec();
        pixels.resize(pixels.len() + 8 * GRAIN, 0);
        let mut starts = vec![0.0; length + GRAIN];
        origins.iter().for_each(|&origin| starts[origin as usize - first] = 1.0);
        Some(Self { pixels, starts, length, filters, growth, reach, pairs: population.pairs() })
    }

    /// The weights at the small size and the large. `near_one` says that most memberships are, so
    /// that μ − 1 is filtered in their place.
    pub fn weigh(&self, curve: Curve, near_one: bool, run: &Run) -> Result<[Weight; 2]> {
        let shares = (self.length / 64).clamp(1, 64);
        let parts = run.map(shares, |share| {
            let mut buffers = [Vec::new(), Vec::new()];
            let mut totals = [0.0; 2];
            // Pieces overlap by the template's reach, which must stay a small part of them.
            let piece = (8 * (self.reach - self.filters[3].0 * self.filters[3].1))
                .max(3072)
                .next_multiple_of(GRAIN);
            for displacement in (share + 1..self.length).step_by(shares) {
                for start in (0..self.length - displacement).step_by(piece) {
                    run.check()?;
                    let length =
                        piece.min(self.length - displacement - start).next_multiple_of(GRAIN);
                    let pass = Pass {
                        field: self,
                        places: [start, start + displacement],
                        length,
                        near_one,
                        buffers: &mut buffers,
                    };
                    let [gap, large] = vectorized!(run, simd => curve.apply(simd, pass));
                    totals = [totals[0] + gap, totals[1] + large];
                }
            }
            Ok(totals)
        })?;
        let [gap, large] = [0, 1].map(|sum| parts.iter().map(|part| part[sum]).sum::<f64>());
        Ok([large + gap, large].map(|sum| Weight::of_sum(sum, self.pairs, near_one)))
    }
}

/// The pairs of `length` templates from one place on with those from another.
struct Pass<'a> {
    field: &'a Field,
    places: [usize; 2],
    length: usize,
    near_one: bool,
    buffers: &'a mut [Vec<f32>; 2],
}

impl Weighing<f32> for Pass<'_> {
    /// The sums of the small memberships less the large, and of the large.
    type Output = [f64; 2];

    #[inline(always)]
    fn weigh<S: Simd>(self, simd: S, halvings: impl Fn(Quad<S, f32>) -> Quad<S, f32>) -> [f64; 2] {
        let Self { field, places, length, near_one, buffers } = self;
        let (step, lanes) = (quad_length::<S, f32>(), Vector::<S, f32>::LEN);
        // Each filter shortens what it is given.
        let [deeper, down, right] = field.growth;
        let mut lengths = [(length + right + down + deeper).next_multiple_of(GRAIN); 5];
        for (axis, (taps, stride)) in field.filters.into_iter().enumerate() {
            lengths[axis + 1] = (lengths[axis] + (taps - 1) * stride).next_multiple_of(GRAIN);
        }
        let of_pixels = lengths[4];
        let [mut values, mut spare] = buffers.each_mut().map(|b| aligned(b, of_pixels + GRAIN));

        let [own, other] =
            places.map(|place| field.pixels[place..][..of_pixels].chunks_exact(step));
        for ((own, other), values) in own.zip(other).zip(values.chunks_exact_mut(step)) {
            let distances = quad!(|k| {
                let own = S::u32s::from_slice(simd, &own[k * lanes..][..lanes]);
                let other = S::u32s::from_slice(simd, &other[k * lanes..][..lanes]);
                S::f32s::float_from((own - other).cast_signed().abs())
            });
            store::<S, f32>(halvings(distances), values);
        }
        // A loop of its own: the processor overlaps two short chains better than one long one.
        for values in values[..of_pixels].chunks_exact_mut(step) {
            let halvings = load::<S, f32>(simd, values);
            let (memberships, less_one) = exp2::<S, f32>(simd, quad!(|k| -halvings[k]));
            store::<S, f32>(if near_one { less_one } else { memberships }, values);
        }
        for axis in (0..4).rev().filter(|&axis| field.filters[axis].0 > 1) {
            filter(simd, values, field.filters[axis], &mut spare[..lengths[axis]]);
            std::mem::swap(&mut values, &mut spare);
        }

        // The large window is four small ones, or in a volume four that are a slice thicker.
        if deeper == 0 {
            return field.add_up::<S, false>(simd, [values, values], places, length);
        }
        let thick = &mut spare[..(length + right + down).next_multiple_of(GRAIN)];
        filter(simd, values, (2, deeper), thick);
        field.add_up::<S, true>(simd, [values, thick], places, length)
    }
}

impl Field {
    /// The output of a [`Pass`]. A large membership is the least of four `quarters`.
    #[inline(always)]
    fn add_up<S: Simd, const THICK: bool>(
        &self,
        simd: S,
        [smalls, quarters]: [&[f32]; 2],
        places: [usize; 2],
        length: usize,
    ) -> [f64; 2] {
        let (step, [_, down, right]) = (quad_length::<S, f32>(), self.growth);
        let (mut gaps, mut larges) = (splat::<S, f32>(simd, 0.0), splat::<S, f32>(simd, 0.0));
        let mut totals = [0.0; 2];
        for start in (0..length).step_by(step) {
            let at = |offset: usize| &quarters[start + offset..][..step];
            let (first, beside) = (load::<S, f32>(simd, at(0)), load::<S, f32>(simd, at(right)));
            let (below, corner) =
                (load::<S, f32>(simd, at(down)), load::<S, f32>(simd, at(down + right)));
            let small = if THICK { load::<S, f32>(simd, &smalls[start..][..step]) } else { first };
            let own = load::<S, f32>(simd, &self.starts[places[0] + start..][..step]);
            let other = load::<S, f32>(simd, &self.starts[places[1] + start..][..step]);
            for k in 0..4 {
                let (large, paired) =
                    (first[k].min(beside[k]).min(below[k].min(corner[k])), own[k] * other[k]);
                gaps = (small[k] - large).mul_add(paired, gaps);
                larges = large.mul_add(paired, larges);
            }
            // Long sums in single precision would drift.
            if (start / step) % 16 == 15 || start + step == length {
                totals = [
                    totals[0] + f64::from(gaps.reduce_sum()),
                    totals[1] + f64::from(larges.reduce_sum()),
                ];
                (gaps, larges) = (splat::<S, f32>(simd, 0.0), splat::<S, f32>(simd, 0.0));
            }
        }
        totals
    }
}

/// `length` numbers of `buffer` that start on a cache line.
fn aligned(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    if buffer.len() < length + 16 {
        buffer.resize(length + 16, 0.0);
    }
    let start = buffer.as_ptr().align_offset(64).min(16);
    &mut buffer[start..start + length]
}

/// Writes the least of `taps` inputs that lie `stride` apart.
#[inline(always)]
fn filter<S: Simd>(simd: S, inputs: &[f32], (taps, stride): (usize, usize), outputs: &mut [f32]) {
    let step = quad_length::<S, f32>();
    if taps == 2 {
        let both = inputs.chunks_exact(step).zip(inputs[stride..].chunks_exact(step));
        for (outputs, (own, next)) in outputs.chunks_exact_mut(step).zip(both) {
            let (own, next) = (load::<S, f32>(simd, own), load::<S, f32>(simd, next));
            store::<S, f32>(quad!(|k| own[k].min(next[k])), outputs);
        }
        return;
    }
    for (start, outputs) in (0..).step_by(step).zip(outputs.chunks_exact_mut(step)) {
        let mut least = load::<S, f32>(simd, &inputs[start..][..step]);
        for tap in 1..taps {
            let next = load::<S, f32>(simd, &inputs[start + tap * stride..][..step]);
            least = quad!(|k| least[k].min(next[k]));
        }
        store::<S, f32>(least, outputs);
    }
}
