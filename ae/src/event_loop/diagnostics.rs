//! Timing the phases, for the statistics and the observer.

use std::time::{Duration, Instant};

use super::EventLoop;
use crate::{Phase, Span, Stats};

type Observer<S> = Box<dyn FnMut(&mut S, &Span)>;

pub(super) struct Diagnostics<S> {
    stats: Option<Stats>,
    observer: Option<Observer<S>>,
    /// The sum of every span's `own_time` so far. If it grows during a phase, nested iterations took
    /// that much, and it is left out of the phase's own time.
    accounted: Duration,
}

impl<S> Diagnostics<S> {
    pub const OFF: Self = Self {
        stats: None,
        observer: None,
        accounted: Duration::ZERO,
    };

    pub fn count_wakeup(&mut self, called: usize) {
        if let Some(stats) = &mut self.stats {
            stats.empty_wakeups += u64::from(called == 0);
        }
    }
}

impl<S> EventLoop<S> {
    /// Starts keeping [`Stats`], from zero. While they are on, each phase reads the clock twice.
    ///
    /// ```
    /// use ae::{EventLoop, Next};
    /// use std::time::Duration;
    ///
    /// let mut el = EventLoop::new()?;
    /// el.start_stats();
    /// el.create_time_event(Duration::from_millis(1), |_, _, _| Next::Stop);
    /// el.run(&mut ())?;
    /// assert_eq!(el.stats().map(|stats| stats.time_events), Some(1));
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn start_stats(&mut self) {
        self.diagnostics.stats = Some(Stats::default());
    }

    /// The totals so far, or `None` while statistics are off, as they are at first.
    pub fn stats(&self) -> Option<&Stats> {
        self.diagnostics.stats.as_ref()
    }

    /// Turns statistics off, and returns the final totals if they were on.
    pub fn stop_stats(&mut self) -> Option<Stats> {
        self.diagnostics.stats.take()
    }

    /// Has `observer` called at the end of each [`Phase`], in place of any earlier observer.
    ///
    /// The phases of a nested iteration end before the callback that holds them. A hook that is not
    /// set, and a callback that panics, make no span. A later release may report more phases, so
    /// pass over those that you do not know.
    ///
    /// ```
    /// use ae::{EventLoop, Next};
    /// use std::time::Duration;
    ///
    /// let mut el = EventLoop::new()?;
    /// el.set_observer(|names: &mut Vec<_>, span| names.push(span.phase.name()));
    /// el.create_time_event(Duration::ZERO, |_, _, _| Next::Stop);
    /// let mut names = Vec::new();
    /// el.run(&mut names)?;
    /// assert_eq!(names, ["poll", "timer"]);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn set_observer(&mut self, observer: impl FnMut(&mut S, &Span) + 'static) {
        self.diagnostics.observer = Some(Box::new(observer));
    }

    /// Drops the [observer](Self::set_observer), if there is one.
    pub fn clear_observer(&mut self) {
        self.diagnostics.observer = None;
    }

    /// Does `work`, and times it if statistics are on or there is an observer.
    #[inline(always)]
    pub(super) fn timed<R>(
        &mut self,
        state: &mut S,
        phase: impl FnOnce(&Self) -> Phase,
        work: impl FnOnce(&mut Self, &mut S) -> R,
    ) -> R {
        if self.diagnostics.stats.is_none() && self.diagnostics.observer.is_none() {
            return work(self, state);
        }
        let (start, accounted) = (self.now(), self.diagnostics.accounted);
        let result = work(self, state);
        self.report(state, phase(self), start, accounted);
        result
    }

    #[cold]
    fn report(&mut self, state: &mut S, phase: Phase, start: Instant, accounted: Duration) {
        let duration = self.now().saturating_duration_since(start);
        let diagnostics = &mut self.diagnostics;
        let own_time = duration.saturating_sub(diagnostics.accounted - accounted);
        diagnostics.accounted += own_time;
        let span = Span {
            phase,
            start,
            duration,
            own_time,
        };
        if let Some(stats) = &mut diagnostics.stats {
            stats.add(&span);
        }
        if let Some(observer) = &mut diagnostics.observer {
            observer(state, &span);
        }
    }
}
