//! `ae::net` over real sockets. Most tests run on every backend and every transport; TLS is among
//! them when the feature `tls` is on.

mod barrier;
#[cfg(all(target_os = "linux", feature = "io-uring"))]
mod batching;
mod closing;
mod connecting;
mod connecting_by_name;
mod detaching;
mod failed_writes;
mod half_closing;
mod listening;
mod memory;
mod nesting;
mod pipes;
mod protocols;
mod reading;
mod reading_ahead;
#[cfg(feature = "tls")]
mod starttls;
mod stats;
mod support;
mod table;
#[cfg(feature = "tls")]
mod tls;
#[cfg(feature = "tls")]
mod tls_negotiation;
#[cfg(feature = "tls")]
mod tls_settings;
mod writing;
