//! Giving equal keys one label, in linear time and memory however many keys there could be.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::run::CHUNK;
use crate::{Result, Run};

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
    let mut labels = vec![UNLABELLED; keys.len()];
    let slots = |waiting: usize| (2 * waiting).next_power_of_two().max(2);
    let table: Vec<AtomicU32> = (0..slots(keys.len())).map(|_| AtomicU32::new(0)).collect();
    let mut multipliers = fastrand::Rng::with_seed(0);
    let mut hash_for = |waiting: usize| {
        let (multiplier, shift) = (multipliers.u64(..) | 1, 64 - slots(waiting).ilog2());
        move |key: K| (key.into().wrapping_mul(multiplier) >> shift) as usize
    };
    let settle = |slot: usize, key: K| {
        let winner = table[slot].load(Relaxed);
        std::hint::select_unpredictable(keys[winner as usize] == key, winner, UNLABELLED)
    };

    let hash = hash_for(keys.len());
    run.fill(&mut labels, CHUNK, |start, labels| {
        for (place, &key) in (start as u32..).zip(&keys[start..start + labels.len()]) {
            table[hash(key)].store(place, Relaxed);
        }
    })?;
    run.fill(&mut labels, CHUNK, |start, labels| {
        labels
            .iter_mut()
            .zip(&keys[start..])
            .for_each(|(label, &key)| *label = settle(hash(key), key));
    })?;

    let mut waiting = vec![0; keys.len()];
    let mut count = 0;
    for (place, &label) in (0..).zip(&labels) {
        waiting[count] = place;
        count += usize::from(label == UNLABELLED);
    }
    while count > 0 {
        run.check()?;
        let hash = hash_for(count);
        for &place in &waiting[..count] {
            table[hash(keys[place as usize])].store(place, Relaxed);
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
