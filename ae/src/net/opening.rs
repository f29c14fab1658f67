//! A connection's life before it carries data: the connect, and the TLS handshake.

use super::ready::Arrival;
use super::{CloseReason, ConnectionId, Connections};
use crate::EventLoop;

impl<T> Connections<T> {
    pub(super) fn continue_opening<S>(
        &mut self,
        el: &mut EventLoop<S>,
        id: ConnectionId,
    ) -> Arrival {
        let slot = &mut self.slots[id.slot];
        // The flush sends what was queued meanwhile.
        slot.enqueue(&mut self.pending);
        let connection = &mut slot.connection;
        if connection.has_ended() {
            return Arrival::Nothing;
        }
        let mut outcome = connection.stream.continue_connecting();
        if outcome.is_ok() && !connection.stream.is_connecting() {
            if connection.unencrypted > 0 {
                self.traffic
                    .note_sent(connection.send(self.write_cap, &mut self.pool));
            } else {
                outcome = connection.stream.continue_handshake();
            }
        }
        if let Err(error) = outcome {
            connection.end(CloseReason::Error(error));
        }
        if connection.stream.is_opening() {
            return Arrival::Nothing;
        }
        slot.stop_timer(el);
        let connection = &mut slot.connection;
        if !connection.is_open() {
            return Arrival::Nothing;
        }
        Arrival::Opened {
            is_tls: connection.stream.is_tls(),
            has_connected: connection.stream.take_connect_notice(),
        }
    }
}
