//! SAVE, BGSAVE, LASTSAVE and BGREWRITEAOF.

use super::{Purpose, may_fork, rewrites, snapshots};
use crate::commands::description::{Categories, Flags};
use crate::commands::row::{ADMIN, ANY_TIME, FAST, NOSCRIPT, Row, family, server};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Error, Outcome, Session};

const ALREADY_SAVING: Error = Error::new("ERR Background save already in progress");

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT;
    family("server", Categories::empty(), [
        server("save", 1, flags | Flags::NO_MULTI, save).doc("Writes a snapshot, and holds up the server meanwhile."),
        server("bgsave", -1, flags, bgsave).syntax("[SCHEDULE]").doc("Writes a snapshot in the background."),
        server("lastsave", 1, ANY_TIME | FAST, lastsave).category(Categories::ADMIN | Categories::DANGEROUS).tips(&[NONDETERMINISTIC])
            .doc("Tells the Unix second of the last snapshot."),
        server("bgrewriteaof", 1, flags, bgrewriteaof).doc("Shortens the append-only file in the background."),
    ])
}

fn save(session: &mut Session<'_>) -> Outcome {
    if session.server.persistence.running() == Some(Purpose::Save) {
        return Err(ALREADY_SAVING);
    }
    snapshots::save(session.server).map_err(|error| format!("ERR Cannot save: {error}"))?;
    session.reply.ok();
    Ok(())
}

fn bgsave(session: &mut Session<'_>) -> Outcome {
    let may_wait = match session.args.from(1) {
        [] => session.server.journal.is_nested(),
        [word] if word.eq_ignore_ascii_case(b"schedule") => true,
        _ => return Err(Error::SYNTAX),
    };
    let server = &mut *session.server;
    let running = server.persistence.running();
    if running == Some(Purpose::Save) || running == Some(Purpose::Export) && !may_wait {
        return Err(ALREADY_SAVING);
    } else if may_fork(server) {
        snapshots::start_save(server).map_err(|error| format!("ERR Cannot save: {error}"))?;
        session.reply.simple("Background saving started");
    } else if may_wait {
        server.persistence.saves.is_scheduled = true;
        session.reply.simple("Background saving scheduled");
    } else {
        return Err(Error::new(
            "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE \
             in order to schedule a BGSAVE whenever possible.",
        ));
    }
    Ok(())
}

fn lastsave(session: &mut Session<'_>) -> Outcome {
    session
        .reply
        .integer(session.server.persistence.saved_at / 1000);
    Ok(())
}

fn bgrewriteaof(session: &mut Session<'_>) -> Outcome {
    let server = &mut *session.server;
    if server.persistence.running() == Some(Purpose::Rewrite) {
        return Err(Error::new(
            "ERR Background append only file rewriting already in progress",
        ));
    } else if may_fork(server) {
        let failure = |error| format!("ERR Can't execute an AOF background rewriting: {error}");
        rewrites::start_rewrite(server).map_err(failure)?;
        session
            .reply
            .simple("Background append only file rewriting started");
    } else {
        server.persistence.rewrites.is_scheduled = true;
        session
            .reply
            .simple("Background append only file rewriting scheduled");
    }
    Ok(())
}
