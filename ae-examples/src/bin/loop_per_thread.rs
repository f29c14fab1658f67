//! Using more cores: one loop accepts, and deals the streams out to workers with a loop each.
//!
//! Workers share nothing, so there are no locks. Each greets its clients, and then echoes.

use std::error::Error;
use std::sync::mpsc;
use std::{io, thread};

use ae::net::{self, ConnectionId, Connections, Handler, Input, Listener, Stream};
use ae::{EventLoop, Sender};

const WORKERS: usize = 4;

struct Worker(Connections<()>);

impl Handler for Worker {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.0
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        self.0.write(id, input);
        input.consume(input.len());
    }
}

/// A loop cannot move between threads, so each worker makes its own and reports the way in.
fn work(number: usize, report: mpsc::Sender<Sender<Stream>>) -> io::Result<()> {
    let mut el = EventLoop::new()?;
    let (inbox, _) = ae::channel(
        &mut el,
        move |el, worker: &mut Worker, stream| match worker.0.add(el, stream, ()) {
            Ok(id) => worker.0.write(id, format!("worker {number}\n").as_bytes()),
            Err(error) => eprintln!("could not serve: {error}"),
        },
    )?;
    report.send(inbox).map_err(io::Error::other)?;
    el.set_before_sleep(net::flush);
    el.run(&mut Worker(Connections::new()))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut inboxes = Vec::new();
    for number in 0..WORKERS {
        let (report, reported) = mpsc::channel();
        thread::spawn(move || work(number, report).expect("a worker failed"));
        inboxes.push(reported.recv()?);
    }

    let port = std::env::args()
        .nth(1)
        .map_or(Ok(7000), |port| port.parse())?;
    let listener = Listener::tcp(([127, 0, 0, 1], port))?;
    println!("listening on {}", listener.local_addr()?);

    let mut el = EventLoop::new()?;
    listener.accept_on(&mut el, move |el, next: &mut usize, stream| {
        match stream.map(|stream| inboxes[*next].send(stream)) {
            Ok(Ok(())) => *next = (*next + 1) % WORKERS,
            Ok(Err(_)) => el.stop_with_error(io::Error::other("a worker has stopped")),
            Err(error) => eprintln!("could not accept: {error}"),
        }
    })?;
    Ok(el.run(&mut 0)?)
}
