//! A full sync. The snapshot goes to a file, and from there into a keyspace of its own. Clients are
//! served the old data until all of the new has loaded, and is the base of the AOF if there is one.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::mem;
use std::time::Duration;

use ae::net::Input;
use ae::{Flags, Next};
use anyhow::{Context, Result, ensure};

use super::state::{self, Download, Ending, Phase};
use super::{go_up, take_line};
use crate::client::{ClientId, ConnectionId};
use crate::features::replication::{begin_history, replicas};
use crate::features::{blocking, persistence};
use crate::formats::Draft;
use crate::formats::rdb::{self, Loaded};
use crate::hooks::{self, Loading};
use crate::server::{Loop, Server};

/// The loop turns after this many bytes are loaded.
const STRIDE: usize = 64 << 10;

pub fn take(el: &mut Loop, server: &mut Server, master: ClientId, input: &mut Input) -> Result<()> {
    let Some(link) = state::link_of(server, master) else {
        return Ok(());
    };
    if let Phase::Downloading(download) = &mut link.phase
        && receive(download, input)?
        && let Phase::Downloading(download) = mem::replace(&mut link.phase, Phase::Loading)
        && let Some(ConnectionId::Outgoing(connection)) = server.clients[master].connection
    {
        // The master keeps its stream meanwhile.
        server.connections.outgoing.pause_reading(connection);
        // In a timer of its own, so that all else can run in the iterations that it nests.
        let mut download = Some(download);
        el.create_time_event(Duration::ZERO, move |el, server, _| {
            if let Some(download) = download.take()
                && let Err(error) = load(el, server, master, download)
                && state::link_of(server, master).is_some()
            {
                state::fail_link(server, error.context("cannot load its snapshot"));
            }
            Next::Stop
        });
    }
    Ok(())
}

/// Returns whether all of it is in the file.
fn receive(download: &mut Download, input: &mut Input) -> Result<bool> {
    if download.ending.is_none() {
        download.ending = take_line(input)?.as_deref().map(parse_header).transpose()?;
    }
    // How much of the input is snapshot, and if that is the last of it, how much follows as a mark.
    let (len, trailer) = match &download.ending {
        None => return Ok(false),
        Some(Ending::After(total)) => match usize::try_from(total - download.received) {
            Ok(missing) if missing <= input.len() => (missing, Some(0)),
            _ => (input.len(), None),
        },
        Some(Ending::Mark(mark)) => match memchr::memmem::find(input, mark) {
            Some(start) => (start, Some(mark.len())),
            None => (input.len().saturating_sub(mark.len()), None),
        },
    };
    (download.file.write_all(&input[..len])).context("cannot store its snapshot")?;
    download.received += len as u64;
    input.consume(len + trailer.unwrap_or(0));
    Ok(trailer.is_some())
}

fn parse_header(line: &str) -> Result<Ending> {
    let ending = match line.strip_prefix("$EOF:") {
        Some(mark) => mark.as_bytes().try_into().ok().map(Ending::Mark),
        None => (line.strip_prefix('$').and_then(|len| len.parse().ok())).map(Ending::After),
    };
    ending.with_context(|| format!("in place of a snapshot it sends {line}"))
}

fn load(el: &mut Loop, server: &mut Server, master: ClientId, download: Download) -> Result<()> {
    hooks::loading(server, Loading::FromMaster);
    let mut turning = Turning {
        file: &download.file,
        el,
        server,
        master,
    };
    let read = turning.load(download.received).and_then(|loaded| {
        let stream_db = stream_db(&loaded, turning.server.config.databases)?;
        let base = turning.copy_for_aof().context(persistence::AOF_REFUSES)?;
        Ok((loaded, stream_db, base))
    });
    server.keyspace.garbage.push(download.file);
    let (loaded, stream_db, base) =
        read.inspect_err(|_| hooks::loading(server, Loading::Failed))?;

    let replaced = persistence::replace_data(server, loaded.keyspace, &loaded.libraries, base);
    hooks::loading(server, Loading::after(&replaced));
    replaced?;
    log::info!("Loaded {} keys from the master", loaded.keys);
    // Another server's snapshot may be of a version that fewer programs read than ours.
    let is_foreign = !loaded.auxiliary.contains_key(&b"mini-redis-ver"[..]);
    if is_foreign {
        persistence::schedule_rewrite(server);
    }
    replicas::drop_replicas(server);
    begin_history(server, download.id, download.offset);
    server.replication.stream_db = stream_db;
    server.replication.has_gap = false;
    server.replication.unapplied = 0;
    server.replication.last_unapplied = None;
    go_up(server, master);
    if let Some(ConnectionId::Outgoing(connection)) = server.clients[master].connection {
        server.connections.outgoing.resume_reading(connection);
    }
    blocking::serve(server, el);
    Ok(())
}

/// A master that is itself a replica cannot add a SELECT to the stream, so it says it here.
fn stream_db(loaded: &Loaded, databases: usize) -> Result<usize> {
    let field = loaded.auxiliary.get(rdb::STREAM_DB.as_bytes());
    let db = field.and_then(|text| str::from_utf8(text).ok()?.parse().ok());
    let db = db.unwrap_or(0);
    ensure!(
        db < databases,
        "it uses database {db}, and `databases` is {databases}"
    );
    Ok(db)
}

/// A file that runs an iteration at each read, and fails once the snapshot is no longer wanted.
struct Turning<'a> {
    file: &'a File,
    el: &'a mut Loop,
    server: &'a mut Server,
    master: ClientId,
}

impl Turning<'_> {
    fn load(&mut self, len: u64) -> Result<Loaded> {
        let (config, mut empty) = (
            self.server.config.clone(),
            self.server.keyspace.empty_like(),
        );
        // The master says when a key goes.
        empty.is_expiry_suspended = true;
        self.file.rewind()?;
        let loaded = rdb::load(BufReader::with_capacity(STRIDE, self), len, empty, &config)?;
        ensure!(loaded.len == len, "more bytes follow its end");
        Ok(loaded)
    }

    /// A synced copy in the AOF's folder, if there is an AOF.
    fn copy_for_aof(&mut self) -> io::Result<Option<Draft>> {
        let Some(base) = persistence::draft_base(self.server)? else {
            return Ok(None);
        };
        self.file.rewind()?;
        let mut source = BufReader::with_capacity(STRIDE, self);
        base.fill(|file| io::copy(&mut source, file).map(drop))?;
        Ok(Some(base))
    }
}

impl Read for Turning<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let hooks = Flags::CALL_BEFORE_SLEEP | Flags::CALL_AFTER_SLEEP;
        self.el
            .process_events(self.server, Flags::ALL_EVENTS | Flags::DONT_WAIT | hooks)?;
        if state::link_of(self.server, self.master).is_none()
            || self.server.persistence.is_stopping()
        {
            return Err(io::Error::other("it has been called off"));
        }
        self.file.read(buffer)
    }
}
