//! Creating, changing and dispatching time events.

use std::time::Duration;

use super::EventLoop;
use crate::timers::Deadline;
use crate::{Next, Phase, TimerId};

impl<S> EventLoop<S> {
    /// Calls `callback` once `after` has passed, never sooner. What it returns decides whether it
    /// runs again.
    ///
    /// Creating, resetting and deleting a timer take amortized O(log n) time, and constant time for
    /// most timers that are seconds away. A callback that captures 16 bytes or less needs no
    /// allocation of its own. Any delay is allowed, [`Duration::MAX`] included.
    ///
    /// ```
    /// use ae::{EventLoop, Next};
    /// use std::time::Duration;
    ///
    /// let mut el = EventLoop::new()?;
    /// let give_up = el.create_time_event(Duration::from_secs(3600), |_, _, _| panic!("too slow"));
    /// el.create_time_event(Duration::from_millis(1), move |el, _, _| {
    ///     el.delete_time_event(give_up);
    ///     Next::Stop
    /// });
    /// el.run(&mut ())?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[doc(alias = "aeCreateTimeEvent")]
    pub fn create_time_event(
        &mut self,
        after: Duration,
        callback: impl FnMut(&mut Self, &mut S, TimerId) -> Next + 'static,
    ) -> TimerId {
        self.timers
            .create(self.now(), after, smallbox::smallbox!(callback))
    }

    /// Like [`create_time_event`](Self::create_time_event), and calls `finalizer` when the timer
    /// ends: by [`Next::Stop`], by deletion, by a panic, or with the loop.
    ///
    /// The finalizer runs exactly once, and never while the timer's callback is running.
    #[doc(alias = "aeEventFinalizerProc")]
    pub fn create_time_event_with_finalizer(
        &mut self,
        after: Duration,
        mut callback: impl FnMut(&mut Self, &mut S, TimerId) -> Next + 'static,
        finalizer: impl FnOnce() + 'static,
    ) -> TimerId {
        let finalizer = scopeguard::guard(finalizer, |finalizer| finalizer());
        self.create_time_event(after, move |el, state, id| {
            let _dropped_with_the_callback = &finalizer;
            callback(el, state, id)
        })
    }

    /// Moves a timer's deadline to `after` from now. Returns `false` if the timer has ended.
    ///
    /// From the timer's own callback, this overrides what the callback returns.
    pub fn reset_time_event(&mut self, id: TimerId, after: Duration) -> bool {
        self.timers.reset(id, self.now(), after)
    }

    /// Ends a timer. Returns `false` if it had already ended.
    ///
    /// From the timer's own callback, this overrides what the callback returns.
    #[doc(alias = "aeDeleteTimeEvent")]
    pub fn delete_time_event(&mut self, id: TimerId) -> bool {
        self.timers.delete(id)
    }

    /// Puts a timer in the background, or takes it out. Returns `false` if the timer has ended.
    ///
    /// A timer in the background fires like any other, but does not keep the loop
    /// [alive](Self::is_alive). It is for housekeeping, and for a limit on how long the rest may take.
    ///
    /// ```
    /// use ae::{EventLoop, Next};
    /// use std::time::Duration;
    ///
    /// let mut el = EventLoop::new()?;
    /// let hour = Duration::from_secs(3600);
    /// let sweep = el.create_time_event(hour, move |_, _, _| Next::After(hour));
    /// el.set_time_event_background(sweep, true);
    /// el.run(&mut ())?; // returns at once
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[doc(alias = "unref")]
    pub fn set_time_event_background(&mut self, id: TimerId, background: bool) -> bool {
        self.timers.set_background(id, background)
    }

    /// Calls the callbacks of the timers that are due, and returns how many it called.
    pub(super) fn dispatch_timers(&mut self, state: &mut S) -> usize {
        if self.timers.len() == 0 {
            return 0;
        }
        self.timers.collect_due(self.now());
        let mut called = 0;
        while let Some((Deadline { at, id }, callback)) = self.timers.take_next_due() {
            // The guard puts the callback back. If the callback panics, `next` is never assigned and
            // stays `Stop`, which ends the timer.
            let taken = (&mut *self, callback, Next::Stop);
            let mut running = scopeguard::guard(taken, |(el, callback, next)| {
                el.timers.put_back(id, callback, next, || el.backend.now());
            });
            let (el, callback, next) = &mut *running;
            let phase = |el: &Self| {
                let deadline = el.timers.instant(at);
                Phase::Timer { id, deadline }
            };
            el.timed(state, phase, |el, state| *next = callback(el, state, id));
            called += 1;
        }
        called
    }
}
