//! A [`View`] as text, in Redis's format: nodes.conf, and the reply of CLUSTER NODES.
//!
//! ```text
//! ID HOST:PORT@BUS,HOSTNAME,KEY=VALUE FLAGS MASTER PING PONG EPOCH LINK 0-99 200 [7->-ID] [8-<-ID]
//! vars currentEpoch 11 lastVoteEpoch 11
//! ```

use std::collections::BTreeMap;
use std::fmt::Write;
use std::mem;

use anyhow::{Context, Result, bail, ensure};

use super::rules::{ME, MOST_NODES, Node, NodeKey, Transfer, View};
use super::wire::{Address, Flags, Id, SLOTS, Slot, parse_host, parse_name};

const FLAG_NAMES: [(&str, Flags); 8] = [
    ("myself", Flags::MYSELF),
    ("master", Flags::MASTER),
    ("slave", Flags::REPLICA),
    ("fail?", Flags::SUSPECTED),
    ("fail", Flags::FAILED),
    ("handshake", Flags::HANDSHAKE),
    ("noaddr", Flags::NO_ADDRESS),
    ("nofailover", Flags::NO_FAILOVER),
];

/// Who a line is for.
#[derive(Clone, Copy)]
pub enum Reader {
    File {
        is_tls: bool,
    },
    /// One that has come in by the second port is told the others' second ports.
    Client {
        wants_second_port: bool,
    },
}

pub fn write(view: &View, is_tls: bool) -> String {
    let lines = lines(view, Reader::File { is_tls }, |node| {
        !node.is(Flags::HANDSHAKE)
    });
    let (current, last_vote) = (view.current_epoch, view.last_vote_epoch);
    format!(
        "{}\nvars currentEpoch {current} lastVoteEpoch {last_vote}\n",
        lines.join("\n")
    )
}

/// A line for each node that is wanted.
pub fn lines(view: &View, reader: Reader, is_wanted: impl Fn(&Node) -> bool) -> Vec<String> {
    let mut slots = BTreeMap::<NodeKey, String>::new();
    for (run, owner) in view.owners.runs() {
        let text = slots.entry(owner).or_default();
        let _ = match run.into_inner() {
            (first, last) if first == last => write!(text, " {first}"),
            (first, last) => write!(text, " {first}-{last}"),
        };
    }
    for (slot, transfer) in &view.transfers {
        let arrow = if matches!(transfer, Transfer::MigratingTo(_)) {
            "->-"
        } else {
            "-<-"
        };
        let _ = write!(
            slots.entry(ME).or_default(),
            " [{slot}{arrow}{}]",
            view.nodes[transfer.peer()].id
        );
    }
    let line = |(key, node): (NodeKey, &Node)| {
        let names = FLAG_NAMES.iter().filter(|&&(_, flag)| node.is(flag));
        let names = Vec::from_iter(names.map(|&(name, _)| name)).join(",");
        format!(
            "{} {} {} {} {} {} {} {}{}",
            node.id,
            address(node, reader),
            if names.is_empty() { "noflags" } else { &names },
            node.master
                .map_or("-".into(), |master| view.nodes[master].id.to_string()),
            node.ping_sent,
            node.pong_received,
            view.nodes[view.head(key)].config_epoch,
            if key == ME || node.is_connected {
                "connected"
            } else {
                "disconnected"
            },
            slots.get(&key).map_or("", String::as_str),
        )
    };
    view.nodes
        .iter()
        .filter(|(_, node)| is_wanted(node))
        .map(line)
        .collect()
}

fn address(node: &Node, reader: Reader) -> String {
    let Address {
        host,
        port,
        second_port,
        bus_port,
    } = node.address;
    let (hostname, name, shard) = (&node.hostname, &node.name, node.shard);
    match reader {
        Reader::File { is_tls } => {
            let second = if is_tls { "tcp" } else { "tls" };
            let name = if name.is_empty() {
                String::new()
            } else {
                format!(",nodename={name}")
            };
            format!(
                "{host}:{port}@{bus_port},{hostname},{second}-port={second_port}{name},shard-id={shard}"
            )
        }
        Reader::Client { wants_second_port } => {
            let port = if wants_second_port { second_port } else { port };
            let comma = if hostname.is_empty() { "" } else { "," };
            format!("{host}:{port}@{bus_port}{comma}{hostname}")
        }
    }
}

