//! Visiting pairs of templates.
//!
//! Templates are copied out of the picture: a few dozen "columns" with each tap in a vector of its
//! own, and many "rows". Comparing a row with the columns then takes the same aligned vector
//! operations whatever the picture's shape or mask, and the template's shape or delay.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::require;
use crate::{Result, Run, Scene, Window};

/// The templates of a scene. Pairs are formed within each view.
pub(super) struct Population {
    /// For each view, the places of its templates' first taps in the views laid end to end.
    pub origins: Vec<Vec<u32>>,
}

impl Population {
    pub fn new(window: Window, scene: &Scene) -> Result<Self> {
        let area = scene.first().levels.len();
        let views = scene.views.pictures.iter().enumerate();
        let mut origins: Vec<_> =
            views.map(|(index, view)| window.origins(view, (index * area) as u32)).collect();
        origins.retain(|view| view.len() > 1);
        require(!origins.is_empty(), "there must be two templates")?;
        Ok(Self { origins })
    }

    pub fn pairs(&self) -> f64 {
        self.origins.iter().map(|view| pairs_of(view)).sum()
    }
}

fn pairs_of(view: &[u32]) -> f64 {
    (view.len() * (view.len() - 1) / 2) as f64
}

/// Which pairs to visit.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pairs {
    All,
    /// Blocks of random templates against other random templates. Every pair is equally likely.
    Drawn {
        seed: u64,
        blocks: usize,
    },
}

/// The templates on each side of a drawn block.
const DRAWN_SIDE: usize = 128;
/// The pairs in a drawn block.
pub(super) const DRAWN_PAIRS: usize = DRAWN_SIDE * DRAWN_SIDE;

impl Pairs {
    pub fn count(self, population: &Population) -> f64 {
        match self {
            Self::All => population.pairs(),
            Self::Drawn { blocks, .. } => (blocks * DRAWN_PAIRS) as f64,
        }
    }
}

/// How templates are copied out of the picture, each as `planes` numbers.
pub(super) trait Source: Sync {
    type Lane: Copy + Default + Send;
    /// How many columns a row is compared with at once.
    const WIDTH: usize = 256 / size_of::<Self::Lane>();
    fn planes(&self) -> usize;
    fn column(&self, origin: usize, planes: &mut [Self::Lane]);

    fn row_length(&self) -> usize {
        self.planes()
    }

    fn row(&self, origin: usize, row: &mut [Self::Lane]) {
        self.column(origin, row);
    }
}

/// Rows against one group of columns.
pub(super) struct Block<'a, L> {
    rows: &'a [L],
    pub columns: &'a [L],
    /// How many of the columns the first row pairs with. Each next row takes one more.
    first_valid: usize,
    all_valid: usize,
}

impl<'a, L> Block<'a, L> {
    /// Each row, with how many of the columns it pairs with.
    #[inline(always)]
    pub fn rows(&self, length: usize) -> impl Iterator<Item = (&'a [L], usize)> + use<'a, L> {
        let all = self.all_valid;
        self.rows.chunks_exact(length).zip((self.first_valid..).map(move |valid| valid.min(all)))
    }
}

/// What one thread does with its pairs.
pub(super) trait Visitor<T: Source>: Send {
    fn visit(&mut self, source: &T, block: Block<T::Lane>, run: &Run);

    /// Ends one share of the walk. The shares are the same for any number of threads, so floats
    /// that are summed share by share, and then in the shares' order, come out the same.
    fn end_share(&mut self, _share: usize) {}
}

/// Up to `WIDTH` templates, plane after plane, starting on a cache line.
pub(super) struct Columns<T: Source> {
    storage: Vec<T::Lane>,
    template: Vec<T::Lane>,
    start: usize,
}

impl<T: Source> Columns<T> {
    pub fn new(source: &T) -> Self {
        let storage = vec![T::Lane::default(); source.planes() * T::WIDTH + 64];
        let start = storage.as_ptr().align_offset(64).min(64);
        Self { storage, template: vec![T::Lane::default(); source.planes()], start }
    }

