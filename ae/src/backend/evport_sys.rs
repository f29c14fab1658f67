//! The system calls of the event-port backend.

#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;
use std::{io, ptr};

use libc::{PORT_SOURCE_FD, port_event};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::time::TimeSpec;

use super::evport::Kernel;
use super::poll::{poll_mask, readiness};
use crate::Interest;

pub(super) struct System(OwnedFd);

impl System {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes no arguments, and nobody else owns the fd that it returns.
        let port = unsafe { OwnedFd::from_raw_fd(Errno::result(libc::port_create())?) };
        fcntl(&port, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        Ok(Self(port))
    }
}

impl Kernel for System {
    type Event = port_event;

    // SAFETY: the struct holds only integers and a raw pointer, for which zero is valid.
    const BLANK: port_event = unsafe { std::mem::zeroed() };

    fn associate(&mut self, fd: RawFd, interest: Interest) -> nix::Result<()> {
        let (port, mask) = (self.0.as_raw_fd(), poll_mask(interest).into());
        // SAFETY: the kernel hands the last argument back, and never follows it.
        let result =
            unsafe { libc::port_associate(port, PORT_SOURCE_FD, fd as _, mask, ptr::null_mut()) };
        Errno::result(result).map(drop)
    }

    fn dissociate(&mut self, fd: RawFd) -> nix::Result<()> {
        // SAFETY: the call takes no pointers.
        let result = unsafe { libc::port_dissociate(self.0.as_raw_fd(), PORT_SOURCE_FD, fd as _) };
        Errno::result(result).map(drop)
    }

    fn get(
        &mut self,
        list: &mut [port_event],
        count: &mut u32,
        limit: Option<Duration>,
    ) -> nix::Result<()> {
        let mut limit = limit.map(|limit| *TimeSpec::from(limit).as_ref());
        let limit = limit.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
        let (port, room) = (self.0.as_raw_fd(), list.len() as _);
        // SAFETY: the pointer and `room` describe `list`, and `limit` is null or outlives the call.
        let result = unsafe { libc::port_getn(port, list.as_mut_ptr(), room, count, limit) };
        Errno::result(result).map(drop)
    }

    fn decode(event: &port_event) -> Option<(RawFd, Interest)> {
        let is_fd = i32::from(event.portev_source) == PORT_SOURCE_FD;
        is_fd.then(|| {
            (
                event.portev_object as RawFd,
                readiness(event.portev_events as _),
            )
        })
    }
}
