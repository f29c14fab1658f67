//! Serving blocked clients once their keys have changed, by running their commands again.

use super::call::call_later;
use super::{Origin, Pipeline, Session, table};
use crate::resp::Reply;
use crate::state::{ClientId, Server};
use crate::store::{Entry, Key, Kind};

/// Serves each changed key's clients, oldest first. That may change more keys, which follow.
pub fn serve_blocked_clients(server: &mut Server, pipeline: &mut dyn Pipeline) {
    if server.scripts.is_busy() {
        return;
    }
    while let Some((db, name)) = server.blocking.next_signal() {
        let (key, mut ticket) = (Key::new(&name), 0);
        loop {
            server.keyspace.select(db);
            let holds = server.keyspace.peek(key).map(Entry::kind);
            let Some(next) = server
                .blocking
                .next_waiter(db, &name, holds.is_some(), ticket)
            else {
                break;
            };
            ticket = next.0;
            retry(server, next.1, holds, pipeline);
        }
    }
}

/// A command that has to wait again keeps its place and its timeout.
fn retry(server: &mut Server, id: ClientId, holds: Option<Kind>, pipeline: &mut dyn Pipeline) {
    let client = &server.clients[id];
    // What a client that has gone took would be lost.
    let is_connected = (client.connection).is_some_and(|found| server.connections.is_open(found));
    let Some(blocked) = client.blocked.as_ref().filter(|blocked| {
        is_connected && (blocked.wait.wakes_on_any_change || holds == Some(blocked.wait.kind))
    }) else {
        return;
    };
    let (command, args) = (table::get(blocked.command), blocked.wait.retry.clone());
    let mut reply = Reply::new(client.protocol);
    server.diagnostics.stopwatch.restart();
    let wait = args.with(|args| {
        let mut session = Session {
            server,
            id,
            args,
            reply: &mut reply,
            origin: Origin::Client,
            pipeline,
        };
        call_later(&mut session, command)
    });
    if wait.is_none() {
        server.release(id, &mut reply);
    }
}
