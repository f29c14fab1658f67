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
//! - [`EventLoop`]: file events, time events and the two sleep hooks.
//! - [`net`]: listeners and buffered connections, on top of the loop.
//! - [`Waker`], [`channel`], [`Signals`] and [`Pool`]: ways in from other threads.
//! - [`Stats`] and [`Span`]: where the loop's time goes.
//! - [`backend`]: the system calls under the loop, a [simulated](backend::Simulated) one for
//!   tests, and the trait to add your own.

pub mod backend;
mod event_loop;
mod files;
mod flags;
pub mod net;
mod stats;
mod threads;
mod timers;

pub use backend::{Backend, BackendKind, wait};
pub use event_loop::EventLoop;
pub use flags::{Flags, Interest};
pub use stats::{Phase, Span, Stats};
pub use threads::{Pool, Receiver, Sender, Signal, Signals, Waker, bounded_channel, channel};
pub use timers::{Next, TimerId};
