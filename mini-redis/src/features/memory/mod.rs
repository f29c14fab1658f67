//! Keeping memory in bounds: `eviction` of keys and of `clients`, `expiry` of keys that nobody looks
//! up, `freeing` what would take the loop too long, and `defrag` of what is left.

mod breakdown;
mod clients;
mod commands;
mod defrag;
mod doctor;
mod eviction;
mod expiry;
mod freeing;
mod info;
mod oom_score;

use std::io;
use std::sync::Weak;
use std::time::{Duration, Instant};

use ae::Pool;

use self::clients::ClientBudget;
use self::defrag::Defragmenting;
use crate::allocator;
use crate::server::Server;

pub use clients::{evict_clients, recount_clients};
pub use commands::rows;
pub use defrag::defragment_if_due;
#[cfg(any(feature = "modules", feature = "scripts"))]
pub use eviction::OUT_OF_MEMORY;
pub use eviction::{apply_config, check, evict_backlog, make_room};
pub use expiry::{catch_up_on_expiry, expire_keys};
pub use freeing::{free_garbage, resize_tables, return_free_memory};
pub use info::info;
pub use oom_score::{adjust_oom_score, keep_oom_score, score_child};

pub struct Memory {
    /// Commands that may use more memory are refused.
    is_full: bool,
    /// While eviction is behind: the least memory in use since it fell behind.
    backlog: Option<usize>,
    over_limit_since: Option<Instant>,
    /// The sweep for expired keys ran out of time, so it carries on before each sleep.
    is_expiry_behind: bool,
    /// DEBUG can turn the sweep off.
    expires_actively: bool,
    /// When the loop last woke.
    woke_at: Instant,
    /// In use before the data was loaded.
    at_start: usize,
    peak: usize,
    /// The least that was resident and unused since free memory was last returned to the system.
    least_unused: usize,
    clients: ClientBudget,
    defrag: Defragmenting,
    /// The thread that frees large values.
    lazy_free: Pool<Server>,
    /// How many values it has been given, and has not finished with.
    being_freed: u64,
    /// It is alive until the last of those has been freed.
    newest_garbage: Weak<()>,
    /// The score for Linux's killer before `oom-score-adj` changed it.
    first_oom_score: Option<i32>,
}

impl Memory {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            is_full: false,
            backlog: None,
            over_limit_since: None,
            being_freed: 0,
            newest_garbage: Weak::new(),
            first_oom_score: None,
            is_expiry_behind: false,
            expires_actively: true,
            woke_at: Instant::now(),
            at_start: 0,
            peak: 0,
            least_unused: usize::MAX,
            clients: ClientBudget::default(),
            defrag: Defragmenting::default(),
            lazy_free: Pool::new(1)?,
        })
    }

    #[cfg(any(feature = "modules", feature = "scripts"))]
    pub fn is_full(&self) -> bool {
        self.is_full
    }

    /// Whether keys are waiting to be evicted or expired.
    pub fn is_behind(&self) -> bool {
        self.backlog.is_some() || self.is_expiry_behind
    }

    /// For how long memory has been over `maxmemory`, if it is now.
    pub fn time_over_limit(&self) -> Duration {
        self.over_limit_since
            .map(|since| since.elapsed())
            .unwrap_or_default()
    }

    pub fn set_active_expiry(&mut self, is_on: bool) {
        self.expires_actively = is_on;
        self.is_expiry_behind &= is_on;
    }

    pub fn note_start(&mut self) {
        self.at_start = allocator::used();
        self.least_unused = freeing::unused_bytes();
    }

    pub fn note_wake_up(&mut self) {
        self.woke_at = Instant::now();
    }

    /// The most that cron has seen in use, or that is in use now.
    fn peak(&self) -> usize {
        self.peak.max(allocator::used())
    }

    pub fn note_peak(&mut self) {
        self.peak = self.peak();
    }

    pub fn reset_peak(&mut self) {
        self.peak = 0;
    }
}
