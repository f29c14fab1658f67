//! Replacing the AOF by a snapshot and the commands since. A new AOF starts that way too.

use std::io;

use super::{Fields, Purpose, aof, fill_draft, may_fork, start_filling};
use crate::features::diagnostics::{self, Cause};
use crate::formats::Draft;
use crate::formats::aof::Aof;
use crate::hooks;
use crate::server::Server;

/// Rewrites in the foreground. There may be no child.
pub fn rewrite(server: &mut Server) -> io::Result<()> {
    let written = begin_rewrite(server).and_then(|draft| fill_draft(server, base_fields(), draft));
    finish_rewrite(server, written)
}

/// Rewrites in the background, which [must be possible](may_fork).
pub fn start_rewrite(server: &mut Server) -> io::Result<()> {
    let started = begin_rewrite(server)
        .and_then(|draft| start_filling(server, Purpose::Rewrite, base_fields(), draft));
    started.or_else(|error| finish_rewrite(server, Err(error)))
}

fn base_fields() -> Fields {
    vec![("aof-base", "1".into())]
}

/// Cron's part.
pub fn rewrite_if_due(server: &mut Server) {
    if may_fork(server) && is_rewrite_due(server) {
        // A failure is logged, and shown in INFO.
        let _ = start_rewrite(server);
    }
}

/// Has cron rewrite the AOF, if there is one.
pub fn schedule_rewrite(server: &mut Server) {
    server.persistence.rewrites.is_scheduled |= server.persistence.is_appending;
}

/// A file in the AOF's folder for a snapshot of other data, if there is an AOF.
pub fn draft_base(server: &Server) -> io::Result<Option<Draft>> {
    let state = &server.persistence;
    let aof = state.aof.as_ref().filter(|_| state.is_appending);
    aof.map(Aof::draft_for_other_data).transpose()
}

/// Makes `base`, which is written and synced, the whole AOF. No rewrite may be running.
pub fn restart_aof(server: &mut Server, base: Draft) -> io::Result<()> {
    // A failure is logged, and the new base cures it.
    let _ = aof::sync_aof(server);
    server.journal.forget_database();
    let started = server
        .persistence
        .aof
        .as_mut()
        .map_or(Ok(()), Aof::start_afresh);
    finish_rewrite(server, started.map(|()| base))
}

fn is_rewrite_due(server: &Server) -> bool {
    let (rewrites, config) = (&server.persistence.rewrites, &server.config);
    let has_grown = |aof: &Aof| {
        let percentage = u128::from(config.auto_aof_rewrite_percentage);
        percentage > 0
            && aof.size > config.auto_aof_rewrite_min_size as u64
            && u128::from(aof.size) * 100
                >= u128::from(aof.size_when_rewritten) * (100 + percentage)
    };
    let is_needed = server
        .persistence
        .aof
        .as_ref()
        .is_some_and(|aof| !aof.is_whole() || has_grown(aof));
    rewrites.is_scheduled || (is_needed && rewrites.may_retry())
}

fn begin_rewrite(server: &mut Server) -> io::Result<Draft> {
    server.persistence.rewrites.is_scheduled = false;
    server.persistence.rewrites.count += 1;
    // The snapshot has these commands, so they must stay out of the new increment.
    hooks::propagate(server);
    server.journal.forget_database();
    let (started, aof) = (std::time::Instant::now(), aof::open_aof(server));
    let draft = aof
        .map_err(|error| io::Error::other(format!("{error:#}")))?
        .begin_rewrite();
    diagnostics::note_work(server, Cause::Disk, "aof-fsync", started.elapsed());
    draft
}

pub fn finish_rewrite(server: &mut Server, written: io::Result<Draft>) -> io::Result<()> {
    let result = written.and_then(|base| {
        let aof = server
            .persistence
            .aof
            .as_mut()
            .expect("a rewrite has an AOF");
        server.keyspace.garbage.push(aof.finish_rewrite(base)?);
        Ok(())
    });
    server.persistence.rewrites.note_result(&result);
    wind_up_rewrite(server);
    match &result {
        Ok(()) => log::info!("Rewrote the append-only file"),
        Err(error) => log::warn!("Cannot rewrite the append-only file: {error}"),
    }
    // While the old files are good, a failed rewrite loses nothing.
    match (&result, &server.persistence.aof) {
        (Ok(()), Some(aof)) if aof.unwritten_len() == 0 => aof::note_aof_working(server),
        (Err(error), Some(aof)) if !aof.is_whole() => aof::note_aof_failure(server, error),
        _ => {}
    }
    result
}

/// After a rewrite, however it has ended.
pub fn wind_up_rewrite(server: &mut Server) {
    let state = &mut server.persistence;
    if let Some(aof) = &mut state.aof {
        aof.cancel_rewrite();
    }
    if !state.is_appending {
        state.aof = None;
    }
}
