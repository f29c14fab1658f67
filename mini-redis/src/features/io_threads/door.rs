//! A client that reconnects at `maxclients`. The main thread may accept its new connection before
//! an I/O thread has reported that the old one is closed, so a refusal waits a moment.

use std::time::{Duration, Instant};

use ae::Next;
use ae::net::Stream;

use crate::client;
use crate::pipeline::accept;
use crate::server::{Loop, Server};
use crate::throttle::warn_sparingly;

const MOST_WAITING: usize = 8;
const PATIENCE: Duration = Duration::from_millis(100);
const LOOK_EVERY: Duration = Duration::from_millis(1);

/// Gives the stream back if it is to be dealt with now.
pub fn wait_for_room(el: &mut Loop, server: &mut Server, stream: Stream) -> Option<Stream> {
    let delegated = &mut server.connections.delegated;
    if !delegated.has_threads() || delegated.at_the_door >= MOST_WAITING {
        return Some(stream);
    }
    delegated.at_the_door += 1;
    let (mut stream, until) = (Some(stream), Instant::now() + PATIENCE);
    el.create_time_event(LOOK_EVERY, move |el, server, _| {
        if client::is_full(server) && Instant::now() < until {
            return Next::After(LOOK_EVERY);
        }
        server.connections.delegated.at_the_door -= 1;
        if let Some(Err(error)) = stream.take().map(|it| accept::admit(el, server, it)) {
            warn_sparingly!("Cannot accept a client: {error}");
        }
        Next::Stop
    });
    None
}
