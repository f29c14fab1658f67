//! Replacing a file so that a crash leaves either the old one or the whole new one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::config::file::sync_folder_of;

/// One sync of gigabytes would hold up the AOF's syncs on the same disk.
const SYNC_EVERY: usize = 16 << 20;
/// Random digits follow. A process id would not do: in containers, all servers have the same one.
const SNAPSHOT_PREFIX: &str = "temp-mini-redis-";

/// A file under a temporary name. It is removed unless it is [renamed](Self::rename).
pub struct Draft {
    file: File,
    path: PathBuf,
    is_kept: bool,
}

impl Draft {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        let (file, is_kept) = (create_anew(&path)?, false);
        Ok(Self {
            file,
            path,
            is_kept,
        })
    }

    /// One for a snapshot in the working directory, which other servers may be using too. It also
    /// removes those that killed servers have left.
    pub fn for_snapshot() -> io::Result<Self> {
        let folder = std::env::current_dir()?;
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name
                .as_encoded_bytes()
                .starts_with(SNAPSHOT_PREFIX.as_bytes())
            {
                let _ = remove_if_abandoned(&entry.path());
            }
        }
        let name = format!("{SNAPSHOT_PREFIX}{:016x}.tmp", fastrand::u64(..));
        let draft = Self::create(folder.join(name))?;
        // Where locks do not work, nobody takes a draft for abandoned either.
        let _ = draft.file.lock();
        Ok(draft)
    }

    pub(super) fn left_on_failure(mut self) -> Self {
        self.is_kept = true;
        self
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Has `write` write the contents, and syncs them.
    pub fn fill(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let (file, unsynced) = (&self.file, 0);
        write(&mut Paced { file, unsynced })?;
        file.sync_all()
    }

    /// Gives it its real name, in the same folder, and syncs that. Returns the file that it
    /// replaces, whose closing frees the space and may be slow.
    pub fn rename(mut self, to: &Path) -> io::Result<Option<File>> {
        let replaced = File::open(to).ok();
        fs::rename(&self.path, to)?;
        self.is_kept = true;
        sync_folder_of(to)?;
        Ok(replaced)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// A snapshot's draft is locked from before its first byte until its writer has gone.
fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    if fs::metadata(path)?.len() > 0 && File::open(path)?.try_lock_shared().is_ok() {
        fs::remove_file(path)?;
    }
    Ok(())
}

/// An empty file to append to. It is a new one, since a dying process may have the old one open.
pub(super) fn create_anew(path: &Path) -> io::Result<File> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => File::options().append(true).create_new(true).open(path),
    }
}

struct Paced<'a> {
    file: &'a File,
    unsynced: usize,
}

impl Write for Paced<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= SYNC_EVERY {
            self.file.sync_data()?;
            self.unsynced = 0;
        }
        let written = self.file.write(&bytes[..bytes.len().min(SYNC_EVERY)])?;
        self.unsynced += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
