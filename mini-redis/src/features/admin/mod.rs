//! Looking at the server as a whole, and changing its settings: INFO, CONFIG, COMMAND and DEBUG.

mod command;
mod config;
mod debug;
mod info;

use crate::commands::row::Row;

pub fn rows() -> Vec<Row> {
    let groups = [command::rows(), config::rows(), debug::rows(), info::rows()];
    groups.into_iter().flatten().collect()
}
