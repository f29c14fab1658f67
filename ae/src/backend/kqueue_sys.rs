//! The system calls of the kqueue backend.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::event::{EvFlags, EventFilter, FilterFlag, KEvent, Kqueue};
use nix::sys::stat::fstat;
use nix::sys::time::TimeSpec;

use super::Events;
use super::kqueue::Kernel;
use crate::Interest;

pub(super) struct System {
    queue: Kqueue,
    reports: Vec<KEvent>,
}

impl System {
    pub fn new() -> io::Result<Self> {
        let queue = Kqueue::new()?;
        fcntl(&queue, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        Ok(Self {
            queue,
            reports: Vec::new(),
        })
    }

    /// With no room for events, the call returns at once and a failed change is its error.
    fn change(&self, fd: RawFd, filter: Interest, action: EvFlags) -> nix::Result<()> {
        match self
            .queue
            .kevent(&[kevent(fd, filter, action)], &mut [], None)
        {
            // Changes are applied before a signal can interrupt the call.
            Ok(_) | Err(Errno::EINTR) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl Kernel for System {
    fn add(&mut self, fd: RawFd, filter: Interest) -> nix::Result<()> {
        self.change(fd, filter, EvFlags::EV_ADD)
    }

    fn delete(&mut self, fd: RawFd, filter: Interest) -> nix::Result<()> {
        self.change(fd, filter, EvFlags::EV_DELETE)
    }

    fn wait(
        &mut self,
        events: &mut Events,
        room: usize,
        limit: Option<Duration>,
    ) -> nix::Result<()> {
        self.reports
            .resize(room, kevent(0, Interest::READABLE, EvFlags::empty()));
        let limit = limit.map(|limit| *TimeSpec::from(limit).as_ref());
        let count = self.queue.kevent(&[], &mut self.reports, limit)?;
        // EV_EOF needs no care: each filter reports its own, and data may still be unread.
        for report in &self.reports[..count] {
            let readable = report.filter() == Ok(EventFilter::EVFILT_READ);
            events.push(
                report.ident() as RawFd,
                Interest::from_directions(readable, !readable),
            );
        }
        Ok(())
    }

    fn is_regular_file(&self, fd: RawFd) -> nix::Result<bool> {
        if fd < 0 {
            return Err(Errno::EBADF);
        }
        #[allow(unsafe_code)]
        // SAFETY: `fd` is not -1, and the loop keeps it open for the length of this call.
        let source = unsafe { BorrowedFd::borrow_raw(fd) };
        Ok(fstat(source)?.st_mode & libc::S_IFMT == libc::S_IFREG)
    }

    fn queue(&self) -> Option<BorrowedFd<'_>> {
        Some(self.queue.as_fd())
    }
}

fn kevent(fd: RawFd, direction: Interest, action: EvFlags) -> KEvent {
    let filter = if direction.is_readable() {
        EventFilter::EVFILT_READ
    } else {
        EventFilter::EVFILT_WRITE
    };
    KEvent::new(fd as usize, filter, action, FilterFlag::empty(), 0, 0)
}
