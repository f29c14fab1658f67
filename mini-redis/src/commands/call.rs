//! Calling a command, and all that follows from it.

use super::gate::{self, Admission};
use super::row::Handler;
use super::server::{client, transaction};
use super::table::Command;
use super::{Context, Error, Origin, Session, observe, permission, serve_blocked_clients};
use crate::state::ReplyMode;
use crate::state::blocking::Wait;
use crate::state::description::Flags;
use crate::throttle::warn_sparingly;

/// Handles one request from a client. `command` is what the table has for it, and `first_hash` the
/// hash of `args[1]` if that is known.
#[inline]
pub fn execute(
    session: &mut Session<'_>,
    command: Option<&'static Command>,
    first_hash: Option<u64>,
) {
    let start = session.reply.mark();
    let client = session.client();
    client.last_command = command.map(|command| command.id);
    let was_skipping = client.reply_mode == ReplyMode::SkipNext;
    if was_skipping {
        client.reply_mode = ReplyMode::On;
    }

    session.server.make_room();
    let mut waits = None;
    match gate::admit(session, command) {
        Ok(Admission::Call(command)) => {
            waits = call(session, command, first_hash).map(|wait| (command.id, wait));
        }
        Ok(Admission::Queue(command)) => transaction::queue(session, command),
        Ok(Admission::Postpone) => return postpone(session, was_skipping),
        Err(error) => refuse(session, command, error),
    }

    let client = &mut session.server.clients[session.id];
    let is_silent = was_skipping || client.reply_mode != ReplyMode::On;
    if is_silent && !command.is_some_and(|command| command.is(Flags::ANSWERS_BY_PUSH)) {
        session.reply.rewind(start);
        // WAIT blocks its client itself.
        (client.blocked.iter_mut()).for_each(|blocked| blocked.is_silent = true);
    }
    if let Some((command, wait)) = waits {
        session.server.block(session.id, command, *wait, is_silent);
    }
    // Before this client's next command, which might take what they are waiting for.
    if session.server.blocking.has_signals() {
        serve_blocked_clients(session.server, session.pipeline);
    }
}

/// Runs a command that passed the gate earlier, and was queued or blocked. Its user's rules may have
/// changed since, and so may the server's role.
pub(super) fn call_later(
    session: &mut Session<'_>,
    command: &'static Command,
) -> Option<Box<Wait>> {
    let allowed = permission::check(session, command);
    if let Err(error) = allowed.and_then(|()| gate::check_read_only(session.server, command)) {
        refuse(session, Some(command), error);
        return None;
    }
    call(session, command, None)
}

/// Runs a command that has passed the gate. If it has to wait, it has not replied.
#[inline]
pub(super) fn call(
    session: &mut Session<'_>,
    command: &'static Command,
    first_hash: Option<u64>,
) -> Option<Box<Wait>> {
    let start = session.reply.mark();
    let started = session.server.diagnostics.stopwatch.last_lap();
    let client = &session.server.clients[session.id];
    let (db, writes) = (client.db, session.server.keyspace.writes);
    session.server.keyspace.select(db);
    session.server.keyspace.no_touch = client.is_no_touch;

    let (mut outcome, wait) = match command.handler {
        Handler::Server(handler) => {
            session.server.journal.enter();
            let outcome = handler(session);
            session.server.journal.leave();
            (outcome, None)
        }
        Handler::Data(handler) => {
            let mut context = Context {
                args: session.args,
                db: &mut session.server.keyspace,
                reply: session.reply,
                journal: &mut session.server.journal,
                config: &session.server.config,
                may_block: session.origin == Origin::Client,
                wait: None,
                first_hash,
            };
            (handler(&mut context), context.wait)
        }
    };
    if session.reply.is_overflowing() {
        outcome = Err(give_up_on_reply(session, command, outcome.is_ok()));
    }
    if let Err(error) = outcome {
        session.reply.rewind(start);
        session.reply.error(error.text());
        session.server.stats.count_error(error.text());
        session.server.stats.command(command.id).failed += 1;
    }
    session.server.announce_changes_by(Some(session.id));
    if session.server.journal.is_enabled {
        // The writes of EXEC and its like are those of the commands that it ran, and logged.
        let has_written = session.server.keyspace.writes != writes;
        let sent = (has_written && command.is_data()).then_some(&*session.args);
        session.server.journal.log_command(db, sent);
        if has_written {
            session.server.note_write(session.id);
        }
    }
    if !session.server.tracking.is_empty() {
        (session.server).remember_reads(session.id, command, &session.args);
        if wait.is_none() {
            client::end_caching_exception(session, Some(command));
        }
    }
    let nanos = session.server.diagnostics.stopwatch.lap(started);
    // A command that waits is counted when it runs again.
    if wait.is_none() {
        observe::record(session, command, nanos);
    }
    wait
}

/// An error would say that nothing has changed, so a client whose write did run is closed instead.
#[cold]
fn give_up_on_reply(session: &mut Session<'_>, command: &Command, has_run: bool) -> Error {
    let has_written =
        has_run && (command.is(Flags::WRITE | Flags::MAY_REPLICATE) || command.name == "exec");
    if has_written && !session.client().is_closing {
        warn_sparingly!("Closing client {}: a reply is too large", session.id.number);
        session.server.stats.output_limit_disconnections += 1;
        session.server.kill_client(session.id);
    }
    Error::REPLY_TOO_LARGE
}

/// The request comes here again when the pause ends, so it must leave no trace.
#[cold]
fn postpone(session: &mut Session<'_>, was_skipping: bool) {
    if was_skipping {
        session.client().reply_mode = ReplyMode::SkipNext;
    }
    session.server.postpone(session.id, session.args.to_owned());
}

#[cold]
fn refuse(session: &mut Session<'_>, command: Option<&Command>, error: Error) {
    // A web page can make a browser send HTTP here, with commands in the body.
    let is_http = |word: &[u8]| session.args[0].eq_ignore_ascii_case(word);
    if is_http(b"POST") || is_http(b"Host:") {
        warn_sparingly!("Closed client {}, which sent HTTP", session.id.number);
        return session.server.close_client(session.id);
    }
    let error = transaction::note_refusal(session, command, error);
    client::end_caching_exception(session, None);
    reject(session, command, &error);
}

/// Answers and counts a request that did not pass the gate.
pub(super) fn reject(session: &mut Session<'_>, command: Option<&Command>, error: &Error) {
    session.reply.error(error.text());
    session.server.stats.count_error(error.text());
    if let Some(command) = command {
        session.server.stats.command(command.id).rejected += 1;
    }
}
