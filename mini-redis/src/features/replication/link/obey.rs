//! Running one of the master's commands. The master has admitted it, so it meets no gate here.

use crate::commands::description::Flags;
use crate::commands::table::{self, Command};
use crate::commands::{Error, Outcome, Session, is_ignored};
use crate::pipeline::call;
use crate::resp::Args;

/// The command to call, unless the request is one to pass over. `command` is what the table has for it.
#[inline]
pub fn admit(
    command: Option<&'static Command>,
    args: Args<'_>,
) -> Outcome<Option<&'static Command>> {
    if is_ignored(args) {
        return Ok(None);
    }
    let command = table::check(command, args)?;
    if !command.is(Flags::FROM_MASTER) {
        return Err(Error::not_replayable(args[0]));
    }
    Ok(Some(command))
}

pub fn obey(
    session: &mut Session<'_>,
    command: Option<&'static Command>,
    first_hash: Option<u64>,
) -> Outcome {
    let Some(command) = admit(command, session.args)? else {
        return Ok(());
    };
    session.client().last_command = Some(command.id);
    let errors = session.server.stats.error_replies;
    let writes = session.server.keyspace.writes;
    call::call(session, command, first_hash);
    // One that fails after changing something did so on the master too.
    if session.server.stats.error_replies == errors || session.server.keyspace.writes != writes {
        session.reply.clear();
        return Ok(());
    }
    let line = session.reply.flatten().to_vec();
    session.reply.clear();
    let text = line.strip_prefix(b"-").unwrap_or(&line).trim_ascii_end();
    Err(text.to_vec().into())
}
