//! `ae::net` over real sockets. Most tests run on every backend and every transport; TLS is among
//! them when the feature `tls` is on.

mod barrier;
#[cfg(all(target_os = "linux", feature = "io-uring"))]
mod batching;
mod closing;
mod connecting;
mod detaching;
mod listening;
mod memory;
mod nesting;
mod reading;
mod reading_ahead;
mod support;
mod table;
#[cfg(feature = "tls")]
mod tls;
#[cfg(feature = "tls")]
mod tls_settings;
mod writing;
