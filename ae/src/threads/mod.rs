//! Ways into the loop from outside its thread. They use only the loop's public API.

mod channel;
mod doorbell;
mod pool;
mod signals;
mod waker;

pub use channel::{Receiver, Sender, bounded_channel, channel};
pub use pool::Pool;
pub use signals::{Signal, Signals};
pub use waker::Waker;
