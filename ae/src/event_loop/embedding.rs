//! Running inside another loop, which does the sleeping.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use super::EventLoop;
use crate::Flags;

impl<S> EventLoop<S> {
    /// An fd that is readable while a watched fd is ready, for another loop to watch. Of our
    /// backends, epoll and kqueue have one.
    ///
    /// The host sleeps on it for at most [`next_timeout`](Self::next_timeout), and then runs an
    /// iteration that does not wait. It must watch the fd level-triggered, and never read it.
    ///
    /// ```
    /// use ae::{EventLoop, Flags, Interest, Next};
    /// use std::time::Duration;
    ///
    /// let (mut el, mut done) = (EventLoop::new()?, false);
    /// el.create_time_event(Duration::from_millis(1), |_, done: &mut bool, _| {
    ///     *done = true;
    ///     Next::Stop
    /// });
    /// while !done {
    ///     el.process_events(&mut done, Flags::CALL_BEFORE_SLEEP)?; // the hook alone
    ///     let Some(fd) = el.pollable_fd() else { break };
    ///     ae::wait(&fd, Interest::READABLE, el.next_timeout().unwrap_or(Duration::MAX))?;
    ///     let flags = Flags::ALL_EVENTS | Flags::CALL_AFTER_SLEEP | Flags::DONT_WAIT;
    ///     el.process_events(&mut done, flags)?;
    /// }
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn pollable_fd(&self) -> Option<BorrowedFd<'_>> {
        self.backend.pollable_fd()
    }

    /// How long a host loop may sleep on the [pollable fd](Self::pollable_fd): the time to the next
    /// timer, 24 hours at most, or `None` if there is no timer.
    ///
    /// It is zero whenever an iteration would not sleep, as when an fd is
    /// [marked ready](Self::mark_ready). Ask again after each iteration and each change of events.
    pub fn next_timeout(&self) -> Option<Duration> {
        if self.backend.has_ready() {
            return Some(Duration::ZERO);
        }
        self.timeout(Flags::ALL_EVENTS)?.duration()
    }
}
