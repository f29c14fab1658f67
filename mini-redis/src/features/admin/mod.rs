//! Looking at the server as a whole, and changing its settings: INFO, CONFIG, COMMAND, TIME and DEBUG.

mod command;
mod config;
mod debug;
mod info;
mod lolwut;
mod time;

use crate::commands::row::Row;

pub fn rows() -> Vec<Row> {
    let groups = [
        command::rows(),
        config::rows(),
        debug::rows(),
        info::rows(),
        lolwut::rows(),
        time::rows(),
    ];
    groups.into_iter().flatten().collect()
}
