//! Where the log goes.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use env_logger::Target;
use log::{Level, Log, Metadata, Record};
use nix::syslog::{self, LogFlags, Severity};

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
    let lines = env_logger::Builder::new()
        .filter_level(log::LevelFilter::Trace)
        .format_timestamp_millis()
        .format_target(false)
        .target(target)
        .build();
    let has_syslog = config.syslog_enabled;
    if has_syslog {
        // The C library keeps the pointer.
        let ident: &'static CStr = Box::leak(CString::new(&*config.syslog_ident)?.into());
        // Only Linux's version of the function asks for that in its type.
        #[cfg(not(target_os = "linux"))]
        let ident = ident.to_str()?;
        let flags = LogFlags::LOG_PID | LogFlags::LOG_NDELAY;
        syslog::openlog(Some(ident), flags, config.syslog_facility)?;
    }
    log::set_boxed_logger(Box::new(Logger { lines, has_syslog }))?;
    log::set_max_level(config.loglevel);
    Ok(())
}

struct Logger {
    lines: env_logger::Logger,
    has_syslog: bool,
}

impl Log for Logger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        self.lines.log(record);
        if self.has_syslog {
            let severity = match record.level() {
                Level::Error => Severity::LOG_ERR,
                Level::Warn => Severity::LOG_WARNING,
                Level::Info => Severity::LOG_NOTICE,
                Level::Debug => Severity::LOG_INFO,
                Level::Trace => Severity::LOG_DEBUG,
            };
            let _ = syslog::syslog(severity, &record.args().to_string().replace('\0', " "));
        }
    }

    fn flush(&self) {}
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
