//! MULTI, EXEC and WATCH.

use super::end;
use crate::commands::description::{Categories, Flags};
use crate::commands::keys::Keys::Rest;
use crate::commands::keys::RO;
use crate::commands::row::{ANY_TIME, FAST, NOSCRIPT, Row, family, server};
use crate::commands::{Error, Origin, Outcome, Session, table};
use crate::hooks;
use crate::pipeline::{call, gate};
use crate::store::{Access, Key};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let quick = NOSCRIPT | ANY_TIME | FAST | Flags::ALLOW_BUSY;
    family("transactions", Categories::TRANSACTION, [
        server("multi", 1, quick | Flags::NEVER_QUEUED, multi).doc("Starts queueing commands."),
        server("exec", 1, NOSCRIPT | ANY_TIME | Flags::SKIP_SLOWLOG | Flags::NEVER_QUEUED, exec)
            .doc("Runs the queued commands as one."),
        server("discard", 1, quick | Flags::NEVER_QUEUED, discard).doc("Drops the queued commands."),
        server("watch", -2, quick | Flags::NEVER_QUEUED, watch).keys(Rest(1), RO)
            .syntax("key...").doc("Makes the next EXEC depend on keys not changing."),
        server("unwatch", 1, quick, unwatch).doc("Forgets the watched keys."),
    ])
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
            let (mut session, command) = (
                session.nested(args, Origin::Transaction),
                table::get(command),
            );
            if gate::admit_again(&mut session, command) {
                call::call(&mut session, command, None);
            }
        });
    }
    Ok(())
}

/// A key whose time is up has changed, whether or not anybody has noticed.
fn watched_key_has_changed(session: &mut Session<'_>) -> bool {
    let server = &mut *session.server;
    let mut has_expired = false;
    for (db, key) in server.transactions.keys_of(session.id) {
        let mut view = server.keyspace.view(Access::to(*db));
        has_expired |= view.expire_if_due(Key::new(key)) && server.transactions.existed(*db, key);
    }
    hooks::announce_changes(server);
    has_expired || server.transactions.is_touched(session.id)
}

fn watch(session: &mut Session<'_>) -> Outcome {
    if session.client().transaction.is_some() {
        return Err(Error::new("ERR WATCH inside MULTI is not allowed"));
    }
    let (db, server) = (session.client().db, &mut *session.server);
    for name in session.args.from(1) {
        // A key that has already expired goes first, so that its removal is not a change.
        let key = Key::new(name);
        server.keyspace.view(Access::to(db)).expire_if_due(key);
        hooks::announce_changes(server);
        let exists = server.keyspace.view(Access::to(db)).peek(key).is_some();
        server.transactions.watch(session.id, db, name, exists);
    }
    session.reply.ok();
    Ok(())
}

fn unwatch(session: &mut Session<'_>) -> Outcome {
    session.server.transactions.forget(session.id);
    session.reply.ok();
    Ok(())
}
