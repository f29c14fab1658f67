//! How connections join a table, and leave it.

use std::io;
use std::os::fd::AsRawFd;

use super::connection::Connection;
use super::connections::DEFAULT_BUFFER_LIMIT;
use super::handler::StateHandles;
use super::slots::Slot;
use super::{ConnectionId, Connections, Detached, Handler, Protocol, Stream, ready};
use crate::{EventLoop, Interest};

impl<T> Connections<T> {
    /// Starts serving `stream` on `el`, with the state as its [`Handler`].
    ///
    /// This must be the table that [`Handler::connections`] returns. With any other, the next
    /// iteration panics and says so. A second table needs a [`Protocol`], and [its `add`](Protocol::add).
    ///
    /// # Errors
    /// Those of [`EventLoop::create_file_event`]. The stream is then closed.
    pub fn add<S: Handler<Data = T>>(
        &mut self,
        el: &mut EventLoop<S>,
        stream: Stream,
        data: T,
    ) -> io::Result<ConnectionId> {
        self.add_with(el, stream, |_, _| data)
    }

    /// Like [`add`](Self::add), with data that is made from the new connection's id, such as a
    /// timer that will end it. `data` is called only if the stream is added.
    ///
    /// # Errors
    /// Those of `add`.
    pub fn add_with<S: Handler<Data = T>>(
        &mut self,
        el: &mut EventLoop<S>,
        stream: Stream,
        data: impl FnOnce(&mut EventLoop<S>, ConnectionId) -> T,
    ) -> io::Result<ConnectionId> {
        self.add_for(&StateHandles, el, stream, data)
    }

    /// Takes over a [detached](Self::detach) connection. Its unconsumed input goes to the handler
    /// in the next iteration, and its unsent output leaves with the next flush. If the peer has
    /// stopped sending, this handler gets an [`on_eof`](Handler::on_eof) of its own.
    ///
    /// # Errors
    /// Those of [`EventLoop::create_file_event`]. The connection is then closed.
    pub fn attach<S: Handler<Data = T>>(
        &mut self,
        el: &mut EventLoop<S>,
        detached: Detached,
        data: T,
    ) -> io::Result<ConnectionId> {
        self.attach_for(&StateHandles, el, detached, data)
    }

    /// Has the next flush take the connection out of the table and pass it to `then`, with its
    /// data. The handler gets no more input from it, and no `on_close`, unless it ends before that.
    /// Then `then` is dropped uncalled, as it is if a second `detach` replaces it.
    ///
    /// `then` usually sends both through a [`channel`](crate::channel), whose handler has a loop and
    /// a state to [attach](Self::attach) with. That works for another thread and for this one.
    pub fn detach(&mut self, id: ConnectionId, then: impl FnOnce(Detached, T) + 'static) {
        if let Some(slot) = self.slots.get_mut(id) {
            slot.rare().on_detach = Some(Box::new(then));
            slot.enqueue(&mut self.pending);
        }
    }

    pub(super) fn add_for<S>(
        &mut self,
        protocol: &impl Protocol<S>,
        el: &mut EventLoop<S>,
        stream: Stream,
        data: impl FnOnce(&mut EventLoop<S>, ConnectionId) -> T,
    ) -> io::Result<ConnectionId> {
        let connection = Connection::new(stream, DEFAULT_BUFFER_LIMIT);
        self.insert(protocol, el, connection, data)
    }

    pub(super) fn attach_for<S>(
        &mut self,
        protocol: &impl Protocol<S>,
        el: &mut EventLoop<S>,
        Detached(mut connection): Detached,
        data: T,
    ) -> io::Result<ConnectionId> {
        connection.at_eof = connection.stream.is_write_only();
        connection.is_pending = false;
        let id = self.insert(protocol, el, connection, |_, _| data)?;
        self.redeliver(id);
        Ok(id)
    }

    fn insert<S>(
        &mut self,
        protocol: &impl Protocol<S>,
        el: &mut EventLoop<S>,
        connection: Connection,
        data: impl FnOnce(&mut EventLoop<S>, ConnectionId) -> T,
    ) -> io::Result<ConnectionId> {
        let id = self.slots.next_id();
        let (fd, interest) = (connection.stream.as_raw_fd(), connection.interest());
        // A file event needs a direction. The next flush takes it away again.
        let is_idle = interest.is_empty();
        let interest = if is_idle {
            Interest::READABLE
        } else {
            interest
        };
        let served_by = protocol.clone();
        let socket = connection.stream.socket();
        el.create_file_event(socket, interest, move |el, state, socket, ready| {
            ready::serve(&served_by, el, state, id, socket, ready);
        })?;
        // If `data` panics, the guard closes the socket.
        let mut el = scopeguard::guard(el, |el| el.delete_file_event(&fd, Interest::BOTH));
        let mut slot = Slot::new(id, connection, data(&mut el, id));
        let el = scopeguard::ScopeGuard::into_inner(el);

        // One call shows whether the protocol finds this table, even if the peer never speaks.
        if id.is_first() {
            el.mark_ready(&fd, interest);
        }
        slot.update_timer(protocol, el, self.lingering.timeout);
        if is_idle {
            slot.enqueue(&mut self.pending);
        }
        *self.slots_by_fd.entry(fd, || None) = Some(id.slot);
        self.slots.insert(slot);
        Ok(id)
    }

    pub(super) fn remove<S>(&mut self, el: &mut EventLoop<S>, id: ConnectionId) -> Slot<T> {
        let mut slot = self.slots.remove(id);
        let stream = &slot.connection.stream;
        self.slots_by_fd[stream.as_raw_fd()] = None;
        el.delete_file_event(stream, Interest::BOTH);
        slot.stop_timer(el);
        slot
    }
}
