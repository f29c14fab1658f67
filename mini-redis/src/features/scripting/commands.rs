//! EVAL, SCRIPT and FCALL.

use std::rc::Rc;

use super::cache::Sha;
use super::run::{self, Script};
use super::{busy, functions};
use crate::commands::description::{Categories, Flags};
use crate::commands::keys::Keys::Counted;
use crate::commands::keys::{ACCESS, RO, RW, UPDATE};
use crate::commands::row::{NOSCRIPT, READONLY, Row, family, server};
use crate::commands::tips::{AGG_LOGICAL_AND, ALL_NODES, ALL_SHARDS, ALL_SUCCEEDED, ONE_SUCCEEDED};
use crate::commands::{Error, Outcome, Session, parse};
use crate::lua::Role;

const NO_SUCH_SCRIPT: Error = Error::new("NOSCRIPT No matching script. Please use EVAL.");

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    // MONITOR shows a script before its calls, and so not in the usual way.
    let runs = NOSCRIPT | Flags::STALE | Flags::SKIP_MONITOR;
    let (writing, reading) = (runs | Flags::MAY_REPLICATE, runs | READONLY);
    // Redis 6 and earlier could log a script in place of its effects.
    let logged = Flags::FROM_AOF;
    let mut rows = family("scripting", Categories::SCRIPTING, [
        server("eval", -3, writing | logged, |session| eval(session, false)).keys(Counted(2), RW | ACCESS | UPDATE)
            .syntax("script numkeys:int [key]... [arg]...").doc("Runs a Lua script."),
        server("evalsha", -3, writing | logged, |session| evalsha(session, false)).keys(Counted(2), RW | ACCESS | UPDATE)
            .syntax("sha1 numkeys:int [key]... [arg]...").doc("Runs a known script by its SHA-1."),
        server("eval_ro", -3, reading, |session| eval(session, true)).keys(Counted(2), RO | ACCESS)
            .syntax("script numkeys:int [key]... [arg]...").doc("Runs a Lua script that may not write."),
        server("evalsha_ro", -3, reading, |session| evalsha(session, true)).keys(Counted(2), RO | ACCESS)
            .syntax("sha1 numkeys:int [key]... [arg]...").doc("Runs a known script that may not write."),
        server("fcall", -3, writing, |session| fcall(session, false)).keys(Counted(2), RW | ACCESS | UPDATE)
            .syntax("function numkeys:int [key]... [arg]...").doc("Runs a function of a library."),
        server("fcall_ro", -3, reading, |session| fcall(session, true)).keys(Counted(2), RO | ACCESS)
            .syntax("function numkeys:int [key]... [arg]...").doc("Runs a function that has the flag `no-writes`."),
        server("script|load", 3, NOSCRIPT | Flags::STALE | logged, load).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .syntax("script").doc("Keeps a script, and tells its SHA-1."),
        server("script|exists", -3, NOSCRIPT, exists).tips(&[ALL_SHARDS, AGG_LOGICAL_AND])
            .syntax("sha1...").doc("Tells which scripts are known."),
        server("script|flush", -2, NOSCRIPT, flush).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .syntax("[ASYNC | SYNC]").doc("Forgets every script."),
        server("script|kill", 2, NOSCRIPT | Flags::ALLOW_BUSY, |session| busy::kill(session, Role::Scripts)).tips(&[ALL_SHARDS, ONE_SUCCEEDED])
            .doc("Stops a busy script that has not written."),
    ]);
    // A user who may read is not thereby allowed to run scripts.
    rows.iter_mut().for_each(|row| row.description.categories.remove(Categories::READ));
    rows.extend(functions::rows());
    rows
}

fn eval(session: &mut Session<'_>, is_read_only: bool) -> Outcome {
    let lists = keys_and_arguments(session.args.from(2))?;
    let script = add(session, session.args[1])?;
    // An AOF may go on to name it by its SHA-1, however many others come between.
    if session.client().is_replaying {
        session.server.scripting.cache.pin(&script);
    }
    session.server.scripting.cache.trim();
    run::script(session, &script, lists, is_read_only)
}

fn evalsha(session: &mut Session<'_>, is_read_only: bool) -> Outcome {
    if session.args[1].len() != size_of::<Sha>() {
        return Err(NO_SUCH_SCRIPT);
    }
    let lists = keys_and_arguments(session.args.from(2))?;
    let script = (session.server.scripting.cache.find(session.args[1])).ok_or(NO_SUCH_SCRIPT)?;
    run::script(session, &script, lists, is_read_only)
}

fn fcall(session: &mut Session<'_>, is_read_only: bool) -> Outcome {
    let function = session.server.scripting.functions.find(session.args[1]);
    let function = function.ok_or(Error::new("ERR Function not found"))?;
    parse::integer(session.args[2]).or(Err(Error::new("ERR Bad number of keys provided")))?;
    let lists = keys_and_arguments(session.args.from(2))?;
    run::script(session, &function, lists, is_read_only)
}

/// `words` starts with the number of keys.
fn keys_and_arguments<'a>(words: &'a [&'a [u8]]) -> Outcome<[&'a [&'a [u8]]; 2]> {
    let count = usize::try_from(parse::integer(words[0])?)
        .map_err(|_| Error::new("ERR Number of keys can't be negative"))?;
    (words[1..].split_at_checked(count).map(Into::into)).ok_or(Error::new(
        "ERR Number of keys can't be greater than number of args",
    ))
}

fn add(session: &mut Session<'_>, source: &[u8]) -> Outcome<Rc<Script>> {
    let server = &mut *session.server;
    let script = server
        .scripting
        .cache
        .add(source, server.config.script_memory_limit);
    server.scripting.note_memory();
    script.map_err(|failure| failure.text.into())
}

fn load(session: &mut Session<'_>) -> Outcome {
    let script = add(session, session.args[2])?;
    session.server.scripting.cache.pin(&script);
    session.reply.bulk(&script.name);
    Ok(())
}

fn exists(session: &mut Session<'_>) -> Outcome {
    session.reply.array(session.args.len() - 2);
    for sha in session.args.from(2) {
        let is_known = session.server.scripting.cache.find(sha).is_some();
        session.reply.integer(is_known.into());
    }
    Ok(())
}

fn flush(session: &mut Session<'_>) -> Outcome {
    match session.args.from(2) {
        [] => {}
        [mode] if matches!(&*parse::keyword(mode), b"SYNC" | b"ASYNC") => {}
        _ => {
            return Err(Error::new(
                "ERR SCRIPT FLUSH only support SYNC|ASYNC option",
            ));
        }
    }
    session.server.scripting.cache.flush();
    session.server.scripting.note_memory();
    session.reply.ok();
    Ok(())
}
