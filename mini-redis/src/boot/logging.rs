//! Where the log goes.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use env_logger::Target;

use crate::config::Config;

pub fn start(config: &Config) -> anyhow::Result<()> {
    let target = match &config.logfile {
        None => Target::Stdout,
        Some(path) => {
            let path = config.dir.join(path);
            let file = open(&path)
                .with_context(|| format!("cannot open the logfile {}", path.display()))?;
            Target::Pipe(Box::new(LogFile { path, file }))
        }
    };
    env_logger::Builder::new()
        .filter_level(log::LevelFilter::Trace)
        .format_timestamp_millis()
        .format_target(false)
        .target(target)
        .try_init()?;
    log::set_max_level(config.loglevel);
    Ok(())
}

/// Opened again for each line, so that logrotate need not tell the server.
struct LogFile {
    path: PathBuf,
    /// The last one opened, which still works when descriptors have run out.
    file: File,
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if let Ok(file) = open(&self.path) {
            self.file = file;
        }
        self.file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}
