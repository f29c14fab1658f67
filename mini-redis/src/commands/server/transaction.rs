//! MULTI, EXEC and WATCH.

use crate::commands::call::call_later;
use crate::commands::row::{ANY_TIME, FAST, NOSCRIPT, Row, family, server};
use crate::commands::table::{self, Command};
use crate::commands::{Error, Origin, Outcome, Session};
use crate::state::Transaction;
use crate::state::description::Keys::Rest;
use crate::state::description::{Categories, Flags};
use crate::store::Key;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let quick = NOSCRIPT | ANY_TIME | FAST | Flags::ALLOW_BUSY;
    family("transactions", Categories::TRANSACTION, [
        server("multi", 1, quick | Flags::NEVER_QUEUED, multi).doc("Starts queueing commands."),
        server("exec", 1, NOSCRIPT | ANY_TIME | Flags::SKIP_SLOWLOG | Flags::NEVER_QUEUED, exec).doc("Runs the queued commands as one."),
        server("discard", 1, quick | Flags::NEVER_QUEUED, discard).doc("Drops the queued commands."),
        server("watch", -2, quick | Flags::NEVER_QUEUED, watch).inspects(Rest(1)).doc("Makes the next EXEC depend on keys not changing."),
        server("unwatch", 1, quick, unwatch).doc("Forgets the watched keys."),
    ])
}

/// Keeps a request for EXEC.
pub fn queue(session: &mut Session<'_>, command: &Command) {
    let queued = (command.id, session.args.to_owned());
    if let Some(transaction) = &mut session.client().transaction
        && !transaction.is_spoiled
    {
        transaction.footprint += size_of_val(&queued) + queued.1.footprint();
        transaction.commands.push(queued);
    }
    session.reply.simple("QUEUED");
}

/// A request that the gate refuses spoils the transaction, and a refused EXEC ends it. Returns the
/// error to reply with.
pub fn note_refusal(session: &mut Session<'_>, command: Option<&Command>, error: Error) -> Error {
    if command.is_some_and(|command| command.name == "exec") {
        end(session);
        let reason = error.text().strip_prefix(b"ERR ").unwrap_or(error.text());
        return [b"EXECABORT Transaction discarded because of: ", reason]
            .concat()
            .into();
    }
    if let Some(transaction) = &mut session.client().transaction {
        transaction.is_spoiled = true;
    }
    error
}

/// Leaves the transaction, if there is one, and stops watching.
pub fn end(session: &mut Session<'_>) -> Option<Box<Transaction>> {
    session.server.watches.forget(session.id);
    session.client().transaction.take()
}

fn multi(session: &mut Session<'_>) -> Outcome {
    if session.client().transaction.is_some() {
        return Err(Error::new("ERR MULTI calls can not be nested"));
    }
    session.client().transaction = Some(Box::default());
    session.reply.ok();
    Ok(())
}

fn discard(session: &mut Session<'_>) -> Outcome {
    if session.client().transaction.is_none() {
        return Err(Error::new("ERR DISCARD without MULTI"));
    }
    end(session);
    session.reply.ok();
    Ok(())
}

fn exec(session: &mut Session<'_>) -> Outcome {
    let transaction = session.client().transaction.take();
    let transaction = transaction.ok_or(Error::new("ERR EXEC without MULTI"))?;
    let is_touched = watched_key_has_changed(session);
    end(session);
    if transaction.is_spoiled {
        return Err(Error::new(
            "EXECABORT Transaction discarded because of previous errors.",
        ));
    }
    if is_touched {
        session.reply.null_array();
        return Ok(());
    }
    session.reply.array(transaction.commands.len());
    for (command, args) in transaction.commands {
        args.with(|args| {
            call_later(
                &mut session.nested(args, Origin::Transaction),
                table::get(command),
            )
        });
    }
    Ok(())
}

/// A key whose time is up has changed, whether or not anybody has noticed.
fn watched_key_has_changed(session: &mut Session<'_>) -> bool {
    let server = &mut *session.server;
    let mut has_expired = false;
    for (db, key) in server.watches.keys_of(session.id) {
        server.keyspace.select(*db);
        has_expired |=
            server.keyspace.expire_if_due(Key::new(key)) && server.watches.existed(*db, key);
    }
    server.announce_changes();
    has_expired || server.watches.is_touched(session.id)
}

fn watch(session: &mut Session<'_>) -> Outcome {
    if session.client().transaction.is_some() {
        return Err(Error::new("ERR WATCH inside MULTI is not allowed"));
    }
    let (db, server) = (session.client().db, &mut *session.server);
    for name in session.args.from(1) {
        // A key that has already expired goes first, so that its removal is not a change.
        let key = Key::new(name);
        server.keyspace.expire_if_due(key);
        server.announce_changes();
        let exists = server.keyspace.peek(key).is_some();
        server.watches.watch(session.id, db, name, exists);
    }
    session.reply.ok();
    Ok(())
}

fn unwatch(session: &mut Session<'_>) -> Outcome {
    session.server.watches.forget(session.id);
    session.reply.ok();
    Ok(())
}
