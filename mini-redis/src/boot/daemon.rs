//! Being a service: going to the background, telling whoever started the server that it is ready,
//! and leaving no files behind.

use std::fs::{self, File};
use std::io::{self, PipeWriter, Read, Write};
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::PathBuf;
use std::{env, process};

use nix::sys::signal::{self, Signal};
use nix::unistd::{self, ForkResult};

use crate::config::{Config, Supervisor};

pub struct Daemon {
    /// The process in the foreground waits at the other end.
    starter: Option<PipeWriter>,
    supervisor: Supervisor,
    /// Removed when the server stops.
    files: Vec<PathBuf>,
}

impl Daemon {
    /// Call it before any thread starts, and before the loop opens: a fork keeps neither.
    pub fn start(config: &Config) -> io::Result<Self> {
        let supervisor = config.supervised.in_effect();
        match (config.supervised, supervisor) {
            (Supervisor::Systemd, Supervisor::None) => {
                log::warn!("supervised is systemd, but NOTIFY_SOCKET is not set");
            }
            (Supervisor::Upstart, Supervisor::None) => {
                log::warn!("supervised is upstart, but UPSTART_JOB is not set");
            }
            _ => {}
        }
        let starter = (config.daemonize && supervisor == Supervisor::None)
            .then(fork)
            .transpose()?;
        Ok(Self {
            starter,
            supervisor,
            files: Vec::new(),
        })
    }

    /// Until now, errors reach the terminal, and another server's pidfile is left alone.
    pub fn ready(&mut self, config: &Config) -> io::Result<()> {
        self.files
            .extend(config.unixsocket.iter().map(|path| config.dir.join(path)));
        if let Some(path) = &config.pidfile {
            match fs::write(path, format!("{}\n", process::id())) {
                Ok(()) => self.files.push(config.dir.join(path)),
                Err(error) => log::warn!("Cannot write the pidfile {}: {error}", path.display()),
            }
        }
        if let Some(mut starter) = self.starter.take() {
            let null = File::options().read(true).write(true).open("/dev/null")?;
            unistd::dup2_stdin(&null)?;
            unistd::dup2_stdout(&null)?;
            unistd::dup2_stderr(&null)?;
            starter.write_all(b"+")?;
        }
        if self.supervisor == Supervisor::Upstart {
            // Upstart takes a stop as the sign of readiness, and lets the process go on.
            signal::raise(Signal::SIGSTOP)?;
        }
        self.notify("READY=1\n");
        Ok(())
    }

    fn notify(&self, state: &str) {
        if self.supervisor == Supervisor::Systemd
            && let Err(error) = notify_systemd(state)
        {
            log::warn!("Cannot notify systemd: {error}");
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.notify("STOPPING=1\n");
        for path in &self.files {
            if let Err(error) = fs::remove_file(path) {
                log::warn!("Cannot remove {}: {error}", path.display());
            }
        }
    }
}

fn notify_systemd(state: &str) -> io::Result<()> {
    let name = env::var_os("NOTIFY_SOCKET").unwrap_or_default();
    let address = match name.as_bytes() {
        #[cfg(target_os = "linux")]
        [b'@', name @ ..] => SocketAddr::from_abstract_name(name)?,
        _ => SocketAddr::from_pathname(&name)?,
    };
    UnixDatagram::unbound()?.send_to_addr(state.as_bytes(), &address)?;
    Ok(())
}

/// Returns in the child. The parent exits once the child is ready, or has printed why it is not.
#[allow(unsafe_code)]
fn fork() -> io::Result<PipeWriter> {
    let (mut news, starter) = io::pipe()?;
    // SAFETY: the process has one thread, so the child inherits no lock that is held.
    if let ForkResult::Parent { child } = unsafe { unistd::fork() }? {
        drop(starter);
        if news.read_exact(&mut [0]).is_ok() {
            process::exit(0);
        }
        nix::sys::wait::waitpid(child, None)?;
        process::exit(1);
    }
    unistd::setsid()?;
    Ok(starter)
}
