//! Subscribing and publishing.

use super::Scope::{self, Channel, Pattern, Shard};
use crate::client::{self, ReplyMode};
use crate::commands::description::{Categories, Flags};
use crate::commands::keys::Keys::{At, Rest};
use crate::commands::keys::NOT_KEY;
use crate::commands::row::{ANY_TIME, FAST, NOSCRIPT, Row, family, server};
use crate::commands::{Error, Outcome, Session, parse};
use crate::features::{cluster, replication};
use crate::glob::Glob;
use crate::resp::Reply;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = Flags::PUBSUB | ANY_TIME;
    let subscribing = flags | NOSCRIPT | Flags::WHILE_SUBSCRIBED;
    let publishing = flags | FAST | Flags::MAY_REPLICATE | Flags::FROM_MASTER;
    family("pubsub", Categories::empty(), [
        server("subscribe", -2, subscribing | Flags::DENYOOM, |session| subscribe(session, Channel))
            .syntax("channel...").doc("Listens to channels."),
        server("psubscribe", -2, subscribing | Flags::DENYOOM, |session| subscribe(session, Pattern))
            .syntax("pattern...").doc("Listens to the channels that match patterns."),
        server("ssubscribe", -2, subscribing | Flags::DENYOOM, |session| subscribe(session, Shard)).keys(Rest(1), NOT_KEY)
            .syntax("shardchannel...").doc("Listens to shard channels."),
        server("unsubscribe", -1, subscribing, |session| unsubscribe(session, Channel))
            .syntax("[channel]...").doc("Stops listening to channels."),
        server("punsubscribe", -1, subscribing, |session| unsubscribe(session, Pattern))
            .syntax("[pattern]...").doc("Stops listening to patterns."),
        server("sunsubscribe", -1, subscribing, |session| unsubscribe(session, Shard)).keys(Rest(1), NOT_KEY)
            .syntax("[shardchannel]...").doc("Stops listening to shard channels."),
        server("publish", 3, publishing, |session| publish(session, Channel))
            .syntax("channel message").doc("Sends a message to a channel."),
        server("spublish", 3, publishing, |session| publish(session, Shard)).keys(At(1), NOT_KEY)
            .syntax("shardchannel message").doc("Sends a message to a shard channel."),
        server("pubsub|channels", -2, flags, |session| list(session, Channel))
            .syntax("[pattern]").doc("Lists the channels that have listeners."),
        server("pubsub|shardchannels", -2, flags, |session| list(session, Shard))
            .syntax("[pattern]").doc("Lists the shard channels that have listeners."),
        server("pubsub|numsub", -2, flags, |session| count(session, Channel))
            .syntax("[channel]...").doc("Counts the listeners of channels."),
        server("pubsub|shardnumsub", -2, flags, |session| count(session, Shard))
            .syntax("[shardchannel]...").doc("Counts the listeners of shard channels."),
        server("pubsub|numpat", 2, flags, numpat).doc("Counts the patterns that have listeners."),
    ])
}

fn subscribe(session: &mut Session<'_>, scope: Scope) -> Outcome {
    let names = session.args.from(1);
    if scope == Pattern {
        names
            .iter()
            .try_for_each(|name| parse::pattern(name).map(drop))?;
    }
    for name in names {
        session.server.pubsub.subscribe(session.id, scope, name);
        confirm(session, scope, "subscribe", Some(name));
    }
    update_subscriber_mode(session);
    Ok(())
}

fn unsubscribe(session: &mut Session<'_>, scope: Scope) -> Outcome {
    let (mut names, all);
    names = session.args.from(1).to_vec();
    if names.is_empty() {
        all = session.server.pubsub.names_of(session.id, scope);
        names.extend(all.iter().map(|name| &**name));
    }
    if names.is_empty() {
        confirm(session, scope, "unsubscribe", None);
    }
    for name in names {
        session.server.pubsub.unsubscribe(session.id, scope, name);
        confirm(session, scope, "unsubscribe", Some(name));
    }
    update_subscriber_mode(session);
    Ok(())
}

fn confirm(session: &mut Session<'_>, scope: Scope, verb: &str, name: Option<&[u8]>) {
    let count_of = |scope| session.server.pubsub.count_of(session.id, scope);
    let count = match scope {
        Shard => count_of(Shard),
        Channel | Pattern => count_of(Channel) + count_of(Pattern),
    };
    let write = |reply: &mut Reply| {
        reply.push(3);
        reply.bulk([scope.prefix(), verb].concat());
        reply.bulk_or_null(name);
        reply.count(count);
    };
    if session.client().reply_mode == ReplyMode::On {
        return write(session.reply);
    }
    // CLIENT REPLY turns off replies, but not pushes.
    let mut message = Reply::new(session.reply.protocol);
    write(&mut message);
    client::push(session.server, session.id, &message);
}

pub fn update_subscriber_mode(session: &mut Session<'_>) {
    session.client().is_subscribed = session.server.pubsub.has_subscriptions(session.id);
    client::update_output_limit(session.server, session.id);
}

fn publish(session: &mut Session<'_>, scope: Scope) -> Outcome {
    let deliveries = super::publish(session.server, scope, session.args[1], session.args[2]);
    session.reply.count(deliveries);
    if !session.server.cluster.is_enabled() {
        replication::pass_on(session);
    } else if !session.client().is_replaying {
        cluster::publish(session.server, scope, session.args[1], session.args[2]);
    }
    Ok(())
}

fn list(session: &mut Session<'_>, scope: Scope) -> Outcome {
    let pattern = match session.args.from(2) {
        [] => &b"*"[..],
        [pattern] => parse::pattern(pattern)?,
        _ => return Err(Error::subcommand_syntax(&session.args)),
    };
    let (pattern, names) = (Glob::new(pattern), session.server.pubsub.names(scope));
    let names: Vec<_> = names.filter(|name| pattern.matches(name)).collect();
    session.reply.bulks(names);
    Ok(())
}

fn count(session: &mut Session<'_>, scope: Scope) -> Outcome {
    let names = session.args.from(2);
    session.reply.array(2 * names.len());
    for name in names {
        let audience = session.server.pubsub.audience(scope, name);
        session.reply.bulk(name);
        session
            .reply
            .count(audience.map_or(0, |clients| clients.len()));
    }
    Ok(())
}

fn numpat(session: &mut Session<'_>) -> Outcome {
    session
        .reply
        .count(session.server.pubsub.name_count(Pattern));
    Ok(())
}
