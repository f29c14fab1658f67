//! A simulated network, for testing servers under faults.
//!
//! A [`Simulation`] runs several loops as named hosts, in one thread and on one virtual clock. On
//! a host, [`Listener::tcp`](crate::net::Listener::tcp), [`Stream::connect`](crate::net::Stream::connect),
//! [`Connector`](crate::net::Connector) and [`Pool`](crate::Pool) work in memory, so the code under
//! test does not change. A seed decides every delay, where data is cut into pieces, and which
//! writes fall short. The same seed gives the same run, and a failure prints it.
//!
//! ```
//! use ae::EventLoop;
//! use ae::net::{self, ConnectionId, Connections, Connector, Handler, Input, Listener};
//! use ae::sim::Simulation;
//! use std::time::Duration;
//!
//! /// Keeps all that it hears.
//! #[derive(Default)]
//! struct Node(Connections<()>, Vec<u8>);
//!
//! impl Handler for Node {
//!     type Data = ();
//!
//!     fn connections(&mut self) -> &mut Connections<()> {
//!         &mut self.0
//!     }
//!
//!     fn on_data(&mut self, _: &mut EventLoop<Self>, _: ConnectionId, input: &mut Input) {
//!         self.1.extend(input.take(input.len()));
//!     }
//! }
//!
//! let minute = Duration::from_secs(60);
//! for seed in 0..100 {
//!     let mut sim = Simulation::new(seed);
//!     let server = sim.add_host("server", |el| {
//!         Listener::tcp(([0, 0, 0, 0], 80))?.accept_on(el, |el, node: &mut Node, stream| {
//!             node.0.add(el, stream.unwrap(), ()).unwrap();
//!         })?;
//!         el.set_before_sleep(net::flush);
//!         Ok(Node::default())
//!     })?;
//!     sim.add_host("client", move |el| {
//!         Connector::new().connect(el, "server", 80, minute, |el, node: &mut Node, stream| {
//!             let id = node.0.add(el, stream.unwrap(), ()).unwrap();
//!             node.0.write(id, b"hello");
//!         });
//!         el.set_before_sleep(net::flush);
//!         Ok(Node::default())
//!     })?;
//!
//!     sim.partition("client", "server");
//!     sim.run_for(minute / 2)?;
//!     assert!(server.state().1.is_empty());
//!     sim.heal("client", "server");
//!     sim.run_until(minute, || server.state().1 == b"hello")?;
//! }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! # What the code under test must do
//!
//! - Read the time from [`EventLoop::now`](crate::EventLoop::now), and take randomness from a seed.
//!   The order of a standard `HashMap` is random, and so is the length of an ECDSA signature.
//! - Leave the running of the loop to the simulation. A nested iteration must not sleep.
//! - Start no threads but a `Pool`'s: the clock does not wait for them.
//!
//! Only TCP through `ae::net` is simulated. Unix sockets, pipes, channels, files and the standard
//! library's sockets are real. A host hears of them when they are ready, and nothing waits for them.
//!
//! A simulated socket has a negative fd, so a system call on it fails with `EBADF`, or like `poll`
//! passes it over.

mod backend;
mod host;
mod simulation;
mod socket;
mod tcp;
mod world;

pub use host::Host;
pub use simulation::Simulation;
pub(crate) use socket::{Kernel, Socket};
