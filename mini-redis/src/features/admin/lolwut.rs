//! LOLWUT: a picture, and the version.

use crate::commands::description::Categories;
use crate::commands::row::{FAST, READONLY, Row, family, server};
use crate::commands::{Outcome, Session, parse};
use crate::resp::REDIS_VERSION;

const ROWS: usize = 16;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        server("lolwut", -1, READONLY | FAST, lolwut).syntax("[VERSION version:int]").doc("Draws a picture, and tells the version."),
    ])
}

/// Every version gets the same picture: the odd numbers of Pascal's triangle.
fn lolwut(session: &mut Session<'_>) -> Outcome {
    if let [option, version, ..] = session.args.from(1)
        && option.eq_ignore_ascii_case(b"VERSION")
    {
        parse::integer(version)?;
    }
    let mut text = String::new();
    for row in 0..ROWS {
        text += &" ".repeat(ROWS - 1 - row);
        text.extend((0..=row).map(|place| if place & row == place { "/\\" } else { "  " }));
        text += "\n";
    }
    session.reply.verbatim(format!(
        "{text}\nSierpinski's triangle. Redis ver. {REDIS_VERSION}\n"
    ));
    Ok(())
}
