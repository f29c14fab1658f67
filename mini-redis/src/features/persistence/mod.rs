//! Keeping the data on disk: in `snapshots`, and in the append-only file (`aof`) with its `rewrites`.
//!
//! One child process at a time writes a snapshot, for either purpose or for replicas. It only fills
//! a draft, and the server gives that its name. So a child that is killed or orphaned harms no file.

mod aof;
mod commands;
mod fsync;
mod gate;
mod info;
mod load;
mod reload;
mod replay;
mod rewrites;
mod snapshots;
mod stopping;

use std::fs::File;
use std::io;
use std::time::{Duration, Instant};

use ae::Pool;
use anyhow::Context;

use self::gate::Obstacle;
use crate::client::ConnectionId;
use crate::config::{Order, Policy};
use crate::features::diagnostics::{self, Cause};
use crate::features::scripting::Functions;
use crate::formats::aof::Aof;
use crate::formats::fork::{Child, Target};
use crate::formats::{Draft, rdb};
use crate::hooks;
use crate::server::{Server, unix_milliseconds};
use crate::store::Keyspace;

pub use aof::{
    append_units, hold_until_written, release_held_output, retry_aof, switch_aof, sync_aof,
};
pub use commands::rows;
pub use fsync::sync_every_second;
pub use gate::{check, update_obstacle};
pub use info::info;
pub use load::{load, survey};
pub use reload::{Reload, reload_aof, reload_snapshot};
pub use rewrites::{draft_base, rewrite_if_due, schedule_rewrite};
pub use snapshots::{save_if_due, save_if_emptied};
pub use stopping::try_to_stop;

pub const AOF_REFUSES: &str = "the append-only file cannot take it";

/// A failed job is tried again after this, doubled for each further failure up to the longest.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Persistence {
    /// Why the gate refuses some commands. It follows from the other fields.
    obstacle: Option<Obstacle>,
    loading: Option<Loading>,
    is_stopping: bool,
    job: Option<Job>,
    /// Hears how the export that is running ends.
    export: Option<Exported>,
    saves: Attempts,
    rewrites: Attempts,
    /// When the last snapshot was made, in Unix milliseconds, and the count of writes that it has.
    saved_at: i64,
    saved_writes: u64,
    /// It is there while `appendonly` is on, and during a rewrite.
    aof: Option<Aof>,
    /// Whether commands go to the AOF.
    is_appending: bool,
    /// Why the AOF lacks some writes.
    aof_error: Option<String>,
    /// The thread for `appendfsync everysec`, and when it last began a sync.
    syncer: Option<(Pool<Server>, Instant)>,
    /// Connections whose output waits for the running command's writes to reach the AOF.
    held: Vec<ConnectionId>,
    keys_loaded: u64,
    keys_expired_on_load: u64,
}

struct Loading {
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
enum Purpose {
    Save,
    Rewrite,
    /// A snapshot for another feature to send somewhere.
    Export,
}

/// What the reader of an export can take, or has asked for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Contents {
    pub dialect: rdb::Dialect,
    pub omits_keys: bool,
    pub omits_functions: bool,
}

type Exported = fn(&mut Server, io::Result<()>);

