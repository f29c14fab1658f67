//! SHUTDOWN.

use super::{FAILED, FOR_REPLICAS, call_off, finish, start_waiting, with_pending};
use crate::client;
use crate::commands::description::{Categories, Flags};
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::{Error, Outcome, Session};
use crate::config::Shutdown;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT | ANY_TIME | Flags::NO_MULTI | Flags::ALLOW_BUSY;
    family("server", Categories::empty(), [
        server("shutdown", -1, flags, shutdown)
            .syntax("[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]").doc("Makes the data safe, and stops the server."),
    ])
}

/// Success has no reply: the connection closes.
fn shutdown(session: &mut Session<'_>) -> Outcome {
    let (server, words) = (&mut *session.server, session.args.from(1));
    if matches!(words, [word] if word.eq_ignore_ascii_case(b"abort")) {
        if server.shutdown.pending.is_none() {
            return Err(Error::new("ERR No shutdown in progress."));
        }
        log::warn!("The shutdown is aborted");
        call_off(server);
        session.reply.ok();
        return Ok(());
    }
    let how = Shutdown::of_words(words.iter().copied()).ok_or(Error::SYNTAX)?;
    // A snapshot would hold half of the script's work.
    if how.saves != Some(false) {
        server.scripting.check_not_busy()?;
    }
    let how = with_pending(server, how);
    let asker = client::identify(server, session.id);
    log::warn!("Shutting down at the request of {asker}");
    if start_waiting(server, how) {
        client::wait(server, session.id, &FOR_REPLICAS, None);
        server.shutdown.askers.push(session.id);
    } else if finish(server, how) {
        client::close(server, session.id);
    } else {
        return Err(Error::new(FAILED));
    }
    Ok(())
}
