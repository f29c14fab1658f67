//! Keeping the listening sockets in line with the settings.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::unix::fs::{PermissionsExt, chown};

use ae::net::{Address, Listener, Listening};
use anyhow::{Context, ensure};
use nix::unistd::Group;

use crate::config::Config;
use crate::features::cluster;
use crate::pipeline::accept;
use crate::server::{Endpoint, Loop, Server, Service};
use crate::throttle::warn_sparingly;

/// Closes the listeners that are no longer wanted, and opens those that are missing.
pub fn open(el: &mut Loop, server: &mut Server) -> anyhow::Result<()> {
    let wanted = endpoints(&server.config)?;
    // First, because `*` cannot share a port with a single address.
    server.listeners.retain(|(endpoint, listening)| {
        let is_wanted = wanted.iter().any(|(wanted, _)| wanted == endpoint);
        if !is_wanted {
            listening.close(el);
        }
        is_wanted
    });
    for (endpoint, is_optional) in wanted {
        if server.listeners.iter().any(|(open, _)| *open == endpoint) {
            continue;
        }
        match listen(el, &server.config, &endpoint) {
            Err(error) if is_optional && is_missing_address(&error) => {}
            result => {
                let listening =
                    result.with_context(|| format!("cannot listen on {}", endpoint.address))?;
                server.listeners.push((endpoint, listening));
            }
        }
    }
    ensure!(
        !server.listeners.is_empty(),
        "nothing to listen on: give a port and an address, or a unixsocket"
    );
    Ok(())
}

/// For the log.
pub fn describe(server: &Server) -> String {
    let describe = |(endpoint, _): &(Endpoint, _)| {
        let note = match endpoint.service {
            Service::Plain => "",
            Service::Tls => " (TLS)",
            Service::Bus => " (cluster bus)",
        };
        format!("{}{note}", endpoint.address)
    };
    server
        .listeners
        .iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Each with whether the server can do without it.
fn endpoints(config: &Config) -> anyhow::Result<Vec<(Endpoint, bool)>> {
    let mut endpoints = Vec::new();
    let bus_port = if config.cluster_enabled {
        config.bus_port()?
    } else {
        0
    };
    for (port, service) in [
        (config.port, Service::Plain),
        (config.tls_port, Service::Tls),
        (bus_port, Service::Bus),
    ] {
        for bind in config.bind.iter().filter(|_| port != 0) {
            if let Some(ip) = bind.ip {
                let address = SocketAddr::new(ip, port).into();
                endpoints.push((Endpoint { address, service }, bind.is_optional));
            }
        }
    }
    if let Some(path) = &config.unixsocket {
        let (address, service) = (Address::Unix(path.clone()), Service::Plain);
        endpoints.push((Endpoint { address, service }, false));
    }
    Ok(endpoints)
}

fn listen(el: &mut Loop, config: &Config, endpoint: &Endpoint) -> io::Result<Listening> {
    let listener = match &endpoint.address {
        Address::Tcp(address) => Listener::tcp(*address)?,
        Address::Unix(path) => {
            let group = find_group(&config.unixsocketgroup)?;
            let listener = Listener::unix(path)?;
            if group.is_some() {
                chown(path, None, group)?;
            }
            if config.unixsocketperm != 0 {
                fs::set_permissions(path, Permissions::from_mode(config.unixsocketperm))?;
            }
            listener
        }
        _ => return Err(ErrorKind::Unsupported.into()),
    };
    listener.set_backlog(config.tcp_backlog)?;
    let service = endpoint.service;
    listener.accept_on(el, move |el, server: &mut Server, mut stream| {
        if service == Service::Tls {
            let settings = server
                .tls
                .as_ref()
                .expect("they are loaded before the port opens");
            stream = stream.and_then(|stream| stream.accept_tls(settings));
        }
        let accept = if service == Service::Bus {
            cluster::accept
        } else {
            accept::accept
        };
        if let Err(error) = stream.and_then(|stream| accept(el, server, stream)) {
            warn_sparingly!("Cannot accept a client: {error}");
        }
    })
}

fn find_group(name: &str) -> io::Result<Option<u32>> {
    if name.is_empty() {
        return Ok(None);
    }
    let missing = || io::Error::other(format!("unixsocketgroup: there is no group {name:?}"));
    Ok(Some(
        Group::from_name(name)?.ok_or_else(missing)?.gid.as_raw(),
    ))
}

fn is_missing_address(error: &io::Error) -> bool {
    error.kind() == ErrorKind::AddrNotAvailable || error.raw_os_error() == Some(libc::EAFNOSUPPORT)
}
