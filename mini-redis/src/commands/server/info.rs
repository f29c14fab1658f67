//! INFO and TIME.

use std::fmt::{Display, Write};
use std::time::SystemTime;

use super::REDIS_VERSION;
use crate::commands::row::{ANY_TIME, FAST, Row, family, server};
use crate::commands::{Outcome, Session};
use crate::state::Server;
use crate::state::description::Categories;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        server("info", -1, ANY_TIME, info).category(Categories::DANGEROUS).doc("Describes the server and its load."),
        server("time", 1, ANY_TIME | FAST, time).doc("Tells the time of day."),
    ])
}

type Section = (&'static str, fn(&Server, &mut Report));

const SECTIONS: &[Section] = &[
    ("Server", server_section),
    ("Clients", clients),
    ("Stats", stats),
    ("Keyspace", keyspace),
];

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
    let wants_all = asked.is_empty() || ["default", "all", "everything"].into_iter().any(is_asked);
    let sections = SECTIONS
        .iter()
        .filter(|(name, _)| wants_all || is_asked(name));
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

fn server_section(server: &Server, report: &mut Report) {
    report.field("redis_version", REDIS_VERSION);
    report.field("mini_redis_version", env!("CARGO_PKG_VERSION"));
    report.field("redis_mode", "standalone");
    report.field("multiplexing_api", server.config.backend);
    report.field("process_id", std::process::id());
    report.field("tcp_port", server.config.port);
    report.field(
        "uptime_in_seconds",
        server.stats.started_at.elapsed().as_secs(),
    );
    report.field("hz", server.config.hz);
}

fn clients(server: &Server, report: &mut Report) {
    report.field("connected_clients", server.connections.len());
    report.field("maxclients", server.config.maxclients);
    report.field("blocked_clients", server.blocking.client_count());
    report.field("pubsub_clients", server.pubsub.client_count());
    report.field("watching_clients", server.watches.client_count());
}

fn stats(server: &Server, report: &mut Report) {
    report.field(
        "total_connections_received",
        server.stats.connections_received,
    );
    report.field("total_commands_processed", server.stats.commands_processed);
    report.field("total_net_input_bytes", server.connections.bytes_read());
    report.field("total_net_output_bytes", server.connections.bytes_written());
    report.field("rejected_connections", server.stats.connections_rejected);
    report.field("expired_keys", server.keyspace.stats.expired);
    report.field("keyspace_hits", server.keyspace.stats.hits);
    report.field("keyspace_misses", server.keyspace.stats.misses);
}

fn keyspace(server: &Server, report: &mut Report) {
    for (index, database) in server.keyspace.databases().iter().enumerate() {
        let (keys, expires) = (database.table().len(), database.expiring());
        let ttl = (database.average_deadline()).map_or(0, |at| (at - server.now()).max(0));
        if keys > 0 {
            report.field(
                format_args!("db{index}"),
                format_args!("keys={keys},expires={expires},avg_ttl={ttl}"),
            );
        }
    }
}

fn time(session: &mut Session<'_>) -> Outcome {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    session.reply.array(2);
    session.reply.bulk_integer(now.as_secs());
    session.reply.bulk_integer(now.subsec_micros());
    Ok(())
}
