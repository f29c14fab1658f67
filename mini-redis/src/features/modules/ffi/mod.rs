//! The one layer of `unsafe` between the server and modules.
//!
//! A module is trusted to keep the API's contract. So the API's functions declare their parameters as
//! references, or as the types here, each of which stands for a promise of that contract.
//!
//! The compiler checks neither that contract nor our side of it. So this is no safe interface for the rest of the
//! server, and only this feature can reach it. Its callers must keep to these rules:
//!
//! - A lent [`Handle`] is not reclaimed, and is not used after its value has gone.
//! - An [`Array`] is read only as far as the length that came with it.
//! - A [lent](lend_server) server is not touched until it is recalled.
//! - A [`Library`]'s functions are not called after it is dropped.

#![allow(unsafe_code)]

mod host;
mod library;
mod memory;
mod pointers;
mod variadic;

pub use host::{enter, lend_server, lock_server, recall_server, unlock_server, with_server};
pub use library::{Descriptor, Library, set_errno};
pub use memory::Block;
pub use pointers::{Array, CText, Handle, Held, Opaque, Out, Versioned};
pub use variadic::{Arguments, VARIADIC};
