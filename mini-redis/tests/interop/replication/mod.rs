//! Replication with Redis and Valkey at the other end, and the programs that scale Redis out.

mod peers;
mod proxy;
mod sentinel;

use std::fs;
use std::process::{Child, Command};
use std::thread;

use tempfile::NamedTempFile;

use crate::support::wait_until;

/// The block of docs/mini-redis/replication.md that starts with this line.
fn documented(first_line: &str) -> String {
    let page = include_str!("../../../../docs/mini-redis/replication.md");
    let block = &page[page.find(first_line).unwrap()..];
    block.split_once("```").unwrap().0.into()
}

/// A program that is killed when the test ends. If the test fails, its output is shown.
struct Process(Child, NamedTempFile);

impl Process {
    fn start(program: &str, args: &[&str]) -> Self {
        let output = NamedTempFile::new().unwrap();
        let child = Command::new(program)
            .args(args)
            .stdout(output.as_file().try_clone().unwrap())
            .stderr(output.as_file().try_clone().unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        Self(child, output)
    }

    /// Expects success, and returns all that it printed.
    #[track_caller]
    fn finish(mut self) -> String {
        wait_until("the program exits", || self.0.try_wait().unwrap().is_some());
        assert!(self.0.wait().unwrap().success());
        fs::read_to_string(&self.1).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
        if thread::panicking() {
            eprintln!("{}", fs::read_to_string(&self.1).unwrap_or_default());
        }
    }
}
