//! Turning client-side caching on and off.

use std::rc::Rc;

use super::{Mode, Tracker, stop};
use crate::client::ClientId;
use crate::commands::description::Categories;
use crate::commands::row::{ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::table::Command;
use crate::commands::{Error, Origin, Outcome, Session, parse};

const MOST_PREFIXES: usize = 1024;
const LONGEST_PREFIX: usize = 4096;
const TOO_MANY_PREFIXES: Error =
    Error::new("ERR A client can track at most 1024 prefixes of at most 4096 bytes");

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = NOSCRIPT | ANY_TIME;
    family("connection", Categories::CONNECTION, [
        server("client|tracking", -3, flags, tracking)
            .syntax("(ON | OFF) [REDIRECT client-id:int] [PREFIX prefix]... [BCAST] [OPTIN] [OPTOUT] [NOLOOP]")
            .doc("Asks to be told when cached keys change."),
        server("client|caching", 3, flags, caching).syntax("(YES | NO)").doc("Says whether to track the next command's keys."),
        server("client|getredir", 2, flags, getredir).doc("Tells which client gets the invalidations."),
        server("client|trackinginfo", 2, flags, trackinginfo).doc("Describes the connection's tracking."),
    ])
}

#[derive(Default)]
struct Options<'a> {
    redirect: Option<ClientId>,
    prefixes: Vec<&'a [u8]>,
    bcast: bool,
    optin: bool,
    optout: bool,
    noloop: bool,
}

fn tracking(session: &mut Session<'_>) -> Outcome {
    let mut options = parse_options(session)?;
    if parse::on_or_off(session.args[2])? {
        let current = session.server.tracking.of(session.id);
        let mode = choose_mode(&options, current.map(|tracker| tracker.mode))?;
        check_prefixes(&options.prefixes, current)?;
        if mode == Mode::Broadcast && options.prefixes.is_empty() {
            options.prefixes.push(b"");
        }
        let tracker = Tracker {
            mode,
            prefixes: options.prefixes.into_iter().map(Rc::from).collect(),
            is_noloop: options.noloop,
            redirect: options.redirect,
            ..Tracker::default()
        };
        session.server.tracking.start(session.id, tracker);
    } else {
        stop(session.server, session.id);
    }
    session.reply.ok();
    Ok(())
}

