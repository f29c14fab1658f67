//! The upstream connections that wait for another request.

use std::collections::BTreeMap;
use std::time::Duration;

use ae::net::ConnectionId;
use ae::{Next, TimerId};

use crate::proxy::Loop;

const MAX_POOLED: usize = 128;

/// Each connection, with the timer that drops it if it goes unused.
#[derive(Default)]
pub struct Pool(BTreeMap<ConnectionId, TimerId>);

impl Pool {
    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_POOLED
    }

    pub fn add(&mut self, el: &mut Loop, id: ConnectionId, timeout: Duration) {
        let timer = el.create_time_event(timeout, move |_, proxy, _| {
            proxy.upstreams.abort(id);
            Next::Stop
        });
        self.0.insert(id, timer);
    }

    /// Takes the newest connection, so that those that a burst left over time out.
    pub fn take(&mut self, el: &mut Loop) -> Option<ConnectionId> {
        let (id, timer) = self.0.pop_last()?;
        el.delete_time_event(timer);
        Some(id)
    }

    pub fn remove(&mut self, el: &mut Loop, id: ConnectionId) {
        if let Some(timer) = self.0.remove(&id) {
            el.delete_time_event(timer);
        }
    }
}
