//! The share of Canny edge pixels, with σ = √2 and thresholds from the gradient's percentile.
//!
//! Along a straight edge two pixels are equally strong and rounding picks between them. So the
//! sums are taken in SciPy's order, without fused multiply-adds, to pick as scikit-image does.

use super::gradient::sobel;
use super::region::{MARGIN, Region};
use crate::{Result, Run, vectorized};

/// The Gaussian from its centre out to 4σ, with the two sides summing to 1.
const TAPS: [f64; MARGIN + 1] = [
    0.28209557151935094,
    0.219696252000246,
    0.10377716120747749,
    0.029732654490475546,
    0.005166760620059522,
    0.0005445725628510515,
    3.481335921492306e-05,
];
const HIGH_QUANTILE: f64 = 0.7;
const LOW_SHARE: f64 = 0.4;

const WEAK: u8 = 1;
const STRONG: u8 = 2;

/// What all planes over one region share.
pub struct Canny {
    /// How much of the Gaussian falls inside the region.
    coverage: Vec<f64>,
    /// All ones where a pixel has eight neighbours inside, and so may be an edge.
    eligible: Vec<u8>,
}

impl Canny {
    pub fn new(region: &Region, run: &Run) -> Self {
        let mut coverage = vectorized!(run, smooth(&region.painted(1.0), region));
        coverage.iter_mut().for_each(|share| *share += f64::EPSILON);
        Self { coverage, eligible: region.eroded(false).painted(u8::MAX) }
    }

    /// `plane` is zero outside `region`. No gradient below `epsilon` starts an edge.
    pub fn edge_density(
        &self,
        plane: &[f64],
        region: &Region,
        epsilon: f64,
        run: &Run,
    ) -> Result<f64> {
        let ([gx, gy], strength) = vectorized!(run, {
            let mut smoothed = smooth(plane, region);
            let shares = &self.coverage[region.span()];
            smoothed[region.span()]
                .iter_mut()
                .zip(shares)
                .for_each(|(value, share)| *value /= share);
            let [gx, gy] = sobel(&mut smoothed, region);
            for ((strength, x), y) in smoothed.iter_mut().zip(&gx).zip(&gy) {
                *strength = (y * y + x * x).sqrt();
            }
            ([gx, gy], smoothed)
        });
        run.check()?;
        let high = vectorized!(run, quantile(region.gather(&strength))).max(epsilon);
        let edges = vectorized!(run, {
            let marks = self.ridges(&gx, &gy, &strength, region, high);
            count_linked(marks, region)
        });
        Ok(edges as f64 / region.count as f64)
    }

    /// Marks the pixels that are at least as strong as the points one step up and down the slope.
    #[inline(always)]
    fn ridges(
        &self,
        gx: &[f64],
        gy: &[f64],
        strength: &[f64],
        region: &Region,
        high: f64,
    ) -> Vec<u8> {
        let at = |down, right| region.shifted(strength, down, right);
        let (nw, n, ne, w, here) = (at(-1, -1), at(-1, 0), at(-1, 1), at(0, -1), at(0, 0));
        let (e, sw, s, se) = (at(0, 1), at(1, -1), at(1, 0), at(1, 1));
        let (gx, gy) = (region.shifted(gx, 0, 0), region.shifted(gy, 0, 0));
        let eligible = region.shifted(&self.eligible, 0, 0);
        let mut plane = region.zeros();
        let marks = &mut plane[region.span()];
        for i in 0..marks.len() {
            let (x, y) = (gx[i].abs(), gy[i].abs());
            let (steep, falling) = (y > x, (gx[i] > 0.0) == (gy[i] > 0.0));
            let pick = |first: bool, a: f64, b: f64| if first { a } else { b };
            let slant = pick(steep, x, y) / pick(steep, y, x);
            let between = |corner: f64, side: f64| corner * slant + side * (1.0 - slant);
            let below =
                between(pick(falling, se[i], sw[i]), pick(steep, s[i], pick(falling, e[i], w[i])));
            let above =
                between(pick(falling, nw[i], ne[i]), pick(steep, n[i], pick(falling, w[i], e[i])));
            let peak = pick((below <= here[i]) & (above <= here[i]), here[i], -1.0);
            marks[i] = (u8::from(peak >= LOW_SHARE * high) + u8::from(peak >= high)) & eligible[i];
        }
        plane
    }
}

/// The Gaussian blur of a plane, down and then across. The margins come out as rubbish.
#[inline(always)]
fn smooth(plane: &[f64], region: &Region) -> Vec<f64> {
    blur(&blur(plane, region, [1, 0]), region, [0, 1])
}

#[inline(always)]
fn blur(plane: &[f64], region: &Region, [down, right]: [isize; 2]) -> Vec<f64> {
    let at = |steps: isize| region.shifted(plane, steps * down, steps * right);
    let before = [at(0), at(-1), at(-2), at(-3), at(-4), at(-5), at(-6)];
    let after = [at(0), at(1), at(2), at(3), at(4), at(5), at(6)];
    let mut blurred = region.zeros();
    let totals = &mut blurred[region.span()];
    for i in 0..totals.len() {
        let pair = |steps: usize| (before[steps][i] + after[steps][i]) * TAPS[steps];
        totals[i] =
            before[0][i] * TAPS[0] + pair(6) + pair(5) + pair(4) + pair(3) + pair(2) + pair(1);
    }
    blurred
}

/// The `HIGH_QUANTILE` of non-negative `values`, interpolated as NumPy does it.
#[inline(always)]
fn quantile(values: Vec<f64>) -> f64 {
    let position = HIGH_QUANTILE * (values.len() - 1) as f64;
    // Non-negative floats are in the order of their bits.
    let mut bits: Vec<u64> = values.into_iter().map(f64::to_bits).collect();
    let (_, &mut lower, above) = bits.select_nth_unstable(position as usize);
    let upper = above.iter().copied().min().unwrap_or(lower);
    let (lower, upper) = (f64::from_bits(lower), f64::from_bits(upper));
    lower + (upper - lower) * position.fract()
}

/// Counts the strong pixels, and the weak ones that a chain of weak ones links to them.
#[inline(always)]
fn count_linked(mut marks: Vec<u8>, region: &Region) -> usize {
    let at = |down, right| region.shifted(&marks, down, right);
    let around =
        [at(-1, -1), at(-1, 0), at(-1, 1), at(0, -1), at(0, 1), at(1, -1), at(1, 0), at(1, 1)];
    let here = at(0, 0);
    // Chains start at the few weak pixels that touch a strong one.
    let mut starts = vec![0u8; here.len().next_multiple_of(8)];
    for (i, start) in starts[..here.len()].iter_mut().enumerate() {
        *start = here[i] & WEAK & (around.iter().fold(0, |all, marks| all | marks[i]) / STRONG);
    }
    let mut pending = Vec::new();
    for (word, &flags) in starts.as_chunks::<8>().0.iter().enumerate() {
        let mut flags = u64::from_le_bytes(flags);
        while flags != 0 {
            let place = region.span().start + 8 * word + flags.trailing_zeros() as usize / 8;
            marks[place] = STRONG;
            pending.push(place);
            flags &= flags - 1;
        }
    }
    while let Some(place) = pending.pop() {
        for middle in [place - region.stride(), place, place + region.stride()] {
            for (neighbour, mark) in (middle - 1..).zip(&mut marks[middle - 1..middle + 2]) {
                if *mark == WEAK {
                    *mark = STRONG;
                    pending.push(neighbour);
                }
            }
        }
    }
    marks.iter().map(|&mark| u32::from(mark / STRONG)).sum::<u32>() as usize
}
