//! What `net` and `Pool` call in place of the system, on a simulated host.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::sync::MutexGuard;
use std::time::Duration;

use super::tcp::{EndId, Owner, State, os_error};
use super::world::{HostIndex, Machine, OpenSocket, Role, SharedWorld, World};
use crate::Interest;
use crate::fd_map::FIRST_SIMULATED_FD;

/// Linux's range of ephemeral ports.
const FIRST_PORT: u16 = 32_768;
const LAST_PORT: u16 = 60_999;

thread_local! {
    #[allow(clippy::missing_const_for_thread_local, reason = "it is, but on illumos clippy misses that")]
    static CURRENT: RefCell<Option<Kernel>> = const { RefCell::new(None) };
}

/// A simulated host's system calls, for one life of its process.
#[derive(Clone)]
pub(crate) struct Kernel {
    pub(super) world: SharedWorld,
    pub(super) host: HostIndex,
    life: u32,
}

impl Kernel {
    pub(super) fn new(world: SharedWorld, host: HostIndex) -> Self {
        let life = world.lock().machines[host].life;
        Self { world, host, life }
    }

    /// That of the host whose code is running, if this thread is in a simulation.
    pub fn current() -> Option<Self> {
        // A thread that is ending has dropped its locals, and is in no simulation.
        CURRENT.try_with(|it| it.borrow().clone()).ok().flatten()
    }

    /// Makes this the current one while `work` runs.
    pub(super) fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        let outer = CURRENT.replace(Some(self.clone()));
        let _restore = scopeguard::guard(outer, |outer| CURRENT.set(outer));
        work()
    }

    /// Fails once the process has ended.
    pub(super) fn lock(&self) -> io::Result<MutexGuard<'_, World>> {
        let world = self.world.lock();
        if world.machines[self.host].life != self.life {
            return os_error(libc::EBADF);
        }
        Ok(world)
    }

    /// How long a blocking job takes.
    pub fn job_time(&self) -> Duration {
        self.world.lock().draw_latency()
    }

    /// The ports are zero.
    pub fn look_up(&self, name: &str) -> io::Result<Vec<SocketAddr>> {
        match self.lock()?.names.get(&name.to_ascii_lowercase()) {
            Some(found) => Ok(found.iter().map(|&ip| SocketAddr::new(ip, 0)).collect()),
            None => Err(io::Error::other("the simulation has no such name")),
        }
    }

    pub fn listen(&self, mut address: SocketAddr) -> io::Result<Socket> {
        let mut world = self.lock()?;
        let machine = &mut world.machines[self.host];
        let ip = address.ip();
        if !(ip.is_unspecified() || ip.is_loopback() || ip == machine.ip) {
            return os_error(libc::EADDRNOTAVAIL);
        }
        if address.port() == 0 {
            address.set_port(machine.free_port(None)?);
        }
        let overlaps = |other: &SocketAddr| {
            (other.port(), other.is_ipv4()) == (address.port(), address.is_ipv4())
                && (other.ip() == ip || other.ip().is_unspecified() || ip.is_unspecified())
        };
        if machine.listeners.keys().any(overlaps) {
            return os_error(libc::EADDRINUSE);
        }
        let socket = self.open(&mut world, Role::Listener(address, VecDeque::new()));
        world.machines[self.host]
            .listeners
            .insert(address, socket.index);
        Ok(socket)
    }

    pub fn connect(&self, mut to: SocketAddr) -> io::Result<Socket> {
        let mut world = self.lock()?;
        if to.ip().is_unspecified() {
            to.set_ip(match to {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        let (server, from) = if to.ip().is_loopback() {
            (Some(self.host), to.ip())
        } else {
            (world.host_at(to.ip()), world.machines[self.host].ip)
        };
        let Some(server) = server else {
            return os_error(libc::EHOSTUNREACH);
        };
        let from = SocketAddr::new(from, world.machines[self.host].free_port(Some(to))?);
        let end = world.connect([(self.host, from), (server, to)]);
        Ok(self.open(&mut world, Role::Stream(end)))
    }

    fn open(&self, world: &mut World, role: Role) -> Socket {
        let index = world.machines[self.host].sockets.vacant_key();
        if let Role::Stream(end) = role {
            world[end].owner = Owner::Socket(index);
        }
        let watched = Interest::empty();
        let sockets = &mut world.machines[self.host].sockets;
        sockets.insert(OpenSocket { role, watched });
        let kernel = self.clone();
        Socket { kernel, index }
    }
}

/// A listener or a stream in memory. Dropping it closes it.
pub(crate) struct Socket {
    kernel: Kernel,
    index: usize,
}

impl Socket {
    pub fn accept(&self) -> io::Result<Self> {
        let mut world = self.kernel.lock()?;
        let Role::Listener(_, waiting) = self.role(&mut world) else {
            return os_error(libc::EINVAL);
        };
        let end = waiting.pop_front().ok_or(ErrorKind::WouldBlock)?;
        Ok(self.kernel.open(&mut world, Role::Stream(end)))
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        let mut world = self.kernel.lock()?;
        Ok(match *self.role(&mut world) {
            Role::Listener(address, _) => address,
            Role::Stream(end) => world[end].address,
        })
    }

    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.on_stream(|world, end| match world[end].state {
            State::Established => Ok(world[end.peer()].address),
            _ => os_error(libc::ENOTCONN),
        })
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.on_stream(|world, end| world.read(end, buffer))
    }

    /// How much could be read. Zero is the end of the stream.
    pub fn peek(&self) -> io::Result<usize> {
        self.on_stream(|world, end| match world[end].received.len() {
            0 if !world[end].has_received_fin => Err(ErrorKind::WouldBlock.into()),
            count => Ok(count),
        })
    }

    pub fn write(&self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.on_stream(|world, end| world.write(end, slices))
    }

    pub fn shut_down(&self) -> io::Result<()> {
        self.on_stream(World::shut_down)
    }

    pub fn reset_on_close(&self) -> io::Result<()> {
        self.on_stream(|world, end| {
            world[end].resets_on_close = true;
            Ok(())
        })
    }

    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.on_stream(|world, end| Ok(world[end].error.take().map(io::Error::from_raw_os_error)))
    }

    fn on_stream<R>(&self, call: impl FnOnce(&mut World, EndId) -> io::Result<R>) -> io::Result<R> {
        let mut world = self.kernel.lock()?;
        match *self.role(&mut world) {
            Role::Stream(end) => call(&mut world, end),
            Role::Listener(..) => os_error(libc::ENOTCONN),
        }
    }

    fn role<'a>(&self, world: &'a mut World) -> &'a mut Role {
        &mut world.machines[self.kernel.host].sockets[self.index].role
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Ok(mut world) = self.kernel.lock() {
            world.close_socket(self.kernel.host, self.index);
        }
    }
}

