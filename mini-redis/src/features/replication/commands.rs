//! Choosing a master, and what replicas ask of one.

use super::link::Phase;
use super::{failover, replicas, set_master, wait};
use crate::client::Class;
use crate::commands::description::{Categories, Flags};
use crate::commands::row::{ADMIN, ANY_TIME, BLOCKING, FAST, NOSCRIPT, Row, family, server};
use crate::commands::tips::{AGG_MIN, ALL_SHARDS};
use crate::commands::{Error, Outcome, Session, parse};
use crate::config::{Master, parse_host};
use crate::formats::rdb::Dialect;
use crate::resp::number::parse_integer;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT;
    let mut rows = family("server", Categories::empty(), [
        server("replicaof", 3, flags | Flags::STALE, replicaof)
            .syntax("(host port:int | NO ONE)").doc("Follows a master, or with NO ONE becomes one."),
        server("slaveof", 3, flags | Flags::STALE, replicaof)
            .syntax("(host port:int | NO ONE)").doc("The older name of REPLICAOF."),
        server("failover", -1, flags | Flags::STALE, failover::failover)
            .syntax("[TO host port:int [FORCE]] [ABORT] [TIMEOUT milliseconds:int]").doc("Swaps roles with a replica, and loses no write."),
        server("role", 1, NOSCRIPT | ANY_TIME | FAST, role).category(Categories::ADMIN | Categories::DANGEROUS)
            .doc("Tells whether this is a master or a replica, and how far it has got."),
        server("psync", -3, flags | Flags::NO_MULTI | Flags::FROM_REPLICA, sync)
            .syntax("replicationid offset:int").doc("Asks, as a replica, for the stream from an offset, or else for a snapshot."),
        server("sync", 1, flags | Flags::NO_MULTI | Flags::FROM_REPLICA, sync)
            .doc("Asks, as a replica, for a snapshot and the stream after it."),
        server("replconf", -1, flags | ANY_TIME | Flags::ALLOW_BUSY | Flags::FROM_REPLICA, replconf)
            .doc("Tells a master about its replica."),
    ]);
    rows.extend(family("generic", Categories::CONNECTION, [
        server("wait", 3, BLOCKING, wait::wait).tips(&[ALL_SHARDS, AGG_MIN])
            .syntax("numreplicas:int timeout:int").doc("Waits until some replicas have this client's writes."),
        server("waitaof", 4, BLOCKING, wait::wait_for_aof).tips(&[ALL_SHARDS, AGG_MIN])
            .syntax("numlocal:int numreplicas:int timeout:int").doc("Waits until this client's writes are on disk, here and on some replicas."),
    ]));
    rows
}

fn replicaof(session: &mut Session<'_>) -> Outcome {
    if session.server.config.cluster_enabled {
        return Err(Error::new("ERR REPLICAOF not allowed in cluster mode."));
    } else if session.server.replication.failover.is_some() {
        return Err(Error::new("ERR REPLICAOF not allowed while failing over."));
    }
    let (host, port) = (session.args[1], session.args[2]);
    let master = if host.eq_ignore_ascii_case(b"no") && port.eq_ignore_ascii_case(b"one") {
        None
    } else if session.client().class() == Class::Replica {
        return Err(Error::new(
            "ERR Command is not valid when client is a replica.",
        ));
    } else {
        let port = parse_integer(port).and_then(|port| port.try_into().ok());
        let port = port.ok_or(Error::new("ERR Invalid master port"))?;
        let host = parse_host(host)
            .ok_or(Error::new("ERR Invalid master host"))?
            .into();
        Some(Master { host, port })
    };
    if master != session.server.config.replicaof {
        set_master(session.server, master);
    } else if master.is_some() {
        session
            .reply
            .simple("OK Already connected to specified master");
        return Ok(());
    }
    session.reply.ok();
    Ok(())
}

