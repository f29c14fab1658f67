//! Saving the data to `dbfilename`.

use std::{io, path};

use super::gate::update_obstacle;
use super::{Fields, Purpose, cancel_job, fill_draft, may_fork, start_filling};
use crate::formats::Draft;
use crate::hooks;
use crate::server::{Server, unix_milliseconds};

/// Saves in the foreground. No child may be saving.
pub fn save(server: &mut Server) -> io::Result<()> {
    let written = begin_save(server).and_then(|(fields, draft)| fill_draft(server, fields, draft));
    finish_save(server, written, server.keyspace.writes)
}

/// Saves in the background, which [must be possible](may_fork).
pub fn start_save(server: &mut Server) -> io::Result<()> {
    server.persistence.saves.is_scheduled = false;
    let started = begin_save(server)
        .and_then(|(fields, draft)| start_filling(server, Purpose::Save, fields, draft));
    started.or_else(|error| finish_save(server, Err(error), 0))
}

/// After FLUSHALL, the old snapshot must not bring the keys back at the next start.
#[inline]
pub fn save_if_emptied(server: &mut Server) {
    let is_settled =
        |server: &Server| !server.journal.is_in_command() && !server.persistence.is_loading();
    if server.keyspace.was_emptied && is_settled(server) {
        server.keyspace.was_emptied = false;
        if !server.config.save.is_empty() {
            if server.persistence.running() == Some(Purpose::Save) {
                cancel_job(server);
            }
            // A failure is logged, and shown in INFO.
            let _ = save(server);
        }
    }
}

pub fn unsaved_writes(server: &Server) -> u64 {
    server.keyspace.writes - server.persistence.saved_writes
}

/// Cron's part.
pub fn save_if_due(server: &mut Server) {
    if may_fork(server) && is_save_due(server) {
        // A failure is logged, and shown in INFO.
        let _ = start_save(server);
    }
}

fn is_save_due(server: &Server) -> bool {
    let (saves, seconds) = (
        &server.persistence.saves,
        (server.now() - server.persistence.saved_at) / 1000,
    );
    let mut points = server.config.save.iter();
    // Writes may be refused until a save works, so a failed one is not left to the next point.
    let is_reached = |point: &crate::config::SavePoint| {
        saves.consecutive_failures > 0
            || (seconds >= point.seconds && unsaved_writes(server) >= point.writes)
    };
    saves.is_scheduled || (points.any(is_reached) && saves.may_retry())
}

fn begin_save(server: &mut Server) -> io::Result<(Fields, Draft)> {
    server.persistence.saves.count += 1;
    let mut fields = vec![("aof-base", "0".into())];
    fields.extend(hooks::before_save(server));
    Ok((fields, Draft::for_snapshot()?))
}

/// `writes` is their count when the snapshot was taken.
pub fn finish_save(server: &mut Server, written: io::Result<Draft>, writes: u64) -> io::Result<()> {
    let path = server.config.dir.join(&server.config.dbfilename);
    let result = written.and_then(|draft| {
        let replaced = draft.rename(&path::absolute(&path)?)?;
        server.keyspace.garbage.push(replaced);
        Ok(())
    });
    match &result {
        Ok(()) => {
            log::info!("Saved {}", path.display());
            server.persistence.saved_at = unix_milliseconds();
            server.persistence.saved_writes = writes;
        }
        Err(error) => log::warn!("Cannot save {}: {error}", path.display()),
    }
    server.persistence.saves.note_result(&result);
    update_obstacle(server);
    result
}
