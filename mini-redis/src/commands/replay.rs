//! Running a command from the log. It was admitted, counted and answered when it first ran, so it
//! goes straight to its handler.

use super::row::Handler;
use super::{Context, Error, Outcome, gate, parse, table};
use crate::resp::Args;
use crate::state::Server;

/// `db` is the database that the log has selected. MULTI and EXEC are the caller's business.
pub fn replay(server: &mut Server, db: &mut usize, args: Args<'_>) -> Outcome {
    let is = |word: &[u8], name: &str| word.eq_ignore_ascii_case(name.as_bytes());
    match *args {
        [name, index] if is(name, "select") => {
            *db = parse::db_index(index, server.config.databases)?;
            Ok(())
        }
        // How Redis 8 logs HINCRBYFLOAT.
        [name, key, option, _, b"1", field, value]
            if is(name, "hsetex") && is(option, "keepttl") =>
        {
            apply(server, *db, Args::new(&[b"HSET", key, field, value]))
        }
        // Redis 6 and earlier log these, which change no data.
        [name, ..] if is(name, "script") => Ok(()),
        _ => apply(server, *db, args),
    }
}

/// Whether a log could hold the command. It does not run.
pub fn check_replayable(args: Args<'_>) -> Outcome {
    let is = |name: &str| args[0].eq_ignore_ascii_case(name.as_bytes());
    if is("select") || is("hsetex") || is("script") {
        return Ok(());
    }
    handler_of(args).map(drop)
}

fn handler_of(args: Args<'_>) -> Outcome<fn(&mut Context<'_>) -> Outcome> {
    let command = table::lookup(&args).ok_or_else(|| gate::unknown_command(args))?;
    gate::check_arity(command, args)?;
    let Handler::Data(handler) = command.handler else {
        return Err(Error::quoting(
            "ERR '",
            args[0],
            "' is not a command on data",
        ));
    };
    Ok(handler)
}

fn apply(server: &mut Server, db: usize, args: Args<'_>) -> Outcome {
    let handler = handler_of(args)?;
    let writes = server.keyspace.writes;
    server.keyspace.select(db);
    let outcome = handler(&mut Context {
        args,
        db: &mut server.keyspace,
        reply: &mut server.spare_reply,
        journal: &mut server.journal,
        config: &server.config,
        may_block: false,
        wait: None,
        first_hash: None,
    });
    server.spare_reply.clear();
    server.keyspace.changes.clear();
    server.keyspace.garbage.clear();
    // One that fails after changing something did so the first time too.
    if server.keyspace.writes == writes {
        outcome
    } else {
        Ok(())
    }
}
