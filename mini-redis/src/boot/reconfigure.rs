//! Switching a running server to other settings: to all of them, or to none.

use std::mem;

use super::{listen, startup, tls};
use crate::commands::Rejection;
use crate::config::Config;
use crate::features::{memory, persistence};
use crate::hooks;
use crate::server::{Loop, Server};

/// Brings one part of the server into line with `server.config`. Run again with the old settings,
/// it undoes that.
type Step = fn(&mut Loop, &mut Server) -> anyhow::Result<()>;

/// Each runs when one of its directives is set. One that cannot be undone belongs at the end.
#[rustfmt::skip]
const STEPS: &[(&[&str], Step)] = &[
    (&["maxclients"], startup::make_room_for_clients),
    (&["dir"], enter_dir),
    (&["tls-port", "tls-cert-file", "tls-key-file", "tls-ca-cert-file", "tls-ca-cert-dir", "tls-auth-clients", "tls-replication", "tls-cluster", "tls-client-cert-file", "tls-client-key-file", "tls-protocols", "tls-ciphers", "tls-ciphersuites"], tls::load),
    (&["port", "tls-port", "tls-cluster", "bind"], listen::open),
    (&["oom-score-adj", "oom-score-adj-values"], |_, server| memory::adjust_oom_score(server)),
    // A sync that was due under the old policy. A failure is logged, and refuses writes.
    (&["appendfsync"], |_, server| Ok(_ = persistence::sync_aof(server))),
    (&["appendonly"], |_, server| persistence::switch_aof(server)),
];

pub fn switch(
    el: &mut Loop,
    server: &mut Server,
    config: Config,
    named: &[&'static str],
) -> Result<(), Rejection> {
    // The writes so far were made under the old `appendfsync`.
    hooks::propagate(server);
    let previous = mem::replace(&mut server.config, config);
    let mut begun = Vec::new();
    for (directives, step) in STEPS {
        let Some(&directive) = named.iter().find(|name| directives.contains(name)) else {
            continue;
        };
        begun.push(step);
        if let Err(error) = step(el, server) {
            server.config = previous;
            let reason = format!("{error:#}");
            for error in begun.iter().filter_map(|step| step(el, server).err()) {
                // A bad certificate fails again, and the old one was never given up.
                if format!("{error:#}") != reason {
                    log::warn!("Cannot go back to the previous settings: {error:#}");
                }
            }
            return Err(Rejection { directive, reason });
        }
    }
    server.apply_config();
    Ok(())
}

fn enter_dir(_: &mut Loop, server: &mut Server) -> anyhow::Result<()> {
    let (config, state) = (&server.config, &server.persistence);
    // The AOF would stay behind, and a start in the new folder would not find it.
    let holds_aof = config.appendonly && (state.is_appending() || state.is_loading());
    anyhow::ensure!(
        !holds_aof || config.dir.canonicalize()? == std::env::current_dir()?,
        "the append-only file cannot move; turn appendonly off first, and on again afterwards"
    );
    Ok(std::env::set_current_dir(&config.dir)?)
}
