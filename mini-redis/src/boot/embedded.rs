//! The server inside another program, which turns its loop by hand. It is for the fuzz targets.

use std::io;
use std::os::unix::net::UnixStream;

use ae::{EventLoop, Flags};

use crate::config::Config;
use crate::features::{acl, blocking, memory, pause, persistence};
use crate::formats::rdb;
use crate::hooks;
use crate::pipeline::{accept, sleep};
use crate::server::{Loop, Server};

/// It has no listeners, signals or cron, so it neither forks nor connects of its own accord.
pub struct Embedded {
    server: Server,
    el: Loop,
}

impl Embedded {
    /// Loads the data that `config` names.
    pub fn start(config: Config) -> anyhow::Result<Self> {
        let mut el = EventLoop::with_backend(config.backend.open()?);
        let mut server = Server::new(config)?;
        acl::load_users(&mut server)?;
        el.set_before_sleep(sleep::before);
        el.add_after_sleep(sleep::after);
        persistence::load(&mut el, &mut server)?;
        Ok(Self { server, el })
    }

    /// The client's end of a new connection.
    pub fn connect(&mut self) -> io::Result<UnixStream> {
        let (theirs, ours) = UnixStream::pair()?;
        accept::accept(&mut self.el, &mut self.server, ours.try_into()?)?;
        Ok(theirs)
    }

    /// One iteration that does not wait. Returns whether it found anything to do.
    pub fn turn(&mut self) -> io::Result<bool> {
        let hooks = Flags::CALL_BEFORE_SLEEP | Flags::CALL_AFTER_SLEEP;
        let flags = Flags::ALL_EVENTS | Flags::DONT_WAIT | hooks;
        Ok(self.el.process_events(&mut self.server, flags)? > 0)
    }

    /// Does cron's work on the keyspace.
    pub fn tend_keys(&mut self) {
        memory::expire_keys(&mut self.server);
        blocking::serve(&mut self.server, &mut self.el);
        self.server.keyspace.resize_some();
    }

    /// Evicts a key as if memory were full, if `maxmemory-policy` allows it.
    pub fn evict(&mut self) {
        let server = &mut self.server;
        let policy = server.config.maxmemory_policy;
        if let Some(policy) = policy.filter(|_| !server.keyspace.is_frozen()) {
            server
                .keyspace
                .evict(policy, server.config.maxmemory_samples);
            hooks::announce_changes(server);
        }
    }

    /// Returns whether there was one.
    pub fn end_pause(&mut self) -> bool {
        let was_paused = self.server.pause.is_on();
        pause::end(&mut self.server);
        was_paused
    }

    /// While it is off no deadline counts as past, so the data can be read at leisure.
    pub fn set_expiry(&mut self, is_on: bool) {
        self.server.keyspace.is_expiry_suspended = !is_on;
    }

    pub fn snapshot(&self) -> Vec<u8> {
        let (mut bytes, compresses) = (Vec::new(), self.server.config.rdbcompression);
        let libraries = self.server.scripting.functions().sources();
        rdb::Snapshot::new(&self.server.keyspace, libraries, compresses)
            .write_to(&mut bytes)
            .expect("a vector takes any bytes");
        bytes
    }
}
