//! Rays from every second cell in 16 directions, and the strongest edges that they cross.

use std::array::from_fn;
use std::f64::consts::TAU;

use fearless_simd::{f32x8, prelude::*};

use super::Sides;
use crate::{Result, Run, vectorized};

/// Darker, lighter, creased, less red, and of another colour.
pub const CUES: usize = 5;
/// Bands of distance.
pub const RINGS: usize = 6;
/// The maps of [`Seen`], in the order of its fields.
pub const RAY_MAPS: usize = (RINGS - 1 + SIZES) * CUES + CUES - 1 + 2 * SIZES;

const SIZES: usize = RINGS / 2;
const DIRECTIONS: usize = 16;
const SHARE: f32 = 1.0 / DIRECTIONS as f32;

/// A value for each cue, filled up to a vector.
type Cues = [f32; 8];

/// A frame's derivatives.
pub struct Edges<'a> {
    pub sides: Sides,
    /// Brightness by y, x, yy, xy and xx; redness and yellowness by y; the same by x.
    pub maps: [&'a [f32]; 9],
    /// The frame's usual slope of brightness and of colour, against which edges count.
    pub usual: [f32; 2],
}

impl Edges<'_> {
    /// How strongly each cell is each kind of edge, from -1 to 1, for a ray that runs this way.
    #[inline(always)]
    fn cues(&self, [down, right]: [f64; 2], cues: &mut [Cues]) {
        let bends = [down * down, 2.0 * down * right, right * right].map(|factor| factor as f32);
        let ([down, right], [usual, usual_hue]) = ([down as f32, right as f32], self.usual);
        let squash = |value: f32| value / (value.abs() + 1.0);
        for (run, cues) in cues.chunks_mut(64).enumerate() {
            // Plane by plane first, which the compiler does in vectors.
            let (mut given, mut planes) = ([[0.0; 64]; 9], [[0.0; 64]; 4]);
            for (given, map) in given.iter_mut().zip(self.maps) {
                given[..cues.len()].copy_from_slice(&map[64 * run..][..cues.len()]);
            }
            for k in 0..64 {
                let [gy, gx, yy, xy, xx, ry, wy, rx, wx] = from_fn(|map| given[map][k]);
                let (slope2, hue2) = (gy * gy + gx * gx, (ry * ry + rx * rx) + (wy * wy + wx * wx));
                let per_slope = 1.0 / (3.0 * usual * (slope2 + 1e-12));
                let per_hue = 1.0 / (3.0 * usual_hue * (hue2 + 1e-9));
                let [rise, redder, yellower] =
                    [(gy, gx), (ry, rx), (wy, wx)].map(|(y, x)| y * down + x * right);
                let bend = yy * bends[0] + xy * bends[1] + xx * bends[2];
                let change2 = redder * redder + yellower * yellower;
                // Cubes favour the edges that lie square to the ray.
                planes[0][k] = squash(rise * rise * rise * per_slope);
                planes[1][k] = squash((bend - (yy + xx - bend).abs()) / usual);
                planes[2][k] = squash(redder / (3.0 * usual_hue));
                planes[3][k] = squash(change2 * change2.sqrt() * per_hue);
            }
            for (k, cues) in cues.iter_mut().enumerate() {
                let [lighter, creased, redder, other] = from_fn(|plane| planes[plane][k]);
                *cues = [-lighter, lighter, creased, -redder, other, 0.0, 0.0, 0.0];
            }
        }
    }
}

/// What the cues are multiplied by for a ray that runs the opposite way.
const REVERSED: Cues = [-1.0, -1.0, 1.0, -1.0, 1.0, 0.0, 0.0, 0.0];

/// Means over one cell's rays. A size is all that lies within every second ring.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// The strongest edge in each two neighbouring rings.
    strengths: [Cues; RINGS - 1],
    /// For each size, the weaker edge of two opposite rays.
    facing: [Cues; SIZES],
    /// How often each cue but the last is the first that a ray meets.
    first: Cues,
    /// For each size, the strongest darker, creased or less red edge; and its square.
    rims: [[f32; SIZES]; 2],
}

