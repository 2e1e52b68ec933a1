//! Chebyshev distances between templates, in the narrowest integers that hold them.

use fearless_simd::{SimdIntElement, prelude::*};

use super::walk::{Block, Pairs, Population, Source, Visitor, walk};
use crate::run::CHUNK;
use crate::{Result, Run, Scene, Window, vectorized};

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

    /// The nearest lane to `value`.
    #[inline(always)]
    fn of(value: f64) -> Self {
        // Below 2^52, adding that number leaves the rounded value in the low bits.
        const SHIFTER: f64 = (1u64 << 52) as f64;
        Self::truncate(if Self::BITS < 64 { value + SHIFTER } else { value }.to_bits())
    }
}

macro_rules! lane {
    ($type:ty $(, |$a:ident, $b:ident| $gap:expr)?) => {
        impl Lane for $type {
            #[inline(always)]
            fn truncate(value: u64) -> Self {
                value as Self
            }

            $(#[inline(always)]
            fn gap<S: Simd, const SIGNED: bool>($a: Self::Native<S>, $b: Self::Native<S>) -> Self::Native<S> {
                $gap
            })?
        }
    };
}
lane!(u8);
lane!(u16);
lane!(u32);
lane!(u64, |a, b| (S::f64s::from_bits(a) - S::f64s::from_bits(b)).abs().to_bits());

