//! Loading a module, and unloading one. Nothing that it registers takes effect unless its OnLoad succeeds.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::api::{self, Str, events, lacking};
use super::context::{Context, OK, Purpose};
use super::ffi::Library;
use super::lock;
use super::module::{Loaded, Module};
use crate::commands::Services;
use crate::features::acl;
use crate::formats::rdb;
use crate::server::{Loop, Server};

/// Loads those of the `loadmodule` lines. Call it before users and data are loaded, which may need them.
pub fn load_configured(el: &mut Loop, server: &mut Server) -> Result<()> {
    for line in server.config.modules.clone() {
        let path = line[0].clone();
        load(server, el, line).with_context(|| format!("loadmodule {path}"))?;
    }
    let settings = &server.config.source.module_settings;
    let unclaimed = settings
        .iter()
        .find(|(name, _)| !api::settings::has_setting(server, name.as_bytes()));
    unclaimed.map_or(Ok(()), |(_, setting)| bail!("{}", setting.error))
}

/// `line` is a path and arguments.
pub fn load(server: &mut Server, services: &mut dyn Services, line: Vec<String>) -> Result<()> {
    let library = Library::open(Path::new(&line[0]))?;
    let on_load = library
        .on_load()
        .context("it is no module: it has no function RedisModule_OnLoad")?;
    let module: &'static Module = Box::leak(Box::new(Module::new()));
    let mut context = Context::new(module, Purpose::Other);
    context.arguments = line[1..]
        .iter()
        .map(|word| Str::new(word.as_bytes()))
        .collect();
    server.modules.loaded.push(Loaded {
        module,
        library,
        line,
        is_loading: true,
        commands: Vec::new(),
        types: Vec::new(),
        settings: Vec::new(),
        info: None,
        uses: Vec::new(),
    });
    let (status, lacking) =
        lacking::watch(|| context.run(server, services, |context| context.call(on_load)));
    drop(context);
    let outcome = match lacking {
        Some(function) if status != OK || !function.can_fail => Err(anyhow!("{function}")),
        _ if status != OK => Err(anyhow!("it has refused to load, and may have logged why")),
        _ => install(server, module),
    };
    if outcome.is_err() {
        // One that thinks itself loaded may have started threads.
        remove(server, module, status == OK);
        return outcome;
    }
    log::info!(
        "Loaded the module {}, version {}",
        module.name(),
        module.version()
    );
    events::module_changed(server, services, module, true);
    Ok(())
}

fn install(server: &mut Server, module: &'static Module) -> Result<()> {
    ensure!(module.identity.get().is_some(), "it has not told its name");
    let loaded = server
        .modules
        .find(module)
        .context("it has unloaded itself")?;
    ensure!(
        loaded.settings.iter().all(|it| it.is_loaded),
        "it has registered settings, and has not called LoadConfigs"
    );
    loaded.is_loading = false;
    let (commands, types) = (loaded.commands.clone(), loaded.types.clone());
    server
        .modules
        .commands
        .install(&commands, &server.config.renames)?;
    types.into_iter().for_each(|it| rdb::add_module_type(it));
    acl::learn_commands(server);
    Ok(())
}

/// The error is Redis's.
pub fn unload(
    server: &mut Server,
    services: &mut dyn Services,
    name: &[u8],
) -> Result<Vec<String>, &'static str> {
    let state = &server.modules;
    let loaded = state
        .loaded
        .iter()
        .find(|it| it.module.name().as_bytes() == name);
    let loaded = loaded.ok_or("no such module with that name")?;
    let (module, on_unload, line) = (
        loaded.module,
        loaded.library.on_unload(),
        loaded.line.clone(),
    );
    if !loaded.types.is_empty() {
        return Err("the module exports one or more module-side data types, can't unload");
    } else if state
        .loaded
        .iter()
        .flat_map(|it| &it.uses)
        .any(|used| used.is(module))
    {
        return Err(
            "the module exports APIs used by other modules. Please unload them first and try again",
        );
    } else if state.blocking.has_any_of(module) {
        return Err(
            "the module has blocked clients. Please wait for them to be unblocked and try again",
        );
    } else if state.timers.has_any_of(module) {
        return Err(
            "the module holds timer that is not fired. Please stop the timer or wait until it fires.",
        );
    } else if loaded.is_loading || state.running_callbacks > 0 {
        return Err("operation not possible.");
    }
    if on_unload.is_some_and(|callback| {
        Context::new(module, Purpose::Other).run(server, services, |it| callback(it)) != OK
    }) {
        return Err("operation not possible.");
    }
    remove(server, module, false);
    log::info!("Unloaded the module {}", module.name());
    events::module_changed(server, services, module, false);
    Ok(line)
}

/// Takes away all ways into its code, and then the code unless that `may_be_running`.
fn remove(server: &mut Server, module: &Module, may_be_running: bool) {
    module.is_unloaded.store(true, Relaxed);
    let state = &mut server.modules;
    state.commands.remove_all_of(module);
    state.events.remove_all_of(module);
    state.timers.remove_all_of(module);
    state.exports.retain(|_, (owner, _)| !owner.is(module));
    for Loaded { library, .. } in state.loaded.extract_if(.., |it| it.module.is(module)) {
        // The loop's callbacks do not say whose they are.
        if may_be_running || !state.watches.is_empty() || lock::has_errands() {
            std::mem::forget(library);
        }
    }
}
