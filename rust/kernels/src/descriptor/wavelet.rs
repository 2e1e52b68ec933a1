//! One level of the 2D wavelet transform, as PyWavelets' `dwt2` in its "symmetric" mode.

use super::region::Region;
use super::snap;
use crate::error::require;
use crate::{Result, Run, vectorized};

/// A wavelet's low-pass and high-pass decomposition filters.
pub struct FilterBank([Vec<f64>; 2]);

impl FilterBank {
    pub fn new(low: Vec<f64>, high: Vec<f64>) -> Result<Self> {
        let paired = low.len() == high.len() && (2..=1024).contains(&low.len());
        require(paired, "a wavelet needs two filters of one length, from 2 to 1024")?;
        require(
            low.iter().chain(&high).all(|tap| tap.abs() < 1e6),
            "a wavelet's taps must be finite",
        )?;
        Ok(Self([low, high]))
    }

    pub(super) fn len(&self) -> usize {
        self.0[0].len()
    }

    /// The coefficients that no pixel outside `fine` has a part in.
    pub(super) fn coarse_region(&self, fine: &Region, run: &Run) -> Region {
        let halved = |side: usize| (side + self.len() - 1) / 2;
        let whole = Region::whole(halved(fine.height), halved(fine.width));
        if fine.is_whole() {
            return whole;
        }
        let outside: Vec<f64> = fine.painted(1.0).iter().map(|inside| 1.0 - inside).collect();
        let counter = Self([vec![1.0; self.len()], vec![0.0; self.len()]]);
        let [touched, ..] = counter.transform(&outside, fine, &whole, 0.0, run);
        Region::new(whole.height, whole.width, |row, column| {
            touched[whole.row(row).start + column] == 0.0
        })
    }

    /// The LL, LH, HL and HH bands. LH is high-pass down the columns.
    pub(super) fn transform(
        &self,
        plane: &[f64],
        fine: &Region,
        coarse: &Region,
        epsilon: f64,
        run: &Run,
    ) -> [Vec<f64>; 4] {
        // Coefficient i is the sum of tap j times the mirrored signal at 2i + 1 − j.
        let reach = self.len() - 1;
        let source =
            |shifted: usize, side: usize| mirrored(shifted as isize + 1 - reach as isize, side);
        let phase_length = coarse.width + reach / 2;
        let columns: Vec<usize> = (0..2 * phase_length)
            .map(|place| source(2 * (place % phase_length) + place / phase_length, fine.width))
            .collect();
        let mut bands = [(); 4].map(|()| coarse.zeros());
        let mut line = vec![0.0; fine.width];
        let mut phases = vec![0.0; columns.len()];
        vectorized!(run, {
            for row in 0..coarse.height {
                for (down, vertical) in self.0.iter().enumerate() {
                    line.fill(0.0);
                    for (j, &tap) in vertical.iter().enumerate() {
                        add_scaled(
                            &mut line,
                            &plane[fine.row(source(2 * row + reach - j, fine.height))],
                            tap,
                        );
                    }
                    // Even places first, then odd, so that each tap reads neighbouring values.
                    phases
                        .iter_mut()
                        .zip(&columns)
                        .for_each(|(value, &column)| *value = line[column]);
                    for (across, horizontal) in self.0.iter().enumerate() {
                        let band = &mut bands[2 * across + down][coarse.row(row)];
                        for (j, &tap) in horizontal.iter().enumerate() {
                            let shift = reach - j;
                            add_scaled(band, &phases[shift % 2 * phase_length + shift / 2..], tap);
                        }
                    }
                }
            }
            for band in &mut bands {
                band[coarse.span()].iter_mut().for_each(|value| *value = snap(*value, epsilon));
            }
        });
        if !coarse.is_whole() {
            bands.iter_mut().for_each(|band| coarse.clear_outside(band));
        }
        bands
    }
}

#[inline(always)]
fn add_scaled(totals: &mut [f64], values: &[f64], factor: f64) {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += factor * value);
}

/// Where `place` falls in a signal of `length` that is mirrored, ends included, over and over.
#[inline(always)]
fn mirrored(place: isize, length: usize) -> usize {
    if (0..length as isize).contains(&place) {
        return place as usize;
    }
    let folded = place.rem_euclid(2 * length as isize) as usize;
    folded.min(2 * length - 1 - folded)
}
