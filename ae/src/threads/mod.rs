//! Ways into the loop from outside its thread.

pub(crate) mod channel;
pub(crate) mod doorbell;
mod pool;
mod signals;
mod simulated_workers;
pub(crate) mod tether;
mod waker;
mod workers;

pub use channel::{Receiver, Sender, bounded_channel, channel};
pub use pool::Pool;
pub use signals::{Signal, Signals};
pub use waker::Waker;
