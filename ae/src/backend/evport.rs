//! The event ports of illumos and Solaris.
//!
//! This is the logic alone, so that the tests can run it anywhere on a model of the kernel. The
//! system calls are in `evport_sys.rs`.

use std::collections::HashMap;
use std::io;
use std::os::fd::RawFd;
use std::time::Duration;

use nix::errno::Errno;

use crate::Interest;
use crate::backend::{Backend, Events, Timeout};

/// The most events taken in one wait. The others stay queued, and come first in the next.
const BATCH: usize = 1024;

pub(crate) trait Kernel {
    type Event: Copy;
    /// An event with no source.
    const BLANK: Self::Event;

    fn associate(&mut self, fd: RawFd, interest: Interest) -> nix::Result<()>;
    fn dissociate(&mut self, fd: RawFd) -> nix::Result<()>;
    /// `port_getn`: waits for `count` events, and sets `count` to the number that it stored.
    fn get(
        &mut self,
        list: &mut [Self::Event],
        count: &mut u32,
        limit: Option<Duration>,
    ) -> nix::Result<()>;
    /// `None` unless the event's source is an fd.
    fn decode(event: &Self::Event) -> Option<(RawFd, Interest)>;
}

pub(crate) struct EventPort<K: Kernel> {
    kernel: K,
    list: Vec<K::Event>,
    associated: HashMap<RawFd, Interest>,
    /// Watched, but dissociated by the retrieval of an event.
    fired: Vec<(RawFd, Interest)>,
}

impl<K: Kernel> EventPort<K> {
    pub fn new(kernel: K) -> Self {
        Self {
            kernel,
            list: vec![K::BLANK; BATCH],
            associated: HashMap::new(),
            fired: Vec::new(),
        }
    }

    /// Done before the wait and not after it, or the kernel would queue events for what the
    /// callbacks are about to drain.
    fn associate_fired(&mut self) -> nix::Result<()> {
        for (done, &(fd, interest)) in self.fired.iter().enumerate() {
            if let Err(error) = self.kernel.associate(fd, interest) {
                self.fired.drain(..done);
                return Err(error);
            }
            self.associated.insert(fd, interest);
        }
        self.fired.clear();
        Ok(())
    }
}

impl<K: Kernel> Backend for EventPort<K> {
    fn name(&self) -> &'static str {
        "evport"
    }

    fn set_interest(&mut self, fd: RawFd, _: Interest, new: Interest) -> io::Result<()> {
        if let Some(index) = self.fired.iter().position(|&(fired, _)| fired == fd) {
            if new.is_empty() {
                self.fired.remove(index);
            } else {
                self.fired[index].1 = new;
            }
        } else if new.is_empty() {
            self.associated.remove(&fd);
            match self.kernel.dissociate(fd) {
                Ok(()) | Err(Errno::ENOENT) => {}
                Err(error) => return Err(error.into()),
            }
        } else {
            self.kernel.associate(fd, new)?;
            self.associated.insert(fd, new);
        }
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        self.associate_fired()?;
        // An interrupted call may leave `count` at one and store nothing.
        let mut count = 1;
        self.list[0] = K::BLANK;
        match self
            .kernel
            .get(&mut self.list, &mut count, timeout.duration())
        {
            // A timeout can come with events.
            Ok(()) | Err(Errno::ETIME | Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        for (fd, ready) in self.list[..count as usize].iter().filter_map(K::decode) {
            if let Some(interest) = self.associated.remove(&fd) {
                self.fired.push((fd, interest));
                events.push(fd, ready);
            }
        }
        Ok(())
    }
}
