//! Data on disk, in Redis's formats. Nothing here knows of clients or sockets.

pub mod aof;
mod draft;
pub mod fork;
pub mod rdb;

pub use draft::Draft;
