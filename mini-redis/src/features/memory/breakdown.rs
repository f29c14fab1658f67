//! Where the memory that is in use goes, for INFO and MEMORY.

use crate::allocator;
use crate::client::{self, Class, Client};
use crate::server::Server;

/// In bytes. All that is not overhead is taken to be the data.
#[derive(Default)]
pub struct Breakdown {
    pub used: usize,
    pub peak: usize,
    pub resident: Option<usize>,
    pub at_start: usize,
    pub backlog: usize,
    pub replicas: usize,
    pub other_clients: usize,
    pub aof_buffer: usize,
    pub scripts: usize,
    pub functions: usize,
    /// The databases that have keys.
    pub databases: Vec<Tables>,
}

pub struct Tables {
    pub db: usize,
    pub keys: usize,
    pub buckets: usize,
    /// The buckets that a resize is leaving, if one is under way.
    pub old_buckets: Option<usize>,
    pub deadlines: usize,
}

impl Breakdown {
    pub fn of(server: &Server) -> Self {
        let used = allocator::used();
        let mut breakdown = Self {
            used,
            peak: server.memory.peak().max(used),
            resident: allocator::resident(),
            at_start: server.memory.at_start,
            backlog: server.replication.backlog_footprint(),
            aof_buffer: server.persistence.unwritten_len(),
            scripts: server.scripting.used_memory(),
            functions: server.scripting.functions().used_memory(),
            databases: tables(server),
            ..Self::default()
        };
        for (id, client) in server.clients.iter() {
            let connections = &server.connections;
            let buffers = client
                .connection
                .map_or(0, |it| connections.unconsumed(it) + connections.unsent(it));
            let bytes = size_of::<Client>() + client::held_bytes(server, id) + buffers;
            match client.class() {
                Class::Replica => breakdown.replicas += bytes,
                _ => breakdown.other_clients += bytes,
            }
        }
        breakdown
    }

    pub fn overhead(&self) -> usize {
        let tables = self.sum(|it| it.buckets + it.old_buckets.unwrap_or(0) + it.deadlines);
        let buffers = self.backlog + self.replicas + self.other_clients + self.aof_buffer;
        self.at_start + buffers + self.scripts + self.functions + tables
    }

    pub fn dataset(&self) -> usize {
        self.used.saturating_sub(self.overhead())
    }

    /// What has been taken since the start.
    pub fn net(&self) -> usize {
        self.used.saturating_sub(self.at_start)
    }

    pub fn dataset_percentage(&self) -> f64 {
        100.0 * self.dataset() as f64 / self.net().max(1) as f64
    }

    pub fn peak_percentage(&self) -> f64 {
        100.0 * self.used as f64 / self.peak as f64
    }

    /// Resident memory as a multiple of what is in use, and how many bytes more it is.
    pub fn fragmentation(&self) -> Option<(f64, i64)> {
        let resident = self.resident?;
        Some((
            resident as f64 / self.used as f64,
            resident as i64 - self.used as i64,
        ))
    }

    pub fn sum(&self, of: impl Fn(&Tables) -> usize) -> usize {
        self.databases.iter().map(of).sum()
    }
}

fn tables(server: &Server) -> Vec<Tables> {
    let databases = server.keyspace.databases().iter().enumerate();
    let filled = databases.filter(|(_, database)| !database.table().is_empty());
    Vec::from_iter(filled.map(|(db, database)| Tables {
        db,
        keys: database.table().len(),
        buckets: database.table().bucket_bytes(),
        old_buckets: database.table().old_bucket_bytes(),
        deadlines: database.deadline_bytes(),
    }))
}
