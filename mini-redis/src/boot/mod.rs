//! Starting the server, changing its settings, and stopping it. `startup` has the order.

mod check;
mod daemon;
mod embedded;
mod listen;
mod local_cluster;
mod logging;
mod reconfigure;
#[cfg(target_os = "linux")]
mod seccomp;
mod services;
mod startup;
mod tls;

pub use crate::features::cluster::fuzzing;
pub use crate::features::modules::reference as module_functions;
pub use check::check;
pub use embedded::Embedded;
pub use local_cluster::run_local_cluster;
pub use startup::run;
