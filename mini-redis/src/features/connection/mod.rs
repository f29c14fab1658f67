//! The commands about connections themselves: PING, HELLO, SELECT, and most of CLIENT.

mod greeting;
mod list;
mod settings;

use crate::commands::row::Row;

pub use list::describe;

pub fn rows() -> Vec<Row> {
    let groups = [greeting::rows(), list::rows(), settings::rows()];
    groups.into_iter().flatten().collect()
}
