//! CLIENT, in a file for each group of subcommands.

mod list;
mod own;
mod pause;
mod tracking;

pub use list::describe;
pub use own::parse_name;
pub use tracking::end_caching_exception;

use crate::commands::row::{Row, family};
use crate::commands::{Error, Outcome, parse};
use crate::state::description::Categories;

pub fn rows() -> Vec<Row> {
    let rows = [own::rows(), list::rows(), pause::rows(), tracking::rows()];
    family(
        "connection",
        Categories::CONNECTION,
        rows.into_iter().flatten(),
    )
}

fn on_or_off(word: &[u8]) -> Outcome<bool> {
    match &*parse::keyword(word) {
        b"ON" => Ok(true),
        b"OFF" => Ok(false),
        _ => Err(Error::SYNTAX),
    }
}
