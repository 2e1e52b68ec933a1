//! Visiting pairs of templates.
//!
//! Templates are copied out of the picture: a few dozen "columns" with each tap in a vector of its
//! own, and many "rows". Comparing a row with the columns then takes the same aligned vector
//! operations whatever the picture's shape or mask, and the template's shape or delay.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::distance::Templates;
use super::lane::Lane;
use super::population::{Pairs, Population};
use crate::vector::Aligned;
use crate::{Result, Run};

/// Rows against one group of columns.
pub(super) struct Block<'a, L> {
    pub rows: &'a [L],
    pub columns: &'a [L],
    /// How many of the columns the first row pairs with. Each next row takes one more.
    first_valid: usize,
    all_valid: usize,
}

impl<'a, L> Block<'a, L> {
    /// The rows that pair with only some of the columns, and those that pair with a full width.
    #[cfg(target_arch = "x86_64")]
    pub fn split(&self, length: usize) -> (Self, Self) {
        let (count, width) = (self.rows.len() / length, self.columns.len() / length);
        let ragged =
            if self.all_valid < width { count } else { width.saturating_sub(self.first_valid) };
        let (first, full) = self.rows.split_at(ragged.min(count) * length);
        (Self { rows: first, ..*self }, Self { rows: full, first_valid: width, ..*self })
    }

    /// Each row, with how many of the columns it pairs with.
    #[inline(always)]
    pub fn rows(&self, length: usize) -> impl Iterator<Item = (&'a [L], usize)> + use<'a, L> {
        let all = self.all_valid;
        self.rows.chunks_exact(length).zip((self.first_valid..).map(move |valid| valid.min(all)))
    }
}

/// What one thread does with its pairs.
pub(super) trait Visitor<T: Lane>: Send {
    fn visit(&mut self, source: &Templates<T>, block: Block<T>, run: &Run);

    /// Ends one share of the walk. The shares are the same for any number of threads, so floats
    /// that are summed share by share, and then in the shares' order, come out the same.
    fn end_share(&mut self, _share: usize) {}
}

/// Up to `WIDTH` templates, plane after plane.
pub(super) struct Columns<T>(Aligned<T>);

impl<T: Lane> Columns<T> {
    pub fn new(source: &Templates<T>) -> Self {
        Self(Aligned::new(source.planes() * Templates::<T>::WIDTH))
    }

    pub fn gather(&mut self, source: &Templates<T>, origins: &[u32]) -> &[T] {
        source.copy_all(origins, &mut self.0, [1, Templates::<T>::WIDTH]);
        &self.0
    }
}

fn gather_rows<T: Lane>(source: &Templates<T>, origins: &[u32], rows: &mut Vec<T>) {
    rows.resize(origins.len() * source.planes(), T::default());
    // A few at a time, so that their pixels stay in cache from one tap to the next.
    for (rows, origins) in rows.chunks_mut(128 * source.planes()).zip(origins.chunks(128)) {
        source.copy_all(origins, rows, [source.planes(), 1]);
    }
}

/// Visits `pairs` and returns the visitors, one for each thread that took part.
pub(super) fn walk<T: Lane, V: Visitor<T>>(
    source: &Templates<T>,
    population: &Population,
    pairs: Pairs,
    run: &Run,
    new_visitor: impl Fn() -> V + Sync,
) -> Result<Vec<V>> {
    match pairs {
        Pairs::All => walk_all(source, population, run, new_visitor),
        Pairs::Drawn { seed, blocks } => {
            let mut visitor = new_visitor();
            walk_drawn(source, population, (seed, blocks), run, &mut visitor)?;
            Ok(vec![visitor])
        }
    }
}

/// A run of a view's templates as rows, against each group of the columns before them.
struct Strip<'a> {
    origins: &'a [u32],
    rows: Range<usize>,
    /// The groups of columns, numbered through all strips.
    units: Range<usize>,
}

fn walk_all<T: Lane, V: Visitor<T>>(
    source: &Templates<T>,
    population: &Population,
    run: &Run,
    new_visitor: impl Fn() -> V + Sync,
) -> Result<Vec<V>> {
    // A strip's rows stay in the second-level cache.
    let strip_rows = ((1 << 19) / (source.planes() * size_of::<T>())).clamp(256, 1 << 14);
    let (mut strips, mut units) = (Vec::new(), 0);
    for origins in &population.origins {
        for start in (population.settled..origins.len()).step_by(strip_rows) {
            let end = origins.len().min(start + strip_rows);
            let first = units;
            units += (end - 1).div_ceil(Templates::<T>::WIDTH);
            strips.push(Strip { origins, rows: start..end, units: first..units });
        }
    }
    let shares = ((population.pairs() / 2e4) as usize).clamp(1, 1024).min(units);
    let workers = if population.pairs() < 2e5 { 1 } else { run.threads.min(shares) };
    let next_share = AtomicUsize::new(0);
    let take_share = || Some(next_share.fetch_add(1, Relaxed)).filter(|&share| share < shares);
    let visitors = run.map(workers, |_| {
        let Some(mut share) = take_share() else { return Ok(None) };
        let (mut visitor, mut columns) = (new_visitor(), Columns::new(source));
        let (mut rows, mut gathered) = (Vec::new(), usize::MAX);
        loop {
            for unit in share * units / shares..(share + 1) * units / shares {
                run.check()?;
                let index = strips.partition_point(|strip| strip.units.end <= unit);
                let strip = &strips[index];
                if gathered != index {
                    gather_rows(
                        source,
                        &population.part(strip.origins, strip.rows.clone()),
                        &mut rows,
                    );
                    gathered = index;
                }
                let first = (unit - strip.units.start) * Templates::<T>::WIDTH;
                let group = first..strip.rows.end.min(first + Templates::<T>::WIDTH);
                let first_row = strip.rows.start.max(first + 1);
                let block = Block {
                    rows: &rows[(first_row - strip.rows.start) * source.planes()..],
                    columns: columns.gather(source, &population.part(strip.origins, group.clone())),
                    first_valid: first_row - first,
                    all_valid: group.len(),
                };
                visitor.visit(source, block, run);
            }
            visitor.end_share(share);
            let Some(next) = take_share() else { return Ok(Some(visitor)) };
            share = next;
        }
    })?;
    Ok(visitors.into_iter().flatten().collect())
}

fn walk_drawn<T: Lane>(
    source: &Templates<T>,
    population: &Population,
    (seed, blocks): (u64, usize),
    run: &Run,
    visitor: &mut impl Visitor<T>,
) -> Result<()> {
    let (mut rows, mut columns) = (Vec::new(), Columns::new(source));
    population.draw_blocks(seed, blocks, run, |sides| {
        gather_rows(source, &sides[0], &mut rows);
        for group in sides[1].chunks(Templates::<T>::WIDTH) {
            let columns = columns.gather(source, group);
            let block =
                Block { rows: &rows, columns, first_valid: group.len(), all_valid: group.len() };
            visitor.visit(source, block, run);
        }
        Ok(())
    })?;
    visitor.end_share(0);
    Ok(())
}
