//! Listeners and buffered connections: what a server needs between the loop and its protocol.
//!
//! Your state owns a [`Connections`] table and implements [`Handler`]. A [`Listener`] hands you
//! each new [`Stream`] to add to the table. The table reads, and gives your handler the bytes.
//! What you write is queued until your before-sleep hook calls [`flush`], so a client costs one
//! read and one write an iteration, however many requests it sent.
//!
//! ```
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
//! let listener = Listener::tcp(([127, 0, 0, 1], 0))?;
//! println!("listening on {}", listener.local_addr()?);
//! # let mut client = std::net::TcpStream::connect(listener.local_addr()?.to_string())?;
//! # std::io::Write::write_all(&mut client, b"hello")?;
//! # el.create_file_event(client.try_clone()?, ae::Interest::READABLE, |el, _, _, _| el.stop())?;
//! listener.accept_on(&mut el, |el, echo: &mut Echo, stream| {
//!     let _ = stream.and_then(|stream| echo.0.add(el, stream, ()));
//! })?;
//! el.set_before_sleep(net::flush);
//! el.run(&mut Echo(Connections::new()))?;
//! # let mut reply = [0; 5];
//! # std::io::Read::read_exact(&mut client, &mut reply)?;
//! # assert_eq!(&reply, b"hello");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! A second protocol on the same loop implements [`Protocol`], and has a table of its own. A
//! [`Connector`] connects by name.
//!
//! # A connection's life
//!
//! | stage | begins with | the handler hears |
//! |---|---|---|
//! | opening | [`add`](Connections::add), if there is a connect or a TLS handshake to wait for | at its end, [`on_handshake`](Handler::on_handshake) if it has TLS, and [`on_connect`](Handler::on_connect) if we connected, or are the client of its TLS |
//! | open | `add`, or the end of opening | [`on_data`](Handler::on_data), [`on_drain`](Handler::on_drain), [`on_eof`](Handler::on_eof) |
//! | closing | [`close`](Connections::close) | nothing: the queued output is sent, and input is dropped |
//! | ended | the last byte sent, [`abort`](Connections::abort), [`reset`](Connections::reset), a limit or an error | [`on_close`](Handler::on_close), from the next [`flush`] |
//!
//! A panic in a handler unwinds to whoever runs the loop. The table stays usable, and the
//! connection stays as the handler left it, with the input that it had not consumed.
//!
//! The feature `tls` adds the module `tls`, which encrypts a stream with no change to its handler.
//! The feature `io-uring` lets a table [batch](Connections::set_batching) its reads and writes.
//!
//! This module installs no hook, and uses the loop only through its public calls.

mod adding;
mod address;
mod batch;
mod buffer_pool;
mod connection;
mod connections;
mod connector;
mod encryption;
mod flush;
mod handler;
mod input;
mod linger;
mod listener;
mod opening;
mod peer_credentials;
mod protocol;
mod read_ahead;
mod ready;
mod resolver;
#[cfg_attr(
    not(all(target_os = "linux", feature = "io-uring")),
    path = "no_ring.rs"
)]
mod ring;
mod slots;
mod socket;
mod stats;
mod stream;
#[cfg(feature = "tls")]
pub mod tls;
mod write_buffer;

pub use address::Address;
pub use connection::Detached;
pub use connections::Connections;
pub use connector::{Connecting, Connector};
pub use flush::flush;
pub use handler::{CloseReason, Handler};
pub use input::Input;
pub use listener::{Listener, Listening};
pub use peer_credentials::PeerCredentials;
pub use protocol::Protocol;
pub use slots::ConnectionId;
pub use stats::{ConnectionStats, Traffic};
pub use stream::Stream;
