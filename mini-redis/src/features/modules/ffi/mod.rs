//! The one layer of `unsafe` between the server and modules.
//!
//! A module is trusted to keep the API's contract. So the API's functions declare their parameters as
//! references, or as the types here, which only a call from C can make. Each type stands for a promise
//! of that contract, and the code behind it is safe Rust.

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