/// Auxiliary fields, for a snapshot's header.
pub type Fields = Vec<(&'static str, String)>;

struct Job {
    pub purpose: Purpose,
    pub started_at: Instant,
    child: Child,
    /// An export has none.
    draft: Option<Draft>,
    /// The count of writes at the fork.
    writes: u64,
}

/// How saves, or rewrites, have been going.
#[derive(Default)]
struct Attempts {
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
    pub fn new() -> Self {
        Self {
            saved_at: unix_milliseconds(),
            ..Self::default()
        }
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping
    }

    pub fn is_appending(&self) -> bool {
        self.is_appending
    }

    /// The bytes that wait to be written to the AOF.
    pub fn unwritten_len(&self) -> usize {
        self.aof.as_ref().map_or(0, Aof::unwritten_len)
    }

    pub fn is_aof_failing(&self) -> bool {
        self.aof_error.is_some()
    }

    /// Whether there is an AOF, and its files have every command that it was given.
    pub fn is_aof_whole(&self) -> bool {
        self.is_appending && !self.is_aof_failing() && self.aof.as_ref().is_some_and(Aof::is_whole)
    }

    /// Whether those files are on the disk too.
    pub fn is_aof_synced(&self) -> bool {
        self.is_aof_whole()
            && self.aof.as_ref().is_some_and(Aof::is_synced)
            && self
                .syncer
                .as_ref()
                .is_none_or(|(pool, _)| pool.pending() == 0)
    }

    fn running(&self) -> Option<Purpose> {
        self.job.as_ref().map(|job| job.purpose)
    }

    fn attempts(&mut self, purpose: Purpose) -> Option<&mut Attempts> {
        match purpose {
            Purpose::Save => Some(&mut self.saves),
            Purpose::Rewrite => Some(&mut self.rewrites),
            Purpose::Export => None,
        }
    }
}

/// Whether a child could start now.
pub fn may_fork(server: &Server) -> bool {
    server.persistence.job.is_none()
        && !server.persistence.is_stopping
        && !server.journal.is_nested()
}

/// Finishes the job whose child has ended, if it has.
pub fn finish_job(server: &mut Server) {
    let state = &mut server.persistence;
    let Some(result) = state.job.as_mut().and_then(|job| job.child.try_wait()) else {
        return;
    };
    let Some(job) = state.job.take() else {
        return;
    };
    if let Some(attempts) = state.attempts(job.purpose) {
        attempts.last_duration = Some(job.started_at.elapsed());
    }
    server.keyspace.is_forked = false;
    let started = Instant::now();
    // The outcome is logged, and shown in INFO.
    match (job.purpose, job.draft) {
        (Purpose::Save, Some(draft)) => {
            _ = snapshots::finish_save(server, result.map(|()| draft), job.writes)
        }
        (_, Some(draft)) => _ = rewrites::finish_rewrite(server, result.map(|()| draft)),
        (_, None) => finish_export(server, result),
    }
    diagnostics::note_work(server, Cause::Disk, "rename", started.elapsed());
}

/// Has a child write a snapshot with more `fields` to `output`, and tells `done` how that ends. A
/// fork [must be possible](may_fork).
pub fn start_export(
    server: &mut Server,
    contents: Contents,
    fields: Fields,
    output: io::Result<File>,
    done: Exported,
) {
    server.persistence.export = Some(done);
    let started = output.and_then(|file| {
        start_job(
            server,
            Purpose::Export,
            contents,
            fields,
            Target::Stream(file),
        )
    });
    if started.is_err() {
        finish_export(server, started);
    }
}

fn finish_export(server: &mut Server, result: io::Result<()>) {
    if let Some(done) = server.persistence.export.take() {
        done(server, result);
    }
}

/// Kills the child, if there is one, and removes its draft.
pub fn cancel_job(server: &mut Server) {
    server.keyspace.is_forked = false;
    match server.persistence.job.take().map(|job| job.purpose) {
        Some(Purpose::Rewrite) => rewrites::wind_up_rewrite(server),
        Some(Purpose::Export) => finish_export(server, Err(io::Error::other("it was called off"))),
        Some(Purpose::Save) | None => {}
    }
}

/// Switches to other data. An AOF switches first, to `base`, a snapshot of that data. If it
/// cannot, the old data stays.
pub fn replace_data(
    server: &mut Server,
    loaded: Keyspace,
    libraries: &[Vec<u8>],
    base: Option<Draft>,
) -> anyhow::Result<()> {
    let functions = Functions::of_snapshot(libraries, &server.config)?;
    if server.persistence.running() != Some(Purpose::Save) {
        cancel_job(server);
    }
    if let Some(base) = base.filter(|_| server.persistence.is_appending) {
        rewrites::restart_aof(server, base).context(AOF_REFUSES)?;
    }
    let keys = loaded.databases().iter().map(|it| it.table().len() as u64);
    server.keyspace.writes += keys.sum::<u64>().max(1);
    server.scripting.replace_functions(functions);
    server.keyspace.adopt(loaded);
    hooks::announce_changes(server);
    Ok(())
}

fn start_job(
    server: &mut Server,
    purpose: Purpose,
    contents: Contents,
    fields: Fields,
    target: Target,
) -> io::Result<()> {
    let started_at = Instant::now();
    let child = Child::save(&snapshot(server, contents, fields), &target)?;
    server.keyspace.is_forked = true;
    hooks::child_started(server, child.id());
    server.stats.forks += 1;
    server.stats.latest_fork = started_at.elapsed();
    diagnostics::note_work(server, Cause::Fork, "fork", server.stats.latest_fork);
    let what = match purpose {
        Purpose::Save => "saving",
        Purpose::Rewrite => "rewriting of the append-only file",
        Purpose::Export => "saving for replicas",
    };
    log::info!("Background {what} started by process {}", child.id());
    server.persistence.job = Some(Job {
        purpose,
        started_at,
        child,
        draft: match target {
            Target::Draft(draft) => Some(draft),
            Target::Stream(_) => None,
        },
        writes: server.keyspace.writes,
    });
    Ok(())
}

fn start_filling(
    server: &mut Server,
    purpose: Purpose,
    fields: Fields,
    draft: Draft,
) -> io::Result<()> {
    start_job(
        server,
        purpose,
        Contents::default(),
        fields,
        Target::Draft(draft),
    )
}

/// Does a child's work in the server itself.
fn fill_draft(server: &Server, fields: Fields, draft: Draft) -> io::Result<Draft> {
    draft.fill(|file| snapshot(server, Contents::default(), fields).write_to(file))?;
    Ok(draft)
}

fn snapshot(server: &Server, contents: Contents, fields: Fields) -> rdb::Snapshot<'_> {
    let libraries = server.scripting.functions().sources();
    let mut snapshot =
        rdb::Snapshot::new(&server.keyspace, libraries, server.config.rdbcompression);
    // It costs a few bytes a key, so it is kept only where eviction goes by it.
    let goes_by_use = |policy: Policy| {
        use Order::{LeastFrequentlyUsed, LeastRecentlyModified, LeastRecentlyUsed};
        matches!(
            policy.order,
            LeastRecentlyUsed | LeastRecentlyModified | LeastFrequentlyUsed
        )
    };
    if server.config.maxmemory_policy.is_some_and(goes_by_use) {
        snapshot.usage = Some(server.keyspace.usage);
    }
    snapshot.auxiliary.extend(fields);
    snapshot.dialect = contents.dialect;
    if contents.omits_keys {
        snapshot.databases = &[];
    }
    if contents.omits_functions {
        snapshot.libraries.clear();
    }
    snapshot
}
