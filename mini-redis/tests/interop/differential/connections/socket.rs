//! A connection that counts its bytes.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

use mini_redis::resp::inline;

use crate::support::{PATIENCE, Value, encode};

pub struct Socket {
    stream: TcpStream,
    /// As CLIENT LIST shows it.
    pub address: String,
    pub bytes_read: u64,
    unparsed: Vec<u8>,
}

impl Socket {
    pub fn connect(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self {
            address: stream.local_addr().unwrap().to_string(),
            stream,
            bytes_read: 0,
            unparsed: Vec::new(),
        }
    }

    /// Sends the commands in one write, and returns its length.
    pub fn send(&mut self, commands: &[impl AsRef<str>]) -> u64 {
        let words = |command: &str| inline::split(command.as_bytes()).unwrap();
        let requests = commands.iter().map(|it| encode(words(it.as_ref()).iter()));
        let bytes = requests.collect::<Vec<_>>().concat();
        self.stream.write_all(&bytes).unwrap();
        bytes.len() as u64
    }

    /// Reads what has arrived, without waiting, and returns its length.
    pub fn receive(&mut self) -> u64 {
        let before = self.unparsed.len();
        self.stream.set_nonblocking(true).unwrap();
        if let Err(error) = self.stream.read_to_end(&mut self.unparsed) {
            let expected = [ErrorKind::WouldBlock, ErrorKind::ConnectionReset];
            assert!(expected.contains(&error.kind()), "{error}");
        }
        (self.unparsed.len() - before) as u64
    }

    /// Takes all that was received.
    pub fn take_values(&mut self) -> Vec<Value> {
        let (mut rest, mut values) = (&self.unparsed[..], Vec::new());
        while !rest.is_empty() {
            let Ok(value) = Value::read(&mut rest) else {
                values.push(Value::Line(b'?', self.unparsed.escape_ascii().collect()));
                break;
            };
            values.push(value);
        }
        self.unparsed.clear();
        values
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.bytes_read += count as u64;
        Ok(count)
    }
}
