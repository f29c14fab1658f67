//! The load generator: each client sends a burst of messages, checks their echo, and sends the next.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{self, SocketAddr};
use std::time::{Duration, Instant};

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

const MESSAGE_SIZE: usize = 64;
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Load {
    poll: Poll,
    clients: Vec<Client>,
    depth: usize,
    rng: fastrand::Rng,
}

impl Load {
    pub fn connect(address: SocketAddr, connections: usize, depth: usize) -> io::Result<Self> {
        let poll = Poll::new()?;
        let connect = |index| {
            let mut client = Client::connect(address, depth)?;
            let registry = poll.registry();
            registry.register(&mut client.socket, Token(index), Interest::READABLE)?;
            Ok(client)
        };
        Ok(Self {
            clients: (0..connections).map(connect).collect::<io::Result<_>>()?,
            poll,
            depth,
            rng: fastrand::Rng::with_seed(1),
        })
    }

    /// Sends for `duration` and waits for the last echo. Gives the messages and the time they took.
    pub fn run(&mut self, duration: Duration) -> io::Result<(usize, Duration)> {
        let mut events = Events::with_capacity(self.clients.len());
        // Room to spare lets a read show bytes that were never sent.
        let mut scratch = vec![0; 2 * self.depth * MESSAGE_SIZE];
        let (mut waiting, mut messages) = (self.clients.len(), 0);
        let start = Instant::now();
        for client in &mut self.clients {
            client.send(&mut self.rng)?;
        }
        while waiting > 0 {
            match self.poll.poll(&mut events, Some(REPLY_TIMEOUT)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                other => other?,
            }
            if events.is_empty() {
                return Err(io::Error::new(ErrorKind::TimedOut, "no echo came"));
            }
            let is_over = start.elapsed() >= duration;
            for event in &events {
                let client = &mut self.clients[event.token().0];
                if client.receive(&mut scratch)? {
                    messages += self.depth;
                    if is_over {
                        waiting -= 1;
                    } else {
                        client.send(&mut self.rng)?;
                    }
                }
            }
        }
        Ok((messages, start.elapsed()))
    }
}

struct Client {
    socket: TcpStream,
    burst: Vec<u8>,
    echoed: usize,
}

impl Client {
    fn connect(address: SocketAddr, depth: usize) -> io::Result<Self> {
        let mut socket = net::TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(REPLY_TIMEOUT))?;
        // One round trip proves that the server has accepted, so its backlog cannot overflow.
        socket.write_all(&[0])?;
        socket.read_exact(&mut [0])?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket: TcpStream::from_std(socket),
            burst: vec![0; depth * MESSAGE_SIZE],
            echoed: 0,
        })
    }

    /// Fresh bytes each time, so a stale reply or another client's cannot pass.
    fn send(&mut self, rng: &mut fastrand::Rng) -> io::Result<()> {
        rng.fill(&mut self.burst);
        self.echoed = 0;
        // The last burst has been echoed, so the send buffer has room.
        self.socket.write_all(&self.burst)
    }

    /// Whether this read completed the burst's echo.
    fn receive(&mut self, scratch: &mut [u8]) -> io::Result<bool> {
        let length = match self.socket.read(scratch) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
            other => other?,
        };
        if !self.burst[self.echoed..].starts_with(&scratch[..length]) {
            return Err(io::Error::other("the echo differs from what was sent"));
        }
        self.echoed += length;
        Ok(self.echoed == self.burst.len())
    }
}
