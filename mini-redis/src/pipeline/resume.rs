//! The end of a pause: its timer, and running the requests that it held back.

use ae::Next;

use super::{Loop, execute, reply};
use crate::state::Server;

/// Makes the timer agree with the pause, which has begun, grown or ended.
pub fn time_pause(el: &mut Loop, server: &mut Server) {
    if let Some(timer) = server.pause.timer.take() {
        el.delete_time_event(timer);
    }
    server.pause.timer = server.pause.time_left().map(|left| {
        el.create_time_event(left, |_, server: &mut Server, _| {
            // A command of this very iteration may have made it longer.
            match server.pause.time_left().filter(|left| !left.is_zero()) {
                Some(left) => return Next::After(left),
                None => server.end_pause(),
            }
            Next::Stop
        })
    });
}

/// What the clients sent behind those requests follows in the next iteration.
pub fn postponed_requests(el: &mut Loop, server: &mut Server) {
    while let Some((client, request)) = server.next_released() {
        if let Some(connection) = server.clients[client].connection
            && server.connections.is_open(connection)
        {
            let mut reply = reply::begin(server, client);
            execute::kept_request(server, client, &request, &mut reply, el);
            reply::end(server, client, reply);
            server.connections.redeliver(connection);
        }
    }
}
