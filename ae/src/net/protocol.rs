//! A protocol that shares its loop with others.

use std::io;
use std::ops::DerefMut;

use super::{CloseReason, ConnectionId, Connections, Detached, Input, Stream};
use crate::EventLoop;

/// One of several protocols on a loop whose state is `S`, with a table and callbacks of its own.
///
/// It is a [`Handler`](super::Handler) that is apart from the state, so a state can have any number.
/// The callbacks are the same, and are documented there. Each table has its own limits, and needs
/// its own [`flush`](Self::flush).
///
/// Every connection holds a clone of its protocol. Usually that is a unit struct, and the table is
/// a field of the state:
///
/// ```
/// use ae::EventLoop;
/// use ae::net::{ConnectionId, Connections, Input, Listener, Protocol};
/// use std::ops::DerefMut;
///
/// #[derive(Default)]
/// struct App {
///     admins: Connections<()>,
///     requests: u64,
/// }
///
/// #[derive(Clone)]
/// struct Admin;
///
/// impl Protocol<App> for Admin {
///     type Data = ();
///
///     fn connections(&self, app: &mut App) -> impl DerefMut<Target = Connections<()>> {
///         &mut app.admins
///     }
///
///     fn on_data(&self, _: &mut EventLoop<App>, app: &mut App, id: ConnectionId, _: &mut Input) {
///         app.admins.write(id, format!("{} requests\n", app.requests).as_bytes());
///         app.admins.close(id);
///     }
/// }
///
/// let mut el = EventLoop::new()?;
/// Listener::tcp(([127, 0, 0, 1], 0))?.accept_on(&mut el, |el, app, stream| {
///     let _ = stream.and_then(|stream| Admin.add(el, app, stream, ()));
/// })?;
/// el.add_before_sleep(|el, app| Admin.flush(el, app));
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// A component that must work with any `S` holds its table itself, in an `Rc<RefCell<_>>`, and
/// returns `self.table.borrow_mut()` from [`connections`](Self::connections). That borrow has ended
/// before any of the `on_` callbacks is called.
///
/// Methods that are added later will have defaults.
pub trait Protocol<S>: Clone + 'static {
    /// What you keep for each connection.
    type Data;

    /// The protocol's table. It must be the same one every time, and no other protocol's.
    fn connections(&self, state: &mut S) -> impl DerefMut<Target = Connections<Self::Data>>;

    /// Bytes have arrived. See [`Handler::on_data`](super::Handler::on_data).
    fn on_data(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId, input: &mut Input);

    /// A connect has succeeded. See [`Handler::on_connect`](super::Handler::on_connect).
    fn on_connect(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
        let _ = (el, state, id);
    }

    /// A TLS handshake has succeeded. See [`Handler::on_handshake`](super::Handler::on_handshake).
    fn on_handshake(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
        let _ = (el, state, id);
    }

    /// The peer will send no more, and the default closes the connection. See
    /// [`Handler::on_eof`](super::Handler::on_eof).
    fn on_eof(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
        let _ = el;
        self.connections(state).close(id);
    }

    /// All that was queued has been sent. See [`Handler::on_drain`](super::Handler::on_drain).
    fn on_drain(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId) {
        let _ = (el, state, id);
    }

    /// The connection has left the table. See [`Handler::on_close`](super::Handler::on_close).
    fn on_close(
        &self,
        el: &mut EventLoop<S>,
        state: &mut S,
        id: ConnectionId,
        data: Self::Data,
        reason: CloseReason,
    ) {
        let _ = (el, state, id, data, reason);
    }

    /// Starts serving `stream` with this protocol, as [`Connections::add`] does for a `Handler`.
    ///
    /// # Errors
    /// Those of [`EventLoop::create_file_event`]. The stream is then closed.
    fn add(
        &self,
        el: &mut EventLoop<S>,
        state: &mut S,
        stream: Stream,
        data: Self::Data,
    ) -> io::Result<ConnectionId> {
        self.add_with(el, state, stream, |_, _| data)
    }

    /// Like [`add`](Self::add), with data that is made from the id. See [`Connections::add_with`].
    /// The table is borrowed while `data` runs.
    ///
    /// # Errors
    /// Those of `add`.
    fn add_with(
        &self,
        el: &mut EventLoop<S>,
        state: &mut S,
        stream: Stream,
        data: impl FnOnce(&mut EventLoop<S>, ConnectionId) -> Self::Data,
    ) -> io::Result<ConnectionId> {
        self.connections(state).add_for(self, el, stream, data)
    }

    /// Takes over a detached connection, which may have spoken another protocol so far. See
    /// [`Connections::attach`].
    ///
    /// # Errors
    /// Those of [`add`](Self::add).
    fn attach(
        &self,
        el: &mut EventLoop<S>,
        state: &mut S,
        detached: Detached,
        data: Self::Data,
    ) -> io::Result<ConnectionId> {
        self.connections(state).attach_for(self, el, detached, data)
    }

    /// Does for this protocol's table what [`net::flush`](super::flush()) does for a `Handler`'s.
    /// Call it from a before-sleep hook. Tables may be flushed in any order.
    ///
    /// A flush calls `on_close` and `on_drain`, and a later table's flush sends what they write to
    /// it. So if replies must wait for a log, sync before each flush, and not just before the first.
    fn flush(&self, el: &mut EventLoop<S>, state: &mut S) {
        super::flush::flush_table(self, el, state);
    }
}
