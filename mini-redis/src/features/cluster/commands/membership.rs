//! The subcommands that change who is in the cluster, and in what role.

use std::net::IpAddr;

use super::super::bus::Host;
use super::super::rules::{ME, MOST_NODES, Urgency};
use super::super::wire::{Address, Flags, Id, parse_host};
use super::{change, find_node, has_keys, is_master, rules};
use crate::commands::{Error, Outcome, Session, parse};
use crate::config::BUS_PORT_OFFSET;
use crate::features::replication;
use crate::resp::number::parse_integer;
use crate::store::Access;

pub fn meet(session: &mut Session<'_>) -> Outcome {
    rules(session.server)?;
    let (host, port) = (session.args[2], session.args[3]);
    let number = |word, what| {
        parse_integer(word).ok_or_else(|| {
            Error::quoting(&format!("ERR Invalid {what} port specified: "), word, "")
        })
    };
    let base = number(port, "base")?;
    let bus_port = match *session.args.from(4) {
        [] => base.saturating_add(BUS_PORT_OFFSET.into()),
        [word] => number(word, "bus")?,
        _ => return Err(Error::subcommand_syntax(&session.args)),
    };
    let address = || {
        let ip: IpAddr = str::from_utf8(host).ok()?.parse().ok()?;
        let valid = |port| u16::try_from(port).ok().filter(|&port| port > 0);
        let host = parse_host(ip.to_string().as_bytes())?;
        Some(Address {
            host,
            port: valid(base)?,
            second_port: 0,
            bus_port: valid(bus_port)?,
        })
    };
    let address = address().ok_or_else(|| {
        Error::quoting(
            "ERR Invalid node address specified: ",
            host,
            &format!(":{base}"),
        )
    })?;
    let mut has_room = false;
    change(session, |rules| has_room = rules.meet(address))?;
    match has_room {
        true => Ok(()),
        false => Err(format!("ERR a cluster has at most {MOST_NODES} nodes").into()),
    }
}

pub fn forget(session: &mut Session<'_>) -> Outcome {
    let (rules, word) = (rules(session.server)?, session.args[2]);
    // Gossip may have been quicker than the tool that tells each node in turn.
    let id = match Id::parse(word).filter(|&id| rules.is_banned(id)) {
        Some(id) => id,
        None => match find_node(rules, word)? {
            ME => return Err(Error::new("ERR I tried hard but I can't forget myself...")),
            key if key == rules.view.head(ME) => {
                return Err(Error::new("ERR Can't forget my master!"));
            }
            key => rules.view.nodes[key].id,
        },
    };
    change(session, |rules| rules.forget(id))
}

pub fn replicate(session: &mut Session<'_>) -> Outcome {
    let rules = rules(session.server)?;
    let master = find_node(rules, session.args[2])?;
    if master == ME {
        Err(Error::new("ERR Can't replicate myself"))
    } else if !is_master(rules, master) {
        Err(Error::new(
            "ERR I can only replicate a master, not a replica.",
        ))
    } else if !rules.view.me().is_replica()
        && (rules.view.owners.count(ME) > 0 || has_keys(session.server))
    {
        Err(Error::new(
            "ERR To set a master the node must be empty and without assigned slots.",
        ))
    } else {
        change(session, |rules| rules.follow(master))
    }
}

pub fn failover(session: &mut Session<'_>) -> Outcome {
    let view = &rules(session.server)?.view;
    let urgency = match option(session)?.as_deref() {
        None => Urgency::Orderly,
        Some(b"FORCE") => Urgency::Force,
        Some(b"TAKEOVER") => Urgency::Takeover,
        Some(_) => return Err(Error::SYNTAX),
    };
    let master = view.me().master.ok_or(Error::new(
        "ERR You should send CLUSTER FAILOVER to a replica",
    ))?;
    let is_reachable = view.nodes[master].is_connected && !view.nodes[master].is(Flags::FAILED);
    match urgency {
        Urgency::Orderly if !is_reachable => Err(Error::new(
            "ERR Master is down or failed, please use CLUSTER FAILOVER FORCE",
        )),
        Urgency::Force if replication::age_of_copy(session.server).is_none() => Err(Error::new(
            "ERR This replica has no whole copy of its master's data. CLUSTER FAILOVER TAKEOVER promotes it all the same",
        )),
        _ => change(session, |rules| rules.start_manual_failover(urgency)),
    }
}

pub fn reset(session: &mut Session<'_>) -> Outcome {
    let is_replica = rules(session.server)?.view.me().is_replica();
    let is_hard = match option(session)?.as_deref() {
        None | Some(b"SOFT") => false,
        Some(b"HARD") => true,
        Some(_) => return Err(Error::SYNTAX),
    };
    if !is_replica && has_keys(session.server) {
        return Err(Error::new(
            "ERR CLUSTER RESET can't be called with master nodes containing keys",
        ));
    }
    change(session, |rules| rules.reset(is_hard))?;
    if is_replica {
        let mut view = session.server.keyspace.view(Access::to(0));
        let copy = view.take_database(0);
        view.discard_database(copy);
        view.note_emptied();
        session.server.journal.record(["FLUSHALL"]);
    }
    Ok(())
}

/// The one word that may follow the subcommand.
fn option(session: &Session<'_>) -> Outcome<Option<Vec<u8>>> {
    match *session.args.from(2) {
        [] => Ok(None),
        [word] => Ok(Some(parse::keyword(word).to_vec())),
        _ => Err(Error::subcommand_syntax(&session.args)),
    }
}

pub fn bump_epoch(session: &mut Session<'_>) -> Outcome {
    let (mut is_bumped, start) = (false, session.reply.mark());
    change(session, |rules| is_bumped = rules.bump_epoch())?;
    let epoch = rules(session.server)?.view.me().config_epoch;
    session.reply.rewind(start);
    session.reply.simple(format!(
        "{} {epoch}",
        if is_bumped { "BUMPED" } else { "STILL" }
    ));
    Ok(())
}

pub fn set_epoch(session: &mut Session<'_>) -> Outcome {
    let view = &rules(session.server)?.view;
    let epoch = parse::integer(session.args[2])?;
    if !(0..1 << 62).contains(&epoch) {
        Err(format!("ERR Invalid config epoch specified: {epoch}").into())
    } else if view.nodes.len() > 1 {
        Err(Error::new(
            "ERR The user can assign a config epoch only when the node does not know any other node.",
        ))
    } else if view.me().config_epoch != 0 {
        Err(Error::new("ERR Node config epoch is already non-zero"))
    } else {
        change(session, |rules| rules.set_epoch(epoch as u64))
    }
}

pub fn save(session: &mut Session<'_>) -> Outcome {
    rules(session.server)?;
    if !session.server.save() {
        return Err(Error::new(
            "ERR error saving the cluster node config: the log has the cause",
        ));
    }
    session.reply.ok();
    Ok(())
}
