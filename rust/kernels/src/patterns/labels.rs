//! Giving equal keys one label, in linear time and memory however many keys there could be.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::{prelude::*, u8x64};

use crate::run::CHUNK;
use crate::{Result, Run, vectorized};

const UNLABELLED: u32 = u32::MAX;

/// For each key, the place of one key equal to it, the same for all that are equal.
/// Which of them it is may depend on the threads.
///
/// Each key writes its place into a hash table, and the last to write a slot labels its equals.
/// The rest go round again under another hash. Unlike probing, this has no branch to mispredict.
pub(super) fn label<K>(keys: &[K], run: &Run) -> Result<Vec<u32>>
where
    K: Copy + Eq + Into<u64> + Sync,
{
    let slots = |waiting: usize| (waiting + waiting / 2).next_power_of_two().max(2);
    let table: Vec<AtomicU32> = (0..slots(keys.len())).map(|_| AtomicU32::new(0)).collect();
    let mut multipliers = fastrand::Rng::with_seed(0);
    let mut hash_for = |waiting: usize| {
        let (multiplier, shift) = (multipliers.u64(..) | 1, 64 - slots(waiting).ilog2());
        move |key: K| (key.into().wrapping_mul(multiplier) >> shift) as u32
    };
    let table = &table[..];
    let settle = move |slot: u32, key: K| {
        let winner = table[slot as usize].load(Relaxed);
        std::hint::select_unpredictable(keys[winner as usize] == key, winner, UNLABELLED)
    };

    // In the first round, which has most of the work, a label first holds its key's slot.
    let (mut labels, hash) = (vec![0; keys.len()], hash_for(keys.len()));
    run.fill(&mut labels, CHUNK, move |start, slots| {
        vectorized!(
            run,
            slots.iter_mut().zip(&keys[start..]).for_each(|(slot, &key)| *slot = hash(key))
        );
        (start as u32..)
            .zip(slots)
            .for_each(|(place, slot)| table[*slot as usize].store(place, Relaxed));
    })?;
    run.fill(&mut labels, CHUNK, move |start, labels| {
        labels
            .iter_mut()
            .zip(&keys[start..])
            .for_each(|(label, &key)| *label = settle(*label, key));
    })?;

    let mut waiting = places_where(&labels, |label| label == UNLABELLED, run);
    let mut count = waiting.len();
    while count > 0 {
        run.check()?;
        let hash = hash_for(count);
        for &place in &waiting[..count] {
            table[hash(keys[place as usize]) as usize].store(place, Relaxed);
        }
        let mut left = 0;
        for index in 0..count {
            let place = waiting[index];
            let key = keys[place as usize];
            let label = settle(hash(key), key);
            (labels[place as usize], waiting[left]) = (label, place);
            left += usize::from(label == UNLABELLED);
        }
        count = left;
    }
    Ok(labels)
}

/// The places of the few `items` that pass `test`.
pub(super) fn places_where<T: Copy>(items: &[T], test: impl Fn(T) -> bool, run: &Run) -> Vec<u32> {
    let mut places = Vec::with_capacity(items.len() / 4);
    vectorized!(run, simd => {
        let (chunks, tail) = items.as_chunks::<64>();
        for (start, chunk) in (0..).step_by(64).zip(chunks) {
            let mut passed = u8x64::from_fn(simd, |lane| u8::from(test(chunk[lane]))).simd_eq(1).to_bitmask();
            while passed != 0 {
                places.push(start + passed.trailing_zeros());
                passed &= passed - 1;
            }
        }
        let rest = (64 * chunks.len() as u32..).zip(tail);
        places.extend(rest.filter(|&(_, &item)| test(item)).map(|(place, _)| place));
    });
    places
}
