//! What the loop can report about itself: each phase as it ends, and running totals.

use std::os::fd::RawFd;
use std::time::{Duration, Instant};

use crate::{Interest, TimerId};

/// One step of an iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// A before-sleep hook.
    BeforeSleep,
    /// The backend's poll, sleep included.
    Poll,
    /// An after-sleep hook.
    AfterSleep,
    /// A file event's callback.
    #[non_exhaustive]
    File {
        /// The event's fd.
        fd: RawFd,
        /// The directions that the callback was given.
        ready: Interest,
    },
    /// A timer's callback.
    #[non_exhaustive]
    Timer {
        /// The timer.
        id: TimerId,
        /// When it was due.
        deadline: Instant,
    },
}

impl Phase {
    /// A short lower-case name, such as `"before-sleep"`, for logs and traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::BeforeSleep => "before-sleep",
            Self::Poll => "poll",
            Self::AfterSleep => "after-sleep",
            Self::File { .. } => "file",
            Self::Timer { .. } => "timer",
        }
    }
}

/// A phase that has ended, as the [observer](crate::EventLoop::set_observer) sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// What ran.
    pub phase: Phase,
    /// When it began, on the [loop's clock](crate::EventLoop::now).
    pub start: Instant,
    /// How long it took, with any iterations nested in it.
    pub duration: Duration,
    /// How long it took without the phases of nested iterations, which have spans of their own.
    pub own_time: Duration,
}

/// Totals since [`start_stats`](crate::EventLoop::start_stats).
///
/// The times are [own times](Span::own_time), so nothing is counted twice when iterations nest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Iterations that got as far as the poll.
    pub iterations: u64,
    /// Iterations that polled and then had no callback to call. A count that climbs fast is the
    /// sign of a busy loop.
    pub empty_wakeups: u64,
    /// Calls of file callbacks.
    pub file_events: u64,
    /// Calls of timer callbacks.
    pub time_events: u64,
    /// Time in the backend's poll.
    pub asleep: Duration,
    /// Time in the sleep hooks.
    pub in_hooks: Duration,
    /// Time in file and timer callbacks.
    pub in_callbacks: Duration,
    /// The sum of how long after its deadline each timer call began. Divide it by `time_events`
    /// for the mean.
    pub total_lateness: Duration,
    /// The longest that a timer call began after its deadline.
    pub max_lateness: Duration,
    /// The file or timer callback with the most own time. Its phase names the fd or the timer.
    pub slowest_callback: Option<Span>,
}

impl Stats {
    pub(crate) fn add(&mut self, span: &Span) {
        match span.phase {
            Phase::BeforeSleep | Phase::AfterSleep => self.in_hooks += span.own_time,
            Phase::Poll => {
                self.iterations += 1;
                self.asleep += span.own_time;
            }
            Phase::File { .. } => {
                self.file_events += 1;
                self.add_callback(span);
            }
            Phase::Timer { deadline, .. } => {
                let lateness = span.start.saturating_duration_since(deadline);
                self.time_events += 1;
                self.total_lateness += lateness;
                self.max_lateness = self.max_lateness.max(lateness);
                self.add_callback(span);
            }
        }
    }

    fn add_callback(&mut self, span: &Span) {
        self.in_callbacks += span.own_time;
        if self
            .slowest_callback
            .is_none_or(|slowest| slowest.own_time < span.own_time)
        {
            self.slowest_callback = Some(*span);
        }
    }
}
