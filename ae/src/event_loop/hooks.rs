//! The hooks on either side of the poll.

use std::mem;
use std::os::fd::RawFd;

use super::{EventLoop, Hook};
use crate::backend::Events;
use crate::{Interest, Phase};

impl<S> EventLoop<S> {
    /// Sets the hook that starts each iteration, in place of any earlier one.
    ///
    /// It is the place for work that is cheaper done once for a whole batch of events: syncing a
    /// log, then [flushing replies](crate::net::flush). The timeout is decided after it returns.
    ///
    /// ```
    /// let mut el = ae::EventLoop::new()?;
    /// el.set_before_sleep(|_, batch: &mut Vec<&str>| {
    ///     println!("{}", batch.join(" ")); // one write for all that the callbacks queued
    ///     batch.clear();
    /// });
    /// let mut batch = vec!["one", "two"];
    /// el.run(&mut batch)?;
    /// assert!(batch.is_empty());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[doc(alias = "aeSetBeforeSleepProc")]
    pub fn set_before_sleep(&mut self, hook: impl FnMut(&mut Self, &mut S) + 'static) {
        self.before_sleep = Some(Box::new(hook));
    }

    /// Sets the hook that runs after each poll and before its callbacks, in place of any earlier
    /// one. It is the place to cache the time of day.
    #[doc(alias = "aeSetAfterSleepProc")]
    pub fn set_after_sleep(&mut self, hook: impl FnMut(&mut Self, &mut S) + 'static) {
        self.after_sleep = Some(Box::new(hook));
    }

    /// In the after-sleep hook, the fds that are about to be dispatched, each once, with the
    /// directions that it is ready for. Anywhere else there are none.
    ///
    /// It is for work that is cheaper done for the whole batch before any callback runs, as
    /// [`read_ahead`](crate::net::Connections::read_ahead) does with reads.
    ///
    /// ```
    /// use ae::{EventLoop, Interest};
    ///
    /// let (socket, _peer) = std::os::unix::net::UnixStream::pair()?;
    /// let mut el = EventLoop::new()?;
    /// el.create_file_event(socket, Interest::WRITABLE, |el, _, _, _| el.stop())?;
    /// el.set_after_sleep(|el, batch_size: &mut usize| *batch_size = el.ready_fds().count());
    /// let mut batch_size = 0;
    /// el.run(&mut batch_size)?;
    /// assert_eq!(batch_size, 1);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn ready_fds(&self) -> impl Iterator<Item = (RawFd, Interest)> + '_ {
        let batch = self
            .shown_batch
            .iter()
            .map(|(fd, _)| (fd, self.files.ready(fd)));
        batch.filter(|(_, ready)| !ready.is_empty())
    }

    pub(super) fn call_after_sleep(&mut self, state: &mut S, batch: &mut Events) {
        self.showing(batch, |el| {
            el.call_hook(state, Phase::AfterSleep, |el| &mut el.after_sleep);
        });
    }

    /// Hides the after-sleep hook's batch from an iteration that the hook nests.
    pub(super) fn showing_none<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.showing(&mut Events::default(), work)
    }

    fn showing<R>(&mut self, batch: &mut Events, work: impl FnOnce(&mut Self) -> R) -> R {
        mem::swap(&mut self.shown_batch, batch);
        let mut el = scopeguard::guard(self, |el| mem::swap(&mut el.shown_batch, batch));
        work(&mut el)
    }

    pub(super) fn call_hook(
        &mut self,
        state: &mut S,
        phase: Phase,
        slot: fn(&mut Self) -> &mut Option<Hook<S>>,
    ) {
        let Some(hook) = slot(self).take() else {
            return;
        };
        // The guard puts the hook back after a panic too, unless it installed a successor.
        let mut running = scopeguard::guard((self, hook), |(el, hook)| {
            slot(el).get_or_insert(hook);
        });
        let (el, hook) = &mut *running;
        el.timed(state, |_| phase, hook);
    }
}