fn parse_options<'a>(session: &Session<'a>) -> Outcome<Options<'a>> {
    let mut options = Options::default();
    let mut words = session.args.from(3).iter();
    while let Some(word) = words.next() {
        match &*parse::keyword(word) {
            b"BCAST" => options.bcast = true,
            b"OPTIN" => options.optin = true,
            b"OPTOUT" => options.optout = true,
            b"NOLOOP" => options.noloop = true,
            b"PREFIX" => options.prefixes.push(parse::value(&mut words)?),
            b"REDIRECT" => {
                let number = parse::value(&mut words)?;
                if options.redirect.is_some() {
                    return Err(Error::new(
                        "ERR A client can only redirect to a single other client",
                    ));
                }
                let target = session
                    .server
                    .clients
                    .with_number(parse::integer(number)? as u64);
                let missing = Error::new("ERR The client ID you want redirect to does not exist");
                options.redirect = Some(target.ok_or(missing)?);
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(options)
}

fn choose_mode(options: &Options<'_>, current: Option<Mode>) -> Outcome<Mode> {
    let refuse_switch = |what: &str| {
        let advice = "before disabling tracking for this client, and then re-enabling it with a different mode.";
        Err(format!("ERR You can't switch {what} {advice}").into())
    };
    if !options.bcast && !options.prefixes.is_empty() {
        return Err(Error::new(
            "ERR PREFIX option requires BCAST mode to be enabled",
        ));
    }
    if current.is_some_and(|mode| (mode == Mode::Broadcast) != options.bcast) {
        return refuse_switch("BCAST mode on/off");
    }
    match (options.bcast, options.optin, options.optout, current) {
        (true, false, false, _) => Ok(Mode::Broadcast),
        (true, ..) => Err(Error::new(
            "ERR OPTIN and OPTOUT are not compatible with BCAST",
        )),
        (_, true, true, _) => Err(Error::new(
            "ERR You can't specify both OPTIN mode and OPTOUT mode",
        )),
        (_, true, _, Some(Mode::OptOut)) | (_, _, true, Some(Mode::OptIn)) => {
            refuse_switch("OPTIN/OPTOUT mode")
        }
        (_, true, ..) => Ok(Mode::OptIn),
        (_, _, true, _) => Ok(Mode::OptOut),
        _ => Ok(Mode::Reads),
    }
}

/// With prefixes that overlap, a client would hear of a key twice.
fn check_prefixes(new: &[&[u8]], current: Option<&Tracker>) -> Outcome {
    let existing: Vec<&[u8]> = current
        .into_iter()
        .flat_map(|found| &found.prefixes)
        .map(|prefix| &**prefix)
        .collect();
    if new.len() + existing.len() > MOST_PREFIXES
        || new.iter().any(|prefix| prefix.len() > LONGEST_PREFIX)
    {
        return Err(TOO_MANY_PREFIXES);
    }
    for (index, prefix) in new.iter().enumerate() {
        for (others, kind) in [
            (&*existing, "an existing"),
            (&new[index + 1..], "another provided"),
        ] {
            if let Some(other) = others
                .iter()
                .find(|other| other.starts_with(prefix) || prefix.starts_with(other))
            {
                let start = Error::quoting(
                    "ERR Prefix '",
                    prefix,
                    &format!("' overlaps with {kind} prefix"),
                );
                let end = Error::quoting(
                    " '",
                    other,
                    "'. Prefixes for a single client must not overlap.",
                );
                return Err([start.text(), end.text()].concat().into());
            }
        }
    }
    Ok(())
}

fn caching(session: &mut Session<'_>) -> Outcome {
    let tracker = session.server.tracking.of(session.id).ok_or(Error::new(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled",
    ))?;
    let (answer, mode, mode_name) = match &*parse::keyword(session.args[2]) {
        b"YES" => ("YES", Mode::OptIn, "OPTIN"),
        b"NO" => ("NO", Mode::OptOut, "OPTOUT"),
        _ => return Err(Error::SYNTAX),
    };
    if tracker.mode != mode {
        let text = format!(
            "ERR CLIENT CACHING {answer} is only valid when tracking is enabled in {mode_name} mode."
        );
        return Err(text.into());
    }
    session.server.tracking.set_exception(session.id, true);
    session.reply.ok();
    Ok(())
}

/// Call it after each request, with its command if that ran. CLIENT CACHING holds for the next
/// command but CLIENT, or for the whole of the next transaction or script.
pub fn end_caching_exception(session: &mut Session<'_>, command: Option<&Command>) {
    if session.origin == Origin::Client
        && session.client().transaction.is_none()
        && !command.is_some_and(|command| command.name.starts_with("client|"))
    {
        session.server.tracking.set_exception(session.id, false);
    }
}

/// -1 with tracking off, and 0 with no redirection.
pub fn redirect_number(tracker: Option<&Tracker>) -> i64 {
    tracker.map_or(-1, |found| {
        found.redirect.map_or(0, |target| target.number as i64)
    })
}

fn getredir(session: &mut Session<'_>) -> Outcome {
    session
        .reply
        .integer(redirect_number(session.server.tracking.of(session.id)));
    Ok(())
}

fn trackinginfo(session: &mut Session<'_>) -> Outcome {
    let (tracker, untracked) = (session.server.tracking.of(session.id), Tracker::default());
    let settings = tracker.unwrap_or(&untracked);
    let flags = [
        ("off", tracker.is_none()),
        ("on", tracker.is_some()),
        ("bcast", settings.mode == Mode::Broadcast),
        ("optin", settings.mode == Mode::OptIn),
        (
            "caching-yes",
            settings.mode == Mode::OptIn && settings.has_exception,
        ),
        ("optout", settings.mode == Mode::OptOut),
        (
            "caching-no",
            settings.mode == Mode::OptOut && settings.has_exception,
        ),
        ("noloop", settings.is_noloop),
        ("broken_redirect", settings.is_redirect_broken),
    ];
    let flags = flags.iter().filter(|(_, is_set)| *is_set);
    let reply = &mut *session.reply;
    reply.map(3);
    reply.bulk("flags");
    reply.set(flags.clone().count());
    flags.for_each(|(name, _)| reply.bulk(name));
    reply.bulk("redirect");
    reply.integer(redirect_number(tracker));
    reply.bulk("prefixes");
    reply.bulks(&settings.prefixes);
    Ok(())
}
