//! The one way for a client to wait, whether for a key, for replicas or for the end of a pause.
//!
//! Nothing sleeps. The client just has no more requests run until a feature ends its wait. What it
//! waits for is kept by that feature, which also gives the [`WaitKind`].

use std::time::Duration;

use ae::{Next, TimerId};

use super::output::queue_replies;
use super::{ClientId, ConnectionId, ReplyMode};
use crate::hooks;
use crate::resp::Reply;
use crate::server::{Loop, Server};

/// What differs from one kind of wait to another.
pub struct WaitKind {
    /// Writes the reply to a wait that has timed out. Without one, the wait cannot be cut short.
    pub answer_timeout: Option<fn(&mut Server, ClientId, &mut Reply)>,
    /// Takes the client, which has this ticket, out of the feature's own lists.
    pub forget: fn(&mut Server, ClientId, u64),
}

pub struct Waiting {
    kind: &'static WaitKind,
    /// Each wait gets a higher one than the last, so it gives the order to serve clients in.
    pub ticket: u64,
    pub has_timeout: bool,
    timer: Option<TimerId>,
    /// The size of a request that is kept meanwhile, which counts as the client's input.
    pub held_bytes: usize,
    /// See [`wait_past_eof`].
    pub outlasts_eof: bool,
}

/// Makes a client wait, until [`release`], [`stop_waiting`] or the timeout.
pub fn wait<'a>(
    server: &'a mut Server,
    id: ClientId,
    kind: &'static WaitKind,
    timeout: Option<Duration>,
) -> &'a mut Waiting {
    server.clients.last_ticket += 1;
    let ticket = server.clients.last_ticket;
    if let Some(after) = timeout {
        server.defer(move |el, server| start_timer(el, server, id, ticket, after));
    }
    server.clients[id].waiting.insert(Box::new(Waiting {
        kind,
        ticket,
        has_timeout: timeout.is_some(),
        timer: None,
        held_bytes: 0,
        outlasts_eof: false,
    }))
}

/// For a wait that the client cannot know of, since Redis would have blocked instead. If the client stops
/// sending meanwhile, its requests must still run, so its end of file is left unread until they have.
pub fn wait_past_eof(server: &mut Server, id: ClientId) {
    let client = &mut server.clients[id];
    if let Some(waiting) = &mut client.waiting {
        waiting.outlasts_eof = true;
        if let Some(ConnectionId::Main(connection)) = client.connection {
            server.connections.main.pause_reading(connection);
        }
    }
}

/// Ends a client's wait with `reply`, and goes on with the requests behind it.
pub fn release(server: &mut Server, id: ClientId, reply: &mut Reply) {
    if stop_waiting(server, id).is_none() {
        return;
    }
    hooks::wait_ended(server, id);
    if server.clients[id].reply_mode == ReplyMode::On {
        hooks::explain(server, || hooks::Step::Reply(id, reply.len()));
        queue_replies(server, id, reply);
    }
    let client = &mut server.clients[id];
    client.reply_mode.advance();
    client.active_at = server.keyspace.now;
    if let Some(connection) = client.connection {
        server.connections.redeliver(connection);
    }
}

/// Ends a client's wait with `error`, or without one as its timeout does. Returns whether it had a
/// wait that can be cut short.
pub fn interrupt(server: &mut Server, id: ClientId, error: Option<&[u8]>) -> bool {
    let client = &server.clients[id];
    let Some(answer_timeout) = client
        .waiting
        .as_ref()
        .and_then(|it| it.kind.answer_timeout)
    else {
        return false;
    };
    let mut reply = Reply::new(client.protocol);
    // The command does not run again, which is when it would have been counted.
    if let Some(command) = client.last_command {
        server.stats.count_call(command, 0);
        if let Some(error) = error {
            server.stats.count_failure(command, error);
        }
    }
    match error {
        Some(error) => reply.error(error),
        None => answer_timeout(server, id, &mut reply),
    }
    release(server, id, &mut reply);
    true
}

/// Ends a client's wait, if it has one, with no reply.
pub fn stop_waiting(server: &mut Server, id: ClientId) -> Option<Box<Waiting>> {
    let waiting = server.clients[id].waiting.take()?;
    (waiting.kind.forget)(server, id, waiting.ticket);
    if waiting.outlasts_eof
        && let Some(ConnectionId::Main(connection)) = server.clients[id].connection
    {
        server.connections.main.resume_reading(connection);
    }
    if let Some(timer) = waiting.timer {
        server.defer(move |el, _| _ = el.delete_time_event(timer));
    }
    Some(waiting)
}

fn start_timer(el: &mut Loop, server: &mut Server, id: ClientId, ticket: u64, after: Duration) {
    let Some(waiting) = with_ticket(server, id, ticket) else {
        return;
    };
    waiting.timer = Some(el.create_time_event(after, move |_, server, _| {
        // The wait may have ended in this very iteration, before its timer could be deleted.
        if with_ticket(server, id, ticket).is_some() {
            interrupt(server, id, None);
        }
        Next::Stop
    }));
}

/// `None` if that wait has ended.
fn with_ticket(server: &mut Server, id: ClientId, ticket: u64) -> Option<&mut Waiting> {
    let waiting = server.clients.get_mut(id)?.waiting.as_deref_mut()?;
    (waiting.ticket == ticket).then_some(waiting)
}
