//! Chebyshev distances between templates, in the narrowest integers that hold them.

use fearless_simd::prelude::*;

use super::lane::{Lane, quantize};
use super::population::{Pairs, Population};
use super::walk::{Block, Visitor, walk};
use crate::vector::{Aligned, quad};
use crate::{Result, Run, ScaledImage, Window, vectorized};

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

/// The templates of a scaled image with integer pixels.
pub(super) struct Templates<T> {
    pub pixels: Vec<T>,
    /// The taps of the small window, then those that the large one adds.
    pub offsets: Vec<usize>,
    pub small: usize,
    /// If means are taken away, what is added to keep the pixels positive.
    bias: Option<f64>,
    /// No distance is greater.
    pub top: u64,
}

impl<T: Lane> Templates<T> {
    /// How many columns a row is compared with at once.
    pub const WIDTH: usize = 256 / size_of::<T>();

    /// The numbers that a template is copied out as.
    pub fn planes(&self) -> usize {
        self.offsets.len() + self.bias.map_or(0, |_| self.small)
    }

    /// Copies out the templates at `origins`. Number `n` of template `t` goes to `t * across + n *
    /// down`.
    #[inline(always)]
    pub fn copy_all(&self, origins: &[u32], numbers: &mut [T], [across, down]: [usize; 2]) {
        if self.bias.is_none() {
            for (tap, &offset) in self.offsets.iter().enumerate() {
                let (pixels, numbers) = (&self.pixels[offset..], &mut numbers[tap * down..]);
                for (index, &origin) in origins.iter().enumerate() {
                    numbers[index * across] = pixels[origin as usize];
                }
            }
            return;
        }
        let mut template = vec![T::default(); self.planes()];
        for (index, &origin) in origins.iter().enumerate() {
            self.copy(origin as usize, &mut template);
            for (tap, &number) in template.iter().enumerate() {
                numbers[index * across + tap * down] = number;
            }
        }
    }

