//! The numbers that vectors of pixels and distances hold.

use fearless_simd::{SimdIntElement, prelude::*};

use crate::run::CHUNK;
use crate::vector::quad;
use crate::{Result, Run, ScaledImage, vectorized};

/// A pixel or a distance in a vector: an unsigned integer, of which `u32` leaves its top bit clear,
/// or in a `u64` the bits of an `f64`. Those of distances are in the order of the floats.
pub(super) trait Lane:
    SimdIntElement<Unsigned = Self> + Into<u64> + Send + Sync + 'static
{
    fn truncate(value: u64) -> Self;

    /// |a − b|. It is quicker if they are `SIGNED`: neither has its top bit set.
    #[inline(always)]
    fn gap<S: Simd, const SIGNED: bool>(a: Self::Native<S>, b: Self::Native<S>) -> Self::Native<S> {
        if SIGNED { (a - b).cast_signed().unsigned_abs() } else { a.max(b) - a.min(b) }
    }

    #[inline(always)]
    fn as_u32(self) -> u32 {
        self.into() as u32
    }

    #[inline(always)]
    fn as_f64(self) -> f64 {
        if Self::BITS < 64 { f64::from(self.as_u32() as i32) } else { f64::from_bits(self.into()) }
    }

    /// Four lanes as indices. Bytes come in one load, since loads limit the loop that uses them.
    #[inline(always)]
    fn unpack(lanes: &[Self; 4]) -> [usize; 4] {
        lanes.map(|lane| lane.as_u32() as usize)
    }

    /// The nearest lane to `value`.
    #[inline(always)]
    fn of(value: f64) -> Self {
        // Below 2^52, adding that number leaves the rounded value in the low bits.
        const SHIFTER: f64 = (1u64 << 52) as f64;
        Self::truncate(if Self::BITS < 64 { value + SHIFTER } else { value }.to_bits())
    }
}

macro_rules! lane {
    ($type:ty $(, $method:item)?) => {
        impl Lane for $type {
            #[inline(always)]
            fn truncate(value: u64) -> Self {
                value as Self
            }

            $(#[inline(always)] $method)?
        }
    };
}
lane!(
    u8,
    fn unpack(lanes: &[u8; 4]) -> [usize; 4] {
        quad!(|lane| (u32::from_le_bytes(*lanes) >> (8 * lane)) as usize & 0xff)
    }
);
lane!(u16);
lane!(u32);
lane!(
    u64,
    fn gap<S: Simd, const SIGNED: bool>(a: S::u64s, b: S::u64s) -> S::u64s {
        (S::f64s::from_bits(a) - S::f64s::from_bits(b)).abs().to_bits()
    }
);

/// The levels of all views, end to end, as `(level - low) * gain` rounded.
pub(super) fn quantize<T: Lane>(
    scaled: &ScaledImage,
    low: f64,
    gain: f64,
    run: &Run,
) -> Result<Vec<T>> {
    let area = scaled.first().levels.len();
    let mut lanes = vec![T::default(); area * scaled.views.pictures.len()];
    for (lanes, view) in lanes.chunks_mut(area).zip(scaled.views.pictures) {
        run.fill(lanes, CHUNK, |start, lanes| {
            vectorized!(run, {
                for (lane, level) in lanes.iter_mut().zip(&view.levels[start..]) {
                    *lane = T::of((level - low) * gain);
                }
            })
        })?;
    }
    Ok(lanes)
}
