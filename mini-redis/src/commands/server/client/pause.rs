//! Holding other clients up, and letting them go.

use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, server};
use crate::commands::{Error, Outcome, Session, parse};
use crate::resp::Reply;
use crate::resp::number::parse_integer;
use crate::state::pause::Paused;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT | ANY_TIME;
    vec![
        server("client|pause", -3, flags, pause).doc("Holds back all commands, or just writes, for a time."),
        server("client|unpause", 2, flags, unpause).doc("Ends a pause."),
        server("client|unblock", -3, flags, unblock).doc("Ends another client's blocking command."),
    ]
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
    session.server.start_pause(what, length.unwrap_or_default());
    session.reply.ok();
    Ok(())
}

fn unpause(session: &mut Session<'_>) -> Outcome {
    session.server.end_pause();
    session.reply.ok();
    Ok(())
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
    let was_blocked = target.is_some_and(|target| {
        if !with_error {
            return server.time_out(target);
        }
        let mut reply = Reply::default();
        reply.error(b"UNBLOCKED client unblocked via CLIENT UNBLOCK");
        server.release(target, &mut reply)
    });
    session.reply.integer(was_blocked.into());
    Ok(())
}
