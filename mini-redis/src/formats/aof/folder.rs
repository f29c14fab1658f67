//! The AOF's folder, which one server holds at a time, and the names of the files in it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::manifest::{Manifest, Part};
use crate::config::file::sync_folder_of;
use crate::formats::Draft;

const LOCK_RETRY: Duration = Duration::from_millis(10);
/// The first manifest's draft has a name of its own, which shows that no manifest has been lost.
const FIRST_MANIFEST: &str = "first-manifest";

pub struct Folder {
    /// Absolute, since `dir` can change.
    path: PathBuf,
    /// What the files' names start with.
    stem: String,
    /// Empty if there is none yet.
    pub(super) manifest: Manifest,
    /// No number is used twice: after a failure, either manifest may be the one on disk.
    last_base: u64,
    last_increment: u64,
    _lock: File,
}

impl Folder {
    /// Creates it if need be. If another process holds it, waits for as long as `patience`.
    pub fn open(path: &Path, stem: &str, patience: Duration) -> Result<Self> {
        let path = path::absolute(path)?;
        let lock =
            lock(&path, patience).with_context(|| format!("cannot use {}", path.display()))?;
        let mut folder = Self {
            path,
            stem: stem.into(),
            manifest: Manifest::default(),
            last_base: 0,
            last_increment: 0,
            _lock: lock,
        };
        let manifest = folder.read_manifest();
        let path = folder.manifest_path();
        folder.manifest = manifest.with_context(|| format!("cannot read {}", path.display()))?;
        let sequence = |part: Option<&Part>| part.map_or(0, |part| part.sequence);
        folder.last_base = sequence(folder.manifest.base.as_ref());
        folder.last_increment = sequence(folder.manifest.increments.last());
        Ok(folder)
    }

    fn read_manifest(&self) -> Result<Manifest> {
        match fs::read(self.manifest_path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            text => return Manifest::parse(&text?),
        }
        // The first manifest's draft is written before the files get their names.
        if let Some(name) = self.numbered_files()?.first()
            && !self.temporary(FIRST_MANIFEST).exists()
        {
            bail!("it is missing, although {name} is there");
        }
        Ok(Manifest::default())
    }

    /// One is left if we crashed, and another server then wrote the first manifest.
    pub(super) fn remove_first_draft(&self) {
        let _ = fs::remove_file(self.temporary(FIRST_MANIFEST));
    }

    /// In the order to load them. There are none in a new folder.
    pub fn files(&self) -> Vec<PathBuf> {
        self.manifest
            .parts()
            .map(|part| self.path_of(part))
            .collect()
    }

    pub(super) fn path_of(&self, part: &Part) -> PathBuf {
        self.path.join(&part.name)
    }

    fn manifest_path(&self) -> PathBuf {
        self.path.join(format!("{}.manifest", self.stem))
    }

    pub(super) fn temporary(&self, ending: &str) -> PathBuf {
        self.path.join(format!("temp-{}.{ending}", self.stem))
    }

    pub(super) fn next_base(&mut self) -> Part {
        self.last_base += 1;
        self.part(self.last_base, "base.rdb")
    }

    pub(super) fn next_increment(&mut self) -> Part {
        self.last_increment += 1;
        self.part(self.last_increment, "incr.aof")
    }

    fn part(&self, sequence: u64, ending: &str) -> Part {
        let name = format!("{}.{sequence}.{ending}", self.stem);
        Part { name, sequence }
    }

    /// Switches to another manifest, in one step. `put_in_place` gives its new files their names.
    pub(super) fn commit(
        &mut self,
        manifest: Manifest,
        put_in_place: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let draft = match self.manifest.parts().next() {
            None => Draft::create(self.temporary(FIRST_MANIFEST))?.left_on_failure(),
            Some(_) => Draft::create(self.temporary("manifest"))?,
        };
        draft.fill(|file| file.write_all(manifest.to_string().as_bytes()))?;
        put_in_place()?;
        sync_folder_of(&self.manifest_path())?;
        draft.rename(&self.manifest_path())?;
        self.manifest = manifest;
        Ok(())
    }

    /// Removes the files of `previous`, and any that a crash left, unless they are listed now. They
    /// come back open: closing them frees their space, which may be slow.
    pub(super) fn remove_unlisted(&self, previous: &Manifest) -> Vec<File> {
        let mut names = self.numbered_files().unwrap_or_default();
        names.extend(previous.parts().map(|part| part.name.clone()));
        names.retain(|name| self.manifest.parts().all(|part| part.name != *name));
        let remove = |name: &String| {
            let path = self.path.join(name);
            File::open(&path)
                .ok()
                .filter(|_| fs::remove_file(path).is_ok())
        };
        names.iter().filter_map(remove).collect()
    }

    /// The names that look like those of a base or an increment.
    fn numbered_files(&self) -> io::Result<Vec<String>> {
        let is_numbered = |name: &str| {
            let rest = name.strip_prefix(&self.stem)?.strip_prefix('.')?;
            let (number, ending) = rest.split_once('.')?;
            number.parse::<u64>().ok()?;
            Some(matches!(ending, "base.rdb" | "base.aof" | "incr.aof"))
        };
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name().into_string().ok();
            names.extend(name.filter(|name| is_numbered(name) == Some(true)));
        }
        Ok(names)
    }
}

/// The files that a manifest lists, in the order to load them. It takes no lock, and writes nothing.
pub fn listed_files(manifest: &Path) -> Result<Vec<PathBuf>> {
    let parsed = Manifest::parse(&fs::read(manifest)?)?;
    let paths = parsed
        .parts()
        .map(|part| manifest.with_file_name(&part.name));
    Ok(paths.collect())
}

fn lock(path: &Path, mut patience: Duration) -> Result<File> {
    if !path.is_dir() {
        fs::create_dir_all(path)?;
        sync_folder_of(path)?;
    }
    let folder = File::open(path)?;
    loop {
        match folder.try_lock() {
            Ok(()) => return Ok(folder),
            // A share without locks says ENOLCK. NFS locks only what is open for writing, as no
            // folder can be, and says EBADF.
            Err(TryLockError::Error(error))
                if matches!(error.raw_os_error(), Some(libc::ENOLCK | libc::EBADF)) =>
            {
                let path = path.display();
                log::warn!("Cannot lock {path}, so see that no other server uses it: {error}");
                return Ok(folder);
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if patience.is_zero() => {
                bail!("another server has locked it")
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY),
        }
        patience = patience.saturating_sub(LOCK_RETRY);
    }
}
