//! CONFIG.

use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::{Outcome, Session};
use crate::config::DIRECTIVES;
use crate::glob;
use crate::state::description::Categories;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        server("config|get", -3, ADMIN | NOSCRIPT | ANY_TIME, get).doc("Returns the directives that match patterns."),
    ])
}

fn get(session: &mut Session<'_>) -> Outcome {
    let patterns: Vec<_> = (session.args.from(2).iter())
        .map(|word| word.to_ascii_lowercase())
        .collect();
    let is_wanted = |name: &str| {
        patterns
            .iter()
            .any(|pattern| glob::matches(pattern, name.as_bytes()))
    };
    let wanted: Vec<_> = DIRECTIVES
        .iter()
        .filter(|directive| is_wanted(directive.name))
        .collect();
    session.reply.map(wanted.len());
    for directive in wanted {
        session.reply.bulk(directive.name);
        session.reply.bulk((directive.get)(&session.server.config));
    }
    Ok(())
}