fn role(session: &mut Session<'_>) -> Outcome {
    let (state, reply) = (&session.server.replication, &mut *session.reply);
    let Some(link) = &state.link else {
        let online = Vec::from_iter(state.replicas.iter().filter(|it| it.is_online()));
        reply.array(3);
        reply.bulk("master");
        reply.integer(state.offset as i64);
        reply.array(online.len());
        for replica in online {
            reply.array(3);
            reply.bulk(&replica.host);
            reply.bulk_integer(replica.port);
            reply.bulk_integer(replica.acknowledged.unwrap_or(0));
        }
        return Ok(());
    };
    reply.array(5);
    reply.bulk("slave");
    reply.bulk(&link.master.host);
    reply.integer(link.master.port.into());
    reply.bulk(match link.phase {
        Phase::Waiting { .. } => "connect",
        Phase::Connecting => "connecting",
        Phase::Handshake(_) => "handshake",
        Phase::Downloading(_) | Phase::Loading => "sync",
        Phase::Up(_) => "connected",
    });
    reply.integer(if link.is_up() {
        state.offset as i64
    } else {
        -1
    });
    Ok(())
}

fn sync(session: &mut Session<'_>) -> Outcome {
    if session.client().class() == Class::Replica {
        return Ok(());
    }
    if let [id, _, option, ..] = *session.args.from(1)
        && option.eq_ignore_ascii_case(b"failover")
    {
        failover::take_over(session.server, id)?;
    }
    if session.server.replication.failover.is_some() {
        return Err(Error::new("NOMASTERLINK Can't SYNC while failing over"));
    } else if session.server.replication.is_stale() {
        return Err(Error::new(
            "NOMASTERLINK Can't SYNC while not connected with my master",
        ));
    }
    let wanted = match *session.args.from(1) {
        [id, first, ..] => Some((id, parse::integer(first)?)),
        _ => None,
    };
    replicas::add_replica(session.server, session.id, wanted);
    Ok(())
}

fn replconf(session: &mut Session<'_>) -> Outcome {
    let (options, []) = session.args.from(1).as_chunks() else {
        return Err(Error::SYNTAX);
    };
    let (server, client) = (&mut *session.server, session.id);
    for &[option, value] in options {
        let introductions = &mut server.replication.introductions;
        match &*parse::keyword(option) {
            // These two get no reply. A master's GETACK never comes here: `link/stream.rs` takes it.
            b"ACK" => {
                let offset = |word| u64::try_from(parse_integer(word)?).ok();
                let synced = options
                    .iter()
                    .find(|it| it[0].eq_ignore_ascii_case(b"fack"));
                if let Some(applied) = offset(value) {
                    wait::acknowledge(server, client, applied, synced.and_then(|it| offset(it[1])));
                }
                return Ok(());
            }
            b"GETACK" => return Ok(()),
            b"LISTENING-PORT" => {
                let port = parse::integer_in(value, 0..=65_535)?;
                introductions.entry(client).or_default().port = port as u16;
            }
            b"IP-ADDRESS" => {
                let host =
                    parse_host(value).ok_or(Error::new("ERR Invalid REPLCONF ip-address"))?;
                introductions.entry(client).or_default().host = Some(host.into());
            }
            b"RDB-ONLY" => {
                let is_on = parse::integer_in(value, 0..=1)? == 1;
                introductions.entry(client).or_default().wants_snapshot_only = is_on;
            }
            b"RDB-FILTER-ONLY" => {
                let contents = &mut introductions.entry(client).or_default().contents;
                contents.omits_functions = match &*value.to_ascii_lowercase() {
                    b"" => true,
                    b"functions" => false,
                    _ => {
                        return Err(Error::quoting(
                            "ERR Unsupported rdb-filter-only option: ",
                            value,
                            "",
                        ));
                    }
                };
                contents.omits_keys = true;
            }
            // Redis does not tell its version.
            b"VERSION" => {
                introductions.entry(client).or_default().contents.dialect = Dialect::Valkey
            }
            b"CAPA" if value == b"mini-redis" => {
                introductions.entry(client).or_default().contents.dialect = Dialect::Redis;
            }
            b"CAPA" if value.eq_ignore_ascii_case(b"eof") => {
                introductions.entry(client).or_default().knows_marks = true;
            }
            b"CAPA" => {}
            _ => {
                return Err(Error::quoting(
                    "ERR Unrecognized REPLCONF option: ",
                    option,
                    "",
                ));
            }
        }
    }
    session.reply.ok();
    Ok(())
}
