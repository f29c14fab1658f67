//! `--check`: loading a snapshot or an AOF without serving it, to tell what it holds.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ae::EventLoop;
use anyhow::{Context, Result, bail, ensure};

use super::logging;
use crate::commands::table;
use crate::config::Config;
use crate::features::{acl, modules, persistence};
use crate::formats::aof;
use crate::server::{Loop, Server};

/// Fails if the server could not start from it. No file changes.
pub fn check(path: &Path, mut config: Config) -> Result<()> {
    let files = files_at(path).with_context(|| format!("cannot read {}", path.display()))?;
    (config.logfile, config.syslog_enabled) = (None, false);
    config.loglevel = log::LevelFilter::Warn;
    logging::start(&config)?;
    table::rename(&config.renames, acl::is_redis_command).context("rename-command")?;
    let mut el: Loop = EventLoop::new()?;
    let mut server = Server::new(config)?;

    modules::load_configured(&mut el, &mut server)?;
    let (mut output, mut lacking) = (io::stdout(), 0_u64);
    persistence::survey(&mut el, &mut server, &files, &mut |error| {
        lacking += 1;
        Ok(writeln!(output, "{error:#}")?)
    })?;
    let mut counts = BTreeMap::new();
    for database in server.keyspace.databases() {
        for entry in database.table().iter() {
            *counts.entry(entry.type_name()).or_insert(0_u64) += 1;
        }
    }
    writeln!(output, "keys: {}", counts.values().sum::<u64>())?;
    for (kind, count) in counts {
        writeln!(output, "  {kind}: {count}")?;
    }
    let libraries = server.scripting.functions().sources().len();
    writeln!(output, "function libraries: {libraries}")?;
    // The system frees millions of keys faster than their destructors would.
    std::mem::forget(server);
    ensure!(
        lacking == 0,
        "{lacking} of the things in {} cannot be loaded",
        path.display()
    );
    Ok(())
}

/// `path` is a file of data, an AOF's manifest, or a folder with one manifest.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    let is_manifest = |path: &Path| path.extension().is_some_and(|it| it == "manifest");
    if !fs::metadata(path)?.is_dir() {
        return match is_manifest(path) {
            true => aof::listed_files(path),
            false => Ok(vec![path.into()]),
        };
    }
    let mut manifests = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let is_draft = entry.file_name().as_encoded_bytes().starts_with(b"temp-");
        manifests.extend(Some(entry.path()).filter(|path| is_manifest(path) && !is_draft));
    }
    match &manifests[..] {
        [manifest] => aof::listed_files(manifest),
        [] => bail!("it has no manifest; give a snapshot, or the append-only file's own folder"),
        _ => bail!("it has several manifests; give one of them"),
    }
}
