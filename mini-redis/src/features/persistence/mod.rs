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
use crate::formats::fork::Child;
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
pub use load::load;
pub use reload::{Reload, reload_aof, reload_snapshot};
pub use rewrites::{draft_base, rewrite_if_due, schedule_rewrite};
pub use snapshots::{save_if_due, save_if_emptied};
pub use stopping::{shut_down_later, try_to_stop};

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
    export: Option<Export>,
    /// Auxiliary fields for the save that has just begun.
    save_fields: Vec<(&'static str, String)>,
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

/// Who has asked for the export that is running.
struct Export {
    contents: Contents,
    /// An auxiliary field for the snapshot.
    field: (&'static str, String),
    done: fn(&mut Server, io::Result<Draft>),
}

struct Job {
    pub purpose: Purpose,
    pub started_at: Instant,
    child: Child,
    draft: Draft,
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
    let (started, written) = (Instant::now(), result.map(|()| job.draft));
    // The outcome is logged, and shown in INFO.
    match job.purpose {
        Purpose::Save => _ = snapshots::finish_save(server, written, job.writes),
        Purpose::Rewrite => _ = rewrites::finish_rewrite(server, written),
        Purpose::Export => finish_export(server, written),
    }
    diagnostics::note_work(server, Cause::Disk, "rename", started.elapsed());
}

/// Has a child write a snapshot with one more `field`, and hands the file to `done`. A fork
/// [must be possible](may_fork).
pub fn start_export(
    server: &mut Server,
    contents: Contents,
    field: (&'static str, String),
    done: fn(&mut Server, io::Result<Draft>),
) {
    server.persistence.export = Some(Export {
        contents,
        field,
        done,
    });
    let started = Draft::for_snapshot().and_then(|draft| start_job(server, Purpose::Export, draft));
    if let Err(error) = started {
        finish_export(server, Err(error));
    }
}

fn finish_export(server: &mut Server, written: io::Result<Draft>) {
    if let Some(export) = server.persistence.export.take() {
        (export.done)(server, written);
    }
}

/// Kills the child, if there is one, and removes its draft.
pub fn cancel_job(server: &mut Server) {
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

fn start_job(server: &mut Server, purpose: Purpose, draft: Draft) -> io::Result<()> {
    let started_at = Instant::now();
    // An export need not outlast a crash.
    let child = Child::save(
        &snapshot(server, purpose),
        &draft,
        purpose != Purpose::Export,
    )?;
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
        draft,
        writes: server.keyspace.writes,
    });
    Ok(())
}

/// Does a child's work in the server itself.
fn fill_draft(server: &Server, purpose: Purpose, draft: Draft) -> io::Result<Draft> {
    draft.fill(|file| snapshot(server, purpose).write_to(file))?;
    Ok(draft)
}

fn snapshot(server: &Server, purpose: Purpose) -> rdb::Snapshot<'_> {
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
    match (purpose, &server.persistence.export) {
        (
            Purpose::Export,
            Some(Export {
                contents, field, ..
            }),
        ) => {
            snapshot.auxiliary.push(field.clone());
            snapshot.dialect = contents.dialect;
            if contents.omits_keys {
                snapshot.databases = &[];
            }
            if contents.omits_functions {
                snapshot.libraries.clear();
            }
        }
        (Purpose::Rewrite, _) => snapshot.auxiliary.push(("aof-base", "1".into())),
        _ => {
            snapshot.auxiliary.push(("aof-base", "0".into()));
            let fields = &server.persistence.save_fields;
            snapshot.auxiliary.extend_from_slice(fields);
        }
    }
    snapshot
}
