//! Keeping the data on disk: in `snapshots`, and in the `log` with its `rewrites`.
//!
//! One child process at a time writes a snapshot, for either purpose or for replicas. It only fills
//! a draft, and the server gives that its name. So a child that is killed or orphaned harms no file.

mod log;
mod rewrites;
mod snapshots;
mod stopping;

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use ae::Pool;

use super::Server;
use super::connections::ConnectionId;
use super::diagnostics::Cause;
use crate::persist::aof::Log;
use crate::persist::fork::{Child, Tethered};
use crate::persist::{Draft, rdb};
use crate::store::Keyspace;

/// A failed job is tried again after this, doubled for each further failure up to the longest.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Persistence {
    /// Why the gate refuses some commands. It follows from the other fields.
    pub obstacle: Option<Obstacle>,
    pub loading: Option<Loading>,
    pub is_stopping: bool,
    pub job: Option<Job>,
    pub saves: Attempts,
    pub rewrites: Attempts,
    /// When the last snapshot was made, in Unix milliseconds, and the count of writes that it has.
    pub saved_at: i64,
    pub saved_writes: u64,
    /// It is there while `appendonly` is on, and during a rewrite.
    pub log: Option<Log>,
    /// Whether commands go to the log.
    pub is_logging: bool,
    /// Why the log lacks some writes.
    pub log_error: Option<String>,
    /// The thread for `appendfsync everysec`, and when it last began a sync.
    pub syncer: Option<(Pool<Server>, Instant)>,
    /// Connections whose output waits for the running command's writes to be logged.
    held: Vec<ConnectionId>,
    pub keys_loaded: u64,
    pub keys_expired_on_load: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Loading,
    /// The last snapshot is made, so a write would be lost.
    Stopping,
    SaveFailed,
    LogFailed(String),
}

pub struct Loading {
    /// Unix milliseconds.
    pub started_at: i64,
    pub total_bytes: u64,
    pub loaded_bytes: u64,
}

