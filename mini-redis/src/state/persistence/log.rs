//! Feeding the append-only file, and what happens when the disk fails.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::Purpose;
use crate::config::Fsync;
use crate::persist::aof::{Folder, Log};
use crate::state::diagnostics::Cause;
use crate::state::{ClientId, Server};

impl Server {
    /// Writes the journal's units, and with `appendfsync always` syncs them. No reply may leave
    /// before this has returned.
    #[inline]
    pub fn write_log(&mut self) {
        if self.journal.has_units() {
            self.write_units();
        }
    }

    /// Also tries again what an earlier call could not write.
    pub fn write_units(&mut self) {
        if self.replication.is_source() {
            self.replication.extend_stream(self.journal.units());
        }
        let (started, state) = (Instant::now(), &mut self.persistence);
        let Some(log) = state.log.as_mut().filter(|_| state.is_logging) else {
            return self.journal.take_units(|_| {});
        };
        // A log that waits for its first snapshot, or is refusing writes, promises nothing.
        let is_working = log.is_whole() && state.log_error.is_none();
        let must_sync = self.config.appendfsync == Fsync::Always && is_working;
        let mut result = self.journal.take_units(|units| log.append(units));
        if must_sync {
            result =
                result.and_then(|()| log.take_unsynced().map_or(Ok(()), |file| file.sync_data()));
        }
        match result {
            // The writes cannot be undone, and replies that show them are already queued.
            Err(error) if must_sync => {
                log::error!(
                    "Exiting, since appendfsync is always and the append-only file has failed: {error}"
                );
                self.cancel_job();
                std::process::exit(1);
            }
            Err(error) => self.note_log_failure(&error),
            Ok(()) if log.is_whole() => self.note_log_working(),
            Ok(()) => {}
        }
        let event = if must_sync {
            "aof-fsync-always"
        } else {
            "aof-write"
        };
        self.note_work(Cause::Disk, event, started.elapsed());
    }

    /// Call it before a push. A slow script flushes replies while its writes are not yet in the log.
    pub(in crate::state) fn hold_until_logged(&mut self, client: ClientId) {
        if self.journal.is_in_command()
            && let Some(connection) = self.clients[client].connection
            && !self.connections.is_output_held(connection)
        {
            self.connections.hold_output(connection);
            self.persistence.held.push(connection);
        }
    }

    /// Call it after [`Self::write_log`].
    pub fn release_logged(&mut self) {
        if !self.journal.has_unfinished_unit() {
            for connection in self.persistence.held.drain(..) {
                self.connections.release_output(connection);
            }
        }
    }

    /// Puts all that the log has been given on the disk.
    pub fn sync_log(&mut self) -> io::Result<()> {
        self.write_log();
        let Some(log) = self.persistence.log.as_mut().filter(|log| log.has_tail()) else {
            return Ok(());
        };
        let result = log.append(&[]).and_then(|()| log.sync());
        result.inspect_err(|error| self.note_log_failure(error))
    }

    /// Brings the log into line with `appendonly`.
    pub fn switch_log(&mut self) -> anyhow::Result<()> {
        let is_wanted = self.config.appendonly;
        // While loading, the start acts on the setting.
        anyhow::ensure!(
            self.persistence.loading.is_none(),
            "the data is still being loaded"
        );
        if is_wanted == self.persistence.is_logging {
            return Ok(());
        }
        if self.persistence.running() == Some(Purpose::Rewrite) {
            self.cancel_job();
        }
        // A failure is logged, and turning the log off is the way out of one.
        let _ = self.sync_log();
        self.persistence.log = None;
        if is_wanted {
            self.open_log()?;
        }
        self.set_logging(is_wanted);
        self.note_log_working();
        self.persistence.rewrites.is_scheduled = is_wanted;
        if is_wanted && self.may_fork() {
            self.start_rewrite()?;
        }
        Ok(())
    }

    pub fn set_logging(&mut self, is_logging: bool) {
        self.persistence.is_logging = is_logging;
        self.update_role();
    }

    /// Waits for as long as `patience` if another process holds it.
    pub fn open_log_folder(&self, patience: Duration) -> anyhow::Result<Folder> {
        Folder::open(
            Path::new(&self.config.appenddirname),
            &self.config.appendfilename,
            patience,
        )
    }

    pub(super) fn open_log(&mut self) -> anyhow::Result<&mut Log> {
        let log = match self.persistence.log.take() {
            Some(log) => log,
            None => Log::new(self.open_log_folder(Duration::ZERO)?),
        };
        Ok(self.persistence.log.insert(log))
    }

    pub fn note_log_failure(&mut self, error: &io::Error) {
        if self
            .persistence
            .log_error
            .replace(error.to_string())
            .is_none()
        {
            log::warn!("Refusing writes, since the append-only file has failed: {error}");
        }
        self.update_obstacle();
    }

    pub(super) fn note_log_working(&mut self) {
        if self.persistence.log_error.take().is_some() {
            log::warn!("The append-only file no longer holds up writes");
            self.update_obstacle();
        }
    }
}
