//! FUNCTION.

use std::time::{Duration, Instant};

use super::Functions;
use super::library::{self, Library};
use crate::commands::description::{Categories, Flags};
use crate::commands::row::{GROWS, NOSCRIPT, Row, WRITE, family, server};
use crate::commands::tips::{
    ALL_SHARDS, ALL_SUCCEEDED, NONDETERMINISTIC, ONE_SUCCEEDED, SPECIAL_RESPONSE, UNORDERED,
};
use crate::commands::{Error, Outcome, Session, parse};
use crate::features::scripting::busy;
use crate::formats::rdb::{self, Payload};
use crate::glob::Glob;
use crate::lua::Role;
use crate::resp::Reply;

/// The server does nothing else while a library's code runs.
const LONGEST_LOAD: Duration = Duration::from_millis(500);
const LONGEST_RESTORE: Duration = Duration::from_secs(5);

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let changing = NOSCRIPT | WRITE | Flags::FROM_AOF | Flags::FROM_MASTER;
    let everywhere = &[ALL_SHARDS, ALL_SUCCEEDED];
    family("scripting", Categories::SCRIPTING, [
        server("function|load", -3, changing | GROWS, load).tips(everywhere)
            .syntax("[REPLACE] function-code").doc("Adds a library of Lua functions, and tells its name."),
        server("function|delete", 3, changing, delete).tips(everywhere)
            .syntax("library-name").doc("Removes a library."),
        server("function|flush", -2, changing, flush).tips(everywhere)
            .syntax("[ASYNC | SYNC]").doc("Removes every library."),
        server("function|restore", -3, changing | GROWS, restore).tips(everywhere)
            .syntax("serialized-value [FLUSH | APPEND | REPLACE]").doc("Adds the libraries that FUNCTION DUMP returned."),
        server("function|dump", 2, NOSCRIPT, dump).doc("Returns every library in the form that FUNCTION RESTORE takes."),
        server("function|list", -2, NOSCRIPT, list).tips(&[UNORDERED])
            .syntax("[LIBRARYNAME library-name-pattern] [WITHCODE]").doc("Describes libraries and their functions."),
        server("function|stats", 2, NOSCRIPT | Flags::ALLOW_BUSY, stats).tips(&[NONDETERMINISTIC, ALL_SHARDS, SPECIAL_RESPONSE])
            .doc("Tells which function is busy, and how many there are."),
        server("function|kill", 2, NOSCRIPT | Flags::ALLOW_BUSY, |session| busy::kill(session, Role::Functions)).tips(&[ALL_SHARDS, ONE_SUCCEEDED])
            .doc("Stops a busy function that has not written."),
    ])
}

/// What comes from the AOF or from a master has loaded in time once already.
fn give_up_at(session: &mut Session<'_>, patience: Duration) -> Option<Instant> {
    (!session.client().access().is_replaying).then(|| Instant::now() + patience)
}

/// The command goes to the AOF and to replicas as it was sent.
fn note_change(session: &mut Session<'_>) {
    session.server.scripting.note_memory();
    session.server.keyspace.writes += 1;
    session.server.journal.record(session.args.iter());
}

/// No release of Redis can run these, and all pass over them in an AOF.
fn skip_early_form(subcommand: &str) -> Outcome {
    log::warn!("Skipping a FUNCTION {subcommand} from a release candidate of Redis 7.0");
    Ok(())
}

fn load(session: &mut Session<'_>) -> Outcome {
    if session.client().is_replaying && session.args[2].eq_ignore_ascii_case(b"LUA") {
        return skip_early_form("LOAD");
    }
    let (source, options) = session.args.from(2).split_last().ok_or(Error::SYNTAX)?;
    if let Some(unknown) = options
        .iter()
        .find(|word| !word.eq_ignore_ascii_case(b"REPLACE"))
    {
        return Err(Error::quoting("ERR Unknown option given: ", unknown, ""));
    }
    let (may_replace, give_up_at) = (!options.is_empty(), give_up_at(session, LONGEST_LOAD));
    let (functions, (name, _)) = (
        &mut session.server.scripting.functions,
        library::split(source)?,
    );
    functions.check_name(&name, may_replace)?;
    let library = functions.compile(source, &session.server.config, give_up_at)?;
    functions.add(library, may_replace)?;
    note_change(session);
    session.reply.bulk(name);
    Ok(())
}

fn delete(session: &mut Session<'_>) -> Outcome {
    let removed = session.server.scripting.functions.remove(session.args[2]);
    // An AOF may delete a library that was skipped.
    if removed.is_none() && !session.client().is_replaying {
        return Err(Error::new("ERR Library not found"));
    }
    note_change(session);
    session.reply.ok();
    Ok(())
}

fn flush(session: &mut Session<'_>) -> Outcome {
    match session.args.from(2) {
        [] => {}
        [mode] if matches!(&*parse::keyword(mode), b"SYNC" | b"ASYNC") => {}
        [_] => {
            return Err(Error::new(
                "ERR FUNCTION FLUSH only supports SYNC|ASYNC option",
            ));
        }
        _ => return Err(Error::subcommand_syntax(&session.args)),
    }
    session.server.scripting.functions = Functions::default();
    note_change(session);
    session.reply.ok();
    Ok(())
}

