//! An event loop for servers, after the design of Redis's.
//!
//! One thread owns an [`EventLoop`] and your state. The loop sleeps until a file descriptor is
//! ready or a timer is due, and then calls you with `&mut` access to both.
//!
//! ```
//! use ae::{EventLoop, Next};
//! use std::time::Duration;
//!
//! let mut el = EventLoop::new()?;
//! el.create_time_event(Duration::ZERO, |_, ticks: &mut u32, _| {
//!     *ticks += 1;
//!     if *ticks < 3 { Next::After(Duration::from_millis(1)) } else { Next::Stop }
//! });
//! let mut ticks = 0;
//! el.run(&mut ticks)?; // returns when nothing is left to wait for
//! assert_eq!(ticks, 3);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! - [`EventLoop`]: file events, time events and sleep hooks.
//! - [`net`]: listeners and buffered connections, on top of the loop.
//! - [`Waker`], [`channel`], [`Signals`] and [`Pool`]: ways in from other threads.
//! - [`Tasks`] and [`sleep`]: a bridge to futures.
//! - [`sim`]: several loops on a simulated network, for tests under faults.
//! - [`Stats`] and [`Span`]: where the loop's time goes.
//! - [`backend`]: the system calls under the loop, a [simulated](backend::Simulated) one for
//!   tests, and the trait to add your own.
//!
//! # Compatibility
//!
//! No release removes a public item, changes its signature or takes a trait from it, and the API
//! is the same on every system. The feature `tls` only adds to it, and `io-uring` leaves it as it
//! is. No signature names a type of a dependency.
//!
//! A release may add items, variants and fields of `#[non_exhaustive]` types, and methods with
//! defaults to [`Backend`], [`net::Handler`] and [`net::Protocol`]. It may change the text of errors
//! and of `Debug`, sizes that only tune speed, such as that of a batch, and which run a simulation's
//! seed gives.
//!
//! # Threads and panics
//!
//! A loop stays on the thread that made it, and so do [`Receiver`], [`Pool`], [`Tasks`],
//! [`net::Connections`], [`net::Listening`], [`net::Connector`], [`net::Connecting`], the backends
//! and the types of [`sim`]. Every other type is `Send` and `Sync`.
//!
//! The loop stays usable after a panic in a callback. It is not `UnwindSafe`, since that depends on
//! your callbacks and state too: wrap the call in [`AssertUnwindSafe`](std::panic::AssertUnwindSafe).

#![warn(
    missing_debug_implementations,
    unnameable_types,
    clippy::exhaustive_enums,
    clippy::exhaustive_structs,
    clippy::missing_errors_doc,
    clippy::missing_panics_doc
)]

#[cfg(not(unix))]
compile_error!("ae needs a Unix system");

pub mod backend;
mod event_loop;
mod fd_map;
mod files;
mod flags;
mod hooks;
pub mod net;
pub mod sim;
mod stats;
mod tasks;
mod threads;
mod timers;

pub use backend::poll::wait;
pub use backend::{Backend, BackendKind};
pub use event_loop::EventLoop;
pub use flags::{Flags, Interest};
pub use hooks::HookId;
pub use stats::{Phase, Span, Stats};
pub use tasks::{TaskId, Tasks, sleep};
pub use threads::{Pool, Receiver, Sender, Signal, Signals, Waker, bounded_channel, channel};
pub use timers::{Next, TimerId};
