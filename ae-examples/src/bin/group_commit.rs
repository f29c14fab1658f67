//! A durable log: each line is appended to a file, and answered with "saved" once it is on disk.
//!
//! The handler queues the answer at once. The before-sleep hook then syncs once, for all the lines
//! of all the clients, and only after that flushes the answers.
//!
//! One way round the hook remains. A client that reads slowly is waiting for its socket to be
//! writable, and then sends all that it has, answers to unsynced lines included. The barrier closes
//! that way: with it on, only bytes that a flush has seen may leave.

use std::error::Error;
use std::fs::File;
use std::io::{self, Write};

use ae::EventLoop;
use ae::net::{self, ConnectionId, Connections, Handler, Input, Listener};

struct Log {
    clients: Connections<()>,
    file: File,
    unsynced: Vec<u8>,
}

impl Log {
    fn commit(&mut self) -> io::Result<()> {
        if !self.unsynced.is_empty() {
            self.file.write_all(&self.unsynced)?;
            self.file.sync_data()?;
            println!("one sync for {} bytes", self.unsynced.len());
            self.unsynced.clear();
        }
        Ok(())
    }
}

impl Handler for Log {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.clients
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        while let Some(end) = input.iter().position(|&byte| byte == b'\n') {
            self.unsynced.extend_from_slice(&input[..=end]);
            input.consume(end + 1);
            self.clients.write(id, b"saved\n");
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let path = args.next().ok_or("usage: group_commit LOG [PORT]")?;
    let mut log = Log {
        clients: Connections::new(),
        file: File::options().create(true).append(true).open(path)?,
        unsynced: Vec::new(),
    };
    log.clients.set_input_limit(64 << 10);
    let port = args.next().map_or(Ok(7000), |port| port.parse())?;
    let listener = Listener::tcp(([127, 0, 0, 1], port))?;
    println!("listening on {}", listener.local_addr()?);

    let mut el = EventLoop::new()?;
    listener.accept_on(&mut el, |el, log: &mut Log, stream| {
        match stream.and_then(|stream| log.clients.add(el, stream, ())) {
            Ok(id) => log.clients.set_barrier(id, true),
            Err(error) => eprintln!("could not accept: {error}"),
        }
    })?;
    el.set_before_sleep(|el, log| match log.commit() {
        Ok(()) => net::flush(el, log),
        // With no flush, nobody is told that a lost line was saved.
        Err(error) => el.stop_with_error(error),
    });
    Ok(el.run(&mut log)?)
}
