//! A backend written on ae's public API alone. The kernel models take their readiness from it too.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::time::Duration;

use ae::backend::{Events, Timeout};
use ae::{Backend, Interest};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::support::{BOTH, READ, WRITE};

#[derive(Default)]
pub struct Outside(BTreeMap<RawFd, Interest>);

impl Backend for Outside {
    fn name(&self) -> &'static str {
        "outside"
    }

    /// It also holds the loop to its side of the contract.
    fn set_interest(&mut self, fd: RawFd, old: Interest, new: Interest) -> io::Result<()> {
        assert!(old != new && BOTH.contains(new));
        assert_eq!(self.0.remove(&fd).unwrap_or_default(), old);
        if !new.is_empty() {
            self.0.insert(fd, new);
        }
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        match ready_among(&self.0, timeout.duration()) {
            Ok(ready) => events.extend(ready),
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

pub fn ready_among(
    watched: &BTreeMap<RawFd, Interest>,
    limit: Option<Duration>,
) -> nix::Result<Vec<(RawFd, Interest)>> {
    let request = |(&fd, interest): (&RawFd, &Interest)| {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::POLLIN, interest.is_readable());
        flags.set(PollFlags::POLLOUT, interest.is_writable());
        PollFd::new(borrow(fd), flags)
    };
    let mut fds: Vec<_> = watched.iter().map(request).collect();
    let round_up = |limit: Duration| limit.as_nanos().div_ceil(1_000_000).try_into().unwrap();
    poll(&mut fds, limit.map_or(PollTimeout::NONE, round_up))?;

    let mut found = Vec::new();
    for (&fd, report) in watched.keys().zip(fds) {
        let flags = report.revents().unwrap();
        // On macOS that is also the answer for a device.
        if flags.contains(PollFlags::POLLNVAL) {
            fcntl(borrow(fd), FcntlArg::F_GETFD).expect("a watched fd is open");
        }
        let broken = PollFlags::POLLHUP | PollFlags::POLLERR | PollFlags::POLLNVAL;
        let mut ready = Interest::empty();
        for (flag, direction) in [(PollFlags::POLLIN, READ), (PollFlags::POLLOUT, WRITE)] {
            if flags.intersects(flag | broken) {
                ready |= direction;
            }
        }
        if !ready.is_empty() {
            found.push((fd, ready));
        }
    }
    Ok(found)
}

#[allow(unsafe_code)]
pub fn borrow(fd: RawFd) -> BorrowedFd<'static> {
    // SAFETY: the loop keeps an fd open while a backend watches it, and callers use it only then.
    unsafe { BorrowedFd::borrow_raw(fd) }
}
