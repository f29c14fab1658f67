//! Starting an example server on a free port, and talking to it.

#![allow(dead_code, reason = "each test file uses a part")]

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

pub const HANG_GUARD: Duration = Duration::from_secs(60);

pub struct Server {
    pub process: Child,
    pub output: BufReader<ChildStdout>,
    pub address: SocketAddr,
}

impl Server {
    pub fn start(program: &str, files: &[&std::path::Path]) -> Self {
        Self::spawn(Command::new(program).args(files).arg("0"))
    }

    /// The program's first line must say where it listens.
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let address: SocketAddr = line(&mut output)
            .replace("listening on ", "")
            .parse()
            .unwrap();
        assert!(address.ip().is_loopback());
        Self {
            process,
            output,
            address,
        }
    }

    pub fn connect(&self) -> Client {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(HANG_GUARD)).unwrap();
        BufReader::new(stream)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub type Client = BufReader<TcpStream>;

pub fn line(from: &mut impl BufRead) -> String {
    from.lines().next().expect("it ended early").unwrap()
}

pub fn say(client: &mut Client, text: &str) {
    client.get_mut().write_all(text.as_bytes()).unwrap();
}
