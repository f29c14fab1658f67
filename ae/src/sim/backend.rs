//! The backend under a simulated host's loop. It never sleeps: the simulation does that for it.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::mem;
use std::os::fd::RawFd;
use std::time::Instant;

use super::socket::{Kernel, fd_of};
use super::tcp::os_error;
use crate::backend::{Events, Timeout};
use crate::fd_map::FIRST_SIMULATED_FD;
use crate::{Backend, BackendKind, Interest};

pub(super) struct HostBackend {
    kernel: Kernel,
    /// For the fds that are not simulated, such as a channel's.
    real: RefCell<Box<dyn Backend>>,
    real_fds: usize,
}

impl HostBackend {
    pub fn new(kernel: Kernel) -> io::Result<Self> {
        Ok(Self {
            kernel,
            // `poll` has no fd of its own, so a simulation can have thousands of hosts.
            real: RefCell::new(BackendKind::Poll.open()?),
            real_fds: 0,
        })
    }

    fn poll_real(&self, events: &mut Events) -> io::Result<()> {
        if self.real_fds == 0 {
            return Ok(());
        }
        self.real.borrow_mut().poll(events, Timeout::ZERO)
    }
}

impl Backend for HostBackend {
    fn name(&self) -> &'static str {
        "simulated"
    }

    fn set_interest(&mut self, fd: RawFd, old: Interest, new: Interest) -> io::Result<()> {
        if fd > FIRST_SIMULATED_FD {
            self.real.get_mut().set_interest(fd, old, new)?;
            self.real_fds += usize::from(old.is_empty());
            self.real_fds -= usize::from(new.is_empty());
            let hosts = &mut self.kernel.world.lock().with_real_fds;
            match self.real_fds {
                0 => hosts.remove(&self.kernel.host),
                _ => hosts.insert(self.kernel.host),
            };
            return Ok(());
        }
        let (host, socket) = (self.kernel.host, FIRST_SIMULATED_FD.abs_diff(fd) as usize);
        let mut world = self.kernel.lock()?;
        match world.machines[host].sockets.get_mut(socket) {
            Some(open) => open.watched = new,
            None => return os_error(libc::EBADF),
        }
        world.stir(host, socket);
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        self.poll_real(events)?;
        let (host, mut world) = (self.kernel.host, self.kernel.lock()?);
        let mut ready = Vec::new();
        let mut stirred = mem::take(&mut world.machines[host].stirred);
        stirred.retain(|&socket| {
            let directions = world.readiness(host, socket);
            ready.extend((!directions.is_empty()).then_some((fd_of(socket), directions)));
            !directions.is_empty()
        });
        world.machines[host].stirred = stirred;
        world.chance.shuffle(&mut ready);
        events.extend(ready);
        if events.is_empty() && timeout != Timeout::ZERO {
            let reason = "a nested iteration cannot sleep on a simulated host; give it DONT_WAIT";
            return Err(io::Error::new(ErrorKind::Deadlock, reason));
        }
        Ok(())
    }

    fn now(&self) -> Instant {
        let world = self.kernel.world.lock();
        world.origin + world.now
    }

    fn has_ready(&self) -> bool {
        let mut real = Events::default();
        // The poll that follows will report the error.
        if self.poll_real(&mut real).is_err() || !real.is_empty() {
            return true;
        }
        let (host, world) = (self.kernel.host, self.kernel.world.lock());
        let mut stirred = world.machines[host].stirred.iter();
        stirred.any(|&socket| !world.readiness(host, socket).is_empty())
    }

    fn is_simulated(&self) -> bool {
        true
    }
}
