//! A child process, which saves the data as it was at the fork while the server carries on.
//!
//! Only the forking thread exists in the child, so a lock that another thread held stays locked
//! there for ever. The child therefore leaves mimalloc, never logs, and reports by its exit status.
//! Not all code is safe to run there, so callers say what to save and pass no code of their own.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::panic::{self, AssertUnwindSafe};

use nix::sys::signal::{self, SigHandler, Signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{self, ForkResult, Pid};

use super::Draft;
use super::rdb::Snapshot;
use crate::allocator;

/// The exit status for a failure that has no error number. The others are that number.
const UNEXPLAINED: i32 = 255;

/// Where a child writes.
pub enum Target {
    /// It is synced to disk.
    Draft(Draft),
    /// A file that need not outlast a crash, or a socket.
    Stream(File),
}

/// Dropping it kills the process.
pub struct Child {
    pid: Pid,
    has_ended: bool,
}

impl Child {
    /// Writes `snapshot` in a new process.
    pub fn save(snapshot: &Snapshot<'_>, target: &Target) -> io::Result<Self> {
        let server = unistd::getpid();
        let write = |output: &mut dyn Write| snapshot.write_to(Tethered { output, server });
        let (kept, job): (_, &dyn Fn() -> _) = match target {
            Target::Draft(draft) => (draft.file(), &|| draft.fill(write)),
            Target::Stream(file) => (file, &move || write(&mut &*file)),
        };
        // SAFETY: the job reads the keyspace, which is plain data that no other thread changes, and
        // writes to the kept file. It uses no other descriptor, and does not log. A module's callbacks
        // are trusted to do the same.
        unsafe { Self::spawn(kept.as_fd(), job) }
    }

    /// Runs `job` in a new process.
    ///
    /// # Safety
    /// The child closes every descriptor but `kept` and the standard three, so `job` must neither
    /// use nor drop the owner of any other. The other threads vanish at the fork, so it must take
    /// no lock that they take, and read nothing that they may have been changing. It may allocate.
    unsafe fn spawn(
        kept: BorrowedFd<'_>,
        job: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<Self> {
        let server = unistd::getpid();
        // Whoever started the server may have left it ignored, and then no exit status is kept.
        // SAFETY: the default action runs no code of ours.
        unsafe { signal::signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        // SAFETY: the child runs only `job`, which the caller vouches for, and never returns into
        // the server's code.
        if let ForkResult::Parent { child: pid } = unsafe { unistd::fork() }? {
            let has_ended = false;
            return Ok(Self { pid, has_ended });
        }
        allocator::use_system_allocator();
        // SAFETY: `job` leaves the owners of the closed descriptors alone, and `_exit` drops nothing.
        unsafe { close_fds::close_open_fds(3, &[kept.as_raw_fd()]) };
        let run = AssertUnwindSafe(|| die_with(server).and_then(|()| job()));
        let status = match panic::catch_unwind(run) {
            Ok(Ok(())) => 0,
            Ok(Err(error)) => error.raw_os_error().unwrap_or(UNEXPLAINED),
            Err(_) => UNEXPLAINED,
        };
        // SAFETY: unlike `exit`, it runs none of the server's handlers and flushes none of its buffers.
        unsafe { libc::_exit(status) }
    }

    pub fn id(&self) -> i32 {
        self.pid.as_raw()
    }

    /// The job's result, once the process has ended.
    pub fn try_wait(&mut self) -> Option<io::Result<()>> {
        let result = match waitpid(self.pid, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(_, 0)) => Ok(()),
            Ok(WaitStatus::Exited(_, UNEXPLAINED)) => Err(io::Error::other("the child failed")),
            Ok(WaitStatus::Exited(_, number)) => Err(io::Error::from_raw_os_error(number)),
            Ok(WaitStatus::Signaled(_, signal, _)) => {
                Err(io::Error::other(format!("the child was ended by {signal}")))
            }
            Ok(_) => return None,
            Err(error) => Err(error.into()),
        };
        self.has_ended = true;
        Some(result)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.has_ended && signal::kill(self.pid, Signal::SIGKILL).is_ok() {
            while waitpid(self.pid, None) == Err(nix::Error::EINTR) {}
        }
    }
}

/// Makes the calling child end when the server does, or when it is told to.
fn die_with(server: Pid) -> io::Result<()> {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        // SAFETY: the default action runs no code of ours.
        unsafe { signal::signal(signal, SigHandler::SigDfl) }?;
    }
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    check_parent(server)
}

fn check_parent(server: Pid) -> io::Result<()> {
    if unistd::getppid() != server {
        return Err(io::Error::other("the server has gone"));
    }
    Ok(())
}

/// A child's output, which fails once the server has gone. Only Linux would kill the child then.
struct Tethered<W> {
    output: W,
    server: Pid,
}

impl<W: Write> Write for Tethered<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check_parent(self.server)?;
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
