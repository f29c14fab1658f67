//! The 24 bits in which an entry records its use: when that last was, or how frequent it is.

use super::Entry;

/// A new key starts a little above zero, so that it has a chance to be used before it is evicted.
const NEW_COUNT: u8 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Usage {
    /// The second of the last use, modulo 2^24 (194 days).
    #[default]
    Recency,
    /// The same, but reads do not count.
    Modification,
    /// The minute of the last use, modulo 2^16, above a logarithmic count in 8 bits.
    Frequency {
        /// The higher, the more uses each step of the count takes.
        log_factor: u32,
        /// The idle minutes that take one off the count. 0 is never.
        decay_minutes: u32,
    },
}

/// A key's use, as a snapshot or RESTORE gives it.
#[derive(Clone, Copy)]
pub enum Use {
    IdleSeconds(u64),
    Frequency(u8),
}

impl Usage {
    /// Starts the LRU or LFU data of an entry that enters a database. A renamed or moved entry has
    /// some already, and keeps its LFU count.
    #[inline]
    pub(super) fn initialize(self, entry: &mut Entry, now: i64) {
        match self {
            Self::Frequency { .. } if entry.access() == 0 => set_count(entry, NEW_COUNT, now),
            _ => self.touch(entry, now),
        }
    }

    #[inline]
    pub(super) fn touch(self, entry: &mut Entry, now: i64) {
        match self {
            Self::Recency | Self::Modification => entry.set_access(second(now)),
            Self::Frequency {
                log_factor,
                decay_minutes,
            } => count_use(entry, now, log_factor, decay_minutes),
        }
    }

    /// Does nothing if `used` is not what is recorded.
    #[inline]
    pub(super) fn restore(self, entry: &mut Entry, used: Option<Use>, now: i64) {
        match (self, used) {
            (Self::Recency | Self::Modification, Some(Use::IdleSeconds(idle))) => {
                entry.set_access(second(now).wrapping_sub(idle.min((1 << 24) - 1) as u32));
            }
            (Self::Frequency { .. }, Some(Use::Frequency(count))) => set_count(entry, count, now),
            _ => {}
        }
    }

    /// `None` if it is not what is recorded.
    pub fn idle_seconds(self, entry: &Entry, now: i64) -> Option<u32> {
        matches!(self, Self::Recency | Self::Modification)
            .then(|| second(now).wrapping_sub(entry.access()) % (1 << 24))
    }

    /// `None` if it is not what is recorded.
    pub fn frequency(self, entry: &Entry, now: i64) -> Option<u8> {
        match self {
            Self::Recency | Self::Modification => None,
            Self::Frequency { decay_minutes, .. } => Some(decayed_count(entry, now, decay_minutes)),
        }
    }

    /// The idle time under LRU, or how low the count is under LFU. The highest is evicted first.
    pub(super) fn eviction_score(self, entry: &Entry, now: i64) -> u32 {
        let rarity = self
            .frequency(entry, now)
            .map(|count| u32::from(u8::MAX - count));
        rarity
            .or_else(|| self.idle_seconds(entry, now))
            .unwrap_or_default()
    }
}

#[inline(never)]
fn count_use(entry: &mut Entry, now: i64, log_factor: u32, decay_minutes: u32) {
    let count = decayed_count(entry, now, decay_minutes);
    let odds = u64::from(count.saturating_sub(NEW_COUNT)) * u64::from(log_factor);
    set_count(
        entry,
        count.saturating_add((fastrand::u64(..=odds) == 0).into()),
        now,
    );
}

fn decayed_count(entry: &Entry, now: i64, decay_minutes: u32) -> u8 {
    let idle = minute(now).wrapping_sub((entry.access() >> 8) as u16);
    let decay = u32::from(idle).checked_div(decay_minutes).unwrap_or(0);
    (entry.access() as u8).saturating_sub(decay.try_into().unwrap_or(u8::MAX))
}

fn set_count(entry: &mut Entry, count: u8, now: i64) {
    entry.set_access(u32::from(minute(now)) << 8 | u32::from(count));
}

#[inline]
fn second(now: i64) -> u32 {
    (now / 1000) as u32
}

fn minute(now: i64) -> u16 {
    (now / 60_000) as u16
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Kind;

    #[test]
    fn idle_time_survives_the_clock_wrapping() {
        let (mut entry, now) = (
            Entry::new(b"k", Kind::String, b""),
            ((100 << 24) - 2) * 1000,
        );
        Usage::Recency.initialize(&mut entry, now);
        assert_eq!(Usage::Recency.idle_seconds(&entry, now + 7_000), Some(7));
    }

    #[test]
    fn the_count_grows_logarithmically_and_decays() {
        fastrand::seed(1);
        let usage = Usage::Frequency {
            log_factor: 10,
            decay_minutes: 2,
        };
        let (mut entry, now) = (Entry::new(b"k", Kind::String, b""), 65_535 * 60_000);
        usage.initialize(&mut entry, now);
        assert_eq!(usage.frequency(&entry, now), Some(5));
        // Climbing n steps takes about 5n² uses.
        (0..50_000).for_each(|_| usage.touch(&mut entry, now));
        let count = usage.frequency(&entry, now).unwrap();
        assert!((85..125).contains(&count), "{count}");
        assert_eq!(usage.frequency(&entry, now + 7 * 60_000), Some(count - 3));
        assert_eq!(usage.frequency(&entry, now + 600 * 60_000), Some(0));
        (0..1_000_000).for_each(|_| usage.touch(&mut entry, now));
        assert_eq!(usage.frequency(&entry, now), Some(255));
    }
}