/// `None` if there is nothing in it. `is_tls` says whether the bus has TLS now.
pub fn parse(text: &str, is_tls: bool) -> Result<Option<View>> {
    let (mut entries, mut epochs) = (Vec::new(), [0, 0]);
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .flat_map(|line| line.split('\r'));
    for (number, line) in (1..).zip(lines) {
        let words = Vec::from_iter(line.split_ascii_whitespace());
        let parsed = match &words[..] {
            [] => Ok(()),
            [first, ..] if first.starts_with('#') => Ok(()),
            ["vars", pairs @ ..] => parse_epochs(pairs, &mut epochs),
            _ => parse_node(&words, is_tls).map(|node| entries.push((number, node, words))),
        };
        parsed.with_context(|| format!("line {number}"))?;
        ensure!(
            entries.len() <= MOST_NODES,
            "it has more than {MOST_NODES} nodes"
        );
    }
    if entries.is_empty() {
        return Ok(None);
    }
    entries.sort_by_key(|(_, node, _)| !node.is(Flags::MYSELF));
    let (mut view, mut rests) = (None::<View>, Vec::new());
    for (number, node, words) in entries {
        ensure!(
            node.is(Flags::MYSELF) == view.is_none(),
            "just one node must be `myself`"
        );
        let key = match &mut view {
            None => view.insert(View::of(node)).head(ME),
            Some(view) => view
                .nodes
                .add(node)
                .with_context(|| format!("line {number}: the id is there twice"))?,
        };
        rests.push((number, key, words));
    }
    let Some(mut view) = view else {
        return Ok(None);
    };
    [view.current_epoch, view.last_vote_epoch] = epochs;
    // A line may name a node that comes later.
    for (number, key, words) in rests {
        relate(&mut view, key, words[3], &words[8..]).with_context(|| format!("line {number}"))?;
    }
    Ok(Some(view))
}

fn parse_epochs(pairs: &[&str], epochs: &mut [u64; 2]) -> Result<()> {
    for pair in pairs.chunks(2) {
        match *pair {
            ["currentEpoch", value] => epochs[0] = parse_epoch(value)?,
            ["lastVoteEpoch", value] => epochs[1] = parse_epoch(value)?,
            [_, _] => {}
            _ => bail!("a variable has no value"),
        }
    }
    Ok(())
}

fn parse_node(words: &[&str], is_tls: bool) -> Result<Node> {
    let [id, address, flags, _master, _ping, _pong, epoch, _link, ..] = *words else {
        bail!("a node needs eight fields");
    };
    let mut node = Node::new(parse_id(id)?, parse_id(id)?, Flags::empty());
    for name in flags.split(',').filter(|&name| name != "noflags") {
        let found = FLAG_NAMES
            .iter()
            .find(|(known, _)| name.eq_ignore_ascii_case(known));
        node.flags |= found.with_context(|| format!("{name:.64?} is no flag"))?.1;
    }
    ensure!(
        !node.flags.contains(Flags::MASTER | Flags::REPLICA),
        "it is both master and replica"
    );
    // A suspicion is out of date by now.
    node.flags -= Flags::SUSPECTED | Flags::HANDSHAKE;
    if node.is(Flags::MYSELF) {
        node.flags -= Flags::FAILED | Flags::NO_ADDRESS;
        node.flags.set(Flags::MASTER, !node.is_replica());
    }
    // A replica's line has its master's epoch.
    if !node.is_replica() {
        node.config_epoch = parse_epoch(epoch)?;
    }
    parse_address(&mut node, address, is_tls)
        .with_context(|| format!("{address:.400?} is no address"))?;
    Ok(node)
}

fn parse_address(node: &mut Node, text: &str, is_tls: bool) -> Option<()> {
    let mut fields = text.split(',');
    let (host, ports) = fields.next()?.rsplit_once(':')?;
    let (mut port, bus_port): (u16, _) = match ports.split_once('@') {
        Some((port, bus_port)) => (port.parse().ok()?, bus_port.parse().ok()?),
        None => (
            ports.parse().ok()?,
            ports.parse::<u16>().ok()?.checked_add(10_000)?,
        ),
    };
    node.hostname = parse_name(fields.next().unwrap_or_default().as_bytes())?.into();
    let mut second_port = 0;
    for field in fields {
        match field.split_once('=')? {
            ("shard-id", id) => node.shard = Id::parse(id.as_bytes())?,
            ("nodename", name) => {
                node.name = parse_name(name.as_bytes()).unwrap_or_default().into()
            }
            (kind @ ("tcp-port" | "tls-port"), number) => {
                second_port = number.parse().ok()?;
                // `tls-cluster` has been switched since, or the file names both ports.
                if (kind == "tls-port") == is_tls && second_port != port {
                    mem::swap(&mut port, &mut second_port);
                }
            }
            _ => {}
        }
    }
    node.address = Address {
        host: parse_host(host.as_bytes())?,
        port,
        second_port,
        bus_port,
    };
    Some(())
}

