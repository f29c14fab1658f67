//! Closed-loop load: each client sends a pipeline, checks every reply, and sends the next.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use clap::value_parser;

use crate::poller::Poller;

/// A key has nine digits that vary.
const MOST_KEYS: u64 = 1_000_000_000;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Plan {
    port: u16,
    /// Connections, each with one pipeline in flight
    #[arg(long, default_value_t = 50)]
    clients: usize,
    /// Requests in a pipeline
    #[arg(long, default_value = "1")]
    pipeline: NonZeroUsize,
    /// How many different keys there are
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u64).range(1..=MOST_KEYS))]
    keys: u64,
    /// The size of a value
    #[arg(long, default_value_t = 16)]
    bytes: usize,
    /// How long to send for, in milliseconds
    #[arg(long, default_value_t = 1000)]
    ms: u64,
    /// Expect the null server's +OK to everything
    #[arg(long)]
    floor: bool,
    /// Sleep while no reply is ready, to share a core. The default is to spin, which spares the
    /// server the cost of waking us
    #[arg(long)]
    sleep: bool,
    /// PING on each connection before opening the next, so that thousands do not overflow the
    /// server's backlog, and all are accepted before the clock starts
    #[arg(long)]
    ping_first: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    /// SET every key once, in order, then stop.
    Fill,
    Set,
    Get,
}

pub struct Outcome {
    pub requests: u64,
    pub elapsed: Duration,
    /// Round trip of each pipeline in microseconds, sorted.
    pub round_trips: Vec<u32>,
}

struct Client {
    stream: TcpStream,
    received: usize,
    expected: usize,
    sent_at: Instant,
}

/// A pipeline of requests whose key digits are overwritten in place.
struct Requests {
    bytes: Vec<u8>,
    stride: usize,
    digits_end: usize,
    issued: u64,
    random: u64,
}

impl Requests {
    fn new(command: Command, plan: &Plan, value: &str) -> Self {
        let (head, tail) = match command {
            Command::Get => ("*2\r\n$3\r\nGET", String::new()),
            Command::Fill | Command::Set => ("*3\r\n$3\r\nSET", value.to_owned()),
        };
        let up_to_key = format!("{head}\r\n$16\r\nkey:000000000000");
        let one = format!("{up_to_key}\r\n{tail}");
        Self {
            bytes: one.repeat(plan.pipeline.get()).into_bytes(),
            stride: one.len(),
            digits_end: up_to_key.len(),
            issued: 0,
            random: 0x9e37_79b9_7f4a_7c15,
        }
    }

    fn next_pipeline(&mut self, command: Command, keys: u64) -> &[u8] {
        for request in self.bytes.chunks_mut(self.stride) {
            self.random ^= self.random << 13;
            self.random ^= self.random >> 7;
            self.random ^= self.random << 17;
            let mut key = if command == Command::Fill {
                self.issued
            } else {
                self.random
            } % keys;
            self.issued += 1;
            for digit in request[self.digits_end - 9..self.digits_end]
                .iter_mut()
                .rev()
            {
                *digit = b'0' + (key % 10) as u8;
                key /= 10;
            }
        }
        &self.bytes
    }
}

fn ping(mut stream: &TcpStream) -> io::Result<()> {
    const PONG: &[u8] = b"+PONG\r\n";
    let mut reply = [0; PONG.len()];
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(b"PING\r\n")?;
    stream.read_exact(&mut reply)?;
    if reply != PONG {
        let shown = reply.escape_ascii();
        return Err(io::Error::other(format!("PING got \"{shown}\"")));
    }
    Ok(())
}

pub fn run(command: Command, plan: &Plan) -> io::Result<Outcome> {
    let value = format!("${}\r\n{}\r\n", plan.bytes, "x".repeat(plan.bytes));
    let reply = if command == Command::Get && !plan.floor {
        &value
    } else {
        "+OK\r\n"
    };
    let replies = reply.repeat(plan.pipeline.get()).into_bytes();
    let mut requests = Requests::new(command, plan, &value);
    let mut poller = Poller::new()?;
    let mut clients = Vec::new();
    for token in 0..plan.clients {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, plan.port))?;
        stream.set_nodelay(true)?;
        if plan.ping_first {
            ping(&stream)?;
        }
        poller.watch(&stream, token)?;
        clients.push(Client {
            stream,
            received: 0,
            expected: 0,
            sent_at: Instant::now(),
        });
    }

    let duration = Duration::from_millis(plan.ms);
    let timeout_ms = if plan.sleep { 1000 } else { 0 };
    let started = Instant::now();
    let mut send = |client: &mut Client, now: Instant| -> io::Result<usize> {
        let finished = match command {
            Command::Fill => requests.issued >= plan.keys,
            Command::Set | Command::Get => now - started >= duration,
        };
        if finished {
            return Ok(0);
        }
        (client.received, client.expected, client.sent_at) = (0, replies.len(), now);
        client
            .stream
            .write_all(requests.next_pipeline(command, plan.keys))?;
        Ok(1)
    };
    let mut in_flight = 0;
    for client in &mut clients {
        in_flight += send(client, Instant::now())?;
    }

    let mut input = vec![0; replies.len() + 1];
    let mut round_trips = Vec::with_capacity(1 << 22);
    let mut last_reply = started;
    while in_flight > 0 {
        for token in poller.wait(timeout_ms)? {
            let client = &mut clients[token];
            let read = client.stream.read(&mut input)?;
            if read == 0 || !replies[client.received..client.expected].starts_with(&input[..read]) {
                let shown = input[..read.min(80)].escape_ascii();
                return Err(io::Error::other(format!(
                    "wrong reply or closed connection: \"{shown}\""
                )));
            }
            client.received += read;
            if client.received == client.expected {
                last_reply = Instant::now();
                round_trips.push((last_reply - client.sent_at).as_micros() as u32);
                in_flight = in_flight - 1 + send(client, last_reply)?;
            }
        }
        if last_reply.elapsed() > PATIENCE {
            return Err(io::Error::other(format!("no reply for {PATIENCE:?}")));
        }
    }
    let elapsed = started.elapsed();
    round_trips.sort_unstable();
    Ok(Outcome {
        requests: (round_trips.len() * plan.pipeline.get()) as u64,
        elapsed,
        round_trips,
    })
}
