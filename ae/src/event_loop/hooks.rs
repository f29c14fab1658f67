//! The hooks on either side of the poll.

use std::mem;
use std::os::fd::RawFd;

use super::{EventLoop, Hook};
use crate::backend::Events;
use crate::hooks::HookList;
use crate::{HookId, Interest, Phase};

impl<S> EventLoop<S> {
    /// Sets the hook that starts each iteration, in place of any earlier one.
    ///
    /// It is the place for work that is cheaper done once for a whole batch of events: syncing a
    /// log, then [flushing replies](crate::net::flush). [Added](Self::add_before_sleep) hooks
    /// follow it, and then the timeout is decided.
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
        self.before_sleep.insert(HookId::PRIMARY, Box::new(hook));
    }

    /// Sets the hook that runs after each poll and before its callbacks, in place of any earlier
    /// one. It is the place to cache the time of day.
    #[doc(alias = "aeSetAfterSleepProc")]
    pub fn set_after_sleep(&mut self, hook: impl FnMut(&mut Self, &mut S) + 'static) {
        self.after_sleep.insert(HookId::PRIMARY, Box::new(hook));
    }

    /// Adds a before-sleep hook, and replaces none. It is for a component that shares the loop.
    ///
    /// The hook that is [set](Self::set_before_sleep) runs first, whenever it was set, so the
    /// application has its say before any component. The added ones follow, oldest first. One that
    /// is added while they run waits for the next iteration.
    ///
    /// ```
    /// let mut el = ae::EventLoop::new()?;
    /// let first = el.add_before_sleep(|_, order: &mut Vec<&str>| order.push("first"));
    /// el.add_before_sleep(|_, order| order.push("second"));
    /// el.set_before_sleep(|_, order| order.push("set"));
    ///
    /// let mut order = Vec::new();
    /// el.run(&mut order)?;
    /// el.remove_hook(first);
    /// el.run(&mut order)?;
    /// assert_eq!(order, ["set", "first", "second", "set", "second"]);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn add_before_sleep(&mut self, hook: impl FnMut(&mut Self, &mut S) + 'static) -> HookId {
        self.newest_hook = self.newest_hook.next();
        self.before_sleep.insert(self.newest_hook, Box::new(hook));
        self.newest_hook
    }

    /// Adds an after-sleep hook. The order is that of [`add_before_sleep`](Self::add_before_sleep).
    pub fn add_after_sleep(&mut self, hook: impl FnMut(&mut Self, &mut S) + 'static) -> HookId {
        self.newest_hook = self.newest_hook.next();
        self.after_sleep.insert(self.newest_hook, Box::new(hook));
        self.newest_hook
    }

    /// Removes an added hook, which is not called again. Returns `false` if it had already gone.
    ///
    /// A hook may remove any hook. One that is running is dropped when it returns.
    pub fn remove_hook(&mut self, id: HookId) -> bool {
        self.before_sleep.remove(id) || self.after_sleep.remove(id)
    }

    /// In an after-sleep hook, the fds that are about to be dispatched, each once, with the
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
            .after_sleep_batch
            .iter()
            .map(|(fd, _)| (fd, self.files.ready(fd)));
        batch.filter(|(_, ready)| !ready.is_empty())
    }

    pub(super) fn call_after_sleep(&mut self, state: &mut S, batch: &mut Events) {
        self.with_ready_fds(batch, |el| {
            el.call_hooks(state, Phase::AfterSleep, |el| &mut el.after_sleep);
        });
    }

    /// Runs `work` with [`ready_fds`](Self::ready_fds) empty. An after-sleep hook may start a nested
    /// iteration, whose callbacks must not see the outer iteration's batch.
    pub(super) fn without_ready_fds<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.with_ready_fds(&mut Events::default(), work)
    }

    /// Runs `work` with [`ready_fds`](Self::ready_fds) listing `batch`. The guard swaps the earlier
    /// list back in, after a panic too.
    fn with_ready_fds<R>(&mut self, batch: &mut Events, work: impl FnOnce(&mut Self) -> R) -> R {
        mem::swap(&mut self.after_sleep_batch, batch);
        let mut el = scopeguard::guard(self, |el| mem::swap(&mut el.after_sleep_batch, batch));
        work(&mut el)
    }

    /// Calls the hooks in `list` in order. Each is taken out while it runs, so that it can be given
    /// the loop. It skips those that an outer iteration is running, and those added meanwhile.
    pub(super) fn call_hooks(
        &mut self,
        state: &mut S,
        phase: Phase,
        list: fn(&mut Self) -> &mut HookList<Hook<S>>,
    ) {
        let (mut next, last) = (HookId::PRIMARY, self.newest_hook);
        while let Some((id, hook)) = list(self).take_next(next, last) {
            next = id.next();
            // The guard puts the hook back after a panic too.
            let mut running = scopeguard::guard((&mut *self, hook), |(el, hook)| {
                list(el).put_back(id, hook);
            });
            let (el, hook) = &mut *running;
            el.timed(state, |_| phase, hook);
        }
    }
}