/// The levels of all views, end to end, as `(level - low) * gain` rounded.
pub(super) fn quantize<T: Lane>(scene: &Scene, low: f64, gain: f64, run: &Run) -> Result<Vec<T>> {
    let area = scene.first().levels.len();
    let mut lanes = vec![T::default(); area * scene.views.pictures.len()];
    for (lanes, view) in lanes.chunks_mut(area).zip(scene.views.pictures) {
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

/// Which distances are taken of each pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sizes {
    /// That of the window alone.
    One,
    /// That of the window, and that of the grown window.
    Nested,
    /// Those two, with each template's mean taken away first.
    Centred,
}

/// The templates of a scene with integer pixels.
pub(super) struct Templates<T> {
    pub pixels: Vec<T>,
    /// The taps of the small window, then those that the large one adds.
    pub offsets: Vec<usize>,
    small: usize,
    /// If means are taken away, what is added to keep the pixels positive.
    bias: Option<f64>,
    /// Whether all pixels leave their lane's top bit clear.
    signed: bool,
}

impl<T: Lane> Source for Templates<T> {
    type Lane = T;

    fn planes(&self) -> usize {
        self.offsets.len() + self.bias.map_or(0, |_| self.small)
    }

    #[inline]
    fn column(&self, origin: usize, planes: &mut [T]) {
        let pixels = &self.pixels[origin..];
        let copy = |planes: &mut [T]| {
            planes
                .iter_mut()
                .zip(&self.offsets)
                .for_each(|(plane, &offset)| *plane = pixels[offset]);
        };
        let Some(bias) = self.bias else { return copy(planes) };
        let (small, large) = planes.split_at_mut(self.small);
        for planes in [small, large] {
            copy(planes);
            // Times the number of taps, a pixel less the mean is still a whole number.
            let (taps, first) = (planes.len() as f64, planes[0].as_f64());
            let shift = bias - planes.iter().map(|plane| plane.as_f64() - first).sum::<f64>();
            for plane in planes {
                *plane = T::of((plane.as_f64() - first) * taps + shift);
            }
        }
    }
}

/// Writes the greatest differences between `row` and each of `columns`, over the taps of the small
/// window and over those of the large.
#[inline(always)]
pub(super) fn chebyshev<S: Simd, T: Lane>(
    simd: S,
    templates: &Templates<T>,
    pair: (&[T], &[T]),
    distances: [&mut [T]; 2],
) {
    if T::BITS >= 32 || templates.signed {
        greatest_gaps::<S, T, true>(simd, templates, pair, distances);
    } else {
        greatest_gaps::<S, T, false>(simd, templates, pair, distances);
    }
}

#[inline(always)]
fn greatest_gaps<S: Simd, T: Lane, const SIGNED: bool>(
    simd: S,
    templates: &Templates<T>,
    (row, columns): (&[T], &[T]),
    [small, large]: [&mut [T]; 2],
) {
    let (width, length) = (Templates::<T>::WIDTH, <T::Native<S>>::LEN);
    let (small, large) = (&mut small[..width], &mut large[..width]);
    let zeros = [<T::Native<S>>::splat(simd, T::default()); 4];
    let (small_row, large_row) = row.split_at(templates.small);
    let (small_planes, large_planes) = columns.split_at(templates.small * width);
    // Four vectors at a time stay in registers on any processor.
    for start in (0..width).step_by(4 * length) {
        let part = |vector: usize| start + vector * length..start + (vector + 1) * length;
        let mut greatest = zeros;
        macro_rules! raise {
            ($row:expr, $planes:expr, $distances:expr) => {
                for (&pixel, plane) in $row.iter().zip($planes.chunks_exact(width)) {
                    let own = <T::Native<S>>::splat(simd, pixel);
                    for (vector, greatest) in greatest.iter_mut().enumerate() {
                        let other = <T::Native<S>>::from_slice(simd, &plane[part(vector)]);
                        *greatest = greatest.max(T::gap::<S, SIGNED>(own, other));
                    }
                }
                for (vector, greatest) in greatest.iter().enumerate() {
                    greatest.store_slice(&mut $distances[part(vector)]);
                }
            };
        }
        raise!(small_row, small_planes, small);
        if templates.bias.is_some() {
            greatest = zeros;
        }
        raise!(large_row, large_planes, large);
    }
}

/// What one thread does with distances.
pub(super) trait Sink: Send {
    /// Takes the distances of up to [`BATCH`] pairs, at the small size and at the large.
    fn take<T: Lane>(&mut self, small: &[T], large: &[T], run: &Run);

    /// See [`Visitor::end_share`].
    fn end_share(&mut self, _share: usize) {}
}

/// The most distances that a [`Sink`] gets at once: few enough to stay in the first-level cache.
pub(super) const BATCH: usize = 1024;

#[repr(align(64))]
pub(super) struct Batch<T>(pub [T; BATCH]);

impl<T: Copy> Batch<T> {
    pub fn of(value: T) -> Box<Self> {
        Box::new(Self([value; BATCH]))
    }
}

/// Hands the distances of a block to a sink, batch by batch.
struct Batcher<T, K> {
    batches: [Box<Batch<T>>; 2],
    sink: K,
}

impl<T: Lane, K: Sink> Visitor<Templates<T>> for Batcher<T, K> {
    fn visit(&mut self, source: &Templates<T>, block: Block<T>, run: &Run) {
        let mut rows = block.rows(source.planes());
        while let length @ 1.. = fill(&mut self.batches, source, &mut rows, block.columns, run) {
            let [small, large] = self.batches.each_ref().map(|batch| &batch.0[..length]);
            self.sink.take(small, large, run);
        }
    }

    fn end_share(&mut self, share: usize) {
        self.sink.end_share(share);
    }
}

/// Fills the batches with the distances of the next `rows`, and returns how many there are.
#[inline(never)]
fn fill<'a, T: Lane>(
    [small, large]: &mut [Box<Batch<T>>; 2],
    templates: &Templates<T>,
    rows: &mut impl Iterator<Item = (&'a [T], usize)>,
    columns: &[T],
    run: &Run,
) -> usize {
    vectorized!(run, simd => {
        let mut length = 0;
        for (row, valid) in rows {
            // The next row's distances overwrite those that are not valid.
            chebyshev(simd, templates, (row, columns), [&mut small.0[length..], &mut large.0[length..]]);
            length += valid;
            if length + Templates::<T>::WIDTH > BATCH {
                break;
            }
        }
        length
    })
}

/// [`Templates`] of whichever lane was chosen.
pub(super) enum AnyTemplates {
    U8(Templates<u8>),
    U16(Templates<u16>),
    U32(Templates<u32>),
    U64(Templates<u64>),
}

/// Evaluates `$body` with `$name` bound to the [`Templates`] in `$any`.
macro_rules! with_templates {
    ($any:expr, $name:ident => $body:expr) => {
        match $any {
            $crate::pairs::distance::AnyTemplates::U8($name) => $body,
            $crate::pairs::distance::AnyTemplates::U16($name) => $body,
            $crate::pairs::distance::AnyTemplates::U32($name) => $body,
            $crate::pairs::distance::AnyTemplates::U64($name) => $body,
        }
    };
}
pub(super) use with_templates;

/// A scene made ready for taking distances, which come in steps of their own.
pub(super) struct Distances {
    pub templates: AnyTemplates,
    /// No distance has more steps.
    pub top: u64,
    /// The rounded levels in one level.
    pub gain: f64,
    /// The steps in one level, at the small size and at the large.
    pub steps_per_level: [f64; 2],
    /// Whether the levels were taken as they are, not rounded.
    pub exact: bool,
    /// Whether a few distances will make up most of all.
    pub repetitive: bool,
}

impl Distances {
    /// Levels that are not whole, or do not fit, are rounded so that distances have 31 bits,
    /// unless they are taken `as_floats`.
    pub fn new(
        scene: &Scene,
        window: Window,
        sizes: Sizes,
        as_floats: bool,
        run: &Run,
    ) -> Result<Self> {
        let view = scene.first();
        let small = window.taps();
        let offsets = match sizes {
            Sizes::One => window.offsets(view.shape),
            _ => window.grown_offsets(view.shape),
        };
        let centred = sizes == Sizes::Centred;
        let factors = if centred { [small, offsets.len()] } else { [1, 1] };
        let headroom = if centred { 2 * factors[1] as u64 } else { 1 };
        let statistics = scene.views.statistics(run)?;
        let (range, room) =
            (statistics.high - statistics.low, ((1u64 << 31) / headroom - 1) as f64);
        let exact = range == 0.0 || view.whole && range <= room;
        // A power of two, so that scaling rounds nothing.
        let gain = if exact { 1.0 } else { (room / range).log2().floor().min(1e3).exp2() };
        let top = (range * gain).ceil() as u64 * headroom;
        let (low, bias) = if as_floats { (0.0, 0) } else { (statistics.low, top / 2) };
        let bias = centred.then_some(bias as f64);
        let signed = matches!(top, 0..0x80 | 0x100..0x8000);
        macro_rules! templates {
            () => {
                Templates { pixels: quantize(scene, low, gain, run)?, offsets, small, bias, signed }
            };
        }
        let templates = match top {
            _ if as_floats => AnyTemplates::U64(templates!()),
            0..0x100 => AnyTemplates::U8(templates!()),
            0x100..0x1_0000 => AnyTemplates::U16(templates!()),
            _ => AnyTemplates::U32(templates!()),
        };
        let steps_per_level = factors.map(|factor| factor as f64 * gain);
        Ok(Self { templates, top, gain, steps_per_level, exact, repetitive: is_repetitive(scene) })
    }

    pub fn walk<K: Sink>(
        &self,
        population: &Population,
        pairs: Pairs,
        run: &Run,
        new_sink: impl Fn() -> K + Sync,
    ) -> Result<Vec<K>> {
        with_templates!(&self.templates, templates => {
            let batches = || [0, 1].map(|_| Batch::of(0));
            let batcher = || Batcher { batches: batches(), sink: new_sink() };
            let batchers = walk(templates, population, pairs, run, batcher)?;
            Ok(batchers.into_iter().map(|batcher| batcher.sink).collect())
        })
    }
}

/// Whether two pixels at random are often equal, as on a flat background. It decides speed only.
fn is_repetitive(scene: &Scene) -> bool {
    let view = scene.first();
    let mut random = fastrand::Rng::with_seed(0);
    let places = (0..256).map(|_| random.usize(..view.levels.len()));
    let inside = |&place: &usize| view.inside.as_ref().is_none_or(|inside| inside[place]);
    let levels: Vec<f64> = places.filter(inside).map(|place| view.levels[place]).collect();
    8 * levels.windows(2).filter(|pair| pair[0] == pair[1]).count() > levels.len()
}
