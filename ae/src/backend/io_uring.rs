//! Linux's io_uring, used for readiness alone.
//!
//! Multishot polls are edge-triggered, so each fd gets a one-shot poll, armed again before the next
//! wait. All arming and the wait share one system call.

use std::io;
use std::os::fd::RawFd;
use std::time::Instant;

use io_uring::types::{Fd, SubmitArgs, Timespec};
use io_uring::{EnterFlags, cqueue, opcode, squeue};

use super::poll::{poll_mask, readiness};
use super::{Backend, BackendKind, Events, Timeout};
use crate::Interest;

/// Neither size limits the number of fds: a full queue costs one more system call.
const SUBMISSIONS: u32 = 256;
const COMPLETIONS: u32 = 4096;
const CANCEL_TOKEN: u64 = u64::MAX;

pub(super) struct IoUring {
    ring: io_uring::IoUring,
    /// Indexed by fd.
    watches: Vec<Watch>,
    /// The fds that may need a new poll.
    to_arm: Vec<RawFd>,
}

#[derive(Clone, Copy, Default)]
struct Watch {
    interest: Interest,
    /// Tells the completions of the current poll from those of cancelled ones.
    generation: u32,
    armed: bool,
    in_to_arm: bool,
    /// The kernel reports a peer's half-close unasked, so a one-shot poll for a full socket's
    /// writability would complete at once, every time. A multishot poll waits for a change.
    multishot: bool,
}

impl Watch {
    fn token(&self, fd: RawFd) -> u64 {
        u64::from(self.generation) << 32 | fd as u64
    }
}

impl IoUring {
    pub fn new() -> io::Result<Self> {
        let ring = io_uring::IoUring::builder()
            .dontfork()
            .setup_cqsize(COMPLETIONS)
            .setup_submit_all()
            // Completions wait for our next call instead of interrupting callbacks.
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_taskrun_flag()
            .build(SUBMISSIONS)
            .map_err(refusal)?;
        Ok(Self {
            ring,
            watches: Vec::new(),
            to_arm: Vec::new(),
        })
    }

    fn arm_later(&mut self, fd: RawFd) {
        if !std::mem::replace(&mut self.watches[fd as usize].in_to_arm, true) {
            self.to_arm.push(fd);
        }
    }

    fn arm_all(&mut self) -> io::Result<()> {
        for index in 0..self.to_arm.len() {
            let fd = self.to_arm[index];
            let watch = self.watches[fd as usize];
            if !watch.armed && !watch.interest.is_empty() {
                let poll = opcode::PollAdd::new(Fd(fd), poll_mask(watch.interest) as u32);
                self.push(
                    &poll
                        .multi(watch.multishot)
                        .build()
                        .user_data(watch.token(fd)),
                )?;
                self.watches[fd as usize].armed = true;
            }
            self.watches[fd as usize].in_to_arm = false;
        }
        self.to_arm.clear();
        Ok(())
    }

    fn disarm(&mut self, fd: RawFd) -> io::Result<()> {
        let watch = self.watches[fd as usize];
        if watch.armed {
            // Not POLL_REMOVE, which can answer EALREADY and leave the poll armed.
            let cancel = opcode::AsyncCancel::new(watch.token(fd)).build();
            self.push(&cancel.user_data(CANCEL_TOKEN))?;
        }
        let generation = watch.generation.wrapping_add(1);
        let (armed, multishot) = (false, false);
        self.watches[fd as usize] = Watch {
            generation,
            armed,
            multishot,
            ..watch
        };
        Ok(())
    }

    #[allow(unsafe_code)]
    fn push(&mut self, entry: &squeue::Entry) -> io::Result<()> {
        // SAFETY: polls and cancellations, the only entries made here, point to no memory.
        while unsafe { self.ring.submission().push(entry) }.is_err() {
            self.enter(Timeout::ZERO)?;
        }
        Ok(())
    }

    /// Submits what is queued, and waits for one completion. `false` means that a signal came.
    fn enter(&mut self, timeout: Timeout) -> io::Result<bool> {
        let limit = timeout.duration().map(Timespec::from);
        let arguments = SubmitArgs::new();
        let arguments = limit
            .as_ref()
            .map_or(arguments, |at| SubmitArgs::new().timespec(at));
        // Without the flag, an idle loop shows as waiting for a disk.
        let mut flags = EnterFlags::empty();
        flags.set(
            EnterFlags::NO_IOWAIT,
            self.ring.params().is_feature_no_iowait(),
        );
        let wanted = usize::from(timeout != Timeout::ZERO);
        match self
            .ring
            .submitter()
            .submit_with_args_and_flags(wanted, &arguments, flags)
        {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(false),
            Err(error) if error.raw_os_error() != Some(libc::ETIME) => Err(error),
            _ => Ok(true),
        }
    }

