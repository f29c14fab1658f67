//! INFO. A section about one feature is written in that feature's folder, and the others here.
//! Every field is measured: one that we have nothing behind is left out.

mod clients;
mod keyspace;
mod process;
mod stats;

use crate::commands::description::Categories;
use crate::commands::row::{ANY_TIME, Row, family, server};
use crate::commands::tips::{ALL_SHARDS, NONDETERMINISTIC, SPECIAL_RESPONSE};
use crate::commands::{Outcome, Report, Session};
use crate::features::{diagnostics, memory, modules, persistence, replication};
use crate::server::Server;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        server("info", -1, ANY_TIME, info).category(Categories::DANGEROUS).tips(&[NONDETERMINISTIC, ALL_SHARDS, SPECIAL_RESPONSE])
            .syntax("[section]...").doc("Describes the server and its load."),
    ])
}

type Section = (&'static str, fn(&Server, &mut Report));

const SECTIONS: &[Section] = &[
    ("Server", process::server),
    ("Clients", clients::clients),
    ("Memory", memory::info),
    ("Persistence", persistence_and_loading),
    ("Stats", stats::stats),
    ("Replication", replication::info),
    ("CPU", process::cpu),
    ("Modules", modules::summary),
    ("Commandstats", diagnostics::commandstats),
    ("Errorstats", diagnostics::errorstats),
    ("Latencystats", diagnostics::latencystats),
    ("Cluster", process::cluster),
    ("Eventloop", diagnostics::event_loop_info),
    ("Keyspace", keyspace::keyspace),
];

/// These are long, so a bare INFO leaves them out.
const ONLY_ON_REQUEST: [&str; 2] = ["Commandstats", "Latencystats"];

fn persistence_and_loading(server: &Server, report: &mut Report) {
    persistence::info(server, report);
    report.field("async_loading", u8::from(server.replication.is_loading()));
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
        let mut report = Report::new(name);
        write(session.server, &mut report);
        report.into_text()
    });
    let wants_modules = is_asked("everything") || is_asked("modules");
    let of_modules = modules::info(session.server, &|name| wants_modules || is_asked(name));
    let texts = texts.chain(of_modules.into_iter().map(Report::into_text));
    session
        .reply
        .verbatim(texts.collect::<Vec<_>>().join("\r\n"));
    Ok(())
}
