//! Describing clients, and closing those that match a description.

use ae::net::Address;

use crate::client::{self, Class, Client, ClientId, ConnectionId};
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Error, Outcome, Session, parse, table};
use crate::features::pubsub::Scope;
use crate::features::tracking::{self, Mode};
use crate::resp::number::parse_integer;
use crate::server::Server;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = NOSCRIPT | ANY_TIME;
    family("connection", Categories::CONNECTION, [
        server("client|info", 2, flags, info).tips(&[NONDETERMINISTIC]).doc("Describes the connection."),
        server("client|list", -2, flags | ADMIN, list).tips(&[NONDETERMINISTIC])
            .syntax("[TYPE (NORMAL | MASTER | REPLICA | PUBSUB)] [ID client-id:int...]").doc("Describes the connections."),
        server("client|kill", -3, flags | ADMIN, kill)
            .syntax("(address | (ID client-id:int | TYPE (NORMAL | MASTER | SLAVE | REPLICA | PUBSUB) | USER username | ADDR address | LADDR address | SKIPME (YES | NO) | MAXAGE seconds:int)...)")
            .doc("Closes the connections that match filters."),
    ])
}

/// A client must match all that are given.
#[derive(Default)]
struct Filters<'a> {
    /// Sorted.
    numbers: Option<Vec<i64>>,
    class: Option<Class>,
    address: Option<&'a [u8]>,
    local_address: Option<&'a [u8]>,
    username: Option<&'a [u8]>,
    least_age: Option<i64>,
    except: Option<ClientId>,
}

impl Filters<'_> {
    /// The oldest first.
    fn select(&self, server: &Server) -> Vec<ClientId> {
        let matching = server.clients.iter().filter(|&(id, client)| {
            let Some(connection) = live_connection(server, client) else {
                return false;
            };
            self.numbers
                .as_ref()
                .is_none_or(|all| all.binary_search(&(id.number as i64)).is_ok())
                && self.except != Some(id)
                && self.class.is_none_or(|class| class == client.class())
                && self
                    .username
                    .is_none_or(|name| name == client.login.username())
                && self
                    .least_age
                    .is_none_or(|age| seconds_since(client.created_at, server) >= age)
                && self
                    .address
                    .is_none_or(|text| text == client::address_of(server, id).as_bytes())
                && self
                    .local_address
                    .is_none_or(|text| text == local_address(server, connection).as_bytes())
        });
        let mut ids: Vec<_> = matching.map(|(id, _)| id).collect();
        ids.sort_unstable();
        ids
    }
}

fn info(session: &mut Session<'_>) -> Outcome {
    write_lines(session, &[session.id]);
    Ok(())
}