impl Loading {
    /// How much is done, from 0 to 1.
    pub fn share(&self) -> f64 {
        (self.loaded_bytes as f64 / self.total_bytes.max(1) as f64).min(1.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Save,
    Rewrite,
    /// A full sync of replicas.
    Sync,
}

pub struct Job {
    pub purpose: Purpose,
    pub started_at: Instant,
    child: Child,
    draft: Draft,
    /// The count of writes at the fork.
    writes: u64,
}

/// How saves, or rewrites, have been going.
#[derive(Default)]
pub struct Attempts {
    /// One was asked for while it could not start.
    pub is_scheduled: bool,
    pub count: u64,
    pub consecutive_failures: u32,
    /// That of the last one in the background.
    pub last_duration: Option<Duration>,
    retry_at: Option<Instant>,
}

impl Attempts {
    fn note_result(&mut self, result: &io::Result<()>) {
        let wait = FIRST_RETRY.saturating_mul(2u32.saturating_pow(self.consecutive_failures));
        self.retry_at = result
            .is_err()
            .then(|| Instant::now() + wait.min(LONGEST_RETRY));
        self.consecutive_failures = if result.is_ok() {
            0
        } else {
            self.consecutive_failures + 1
        };
    }

    fn may_retry(&self) -> bool {
        self.retry_at.is_none_or(|at| at <= Instant::now())
    }
}

impl Persistence {
    pub fn running(&self) -> Option<Purpose> {
        self.job.as_ref().map(|job| job.purpose)
    }

    fn attempts(&mut self, purpose: Purpose) -> Option<&mut Attempts> {
        match purpose {
            Purpose::Save => Some(&mut self.saves),
            Purpose::Rewrite => Some(&mut self.rewrites),
            Purpose::Sync => None,
        }
    }
}

impl Server {
    pub fn update_obstacle(&mut self) {
        let (state, config) = (&mut self.persistence, &self.config);
        let needs_saves = config.stop_writes_on_bgsave_error && !config.save.is_empty();
        state.obstacle = if state.loading.is_some() {
            Some(Obstacle::Loading)
        } else if state.is_stopping {
            Some(Obstacle::Stopping)
        } else if needs_saves && state.saves.consecutive_failures > 0 {
            Some(Obstacle::SaveFailed)
        } else {
            state.log_error.clone().map(Obstacle::LogFailed)
        };
    }

    /// Whether a child could start now.
    pub fn may_fork(&self) -> bool {
        self.persistence.job.is_none() && !self.persistence.is_stopping && !self.journal.is_nested()
    }

    /// Cron's part: finishes the job whose child has ended, and starts one that is due.
    pub fn tend_jobs(&mut self) {
        let result = (self.persistence.job.as_mut()).and_then(|job| job.child.try_wait());
        if let Some(result) = result
            && let Some(job) = self.persistence.job.take()
        {
            if let Some(attempts) = self.persistence.attempts(job.purpose) {
                attempts.last_duration = Some(job.started_at.elapsed());
            }
            let (started, written) = (Instant::now(), result.map(|()| job.draft));
            // The outcome is logged, and shown in INFO.
            match job.purpose {
                Purpose::Save => _ = self.finish_save(written, job.writes),
                Purpose::Rewrite => _ = self.finish_rewrite(written),
                Purpose::Sync => self.finish_sync(written),
            }
            self.note_work(Cause::Disk, "rename", started.elapsed());
        }
        if self.may_fork() && self.is_rewrite_due() {
            let _ = self.start_rewrite();
        }
        if self.may_fork() {
            self.start_sync();
        }
        if self.may_fork() && self.is_save_due() {
            let _ = self.start_save();
        }
    }

    /// Kills the child, if there is one, and removes its draft.
    pub fn cancel_job(&mut self) {
        match self.persistence.job.take().map(|job| job.purpose) {
            Some(Purpose::Rewrite) => self.wind_up_rewrite(),
            Some(Purpose::Sync) => self.finish_sync(Err(io::Error::other("it was called off"))),
            Some(Purpose::Save) | None => {}
        }
    }

    /// Switches to other data. A log switches first, to `base`, a snapshot of that data. If it
    /// cannot, the old data stays.
    pub fn replace_data(&mut self, loaded: Keyspace, base: Option<Draft>) -> io::Result<()> {
        if self.persistence.running() != Some(Purpose::Save) {
            self.cancel_job();
        }
        if let Some(base) = base.filter(|_| self.persistence.is_logging) {
            self.restart_log(base)?;
        }
        let keys = loaded.databases().iter().map(|it| it.table().len() as u64);
        self.keyspace.writes += keys.sum::<u64>().max(1);
        self.keyspace.adopt(loaded);
        self.announce_changes();
        Ok(())
    }

    pub(super) fn start_job(&mut self, purpose: Purpose, draft: Draft) -> io::Result<()> {
        let (started_at, server) = (Instant::now(), std::process::id());
        let write =
            |file: &mut dyn Write| self.write_snapshot(Tethered::new(file, server), purpose);
        let child = Child::spawn(draft.file().as_fd(), || match purpose {
            // It need not outlast a crash.
            Purpose::Sync => write(&mut draft.file()),
            Purpose::Save | Purpose::Rewrite => draft.fill(write),
        })?;
        self.stats.forks += 1;
        self.stats.latest_fork = started_at.elapsed();
        self.note_work(Cause::Fork, "fork", self.stats.latest_fork);
        let what = match purpose {
            Purpose::Save => "saving",
            Purpose::Rewrite => "rewriting of the append-only file",
            Purpose::Sync => "saving for replicas",
        };
        ::log::info!("Background {what} started by process {}", child.id());
        self.persistence.job = Some(Job {
            purpose,
            started_at,
            child,
            draft,
            writes: self.keyspace.writes,
        });
        Ok(())
    }

    /// Does a child's work in the server itself.
    fn fill_draft(&self, purpose: Purpose, draft: Draft) -> io::Result<Draft> {
        draft.fill(|file| self.write_snapshot(file, purpose))?;
        Ok(draft)
    }

    fn write_snapshot(&self, sink: impl Write, purpose: Purpose) -> io::Result<()> {
        let stream_db = self.replication.stream_db.to_string();
        let field = match purpose {
            Purpose::Save => ("aof-base", "0"),
            Purpose::Rewrite => ("aof-base", "1"),
            Purpose::Sync => ("repl-stream-db", &*stream_db),
        };
        rdb::save(sink, &self.keyspace, &[field], self.config.rdbcompression)
    }
}
