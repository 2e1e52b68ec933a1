//! One fuzzy setting, by adding up each pair's membership from a table.
//!
//! A histogram stores once or twice a pair, and the processor loads faster than it stores.

use std::collections::BTreeMap;

use super::distance::Sink;
use super::lane::Lane;
use super::spectrum::Survey;
use super::weights::Weight;
use crate::{Result, Run};

/// Longer than needed, so that a `u16` is an index without a check.
type Table = [f64; 1 << 16];

impl Survey<'_> {
    /// The weights at the small size and the large, from tables of doubles. `near_one` says that
    /// most memberships are, so that μ − 1 is added up in their place.
    pub fn by_look_up(&self, near_one: bool) -> Result<[Weight; 2]> {
        let length = self.distances.top as usize + 1;
        let table = |size: usize| -> Box<Table> {
            let mut table = vec![0.0; 1 << 16];
            self.curves[size][0].tabulate(
                0,
                &mut table[..length.next_multiple_of(32)],
                near_one,
                self.run,
            );
            table.try_into().expect("the length is that of the array")
        };
        // One table for both sizes leaves more of it in cache.
        let (small, own) = (table(0), (self.curves[0] != self.curves[1]).then(|| table(1)));
        let tables = [&*small, own.as_ref().unwrap_or(&small)];
        let sinks = self.walk(|| Adder { tables, sums: [0.0; 2], shares: Vec::new() })?;
        let shares: BTreeMap<_, _> = sinks.into_iter().flat_map(|sink| sink.shares).collect();
        let pairs = self.pairs.count(self.population);
        let sum = |size: usize| shares.values().map(|sums| sums[size]).sum();
        Ok([0, 1].map(|size| Weight::of_sum(sum(size), pairs, near_one)))
    }
}

struct Adder<'a> {
    tables: [&'a Table; 2],
    sums: [f64; 2],
    shares: Vec<(usize, [f64; 2])>,
}

impl Sink for Adder<'_> {
    fn take<T: Lane>(&mut self, small: &[T], large: &[T], _: &Run) {
        self.sums[0] += add_up(self.tables[0], small);
        self.sums[1] += add_up(self.tables[1], large);
    }

    fn end_share(&mut self, share: usize) {
        self.shares.push((share, std::mem::take(&mut self.sums)));
    }
}

/// The sum of the entries of `table` at `distances`.
#[inline(never)]
fn add_up<T: Lane>(table: &Table, distances: &[T]) -> f64 {
    let entry = |distance: T| table[usize::from(distance.as_u32() as u16)];
    let (chunks, tail) = distances.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, &distance)| *sum += entry(distance));
    }
    sums.into_iter().chain(tail.iter().map(|&distance| entry(distance))).sum()
}
