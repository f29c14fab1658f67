//! The main thread's part: acting on what the I/O threads report.

use std::ops::Range;
use std::rc::Rc;

use crate::pipeline::{Loop, execute, read, reply};
use crate::state::connections::orders::Order;
use crate::state::connections::reports::{Report, Reports, Requests};
use crate::state::{ClientId, Server};

/// The channel's handler.
pub fn receive(el: &mut Loop, server: &mut Server, reports: Reports) {
    let requests = Rc::new(reports.requests);
    let queued = (reports.list.into_iter()).map(|(id, report)| (id, report, Rc::clone(&requests)));
    server.connections.delegated.inbox.extend(queued);
    work_through(el, server);
}

/// For a nested iteration, which skips the channel if its handler is what started the script.
pub fn catch_up(el: &mut Loop, server: &mut Server) {
    if let Some((_, receiver)) = &server.connections.delegated.channel {
        receiver.clone().drain(el, server);
        work_through(el, server);
    }
}

fn work_through(el: &mut Loop, server: &mut Server) {
    while let Some((client, report, requests)) = server.connections.delegated.inbox.pop_front() {
        let delegated = &mut server.connections.delegated;
        match report {
            Report::Closed(reason) if delegated.remove(client) => {
                read::closed(server, client, &reason);
            }
            // This side closed it while the report was on its way.
            _ if !delegated.is_open(client) => {}
            Report::Turn(range) => take_turn(el, server, client, &requests, range),
            Report::Eof => server.close_client(client),
            Report::EofWhileWaiting if server.clients[client].is_waiting() => {
                server.close_client(client);
            }
            Report::Drained => server.feed_replicas(),
            Report::EofWhileWaiting | Report::Closed(_) => {}
        }
    }
}

fn take_turn(
    el: &mut Loop,
    server: &mut Server,
    client: ClientId,
    requests: &Requests,
    range: Range<usize>,
) {
    // A command that a pause held back is turning the loop. The turn follows it.
    if server.clients[client].is_executing {
        return (server.connections.delegated).wait(client, requests.part(range));
    }
    let mut reply = reply::begin(server, client);
    let rest = execute::parsed_requests(server, client, requests, range, &mut reply, el);
    read::limit_held_bytes(server, client, 0);
    let delegated = &mut server.connections.delegated;
    match &server.clients[client] {
        it if it.is_closing => {}
        it if it.is_waiting() => delegated.wait(client, requests.part(rest)),
        _ => delegated.order(client, Order::Continue),
    }
    reply::end(server, client, reply);
}
