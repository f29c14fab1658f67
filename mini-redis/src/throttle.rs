//! Warnings that any client can cause, and so could fill the disk with.

use std::fmt::Arguments;
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_secs(60);
const MOST_IN_PERIOD: u64 = 10;

/// Like `log::warn!`, for at most ten lines a minute from one place in the code.
macro_rules! warn_sparingly {
    ($($message:tt)+) => {{
        use $crate::throttle::Throttle;
        static THROTTLE: std::sync::Mutex<Throttle> = std::sync::Mutex::new(Throttle::NEW);
        if let Ok(mut throttle) = THROTTLE.lock() {
            throttle.warn(format_args!($($message)+));
        }
    }};
}
pub(crate) use warn_sparingly;

pub struct Throttle {
    period_start: Option<Instant>,
    count: u64,
}

impl Throttle {
    pub const NEW: Self = Self {
        period_start: None,
        count: 0,
    };

    pub fn warn(&mut self, message: Arguments<'_>) {
        match self.count_one(Instant::now()) {
            ..MOST_IN_PERIOD => log::warn!("{message}"),
            MOST_IN_PERIOD => log::warn!("{message} (no more of these are logged this minute)"),
            _ => {}
        }
    }

    /// Returns how many there have been in this period.
    fn count_one(&mut self, now: Instant) -> u64 {
        if self.period_start.is_none_or(|start| now - start >= PERIOD) {
            (self.period_start, self.count) = (Some(now), 0);
        }
        self.count += 1;
        self.count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_starts_again_after_a_minute() {
        let (mut throttle, start) = (Throttle::NEW, Instant::now());
        let count_at = |second| throttle.count_one(start + Duration::from_secs(second));
        assert_eq!([0, 1, 59, 60, 119, 120].map(count_at), [1, 2, 3, 1, 2, 1]);
    }
}
