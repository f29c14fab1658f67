//! TIME and DEBUG.

use std::time::{Duration, SystemTime};

use crate::client;
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, FAST, NOSCRIPT, Row, family, server};
use crate::commands::{Error, Outcome, Session, parse};

const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT | ANY_TIME;
    family("server", Categories::empty(), [
        server("time", 1, ANY_TIME | FAST, time).doc("Tells the time of day."),
        server("debug", -2, flags, debug).doc("With SLEEP and some seconds, holds up the whole server."),
    ])
}

fn time(session: &mut Session<'_>) -> Outcome {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    session.reply.array(2);
    session.reply.bulk_integer(now.as_secs());
    session.reply.bulk_integer(now.subsec_micros());
    Ok(())
}

fn debug(session: &mut Session<'_>) -> Outcome {
    if !client::permits(
        session.server,
        session.server.config.enable_debug_command,
        session.id,
    ) {
        return Err(Error::new(
            "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you \
             can run it from a local connection, otherwise you need to set this option in the \
             configuration file, and then restart the server.",
        ));
    }
    match (&*parse::keyword(session.args[1]), session.args.from(2)) {
        (b"SLEEP", [seconds]) => {
            let seconds = parse::float(seconds)?.clamp(0.0, LONGEST_SLEEP.as_secs_f64());
            std::thread::sleep(Duration::from_secs_f64(seconds));
            session.reply.ok();
        }
        (b"HELP", []) => {
            session.reply.array(1);
            session
                .reply
                .simple("DEBUG SLEEP <seconds>: holds up the whole server.");
        }
        _ => return Err(Error::subcommand_syntax(&session.args)),
    }
    Ok(())
}
