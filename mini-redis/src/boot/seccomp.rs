//! Finding out whether io_uring is safe to try. A seccomp filter may kill the process that does.

use std::io::{self, Read, Write};

use ae::BackendKind;
use ae::net::Connections;
use nix::sys::{prctl, wait};
use nix::unistd::{self, ForkResult};

/// Has a child process try it, if there is a filter. Call it before any thread starts.
#[allow(unsafe_code)]
pub fn kills_for_io_uring() -> io::Result<bool> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if status.contains("\nSeccomp:\t0\n") {
        return Ok(false);
    }
    let (mut news, mut reporter) = io::pipe()?;
    // SAFETY: the process has one thread, so the child inherits no lock that is held.
    if let ForkResult::Parent { child } = unsafe { unistd::fork() }? {
        drop(reporter);
        let has_survived = news.read_exact(&mut [0]).is_ok();
        // This fails if SIGCHLD is ignored, and then no zombie is left anyway.
        let _ = wait::waitpid(child, None);
        return Ok(!has_survived);
    }
    // Errors do not matter here: the server meets them again, and reports them.
    let _ = prctl::set_dumpable(false);
    let _ = Connections::<()>::default().set_batching(true);
    let _ = BackendKind::IoUring.open();
    let _ = reporter.write_all(b"+");
    // SAFETY: unlike `exit`, it runs none of the server's handlers and flushes none of its buffers.
    unsafe { libc::_exit(0) }
}
