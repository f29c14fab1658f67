//! Running the server under `shim.rs`, which makes its disk fail or wait.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::support::{Disk, MINI_REDIS, Server, wait_until};

static SHIM: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let scratch = TempDir::new_in(folder).unwrap();
    let status = Command::new("rustc")
        .args(["--edition=2024", "--crate-type=cdylib", "--out-dir"])
        .arg(scratch.path())
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/server/persistence/shim.rs"
        ))
        .status();
    assert!(status.unwrap().success());
    // Another run may have the old one loaded.
    fs::rename(scratch.path().join("libshim.so"), folder.join("libshim.so")).unwrap();
    folder.join("libshim.so")
});

pub struct Faults {
    folder: TempDir,
    environment: [String; 2],
}

impl Faults {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let environment = [
            format!("LD_PRELOAD={}", SHIM.display()),
            format!("FAULTS={}", folder.path().display()),
        ];
        Self {
            folder,
            environment,
        }
    }

    pub fn command(&self) -> [&str; 4] {
        [
            "env",
            &self.environment[0],
            &self.environment[1],
            MINI_REDIS,
        ]
    }

    pub fn start(&self, disk: &Disk, flags: &str) -> Server {
        let server = disk.launch(&self.command(), flags);
        self.forget_trace();
        server
    }

    /// For the files whose paths contain `part`.
    pub fn turn_on(&self, fault: &str, part: &str) {
        symlink(part, self.folder.path().join(fault)).unwrap();
    }

    pub fn turn_off(&self, fault: &str) {
        fs::remove_file(self.folder.path().join(fault)).unwrap();
    }

    pub fn trace(&self) -> String {
        fs::read_to_string(self.folder.path().join("trace")).unwrap()
    }

    pub fn forget_trace(&self) {
        fs::write(self.folder.path().join("trace"), "").unwrap();
    }

    #[track_caller]
    pub fn wait_for(&self, event: &str) {
        wait_until(event, || self.trace().contains(event));
    }
}
