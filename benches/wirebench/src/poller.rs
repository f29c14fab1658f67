//! Plain level-triggered epoll, so that no change to ae moves the yardstick.

use std::io;
use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

pub struct Poller {
    epoll: Epoll,
    events: Vec<EpollEvent>,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            epoll: Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?,
            events: vec![EpollEvent::empty(); 1024],
        })
    }

    pub fn watch(&self, source: impl AsFd, token: usize) -> io::Result<()> {
        let event = EpollEvent::new(EpollFlags::EPOLLIN, token as u64);
        Ok(self.epoll.add(source, event)?)
    }

    /// The tokens that are readable; none after a timeout or a signal.
    pub fn wait(&mut self, timeout_ms: u16) -> io::Result<impl Iterator<Item = usize>> {
        let timeout = EpollTimeout::from(timeout_ms);
        let ready = match self.epoll.wait(&mut self.events, timeout) {
            Err(Errno::EINTR) => 0,
            other => other?,
        };
        Ok(self.events[..ready]
            .iter()
            .map(|event| event.data() as usize))
    }
}
