//! The gate's check: a request runs here only if this node serves the one slot of all its keys.

use super::rules::{ME, Node, NodeKey, Transfer};
use super::slot_stats;
use super::wire::Slot;
use crate::client::{Client, ClientId};
use crate::commands::description::Flags;
use crate::commands::keys::KeyFlags;
use crate::commands::table::{self, Command};
use crate::commands::{Error, Origin, Outcome, Session};
use crate::config::{Config, EndpointType};
use crate::features::scripting;
use crate::server::Server;
use crate::store::{Key, slot_of};

/// Why a request cannot run here.
#[derive(Clone, Copy)]
enum Refusal {
    CrossSlot,
    Unserved,
    Down,
    DownForWrites,
    /// Some of its keys have moved, and some have not.
    TryAgain,
    /// Its keys have moved, and their slot has yet to.
    Ask(Slot, NodeKey),
    Moved(Slot, NodeKey),
}

#[inline]
pub fn check(session: &mut Session<'_>, command: &Command) -> Outcome {
    if !session.server.cluster.is_enabled() {
        return Ok(());
    }
    check_in_cluster(session, command)
}

#[inline(never)]
fn check_in_cluster(session: &mut Session<'_>, command: &Command) -> Outcome {
    if command.name == "psync" || command.name == "sync" {
        return check_sync(session.server);
    }
    let slot = route(session, command).map_err(|it| it.to_error(session.server, session.id))?;
    if !session.server.config.cluster_slot_stats_enabled.is_empty() {
        slot_stats::begin(session, slot);
    }
    Ok(())
}

/// An empty master would wipe the replicas that it had before.
fn check_sync(server: &Server) -> Outcome {
    match server.cluster.rules() {
        Some(rules) if rules.is_recovering() => Err(Error::new(
            "NOMASTERLINK This master has restarted without its data, and waits for a replica to take over",
        )),
        Some(rules) if rules.view.nodes.len() == 1 && rules.voters().next().is_none() => Err(
            Error::new("NOMASTERLINK This node has no slots, and has joined no cluster"),
        ),
        _ => Ok(()),
    }
}

/// What has woken a blocked command may be that its key has moved.
pub fn check_woken(session: &mut Session<'_>, command: &Command) -> Outcome {
    if !session.server.cluster.is_enabled() || session.origin == Origin::Transaction {
        return Ok(());
    }
    // It has been let in before, perhaps after ASKING.
    let was_asking = std::mem::replace(&mut session.client().is_asking, true);
    let verdict = route(session, command);
    session.client().is_asking = was_asking;
    verdict
        .map(drop)
        .map_err(|it| it.to_error(session.server, session.id))
}

#[inline]
pub fn after_request(session: &mut Session<'_>) {
    if session.server.cluster.is_enabled() {
        // ASKING holds for the next request, or for the transaction that this opens.
        let client = session.client();
        client.is_asking = client.is_asking
            && (client.transaction.is_some()
                || client
                    .last_command
                    .is_some_and(|id| table::get(id).name == "asking"));
        slot_stats::end(session);
    }
}

/// Returns the request's slot, if it has keys.
#[inline]
fn route(session: &mut Session<'_>, command: &Command) -> Result<Option<Slot>, Refusal> {
    let (mut slot, mut is_mixed) = (None, false);
    for_each_request(
        &session.server.clients[session.id],
        command,
        &session.args,
        |command, args| {
            for_each_key(command, args, |key, _| {
                let found = slot_of(key);
                is_mixed |= *slot.get_or_insert(found) != found;
            });
        },
    );
    let (Some(slot), Some(rules)) = (slot, session.server.cluster.rules()) else {
        return Ok(None);
    };
    let owner = rules.view.owners.of(slot);
    if owner != Some(ME) || is_mixed || !rules.is_up() || rules.view.transfers.contains_key(&slot) {
        let owner = owner.ok_or(Refusal::Unserved)?;
        if is_mixed {
            return Err(Refusal::CrossSlot);
        }
        let request = survey(session, command);
        judge(session.server, session.id, &request, slot, owner)?;
    }
    Ok(Some(slot))
}

