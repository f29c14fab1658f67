//! INFO, a file for each group of sections. Every field is measured: one that we have nothing
//! behind is left out.

mod clients;
mod commands;
mod event_loop;
mod keyspace;
mod memory;
mod persistence;
mod process;
mod replication;
mod stats;

use std::fmt::{Display, Write};

use crate::commands::row::{ANY_TIME, Row, family, server};
use crate::commands::{Outcome, Session};
use crate::state::Server;
use crate::state::description::Categories;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        server("info", -1, ANY_TIME, info).category(Categories::DANGEROUS).doc("Describes the server and its load."),
    ])
}

type Section = (&'static str, fn(&Server, &mut Report));

const SECTIONS: &[Section] = &[
    ("Server", process::server),
    ("Clients", clients::clients),
    ("Memory", memory::memory),
    ("Persistence", persistence::persistence),
    ("Stats", stats::stats),
    ("Replication", replication::replication),
    ("CPU", process::cpu),
    ("Commandstats", commands::commandstats),
    ("Errorstats", commands::errorstats),
    ("Latencystats", commands::latencystats),
    ("Cluster", process::cluster),
    ("Eventloop", event_loop::event_loop),
    ("Keyspace", keyspace::keyspace),
];

/// These are long, so a bare INFO leaves them out.
const ONLY_ON_REQUEST: [&str; 2] = ["Commandstats", "Latencystats"];

struct Report(String);

impl Report {
    fn field(&mut self, name: impl Display, value: impl Display) {
        write!(self.0, "{name}:{value}\r\n").expect("a string takes any text");
    }
}

fn info(session: &mut Session<'_>) -> Outcome {
    let asked = session.args.from(1);
    let is_asked = |name: &str| {
        asked
            .iter()
            .any(|word| word.eq_ignore_ascii_case(name.as_bytes()))
    };
    let wants_all = is_asked("all") || is_asked("everything");
    let wants_default = asked.is_empty() || is_asked("default");
    let sections = SECTIONS.iter().filter(|(name, _)| {
        wants_all || is_asked(name) || (wants_default && !ONLY_ON_REQUEST.contains(name))
    });
    let texts = sections.map(|(name, write)| {
        let mut report = Report(format!("# {name}\r\n"));
        write(session.server, &mut report);
        report.0
    });
    session
        .reply
        .verbatim(texts.collect::<Vec<_>>().join("\r\n"));
    Ok(())
}
