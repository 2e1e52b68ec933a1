//! The templates of a scaled image, and which of their pairs to visit.

use std::ops::Range;

use crate::error::require;
use crate::{Result, Run, ScaledImage, Window};

/// The templates of a scaled image. Pairs are formed within each view.
pub(super) struct Population {
    /// For each view, the places of its templates' first taps in the views laid end to end.
    pub origins: Vec<Vec<u32>>,
    /// Whether they are to be visited in that order.
    sorted: bool,
    /// So many of the first templates are not paired with one another.
    pub settled: usize,
}

impl Population {
    pub fn new(window: Window, scaled: &ScaledImage) -> Result<Self> {
        let area = scaled.first().levels.len();
        let views = scaled.views.pictures.iter().enumerate();
        let mut origins: Vec<_> =
            views.map(|(index, view)| window.origins(view, (index * area) as u32)).collect();
        origins.retain(|view| view.len() > 1);
        require(!origins.is_empty(), "there must be two templates")?;
        Ok(Self { origins, sorted: false, settled: 0 })
    }

    #[cfg(target_arch = "x86_64")]
    pub fn sorted_by(&self, buckets: usize, bucket: impl Fn(u32) -> usize) -> Self {
        let sorted = self.origins.iter().map(|view| sort_by_bucket(view, buckets, &bucket).0);
        Self { origins: sorted.collect(), sorted: true, settled: 0 }
    }

    /// The pairs of the only view that are not both among its `inner` origins, which rise.
    pub fn beyond(&self, inner: &[u32]) -> Self {
        let mut next = inner.iter().peekable();
        let rim = self.origins[0].iter().filter(|origin| next.next_if_eq(origin).is_none());
        let mut origins = self.part(inner, 0..inner.len());
        origins.extend(rim);
        Self { origins: vec![origins], sorted: true, settled: inner.len() }
    }

    /// A part of a view's `origins`. Unless sorted, they come in a fixed, scattered order:
    /// neighbours have similar distances, and counting one distance many times in a row is slow.
    pub fn part(&self, origins: &[u32], part: Range<usize>) -> Vec<u32> {
        // A prime above any count of templates, so that stepping by it meets each of them once.
        let (count, stride) = (origins.len(), if self.sorted { 1 } else { 2_654_435_761 });
        let (mut place, stride) =
            ((part.start as u64 * stride % count as u64) as usize, stride as usize % count);
        part.map(move |_| {
            let origin = origins[place];
            place = (place + stride).min((place + stride).wrapping_sub(count));
            origin
        })
        .collect()
    }

    /// Hands `visit` the rows and the columns of each of some random blocks.
    pub fn draw_blocks(
        &self,
        seed: u64,
        blocks: usize,
        run: &Run,
        mut visit: impl FnMut(&[Vec<u32>; 2]) -> Result<()>,
    ) -> Result<()> {
        let (mut random, all_pairs) = (fastrand::Rng::with_seed(seed), self.pairs());
        let mut sides = [Vec::new(), Vec::new()];
        (0..blocks).try_for_each(|_| {
            run.check()?;
            let mut chosen = random.f64() * all_pairs;
            let view = self.origins.iter().find(|view| {
                chosen -= pairs_of(view);
                chosen < 0.0
            });
            draw_sides(view.unwrap_or(&self.origins[0]), &mut random, &mut sides);
            visit(&sides)
        })
    }

    pub fn pairs(&self) -> f64 {
        self.origins.iter().map(|view| pairs_of(view) - pairs_of(&view[..self.settled])).sum()
    }
}

pub(super) fn pairs_of(view: &[u32]) -> f64 {
    (view.len() * view.len().saturating_sub(1) / 2) as f64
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

/// `origins` in the order of their buckets, and where each bucket ends.
pub(super) fn sort_by_bucket(
    origins: &[u32],
    buckets: usize,
    bucket: impl Fn(u32) -> usize,
) -> (Vec<u32>, Vec<u32>) {
    let keys: Vec<u16> = origins.iter().map(|&origin| bucket(origin) as u16).collect();
    let mut places = vec![0u32; buckets + 1];
    keys.iter().for_each(|&key| places[usize::from(key) + 1] += 1);
    (1..=buckets).for_each(|next| places[next] += places[next - 1]);
    let mut sorted = vec![0; origins.len()];
    for (&origin, &key) in origins.iter().zip(&keys) {
        let place = &mut places[usize::from(key)];
        sorted[*place as usize] = origin;
        *place += 1;
    }
    (sorted, places)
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
