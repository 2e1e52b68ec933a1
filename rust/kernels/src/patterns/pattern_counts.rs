//! Counting the patterns of all windows.

use std::collections::BTreeMap;
use std::ops::Range;

use super::labels::{label, places_where};
use crate::picture::retain_inside;
use crate::tally::Tally;
use crate::{Result, Run, ScaledImage, Window, vectorized};

/// A way to write a window's pattern as a number with one digit for each tap.
pub(super) trait Alphabet: Sync {
    /// How many values the digit of `tap` can take.
    fn radix(&self, tap: usize) -> u32;

    /// Writes into `words[p]` the number that the digits of `taps` form for the window that
    /// starts at `levels[p]`. `words` starts as zeros.
    fn spell(
        &self,
        levels: &[f64],
        offsets: &[usize],
        taps: Range<usize>,
        words: &mut [u32],
        run: &Run,
    );
}

/// How many patterns occurred once, how many twice, and so on.
pub(super) struct PatternCounts {
    /// Pairs of a count and the number of patterns with that count, by rising count.
    frequencies: Vec<(u64, u64)>,
    windows: u64,
}

impl PatternCounts {
    pub fn take(
        alphabet: &impl Alphabet,
        window: Window,
        scaled: &ScaledImage,
        run: &Run,
    ) -> Result<Self> {
        let bands = Bands::new(window, scaled);
        let mut words = split_into_words(alphabet, window).into_iter();
        let (taps, patterns) = words.next().unwrap_or_default();
        if words.len() == 0 && patterns <= (4 * bands.positions()).clamp(1 << 8, 1 << 16) {
            let parts = run.threads.min(bands.count());
            let tallies = run.map(parts, |part| {
                let mut tally = Tally::new(patterns, 16 * patterns < bands.positions());
                for band in (part..bands.count()).step_by(parts) {
                    run.check()?;
                    tally.add(&bands.spell(alphabet, band, taps.clone(), run));
                }
                Ok(tally)
            })?;
            return Ok(Self::of_counts(&Tally::counts(&tallies, patterns, run), run));
        }
        let spell = |taps: Range<usize>| -> Result<Vec<u32>> {
            let one = |band| Ok(bands.spell(alphabet, band, taps.clone(), run));
            Ok(run.map(bands.count(), one)?.concat())
        };
        let mut labels = spell(taps)?;
        if words.len() == 0 {
            labels = label(&labels, run)?;
        }
        // A pattern too long for one word: label what there is so far with the next word.
        for (taps, _) in words {
            let join = |(&head, word): (&u32, u32)| u64::from(head) << 32 | u64::from(word);
            let keys: Vec<u64> = labels.iter().zip(spell(taps)?).map(join).collect();
            labels = label(&keys, run)?;
        }
        let mut counts = vec![0u32; labels.len()];
        labels.iter().for_each(|&label| counts[label as usize] += 1);
        Ok(Self::of_counts(&counts, run))
    }

    fn of_counts<T: Copy + Into<u64>>(counts: &[T], run: &Run) -> Self {
        let windows = vectorized!(run, counts.iter().map(|&count| count.into()).sum());
        let (mut low, mut high) = ([0; 256], BTreeMap::new());
        // In a sparse count most counts are 0 or 1, and need not be visited.
        low[1] = windows;
        for place in places_where(counts, |count| count.into() > 1, run) {
            let count = counts[place as usize].into();
            low[1] -= count;
            match low.get_mut(count as usize) {
                Some(patterns) => *patterns += 1,
                None => *high.entry(count).or_default() += 1,
            }
        }
        let frequencies =
            (0..).zip(low).filter(|&(_, patterns)| patterns > 0).chain(high).collect();
        Self { frequencies, windows }
    }

    /// The sum of `term` of its probability over each pattern that occurred.
    pub fn sum(&self, term: impl Fn(f64) -> f64) -> f64 {
        let share = |count: u64| count as f64 / self.windows as f64;
        self.frequencies.iter().map(|&(count, patterns)| patterns as f64 * term(share(count))).sum()
    }

    pub fn entropy(&self) -> f64 {
        self.sum(|p| -p * p.ln())
    }
}

/// Runs of taps whose digits fit in 32 bits, each with how many words it can form.
fn split_into_words(alphabet: &impl Alphabet, window: Window) -> Vec<(Range<usize>, usize)> {
    let mut words = Vec::new();
    let (mut start, mut values) = (0, 1u32);
    for tap in 0..window.taps() {
        values = values.checked_mul(alphabet.radix(tap)).unwrap_or_else(|| {
            words.push((start..tap, values as usize));
            start = tap;
            alphabet.radix(tap)
        });
    }
    words.push((start..window.taps(), values as usize));
    words
}

/// The windows of a scaled image, cut into bands of rows that fit in cache.
struct Bands<'a> {
    scaled: &'a ScaledImage<'a>,
    offsets: Vec<usize>,
    inside: Vec<Option<Vec<bool>>>,
    /// The rows in which windows start, and how many start in each.
    rows: Vec<usize>,
    columns: usize,
    rows_per_band: usize,
}

impl<'a> Bands<'a> {
    fn new(window: Window, scaled: &'a ScaledImage) -> Self {
        let shape = scaled.first().shape;
        let offsets = window.offsets(shape);
        // Bands overlap by the window's reach, which must stay a small part of them.
        let overlap = offsets[offsets.len() - 1] / shape[3] + 1;
        Self {
            scaled,
            offsets,
            inside: scaled.views.pictures.iter().map(|view| window.inside(view)).collect(),
            rows: window.rows(shape).collect(),
            columns: window.grid(shape)[3],
            rows_per_band: ((1 << 14) / shape[3]).max(4 * overlap),
        }
    }

    fn per_view(&self) -> usize {
        self.rows.len().div_ceil(self.rows_per_band)
    }

    fn count(&self) -> usize {
        self.per_view() * self.inside.len()
    }

    /// How many windows there would be without a mask.
    fn positions(&self) -> usize {
        self.rows.len() * self.columns * self.inside.len()
    }

    /// One word for each window of a band.
    fn spell(
        &self,
        alphabet: &impl Alphabet,
        band: usize,
        taps: Range<usize>,
        run: &Run,
    ) -> Vec<u32> {
        let view = band / self.per_view();
        let (picture, columns) = (&self.scaled.views.pictures[view], self.columns);
        let rows = &self.rows[band % self.per_view() * self.rows_per_band..];
        let (rows, width) = (&rows[..rows.len().min(self.rows_per_band)], picture.shape[3]);
        // The band is spelt as one long line. Windows that wrap round an edge are dropped after.
        let (start, end) = (rows[0] * width, rows[rows.len() - 1] * width + columns);
        let reach = self.offsets[self.offsets.len() - 1];
        let mut words = vec![0; end - start];
        alphabet.spell(&picture.levels[start..end + reach], &self.offsets, taps, &mut words, run);
        let kept = if let Some(inside) = &self.inside[view] {
            retain_inside(&mut words, &inside[start..])
        } else {
            for (index, row) in rows.iter().enumerate().skip(1) {
                let first = row * width - start;
                words.copy_within(first..first + columns, index * columns);
            }
            rows.len() * columns
        };
        words.truncate(kept);
        words.shrink_to_fit();
        words
    }
}
