//! Choosing a key to give up for memory.
//!
//! Keeping the keys in order of use would cost two pointers each. Instead every eviction looks at a
//! few keys drawn at random, and the best of those that it passes over wait in a pool for the next.

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::{Database, Entry, Event, Item, Key, Keyspace};
use crate::config::{Order, Policy};

const POOL_SIZE: usize = 16;

/// It names its key by hash, so it is small and may safely outlive the key.
#[derive(Clone, Copy)]
struct Candidate {
    /// The higher, the sooner it goes.
    score: i64,
    db: usize,
    hash: u64,
}

/// In order, with the best last.
#[derive(Default)]
pub(super) struct Pool(ArrayVec<Candidate, POOL_SIZE>);

impl Pool {
    fn offer(&mut self, score: i64, db: usize, entry: &Entry) {
        if self.0.is_full() && score <= self.0[0].score {
            return;
        }
        let hash = Key::new(entry.key()).hash;
        self.0.retain(|known| (known.db, known.hash) != (db, hash));
        if self.0.is_full() {
            self.0.remove(0);
        }
        let place = self.0.partition_point(|known| known.score < score);
        self.0.insert(place, Candidate { score, db, hash });
    }
}

impl Candidate {
    fn is(&self, entry: &Entry) -> bool {
        Key::new(entry.key()).hash == self.hash
    }
}

impl Keyspace {
    /// Evicts one key, having looked at `samples` or a few more. False if the policy allows none.
    pub fn evict(&mut self, policy: Policy, samples: usize) -> bool {
        let mut pool = std::mem::take(&mut self.eviction_pool);
        let victim = self.choose_victim(&mut pool, policy, samples);
        self.eviction_pool = pool;
        let Some(victim) = victim else {
            return false;
        };
        let entry = self.databases[victim.db].remove_where(victim.hash, |entry| victim.is(entry));
        let entry = entry.expect("it was just found");
        self.stats.evicted += 1;
        self.record_removal(victim.db, entry, Event::EVICTED);
        true
    }

    fn choose_victim(&self, pool: &mut Pool, policy: Policy, samples: usize) -> Option<Candidate> {
        let samples = if policy.order == Order::Random {
            1
        } else {
            samples
        };
        loop {
            let db = self.draw_database(policy)?;
            for entry in sample(&self.databases[db], policy, samples) {
                pool.offer(self.score(policy, entry), db, entry);
            }
            while let Some(best) = pool.0.pop() {
                // Since it was drawn, it may have been used, removed or made to last.
                let entry = self.databases[best.db]
                    .table()
                    .find(best.hash, |entry| best.is(entry));
                if entry.is_some_and(|entry| {
                    (!policy.is_volatile || entry.expires_at().is_some())
                        && self.score(policy, entry) >= best.score
                }) {
                    return Some(best);
                }
            }
        }
    }

    fn score(&self, policy: Policy, entry: &Entry) -> i64 {
        match policy.order {
            Order::LeastRecentlyUsed | Order::LeastFrequentlyUsed => {
                self.usage.coldness(entry, self.now).into()
            }
            Order::SoonestToExpire => entry.expires_at().map_or(i64::MIN, i64::saturating_neg),
            Order::Random => 0,
        }
    }

    /// In proportion to how many of its keys may go.
    fn draw_database(&self, policy: Policy) -> Option<usize> {
        let mut sizes = self
            .databases
            .iter()
            .map(|database| match policy.is_volatile {
                true => database.expiring(),
                false => database.table().len(),
            });
        let total = Some(sizes.clone().sum::<usize>()).filter(|&total| total > 0)?;
        let (drawn, mut passed) = (fastrand::usize(..total), 0);
        sizes.position(|size| {
            passed += size;
            drawn < passed
        })
    }
}

