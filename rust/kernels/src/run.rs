//! The threads and instructions that one call may use, and its request to stop.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use fearless_simd::Level;
use rayon::prelude::*;

use crate::{Error, Result};

/// The widest vector instructions that the kernels may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InstructionSet {
    /// The best that this processor has.
    Best,
    /// What most x86 processors run; elsewhere the same as `Portable`.
    Avx2,
    /// Only what every processor of this architecture has.
    Portable,
}

impl InstructionSet {
    pub fn level(self) -> Level {
        match self {
            Self::Best => Level::new(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Level::new().as_avx2().map_or(Level::baseline(), Level::Avx2),
            _ => Level::baseline(),
        }
    }
}

/// The context of one call.
///
/// With more than one thread the call must run inside a rayon pool of that size. With one, rayon
/// is never touched, so its global pool, which hangs in a forked child, is never started.
pub struct Run {
    pub level: Level,
    pub threads: usize,
    cancelled: AtomicBool,
}

impl Run {
    pub fn new(threads: usize, instructions: InstructionSet) -> Self {
        Self { level: instructions.level(), threads, cancelled: AtomicBool::new(false) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once the run is cancelled. Kernels call it every few milliseconds.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs `task` on `0..count` and keeps the order. Of several errors it gives the first.
    pub fn map<T: Send>(
        &self,
        count: usize,
        task: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let checked = |index| self.check().and_then(|()| task(index));
        if self.threads == 1 || count <= 1 {
            return (0..count).map(checked).collect();
        }
        // Short runs of tasks, so that no thread idles while another works through a long one.
        let longest = count.div_ceil(64 * self.threads);
        let results: Vec<_> =
            (0..count).into_par_iter().with_max_len(longest).map(checked).collect();
        results.into_iter().collect()
    }

    /// Runs `task` on `0..count`, each thread with a state of its own, and returns the states.
    pub(crate) fn share_out<T: Send>(
        &self,
        count: usize,
        new_state: impl Fn() -> T + Sync,
        task: impl Fn(&mut T, usize) + Sync,
    ) -> Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let states = self.map(self.threads.min(count), |_| {
            let mut state = None;
            while let Some(index) =
                Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&i| i < count)
            {
                self.check()?;
                task(state.get_or_insert_with(&new_state), index);
            }
            Ok(state)
        })?;
        Ok(states.into_iter().flatten().collect())
    }

    /// Runs `task` on each chunk of `items`, with the place of the chunk's first item.
    pub fn fill<T: Send>(
        &self,
        items: &mut [T],
        chunk: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let checked = |(index, items)| self.check().map(|()| task(index * chunk, items));
        if self.threads == 1 || items.len() <= chunk {
            items.chunks_mut(chunk).enumerate().try_for_each(checked)
        } else {
            items.par_chunks_mut(chunk).enumerate().try_for_each(checked)
        }
    }

    /// Sorts `items`, in pieces that are short enough to stop between.
    pub(crate) fn sort<T: Ord + Send>(&self, items: &mut [T]) -> Result<()> {
        self.check()?;
        if items.len() <= 4 * CHUNK {
            items.sort_unstable();
            return Ok(());
        }
        let (lower, _, upper) = items.select_nth_unstable(items.len() / 2);
        if self.threads == 1 {
            return self.sort(lower).and_then(|()| self.sort(upper));
        }
        let (lower, upper) = rayon::join(|| self.sort(lower), || self.sort(upper));
        lower.and(upper)
    }
}

/// Items in one task of a plain pass over pixels: enough to pay for handing it to a thread.
pub(crate) const CHUNK: usize = 1 << 15;

/// Compiles `$body` once for each instruction set, and runs the one that `$run` allows.
/// Whatever it calls must be `#[inline(always)]` to be compiled along with it.
#[macro_export]
macro_rules! vectorized {
    ($run:expr, $body:expr) => {
        $crate::vectorized!($run, _simd => $body)
    };
    // Unlike `dispatch!`, this leaves out SSE4.2, which adds build time for processors long gone.
    ($run:expr, $simd:ident => $body:expr) => {{
        match $run.level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512($simd) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body),
            #[cfg(target_arch = "x86_64")]
            level => {
                let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
                fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
            }
            #[cfg(not(target_arch = "x86_64"))]
            level => fearless_simd::dispatch!(level, $simd => $body),
        }
    }};
}
