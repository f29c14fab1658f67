//! Running a command from the append-only file. It was admitted and answered when it first ran, so
//! it meets neither the gate nor the hooks. MULTI and EXEC are the reader's business.

use std::mem;

use crate::client::ClientId;
use crate::commands::description::Flags;
use crate::commands::table::{self, Command};
use crate::commands::{Error, Origin, Outcome, Services, Session, is_ignored};
use crate::resp::Args;
use crate::server::Server;

/// Whether an append-only file could hold the command. It does not run.
pub fn check_replayable(args: Args<'_>) -> Outcome {
    if is_ignored(args) {
        Ok(())
    } else {
        find(args).map(drop)
    }
}

fn find(args: Args<'_>) -> Outcome<&'static Command> {
    let command = table::check(table::lookup_called(&args), args)?;
    if !command.is(Flags::FROM_AOF) {
        return Err(Error::not_replayable(args[0]));
    }
    Ok(command)
}

/// The client keeps the database that the file has selected.
pub fn replay(
    services: &mut dyn Services,
    server: &mut Server,
    id: ClientId,
    args: Args<'_>,
) -> Outcome {
    let command = match find(args) {
        Err(_) if is_ignored(args) => return Ok(()),
        found => found?,
    };
    let (writes, mut reply) = (server.keyspace.writes, mem::take(&mut server.spare_reply));
    let mut session = Session {
        server,
        id,
        args,
        reply: &mut reply,
        origin: Origin::Transaction,
        services,
    };
    let access = session.client().access();
    let outcome = command.run(&mut session, access, None, &mut None);
    reply.clear();
    server.spare_reply = reply;
    server.keyspace.changes.clear();
    server.keyspace.garbage = Default::default();
    // One that fails after changing something did so the first time too.
    if server.keyspace.writes == writes {
        outcome
    } else {
        Ok(())
    }
}
