//! `maxmemory-clients`: closing the clients that hold the most, so that their buffers evict no keys.
//!
//! Counting means a look at every client. So it is done only when enough has been allocated since
//! the last count for them to be over the limit.

use std::cmp::Reverse;

use crate::allocator::{self, Exemption};
use crate::client::{self, ClientId};
use crate::server::Server;
use crate::throttle::warn_sparingly;

/// A lower limit would close the very client that comes to raise it.
const LEAST_LIMIT: usize = 128 << 10;

#[derive(Default)]
pub struct ClientBudget {
    /// 0 is none.
    limit: usize,
    /// How much more may be allocated before the next count, and what was in use at the last look.
    room: usize,
    used: usize,
    /// The memory of those that are evicted, which is not free until their connections have gone.
    leaving: Vec<(ClientId, Exemption)>,
}

impl ClientBudget {
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = if limit == 0 {
            0
        } else {
            limit.max(LEAST_LIMIT)
        };
        self.room = 0;
    }

    /// Call it when keys have been evicted, which must not hide what is allocated next.
    pub fn note_freed(&mut self) {
        self.used = allocator::used();
    }
}

#[inline]
pub fn evict_clients(server: &mut Server) {
    let budget = &mut server.memory.clients;
    if budget.limit != 0 {
        budget
            .leaving
            .retain(|&(id, _)| server.clients.get(id).is_some());
        let grown = allocator::used().saturating_sub(budget.used);
        budget.room = budget.room.saturating_sub(grown);
        budget.note_freed();
        if budget.room == 0 {
            count_and_evict(server);
        }
    }
}

/// Cron's part. Shared replies grow a client's output without any allocation.
pub fn recount_clients(server: &mut Server) {
    server.memory.clients.leaving.clear();
    server.memory.clients.room = 0;
    evict_clients(server);
}

#[inline(never)]
fn count_and_evict(server: &mut Server) {
    let mut sizes = Vec::new();
    for (id, client) in server.clients.iter() {
        let is_open = client
            .connection
            .is_some_and(|it| server.connections.is_open(it));
        let may_go = !client.is_no_evict && client.peer_class.is_none();
        if may_go && (is_open || client::unsent_output(server, id) > 0) {
            sizes.push((client::footprint(server, id), id));
        }
    }
    let limit = server.memory.clients.limit;
    let mut total: usize = sizes.iter().map(|(size, _)| size).sum();
    if total > limit {
        sizes.sort_unstable_by_key(|&(size, _)| Reverse(size));
    }
    for (size, id) in sizes {
        if total <= limit {
            break;
        }
        warn_sparingly!(
            "Evicting {}, for maxmemory-clients",
            client::identify(server, id)
        );
        client::kill(server, id);
        server.stats.evicted_clients += 1;
        server
            .memory
            .clients
            .leaving
            .push((id, Exemption::new(size)));
        total -= size;
    }
    // Near the limit, a little slack keeps the counts apart.
    server.memory.clients.room = (limit - total).max(limit / 16);
}
