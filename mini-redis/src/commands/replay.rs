//! Running a command from the log or from the master. It was admitted and answered when it first
//! ran, so it passes no gate.

use super::row::Handler;
use super::table::Command;
use super::{Context, Error, Outcome, Session, call, gate, parse, table};
use crate::resp::Args;
use crate::state::Server;

/// What a master sends besides commands on data.
const FOR_REPLICAS: [&str; 4] = ["select", "ping", "publish", "spublish"];

/// Runs a command from the log, and tells nobody. `db` is the database that the log has selected.
/// MULTI and EXEC are the caller's business.
pub fn replay(server: &mut Server, db: &mut usize, args: Args<'_>) -> Outcome {
    match *args {
        [name, index] if is(name, "select") => {
            *db = parse::db_index(index, server.config.databases)?;
            Ok(())
        }
        _ => match in_our_terms(args) {
            None => apply(server, *db, args),
            Some(words) if words.is_empty() => Ok(()),
            Some(words) => apply(server, *db, Args::new(&words)),
        },
    }
}

/// Runs a command from the master, with all that follows from a client's. `command` is what the
/// table has for it. MULTI and EXEC are the caller's business.
pub fn obey(
    session: &mut Session<'_>,
    command: Option<&'static Command>,
    first_hash: Option<u64>,
) -> Outcome {
    match in_our_terms(session.args) {
        None => call_for_master(session, command, first_hash),
        Some(words) if words.is_empty() => Ok(()),
        Some(words) => {
            let mut session = session.nested(Args::new(&words), session.origin);
            call_for_master(&mut session, table::lookup(&words), None)
        }
    }
}

/// Rewrites a form that Redis logs and that no client of ours may send. No words are nothing to do.
#[inline]
fn in_our_terms(args: Args<'_>) -> Option<Vec<&[u8]>> {
    match *args.from(0) {
        // HINCRBYFLOAT, from Redis 8.
        [name, key, option, _, b"1", field, value]
            if is(name, "hsetex") && is(option, "keepttl") =>
        {
            Some(vec![b"HSET", key, field, value])
        }
        // From Redis 6 and earlier.
        [name, ..] if is(name, "script") => Some(Vec::new()),
        _ => None,
    }
}

#[inline]
fn is(word: &[u8], name: &str) -> bool {
    word.eq_ignore_ascii_case(name.as_bytes())
}

fn not_on_data(args: Args<'_>) -> Error {
    Error::quoting("ERR '", args[0], "' is not a command on data")
}

fn call_for_master(
    session: &mut Session<'_>,
    command: Option<&'static Command>,
    first_hash: Option<u64>,
) -> Outcome {
    let command = command.ok_or_else(|| gate::unknown_command(session.args))?;
    gate::check_arity(command, session.args)?;
    if !command.is_data() && !FOR_REPLICAS.contains(&command.name) {
        return Err(not_on_data(session.args));
    }
    session.client().last_command = Some(command.id);
    let (errors, writes) = (
        session.server.stats.error_replies,
        session.server.keyspace.writes,
    );
    call::call(session, command, first_hash);
    // One that fails after changing something did so on the master too.
    if session.server.stats.error_replies == errors || session.server.keyspace.writes != writes {
        session.reply.clear();
        return Ok(());
    }
    let line = session.reply.take_bytes().unwrap_or_default();
    Err(line
        .strip_prefix(b"-")
        .unwrap_or(&line)
        .trim_ascii_end()
        .to_vec()
        .into())
}

/// Whether a log could hold the command. It does not run.
pub fn check_replayable(args: Args<'_>) -> Outcome {
    if is(args[0], "select") || is(args[0], "hsetex") || is(args[0], "script") {
        return Ok(());
    }
    handler_of(args).map(drop)
}

fn handler_of(args: Args<'_>) -> Outcome<fn(&mut Context<'_>) -> Outcome> {
    let command = table::lookup(&args).ok_or_else(|| gate::unknown_command(args))?;
    gate::check_arity(command, args)?;
    let Handler::Data(handler) = command.handler else {
        return Err(not_on_data(args));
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
