//! A wrapper for a real backend, which counts its changes of interest and can jump its clock.

use std::cell::Cell;
use std::io;
use std::os::fd::RawFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ae::backend::{Events, Timeout};
use ae::{Backend, BackendKind, EventLoop, Interest};

#[derive(Default)]
pub struct Probe {
    /// Calls of `set_interest`, which are `epoll_ctl` calls on Linux.
    pub changes: Cell<usize>,
    pub watched_fds: Cell<usize>,
    skipped: Cell<Duration>,
}

impl Probe {
    pub fn skip(&self, time: Duration) {
        self.skipped.update(|skipped| skipped + time);
    }
}

struct Watched(Box<dyn Backend>, Rc<Probe>);

pub fn watched_loop<S>(kind: BackendKind) -> (EventLoop<S>, Rc<Probe>) {
    let probe = Rc::<Probe>::default();
    let backend = Watched(kind.open().unwrap(), Rc::clone(&probe));
    (EventLoop::with_backend(Box::new(backend)), probe)
}

impl Backend for Watched {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn set_interest(&mut self, fd: RawFd, old: Interest, new: Interest) -> io::Result<()> {
        self.0.set_interest(fd, old, new)?;
        self.1.changes.update(|count| count + 1);
        let (added, removed) = (usize::from(old.is_empty()), usize::from(new.is_empty()));
        self.1.watched_fds.update(|count| count + added - removed);
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        let unskipped = |deadline| Timeout::until(deadline - self.1.skipped.get(), self.0.now());
        let timeout = timeout.deadline().map_or(timeout, unskipped);
        self.0.poll(events, timeout)
    }

    fn fd_limit(&self) -> usize {
        self.0.fd_limit()
    }

    fn now(&self) -> Instant {
        self.0.now() + self.1.skipped.get()
    }
}