fn dump(session: &mut Session<'_>) -> Outcome {
    let sources = session.server.scripting.functions.sources();
    session.reply.bulk(rdb::dump_libraries(
        &sources,
        session.server.config.rdbcompression,
    ));
    Ok(())
}

/// It works on a copy, so that a failure changes nothing.
fn restore(session: &mut Session<'_>) -> Outcome {
    let policy = match session.args.from(3) {
        [] => parse::keyword(b"APPEND"),
        [policy] => parse::keyword(policy),
        _ => return Err(Error::subcommand_syntax(&session.args)),
    };
    let mut functions = match &*policy {
        b"FLUSH" => Functions::default(),
        b"APPEND" | b"REPLACE" => session.server.scripting.functions.clone(),
        _ => {
            let text =
                "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.";
            return Err(Error::new(text));
        }
    };
    let payload = Payload::check(session.args[2]);
    let payload = payload.ok_or(Error::new("ERR DUMP payload version or checksum are wrong"))?;
    let sources = match payload.to_libraries() {
        Ok(sources) => sources,
        Err(error) if error.is::<rdb::EarlyFunction>() && session.client().is_replaying => {
            return skip_early_form("RESTORE");
        }
        Err(error) => return Err(format!("ERR {error}").into()),
    };

    let (mut restored, give_up_at) = (Functions::default(), give_up_at(session, LONGEST_RESTORE));
    for source in &sources {
        restored.check_name(&library::split(source)?.0, false)?;
        let library = functions.compile(source, &session.server.config, give_up_at)?;
        restored.add(library, false)?;
    }
    // The old libraries all go first, since a function may have moved from one to another.
    for name in restored.libraries.keys() {
        if functions.remove(name).is_some() && *policy != *b"REPLACE" {
            return Err(Error::quoting("ERR Library ", name, " already exists"));
        }
    }
    for library in restored.libraries.into_values() {
        functions.add(library, false)?;
    }
    session.server.scripting.functions = functions;
    note_change(session);
    session.reply.ok();
    Ok(())
}

fn list(session: &mut Session<'_>) -> Outcome {
    let (mut pattern, mut with_code, mut words) = (None, false, session.args.from(2).iter());
    while let Some(word) = words.next() {
        match &*parse::keyword(word) {
            b"WITHCODE" if !with_code => with_code = true,
            b"LIBRARYNAME" if pattern.is_none() => {
                let given = words
                    .next()
                    .ok_or(Error::new("ERR library name argument was not given"))?;
                pattern = Some(parse::pattern(given)?.to_ascii_lowercase());
            }
            _ => return Err(Error::quoting("ERR Unknown argument ", word, "")),
        }
    }
    let pattern = Glob::new(pattern.as_deref().unwrap_or(b"*"));
    let libraries = session.server.scripting.functions.libraries.values();
    let libraries =
        Vec::from_iter(libraries.filter(|it| pattern.matches(&it.name.to_ascii_lowercase())));
    session.reply.array(libraries.len());
    for library in libraries {
        describe(library, with_code, session.reply);
    }
    Ok(())
}

fn describe(library: &Library, with_code: bool, reply: &mut Reply) {
    reply.map(3 + usize::from(with_code));
    for word in [
        b"library_name",
        &*library.name,
        b"engine",
        b"LUA",
        b"functions",
    ] {
        reply.bulk(word);
    }
    reply.array(library.functions.len());
    for function in &library.functions {
        reply.map(3);
        reply.bulk("name");
        reply.bulk(&function.script.name);
        reply.bulk("description");
        reply.bulk_or_null(function.description.as_ref());
        reply.bulk("flags");
        let flags = function.script.flags.unwrap_or_default().names();
        reply.set(flags.len());
        flags.into_iter().for_each(|flag| reply.simple(flag));
    }
    if with_code {
        reply.bulk("library_code");
        reply.bulk(&library.source);
    }
}

fn stats(session: &mut Session<'_>) -> Outcome {
    let (scripting, reply) = (&session.server.scripting, &mut *session.reply);
    reply.map(2);
    reply.bulk("running_script");
    match &scripting.busy {
        None => reply.null(),
        Some(busy) if busy.role == Role::Scripts => return Err(busy.error()),
        Some(busy) => {
            reply.map(3);
            reply.bulk("name");
            reply.bulk(&busy.name);
            reply.bulk("command");
            reply.bulks(busy.command.iter());
            reply.bulk("duration_ms");
            reply.integer(busy.milliseconds as i64);
        }
    }
    reply.bulk("engines");
    reply.map(1);
    reply.bulk("LUA");
    reply.map(2);
    reply.bulk("libraries_count");
    reply.count(scripting.functions.library_count());
    reply.bulk("functions_count");
    reply.count(scripting.functions.function_count());
    Ok(())
}
