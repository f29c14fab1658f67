//! Appending to the AOF, and replacing it by a shorter one.
//!
//! A rewrite starts a new increment at the moment of its snapshot. The manifest lists that after
//! the old files until the snapshot is written, and then after the snapshot alone. So at any moment
//! the listed files hold every command once.

use std::fs::{self, File};
use std::io::{self, Write};
use std::mem;
use std::sync::Arc;

use super::Folder;
use super::manifest::Manifest;
use crate::formats::Draft;
use crate::formats::draft::create_anew;

pub struct Aof {
    folder: Folder,
    /// The increment that commands go to. Without one, they wait in memory for a snapshot.
    tail: Option<Tail>,
    /// Commands that a failed write left over.
    unwritten: Vec<u8>,
    is_synced: bool,
    /// The bytes in all files, now and after the last rewrite.
    pub size: u64,
    pub size_when_rewritten: u64,
}

struct Tail {
    file: Arc<File>,
    len: u64,
    /// If not, the listed files lack something that came before it, and it waits for its base.
    is_listed: bool,
    /// The last time that was noted in it, in Unix seconds.
    stamped_at: i64,
}

impl Aof {
    /// An AOF that is of no use until its first rewrite.
    pub fn new(folder: Folder) -> Self {
        Self {
            folder,
            tail: None,
            unwritten: Vec::new(),
            is_synced: true,
            size: 0,
            size_when_rewritten: 0,
        }
    }

    /// Carries on after the folder's files, which have just been loaded.
    pub fn resume(folder: Folder) -> io::Result<Self> {
        folder.remove_first_draft();
        let mut aof = Self::new(folder);
        for path in aof.folder.files() {
            // What a killed server wrote may not be on the disk yet, and is about to be read.
            let file = File::open(path)?;
            file.sync_data()?;
            aof.size += file.metadata()?.len();
        }
        aof.size_when_rewritten = aof.size;
        match aof.folder.manifest.increments.last() {
            Some(last) => {
                let file = File::options()
                    .append(true)
                    .open(aof.folder.path_of(last))?;
                aof.set_tail(file, true)?;
            }
            None => aof.add_increment()?,
        }
        Ok(aof)
    }

    fn set_tail(&mut self, file: File, is_listed: bool) -> io::Result<()> {
        let (len, file) = (file.metadata()?.len(), Arc::new(file));
        self.tail = Some(Tail {
            file,
            len,
            is_listed,
            stamped_at: 0,
        });
        Ok(())
    }

    /// Whether the listed files hold every command, apart from the unwritten ones.
    pub fn is_whole(&self) -> bool {
        self.tail.as_ref().is_some_and(|tail| tail.is_listed)
    }

    /// In the order to load them.
    pub fn files(&self) -> Vec<std::path::PathBuf> {
        self.folder.files()
    }

    /// Whether commands are being kept at all.
    pub fn has_tail(&self) -> bool {
        self.tail.is_some()
    }

    pub fn unwritten_len(&self) -> usize {
        self.unwritten.len()
    }

    /// Whether the disk has all that it was given, once a sync that somebody has taken is finished.
    pub fn is_synced(&self) -> bool {
        self.is_synced && self.unwritten.is_empty()
    }

    /// Notes the time ahead of the next commands, so that `redis-check-aof` can cut the file there.
    pub fn stamp(&mut self, seconds: i64) {
        if let Some(tail) = self.tail.as_mut().filter(|tail| tail.stamped_at < seconds) {
            tail.stamped_at = seconds;
            self.unwritten.extend(format!("#TS:{seconds}\r\n").bytes());
        }
    }

    /// Writes whole commands. After a failure the file is as before, and the next call tries again.
    pub fn append(&mut self, commands: &[u8]) -> io::Result<()> {
        let Some(tail) = &mut self.tail else {
            return Ok(());
        };
        let is_behind = !self.unwritten.is_empty();
        if is_behind {
            self.unwritten.extend_from_slice(commands);
        }
        let bytes = if is_behind { &self.unwritten } else { commands };
        if let Err(error) = (&*tail.file).write_all(bytes) {
            if tail.file.set_len(tail.len).is_err() {
                self.abandon();
            } else if !is_behind {
                self.unwritten = commands.to_vec();
            }
            return Err(error);
        }
        tail.len += bytes.len() as u64;
        self.size += bytes.len() as u64;
        self.is_synced &= bytes.is_empty();
        self.unwritten = Vec::new();
        Ok(())
    }

