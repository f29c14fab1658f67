//! The pending-writes queue: sending before sleep, and the deferred ends of connections.

use std::os::fd::AsRawFd;
use std::time::Duration;

use super::connection::{Connection, Phase};
use super::connections::Slot;
use super::{CloseReason, ConnectionId, Connections, Detached, Handler};
use crate::{EventLoop, Interest, Next};

/// Sends what has been queued since the last flush, and carries out closes, pauses and detaches.
///
/// Call it from the before-sleep hook, after syncing a log if you have one; with nothing else to
/// do there, it can be the hook. It also works from a nested iteration or any other callback.
///
/// Each connection is written to straight away, which nearly always takes all of its output. Only
/// one that falls short is watched for `WRITABLE`, and only until it has caught up.
///
/// What [`on_close`](Handler::on_close) and [`on_drain`](Handler::on_drain) queue is left for the
/// next flush, and the loop does not sleep before that.
pub fn flush<S: Handler>(el: &mut EventLoop<S>, state: &mut S) {
    // All sending comes before any handler runs, so that nothing a handler queues here slips past
    // the barrier.
    let mut to_notify = state.connections().send_pending(el);
    to_notify.reverse();
    // After a panic in a handler, the guard leaves the rest for the next flush.
    let mut rest = scopeguard::guard((state, to_notify), |(state, rest)| {
        state.connections().enqueue_all(rest);
    });
    let (state, to_notify) = &mut *rest;
    while let Some(id) = to_notify.pop() {
        notify(el, *state, id);
    }
    state.connections().stay_awake_if_pending(el);
}

/// What a flush owes a connection's owner.
pub(super) enum Notice {
    Closed,
    Detached,
    Drained,
}

impl<T> Slot<T> {
    pub(super) fn notice(&self) -> Option<Notice> {
        let connection = &self.connection;
        match connection.phase {
            Phase::Ended(_) => Some(Notice::Closed),
            // While the handler has the input, the connection is not whole.
            _ if self.on_detach.is_some() => connection.input.as_ref().map(|_| Notice::Detached),
            Phase::Open if connection.wants_drain_notice && connection.is_finished_sending() => {
                Some(Notice::Drained)
            }
            Phase::Open | Phase::Closing => None,
        }
    }
}

fn notify<S: Handler>(el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
    let connections = state.connections();
    let Some(slot) = connections.slots.get_mut(id) else {
        return;
    };
    match slot.notice() {
        None => {}
        Some(Notice::Drained) => {
            slot.connection.wants_drain_notice = false;
            state.on_drain(el, id);
        }
        Some(Notice::Detached) => {
            let slot = connections.remove(el, id);
            if let Some(then) = slot.on_detach {
                then(Detached(slot.connection), slot.data);
            }
        }
        Some(Notice::Closed) => {
            let slot = connections.remove(el, id);
            let Connection {
                stream,
                phase,
                at_eof,
                ..
            } = slot.connection;
            let reason = match phase {
                Phase::Ended(reason) => reason,
                Phase::Open | Phase::Closing => CloseReason::Closed,
            };
            if matches!(reason, CloseReason::Closed) && !at_eof && !stream.is_opening() {
                connections.lingering.add(el, stream.socket());
            }
            drop(stream);
            state.on_close(el, id, slot.data, reason);
        }
    }
}

impl<T> Connections<T> {
    /// Empties the queue, and returns the connections that have a notice.
    fn send_pending<S>(&mut self, el: &mut EventLoop<S>) -> Vec<ConnectionId> {
        self.send_batches();
        let mut to_notify = Vec::new();
        for id in self.pending.drain(..) {
            let Some(slot) = self.slots.get_mut(id) else {
                continue;
            };
            slot.dequeue();
            let connection = &mut slot.connection;
            self.bytes_written += connection.release(self.write_cap, &mut self.pool) as u64;
            connection.update_interest(el);
            if slot.notice().is_some() {
                to_notify.push(id);
            }
        }
        to_notify
    }

    fn stay_awake_if_pending<S>(&mut self, el: &mut EventLoop<S>) {
        let now = Duration::ZERO;
        if !self.pending.is_empty() && !self.wake_up.is_some_and(|id| el.reset_time_event(id, now))
        {
            self.wake_up = Some(el.create_time_event(now, |_, _, _| Next::Stop));
        }
    }

    fn enqueue_all(&mut self, ids: Vec<ConnectionId>) {
        for id in ids {
            if let Some(slot) = self.slots.get_mut(id) {
                slot.enqueue(id, &mut self.pending);
            }
        }
    }

    fn remove<S>(&mut self, el: &mut EventLoop<S>, id: ConnectionId) -> Slot<T> {
        let slot = *self.slots.0.remove(id.slot);
        self.slots_by_fd[slot.connection.stream.as_raw_fd() as usize] = None;
        el.delete_file_event(
            &slot.connection.stream,
            Interest::READABLE | Interest::WRITABLE,
        );
        if let Some(timer) = slot.handshake_timer {
            el.delete_time_event(timer);
        }
        slot
    }
}
