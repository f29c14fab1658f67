//! A chat room on `ae::net`: each line goes to everybody else.
//!
//! Writing only queues, so a member who stops reading holds nobody up. Once a megabyte waits for
//! that member, the output limit removes them.

use std::error::Error;

use ae::EventLoop;
use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener, Stream};

#[derive(Default)]
struct Room {
    /// Each with its name.
    members: Connections<String>,
    guests_so_far: u64,
}

impl Room {
    fn join(&mut self, el: &mut EventLoop<Self>, stream: Stream) -> std::io::Result<()> {
        self.guests_so_far += 1;
        let name = format!("guest{}", self.guests_so_far);
        let id = self.members.add(el, stream, name.clone())?;
        self.members.set_output_limit(id, 1 << 20);
        self.members
            .write(id, format!("welcome, {name}\n").as_bytes());
        Ok(())
    }

    fn tell_others(&mut self, speaker: ConnectionId, message: &str) {
        let ids: Vec<_> = self.members.iter().map(|(id, _)| id).collect();
        for id in ids.into_iter().filter(|&id| id != speaker) {
            self.members.write(id, message.as_bytes());
        }
    }
}

impl Handler for Room {
    type Data = String;

    fn connections(&mut self) -> &mut Connections<String> {
        &mut self.members
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        let name = self.members.data(id).cloned().unwrap_or_default();
        while let Some(end) = input.iter().position(|&byte| byte == b'\n') {
            // Control characters would reach the others' terminals.
            let text = String::from_utf8_lossy(&input[..end]).replace(char::is_control, "");
            self.tell_others(id, &format!("{name}: {text}\n"));
            input.consume(end + 1);
        }
    }

    fn on_close(
        &mut self,
        _: &mut EventLoop<Self>,
        id: ConnectionId,
        name: String,
        why: CloseReason,
    ) {
        self.tell_others(id, &format!("{name} left: {why}\n"));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let port = std::env::args()
        .nth(1)
        .map_or(Ok(7000), |port| port.parse())?;
    let listener = Listener::tcp(([127, 0, 0, 1], port))?;
    println!("listening on {}", listener.local_addr()?);

    let (mut el, mut room) = (EventLoop::new()?, Room::default());
    room.members.set_input_limit(4096);
    listener.accept_on(&mut el, |el, room: &mut Room, stream| {
        if let Err(error) = stream.and_then(|stream| room.join(el, stream)) {
            eprintln!("could not accept: {error}");
        }
    })?;
    el.set_before_sleep(net::flush);
    Ok(el.run(&mut room)?)
}
