//! Other people's programs, found on the PATH. A missing one fails the test.

use std::fs;
use std::io::{Seek, Write};
use std::process::{Child, Command};

use tempfile::NamedTempFile;

use crate::support::{Server, wait_until};

pub fn redis(flags: &[&str]) -> Server {
    Server::launch(&["redis-server"], flags)
}

/// Runs redis-cli or the like against `server`, expects success, and returns all that it printed.
#[track_caller]
pub fn run_tool(program: &str, server: &Server, args: &[&str], input: &[u8]) -> String {
    let (mut stdin, output) = (tempfile::tempfile().unwrap(), NamedTempFile::new().unwrap());
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    let mut process = Command::new(program)
        .args(["-h", "127.0.0.1", "-p", &server.port.to_string()])
        .args(args)
        .current_dir(server.folder())
        .stdin(stdin)
        .stdout(output.as_file().try_clone().unwrap())
        .stderr(output.as_file().try_clone().unwrap())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    wait_until(&format!("{program} exits"), || {
        process.try_wait().unwrap().is_some()
    });
    let printed = String::from_utf8_lossy(&fs::read(output).unwrap()).into_owned();
    assert!(process.wait().unwrap().success(), "{program}: {printed}");
    printed
}

/// A program that runs until it is dropped.
pub struct Running {
    process: Child,
    output: NamedTempFile,
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let process = command
            .stdout(output.as_file().try_clone().unwrap())
            .stderr(output.as_file().try_clone().unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self { process, output }
    }

    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
