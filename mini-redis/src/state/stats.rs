//! Counters for INFO.

use std::time::Instant;

pub struct Stats {
    pub started_at: Instant,
    pub connections_received: u64,
    pub connections_rejected: u64,
    pub commands_processed: u64,
}

impl Default for Stats {
    fn default() -> Self {
        Self {
            started_at: Instant::now(),
            connections_received: 0,
            connections_rejected: 0,
            commands_processed: 0,
        }
    }
}
