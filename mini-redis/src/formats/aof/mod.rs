//! The append-only file, in Redis's layout: a folder in which a manifest lists one *base*, which is
//! a snapshot, and the *increments*, which hold the commands since.

mod folder;
mod manifest;
mod reader;
mod writer;

pub use folder::{Folder, listed_files};
pub use reader::{Next, Reader};
pub use writer::Aof;
