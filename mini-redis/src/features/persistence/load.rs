//! Loading the data at the start, while the loop keeps turning to tell clients so.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::mem;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::gate::update_obstacle;
use super::{Loading, aof, replay, rewrites};
use crate::client::{self, ClientId};
use crate::commands::{Error, Services};
use crate::config::Config;
use crate::features::scripting::Functions;
use crate::formats::aof::{Aof, Folder, Next, Reader};
use crate::formats::rdb::{self, OnLacking};
use crate::hooks;
use crate::resp::OwnedArgs;
use crate::server::{Loop, Server};

/// The loop turns after this many bytes of a snapshot, or of commands.
const SNAPSHOT_STRIDE: usize = 256 << 10;
const COMMAND_STRIDE: u64 = 16 << 10;
const REPORT_EVERY: Duration = Duration::from_secs(1);
/// The child of a server that was just killed may hold its lock for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// Loads the AOF if `appendonly` is on and there is one, and else the snapshot. No file changes
/// unless all of it has loaded. It gives up without an error if the server is told to stop.
pub fn load(el: &mut Loop, server: &mut Server) -> Result<()> {
    let folder = server
        .config
        .appendonly
        .then(|| aof::open_aof_folder(server, LOCK_PATIENCE))
        .transpose()?;
    let listed = folder.as_ref().map(Folder::files).unwrap_or_default();
    let client = server.clients.add_internal();
    let mut loader = Loader {
        client,
        services: el,
        server,
        occasion: Occasion::Start,
        on_lacking: &mut Err,
        reported_at: Instant::now(),
    };
    let result = loader.load_any(&listed);
    client::remove(server, client);
    server.keyspace.is_expiry_suspended = false;
    if server.persistence.is_stopping {
        return Ok(());
    }
    result?;
    server.persistence.loading = None;
    server.persistence.saved_writes = server.keyspace.writes;
    server.keyspace.stats = Default::default();
    server.keyspace.was_emptied = false;
    update_obstacle(server);

    let Some(folder) = folder else {
        return Ok(());
    };
    aof::set_appending(server, true);
    if listed.is_empty() {
        server.persistence.aof = Some(Aof::new(folder));
        rewrites::rewrite(server).context("cannot create the append-only file")?;
        server.persistence.rewrites = Default::default();
    } else {
        server.persistence.aof =
            Some(Aof::resume(folder).context("cannot open the append-only file")?);
    }
    Ok(())
}

/// Loads an AOF over the data without turning the loop, for DEBUG LOADAOF.
pub fn load_again(
    services: &mut dyn Services,
    server: &mut Server,
    paths: &[PathBuf],
) -> Result<()> {
    load_quietly(services, server, paths, Occasion::Reload, &mut Err)
}

/// Loads a snapshot, or the files of an AOF, and changes none of them.
pub fn survey<'a>(
    services: &'a mut dyn Services,
    server: &'a mut Server,
    paths: &[PathBuf],
    on_lacking: OnLacking<'a>,
) -> Result<()> {
    load_quietly(services, server, paths, Occasion::Check, on_lacking)
}

fn load_quietly<'a>(
    services: &'a mut dyn Services,
    server: &'a mut Server,
    paths: &[PathBuf],
    occasion: Occasion,
    on_lacking: OnLacking<'a>,
) -> Result<()> {
    let client = server.clients.add_internal();
    let mut loader = Loader {
        client,
        services,
        server,
        occasion,
        on_lacking,
        reported_at: Instant::now(),
    };
    let result = match paths {
        [path]
            if occasion == Occasion::Check && is_named_as_snapshot(path, &loader.server.config) =>
        {
            loader.load_files(paths, |loader, file, _| loader.snapshot(file).map(drop))
        }
        _ => loader.load_aof(paths),
    };
    client::remove(server, client);
    server.persistence.loading = None;
    update_obstacle(server);
    result
}

