//! Deciding whether a request may run. The checks themselves are listed in `hooks::admit`.

use crate::client;
use crate::commands::table::{self, Command};
use crate::commands::{Error, Origin, Outcome, Session};
use crate::hooks::{self, Admission, Step};
use crate::throttle::warn_sparingly;

#[inline]
pub fn admit(session: &mut Session<'_>, command: Option<&'static Command>) -> Outcome<Admission> {
    let known = table::check(command, session.args);
    let verdict = known.and_then(|command| hooks::admit(session, command));
    hooks::explain(session.server, || {
        Step::Gate(session.id, verdict.as_ref().copied())
    });
    verdict
}

/// For a command that was admitted earlier, and then queued or blocked. Returns whether it may
/// still run. If not, the client has been told why.
pub fn admit_again(session: &mut Session<'_>, command: &Command) -> bool {
    match hooks::admit_again(session, command) {
        Ok(()) => true,
        Err(error) => {
            refuse(session, Some(command), error);
            false
        }
    }
}

/// Deals with a client's request that may not run.
#[cold]
pub fn refuse(session: &mut Session<'_>, command: Option<&Command>, error: Error) {
    // A web page can make a browser send HTTP here, with commands in the body.
    let starts_with = |word: &[u8]| session.args[0].eq_ignore_ascii_case(word);
    if starts_with(b"POST") || starts_with(b"Host:") {
        warn_sparingly!("Closed client {}, which sent HTTP", session.id.number);
        return client::close(session.server, session.id);
    }
    let error = hooks::refused(session, command, error);
    answer_refusal(session, command, &error);
}

/// Replies with the error, and counts it.
pub fn answer_refusal(session: &mut Session<'_>, command: Option<&Command>, error: &Error) {
    session.reply.error(error.text());
    session.server.stats.count_error(error.text());
    // As in Redis, a command that was queued has been accepted once and for all.
    if let Some(command) = command.filter(|_| session.origin != Origin::Transaction) {
        session.server.stats.command(command.id).rejected += 1;
    }
}