    #[inline]
    pub fn copy(&self, origin: usize, planes: &mut [T]) {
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
    if T::BITS >= 32 || templates.top < 1 << (T::BITS - 1) {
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
    let (small_planes, large_planes) = columns.split_at(templates.small * width);
    for start in (0..width).step_by(4 * length) {
        let first = raise::<S, T, SIGNED>(simd, zeros, row, small_planes, start);
        let floor = if templates.bias.is_some() { zeros } else { first };
        let second =
            raise::<S, T, SIGNED>(simd, floor, &row[templates.small..], large_planes, start);
        for k in 0..4 {
            first[k].store_slice(&mut small[start + k * length..][..length]);
            second[k].store_slice(&mut large[start + k * length..][..length]);
        }
    }
}

/// Raises `greatest` to the gaps between the taps of `row` and those of the columns from `start`
/// on. Four vectors at a time stay in registers on any processor.
#[inline(always)]
fn raise<S: Simd, T: Lane, const SIGNED: bool>(
    simd: S,
    mut greatest: [T::Native<S>; 4],
    row: &[T],
    planes: &[T],
    start: usize,
) -> [T::Native<S>; 4] {
    let length = <T::Native<S>>::LEN;
    for (&pixel, plane) in row.iter().zip(planes.chunks_exact(Templates::<T>::WIDTH)) {
        let own = <T::Native<S>>::splat(simd, pixel);
        greatest = quad!(|k| {
            let other = <T::Native<S>>::from_slice(simd, &plane[start + k * length..][..length]);
            greatest[k].max(T::gap::<S, SIGNED>(own, other))
        });
    }
    greatest
}

/// What one thread does with distances.
pub(super) trait Sink: Send {
    /// The most pairs that it gets at once.
    const BATCH: usize = BATCH;

    /// Takes the distances of some pairs, at the small size and at the large.
    fn take<T: Lane>(&mut self, small: &[T], large: &[T], run: &Run);

    /// See [`Visitor::end_share`].
    fn end_share(&mut self, _share: usize) {}
}

/// The distances that a [`Sink`] usually gets at once: few enough to stay in the first-level cache.
pub(super) const BATCH: usize = 1024;

/// Hands the distances of a block to a sink, batch by batch.
pub(super) struct Batcher<T, K> {
    batches: [Aligned<T>; 2],
    pub sink: K,
}

impl<T: Lane, K: Sink> Batcher<T, K> {
    pub fn new(sink: K) -> Self {
        Self { batches: [0, 1].map(|_| Aligned::new(K::BATCH)), sink }
    }
}

impl<T: Lane, K: Sink> Visitor<T> for Batcher<T, K> {
    fn visit(&mut self, source: &Templates<T>, block: Block<T>, run: &Run) {
        let mut rows = block.rows(source.planes());
        while let length @ 1.. = fill(&mut self.batches, source, &mut rows, block.columns, run) {
            let [small, large] = self.batches.each_ref().map(|batch| &batch[..length]);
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
    [small, large]: &mut [Aligned<T>; 2],
    templates: &Templates<T>,
    rows: &mut impl Iterator<Item = (&'a [T], usize)>,
    columns: &[T],
    run: &Run,
) -> usize {
    let (small, large) = (&mut small[..], &mut large[..]);
    vectorized!(run, simd => {
        let mut length = 0;
        for (row, valid) in rows {
            // The next row's distances overwrite those that are not valid.
            let distances = [&mut small[length..], &mut large[length..]];
            chebyshev(simd, templates, (row, columns), distances);
            length += valid;
            if length + Templates::<T>::WIDTH > small.len() {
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

/// A scaled image made ready for taking distances, which come in steps of their own.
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
        scaled: &ScaledImage,
        window: Window,
        sizes: Sizes,
        as_floats: bool,
        run: &Run,
    ) -> Result<Self> {
        let view = scaled.first();
        let small = window.taps();
        let offsets = match sizes {
            Sizes::One => window.offsets(view.shape),
            _ => window.grown_offsets(view.shape),
        };
        let centred = sizes == Sizes::Centred;
        let factors = if centred { [small, offsets.len()] } else { [1, 1] };
        let headroom = if centred { 2 * factors[1] as u64 } else { 1 };
        let statistics = scaled.views.statistics(run)?;
        let (range, room) =
            (statistics.high - statistics.low, ((1u64 << 31) / headroom - 1) as f64);
        let exact = range == 0.0 || view.whole && range <= room;
        // A power of two, so that scaling rounds nothing.
        let gain = if exact { 1.0 } else { (room / range).log2().floor().min(1e3).exp2() };
        let top = (range * gain).ceil() as u64 * headroom;
        let (low, bias) = if as_floats { (0.0, 0) } else { (statistics.low, top / 2) };
        let bias = centred.then_some(bias as f64);
        macro_rules! templates {
            () => {
                Templates { pixels: quantize(scaled, low, gain, run)?, offsets, small, bias, top }
            };
        }
        let templates = match top {
            _ if as_floats => AnyTemplates::U64(templates!()),
            0..0x100 => AnyTemplates::U8(templates!()),
            0x100..0x1_0000 => AnyTemplates::U16(templates!()),
            _ => AnyTemplates::U32(templates!()),
        };
        let steps_per_level = factors.map(|factor| factor as f64 * gain);
        Ok(Self { templates, top, gain, steps_per_level, exact, repetitive: is_repetitive(scaled) })
    }

    /// Whether both distances of a pair fit in 16 bits together, and the large is no less.
    pub fn suit_a_joint_table(&self) -> bool {
        matches!(&self.templates, AnyTemplates::U8(templates) if templates.bias.is_none())
    }

    pub fn walk<K: Sink>(
        &self,
        population: &Population,
        pairs: Pairs,
        run: &Run,
        new_sink: impl Fn() -> K + Sync,
    ) -> Result<Vec<K>> {
        with_templates!(&self.templates, templates => {
            let batchers = walk(templates, population, pairs, run, || Batcher::new(new_sink()))?;
            Ok(batchers.into_iter().map(|batcher| batcher.sink).collect())
        })
    }
}

/// Whether two pixels at random are often equal, as on a flat background. It decides speed only.
fn is_repetitive(scaled: &ScaledImage) -> bool {
    let view = scaled.first();
    let mut random = fastrand::Rng::with_seed(0);
    let places = (0..256).map(|_| random.usize(..view.levels.len()));
    let inside = |&place: &usize| view.inside.as_ref().is_none_or(|inside| inside[place]);
    let levels: Vec<f64> = places.filter(inside).map(|place| view.levels[place]).collect();
    8 * levels.windows(2).filter(|pair| pair[0] == pair[1]).count() > levels.len()
}
