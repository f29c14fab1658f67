//! POSIX `poll`.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::time::{Duration, Instant};

use libc::{c_short, pollfd};
use nix::errno::Errno;

use super::{Backend, BackendKind, Events, Timeout, ready_count};
use crate::Interest;

#[derive(Default)]
pub(super) struct Poll {
    /// Dense, because the kernel walks all of it in every wait.
    fds: Vec<pollfd>,
    positions: HashMap<RawFd, usize>,
}

impl Backend for Poll {
    fn name(&self) -> &'static str {
        BackendKind::Poll.name()
    }

    fn set_interest(&mut self, fd: RawFd, _: Interest, new: Interest) -> io::Result<()> {
        if new.is_empty() {
            if let Some(position) = self.positions.remove(&fd) {
                self.fds.swap_remove(position);
                if let Some(moved) = self.fds.get(position) {
                    self.positions.insert(moved.fd, position);
                }
            }
        } else if let Some(&position) = self.positions.get(&fd) {
            self.fds[position] = request(fd, new);
        } else {
            self.positions.insert(fd, self.fds.len());
            self.fds.push(request(fd, new));
        }
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        let count = poll(&mut self.fds, timeout)?;
        for entry in self.fds.iter().filter(|fd| fd.revents != 0).take(count) {
            events.push(entry.fd, readiness(entry.revents));
        }
        Ok(())
    }
}

/// Blocks until `source` is ready for `interest`, outside any loop.
///
/// Returns the directions that are ready, or the empty set once `timeout` has passed. Errors and
/// hang-ups count as readiness. A signal does not cut the wait short.
///
/// ```
/// use ae::Interest;
/// use std::time::Duration;
///
/// let (socket, _peer) = std::os::unix::net::UnixStream::pair()?;
/// let both = Interest::READABLE | Interest::WRITABLE;
/// assert_eq!(ae::wait(&socket, both, Duration::from_secs(1))?, Interest::WRITABLE);
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// [`InvalidInput`](io::ErrorKind::InvalidInput) if `interest` names no direction; otherwise the
/// kernel's error.
#[doc(alias = "aeWait")]
pub fn wait(source: &impl AsFd, interest: Interest, timeout: Duration) -> io::Result<Interest> {
    if !interest.intersects(Interest::BOTH) {
        let reason = "a wait needs READABLE or WRITABLE";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
    }
    // `poll` would pass over a simulated socket's fd, and sleep.
    if source.as_fd().as_raw_fd() < 0 {
        return Err(io::Error::from_raw_os_error(libc::EBADF));
    }
    let deadline = Instant::now().checked_add(timeout);
    let mut fds = [request(source.as_fd().as_raw_fd(), interest)];
    loop {
        let left = deadline.map_or(Timeout::NEVER, |at| Timeout::until(at, Instant::now()));
        if poll(&mut fds, left)? > 0 {
            return Ok(readiness(fds[0].revents) & interest);
        }
        if left == Timeout::ZERO {
            return Ok(Interest::empty());
        }
    }
}

fn request(fd: RawFd, interest: Interest) -> pollfd {
    pollfd {
        fd,
        events: poll_mask(interest),
        revents: 0,
    }
}

/// io_uring and event ports speak in `poll`'s bits too.
pub(super) fn poll_mask(interest: Interest) -> c_short {
    let bit = |wanted, bit| if wanted { bit } else { 0 };
    bit(interest.is_readable(), libc::POLLIN) | bit(interest.is_writable(), libc::POLLOUT)
}

pub(super) fn readiness(mask: c_short) -> Interest {
    let broken = libc::POLLERR | libc::POLLHUP | libc::POLLNVAL;
    let has = |direction| mask & (direction | broken) != 0;
    Interest::from_directions(has(libc::POLLIN), has(libc::POLLOUT))
}

#[cfg(any(target_os = "linux", target_os = "freebsd"))]
#[allow(unsafe_code)]
fn poll(fds: &mut [pollfd], timeout: Timeout) -> io::Result<usize> {
    use std::ptr;

    let limit = timeout.duration().map(nix::sys::time::TimeSpec::from);
    let limit = limit.as_ref().map_or(ptr::null(), |limit| limit.as_ref());
    // SAFETY: the pointer and length describe `fds`, and `limit` is null or outlives the call.
    let count = unsafe { libc::ppoll(fds.as_mut_ptr(), fds.len() as _, limit, ptr::null()) };
    Ok(ready_count(Errno::result(count))? as usize)
}

/// Without `ppoll`, timeouts are whole milliseconds.
#[cfg(not(any(target_os = "linux", target_os = "freebsd")))]
#[allow(unsafe_code)]
fn poll(fds: &mut [pollfd], timeout: Timeout) -> io::Result<usize> {
    let round_up = |limit: Duration| limit.as_nanos().div_ceil(1_000_000) as libc::c_int;
    let limit = timeout.duration().map_or(-1, round_up);
    // SAFETY: the pointer and length describe `fds`.
    let count = unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as _, limit) };
    Ok(ready_count(Errno::result(count))? as usize)
}
