//! MODULE.

use super::api::settings::has_setting;
use super::loading;
use crate::client;
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, NOSCRIPT, Row, family, server};
use crate::commands::tips::UNORDERED;
use crate::commands::{Error, Outcome, Session, parse};
use crate::config::ModuleSetting;
use crate::resp::Reply;
use crate::server::Server;

const NOT_LOADED: Error =
    Error::new("ERR Error loading the extension. Please check the server logs.");

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT;
    family("server", Categories::empty(), [
        server("module|list", 2, flags, list_command).tips(&[UNORDERED]).doc("Lists the modules."),
        server("module|load", -3, flags, |session| load(session, &[], session.args.from(3)))
            .syntax("path [arg]...").doc("Loads a module."),
        server("module|loadex", -3, flags, load_with_settings)
            .syntax("path [CONFIG name value]... [ARGS args...]").doc("Loads a module, with values for its directives."),
        server("module|unload", 3, flags, unload).syntax("name").doc("Unloads a module."),
    ])
}

fn list_command(session: &mut Session<'_>) -> Outcome {
    list(session.server, session.reply);
    Ok(())
}

pub fn list(server: &Server, reply: &mut Reply) {
    reply.array(server.modules.loaded.len());
    for loaded in &server.modules.loaded {
        reply.map(4);
        ["name", loaded.module.name(), "ver"]
            .iter()
            .for_each(|word| reply.bulk(word));
        reply.integer(loaded.module.version().into());
        ["path", &loaded.line[0], "args"]
            .iter()
            .for_each(|word| reply.bulk(word));
        reply.bulks(&loaded.line[1..]);
    }
}

/// Whoever may load a module may run any code as the server.
fn check_permission(session: &Session<'_>) -> Outcome {
    match client::permits(
        session.server,
        session.server.config.enable_module_command,
        session.id,
    ) {
        true => Ok(()),
        false => Err(Error::new(
            "ERR MODULE command not allowed. If the enable-module-command option is set to \"local\", you can run it from a local connection, otherwise you need to set this option in the configuration file, and then restart the server.",
        )),
    }
}

fn load_with_settings(session: &mut Session<'_>) -> Outcome {
    check_permission(session)?;
    let (mut settings, mut words) = (Vec::new(), session.args.from(3));
    while let Some(option) = words.split_off_first() {
        match (&*parse::keyword(option), words.split_first_chunk()) {
            (b"CONFIG", Some((&pair, rest))) => {
                settings.push(pair);
                words = rest;
            }
            (b"ARGS", _) => break,
            _ => return Err(Error::SYNTAX),
        }
    }
    load(session, &settings, words)
}

fn load(session: &mut Session<'_>, settings: &[[&[u8]; 2]], arguments: &[&[u8]]) -> Outcome {
    check_permission(session)?;
    // They have to fit in a config file.
    let text = |word: &[u8]| {
        str::from_utf8(word)
            .map(String::from)
            .or(Err(Error::new("ERR argument is not UTF-8")))
    };
    let line = [session.args[2]]
        .into_iter()
        .chain(arguments.iter().copied())
        .map(text)
        .collect::<Outcome<Vec<_>>>()?;
    let server = &mut *session.server;
    let mut given = server.config.source.module_settings.clone();
    for &[name, value] in settings {
        given.insert(
            text(name)?.to_ascii_lowercase(),
            ModuleSetting {
                value: text(value)?,
                error: String::new(),
            },
        );
    }
    let before = std::mem::replace(&mut server.config.source.module_settings, given);
    if let Err(error) = loading::load(server, session.services, line.clone()) {
        log::warn!("Cannot load the module {:?}: {error:#}", line[0]);
        server.config.source.module_settings = before;
        return Err(NOT_LOADED);
    }
    server.config.modules.push(line);
    if let Some([name, _]) = settings.iter().find(|[name, _]| !has_setting(server, name)) {
        let newest = server
            .modules
            .loaded
            .last()
            .map(|it| it.module.name())
            .unwrap_or_default();
        let outcome =
            remove(session, newest.as_bytes()).map_or("stays loaded", |()| "is unloaded again");
        log::warn!(
            "The module {newest} has no directive \"{}\", and {outcome}",
            name.escape_ascii()
        );
        session.server.config.source.module_settings = before;
        return Err(NOT_LOADED);
    }
    session.reply.ok();
    Ok(())
}

fn unload(session: &mut Session<'_>) -> Outcome {
    check_permission(session)?;
    remove(session, session.args[2]).map_err(|why| format!("ERR Error unloading module: {why}"))?;
    session.reply.ok();
    Ok(())
}

fn remove(session: &mut Session<'_>, name: &[u8]) -> Result<(), &'static str> {
    let line = loading::unload(session.server, session.services, name)?;
    session.server.config.modules.retain(|other| *other != line);
    super::store_settings_in_config(session.server);
    Ok(())
}
