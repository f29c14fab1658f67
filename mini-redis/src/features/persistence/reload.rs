//! Loading the data again while the server runs, for DEBUG. A load that fails changes nothing.

use std::fs::File;
use std::io::BufReader;
use std::mem;

use anyhow::{Context, Result, ensure};

use super::{aof, cancel_job, load, replace_data, rewrites, snapshots};
use crate::commands::Services;
use crate::features::scripting::Functions;
use crate::formats::rdb;
use crate::hooks::{self, Loading};
use crate::server::Server;

#[derive(Clone, Copy)]
pub struct Reload {
    /// The snapshot is made first, so the data stays the same.
    pub saves: bool,
    /// The keys and libraries that the snapshot lacks stay.
    pub keeps_data: bool,
    /// A key that is both in use and in the snapshot is no error.
    pub merges: bool,
}

pub fn reload_snapshot(server: &mut Server, options: Reload) -> Result<()> {
    check_outside_unit(server)?;
    cancel_job(server);
    if options.saves {
        snapshots::save(server)?;
    }
    hooks::loading(server, Loading::Snapshot);
    let outcome = load_snapshot(server, options);
    hooks::loading(server, Loading::after(&outcome));
    outcome
}

fn load_snapshot(server: &mut Server, options: Reload) -> Result<()> {
    let file = File::open(server.config.dir.join(&server.config.dbfilename))?;
    let (size, mut empty) = (file.metadata()?.len(), server.keyspace.empty_like());
    // Expired keys are loaded too. Their removal has yet to reach the AOF and replicas.
    empty.is_expiry_suspended = true;
    let mut loaded = rdb::load(BufReader::new(file), size, empty, &server.config)?;
    if options.keeps_data {
        let repeated = loaded.keyspace.copy_missing_from(&server.keyspace);
        ensure!(
            repeated == 0 || options.merges,
            "{repeated} of its keys exist already"
        );
        let current = server.scripting.functions().sources().into_iter();
        loaded.libraries.splice(..0, current.map(Vec::from));
    }
    let is_saved = server.persistence.saved_writes == server.keyspace.writes;
    replace_data(server, loaded.keyspace, &loaded.libraries, None)?;
    if is_saved && !options.keeps_data {
        server.persistence.saved_writes = server.keyspace.writes;
    }
    // Otherwise the AOF would go on from the data that was replaced.
    if !options.saves && server.persistence.is_appending {
        // A failure is logged, and the rewrite is tried again.
        _ = rewrites::rewrite(server);
    }
    Ok(())
}

pub fn reload_aof(services: &mut dyn Services, server: &mut Server) -> Result<()> {
    check_outside_unit(server)?;
    hooks::propagate(server);
    aof::sync_aof(server)?;
    let aof = server.persistence.aof.as_ref().filter(|aof| aof.is_whole());
    let paths = aof.context("there is no whole append-only file")?.files();

    hooks::loading(server, Loading::Aof);
    // The commands run on a keyspace of their own, and are not journaled again.
    let empty = server.keyspace.empty_like();
    let live = mem::replace(&mut server.keyspace, empty);
    let functions = server.scripting.replace_functions(Functions::default());
    let journal = mem::take(&mut server.journal);
    let result = load::load_again(services, server, &paths);
    server.journal = journal;
    let loaded = mem::replace(&mut server.keyspace, live);
    if result.is_ok() {
        server.keyspace.adopt(loaded);
        hooks::announce_changes(server);
    } else {
        server.scripting.replace_functions(functions);
    }
    hooks::loading(server, Loading::after(&result));
    result
}

fn check_outside_unit(server: &Server) -> Result<()> {
    ensure!(!server.journal.is_nested(), "a transaction is running");
    ensure!(!server.persistence.is_loading(), "the data is being loaded");
    Ok(())
}
