//! A folder for data, which outlives the servers that use it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Server, failure_to_start, free_port};

pub struct Disk(TempDir);

impl Disk {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn copy_of(folder: &Path) -> Self {
        let disk = Self::empty();
        for (name, bytes) in files_in(folder) {
            disk.write(&name, bytes);
        }
        disk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `flags` are separated by spaces.
    pub fn start(&self, flags: &str) -> Server {
        Server::start(&self.flags(flags))
    }

    pub fn launch(&self, command: &[&str], flags: &str) -> Server {
        Server::launch(command, &self.flags(flags))
    }

    pub fn flags<'a>(&'a self, flags: &'a str) -> Vec<&'a str> {
        let dir = ["--dir", self.0.path().to_str().unwrap()];
        dir.into_iter().chain(flags.split_whitespace()).collect()
    }

    /// The error with which mini-redis refuses to start, having changed no file.
    #[track_caller]
    pub fn refusal(&self, flags: &str) -> String {
        let (before, port) = (self.files(), free_port().to_string());
        let args = [
            self.flags(flags),
            vec!["--port", &port, "--bind", "127.0.0.1"],
        ]
        .concat();
        let error = failure_to_start(self.0.path(), &args);
        assert!(self.files() == before, "files changed before: {error}");
        error
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The contents of every file, by its path in the folder.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files_in(self.0.path())
    }

    pub fn names(&self) -> Vec<String> {
        self.files().into_keys().collect()
    }
}

fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let inside = files_in(&entry.path()).into_iter();
            files.extend(inside.map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}