impl AsFd for Socket {
    #[allow(unsafe_code)]
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the number is below -1, so it never names a file: a system call refuses it, or passes it over.
        unsafe { BorrowedFd::borrow_raw(fd_of(self.index)) }
    }
}

pub(super) fn fd_of(socket: usize) -> RawFd {
    let offset = u32::try_from(socket).unwrap_or(u32::MAX);
    FIRST_SIMULATED_FD.saturating_sub_unsigned(offset)
}

impl World {
    fn close_socket(&mut self, host: HostIndex, socket: usize) {
        match self.machines[host].sockets.remove(socket).role {
            Role::Stream(end) => {
                let ports = (self[end].address.port(), self[end.peer()].address);
                self.machines[host].outbound.remove(&ports);
                self.close(end);
            }
            Role::Listener(address, waiting) => {
                self.machines[host].listeners.remove(&address);
                for end in waiting {
                    self.close(end);
                }
            }
        }
    }

    /// Has a host forget the connections that a partition cuts, ahead of the end of its process.
    pub(super) fn lose_power(&mut self, host: HostIndex) {
        let sockets = self.machines[host].sockets.iter();
        let ends = sockets.filter_map(|(_, socket)| match socket.role {
            Role::Stream(end) => Some(end),
            Role::Listener(..) => None,
        });
        for end in Vec::from_iter(ends) {
            self.forget_if_cut_off(end);
        }
    }

    /// What a kernel does when a process ends.
    pub(super) fn end_process(&mut self, host: HostIndex) {
        let open = self.machines[host].sockets.iter().map(|(socket, _)| socket);
        for socket in Vec::from_iter(open) {
            self.close_socket(host, socket);
        }
        self.machines[host].life += 1;
        self.machines[host].stirred.clear();
        self.with_real_fds.remove(&host);
        self.cancel_turn(host);
    }

    /// Hosts are numbered from 10.0.0.1.
    pub(super) fn ip_of(host: HostIndex) -> IpAddr {
        Ipv4Addr::from_bits(0x0a00_0001 + host as u32).into()
    }

    fn host_at(&self, ip: IpAddr) -> Option<HostIndex> {
        let IpAddr::V4(ip) = ip else {
            return None;
        };
        let host = ip.to_bits().checked_sub(0x0a00_0001)? as usize;
        (host < self.machines.len()).then_some(host)
    }
}

impl Machine {
    pub(super) fn listener_for(&self, address: SocketAddr) -> Option<usize> {
        let any: IpAddr = match address {
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let listener_on = |ip| self.listeners.get(&SocketAddr::new(ip, address.port()));
        listener_on(address.ip()).or(listener_on(any)).copied()
    }

    /// As on Linux, connections share a port only if they go to different places.
    fn free_port(&mut self, to: Option<SocketAddr>) -> io::Result<u16> {
        let next = self.last_port.max(FIRST_PORT - 1) + 1;
        let mut ports = (next..=LAST_PORT).chain(FIRST_PORT..next);
        let free = ports.find(|&port| {
            self.listeners.keys().all(|it| it.port() != port)
                && to.is_none_or(|to| !self.outbound.contains(&(port, to)))
        });
        self.last_port = free.ok_or(ErrorKind::AddrNotAvailable)?;
        self.outbound.extend(to.map(|to| (self.last_port, to)));
        Ok(self.last_port)
    }
}
