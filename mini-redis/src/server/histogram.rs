//! Durations counted in buckets an eighth of an octave wide.

const STEP_BITS: u32 = 3;
const STEPS: usize = 1 << STEP_BITS;
/// Up to 2^40 ns, which is 18 minutes.
const BUCKETS: usize = 38 * STEPS;

pub struct Histogram([u64; BUCKETS]);

impl Default for Histogram {
    fn default() -> Self {
        Self([0; BUCKETS])
    }
}

impl Histogram {
    #[inline]
    pub fn add(&mut self, nanos: u64) {
        let octave = (nanos | STEPS as u64).ilog2() - STEP_BITS;
        let bucket = octave as usize * STEPS + (nanos >> octave) as usize;
        self.0[bucket.min(BUCKETS - 1)] += 1;
    }

    pub fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// For each bucket in use, the first duration past it and the count up to there.
    pub fn cumulative(&self) -> impl Iterator<Item = (u64, u64)> {
        let used = self.0.iter().enumerate().filter(|(_, count)| **count > 0);
        used.scan(0, |total, (bucket, count)| {
            let octave = (bucket / STEPS).saturating_sub(1);
            *total += count;
            Some((((bucket - octave * STEPS + 1) as u64) << octave, *total))
        })
    }

    /// In nanoseconds, rounded up.
    pub fn percentile(&self, percent: f64) -> u64 {
        let rank = self.0.iter().sum::<u64>() as f64 * percent / 100.0;
        let found = self.cumulative().find(|&(_, total)| total as f64 >= rank);
        found.map_or(0, |(nanos, _)| nanos)
    }
}

#[cfg(test)]
mod tests {
    use super::Histogram;

    #[test]
    fn a_percentile_is_at_most_an_eighth_too_high() {
        for nanos in [0, 1, 7, 8, 15, 16, 17, 1_000, 123_456_789] {
            let mut histogram = Histogram::default();
            (0..99).for_each(|_| histogram.add(nanos));
            histogram.add(u64::MAX);
            assert!((nanos + 1..=nanos + nanos / 8 + 1).contains(&histogram.percentile(99.0)));
            assert_eq!(histogram.percentile(99.9), 1 << 40);
        }
    }
}
