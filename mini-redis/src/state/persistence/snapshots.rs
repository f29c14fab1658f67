//! Saving the data to `dbfilename`.

use std::io;
use std::path;

use super::Purpose;
use crate::persist::Draft;
use crate::state::Server;

impl Server {
    /// Saves in the foreground. No child may be saving.
    pub fn save(&mut self) -> io::Result<()> {
        let written = self
            .begin_save()
            .and_then(|draft| self.fill_draft(Purpose::Save, draft));
        self.finish_save(written, self.keyspace.writes)
    }

    /// Saves in the background, which [must be possible](Self::may_fork).
    pub fn start_save(&mut self) -> io::Result<()> {
        self.persistence.saves.is_scheduled = false;
        let started = self
            .begin_save()
            .and_then(|draft| self.start_job(Purpose::Save, draft));
        started.or_else(|error| self.finish_save(Err(error), 0))
    }

    pub fn unsaved_writes(&self) -> u64 {
        self.keyspace.writes - self.persistence.saved_writes
    }

    pub(super) fn is_save_due(&self) -> bool {
        let (saves, seconds) = (
            &self.persistence.saves,
            (self.now() - self.persistence.saved_at) / 1000,
        );
        let mut points = self.config.save.iter();
        // Writes may be refused until a save works, so a failed one is not left to the next point.
        let is_reached = |point: &crate::config::SavePoint| {
            saves.consecutive_failures > 0
                || (seconds >= point.seconds && self.unsaved_writes() >= point.writes)
        };
        saves.is_scheduled || (points.any(is_reached) && saves.may_retry())
    }

    fn begin_save(&mut self) -> io::Result<Draft> {
        self.persistence.saves.count += 1;
        Draft::for_snapshot()
    }

    /// `writes` is their count when the snapshot was taken.
    pub(super) fn finish_save(
        &mut self,
        written: io::Result<Draft>,
        writes: u64,
    ) -> io::Result<()> {
        let path = self.config.dir.join(&self.config.dbfilename);
        let result = written.and_then(|draft| {
            let replaced = draft.rename(&path::absolute(&path)?)?;
            self.keyspace.garbage.push(Box::new(replaced));
            Ok(())
        });
        match &result {
            Ok(()) => {
                log::info!("Saved {}", path.display());
                self.persistence.saved_at = crate::state::server::unix_milliseconds();
                self.persistence.saved_writes = writes;
            }
            Err(error) => log::warn!("Cannot save {}: {error}", path.display()),
        }
        self.persistence.saves.note_result(&result);
        self.update_obstacle();
        result
    }
}
