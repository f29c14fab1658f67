//! The main thread's part: acting on what the I/O threads report.

use std::ops::Range;
use std::rc::Rc;

use super::orders::Order;
use super::reports::{Report, Reports, Request, Requests};
use crate::client::{self, ClientId};
use crate::commands::table;
use crate::hooks::{self, Step};
use crate::pipeline::execute::Executor;
use crate::pipeline::parse::BATCH;
use crate::pipeline::reply;
use crate::server::{Loop, Server};
use crate::store::{Entry, Lookup, Table, load_ahead};

/// The channel's handler.
pub fn receive(el: &mut Loop, server: &mut Server, reports: Reports) {
    let requests = Rc::new(reports.requests);
    let queued = reports
        .list
        .into_iter()
        .map(|(id, report)| (id, report, Rc::clone(&requests)));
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
                client::disconnected(server, client, &reason);
            }
            // This side closed it while the report was on its way.
            _ if !delegated.is_open(client) => {}
            Report::Turn(range) => take_turn(el, server, client, &requests, range),
            Report::Eof => client::close(server, client),
            Report::EofWhileWaiting
                if server.clients[client].is_waiting() && !outlasts_eof(server, client) =>
            {
                client::close(server, client);
            }
            Report::Drained => hooks::output_drained(server),
            Report::EofWhileWaiting | Report::Closed(_) => {}
        }
    }
}

/// See [`client::wait_past_eof`].
fn outlasts_eof(server: &Server, client: ClientId) -> bool {
    server.clients[client]
        .waiting
        .as_ref()
        .is_some_and(|it| it.outlasts_eof)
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
        return server
            .connections
            .delegated
            .wait(client, requests.part(range));
    }
    hooks::explain(server, || Step::ReadByThread(client, range.len()));
    let mut reply = reply::begin(server, client);
    let db = server.clients[client].db;
    let rest = run(
        Executor::new(el, server, client, &mut reply),
        db,
        requests,
        range,
    );
    client::enforce_input_limit(server, client, 0);
    let held = client::held_bytes(server, client);
    let delegated = &mut server.connections.delegated;
    delegated.set_held_input(client, held);
    match &server.clients[client] {
        it if it.is_closing => {}
        it if it.is_waiting() => delegated.wait(client, requests.part(rest)),
        _ => delegated.order(client, Order::Continue),
    }
    if outlasts_eof(server, client) {
        server
            .connections
            .delegated
            .order(client, Order::PauseReading);
    }
    reply::end(server, client, reply);
}

/// Runs the requests in `turn` until the client has to wait or is closing. Returns those that are left.
fn run(
    mut executor: Executor<'_>,
    db: usize,
    requests: &Requests,
    mut turn: Range<usize>,
) -> Range<usize> {
    hooks::before_batch(executor.server);
    while executor.takes_requests()
        && let Some(next) = turn.next()
    {
        let keys = executor.server.keyspace.databases()[db].table();
        fetch_parsed_keys(keys, &requests.list, next);
        match &requests.list[next] {
            Request::Ordinary {
                words,
                command,
                first_hash,
            } => requests.with_args(words, |args| {
                executor.run(args, command.map(table::get), *first_hash);
            }),
            Request::Owned(request) => executor.run_owned(request),
            Request::Malformed(error) => executor.reject(**error),
        }
    }
    turn
}

/// An I/O thread's requests, of however many clients, are fetched a batch at a time: call this before
/// each. That the next clients use the same database is a guess, which costs little when wrong.
#[inline]
fn fetch_parsed_keys(keys: &Table<Entry>, requests: &[Request], next: usize) {
    if next.is_multiple_of(BATCH) && requests.len() > next + 1 {
        let batch = requests[next..].iter().take(BATCH);
        load_ahead(batch.filter_map(|request| match request {
            Request::Ordinary { first_hash, .. } => first_hash.map(|hash| Lookup {
                keys,
                hash,
                rest: &[],
            }),
            _ => None,
        }));
    }
}
