//! nodes.conf on disk. It is replaced whole, and whichever file has the name is locked.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::config::file;
use crate::formats::Draft;

pub struct NodesFile {
    path: PathBuf,
    locked: File,
}

impl NodesFile {
    /// Creates it if need be. Returns its text too.
    pub fn open(path: &Path) -> anyhow::Result<(Self, String)> {
        let locked = File::options().append(true).create(true).open(path)?;
        let is_taken = match locked.try_lock() {
            // The other server may have replaced it since we opened it.
            Ok(()) => locked.metadata()?.ino() != fs::metadata(path)?.ino(),
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(error)) => {
                log::warn!(
                    "Cannot lock {}, so see that no other node uses it: {error}",
                    path.display()
                );
                false
            }
        };
        if is_taken {
            bail!("another node has locked it; each needs a cluster-config-file of its own");
        }
        let text = String::from_utf8(file::read(path)?).context("it is not UTF-8")?;
        let path = path.canonicalize()?;
        Ok((Self { path, locked }, text))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn replace(&mut self, text: &str) -> io::Result<()> {
        let mut name = self.path.clone().into_os_string();
        name.push(".tmp");
        let draft = Draft::create(name.into())?;
        let new = draft.file().try_clone()?;
        // Where locks do not work, the start has said so.
        let _ = new.try_lock();
        draft.fill(|file| file.write_all(text.as_bytes()))?;
        draft.rename(&self.path)?;
        self.locked = new;
        Ok(())
    }
}
