//! Replacing the log by a snapshot and the commands since. A new log starts that way too.

use std::io;

use super::Purpose;
use crate::persist::Draft;
use crate::persist::aof::Log;
use crate::state::Server;
use crate::state::diagnostics::Cause;

impl Server {
    /// Rewrites in the foreground. There may be no child.
    pub fn rewrite(&mut self) -> io::Result<()> {
        let written = self
            .begin_rewrite()
            .and_then(|draft| self.fill_draft(Purpose::Rewrite, draft));
        self.finish_rewrite(written)
    }

    /// Rewrites in the background, which [must be possible](Self::may_fork).
    pub fn start_rewrite(&mut self) -> io::Result<()> {
        let started = self
            .begin_rewrite()
            .and_then(|draft| self.start_job(Purpose::Rewrite, draft));
        started.or_else(|error| self.finish_rewrite(Err(error)))
    }

    /// Makes `base`, which is written and synced, the whole log. No rewrite may be running.
    pub(super) fn restart_log(&mut self, base: Draft) -> io::Result<()> {
        // A failure is logged, and the new base cures it.
        let _ = self.sync_log();
        self.journal.forget_database();
        let started = self
            .persistence
            .log
            .as_mut()
            .map_or(Ok(()), Log::start_afresh);
        self.finish_rewrite(started.map(|()| base))
    }

    pub(super) fn is_rewrite_due(&self) -> bool {
        let (rewrites, config) = (&self.persistence.rewrites, &self.config);
        let has_grown = |log: &Log| {
            let percentage = u128::from(config.auto_aof_rewrite_percentage);
            percentage > 0
                && log.size > config.auto_aof_rewrite_min_size as u64
                && u128::from(log.size) * 100
                    >= u128::from(log.size_when_rewritten) * (100 + percentage)
        };
        let is_needed =
            (self.persistence.log.as_ref()).is_some_and(|log| !log.is_whole() || has_grown(log));
        rewrites.is_scheduled || (is_needed && rewrites.may_retry())
    }

    fn begin_rewrite(&mut self) -> io::Result<Draft> {
        self.persistence.rewrites.is_scheduled = false;
        self.persistence.rewrites.count += 1;
        // The snapshot has these commands, so they must stay out of the new increment.
        self.write_log();
        self.journal.forget_database();
        let (started, log) = (std::time::Instant::now(), self.open_log());
        let draft = log
            .map_err(|error| io::Error::other(format!("{error:#}")))?
            .begin_rewrite();
        self.note_work(Cause::Disk, "aof-fsync", started.elapsed());
        draft
    }

    pub(super) fn finish_rewrite(&mut self, written: io::Result<Draft>) -> io::Result<()> {
        let result = written.and_then(|base| {
            let log = self.persistence.log.as_mut().expect("a rewrite has a log");
            self.keyspace
                .garbage
                .push(Box::new(log.finish_rewrite(base)?));
            Ok(())
        });
        self.persistence.rewrites.note_result(&result);
        self.wind_up_rewrite();
        match &result {
            Ok(()) => log::info!("Rewrote the append-only file"),
            Err(error) => log::warn!("Cannot rewrite the append-only file: {error}"),
        }
        // While the old files are good, a failed rewrite loses nothing.
        match (&result, &self.persistence.log) {
            (Ok(()), Some(log)) if log.unwritten_len() == 0 => self.note_log_working(),
            (Err(error), Some(log)) if !log.is_whole() => self.note_log_failure(error),
            _ => {}
        }
        result
    }

    /// After a rewrite, however it has ended.
    pub(super) fn wind_up_rewrite(&mut self) {
        let state = &mut self.persistence;
        state.log.iter_mut().for_each(Log::cancel_rewrite);
        if !state.is_logging {
            state.log = None;
        }
    }
}
