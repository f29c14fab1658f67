//! CLIENT PAUSE and UNPAUSE.

use super::{Paused, end, start};
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::{Error, Outcome, Session, parse};
use crate::resp::number::parse_integer;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT | ANY_TIME;
    family("connection", Categories::CONNECTION, [
        server("client|pause", -3, flags, pause)
            .syntax("timeout:int [WRITE | ALL]").doc("Holds back all commands, or just writes, for a time."),
        server("client|unpause", 2, flags, unpause).doc("Ends a pause."),
    ])
}

fn pause(session: &mut Session<'_>) -> Outcome {
    let what = match session.args.from(3) {
        [] => Paused::All,
        [mode] => match &*parse::keyword(mode) {
            b"ALL" => Paused::All,
            b"WRITE" => Paused::Writes,
            _ => return Err(Error::new("ERR CLIENT PAUSE mode must be WRITE or ALL")),
        },
        _ => return Err(Error::subcommand_syntax(&session.args)),
    };
    let milliseconds = parse_integer(session.args[2]);
    let milliseconds =
        milliseconds.ok_or(Error::new("ERR timeout is not an integer or out of range"))?;
    let length = parse::timeout_in_milliseconds(milliseconds, session.server.now())?;
    start(session.server, what, length.unwrap_or_default());
    session.reply.ok();
    Ok(())
}

fn unpause(session: &mut Session<'_>) -> Outcome {
    end(session.server);
    session.reply.ok();
    Ok(())
}
