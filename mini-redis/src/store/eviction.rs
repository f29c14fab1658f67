//! Choosing a key to evict when memory is over `maxmemory`.
//!
//! Keeping the keys in order of use would cost two pointers each. Instead every eviction samples a
//! few keys at random. The best candidates that it does not evict stay in a pool for the next one.

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::{Database, Entry, Event, Item, Key, Keyspace};
use crate::config::{Order, Policy};

const POOL_SIZE: usize = 16;

/// A key that may be evicted. It holds only the hash, so it is small and may outlive the key.
#[derive(Clone, Copy)]
struct Candidate {
    /// The candidate with the highest score is evicted first.
    score: i64,
    db: usize,
    hash: u64,
}

/// Sorted by score, with the highest last.
#[derive(Default)]
pub(super) struct EvictionPool(ArrayVec<Candidate, POOL_SIZE>);

impl EvictionPool {
    /// Adds a key, or updates its score. A full pool drops the candidate with the lowest score.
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
    fn matches(&self, entry: &Entry) -> bool {
        Key::new(entry.key()).hash == self.hash
    }
}

impl Keyspace {
    /// Samples at least `samples` keys and evicts one. Returns false if the policy allows none.
    pub fn evict(&mut self, policy: Policy, samples: usize) -> bool {
        let mut pool = std::mem::take(&mut self.eviction_pool);
        let victim = self.choose_victim(&mut pool, policy, samples);
        self.eviction_pool = pool;
        let Some(victim) = victim else {
            return false;
        };
        let entry =
            self.databases[victim.db].remove_where(victim.hash, |entry| victim.matches(entry));
        let entry = entry.expect("the victim was just found in the table");
        self.stats.evicted += 1;
        self.record_removal(victim.db, entry, Event::EVICTED);
        true
    }

    fn choose_victim(
        &self,
        pool: &mut EvictionPool,
        policy: Policy,
        samples: usize,
    ) -> Option<Candidate> {
        let samples = if policy.order == Order::Random {
            1
        } else {
            samples
        };
        loop {
            let db = self.random_database(policy)?;
            for entry in sample(&self.databases[db], policy, samples) {
                pool.offer(self.score(policy, entry), db, entry);
            }
            while let Some(best) = pool.0.pop() {
                if self.is_still_candidate(best, policy) {
                    return Some(best);
                }
            }
        }
    }

    /// Since it was sampled, the key may have been used or deleted, or have lost its deadline.
    fn is_still_candidate(&self, candidate: Candidate, policy: Policy) -> bool {
        let table = self.databases[candidate.db].table();
        let Some(entry) = table.find(candidate.hash, |entry| candidate.matches(entry)) else {
            return false;
        };
        let is_evictable = !policy.is_volatile || entry.expires_at().is_some();
        is_evictable && self.score(policy, entry) >= candidate.score
    }

    fn score(&self, policy: Policy, entry: &Entry) -> i64 {
        match policy.order {
            Order::LeastRecentlyUsed
            | Order::LeastRecentlyModified
            | Order::LeastFrequentlyUsed => self.usage.eviction_score(entry, self.now).into(),
            Order::SoonestToExpire => entry.expires_at().map_or(i64::MIN, i64::saturating_neg),
            Order::Random => 0,
        }
    }

    /// Picks a database, in proportion to how many of its keys the policy can evict.
    fn random_database(&self, policy: Policy) -> Option<usize> {
        let evictable_keys = |database: &Database| match policy.is_volatile {
            true => database.expiring(),
            false => database.table().len(),
        };
        let total: usize = self.databases.iter().map(evictable_keys).sum();
        if total == 0 {
            return None;
        }
        let drawn = fastrand::usize(..total);
        let mut keys_so_far = 0;
        self.databases.iter().position(|database| {
            keys_so_far += evictable_keys(database);
            drawn < keys_so_far
        })
    }
}

/// Draws at least `count` entries. The database must have a key that the policy can evict.
fn sample(database: &Database, policy: Policy, count: usize) -> SmallVec<[&Entry; 16]> {
    let mut entries = SmallVec::new();
    while entries.len() < count {
        if policy.is_volatile {
            entries.push(database.entry_with_deadline(fastrand::u32(..database.expiring() as u32)));
        } else if policy.order == Order::Random {
            // All scores are equal, so taking a whole bucket would always evict its newest key.
            entries.extend(database.table().random());
        } else {
            // Take a whole bucket: it costs one cache miss, and its entries load in parallel.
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
    fn a_key_in_the_pool_is_spared_once_it_is_used_or_persisted() {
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
                .find(best.hash, |entry| best.matches(entry));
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
