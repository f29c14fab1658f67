//! The commands about connections themselves: PING, HELLO, SELECT, and most of CLIENT.

mod describe;
mod greeting;
mod list;
mod settings;

use crate::commands::row::Row;

pub use describe::describe;

pub fn rows() -> Vec<Row> {
    let groups = [greeting::rows(), list::rows(), settings::rows()];
    groups.into_iter().flatten().collect()
}
