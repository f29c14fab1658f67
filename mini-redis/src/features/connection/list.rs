//! Listing clients, and closing those that match a description.

use super::describe::{describe, live_connection, local_address, seconds_since};
use crate::client::{self, Class, ClientId};
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Error, Outcome, Session, parse};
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
