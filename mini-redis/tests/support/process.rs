//! A server process, killed when the test ends.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{env, fs};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::{NamedTempFile, TempDir};

use super::{Client, wait_until};

pub const MINI_REDIS: &str = env!("CARGO_BIN_EXE_mini-redis");

pub struct Server {
    pub port: u16,
    process: Child,
    log: NamedTempFile,
    folder: TempDir,
}

/// A thread's folder in `/proc`.
pub struct Thread(PathBuf);

impl Thread {
    pub fn status(&self, field: &str) -> String {
        let status = fs::read_to_string(self.0.join("status")).unwrap();
        let value = (status.lines()).find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap().trim().to_owned()
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// Runs mini-redis in `folder` with arguments that must stop it, and returns its error message.
#[track_caller]
pub fn failure_to_start(folder: &Path, args: &[&str]) -> String {
    let errors = NamedTempFile::new().unwrap();
    let mut command = Command::new(MINI_REDIS);
    command.args(args).current_dir(folder).stdout(Stdio::null());
    let mut server = Server {
        port: 0,
        process: command.stderr(errors.reopen().unwrap()).spawn().unwrap(),
        log: errors,
        folder: TempDir::new().unwrap(),
    };
    assert_eq!(server.wait_for_exit().code(), Some(1), "{args:?}");
    server.log()
}

impl Server {
    /// mini-redis with snapshots off.
    pub fn start(flags: &[&str]) -> Self {
        Self::launch(&[MINI_REDIS], flags)
    }

    /// Any program that takes redis-server's flags, in a new folder. `command` is the program and
    /// whatever must come before the flags, such as a config file. `MINI_REDIS_TEST_FLAGS` gives
    /// mini-redis flags for a whole run, which `flags` override.
    pub fn launch(command: &[&str], flags: &[&str]) -> Self {
        loop {
            let mut server = Self::spawn(command, flags);
            let is_ready = |server: &Self| server.log().contains("Ready to accept connections");
            wait_until("the server is ready", || {
                server.has_exited() || is_ready(&server)
            });
            if is_ready(&server) {
                return server;
            }
            // Another test may have taken the port meanwhile.
            assert!(server.log().contains("in use"), "{}", server.log());
        }
    }

    /// Like [`Self::launch`], and does not wait until it is ready.
    pub fn spawn(command: &[&str], flags: &[&str]) -> Self {
        let (port, log, folder) = (
            free_port(),
            NamedTempFile::new().unwrap(),
            TempDir::new().unwrap(),
        );
        let shared = env::var("MINI_REDIS_TEST_FLAGS").ok();
        let shared = shared.filter(|_| command.contains(&MINI_REDIS));
        let process = Command::new(command[0])
            .args(&command[1..])
            .args([
                "--port",
                &port.to_string(),
                "--bind",
                "127.0.0.1",
                "--save",
                "",
            ])
            .args(shared.iter().flat_map(|shared| shared.split_whitespace()))
            .args(flags)
            .current_dir(&folder)
            .stdout(log.as_file().try_clone().unwrap())
            .stderr(log.as_file().try_clone().unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", command[0]));
        Self {
            port,
            process,
            log,
            folder,
        }
    }

    pub fn client(&self) -> Client {
        Client::connect(self.port)
    }

    /// Its working directory.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.id() as i32), signal).unwrap();
    }

    /// What `meanwhile` sends is all there when the server next looks.
    pub fn while_stopped(&self, meanwhile: impl FnOnce()) {
        self.signal(Signal::SIGSTOP);
        wait_until("it has stopped", || {
            (self.threads().iter()).all(|thread| thread.status("State").starts_with('T'))
        });
        meanwhile();
        self.signal(Signal::SIGCONT);
    }

    pub fn threads(&self) -> Vec<Thread> {
        let folders = fs::read_dir(format!("/proc/{}/task", self.process.id())).unwrap();
        Vec::from_iter(folders.map(|folder| Thread(folder.unwrap().path())))
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the server exits", || self.has_exited());
        self.process.wait().unwrap()
    }

    fn has_exited(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!(
                "the log of the server on port {}:\n{}",
                self.port,
                self.log()
            );
        }
    }
}
