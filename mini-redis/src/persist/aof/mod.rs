//! The append-only file, in Redis's layout: a folder in which a manifest lists one *base*, which is
//! a snapshot, and the *increments*, which hold the commands since.

mod folder;
mod log;
mod manifest;
mod reader;

pub use folder::Folder;
pub use log::Log;
pub use reader::{Next, Reader};
