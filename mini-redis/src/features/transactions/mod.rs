//! MULTI and EXEC: the gate queues a client's commands, and EXEC runs them with nothing in between.

mod commands;
mod watch;

use crate::client::Transaction;
use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Error, Outcome, Session};

pub use commands::rows;
pub use watch::Watches;

/// The gate's last step. Returns whether it has kept the request for EXEC.
#[inline]
pub fn queues(session: &mut Session<'_>, command: &Command) -> Outcome<bool> {
    if session.client().transaction.is_none() || command.is(Flags::NEVER_QUEUED) {
        return Ok(false);
    }
    if command.is(Flags::NO_MULTI) {
        return Err(Error::new("ERR Command not allowed inside a transaction"));
    }
    queue(session, command);
    Ok(true)
}

#[inline(never)]
fn queue(session: &mut Session<'_>, command: &Command) {
    let queued = (command.id, session.args.to_owned());
    // A transaction that is bound to fail need not be kept.
    let is_touched = session.server.transactions.is_touched(session.id);
    if let Some(transaction) = &mut session.client().transaction
        && !transaction.is_spoiled
        && !is_touched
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
        // A cluster's client must see these as they are, to send the transaction elsewhere or later.
        let codes = ["MOVED ", "ASK ", "TRYAGAIN ", "CROSSSLOT ", "CLUSTERDOWN "];
        if codes
            .iter()
            .any(|code| error.text().starts_with(code.as_bytes()))
        {
            return error;
        }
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
    session.server.transactions.forget(session.id);
    session.client().transaction.take()
}
