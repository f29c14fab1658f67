//! Starting the server, changing its settings, and stopping it. `startup` has the order.

mod daemon;
mod embedded;
mod listen;
mod logging;
mod reconfigure;
mod services;
mod startup;
mod tls;

pub use embedded::Embedded;
pub use startup::run;
