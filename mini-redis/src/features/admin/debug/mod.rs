//! DEBUG: what operators and test suites use to look inside the server, or to put it in some state.

mod digest;
mod populate;
mod protocol;
mod reload;

use std::time::Duration;

use crate::client;
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::{Error, Outcome, Session, parse};
use crate::features::replication;
use crate::formats::rdb;
use crate::store::{Entry, Key};

const LONGEST_SLEEP: Duration = Duration::from_secs(3600);
const LONGEST_LOG_LINE: usize = 1024;

#[rustfmt::skip]
const HELP: &[(&str, &str)] = &[
    ("CHANGE-REPL-ID", "Takes a new replication id, so that the next sync is a full one."),
    ("DIGEST", "Returns a hash of all the data, which is the same in Redis."),
    ("DIGEST-VALUE [key]...", "Returns such a hash of each key's value."),
    ("ERROR text", "Replies with the text as an error."),
    ("LOADAOF", "Replaces the data by what the append-only file holds."),
    ("LOG text", "Writes the text to the server's log."),
    ("OBJECT key", "Tells how a value is stored."),
    ("POPULATE count [prefix [size]]", "Adds strings, which go neither to the AOF nor to replicas."),
    ("PROTOCOL type", "Replies with a sample of a RESP3 type."),
    ("RELOAD [NOSAVE] [NOFLUSH] [MERGE]", "Saves a snapshot, and loads it."),
    ("SET-ACTIVE-EXPIRE (0 | 1)", "Turns the sweep for expired keys and fields off or on."),
    ("SLEEP seconds", "Holds up the whole server."),
    ("HELP", "Lists the subcommands."),
];

/// As in Redis, its subcommands have no rows of their own.
#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        server("debug", -2, ADMIN | NOSCRIPT | ANY_TIME, debug)
            .syntax("subcommand [argument]...").doc("Serves tests and migrations, if `enable-debug-command` allows."),
    ])
}

fn debug(session: &mut Session<'_>) -> Outcome {
    let permission = session.server.config.enable_debug_command;
    if !client::permits(session.server, permission, session.id) {
        return Err(Error::new(
            "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you \
             can run it from a local connection, otherwise you need to set this option in the \
             configuration file, and then restart the server.",
        ));
    }
    let args = session.args;
    match (&*parse::keyword(args[1]), args.from(2)) {
        (b"DIGEST", []) => {
            let digest = digest::of_keyspace(&session.server.keyspace);
            session.reply.simple(hex::encode(digest));
        }
        (b"DIGEST-VALUE", keys) => {
            session.reply.array(keys.len());
            for key in keys {
                let digest = find(session, key).map(digest::of_value);
                session
                    .reply
                    .simple(hex::encode(digest.unwrap_or_default()));
            }
        }
        (b"OBJECT", [key]) => object(session, key)?,
        (b"POPULATE", [count, options @ ..]) if options.len() <= 2 => {
            populate::populate(session, count, options)?;
        }
        (b"PROTOCOL", [name]) => protocol::sample(session.reply, name)?,
        (b"ERROR", [text]) => return Err(text.to_vec().into()),
        (b"HELP", []) => help(session),
        (name, words) => {
            act(session, name, words)?;
            session.reply.ok();
        }
    }
    Ok(())
}

/// The subcommands that answer OK.
fn act(session: &mut Session<'_>, name: &[u8], words: &[&[u8]]) -> Outcome {
    match (name, words) {
        (b"CHANGE-REPL-ID", []) => replication::change_id(session.server),
        (b"RELOAD", options) => reload::snapshot(session, options)?,
        (b"LOADAOF", []) => reload::aof(session)?,
        (b"LOG", [text]) => {
            let text = &text[..text.len().min(LONGEST_LOG_LINE)];
            log::warn!("DEBUG LOG: {}", text.escape_ascii());
        }
        (b"SET-ACTIVE-EXPIRE", [word]) => {
            let is_on = parse::integer(word)? != 0;
            session.server.memory.set_active_expiry(is_on);
        }
        (b"SLEEP", [seconds]) => {
            let seconds = parse::float(seconds)?.clamp(0.0, LONGEST_SLEEP.as_secs_f64());
            std::thread::sleep(Duration::from_secs_f64(seconds));
        }
        _ => return Err(Error::subcommand_syntax(&session.args)),
    }
    Ok(())
}

/// It finds a key that has expired too, for as long as that is stored.
fn find<'a>(session: &'a Session<'_>, key: &[u8]) -> Option<&'a Entry> {
    let db = session.server.clients[session.id].db;
    session.server.keyspace.databases()[db]
        .table()
        .get(Key::new(key))
}

fn object(session: &mut Session<'_>, key: &[u8]) -> Outcome {
    /// A payload's type, version and checksum.
    const FRAMING: usize = 1 + 2 + 8;
    let entry = find(session, key).ok_or(Error::new("ERR no such key"))?;
    let (keyspace, config) = (&session.server.keyspace, &session.server.config);
    let mut text = format!(
        "Value at:{:p} refcount:1 encoding:{} serializedlength:{} lru:{}",
        entry.key().as_ptr(),
        entry.encoding(),
        rdb::dump(entry, config.rdbcompression).len() - FRAMING,
        entry.access(),
    );
    if let Some(seconds) = keyspace.usage.idle_seconds(entry, keyspace.now) {
        text += &format!(" lru_seconds_idle:{seconds}");
    }
    session.reply.simple(text);
    Ok(())
}

fn help(session: &mut Session<'_>) {
    let reply = &mut *session.reply;
    reply.array(1 + 2 * HELP.len());
    reply.simple("DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    for (usage, summary) in HELP {
        reply.simple(usage);
        reply.simple(format!("    {summary}"));
    }
}