fn list(session: &mut Session<'_>) -> Outcome {
    let mut filters = Filters::default();
    if let [option, values @ ..] = session.args.from(2) {
        match (&*parse::keyword(option), values) {
            (b"TYPE", [class]) => filters.class = Some(parse_class(class)?),
            (b"ID", [_, ..]) => {
                let numbers: Option<_> = values.iter().map(|word| parse_integer(word)).collect();
                let numbers = numbers.ok_or(Error::new("ERR Invalid client ID"))?;
                filters.numbers.insert(numbers).sort_unstable();
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    write_lines(session, &filters.select(session.server));
    Ok(())
}

fn write_lines(session: &mut Session<'_>, clients: &[ClientId]) {
    let mut text = Vec::new();
    for &client in clients {
        text.extend(describe(session.server, client));
        text.push(b'\n');
    }
    session.reply.verbatim(text);
}

fn kill(session: &mut Session<'_>) -> Outcome {
    let is_old_form = session.args.len() == 3;
    let filters = if is_old_form {
        Filters {
            address: Some(session.args[2]),
            ..Filters::default()
        }
    } else {
        parse_filters(session)?
    };
    let victims = filters.select(session.server);
    for &victim in &victims {
        client::dismiss(session.server, victim);
    }
    match victims.len() {
        0 if is_old_form => return Err(Error::new("ERR No such client")),
        _ if is_old_form => session.reply.ok(),
        count => session.reply.count(count),
    }
    Ok(())
}

fn parse_filters<'a>(session: &Session<'a>) -> Outcome<Filters<'a>> {
    let mut filters = Filters {
        except: Some(session.id),
        ..Filters::default()
    };
    let mut words = session.args.from(2).iter();
    while let Some(option) = words.next() {
        let value = parse::value(&mut words)?;
        match (&*parse::keyword(option), &*parse::keyword(value)) {
            (b"ID", _) => {
                let number = parse::count(value, 1, "ERR client-id should be greater than 0")?;
                filters.numbers = Some(vec![number as i64]);
            }
            (b"MAXAGE", _) => {
                parse_integer(value)
                    .ok_or(Error::new("ERR maxage is not an integer or out of range"))?;
                filters.least_age =
                    Some(parse::count(value, 1, "ERR maxage should be greater than 0")? as i64);
            }
            (b"TYPE", _) => filters.class = Some(parse_class(value)?),
            (b"ADDR", _) => filters.address = Some(value),
            (b"LADDR", _) => filters.local_address = Some(value),
            (b"USER", _) if session.server.acl.user(value).is_none() => {
                return Err(Error::quoting("ERR No such user '", value, "'"));
            }
            (b"USER", _) => filters.username = Some(value),
            (b"SKIPME", b"YES") => filters.except = Some(session.id),
            (b"SKIPME", b"NO") => filters.except = None,
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(filters)
}

fn parse_class(word: &[u8]) -> Outcome<Class> {
    match &*parse::keyword(word) {
        b"NORMAL" => Ok(Class::Normal),
        b"PUBSUB" => Ok(Class::PubSub),
        b"REPLICA" | b"SLAVE" => Ok(Class::Replica),
        b"MASTER" => Ok(Class::Master),
        _ => Err(Error::quoting("ERR Unknown client type '", word, "'")),
    }
}

/// A client's line of CLIENT LIST.
pub fn describe(server: &Server, id: ClientId) -> Vec<u8> {
    let client = &server.clients[id];
    let connection = live_connection(server, client);
    let (unread, unsent) = client.connection.map_or((0, 0), |connection| {
        (
            server.connections.unconsumed(connection),
            client::unsent_output(server, id),
        )
    });
    let transaction = client.transaction.as_ref();
    let subscriptions = |scope| server.pubsub.count_of(id, scope);
    let before_user = format!(
        "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} \
         multi={} watch={} qbuf={unread} argv-mem={} multi-mem={} omem={unsent} tot-mem={} cmd={} user=",
        id.number,
        client::address_of(server, id),
        connection
            .map(|it| local_address(server, it))
            .unwrap_or_default(),
        connection
            .and_then(|it| server.connections.fd(it))
            .unwrap_or(-1),
        client.name.as_deref().unwrap_or_default(),
        seconds_since(client.created_at, server),
        seconds_since(client.active_at, server),
        flags(server, id),
        client.db,
        subscriptions(Scope::Channel),
        subscriptions(Scope::Pattern),
        subscriptions(Scope::Shard),
        transaction.map_or(-1, |found| found.commands.len() as i64),
        server.transactions.keys_of(id).len(),
        client.request_bytes(),
        transaction.map_or(0, |found| found.footprint),
        size_of::<Client>() + client::held_bytes(server, id) + unread + unsent,
        client
            .last_command
            .map_or("NULL", |command| table::get(command).name),
    );
    let after_user = format!(
        " redir={} resp={} lib-name={} lib-ver={} io-thread={}",
        tracking::redirect_number(server.tracking.of(id)),
        client.protocol as u8,
        client.library_name.as_deref().unwrap_or_default(),
        client.library_version.as_deref().unwrap_or_default(),
        connection.map_or(0, |it| server.connections.thread_number(it)),
    );
    [
        before_user.as_bytes(),
        client.login.username(),
        after_user.as_bytes(),
    ]
    .concat()
}

fn flags(server: &Server, id: ClientId) -> String {
    let (client, tracker) = (&server.clients[id], server.tracking.of(id));
    let address = live_connection(server, client).and_then(|it| server.connections.local_addr(it));
    let letters = [
        ('O', client.is_monitor),
        ('S', client.class() == Class::Replica),
        ('M', client.class() == Class::Master),
        ('P', client.is_subscribed),
        ('x', client.transaction.is_some()),
        ('b', client.is_waiting()),
        ('t', tracker.is_some()),
        ('R', tracker.is_some_and(|found| found.is_redirect_broken)),
        (
            'B',
            tracker.is_some_and(|found| found.mode == Mode::Broadcast),
        ),
        ('d', server.transactions.is_touched(id)),
        ('c', client.is_closing),
        ('U', matches!(address, Some(Address::Unix(_)))),
        ('e', client.is_no_evict),
        ('T', client.is_no_touch),
    ];
    let set: String = letters
        .into_iter()
        .filter_map(|(letter, is_set)| is_set.then_some(letter))
        .collect();
    if set.is_empty() { "N".into() } else { set }
}

/// `None` once its connection has ended, even if the client is not yet removed.
fn live_connection(server: &Server, client: &Client) -> Option<ConnectionId> {
    let connection = client.connection?;
    let is_alive =
        server.connections.is_open(connection) || server.connections.unsent(connection) > 0;
    is_alive.then_some(connection)
}

fn seconds_since(moment: i64, server: &Server) -> i64 {
    (server.now() - moment).max(0) / 1000
}

/// A Unix socket's is its path and port 0.
fn local_address(server: &Server, connection: ConnectionId) -> String {
    match server.connections.local_addr(connection) {
        Some(Address::Tcp(address)) => address.to_string(),
        Some(path) => format!("{path}:0"),
        None => "?:0".into(),
    }
}
