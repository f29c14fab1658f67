//! Calling a command that has passed the gate. EXEC, scripts and the link to a master come here too.

use crate::client;
use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Error, Session, Wait};
use crate::hooks::{self, Ended, Step};
use crate::throttle::warn_sparingly;

/// Runs a command, with all that follows from it. One that has to wait returns what for, and has
/// not replied.
#[inline(always)]
pub fn call(
    session: &mut Session<'_>,
    command: &'static Command,
    first_hash: Option<u64>,
) -> Option<Box<Wait>> {
    let started = hooks::before_command(session.server);
    let start = session.reply.mark();
    let (access, writes) = (session.client().access(), session.server.keyspace.writes);

    let (mut outcome, wait) = command.run(session, access, first_hash);

    if session.reply.is_overflowing() {
        outcome = Err(give_up_on_reply(session, command, outcome.is_ok()));
    }
    if let Err(error) = &outcome {
        session.reply.rewind(start);
        session.reply.error(error.text());
        session.server.stats.count_failure(command.id, error.text());
    }
    let ended = Ended {
        command,
        db: access.db,
        started,
        has_written: session.server.keyspace.writes != writes,
        must_wait: wait.is_some(),
    };
    hooks::after_command(session, &ended);
    hooks::explain(session.server, || Step::Call(session.id, ended, &outcome));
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
        client::kill(session.server, session.id);
    }
    Error::REPLY_TOO_LARGE
}
