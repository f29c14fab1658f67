//! From a configuration to a running loop, and back out.

use ae::{EventLoop, Signal, Signals};
use anyhow::{Context, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::daemon::Daemon;
use super::{listen, logging, tls};
use crate::commands::table;
use crate::config::Config;
use crate::features::{
    acl, cluster, diagnostics, io_threads, memory, modules, persistence, shutdown,
};
use crate::hooks::{self, Loading};
use crate::pipeline::{cron, sleep};
use crate::server::{Loop, Server};

/// Descriptors for everything but clients: listeners, files and the loop itself.
const RESERVED_FDS: usize = 32;
const FDS_PER_IO_THREAD: usize = 8;
/// For its listeners, and the links of nodes that are not known yet.
const FDS_FOR_BUS: usize = 144;

/// Serves until a signal says to stop.
pub fn run(config: Config) -> anyhow::Result<()> {
    std::env::set_current_dir(&config.dir)
        .with_context(|| format!("cannot enter {}", config.dir.display()))?;
    logging::start(&config)?;
    let has_logfile = config.logfile.is_some();
    serve(config).inspect_err(|error| {
        // It goes to standard error as well, where nobody may be looking.
        if has_logfile {
            log::error!("{error:#}");
        }
    })
}

fn serve(mut config: Config) -> anyhow::Result<()> {
    if !config.source.ignored.is_empty() {
        let names = Vec::from_iter(config.source.ignored.keys().copied());
        log::info!("These directives have no effect here: {}", names.join(", "));
    }
    #[cfg(target_os = "linux")]
    adapt_to_linux(&mut config)?;
    table::rename(&config.renames, acl::is_redis_command).context("rename-command")?;
    let mut daemon = Daemon::start(&config).context("cannot go to the background")?;

    let backend = config
        .backend
        .open()
        .context("cannot start the event loop")?;
    let (wanted, fitting) = (config.maxclients, fit_clients(&config, backend.fd_limit())?);
    if fitting < wanted {
        log::warn!(
            "maxclients is lowered from {wanted} to {fitting}, to fit the limit on open files"
        );
        config.maxclients = fitting;
    }
    let set_size = set_size(&config, backend.fd_limit());
    let mut el = EventLoop::with_backend(backend);
    el.resize_set(set_size)?;
    let mut server = Server::new(config)?;
    memory::keep_oom_score(&mut server);

    if let Err(error) = server
        .connections
        .main
        .set_batching(server.config.io_batching)
    {
        log::info!("Reads and writes are not batched: {error}");
    }
    watch_signals(&mut el).context("cannot watch for signals")?;
    modules::load_configured(&mut el, &mut server)?;
    acl::load_users(&mut server)?;
    cluster::start(&mut el, &mut server)?;
    tls::load(&mut el, &mut server)?;
    io_threads::start(&mut el, &mut server).context("cannot start the I/O threads")?;
    listen::open(&mut el, &mut server)?;
    el.set_before_sleep(sleep::before);
    // Added and not set, since the modules' lock must be taken back before it runs.
    el.add_after_sleep(sleep::after);
    el.set_observer(diagnostics::observe_phase);
    cron::start(&mut el);

    server.memory.note_start();
    let source = if server.config.appendonly {
        Loading::Aof
    } else {
        Loading::Snapshot
    };
    hooks::loading(&mut server, source);
    persistence::load(&mut el, &mut server)?;
    hooks::loading(&mut server, Loading::Ended);
    if server.persistence.is_stopping() {
        return shut_down(&mut el, server);
    }
    cluster::check_loaded_keys(&mut server);
    daemon.ready(&server.config)?;
    log::info!(
        "Ready to accept connections on {} (mini-redis {}, {} backend)",
        listen::describe(&server),
        env!("CARGO_PKG_VERSION"),
        el.backend_name(),
    );
    let result = el.run(&mut server).context("the event loop failed");
    // A poll that fails leaves the server with the modules' threads.
    modules::recall_server();
    result.and(shut_down(&mut el, server))
}

#[cfg(target_os = "linux")]
fn adapt_to_linux(config: &mut Config) -> anyhow::Result<()> {
    const KILLED: &str = "a seccomp filter kills the process that uses io_uring";
    if config.disable_thp
        && let Err(error) = nix::sys::prctl::set_thp_disable(true)
    {
        log::warn!("Transparent huge pages cannot be turned off: {error}");
    }
    let polls_with_it = config.backend == ae::BackendKind::IoUring;
    if (config.io_batching || polls_with_it) && super::seccomp::kills_for_io_uring()? {
        ensure!(!polls_with_it, "{KILLED}; choose another backend");
        log::info!("Reads and writes are not batched: {KILLED}");
        config.io_batching = false;
    }
    Ok(())
}

/// Makes room for a new `maxclients`. The loop's set never shrinks: clients may be above the mark.
pub fn make_room_for_clients(el: &mut Loop, server: &mut Server) -> anyhow::Result<()> {
    let wanted = server.config.maxclients;
    let backend_limit = server.config.backend.open()?.fd_limit();
    let fitting = fit_clients(&server.config, backend_limit)?;
    ensure!(
        fitting == wanted,
        "The operating system is not able to handle the specified number of clients, try with {fitting}"
    );
    Ok(el.resize_set(set_size(&server.config, backend_limit).max(el.set_size()))?)
}

/// It has room for the clients that are accepted only to be refused.
fn set_size(config: &Config, backend_limit: usize) -> usize {
    (config.maxclients + reserved_fds(config) + 3 * RESERVED_FDS).min(backend_limit)
}

fn reserved_fds(config: &Config) -> usize {
    let for_bus = if config.cluster_enabled {
        FDS_FOR_BUS
    } else {
        0
    };
    RESERVED_FDS + (config.io_threads - 1) * FDS_PER_IO_THREAD + for_bus
}

/// Raises the limit on open files as far as `maxclients` needs, and returns how many fit.
fn fit_clients(config: &Config, backend_limit: usize) -> anyhow::Result<usize> {
    let needed = (config.maxclients + reserved_fds(config)) as libc::rlim_t;
    let (mut soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    // macOS has a further limit that it does not tell, so this steps down until one is accepted.
    let step = (needed.min(hard) as usize / 1000).max(16);
    let mut tries = (soft.saturating_add(1)..=needed.min(hard))
        .rev()
        .step_by(step);
    soft = tries
        .find(|&limit| setrlimit(Resource::RLIMIT_NOFILE, limit, hard).is_ok())
        .unwrap_or(soft);
    let descriptors = backend_limit.min(soft.min(needed) as usize);
    let fitting = descriptors.saturating_sub(reserved_fds(config));
    ensure!(
        fitting > 0,
        "a limit of {descriptors} open files leaves none for clients"
    );
    Ok(fitting)
}

/// SIGPIPE needs nothing: every Rust program starts with it ignored. SIGXFSZ is watched so that a
/// write past the limit on file sizes fails, as on a full disk, and does not end the process.
fn watch_signals(el: &mut Loop) -> std::io::Result<Signals> {
    let watched = [
        Signal::INT,
        Signal::TERM,
        Signal::HUP,
        Signal::from_number(libc::SIGXFSZ),
    ];
    Signals::watch(el, &watched, |_, server, signal| {
        let how = match signal {
            Signal::INT => server.config.shutdown_on_sigint,
            Signal::TERM => server.config.shutdown_on_sigterm,
            _ => return,
        };
        log::warn!("Received {signal}, shutting down");
        shutdown::on_signal(server, how);
    })
}

fn shut_down(el: &mut Loop, mut server: Server) -> anyhow::Result<()> {
    modules::stop(el, &mut server);
    sleep::before(el, &mut server);
    persistence::cancel_job(&mut server);
    cluster::stop(&mut server);
    let threads = io_threads::stop(&mut server);
    // The system frees millions of keys faster than their destructors would.
    std::mem::forget(server);
    log::info!("Stopped");
    threads.context("an I/O thread failed")
}