/// An empty file is a sound AOF and a broken snapshot, so the contents do not always tell.
fn is_named_as_snapshot(path: &Path, config: &Config) -> bool {
    path.ends_with(&config.dbfilename)
        || !path.to_string_lossy().ends_with(".aof") && !path.ends_with(&config.appendfilename)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    /// Only now does the loop turn, and is a torn file trimmed.
    Start,
    Reload,
    Check,
}

struct Loader<'a> {
    services: &'a mut dyn Services,
    server: &'a mut Server,
    occasion: Occasion,
    on_lacking: OnLacking<'a>,
    /// Runs the AOF's commands.
    client: ClientId,
    reported_at: Instant,
}

impl Loader<'_> {
    fn load_any(&mut self, listed: &[PathBuf]) -> Result<()> {
        let config = &self.server.config;
        let (lone_aof, snapshot) = (
            config.dir.join(&config.appendfilename),
            config.dir.join(&config.dbfilename),
        );
        if !listed.is_empty() {
            self.load_aof(listed)
        } else if config.appendonly && lone_aof.try_exists()? {
            log::info!("Adopting {}, which is not used again", lone_aof.display());
            self.load_aof(&[lone_aof])
        } else if snapshot.try_exists()? {
            self.load_files(&[snapshot], |loader, file, _| {
                let (_, fields) = loader.snapshot(file)?;
                hooks::snapshot_loaded(loader.server, &fields);
                Ok(())
            })
        } else {
            Ok(())
        }
    }

    fn load_aof(&mut self, paths: &[PathBuf]) -> Result<()> {
        // A later command may need a key that was alive at the time, or may extend its life.
        self.server.keyspace.is_expiry_suspended = true;
        let is_filled = |path: &&PathBuf| fs::metadata(path).is_ok_and(|file| file.len() > 0);
        // A base is whole before anything follows it.
        let may_grow = |path: &&PathBuf| {
            paths.last() == Some(path) || path.to_string_lossy().ends_with(".incr.aof")
        };
        let last = paths
            .iter()
            .rfind(is_filled)
            .filter(may_grow)
            .filter(|_| self.occasion != Occasion::Reload);
        self.load_files(paths, |loader, file, path| {
            let mut start = [0; 9];
            file.read_at(&mut start, 0)?;
            // A base that has lost its contents must not pass for an empty list of commands.
            let is_base = path.to_string_lossy().ends_with(".base.rdb");
            let offset = if is_base || rdb::is_start(&start) {
                loader.snapshot(file)?.0
            } else {
                0
            };
            let Some(whole) = loader.commands(file, offset)? else {
                return Ok(());
            };
            let torn =
                format!("at offset {whole}: the file ends in an unfinished command or transaction");
            ensure!(
                last.is_some_and(|last| last == path),
                "{torn}, and is not the last"
            );
            ensure!(
                loader.server.config.aof_load_truncated,
                "{torn}, and aof-load-truncated is off"
            );
            if loader.occasion == Occasion::Check {
                log::warn!("{}: {torn}, which a start would trim", path.display());
                return Ok(());
            }
            trim(path, whole)
        })
    }

    fn load_files(
        &mut self,
        paths: &[PathBuf],
        load: impl Fn(&mut Self, &File, &Path) -> Result<()>,
    ) -> Result<()> {
        let failure = |path: &Path| format!("cannot load {}", path.display());
        let size = |path: &PathBuf| Ok(fs::metadata(path).with_context(|| failure(path))?.len());
        self.server.persistence.loading = Some(Loading {
            started_at: self.server.now(),
            total_bytes: paths.iter().map(size).sum::<Result<_>>()?,
            loaded_bytes: 0,
        });
        update_obstacle(self.server);
        for path in paths {
            let (started, file) = (
                Instant::now(),
                File::open(path).with_context(|| failure(path))?,
            );
            load(self, &file, path).with_context(|| failure(path))?;
            log::info!(
                "Loaded {} in {:.3} seconds",
                path.display(),
                started.elapsed().as_secs_f64()
            );
        }
        Ok(())
    }

    /// Returns its length, and its auxiliary fields.
    fn snapshot(&mut self, file: &File) -> Result<(u64, rdb::Auxiliary)> {
        let (config, empty) = (
            self.server.config.clone(),
            self.server.keyspace.empty_like(),
        );
        let size = file.metadata()?.len();
        let loaded = if self.occasion == Occasion::Start {
            let source = BufReader::with_capacity(SNAPSHOT_STRIDE, Turning { file, loader: self });
            rdb::load(source, size, empty, &config)?
        } else {
            let source = BufReader::with_capacity(SNAPSHOT_STRIDE, file);
            rdb::survey(source, size, empty, &config, self.on_lacking)?
        };
        let mut functions = Functions::of_snapshot(&loaded.libraries, &config);
        if let Err(error) = functions {
            functions = (self.on_lacking)(error).map(|()| Functions::default());
        }
        let server = &mut *self.server;
        server.scripting.replace_functions(functions?);
        server.keyspace.adopt(loaded.keyspace);
        hooks::announce_changes(server);
        server.persistence.keys_loaded = loaded.keys;
        server.persistence.keys_expired_on_load = loaded.expired_keys;
        Ok((loaded.len, loaded.auxiliary))
    }

    /// Runs the commands from `offset` on. If the file is torn, returns where its whole part ends.
    fn commands(&mut self, file: &File, offset: u64) -> Result<Option<u64>> {
        let mut reader = Reader::of_file(file, offset)?;
        let (mut turned_at, mut unit) = (offset, Vec::new());
        self.server.clients[self.client].db = 0;
        loop {
            let start = reader.offset();
            match reader.read_unit(&mut unit)? {
                Next::Unit => {}
                Next::End => return Ok(None),
                Next::Torn => {
                    // A damaged EXEC would make all that follows it pass for one torn transaction.
                    for (offset, command) in &unit {
                        let outcome = command.with(replay::check_replayable);
                        outcome.map_err(|error| inapplicable(*offset, command, &error))?;
                    }
                    return Ok(Some(start));
                }
            }
            for (offset, command) in unit.drain(..) {
                let outcome = command
                    .with(|args| replay::replay(self.services, self.server, self.client, args));
                outcome
                    .or_else(|error| (self.on_lacking)(inapplicable(offset, &command, &error)))?;
            }
            if reader.offset() - turned_at >= COMMAND_STRIDE {
                self.turn(reader.offset() - mem::replace(&mut turned_at, reader.offset()))?;
            }
        }
    }

    /// Counts `bytes` as loaded, and attends to clients and signals.
    fn turn(&mut self, bytes: u64) -> io::Result<()> {
        if let Some(loading) = &mut self.server.persistence.loading {
            loading.loaded_bytes += bytes;
            if self.reported_at.elapsed() >= REPORT_EVERY {
                log::info!("Loading: {:.0}% done", 100.0 * loading.share());
                self.reported_at = Instant::now();
            }
        }
        if self.occasion != Occasion::Start {
            return Ok(());
        }
        self.server.update_clock();
        self.services.turn_loop(self.server);
        self.services.run_deferred(self.server);
        if self.server.persistence.is_stopping {
            return Err(io::Error::other("the server is stopping"));
        }
        Ok(())
    }
}

/// A file that turns the loop at each read.
struct Turning<'a, 'b> {
    file: &'a File,
    loader: &'a mut Loader<'b>,
}

impl Read for Turning<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.loader.turn(count as u64)?;
        Ok(count)
    }
}

fn inapplicable(offset: u64, command: &OwnedArgs, error: &Error) -> anyhow::Error {
    let name = command.iter().next().unwrap_or_default();
    let name = name[..name.len().min(64)].escape_ascii();
    let text = error.text().escape_ascii().to_string().replace("\\'", "'");
    anyhow!("at offset {offset}: cannot apply {name}: {text}")
}

fn trim(path: &Path, len: u64) -> Result<()> {
    let file = File::options().write(true).open(path)?;
    let torn = file.metadata()?.len() - len;
    log::warn!(
        "Trimming {} at offset {len}: its last {torn} bytes are an unfinished write",
        path.display()
    );
    file.set_len(len)?;
    Ok(file.sync_all()?)
}
