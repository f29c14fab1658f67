//! The pending-writes queue: sending before sleep, and the deferred ends of connections.

use std::time::Duration;

use super::connection::{Connection, Phase};
use super::handler::StateHandles;
use super::slots::Slot;
use super::{CloseReason, ConnectionId, Connections, Detached, Handler, Protocol};
use crate::{EventLoop, Next};

/// Sends what has been queued since the last flush, and carries out closes, pauses and detaches.
///
/// Call it from the before-sleep hook, after syncing a log if you have one; with nothing else to
/// do there, it can be the hook. It also works from a nested iteration or any other callback.
///
/// Each connection is written to straight away, which nearly always takes all of its output. Only
/// one that falls short is watched for `WRITABLE`, and only until it has caught up.
///
/// What [`on_close`](Handler::on_close) and [`on_drain`](Handler::on_drain) queue, in this table or
/// another, is left for that table's next flush, and the loop does not sleep before that.
pub fn flush<S: Handler>(el: &mut EventLoop<S>, state: &mut S) {
    flush_table(&StateHandles, el, state);
}

pub(super) fn flush_table<S>(protocol: &impl Protocol<S>, el: &mut EventLoop<S>, state: &mut S) {
    // All sending comes before any handler runs, so that nothing a handler queues here slips past
    // the barrier.
    let mut to_notify = protocol.connections(state).send_pending(el);
    if to_notify.is_empty() {
        return;
    }
    to_notify.reverse();
    // After a panic in a handler, the guard leaves the rest for the next flush.
    let mut rest = scopeguard::guard((state, to_notify), |(state, rest)| {
        protocol.connections(state).enqueue_all(rest);
    });
    let (state, to_notify) = &mut *rest;
    let mut has_called_protocol = false;
    while let Some(id) = to_notify.pop() {
        has_called_protocol |= notify(protocol, el, state, id);
    }
    let mut table = protocol.connections(state);
    // A handler may have written to any table, even one that has had its flush.
    if has_called_protocol || !table.pending.is_empty() {
        table.stay_awake(el);
    }
}

/// What a flush owes a connection, or its owner.
pub(super) enum Notice {
    Closed,
    Detached,
    /// Its timer must be started, or stopped.
    TimeLimit,
    Drained,
}

impl<T> Slot<T> {
    pub(super) fn notice(&self) -> Option<Notice> {
        let connection = &self.connection;
        match connection.phase {
            Phase::Ended(_) => Some(Notice::Closed),
            // While the handler has the input, the connection is not whole.
            _ if self.is_detaching() => connection.input.as_ref().map(|_| Notice::Detached),
            _ if connection.needs_time_limit() != self.has_timer() => Some(Notice::TimeLimit),
            _ => connection.owes_drain_notice().then_some(Notice::Drained),
        }
    }

    /// Has a timer end the connection, for as long as it is in a state that must not last.
    pub(super) fn update_timer<S>(
        &mut self,
        protocol: &impl Protocol<S>,
        el: &mut EventLoop<S>,
        linger_timeout: Duration,
    ) {
        self.stop_timer(el);
        if !self.connection.needs_time_limit() {
            return;
        }
        let limit = self.connection.stream.handshake_timeout();
        let (protocol, id) = (protocol.clone(), self.id);
        let timer = el.create_time_event(limit.unwrap_or(linger_timeout), move |_, state, _| {
            protocol.connections(state).change(id, Connection::time_out);
            Next::Stop
        });
        self.rare().timer = Some(timer);
    }

    pub(super) fn stop_timer<S>(&mut self, el: &mut EventLoop<S>) {
        if let Some(timer) = self.take_timer() {
            el.delete_time_event(timer);
        }
    }
}

/// Returns whether it called the protocol. It never does while the table is borrowed, since the
/// protocol may keep that in a `RefCell`.
fn notify<S>(
    protocol: &impl Protocol<S>,
    el: &mut EventLoop<S>,
    state: &mut S,
    id: ConnectionId,
) -> bool {
    let mut table = protocol.connections(state);
    let linger_timeout = table.lingering.timeout;
    let Some(slot) = table.slots.get_mut(id) else {
        return false;
    };
    let notice = slot.notice();
    match notice {
        None => {}
        Some(Notice::TimeLimit) => {
            slot.update_timer(protocol, el, linger_timeout);
            // It may be owed an `on_drain` as well.
            table.enqueue_all([id]);
        }
        Some(Notice::Drained) => {
            slot.connection.wants_drain_notice = false;
            drop(table);
            protocol.on_drain(el, state, id);
        }
        Some(Notice::Detached) => {
            let mut slot = table.remove(el, id);
            drop(table);
            if let Some(then) = slot.rare().on_detach.take() {
                then(Detached(slot.connection), slot.data);
            }
        }
        Some(Notice::Closed) if slot.connection.owes_eof_notice => {
            slot.connection.owes_eof_notice = false;
            // Should `on_eof` panic, the next flush still finds the connection.
            table.enqueue_all([id]);
            drop(table);
            protocol.on_eof(el, state, id);
            notify(protocol, el, state, id);
        }
        Some(Notice::Closed) => {
            let slot = table.remove(el, id);
            let reason = table.let_go(el, slot.connection);
            drop(table);
            protocol.on_close(el, state, id, slot.data, reason);
        }
    }
    matches!(notice, Some(Notice::Drained | Notice::Closed))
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
            self.traffic
                .note_sent(connection.release(self.write_cap, &mut self.pool));
            connection.settle(el);
            if slot.notice().is_some() {
                to_notify.push(id);
            }
        }
        to_notify
    }

    /// Closes an ended connection's socket, or has it linger. Returns why it ended.
    fn let_go<S>(&mut self, el: &mut EventLoop<S>, connection: Connection) -> CloseReason {
        let reason = match connection.phase {
            Phase::Ended(reason) => reason,
            _ => CloseReason::Closed,
        };
        let stream = connection.stream;
        if connection.resets_on_close {
            // Only TCP has resets, and a socket that has failed needs none.
            let _ = stream.socket().reset_on_close();
        } else if matches!(reason, CloseReason::Closed)
            && !connection.at_eof
            && !stream.is_opening()
        {
            self.lingering.add(el, stream.socket());
        }
        reason
    }

    fn stay_awake<S>(&mut self, el: &mut EventLoop<S>) {
        let now = Duration::ZERO;
        if !self.wake_up.is_some_and(|id| el.reset_time_event(id, now)) {
            self.wake_up = Some(el.create_time_event(now, |_, _, _| Next::Stop));
        }
    }

    fn enqueue_all(&mut self, ids: impl IntoIterator<Item = ConnectionId>) {
        for id in ids {
            if let Some(slot) = self.slots.get_mut(id) {
                slot.enqueue(&mut self.pending);
            }
        }
    }
}
