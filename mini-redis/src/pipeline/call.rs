//! Calling a command that has passed the gate. EXEC, scripts and the link to a master come here too.

use crate::client;
use crate::commands::description::Flags;
use crate::commands::table::{self, Command};
use crate::commands::{Error, Session, Wait};
use crate::hooks::{self, Ended, Step};
use crate::resp::Args;
use crate::throttle::warn_sparingly;

/// Runs a command, with all that follows from it. One that has to wait returns what for, and has
/// not replied.
#[inline(always)]
pub fn call(
    session: &mut Session<'_>,
    command: &'static Command,
    first_hash: Option<u64>,
) -> Option<Box<Wait>> {
    if table::has_renames()
        && !session.args[0].eq_ignore_ascii_case(command.first_word().as_bytes())
    {
        return call_by_own_name(session, command);
    }
    let started = hooks::before_command(session.server);
    let start = session.reply.mark();
    let (access, writes) = (session.client().access(), session.server.keyspace.writes);

    let mut wait = None;
    let mut outcome = command.run(session, access, first_hash, &mut wait);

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

/// The name that `rename-command` gave it goes no further: not into the AOF, nor to replicas or logs.
#[cold]
#[inline(never)]
fn call_by_own_name(session: &mut Session<'_>, command: &'static Command) -> Option<Box<Wait>> {
    let words = [&[command.first_word().as_bytes()], session.args.from(1)].concat();
    let mut renamed = session.nested(Args::new(&words), session.origin);
    call(&mut renamed, command, None)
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
