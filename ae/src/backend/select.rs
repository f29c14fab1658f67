//! POSIX `select`.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::os::fd::RawFd;
use std::{io, mem, ptr};

use nix::errno::Errno;

use super::{Backend, BackendKind, Events, Timeout, ready_count};
use crate::Interest;

#[derive(Default)]
pub(super) struct Select {
    /// Every key is in `0..FD_SETSIZE`.
    watched: BTreeMap<RawFd, Interest>,
}

impl Backend for Select {
    fn name(&self) -> &'static str {
        BackendKind::Select.name()
    }

    fn fd_limit(&self) -> usize {
        libc::FD_SETSIZE
    }

    fn set_interest(&mut self, fd: RawFd, _: Interest, new: Interest) -> io::Result<()> {
        if fd as usize >= self.fd_limit() {
            let reason = format!("select cannot watch fd {fd}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        if new.is_empty() {
            self.watched.remove(&fd);
        } else {
            self.watched.insert(fd, new);
        }
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        // SAFETY: an fd_set is an array of integers, and all zeros is the empty set.
        let [mut reads, mut writes]: [libc::fd_set; 2] = unsafe { mem::zeroed() };
        for (&fd, interest) in &self.watched {
            for (wanted, set) in [
                (interest.is_readable(), &mut reads),
                (interest.is_writable(), &mut writes),
            ] {
                if wanted {
                    // SAFETY: `fd` is below FD_SETSIZE.
                    unsafe { libc::FD_SET(fd, set) };
                }
            }
        }
        let end = self.watched.last_key_value().map_or(0, |(fd, _)| fd + 1);
        let limit = timeout.duration().map(nix::sys::time::TimeSpec::from);
        let limit = limit.as_ref().map_or(ptr::null(), |limit| limit.as_ref());
        // SAFETY: both sets hold `end` bits, and `limit` is null or outlives the call.
        let count = unsafe {
            libc::pselect(
                end,
                &mut reads,
                &mut writes,
                ptr::null_mut(),
                limit,
                ptr::null(),
            )
        };
        if ready_count(Errno::result(count))? == 0 {
            return Ok(());
        }
        for &fd in self.watched.keys() {
            // SAFETY: `fd` is below FD_SETSIZE.
            let has = |set| unsafe { libc::FD_ISSET(fd, set) };
            let ready = Interest::from_directions(has(&reads), has(&writes));
            if !ready.is_empty() {
                events.push(fd, ready);
            }
        }
        Ok(())
    }
}
