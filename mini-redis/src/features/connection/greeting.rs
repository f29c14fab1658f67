//! Greeting, checking and leaving.

use super::settings;
use crate::client::{self, ReplyMode};
use crate::commands::description::{Categories, Flags};
use crate::commands::row::{ANY_TIME, FAST, NOSCRIPT, Row, family, server};
use crate::commands::tips::{ALL_SHARDS, ALL_SUCCEEDED};
use crate::commands::{Error, Outcome, Session, parse};
use crate::features::acl::{self, DEFAULT_USER, Reason};
use crate::features::{diagnostics, modules, pubsub, tracking, transactions};
use crate::resp::number::parse_integer;
use crate::resp::{Protocol, REDIS_VERSION};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let opening = NOSCRIPT | ANY_TIME | FAST | Flags::NO_AUTH | Flags::ALLOW_BUSY;
    let leaving = opening | Flags::NEVER_QUEUED | Flags::WHILE_SUBSCRIBED;
    family("connection", Categories::CONNECTION, [
        server("ping", -1, FAST | Flags::WHILE_SUBSCRIBED | Flags::FROM_MASTER | Flags::FROM_REPLICA, ping).tips(&[ALL_SHARDS, ALL_SUCCEEDED])
            .syntax("[message]").doc("Checks that the server answers."),
        server("echo", 2, ANY_TIME | FAST, echo).syntax("message").doc("Returns its argument."),
        server("select", 2, ANY_TIME | FAST | Flags::FROM_AOF | Flags::FROM_MASTER, select)
            .syntax("index:int").doc("Changes the connection's database."),
        server("auth", -2, opening, auth).syntax("[username] password").doc("Logs in as a user, or as the default one."),
        server("hello", -1, opening, hello)
            .syntax("[protover:int [AUTH username password] [SETNAME clientname]]")
            .doc("Chooses the protocol, and describes the server."),
        server("reset", 1, leaving, reset).doc("Returns the connection to how it started."),
        server("quit", -1, leaving, quit).doc("Closes the connection."),
    ])
}

fn ping(session: &mut Session<'_>) -> Outcome {
    let message = match session.args.from(1) {
        [] => None,
        [message] => Some(*message),
        _ => return Err(Error::wrong_arity("ping")),
    };
    let client = session.client();
    let only_takes_messages = client.is_subscribed && client.protocol == Protocol::Resp2;
    match message {
        _ if only_takes_messages => session.reply.bulks([b"pong", message.unwrap_or_default()]),
        Some(message) => session.reply.bulk(message),
        None => session.reply.simple("PONG"),
    }
    Ok(())
}

fn echo(session: &mut Session<'_>) -> Outcome {
    session.reply.bulk(session.args[1]);
    Ok(())
}

fn select(session: &mut Session<'_>) -> Outcome {
    if session.server.config.cluster_enabled && parse::integer(session.args[1])? != 0 {
        return Err(Error::not_in_cluster("SELECT"));
    }
    session.client().db = parse::db_index(session.args[1], session.server.config.databases)?;
    session.reply.ok();
    Ok(())
}

fn auth(session: &mut Session<'_>) -> Outcome {
    match session.args.from(1) {
        [_] if session.server.acl.default_user().is_nopass => Err(Error::new(
            "ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?",
        )),
        [password] => log_in(session, DEFAULT_USER, password),
        [name, password] => log_in(session, name, password),
        _ => Err(Error::SYNTAX),
    }?;
    session.reply.ok();
    Ok(())
}

fn log_in(session: &mut Session<'_>, name: &[u8], password: &[u8]) -> Outcome {
    if acl::log_in(session.server, session.id, name, password) {
        return Ok(());
    }
    acl::log_denial(session, Reason::Auth, session.args[0], name);
    Err(Error::new(
        "WRONGPASS invalid username-password pair or user is disabled.",
    ))
}

fn hello(session: &mut Session<'_>) -> Outcome {
    let protocol = match session.args.get(1).map(|word| parse_integer(word)) {
        None => session.client().protocol,
        Some(Some(2)) => Protocol::Resp2,
        Some(Some(3)) => Protocol::Resp3,
        Some(Some(_)) => return Err(Error::new("NOPROTO unsupported protocol version")),
        Some(None) => {
            return Err(Error::new(
                "ERR Protocol version is not an integer or out of range",
            ));
        }
    };
    let (mut credentials, mut name) = (None, None);
    let mut words = session.args.from(session.args.len().min(2));
    while let [option, rest @ ..] = words {
        words = match (&*parse::keyword(option), rest) {
            (b"AUTH", [user, password, rest @ ..]) => {
                credentials = Some((*user, *password));
                rest
            }
            (b"SETNAME", [given, rest @ ..]) => {
                name = Some(settings::parse_name(given)?);
                rest
            }
            _ => {
                return Err(Error::quoting(
                    "ERR Syntax error in HELLO option '",
                    option,
                    "'",
                ));
            }
        };
    }
    if let Some((user, password)) = credentials {
        log_in(session, user, password)?;
    }
    if session.client().login.is_unauthenticated() {
        return Err(Error::new(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time",
        ));
    }
    if let Some(name) = name {
        session.client().name = name;
    }
    set_protocol(session, protocol);

    let is_replica = session.server.replication.is_replica();
    let role = if is_replica { "replica" } else { "master" };
    let reply = &mut *session.reply;
    reply.map(7);
    ["server", "redis", "version", REDIS_VERSION, "proto"]
        .iter()
        .for_each(|word| reply.bulk(word));
    reply.integer(protocol as i64);
    reply.bulk("id");
    reply.integer(session.id.number as i64);
    [
        "mode",
        session.server.config.mode(),
        "role",
        role,
        "modules",
    ]
    .iter()
    .for_each(|word| reply.bulk(word));
    modules::list(session.server, reply);
    Ok(())
}

fn set_protocol(session: &mut Session<'_>, protocol: Protocol) {
    session.client().protocol = protocol;
    session.reply.protocol = protocol;
}

fn reset(session: &mut Session<'_>) -> Outcome {
    transactions::end(session);
    session.server.pubsub.forget(session.id);
    diagnostics::stop_monitoring(session.server, session.id);
    tracking::stop(session.server, session.id);
    if session.client().login.user.is_some() {
        acl::log_out(session.server, session.id);
    }
    pubsub::update_subscriber_mode(session);
    set_protocol(session, Protocol::Resp2);
    let client = session.client();
    (client.db, client.name) = (0, None);
    if client.reply_mode == ReplyMode::Off {
        client.reply_mode = ReplyMode::On;
    }
    (client.is_no_evict, client.is_no_touch) = (false, false);
    (client.is_asking, client.reads_from_replica) = (false, false);
    session.reply.simple("RESET");
    Ok(())
}

fn quit(session: &mut Session<'_>) -> Outcome {
    client::close(session.server, session.id);
    session.reply.ok();
    Ok(())
}
