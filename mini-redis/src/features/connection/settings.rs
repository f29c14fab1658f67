//! What a connection says about itself.

use crate::client::ReplyMode;
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::tips::{ALL_NODES, ALL_SUCCEEDED};
use crate::commands::{Error, Origin, Outcome, Session, parse};
use crate::store::Record;

const LONGEST_LABEL: usize = 64 * 1024;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = NOSCRIPT | ANY_TIME;
    family("connection", Categories::CONNECTION, [
        server("client|id", 2, flags, id).doc("Tells the connection's number."),
        server("client|getname", 2, flags, getname).doc("Tells the connection's name."),
        server("client|setname", 3, flags, setname).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .syntax("connection-name").doc("Names the connection."),
        server("client|setinfo", 4, flags, setinfo).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .syntax("(LIB-NAME libname | LIB-VER libver)").doc("Records the client library's name or version."),
        server("client|reply", 3, flags, reply).syntax("(ON | OFF | SKIP)").doc("Turns replies on or off, or skips the next."),
        server("client|no-evict", 3, flags | ADMIN, no_evict)
            .syntax("(ON | OFF)").doc("Marks the connection as one to keep when memory is short."),
        server("client|no-touch", 3, flags, no_touch)
            .syntax("(ON | OFF)").doc("Stops the connection's commands from counting as uses of keys."),
    ])
}

fn id(session: &mut Session<'_>) -> Outcome {
    session.reply.integer(session.id.number as i64);
    Ok(())
}

fn getname(session: &mut Session<'_>) -> Outcome {
    session
        .reply
        .bulk_or_null(session.server.clients[session.id].name.as_deref());
    Ok(())
}

pub fn parse_name(word: &[u8]) -> Outcome<Option<Box<str>>> {
    parse_label(word, b"Client names")
}

/// Labels are fields of CLIENT LIST, which spaces and line breaks separate. An empty one is none.
fn parse_label(word: &[u8], what: &[u8]) -> Outcome<Option<Box<str>>> {
    let refuse = |reason| Err(Error::quoting("ERR ", what, reason));
    match str::from_utf8(word) {
        Ok("") => Ok(None),
        _ if word.len() > LONGEST_LABEL => refuse(" cannot be longer than 64 KiB."),
        Ok(label) if word.iter().all(u8::is_ascii_graphic) => Ok(Some(label.into())),
        _ => refuse(" cannot contain spaces, newlines or special characters."),
    }
}

fn setname(session: &mut Session<'_>) -> Outcome {
    session.client().name = parse_name(session.args[2])?;
    session.reply.ok();
    Ok(())
}

fn setinfo(session: &mut Session<'_>) -> Outcome {
    let (attribute, value) = (session.args[2], session.args[3]);
    let label = match &*parse::keyword(attribute) {
        b"LIB-NAME" => &mut session.client().library_name,
        b"LIB-VER" => &mut session.client().library_version,
        _ => return Err(Error::quoting("ERR Unrecognized option '", attribute, "'")),
    };
    *label = Record::new(&[parse_label(value, attribute)?
        .unwrap_or_default()
        .as_bytes()]);
    session.reply.ok();
    Ok(())
}

fn reply(session: &mut Session<'_>) -> Outcome {
    if session.origin != Origin::Client {
        return Err(Error::new(
            "ERR CLIENT REPLY is not allowed inside a transaction",
        ));
    }
    session.client().reply_mode = match &*parse::keyword(session.args[2]) {
        b"ON" => ReplyMode::On,
        b"OFF" => ReplyMode::Off,
        b"SKIP" if session.client().reply_mode == ReplyMode::Off => ReplyMode::Off,
        b"SKIP" => ReplyMode::SkipNext,
        _ => return Err(Error::SYNTAX),
    };
    session.reply.ok();
    Ok(())
}

fn no_evict(session: &mut Session<'_>) -> Outcome {
    session.client().is_no_evict = parse::on_or_off(session.args[2])?;
    session.reply.ok();
    Ok(())
}

fn no_touch(session: &mut Session<'_>) -> Outcome {
    session.client().is_no_touch = parse::on_or_off(session.args[2])?;
    session.reply.ok();
    Ok(())
}
