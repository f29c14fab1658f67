//! CLIENT UNBLOCK. The commands that block are with their families, and call `Context::block`.

use crate::client;
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::{Error, Outcome, Session, parse};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("connection", Categories::CONNECTION, [
        server("client|unblock", -3, ADMIN | NOSCRIPT | ANY_TIME, unblock)
            .syntax("client-id:int [TIMEOUT | ERROR]").doc("Ends another client's blocking command."),
    ])
}

fn unblock(session: &mut Session<'_>) -> Outcome {
    let with_error = match session.args.from(3) {
        [] => false,
        [reason] => match &*parse::keyword(reason) {
            b"TIMEOUT" => false,
            b"ERROR" => true,
            _ => {
                return Err(Error::new(
                    "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR",
                ));
            }
        },
        _ => return Err(Error::subcommand_syntax(&session.args)),
    };
    let server = &mut *session.server;
    let target = server
        .clients
        .with_number(parse::integer(session.args[2])? as u64);
    let error = with_error.then_some(&b"UNBLOCKED client unblocked via CLIENT UNBLOCK"[..]);
    let was_blocked = target.is_some_and(|target| client::interrupt(server, target, error));
    session.reply.integer(was_blocked.into());
    Ok(())
}