/// Gives a node its master and its slots.
fn relate(view: &mut View, key: NodeKey, master: &str, slots: &[&str]) -> Result<()> {
    view.current_epoch = view.current_epoch.max(view.nodes[key].config_epoch);
    if master != "-" && view.nodes[key].is_replica() {
        let master = view
            .nodes
            .find(parse_id(master)?)
            .filter(|&master| master != key);
        ensure!(master.is_some() || key != ME, "its master has no line");
        view.nodes[key].master = master;
        if let Some(master) = master {
            view.nodes[key].shard = view.nodes[master].shard;
            view.nodes[master].flags.insert(Flags::WANTS_REPLICA);
        }
    }
    for word in slots {
        if let Some(inner) = word.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            let (slot, peer, transfer): (_, _, fn(_) -> _) =
                match (inner.split_once("->-"), inner.split_once("-<-")) {
                    (Some((slot, peer)), _) => (slot, peer, Transfer::MigratingTo),
                    (_, Some((slot, peer))) => (slot, peer, Transfer::ImportingFrom),
                    _ => bail!("{word:.64?} is neither [SLOT->-ID] nor [SLOT-<-ID]"),
                };
            let (slot, peer) = (parse_slot(slot)?, view.nodes.find(parse_id(peer)?));
            view.transfers
                .extend(peer.map(|peer| (slot, transfer(peer))));
            continue;
        }
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        for slot in parse_slot(first)?..=parse_slot(last)? {
            ensure!(
                view.owners.of(slot).is_none(),
                "the slot {slot} is given twice"
            );
            ensure!(!view.nodes[key].is_replica(), "a replica has slots");
            view.owners.set(slot, Some(key));
        }
    }
    Ok(())
}

fn parse_id(word: &str) -> Result<Id> {
    Id::parse(word.to_ascii_lowercase().as_bytes())
        .with_context(|| format!("{word:.64?} is no node's id"))
}

fn parse_epoch(word: &str) -> Result<u64> {
    let epoch = word
        .parse::<i64>()
        .ok()
        .and_then(|epoch| epoch.try_into().ok());
    epoch.with_context(|| format!("{word:.64?} is no epoch"))
}

fn parse_slot(word: &str) -> Result<Slot> {
    let slot = word.parse().ok().filter(|&slot| usize::from(slot) < SLOTS);
    slot.with_context(|| format!("{word:.64?} is no slot"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> String {
        let [a, b, c] = ["a", "b", "c"].map(|letter| letter.repeat(40));
        format!(
            "{a} ::1:7000@17000,one.example,tls-port=7100,nodename=one,shard-id={c} myself,master - 0 0 3 connected 0-99 200 [7->-{b}] [100-<-{b}]\n\
             {b} 10.0.0.2:7001@17001,,tls-port=0,shard-id={b} master,fail - 0 0 2 disconnected 100-199\n\
             {c} :0@0,,tls-port=0,shard-id={c} slave,noaddr,nofailover {a} 0 0 3 disconnected\n\
             vars currentEpoch 5 lastVoteEpoch 4\n"
        )
    }

    fn rewritten(text: &str, is_tls: bool) -> String {
        write(&parse(text, is_tls).unwrap().unwrap(), is_tls)
    }

    #[test]
    fn a_file_reads_back_however_it_was_saved() {
        let text = sample();
        let mut lines = Vec::from_iter(text.lines());
        lines.swap(0, 1);
        for variant in [
            text.clone(),
            text.replace('\n', "\r\n\r\n"),
            text.replace('\n', " \r"),
            format!("\u{feff}{text}"),
            lines.join("\n"),
        ] {
            assert_eq!(rewritten(&variant, false), text);
        }
        assert!(parse(" \n", false).unwrap().is_none());
    }

    #[test]
    fn the_ports_change_places_with_tls_cluster() {
        let with_tls = rewritten(&sample(), true);
        assert!(with_tls.contains("::1:7100@17000,one.example,tcp-port=7000,"));
        assert_eq!(rewritten(&with_tls, false), sample());
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (good, bad, error) in [
            ("100-199", "99-199", "line 2: the slot 99 is given twice"),
            ("100-199", "16384", "line 2: \"16384\" is no slot"),
            ("master,fail", "master,gone", "line 2: \"gone\" is no flag"),
            ("master,fail", "myself", "just one node must be `myself`"),
            ("myself,", "", "just one node must be `myself`"),
            (":0@0,,tls-port=0", "0@0", "line 3: \"0@0,"),
            (" 3 disconnected", "", "line 3: a node needs eight fields"),
            ("Epoch 4", "Epoch -4", "line 4: \"-4\" is no epoch"),
        ] {
            let found = parse(&sample().replace(good, bad), false).err().unwrap();
            assert!(format!("{found:#}").starts_with(error), "{found:#}");
        }
    }
}
