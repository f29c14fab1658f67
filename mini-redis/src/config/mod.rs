//! Settings: one declaration for each directive, and the ways to set them.

mod access;
mod bind;
mod choices;
mod cluster;
mod directive;
mod directives;
mod durability;
pub mod file;
mod flags;
mod ignored;
mod lacking;
mod load;
mod notifications;
mod oom_score;
mod percentiles;
mod reference;
mod replication;
mod rewrite;
mod tls;
mod value;

pub use access::OutputLimit;
pub use choices::{ClientCertificate, Order, Permission, Policy, PropagationError, Supervisor};
pub use cluster::{BUS_PORT_OFFSET, EndpointType, SlotMetrics};
pub use directive::{Changes, Directive};
pub use directives::{Config, DIRECTIVES};
pub use durability::{Fsync, SavePoint, Shutdown};
pub use flags::{Invocation, parse_flags};
pub use lacking::Lacking;
pub use load::Source;
pub use notifications::Notifications;
pub use oom_score::OomScoring;
pub use reference::{help, reference};
pub use replication::{Master, parse_host};
pub use rewrite::rewrite;
pub use tls::{cipher_suites, tls_versions};
