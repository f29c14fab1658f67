//! Running a command from the append-only file. It was admitted and answered when it first ran, so
//! it meets neither the gate nor the hooks. MULTI and EXEC are the reader's business.

use std::mem;

use crate::client::ClientId;
use crate::commands::description::Flags;
use crate::commands::table::{self, Command};
use crate::commands::{Error, Origin, Outcome, Session, in_our_terms};
use crate::resp::Args;
use crate::server::{Loop, Server};

/// `client` keeps the database that the file has selected.
pub fn replay(el: &mut Loop, server: &mut Server, client: ClientId, args: Args<'_>) -> Outcome {
    match in_our_terms(args) {
        None => apply(el, server, client, args),
        Some(words) if words.is_empty() => Ok(()),
        Some(words) => apply(el, server, client, Args::new(&words)),
    }
}

/// Whether an append-only file could hold the command. It does not run.
pub fn check_replayable(args: Args<'_>) -> Outcome {
    match in_our_terms(args) {
        // Redis writes it in more forms than the one that we can run.
        None if args[0].eq_ignore_ascii_case(b"hsetex") => Ok(()),
        None => find(args).map(drop),
        Some(_) => Ok(()),
    }
}

fn find(args: Args<'_>) -> Outcome<&'static Command> {
    let command = table::check(table::lookup(&args), args)?;
    if !command.is(Flags::FROM_AOF) {
        return Err(Error::not_replayable(args[0]));
    }
    Ok(command)
}

fn apply(el: &mut Loop, server: &mut Server, id: ClientId, args: Args<'_>) -> Outcome {
    let command = find(args)?;
    let (writes, mut reply) = (server.keyspace.writes, mem::take(&mut server.spare_reply));
    let mut session = Session {
        server,
        id,
        args,
        reply: &mut reply,
        origin: Origin::Transaction,
        services: el,
    };
    let access = session.client().access();
    let (outcome, _) = command.run(&mut session, access, None);
    reply.clear();
    server.spare_reply = reply;
    server.keyspace.changes.clear();
    server.keyspace.garbage.clear();
    // One that fails after changing something did so the first time too.
    if server.keyspace.writes == writes {
        outcome
    } else {
        Ok(())
    }
}
