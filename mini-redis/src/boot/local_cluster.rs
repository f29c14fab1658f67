//! `--local-cluster`: three masters and three replicas on this machine, each a process of its own.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::{Child, Command};
use std::{env, fs};

use ae::{EventLoop, Signal, Signals};
use anyhow::{Context, ensure};
use nix::sys::signal::{self, kill};
use nix::unistd::Pid;

use crate::config::Config;
use crate::features::cluster;

const MASTERS: usize = 3;
const NODES: u16 = 6;

/// The ports count up from those of `config`, and each node has a folder in its `dir`. It returns when
/// all nodes have stopped, so that one can be killed to watch a failover.
pub fn run_local_cluster(args: &[OsString], config: Config) -> anyhow::Result<()> {
    let nodes = (0..NODES).map(|index| node_config(&config, index));
    let nodes = nodes
        .collect::<Option<Vec<_>>>()
        .context("there is no room for six ports")?;
    write_nodes_files(&nodes)?;

    let mut el = EventLoop::new()?;
    let watched = [
        Signal::INT,
        Signal::TERM,
        Signal::from_number(libc::SIGCHLD),
    ];
    Signals::watch(&mut el, &watched, |el, children: &mut Children, signal| {
        children.reap();
        if children.running.is_empty() || [Signal::INT, Signal::TERM].contains(&signal) {
            el.stop();
        }
    })?;
    let mut children = Children::default();
    for node in &nodes {
        let mut command = Command::new(env::current_exe()?);
        command.args(args).arg("--dir").arg(&node.dir);
        for (flag, port) in [
            ("--port", node.port),
            ("--tls-port", node.tls_port),
            ("--cluster-port", node.cluster_port),
        ] {
            command.args([flag, &port.to_string()]);
        }
        command.args([
            "--cluster-enabled",
            "yes",
            "--daemonize",
            "no",
            "--supervised",
            "no",
        ]);
        command.args(["--pidfile", "", "--unixsocket", ""]);
        children
            .running
            .push(command.spawn().context("cannot start a node")?);
    }
    el.run(&mut children)?;
    ensure!(
        !children.has_failed,
        "a node could not start or has failed, and has printed why"
    );
    Ok(())
}

fn node_config(config: &Config, index: u16) -> Option<Config> {
    let mut node = config.clone();
    for port in [&mut node.port, &mut node.tls_port, &mut node.cluster_port] {
        if *port != 0 {
            *port = port.checked_add(index)?;
        }
    }
    node.dir.push(format!("node-{}", client_port(&node)));
    Some(node)
}

fn client_port(node: &Config) -> u16 {
    if node.tls_cluster {
        node.tls_port
    } else {
        node.port
    }
}

/// Only the first time. After that the nodes start from their own files.
fn write_nodes_files(nodes: &[Config]) -> anyhow::Result<()> {
    let path = |node: &Config| node.dir.join(&node.cluster_config_file);
    let is_new = !nodes.iter().any(|node| path(node).exists());
    let mut bound = nodes[0].bind.iter().filter_map(|it| it.ip);
    let ip = bound
        .next()
        .filter(|ip| !ip.is_unspecified())
        .unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST));
    let addresses = nodes
        .iter()
        .map(|node| Ok((SocketAddr::new(ip, client_port(node)), node.bus_port()?)));
    let addresses = addresses.collect::<anyhow::Result<Vec<_>>>()?;
    let mut random = fastrand::Rng::with_seed(getrandom::u64()?);
    for (node, text) in nodes.iter().zip(cluster::plan_nodes_files(
        &addresses,
        MASTERS,
        nodes[0].tls_cluster,
        &mut random,
    )) {
        let written = fs::create_dir_all(&node.dir).and_then(|()| {
            if is_new {
                fs::write(path(node), text)
            } else {
                Ok(())
            }
        });
        written.with_context(|| format!("cannot write {}", path(node).display()))?;
    }
    Ok(())
}

#[derive(Default)]
struct Children {
    running: Vec<Child>,
    has_failed: bool,
}

impl Children {
    /// One that has exited with an error takes the rest with it.
    fn reap(&mut self) {
        self.running.retain_mut(|child| {
            let status = child.try_wait().ok().flatten();
            self.has_failed |= status
                .and_then(|it| it.code())
                .is_some_and(|code| code != 0);
            status.is_none()
        });
        if self.has_failed {
            self.stop();
        }
    }

    /// The masters go first, since each waits for its replica to have all of its writes.
    fn stop(&mut self) {
        for mut child in self.running.drain(..) {
            let _ = kill(Pid::from_raw(child.id() as i32), signal::SIGTERM);
            let _ = child.wait();
        }
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        self.stop();
    }
}
