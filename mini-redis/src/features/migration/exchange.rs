//! Sending requests to another server and waiting for its answers, on a small loop of its own.

use std::io;
use std::mem;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use ae::net::tls::ClientSettings;
use ae::net::{self, CloseReason, ConnectionId, Connections, Connector, Detached, Handler, Input};
use ae::{EventLoop, Next};

const LONGEST_ANSWER: usize = 4096;

#[derive(Clone, PartialEq, Eq)]
pub struct Target {
    pub host: String,
    pub port: u16,
    /// A connection that one client has logged in on is not lent to another that has not.
    pub login: Vec<Vec<u8>>,
}

pub struct Exchange {
    pub target: Target,
    /// One that an earlier exchange has left.
    pub connection: Option<Detached>,
    pub tls: Option<ClientSettings>,
    /// The first ones log in and select, and each of the others restores a key.
    pub requests: Vec<Vec<u8>>,
    pub preamble: usize,
    /// How long it may go without progress.
    pub patience: Duration,
}

#[derive(Default)]
pub struct Answers {
    /// For each request that was answered, its error if it had one.
    pub errors: Vec<Option<Vec<u8>>>,
    pub has_sent_all: bool,
    /// It is there if all was answered.
    pub connection: Option<Detached>,
}

struct Courier {
    exchange: Exchange,
    expected: usize,
    connections: Connections<()>,
    id: Option<ConnectionId>,
    /// The connection is an old one, which the target may have closed meanwhile.
    may_retry: bool,
    answers: Answers,
}

impl Exchange {
    /// It blocks. A failure shows as answers that are missing.
    pub fn run(self) -> Answers {
        let mut courier = Courier {
            expected: self.requests.len(),
            may_retry: self.connection.is_some(),
            exchange: self,
            connections: Connections::new(),
            id: None,
            answers: Answers::default(),
        };
        if let Err(error) = courier.run() {
            log::debug!("MIGRATE has failed: {error}");
        }
        courier.answers
    }
}

impl Courier {
    fn run(&mut self) -> io::Result<()> {
        let mut el = EventLoop::new()?;
        self.connections.set_input_limit(LONGEST_ANSWER);
        self.connections.set_write_cap(None);
        el.set_before_sleep(net::flush);
        watch_progress(&mut el, self.exchange.patience);
        match self.exchange.connection.take() {
            Some(connection) => {
                let id = self.connections.attach(&mut el, connection, ())?;
                self.greet(id);
            }
            None => self.connect(&mut el),
        }
        el.run(self)?;
        if let Some(id) = self
            .id
            .filter(|_| self.answers.errors.len() == self.expected)
        {
            let (sender, receiver) = mpsc::channel();
            self.connections
                .detach(id, move |connection, ()| _ = sender.send(connection));
            net::flush(&mut el, self);
            self.answers.connection = receiver.try_recv().ok();
        }
        Ok(())
    }

    fn connect(&mut self, el: &mut EventLoop<Self>) {
        let (Target { host, port, .. }, patience) = (&self.exchange.target, self.exchange.patience);
        Connector::new().connect(
            el,
            host,
            *port,
            patience,
            |el, courier: &mut Self, stream| {
                let added = stream.and_then(|mut stream| {
                    stream.set_nodelay(true)?;
                    if let Some(settings) = &courier.exchange.tls {
                        stream = stream.connect_tls(settings, &courier.exchange.target.host)?;
                    }
                    courier.connections.add(el, stream, ())
                });
                match added {
                    Ok(id) => courier.greet(id),
                    Err(error) => el.stop_with_error(error),
                }
            },
        );
    }

    /// The keys follow only when this has been accepted, or they might land in the wrong database.
    fn greet(&mut self, id: ConnectionId) {
        self.id = Some(id);
        self.connections.set_output_limit(id, usize::MAX);
        for request in &self.exchange.requests[..self.exchange.preamble] {
            self.connections.write(id, request);
        }
        self.connections.notify_when_drained(id);
    }
}

fn watch_progress(el: &mut EventLoop<Courier>, patience: Duration) {
    let (mut traffic, mut since) = (0, Instant::now());
    el.create_time_event(patience / 8, move |el, courier: &mut Courier, _| {
        let current = courier.connections.bytes_read() + courier.connections.bytes_written();
        if mem::replace(&mut traffic, current) != current {
            since = Instant::now();
        } else if since.elapsed() >= patience {
            el.stop_with_error(io::ErrorKind::TimedOut.into());
        }
        Next::After(patience / 8)
    });
}

impl Handler for Courier {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.connections
    }

    fn on_drain(&mut self, _: &mut EventLoop<Self>, _: ConnectionId) {
        self.answers.has_sent_all = true;
    }

    fn on_data(&mut self, el: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        self.may_retry = false;
        while let Some(end) = memchr::memchr(b'\n', input) {
            let (line, errors) = (input.take(end + 1), &mut self.answers.errors);
            match line.trim_ascii_end() {
                b"+OK" => errors.push(None),
                [b'-', error @ ..] => errors.push(Some(error.to_vec())),
                _ => return el.stop_with_error(io::Error::other("the target is no Redis server")),
            }
            let is_greeted = errors.len() == self.exchange.preamble;
            if errors.len() == self.expected || (is_greeted && errors.iter().any(Option::is_some)) {
                return el.stop();
            } else if is_greeted {
                for request in self.exchange.requests.drain(self.exchange.preamble..) {
                    self.connections.write_owned(id, request);
                }
                self.answers.has_sent_all = false;
                self.connections.notify_when_drained(id);
            }
        }
    }

    fn on_close(&mut self, el: &mut EventLoop<Self>, _: ConnectionId, (): (), reason: CloseReason) {
        self.id = None;
        match mem::take(&mut self.may_retry) {
            true => self.connect(el),
            false => el.stop_with_error(io::Error::other(reason.to_string())),
        }
    }
}
