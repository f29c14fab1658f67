//! Running one of the master's commands. The master has admitted it, so it meets no gate here.

use crate::commands::description::Flags;
use crate::commands::table::{self, Command};
use crate::commands::{Error, Outcome, Session, is_ignored};
use crate::pipeline::call;

/// `command` is what the table has for the session's request.
pub fn obey(
    session: &mut Session<'_>,
    command: Option<&'static Command>,
    first_hash: Option<u64>,
) -> Outcome {
    if is_ignored(session.args) {
        return Ok(());
    }
    let command = table::check(command, session.args)?;
    if !command.is(Flags::FROM_MASTER) {
        return Err(Error::not_replayable(session.args[0]));
    }
    session.client().last_command = Some(command.id);
    let errors = session.server.stats.error_replies;
    let writes = session.server.keyspace.writes;
    call::call(session, command, first_hash);
    // One that fails after changing something did so on the master too.
    if session.server.stats.error_replies == errors || session.server.keyspace.writes != writes {
        session.reply.clear();
        return Ok(());
    }
    let line = session.reply.take_bytes().unwrap_or_default();
    let text = line.strip_prefix(b"-").unwrap_or(&line).trim_ascii_end();
    Err(text.to_vec().into())
}
