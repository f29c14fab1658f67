//! CONFIG.

use crate::client;
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::tips::{ALL_NODES, ALL_SUCCEEDED};
use crate::commands::{Error, Outcome, Session, parse};
use crate::config::{self, Changes, Config, DIRECTIVES, Directive, Lacking};
use crate::features::{acl, modules};
use crate::glob;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT | ANY_TIME;
    family("server", Categories::empty(), [
        server("config|get", -3, flags, get).syntax("parameter...").doc("Returns the directives that match patterns."),
        server("config|set", -4, flags, set).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .syntax("(parameter value)...").doc("Changes directives: all of them, or none."),
        server("config|rewrite", 2, flags, rewrite).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .doc("Brings the config file into line with the running settings."),
        server("config|resetstat", 2, flags, reset_statistics).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .doc("Sets INFO's counters to zero."),
    ])
}

fn get(session: &mut Session<'_>) -> Outcome {
    let patterns = session.args.from(2).iter();
    let patterns = patterns.map(|word| Ok(parse::pattern(word)?.to_ascii_lowercase()));
    let patterns = patterns.collect::<Outcome<Vec<_>>>()?;
    let is_wanted = |name: &str| {
        patterns
            .iter()
            .any(|pattern| glob::matches(pattern, name.as_bytes()))
    };
    let mut found = Vec::new();
    for directive in DIRECTIVES
        .iter()
        .filter(|it| it.changes != Changes::FileOnly)
    {
        for name in directive.names().filter(|name| is_wanted(name)) {
            found.push((name, (directive.get)(&session.server.config)));
        }
    }
    for lacking in Lacking::all().filter(|it| is_wanted(it.name())) {
        found.push((lacking.name(), lacking.get(&session.server.config).into()));
    }
    let is_named = |name: &str| patterns.iter().any(|pattern| pattern == name.as_bytes());
    let of_modules = modules::settings(session.server, &|name, is_hidden| {
        if is_hidden {
            is_named(name)
        } else {
            is_wanted(name)
        }
    });
    session.reply.map(found.len() + of_modules.len());
    for (name, value) in of_modules {
        session.reply.bulk(name);
        session.reply.bulk(value);
    }
    for (name, value) in found {
        session.reply.bulk(name);
        session.reply.bulk(value);
    }
    Ok(())
}

fn set(session: &mut Session<'_>) -> Outcome {
    let (pairs, []) = session.args.from(2).as_chunks() else {
        return Err(Error::SYNTAX);
    };
    let mut config = session.server.config.clone();
    let mut named = Vec::new();
    for &[name, value] in pairs
        .iter()
        .filter(|[name, _]| !modules::has_setting(session.server, name))
    {
        let known_as = set_one(session, &mut config, name, value)?;
        if named.contains(&known_as) {
            return Err(Error::config_set(name, "duplicate parameter"));
        }
        named.push(known_as);
    }
    modules::change_settings(session, pairs, |session| {
        let outcome = session.services.reconfigure(session.server, config, &named);
        outcome.map_err(|rejection| {
            Error::config_set(rejection.directive.as_bytes(), &rejection.reason)
        })
    })?;
    for name in named {
        if let Some(Lacking::Ignored { .. }) = Lacking::find(name.as_bytes()) {
            log::info!("CONFIG SET {name} has no effect here");
        }
    }
    session.reply.ok();
    Ok(())
}

/// Returns the directive's own name.
fn set_one(
    session: &Session<'_>,
    config: &mut Config,
    name: &[u8],
    value: &[u8],
) -> Outcome<&'static str> {
    let unknown = "ERR Unknown option or number of arguments for CONFIG SET - '";
    let Some(directive) = Directive::find(name).filter(|it| it.changes != Changes::FileOnly) else {
        let lacking = Lacking::find(name).ok_or_else(|| Error::quoting(unknown, name, "'"))?;
        lacking
            .set(config, value)
            .map_err(|why| Error::config_set(name, &why))?;
        return Ok(lacking.name());
    };
    let server = &*session.server;
    match directive.changes {
        Changes::AtStart => Err("can't set immutable config".into()),
        Changes::Reloadable if (directive.get)(config).as_bytes() == value => Ok(()),
        Changes::Protected | Changes::Reloadable
            if !client::permits(server, config.enable_protected_configs, session.id) =>
        {
            Err("can't set protected config".into())
        }
        _ => directive.set_argument(config, value),
    }
    .map_err(|why| Error::config_set(&name.to_ascii_lowercase(), &why))?;
    Ok(directive.name)
}

fn rewrite(session: &mut Session<'_>) -> Outcome {
    (acl::store_users_in_config(session.server))
        .map_err(|why| format!("ERR Rewriting config file: {why}"))?;
    modules::store_settings_in_config(session.server);
    let config = &session.server.config;
    let file = config.source.file.as_ref();
    let file = file.ok_or(Error::new(
        "ERR The server is running without a config file",
    ))?;
    if let Err(error) = config::rewrite(config, file) {
        log::warn!("CONFIG REWRITE failed: {error:#}");
        return Err(format!("ERR Rewriting config file: {error:#}").into());
    }
    log::info!("Rewrote {}", file.display());
    session.reply.ok();
    Ok(())
}

fn reset_statistics(session: &mut Session<'_>) -> Outcome {
    session.server.reset_stats();
    session.server.memory.reset_peak();
    session.server.cluster.reset_stats();
    session.reply.ok();
    Ok(())
}