    pub fn gather(&mut self, source: &T, origins: impl Iterator<Item = u32>) -> &[T::Lane] {
        let columns = &mut self.storage[self.start..][..self.template.len() * T::WIDTH];
        for (lane, origin) in origins.enumerate() {
            source.column(origin as usize, &mut self.template);
            for (plane, &value) in columns.chunks_exact_mut(T::WIDTH).zip(&self.template) {
                plane[lane] = value;
            }
        }
        columns
    }
}

fn gather_rows<T: Source>(
    source: &T,
    origins: impl ExactSizeIterator<Item = u32>,
    rows: &mut Vec<T::Lane>,
) {
    rows.resize(origins.len() * source.row_length(), T::Lane::default());
    for (row, origin) in rows.chunks_exact_mut(source.row_length()).zip(origins) {
        source.row(origin as usize, row);
    }
}

/// Visits `pairs` and returns the visitors, one for each thread that took part.
pub(super) fn walk<T: Source, V: Visitor<T>>(
    source: &T,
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

fn walk_all<T: Source, V: Visitor<T>>(
    source: &T,
    population: &Population,
    run: &Run,
    new_visitor: impl Fn() -> V + Sync,
) -> Result<Vec<V>> {
    // A strip's rows stay in the second-level cache.
    let strip_rows = ((1 << 19) / (source.row_length() * size_of::<T::Lane>())).clamp(256, 1 << 14);
    let (mut strips, mut units) = (Vec::new(), 0);
    for origins in &population.origins {
        for start in (0..origins.len()).step_by(strip_rows) {
            let end = origins.len().min(start + strip_rows);
            let first = units;
            units += (end - 1).div_ceil(T::WIDTH);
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
                    gather_rows(source, scattered(strip.origins, strip.rows.clone()), &mut rows);
                    gathered = index;
                }
                let first = (unit - strip.units.start) * T::WIDTH;
                let group = first..strip.rows.end.min(first + T::WIDTH);
                let first_row = strip.rows.start.max(first + 1);
                let block = Block {
                    rows: &rows[(first_row - strip.rows.start) * source.row_length()..],
                    columns: columns.gather(source, scattered(strip.origins, group.clone())),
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

/// A part of `origins` in a fixed, scattered order. Neighbours have similar distances, and
/// counting the same distance many times in a row is slow.
fn scattered(origins: &[u32], part: Range<usize>) -> impl ExactSizeIterator<Item = u32> {
    // A prime above any count of templates, so that stepping by it meets each of them once.
    const STRIDE: u64 = 2_654_435_761;
    part.map(|index| origins[(index as u64 * STRIDE % origins.len() as u64) as usize])
}

fn walk_drawn<T: Source>(
    source: &T,
    population: &Population,
    (seed, blocks): (u64, usize),
    run: &Run,
    visitor: &mut impl Visitor<T>,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut rows, mut columns) = (Vec::new(), Columns::new(source));
    let mut sides = [Vec::new(), Vec::new()];
    let all_pairs = population.pairs();
    for _ in 0..blocks {
        run.check()?;
        let mut chosen = random.f64() * all_pairs;
        let view = population.origins.iter().find(|view| {
            chosen -= pairs_of(view);
            chosen < 0.0
        });
        draw_sides(view.unwrap_or(&population.origins[0]), &mut random, &mut sides);
        gather_rows(source, sides[0].iter().copied(), &mut rows);
        for group in sides[1].chunks(T::WIDTH) {
            let columns = columns.gather(source, group.iter().copied());
            let block =
                Block { rows: &rows, columns, first_valid: group.len(), all_valid: group.len() };
            visitor.visit(source, block, run);
        }
    }
    visitor.end_share(0);
    Ok(())
}

/// Fills both sides with random templates. A hash sends a template to the same side whenever it
/// is drawn, so none is compared with itself.
fn draw_sides(origins: &[u32], random: &mut fastrand::Rng, sides: &mut [Vec<u32>; 2]) {
    loop {
        let salt = random.u64(..);
        sides.iter_mut().for_each(Vec::clear);
        // Only among a handful of templates can one side stay short; then split them anew.
        for _ in 0..16 * DRAWN_SIDE {
            let index = random.u32(..origins.len() as u32);
            let side = fastrand::Rng::with_seed(salt ^ u64::from(index)).u64(..) & 1;
            sides[side as usize].push(index);
            if sides[0].len().min(sides[1].len()) >= DRAWN_SIDE {
                for side in sides {
                    side.truncate(DRAWN_SIDE);
                    side.iter_mut().for_each(|index| *index = origins[*index as usize]);
                }
                return;
            }
        }
    }
}
