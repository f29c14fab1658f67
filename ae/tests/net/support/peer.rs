//! The other end of a connection: a non-blocking socket that shares no code with `ae::net`.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use ae::net::Address;
use socket2::Socket;

use super::Transport;

pub struct Peer {
    pub socket: Socket,
    wire: Box<dyn Wire>,
    pub received: Vec<u8>,
    /// How reading ended.
    pub end: Option<Result<(), ErrorKind>>,
}

pub trait Wire: Read + Write {
    fn shake_hands(&mut self) -> bool {
        true
    }

    fn half_close(&mut self);
}

impl Wire for Socket {
    fn half_close(&mut self) {
        self.shutdown(Shutdown::Write).unwrap();
    }
}

impl Peer {
    pub fn connect(address: &Address, transport: Transport) -> Self {
        let socket: Socket = match address {
            Address::Tcp(address) => {
                let stream = TcpStream::connect(address).unwrap();
                stream.set_nodelay(true).unwrap();
                stream.into()
            }
            Address::Unix(path) => UnixStream::connect(path).unwrap().into(),
            _ => unreachable!(),
        };
        socket.set_nonblocking(true).unwrap();
        let copy = socket.try_clone().unwrap();
        let wire: Box<dyn Wire> = match transport {
            #[cfg(feature = "tls")]
            Transport::Tls => Box::new(super::certificates::TlsWire::new(copy)),
            _ => Box::new(copy),
        };
        Self {
            socket,
            wire,
            received: Vec::new(),
            end: None,
        }
    }

    #[cfg(feature = "tls")]
    pub fn start_tls(&mut self) {
        let copy = self.socket.try_clone().unwrap();
        self.wire = Box::new(super::certificates::TlsWire::new(copy));
    }

    pub fn shake_hands(&mut self) -> bool {
        self.wire.shake_hands()
    }

    /// Sends what the socket takes of `bytes`, and returns whether that was all.
    pub fn write(&mut self, bytes: &mut &[u8]) -> bool {
        let mut write_all = || {
            while !bytes.is_empty() {
                *bytes = &bytes[self.wire.write(bytes)?..];
            }
            self.wire.flush()
        };
        would_not_block(write_all())
    }

    /// Reads all that has arrived, and returns the length of `received`.
    pub fn read(&mut self) -> usize {
        match self.wire.read_to_end(&mut self.received) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            end => {
                _ = self
                    .end
                    .get_or_insert(end.map(drop).map_err(|error| error.kind()))
            }
        }
        self.received.len()
    }

    pub fn half_close(&mut self) {
        self.wire.half_close();
    }

    /// Vanishes. Over TCP, with a reset.
    pub fn reset(self) {
        self.socket.set_linger(Some(Duration::ZERO)).unwrap();
    }
}

pub fn would_not_block(result: io::Result<()>) -> bool {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => false,
        other => other.map(|()| true).unwrap(),
    }
}