impl Seen {
    /// Takes in a ray and its opposite.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, rays: [[f32x8<S>; RINGS]; 2]) {
        let raise =
            |sum: &mut Cues, term: f32x8<S>| (f32x8::from_slice(simd, sum) + term).store_slice(sum);
        let mut within = [[f32x8::splat(simd, 0.0); SIZES]; 2];
        for (rings, within) in rays.iter().zip(&mut within) {
            for (ring, sum) in self.strengths.iter_mut().enumerate() {
                raise(sum, rings[ring].max(rings[ring + 1]) * SHARE);
            }
            for size in 0..SIZES {
                let own = rings[2 * size].max(rings[2 * size + 1]);
                within[size] = own.max(within[size.saturating_sub(1)]);
                let rim = within[size][0].max(within[size][2]).max(within[size][3]);
                self.rims[0][size] += rim * SHARE;
                self.rims[1][size] += rim * rim * SHARE;
            }
            let mut unstopped = SHARE;
            for &ring in rings {
                let stopped = ring * ring;
                raise(&mut self.first, stopped * unstopped);
                unstopped *= 1.0 - stopped[0].max(stopped[1]).max(stopped[2].max(stopped[3]));
            }
        }
        for (size, sum) in self.facing.iter_mut().enumerate() {
            raise(sum, within[0][size].min(within[1][size]) * (2.0 * SHARE));
        }
    }

    fn values(&self) -> impl Iterator<Item = &f32> {
        let by_cue = self.strengths.iter().chain(&self.facing).flat_map(|cues| &cues[..CUES]);
        by_cue.chain(&self.first[..CUES - 1]).chain(self.rims.as_flattened())
    }
}

/// [`RAY_MAPS`] maps of every second cell. `radii` are the limits between the rings, in cells.
pub fn cast_rays(edges: &Edges, radii: [u16; RINGS + 1], run: &Run) -> Result<Vec<f32>> {
    let [height, width] = edges.sides;
    let columns = width.div_ceil(2);
    let mut cues = vec![Cues::default(); height * width];
    let mut seen = vec![Seen::default(); height.div_ceil(2) * columns];
    for direction in 0..DIRECTIONS / 2 {
        let way: [f64; 2] = (direction as f64 * TAU / DIRECTIONS as f64).sin_cos().into();
        let step = |radius: u16| way.map(|part| (f64::from(radius) * part).round() as isize);
        let steps: [Vec<_>; RINGS] = from_fn(|k| (radii[k]..radii[k + 1]).map(step).collect());
        vectorized!(run, edges.cues(way, &mut cues));
        for (row, seen) in seen.chunks_mut(columns).enumerate() {
            run.check()?;
            vectorized!(run, simd => {
                let (zero, reversed) = (f32x8::splat(simd, 0.0), f32x8::from_slice(simd, &REVERSED));
                for (column, seen) in seen.iter_mut().enumerate() {
                    let at = |down: isize, right: isize| {
                        let y = (2 * row).wrapping_add_signed(down);
                        let x = (2 * column).wrapping_add_signed(right);
                        if y < height && x < width { &cues[y * width + x] } else { &[0.0; 8] }
                    };
                    let mut rays = [[zero; RINGS]; 2];
                    for (ring, steps) in steps.iter().enumerate() {
                        let (mut ahead, mut behind) = (zero, zero);
                        for &[down, right] in steps {
                            ahead = ahead.max(f32x8::from_slice(simd, at(down, right)));
                            behind = behind.max(f32x8::from_slice(simd, at(-down, -right)) * reversed);
                        }
                        (rays[0][ring], rays[1][ring]) = (ahead, behind);
                    }
                    seen.add(simd, rays);
                }
            });
        }
    }
    let mut maps = vec![0.0; RAY_MAPS * seen.len()];
    for (cell, own) in seen.iter().enumerate() {
        own.values().enumerate().for_each(|(map, &value)| maps[map * seen.len() + cell] = value);
    }
    Ok(maps)
}