/// From a database that has a key that may go.
fn sample(database: &Database, policy: Policy, count: usize) -> SmallVec<[&Entry; 16]> {
    let mut entries = SmallVec::new();
    while entries.len() < count {
        if policy.is_volatile {
            entries.push(database.listed(fastrand::u32(..database.expiring() as u32)));
        } else if policy.order == Order::Random {
            // A bucket's order would favour its newest key.
            entries.extend(database.table().random());
        } else {
            // A whole bucket costs one cache miss, and its entries then load side by side.
            database.table().scan(fastrand::u64(..), |entry| {
                entry.prefetch();
                entries.push(entry);
            });
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Access, Text, Usage};

    const KEYS: u16 = 4_000;

    /// Keys in two databases. The higher a key's number, the later and the more it was used, and
    /// the later it expires. Only the even ones do.
    fn filled(usage: Usage) -> Keyspace {
        fastrand::seed(7);
        let mut keyspace = Keyspace::new(3);
        keyspace.usage = usage;
        for number in 0..KEYS {
            let name = number.to_be_bytes();
            let key = Key::new(&name);
            keyspace.now += 1000;
            let mut view = keyspace.view(Access::to(usize::from(number % 3 == 0)));
            view.insert_string(key, Text::Borrowed(b""));
            view.set_deadline(key, (number % 2 == 0).then_some(view.now + (1 << 40)));
            (0..number / 20).for_each(|_| _ = view.read_any(key));
        }
        keyspace
    }

    fn left(keyspace: &Keyspace) -> Vec<u16> {
        let entries = keyspace
            .databases
            .iter()
            .flat_map(|database| database.table().iter());
        entries
            .map(|entry| u16::from_be_bytes(entry.key().try_into().unwrap()))
            .collect()
    }

    #[test]
    fn each_policy_takes_its_own_kind_of_key() {
        let frequency = Usage::Frequency {
            log_factor: 0,
            decay_minutes: 0,
        };
        // How many of 500 victims may be from the upper half.
        for (is_volatile, order, usage, expected) in [
            (false, Order::LeastRecentlyUsed, Usage::Recency, 0..10),
            (true, Order::LeastRecentlyUsed, Usage::Recency, 0..10),
            (false, Order::LeastFrequentlyUsed, frequency, 0..10),
            (true, Order::LeastFrequentlyUsed, frequency, 0..10),
            (true, Order::SoonestToExpire, Usage::Recency, 0..10),
            (false, Order::Random, Usage::Recency, 200..300),
            (true, Order::Random, Usage::Recency, 200..300),
        ] {
            let (mut keyspace, policy) = (filled(usage), Policy { is_volatile, order });
            assert!((0..500).all(|_| keyspace.evict(policy, 5)));
            let upper = left(&keyspace)
                .iter()
                .filter(|&&number| number >= KEYS / 2)
                .count();
            assert!(expected.contains(&(2_000 - upper)), "{policy:?}: {upper}");

            while keyspace.evict(policy, 5) {}
            let left = left(&keyspace);
            assert_eq!(left.len(), if is_volatile { 2_000 } else { 0 });
            assert!(left.iter().all(|number| number % 2 == 1));
        }
    }

    #[test]
    fn a_key_in_the_pool_is_spared_once_it_is_used_or_made_to_last() {
        for is_volatile in [false, true] {
            let mut keyspace = filled(Usage::Recency);
            let policy = Policy {
                is_volatile,
                order: Order::LeastRecentlyUsed,
            };
            assert!(keyspace.evict(policy, 64));
            let best = *keyspace.eviction_pool.0.last().unwrap();
            let mut view = keyspace.view(Access::to(best.db));
            let entry = view
                .database()
                .table()
                .find(best.hash, |entry| best.is(entry));
            let name = entry.unwrap().key().to_vec();
            match is_volatile {
                true => view.set_deadline(Key::new(&name), None),
                false => _ = view.read_any(Key::new(&name)),
            }
            assert!((0..100).all(|_| keyspace.evict(policy, 5)));
            let view = keyspace.view(Access::to(best.db));
            assert!(view.peek(Key::new(&name)).is_some());
        }
    }
}
