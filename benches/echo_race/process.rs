//! A server in a process of its own, pinned to one CPU.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, io};

use clap::ValueEnum;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

use crate::servers::Server;

pub struct ServerProcess {
    child: Child,
    pub address: SocketAddr,
}

impl ServerProcess {
    pub fn start(server: Server, cpu: usize) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let name = server.to_possible_value().expect("no variant is skipped");
        let child = Command::new(env::current_exe()?)
            .args(["--serve", name.get_name()])
            .stdin(OwnedFd::from(listener))
            .spawn()?;
        let process = Self { child, address };
        pin(process.pid(), cpu)?;
        Ok(process)
    }

    /// User and system time so far, of all its threads.
    pub fn cpu_time(&self) -> io::Result<Duration> {
        Ok(clock_getcpuclockid(self.pid())?.now()?.into())
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The child's side of [`ServerProcess::start`].
pub fn inherited_listener() -> io::Result<TcpListener> {
    // A race that is killed must leave no server behind.
    set_pdeathsig(Signal::SIGKILL)?;
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// The first two CPUs that this process may use, so that `taskset` can choose them.
pub fn two_cpus() -> io::Result<(usize, usize)> {
    let allowed = sched_getaffinity(Pid::this())?;
    let mut cpus = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true));
    let pair = cpus.next().zip(cpus.next());
    pair.ok_or_else(|| io::Error::other("the race needs two CPUs"))
}

pub fn pin_self(cpu: usize) -> io::Result<()> {
    pin(Pid::this(), cpu)
}

fn pin(pid: Pid, cpu: usize) -> io::Result<()> {
    let mut only = CpuSet::new();
    only.set(cpu)?;
    Ok(sched_setaffinity(pid, &only)?)
}
