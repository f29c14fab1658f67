//! A client that turns the server's loop whenever it would have to wait.

use std::cell::RefCell;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use mini_redis::boot::Embedded;
use mini_redis::resp::Reply;

use crate::Value;

/// The first bytes of the kinds of reply that are one line.
const LINES: &[u8] = b"+-,#(";

pub fn encode(words: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    let mut request = Reply::default();
    request.bulks(&Vec::from_iter(words));
    request.flatten().into()
}

pub struct Client(BufReader<Link>);

/// It reads as ended once the server has nothing left to do.
struct Link {
    server: Rc<RefCell<Embedded>>,
    socket: UnixStream,
    is_closed: bool,
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Replies leave at the start of the iteration after the last busy one.
        let mut is_busy = true;
        loop {
            match self.socket.read(buffer) {
                Ok(count @ 1..) => return Ok(count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => self.is_closed = true,
            }
            if self.is_closed || !is_busy {
                return Ok(0);
            }
            is_busy = self.server.borrow_mut().turn()?;
        }
    }
}

impl Client {
    pub fn connect(server: &Rc<RefCell<Embedded>>) -> Self {
        let socket = server.borrow_mut().connect().unwrap();
        socket.set_nonblocking(true).unwrap();
        Self(BufReader::new(Link {
            server: Rc::clone(server),
            socket,
            is_closed: false,
        }))
    }

    pub fn is_closed(&self) -> bool {
        self.0.get_ref().is_closed
    }

    pub fn send_raw(&mut self, mut bytes: &[u8]) {
        let link = self.0.get_mut();
        while !bytes.is_empty() && !link.is_closed {
            match link.socket.write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let is_reading = link.server.borrow_mut().turn().unwrap();
                    assert!(is_reading, "the server has stopped reading");
                }
                Err(_) => link.is_closed = true,
            }
        }
    }

    pub fn read(&mut self) -> Value {
        Value::read(&mut self.0).unwrap()
    }

    /// Takes all that the server has to say, which must be whole replies unless it hangs up.
    pub fn drain(&mut self) {
        let mut bytes = Vec::new();
        self.0.read_to_end(&mut bytes).unwrap();
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            match Value::read(&mut rest) {
                Ok(reply) => check_lines(&reply),
                Err(_) if self.is_closed() && rest.is_empty() => {}
                Err(error) => panic!("{error}, in \"{}\"", bytes.escape_ascii()),
            }
        }
    }

    pub fn call(&mut self, command: &str) -> Value {
        self.call_words(command.split(' '))
    }

    pub fn call_words(&mut self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> Value {
        self.send_raw(&encode(words));
        self.read()
    }

    /// Takes `command => reply`.
    pub fn check(&mut self, line: &str) {
        let (command, expected) = line.split_once(" => ").unwrap();
        assert_eq!(self.call(command).to_string(), expected, "{command}");
    }
}

/// A client's text that broke out of a line would show as a line of no known kind.
fn check_lines(reply: &Value) {
    match reply {
        Value::Line(kind, text) => {
            assert!(LINES.contains(kind) && !text.contains(&b'\r'), "{reply:?}");
        }
        Value::Aggregate(_, items) => items.iter().for_each(check_lines),
        _ => {}
    }
}
