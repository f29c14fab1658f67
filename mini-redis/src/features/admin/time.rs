//! TIME.

use std::time::SystemTime;

use crate::commands::description::Categories;
use crate::commands::row::{ANY_TIME, FAST, Row, family, server};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Outcome, Session};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        server("time", 1, ANY_TIME | FAST, time).tips(&[NONDETERMINISTIC]).doc("Tells the time of day."),
    ])
}

fn time(session: &mut Session<'_>) -> Outcome {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    session.reply.array(2);
    session.reply.bulk_integer(now.as_secs());
    session.reply.bulk_integer(now.subsec_micros());
    Ok(())
}
