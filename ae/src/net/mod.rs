//! Listeners and buffered connections: what a server needs between the loop and its protocol.
//!
//! Your state owns a [`Connections`] table and implements [`Handler`]. A [`Listener`] hands you
//! each new [`Stream`] to add to the table. The table reads, and gives your handler the bytes.
//! What you write is queued until your before-sleep hook calls [`flush`], so a client costs one
//! read and one write an iteration, however many requests it sent.
//!
//! ```no_run
//! use ae::EventLoop;
//! use ae::net::{self, ConnectionId, Connections, Handler, Input, Listener};
//!
//! struct Echo(Connections<()>);
//!
//! impl Handler for Echo {
//!     type Data = ();
//!
//!     fn connections(&mut self) -> &mut Connections<()> {
//!         &mut self.0
//!     }
//!
//!     fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
//!         self.0.write(id, input);
//!         input.consume(input.len());
//!     }
//! }
//!
//! let mut el = EventLoop::new()?;
//! Listener::tcp(([127, 0, 0, 1], 7000))?.accept_on(&mut el, |el, echo: &mut Echo, stream| {
//!     let _ = stream.and_then(|stream| echo.0.add(el, stream, ()));
//! })?;
//! el.set_before_sleep(net::flush);
//! el.run(&mut Echo(Connections::new()))?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! The module installs no hook and uses only the loop's public API.

mod address;
mod buffer_pool;
mod connection;
mod connections;
mod flush;
mod handler;
mod input;
mod listener;
mod ready;
mod stream;
mod write_buffer;

pub use address::Address;
pub use connection::{ConnectionId, Detached};
pub use connections::Connections;
pub use flush::flush;
pub use handler::{CloseReason, Handler};
pub use input::Input;
pub use listener::{Listener, Listening};
pub use stream::Stream;
