//! Feeding the append-only file, and what happens when the disk fails.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::gate::update_obstacle;
use super::{Purpose, cancel_job, may_fork, rewrites};
use crate::client::ClientId;
use crate::config::Fsync;
use crate::features::diagnostics::{self, Cause};
use crate::formats::aof::{Aof, Folder};
use crate::hooks;
use crate::server::Server;

/// Cron's part: tries again what could not be written.
pub fn retry_aof(server: &mut Server) {
    if server.persistence.is_aof_failing() {
        // Replicas get any new units first.
        hooks::propagate(server);
        append_units(server);
    }
}

/// Takes the journal's units, writes them, and with `appendfsync always` syncs them. No reply may
/// leave before this has returned.
pub fn append_units(server: &mut Server) {
    let (started, state) = (Instant::now(), &mut server.persistence);
    let Some(aof) = state.aof.as_mut().filter(|_| state.is_appending) else {
        return server.journal.take_units(|_| {});
    };
    // An AOF that waits for its first snapshot, or is refusing writes, promises nothing.
    let is_working = aof.is_whole() && state.aof_error.is_none();
    let must_sync = server.config.appendfsync == Fsync::Always && is_working;
    let mut result = server.journal.take_units(|units| {
        if server.config.aof_timestamp_enabled && !units.is_empty() {
            aof.stamp(server.keyspace.now / 1000);
        }
        aof.append(units)
    });
    if must_sync {
        result = result.and_then(|()| aof.take_unsynced().map_or(Ok(()), |file| file.sync_data()));
    }
    match result {
        // The writes cannot be undone, and replies that show them are already queued.
        Err(error) if must_sync => {
            log::error!(
                "Exiting, since appendfsync is always and the append-only file has failed: {error}"
            );
            cancel_job(server);
            std::process::exit(1);
        }
        Err(error) => note_aof_failure(server, &error),
        Ok(()) if aof.is_whole() => note_aof_working(server),
        Ok(()) => {}
    }
    let event = if must_sync {
        "aof-fsync-always"
    } else {
        "aof-write"
    };
    diagnostics::note_work(server, Cause::Disk, event, started.elapsed());
}

/// Call it before a push. A slow script flushes replies while its writes are not yet in the AOF.
pub fn hold_until_written(server: &mut Server, client: ClientId) {
    if server.persistence.is_appending
        && server.journal.is_in_command()
        && let Some(connection) = server.clients[client].connection
        && !server.connections.is_output_held(connection)
    {
        server.connections.hold_output(connection);
        server.persistence.held.push(connection);
    }
}

/// Call it after [`append_units`].
pub fn release_held_output(server: &mut Server) {
    if !server.journal.has_unfinished_unit() {
        for connection in server.persistence.held.drain(..) {
            server.connections.release_output(connection);
        }
    }
}

/// Puts all that the AOF has been given on the disk.
pub fn sync_aof(server: &mut Server) -> io::Result<()> {
    hooks::propagate(server);
    let Some(aof) = server.persistence.aof.as_mut().filter(|aof| aof.has_tail()) else {
        return Ok(());
    };
    let result = aof.append(&[]).and_then(|()| aof.sync());
    result.inspect_err(|error| note_aof_failure(server, error))
}

/// Brings the AOF into line with `appendonly`.
pub fn switch_aof(server: &mut Server) -> anyhow::Result<()> {
    let is_wanted = server.config.appendonly;
    // While loading, the start acts on the setting.
    anyhow::ensure!(
        server.persistence.loading.is_none(),
        "the data is still being loaded"
    );
    if is_wanted == server.persistence.is_appending {
        return Ok(());
    }
    if server.persistence.running() == Some(Purpose::Rewrite) {
        cancel_job(server);
    }
    // A failure is logged, and turning the AOF off is the way out of one.
    let _ = sync_aof(server);
    server.persistence.aof = None;
    if is_wanted {
        open_aof(server)?;
    }
    set_appending(server, is_wanted);
    note_aof_working(server);
    server.persistence.rewrites.is_scheduled = is_wanted;
    if is_wanted && may_fork(server) {
        rewrites::start_rewrite(server)?;
    }
    Ok(())
}

pub fn set_appending(server: &mut Server, is_appending: bool) {
    server.persistence.is_appending = is_appending;
    server.journal.feeds_aof = is_appending;
}

/// Waits for as long as `patience` if another process holds it.
pub fn open_aof_folder(server: &Server, patience: Duration) -> anyhow::Result<Folder> {
    Folder::open(
        Path::new(&server.config.appenddirname),
        &server.config.appendfilename,
        patience,
    )
}

pub fn open_aof(server: &mut Server) -> anyhow::Result<&mut Aof> {
    let aof = match server.persistence.aof.take() {
        Some(aof) => aof,
        None => Aof::new(open_aof_folder(server, Duration::ZERO)?),
    };
    Ok(server.persistence.aof.insert(aof))
}

pub fn note_aof_failure(server: &mut Server, error: &io::Error) {
    if server
        .persistence
        .aof_error
        .replace(error.to_string())
        .is_none()
    {
        log::warn!("Refusing writes, since the append-only file has failed: {error}");
    }
    update_obstacle(server);
}

pub fn note_aof_working(server: &mut Server) {
    if server.persistence.aof_error.take().is_some() {
        log::warn!("The append-only file no longer holds up writes");
        update_obstacle(server);
    }
}