/// The request itself, or for EXEC each that is queued.
#[inline]
fn for_each_request(
    client: &Client,
    command: &Command,
    args: &[&[u8]],
    mut visit: impl FnMut(&Command, &[&[u8]]),
) {
    match &client.transaction {
        Some(transaction) if command.name == "exec" => {
            for (id, args) in &transaction.commands {
                args.with(|args| visit(table::get(*id), &args));
            }
        }
        _ => visit(command, args),
    }
}

/// Visits each key, and says whether it is really a shard channel.
#[inline]
fn for_each_key(command: &Command, args: &[&[u8]], mut visit: impl FnMut(&[u8], bool)) {
    if let Some(find) = command.find_keys {
        return find(args)
            .into_iter()
            .for_each(|index| visit(args[index], false));
    }
    for spec in &command.keys {
        let is_channel = spec.flags.contains(KeyFlags::NOT_KEY);
        // A client may always leave a channel, wherever that has gone.
        if !is_channel || command.name != "sunsubscribe" {
            for index in spec.keys.indexes(args).into_iter().flatten() {
                visit(args[index], is_channel);
            }
        }
    }
}

/// What matters about a request whose slot is not simply served here.
#[derive(Default)]
struct Request {
    is_write: bool,
    is_asking: bool,
    is_migrate: bool,
    has_channels: bool,
    has_several_keys: bool,
    has_present_keys: bool,
    has_missing_keys: bool,
}

#[inline(never)]
fn survey(session: &mut Session<'_>, command: &Command) -> Request {
    let Server {
        clients,
        keyspace,
        scripting,
        ..
    } = &mut *session.server;
    let (client, mut first) = (&clients[session.id], None);
    let mut request = Request {
        is_asking: client.is_asking || command.is(Flags::ASKING),
        is_migrate: command.name == "migrate",
        ..Request::default()
    };
    for_each_request(client, command, &session.args, |command, args| {
        request.is_write |= scripting::is_write(scripting, command, args);
        for_each_key(command, args, |key, is_channel| {
            if is_channel {
                request.has_channels = true;
                return;
            }
            let key = Key::new(key);
            let is_present = keyspace.view(client.access()).peek(key).is_some();
            request.has_several_keys |= *first.get_or_insert(key.hash) != key.hash;
            request.has_present_keys |= is_present;
            request.has_missing_keys |= !is_present;
        });
    });
    request
}

fn judge(
    server: &Server,
    client: ClientId,
    request: &Request,
    slot: Slot,
    owner: NodeKey,
) -> Result<(), Refusal> {
    let (Some(rules), config) = (server.cluster.rules(), &server.config) else {
        return Ok(());
    };
    let allows_when_down = match request.has_channels {
        true => config.cluster_allow_pubsubshard_when_down,
        false => config.cluster_allow_reads_when_down,
    };
    match (rules.is_up(), allows_when_down) {
        (false, false) => return Err(Refusal::Down),
        (false, true) if request.is_write => return Err(Refusal::DownForWrites),
        _ => {}
    }
    let me = rules.view.me();
    let may_read_copy =
        !request.is_write && (request.has_channels || server.clients[client].reads_from_replica);
    match rules.view.transfers.get(&slot).filter(|_| !me.is_replica()) {
        Some(_) if request.is_migrate => Ok(()),
        Some(&Transfer::MigratingTo(target)) if owner == ME && request.has_missing_keys => {
            Err(if request.has_present_keys {
                Refusal::TryAgain
            } else {
                Refusal::Ask(slot, target)
            })
        }
        Some(Transfer::ImportingFrom(_)) if request.is_asking => {
            match request.has_several_keys && request.has_missing_keys {
                true => Err(Refusal::TryAgain),
                false => Ok(()),
            }
        }
        _ if owner == ME || (may_read_copy && me.master == Some(owner)) => Ok(()),
        _ => Err(Refusal::Moved(slot, owner)),
    }
}

