//! A ticket dispenser: `next` answers with a number that nobody else gets.

use std::error::Error;
use std::io;
use std::time::{Duration, Instant};

use ae::net::{self, ConnectionId, Connections, Handler, Input, Listener, Stream};
use ae::{EventLoop, Next, Signal, Signals};

const MOST_CLIENTS: usize = 500;
const IDLE_LIMIT: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Tickets {
    /// Each with the time of its last request.
    clients: Connections<Instant>,
    issued: u64,
}

impl Tickets {
    fn admit(&mut self, el: &mut EventLoop<Self>, stream: Stream) -> io::Result<()> {
        if self.clients.len() >= MOST_CLIENTS {
            stream.refuse(b"too many clients\n");
            return Ok(());
        }
        stream.set_nodelay(true)?;
        let now = el.now();
        let id = self.clients.add(el, stream, now)?;
        self.clients.set_output_limit(id, 1 << 20);
        Ok(())
    }

    fn answer(&mut self, id: ConnectionId, request: &[u8]) {
        match request.trim_ascii().to_ascii_lowercase().as_slice() {
            b"next" => {
                self.issued += 1;
                self.clients
                    .write(id, format!("{}\n", self.issued).as_bytes());
            }
            b"quit" => {
                self.clients.write(id, b"bye\n");
                self.clients.close(id);
            }
            b"" => {}
            _ => self.clients.write(id, b"say next or quit\n"),
        }
    }

    fn drop_idle_clients(&mut self, now: Instant) {
        let idle = self
            .clients
            .iter()
            .filter(|&(_, &last)| now - last > IDLE_LIMIT);
        for id in Vec::from_iter(idle.map(|(id, _)| id)) {
            self.clients.abort(id);
        }
    }
}

impl Handler for Tickets {
    type Data = Instant;

    fn connections(&mut self) -> &mut Connections<Instant> {
        &mut self.clients
    }

    fn on_data(&mut self, el: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        while self.clients.is_open(id)
            && let Some(end) = input.iter().position(|&byte| byte == b'\n')
        {
            self.answer(id, &input[..end]);
            input.consume(end + 1);
        }
        if let Some(last_request) = self.clients.data_mut(id) {
            *last_request = el.now();
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut el = EventLoop::new()?;
    let mut tickets = Tickets::default();
    tickets.clients.set_input_limit(1024);

    el.set_before_sleep(net::flush);
    el.create_time_event(Duration::ZERO, |el, tickets: &mut Tickets, _| {
        tickets.drop_idle_clients(el.now());
        Next::After(Duration::from_secs(1))
    });
    Signals::watch(&mut el, &[Signal::INT, Signal::TERM], |el, _, _| el.stop())?;

    let port = std::env::args()
        .nth(1)
        .map_or(Ok(7000), |port| port.parse())?;
    let listener = Listener::tcp(([127, 0, 0, 1], port))?;
    println!("listening on {}", listener.local_addr()?);
    listener.accept_on(&mut el, |el, tickets, stream| {
        if let Err(error) = stream.and_then(|stream| tickets.admit(el, stream)) {
            eprintln!("could not accept: {error}");
        }
    })?;

    el.run(&mut tickets)?;
    // The last iteration's replies are still queued.
    net::flush(&mut el, &mut tickets);
    println!("issued {} tickets", tickets.issued);
    Ok(())
}
