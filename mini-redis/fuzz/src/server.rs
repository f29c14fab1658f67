//! A server in this process, with its files in a temporary folder.

use std::cell::{RefCell, RefMut};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mini_redis::boot::Embedded;
use mini_redis::config::{Config, Fsync};
use tempfile::TempDir;

use crate::{Client, Dataset};

pub const LOG: &str = "appendonly.aof.1.incr.aof";
pub const MANIFEST: &str = "appendonly.aof.manifest";
pub const LIST_OF_LOG: &[u8] = b"file appendonly.aof.1.incr.aof seq 1 type i\n";

pub struct Server(Rc<RefCell<Embedded>>);

/// Settings whose packing thresholds are tiny, small or the defaults.
pub fn config(thresholds: u8) -> Config {
    let mut config = Config {
        proto_max_bulk_len: 1 << 20,
        script_memory_limit: 16 << 20,
        save: Vec::new(),
        appendfsync: Fsync::Never,
        ..Config::default()
    };
    if let Some(&(entries, bytes)) = [(3, 8), (20, 400)].get(usize::from(thresholds % 3)) {
        config.hash_max_listpack_entries = entries;
        config.set_max_listpack_entries = entries;
        config.set_max_intset_entries = entries + 2;
        config.zset_max_listpack_entries = entries;
        config.stream_node_max_entries = entries;
        config.list_max_listpack_size = entries as i64;
        config.hash_max_listpack_value = bytes;
        config.set_max_listpack_value = bytes;
        config.zset_max_listpack_value = bytes;
    }
    config
}

/// A folder with an append-only file.
pub struct Folder(TempDir);

impl Folder {
    /// The log may be, or start with, a snapshot.
    pub fn with_log(log: &[u8]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::create_dir(folder.file("")).unwrap();
        fs::write(folder.file(MANIFEST), LIST_OF_LOG).unwrap();
        fs::write(folder.file(LOG), log).unwrap();
        folder
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("log").join(name)
    }

    pub fn log(&self) -> Vec<u8> {
        fs::read(self.file(LOG)).unwrap()
    }

    pub fn snapshot(&self) -> PathBuf {
        self.0.path().join("dump.rdb")
    }

    pub fn start_without_log(&self, config: Config) -> anyhow::Result<Server> {
        Server::start(self.0.path(), config)
    }

    pub fn start(&self, config: Config) -> anyhow::Result<Server> {
        let config = Config {
            appendonly: true,
            // A whole path, since the server does not enter `dir`.
            appenddirname: self.file("").display().to_string(),
            ..config
        };
        Server::start(self.0.path(), config)
    }
}

impl Server {
    pub fn start(folder: &Path, config: Config) -> anyhow::Result<Self> {
        // What the server draws at random then follows from the input.
        fastrand::seed(0);
        let dir = folder.into();
        let server = Embedded::start(Config { dir, ..config })?;
        Ok(Self(Rc::new(server.into())))
    }

    pub fn client(&self) -> Client {
        Client::connect(&self.0)
    }

    pub fn inner(&self) -> RefMut<'_, Embedded> {
        self.0.borrow_mut()
    }

    /// Lets all that is under way finish, and reads the data, expired keys included.
    pub fn data(&self) -> Dataset {
        // A command that one pause held back may start the next.
        loop {
            while self.inner().turn().unwrap() {}
            if !self.inner().end_pause() {
                break;
            }
        }
        self.inner().set_expiry(false);
        let data = Dataset::read(&mut self.client());
        self.inner().set_expiry(true);
        data
    }

    /// Its snapshot, and its log if that is given, must each load as the data that it holds.
    pub fn check_round_trips(&self, log: Option<&Folder>) {
        self.check_snapshot();
        if let Some(folder) = log {
            self.check_log(folder);
        }
    }

    pub fn check_snapshot(&self) {
        let data = self.data();
        check_loads_as(&data, "snapshot", &self.inner().snapshot());
    }

    pub fn check_log(&self, folder: &Folder) {
        let data = self.data();
        check_loads_as(&data, "log", &folder.log());
    }
}

fn check_loads_as(data: &Dataset, what: &str, file: &[u8]) {
    let folder = Folder::with_log(file);
    let loaded = folder.start(config(0));
    let loaded = loaded.unwrap_or_else(|error| panic!("its own {what}: {error:#}"));
    if let Some(difference) = data.difference(&loaded.data()) {
        panic!("its {what} loads as other data: {difference}");
    }
}