/// Whether a client may go on waiting for a key of this slot.
pub fn check_blocked(server: &Server, client: ClientId, command: &Command, slot: Slot) -> Outcome {
    let owner = server
        .cluster
        .rules()
        .and_then(|rules| rules.view.owners.of(slot));
    let request = Request {
        is_write: command.is(Flags::WRITE),
        is_asking: true,
        ..Request::default()
    };
    let verdict = owner
        .ok_or(Refusal::Unserved)
        .and_then(|owner| judge(server, client, &request, slot, owner));
    verdict.map_err(|refusal| refusal.to_error(server, client))
}

/// The same check for a script's call. Returns its slot, if it has keys.
#[cfg(any(feature = "scripts", feature = "modules"))]
pub fn check_script_call(session: &mut Session<'_>, command: &Command) -> Outcome<Option<Slot>> {
    let name = command.name;
    route(session, command).map_err(|refusal| match refusal {
        Refusal::CrossSlot => format!("ERR Command '{name}' in script attempted to access keys that don't hash to the same slot").into(),
        Refusal::Unserved => Error::new("ERR Script attempted to access a slot not served"),
        Refusal::Down => Error::new("ERR Script attempted to execute a command while the cluster is down"),
        Refusal::DownForWrites => Error::new("ERR Script attempted to execute a write command while the cluster is down and readonly"),
        Refusal::TryAgain => format!("ERR Unable to execute command '{name}' in script because undeclared keys were accessed during rehashing of the slot").into(),
        Refusal::Ask(..) | Refusal::Moved(..) => Error::new("ERR Script attempted to access a non local key in a cluster node"),
    })
}

impl Refusal {
    #[cold]
    fn to_error(self, server: &Server, client: ClientId) -> Error {
        let redirect = |code, slot, key: NodeKey| {
            let node = server.cluster.rules().map(|rules| &rules.view.nodes[key]);
            let place = node.map(|node| {
                (
                    endpoint(node, &server.config).unwrap_or_default(),
                    port_for(server, client, node),
                )
            });
            let (host, port) = place.unwrap_or_default();
            format!("{code} {slot} {host}:{port}").into()
        };
        match self {
            Self::CrossSlot => Error::new("CROSSSLOT Keys in request don't hash to the same slot"),
            Self::Unserved => Error::new("CLUSTERDOWN Hash slot not served"),
            Self::Down => Error::new("CLUSTERDOWN The cluster is down"),
            Self::DownForWrites => {
                Error::new("CLUSTERDOWN The cluster is down and only accepts read commands")
            }
            Self::TryAgain => Error::new("TRYAGAIN Multiple keys request during rehashing of slot"),
            Self::Ask(slot, node) => redirect("ASK", slot, node),
            Self::Moved(slot, node) => redirect("MOVED", slot, node),
        }
    }
}

/// What clients are told to connect to. `None` stands for the host that they have asked.
pub fn endpoint<'a>(node: &'a Node, config: &Config) -> Option<&'a str> {
    match config.cluster_preferred_endpoint_type {
        EndpointType::Ip => Some(&node.address.host),
        EndpointType::Hostname if node.hostname.is_empty() => Some("?"),
        EndpointType::Hostname => Some(&node.hostname),
        EndpointType::Unknown => None,
    }
}

/// A client that has come by TLS is given the TLS port, and any other the plain one.
pub fn port_for(server: &Server, client: ClientId, node: &Node) -> u16 {
    match wants_second_port(server, client) {
        true => node.address.second_port,
        false => node.address.port,
    }
}

pub fn wants_second_port(server: &Server, client: ClientId) -> bool {
    let config = &server.config;
    if config.port == 0 || config.tls_port == 0 {
        return false;
    }
    let local = server.clients[client]
        .connection
        .and_then(|it| server.connections.local_addr(it));
    let is_tls = matches!(local, Some(ae::net::Address::Tcp(it)) if it.port() == config.tls_port);
    is_tls != config.tls_cluster
}
