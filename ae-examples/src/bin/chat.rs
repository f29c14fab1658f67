//! A chat room on `ae::net`: each line goes to everybody else. Writing only queues, so a guest who
//! stops reading holds nobody up, and is removed once a megabyte waits for them.

use ae::EventLoop;
use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener};

/// The guests, each with a number.
struct Room(Connections<u64>);

impl Room {
    fn tell_others(&mut self, speaker: ConnectionId, message: &str) {
        for id in self.0.ids().into_iter().filter(|&id| id != speaker) {
            self.0.write(id, message.as_bytes());
        }
    }
}

impl Handler for Room {
    type Data = u64;

    fn connections(&mut self) -> &mut Connections<u64> {
        &mut self.0
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        let Some(&n) = self.0.data(id) else { return };
        while let Some(end) = input.iter().position(|&byte| byte == b'\n') {
            // Control characters would reach the others' terminals.
            let text = String::from_utf8_lossy(&input[..end]).replace(char::is_control, "");
            self.tell_others(id, &format!("guest{n}: {text}\n"));
            input.consume(end + 1);
        }
    }

    fn on_close(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, n: u64, why: CloseReason) {
        self.tell_others(id, &format!("guest{n} left: {why}\n"));
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::args().nth(1).unwrap_or("7000".into());
    let listener = Listener::tcp(([127, 0, 0, 1], port.parse()?))?;
    println!("listening on {}", listener.local_addr()?);

    let (mut el, mut guests, mut n) = (EventLoop::new()?, Connections::new(), 0);
    guests.set_input_limit(4096);
    listener.accept_on(&mut el, move |el, Room(guests), stream| {
        n += 1;
        match stream.and_then(|stream| guests.add(el, stream, n)) {
            Ok(id) => {
                guests.set_output_limit(id, 1 << 20);
                guests.write(id, format!("welcome, guest{n}\n").as_bytes());
            }
            Err(error) => eprintln!("could not accept: {error}"),
        }
    })?;
    el.set_before_sleep(net::flush);
    Ok(el.run(&mut Room(guests))?)
}
