//! The kqueue of macOS and FreeBSD.
//!
//! This is the logic alone, so that the tests can run it anywhere on a model of the kernel. The
//! system calls are in `kqueue_sys.rs`.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::time::Duration;

use nix::errno::Errno;

use crate::Interest;
use crate::backend::{Backend, Events, Timeout};

/// Each direction is a filter of its own, with events of its own. The loop merges them per fd.
const FILTERS: [Interest; 2] = [Interest::READABLE, Interest::WRITABLE];

pub(crate) trait Kernel {
    fn add(&mut self, fd: RawFd, filter: Interest) -> nix::Result<()>;
    fn delete(&mut self, fd: RawFd, filter: Interest) -> nix::Result<()>;
    /// Pushes one event for each of at most `room` filters.
    fn wait(
        &mut self,
        events: &mut Events,
        room: usize,
        limit: Option<Duration>,
    ) -> nix::Result<()>;
    fn is_regular_file(&self, fd: RawFd) -> nix::Result<bool>;
    fn queue(&self) -> Option<BorrowedFd<'_>>;
}

pub(crate) struct Kqueue<K> {
    kernel: K,
    /// The filters that the kernel has.
    added: HashMap<RawFd, Interest>,
    /// The watched directions that it has no filter for, which are ready all the time.
    always_ready: BTreeMap<RawFd, Interest>,
}

impl<K: Kernel> Kqueue<K> {
    pub fn new(kernel: K) -> Self {
        Self {
            kernel,
            added: HashMap::new(),
            always_ready: BTreeMap::new(),
        }
    }

    /// Adds all of `filters` or none, and returns those that the kernel has use for.
    fn add(&mut self, fd: RawFd, filters: Interest) -> nix::Result<Interest> {
        let mut added = Interest::empty();
        for filter in each(filters) {
            match self.kernel.add(fd, filter) {
                Ok(()) => added |= filter,
                // A pipe whose reader has gone, or a device with no filters such as /dev/null.
                Err(Errno::EPIPE | Errno::ENODEV | Errno::EINVAL | Errno::EOPNOTSUPP) => {}
                Err(error) => {
                    self.delete(fd, added);
                    return Err(error);
                }
            }
        }
        Ok(added)
    }

    fn delete(&mut self, fd: RawFd, filters: Interest) {
        for filter in each(filters) {
            // ENOENT and EBADF both mean that the filter has gone already.
            let _ = self.kernel.delete(fd, filter);
        }
    }
}

impl<K: Kernel> Backend for Kqueue<K> {
    fn name(&self) -> &'static str {
        "kqueue"
    }

    fn set_interest(&mut self, fd: RawFd, old: Interest, new: Interest) -> io::Result<()> {
        let had = self.added.get(&fd).copied().unwrap_or_default();
        let mut has = had & new;
        // The kernel takes a regular file, but calls it unreadable at its end.
        let wants_more = !(new - old).is_empty();
        if wants_more && (!had.is_empty() || !self.kernel.is_regular_file(fd)?) {
            has |= self.add(fd, new - old)?;
        }
        self.delete(fd, had - new);

        self.added.remove(&fd);
        self.always_ready.remove(&fd);
        if !has.is_empty() {
            self.added.insert(fd, has);
        }
        if has != new {
            self.always_ready.insert(fd, new - has);
        }
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        let timeout = if self.has_ready() {
            Timeout::ZERO
        } else {
            timeout
        };
        // Room for every filter, so that an fd's two events never fall into different batches, and
        // at least for one, or the call would not wait.
        let room = (FILTERS.len() * self.added.len()).max(1);
        match self.kernel.wait(events, room, timeout.duration()) {
            Ok(()) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        for (&fd, &ready) in &self.always_ready {
            events.push(fd, ready);
        }
        Ok(())
    }

    fn pollable_fd(&self) -> Option<BorrowedFd<'_>> {
        self.kernel.queue()
    }

    fn has_ready(&self) -> bool {
        !self.always_ready.is_empty()
    }
}

fn each(filters: Interest) -> impl Iterator<Item = Interest> {
    FILTERS
        .into_iter()
        .filter(move |&filter| filters.contains(filter))
}