    /// An armed poll keeps its socket open, until its cancellation has run to the end.
    fn finish_cancellations(&mut self) -> io::Result<()> {
        if !self.ring.submission().is_empty() {
            self.enter(Timeout::ZERO)?;
            // What is ready meanwhile is armed again, and so reported by the next poll.
            self.reap(&mut |_, _| {})?;
        }
        Ok(())
    }

    fn reap(&mut self, report: &mut impl FnMut(RawFd, Interest)) -> io::Result<()> {
        self.drain(report)?;
        // The kernel holds back what did not fit the queue, or its budget for one call.
        while self.ring.submission().taskrun() || self.ring.submission().cq_overflow() {
            self.enter(Timeout::ZERO)?;
            // A wake-up from another thread can leave the flag set with no work behind it.
            if self.drain(report)? == 0 {
                break;
            }
        }
        Ok(())
    }

    fn drain(&mut self, report: &mut impl FnMut(RawFd, Interest)) -> io::Result<usize> {
        let mut count = 0;
        while let Some(completion) = self.next_completion() {
            self.complete(&completion, report)?;
            count += 1;
        }
        Ok(count)
    }

    fn next_completion(&mut self) -> Option<cqueue::Entry> {
        self.ring.completion().next()
    }

    fn complete(
        &mut self,
        completion: &cqueue::Entry,
        report: &mut impl FnMut(RawFd, Interest),
    ) -> io::Result<()> {
        let fd = completion.user_data() as RawFd;
        let watch = self.watches.get_mut(fd as usize);
        let Some(watch) = watch.filter(|watch| watch.token(fd) == completion.user_data()) else {
            return Ok(());
        };
        watch.armed = cqueue::more(completion.flags());
        let ready = match completion.result() {
            ..0 => Interest::BOTH,
            mask => readiness(mask as libc::c_short),
        };
        if ready.intersects(watch.interest) {
            report(fd, ready);
            self.disarm(fd)?;
        } else {
            watch.multishot = true;
        }
        self.arm_later(fd);
        Ok(())
    }
}

impl Backend for IoUring {
    fn name(&self) -> &'static str {
        BackendKind::IoUring.name()
    }

    fn set_interest(&mut self, fd: RawFd, _: Interest, new: Interest) -> io::Result<()> {
        let index = usize::try_from(fd).map_err(|_| nix::errno::Errno::EBADF)?;
        if index >= self.watches.len() {
            self.watches.resize(index + 1, Watch::default());
        }
        self.disarm(fd)?;
        self.watches[index].interest = new;
        if new.is_empty() {
            return self.finish_cancellations();
        }
        self.arm_later(fd);
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, mut timeout: Timeout) -> io::Result<()> {
        // Cancellations complete too, and must not end the sleep.
        loop {
            self.arm_all()?;
            let interrupted = !self.enter(timeout)?;
            self.reap(&mut |fd, ready| events.push(fd, ready))?;
            if let Some(deadline) = timeout.deadline().filter(|_| events.is_empty()) {
                timeout = Timeout::until(deadline, Instant::now());
            }
            if interrupted || !events.is_empty() || timeout == Timeout::ZERO {
                return Ok(());
            }
        }
    }
}

/// The kernel tears a ring down in the background, and the sockets would stay open until then.
impl Drop for IoUring {
    fn drop(&mut self) {
        let disarmed = (0..self.watches.len()).try_for_each(|fd| self.disarm(fd as RawFd));
        let _ = disarmed.and_then(|()| self.finish_cancellations());
    }
}

pub(crate) fn refusal(error: io::Error) -> io::Error {
    let reason = match error.raw_os_error() {
        Some(libc::EPERM) => "is forbidden by a seccomp profile or by kernel.io_uring_disabled",
        Some(libc::ENOSYS) => "is not in this kernel, or a seccomp profile hides it",
        Some(libc::EINVAL) => "needs Linux 6.1 or later",
        _ => return error,
    };
    io::Error::new(
        io::ErrorKind::Unsupported,
        format!("io_uring {reason}: {error}"),
    )
}