    /// The file, if it needs a sync, which is then up to the caller.
    pub fn take_unsynced(&mut self) -> Option<Arc<File>> {
        let was_synced = mem::replace(&mut self.is_synced, true);
        let tail = self.tail.as_ref().filter(|_| !was_synced)?;
        Some(Arc::clone(&tail.file))
    }

    /// Also covers a sync that somebody has taken and not finished.
    pub fn sync(&mut self) -> io::Result<()> {
        self.is_synced = true;
        let result = self
            .tail
            .as_ref()
            .map_or(Ok(()), |tail| tail.file.sync_data());
        result.inspect_err(|_| self.abandon())
    }

    /// Stops writing until the next rewrite. That is the only cure for a failed sync: the kernel
    /// may have dropped the pages, and would report success the next time.
    pub fn abandon(&mut self) {
        (self.tail, self.unwritten) = (None, Vec::new());
    }

    /// Starts a new increment, and returns the file for a snapshot of this moment.
    pub fn begin_rewrite(&mut self) -> io::Result<Draft> {
        let base = Draft::create(self.folder.temporary("base"))?;
        if self.is_whole() {
            // Only the last increment may be torn by a crash.
            self.append(&[])?;
            self.sync()?;
            self.add_increment()?;
        } else {
            self.start_afresh()?;
        }
        Ok(base)
    }

    /// The file for a snapshot of other data, which may be filled while a rewrite runs.
    pub fn draft_for_other_data(&self) -> io::Result<Draft> {
        Draft::create(self.folder.temporary("sync"))
    }

    /// Starts an increment that does not follow the listed files, and so waits for a new base.
    pub fn start_afresh(&mut self) -> io::Result<()> {
        self.abandon();
        self.set_tail(create_anew(&self.folder.temporary("incr"))?, false)
    }

    fn add_increment(&mut self) -> io::Result<()> {
        let (part, mut manifest) = (self.folder.next_increment(), self.folder.manifest.clone());
        let file = create_anew(&self.folder.path_of(&part))?;
        manifest.increments.push(part);
        self.folder.commit(manifest, || Ok(()))?;
        self.set_tail(file, true)
    }

    /// Makes `base`, which is written and synced, the start of the AOF. Returns the files that it
    /// replaces, to be closed.
    pub fn finish_rewrite(&mut self, base: Draft) -> io::Result<Vec<File>> {
        let is_listed = self.is_whole();
        if !is_listed {
            self.sync()?;
        }
        let (folder, lost) = (&mut self.folder, || {
            io::Error::other("the append-only file failed meanwhile")
        });
        let tail = self.tail.as_mut().ok_or_else(lost)?;
        let previous = folder.manifest.clone();
        let listed = previous.increments.last().filter(|_| is_listed).cloned();
        let (base_part, tail_part) = (
            folder.next_base(),
            listed.unwrap_or_else(|| folder.next_increment()),
        );
        let (base_path, tail_path) = (folder.path_of(&base_part), folder.path_of(&tail_part));
        let (base_len, unlisted_path) = (base.file().metadata()?.len(), folder.temporary("incr"));
        let manifest = Manifest {
            base: Some(base_part),
            increments: vec![tail_part],
        };
        folder.commit(manifest, || {
            if !is_listed {
                fs::rename(unlisted_path, tail_path)?;
            }
            base.rename(&base_path).map(drop)
        })?;
        tail.is_listed = true;
        self.size = base_len + tail.len;
        self.size_when_rewritten = self.size;
        Ok(folder.remove_unlisted(&previous))
    }

    /// Call it when a rewrite has failed or is called off.
    pub fn cancel_rewrite(&mut self) {
        if !self.is_whole() {
            self.abandon();
            let _ = fs::remove_file(self.folder.temporary("incr"));
        }
    }
}
