//! I/O threads, which take reading, parsing, TLS and writing off the main thread.
//!
//! The main thread accepts a client and gives it to a `worker` for good. From then on they take
//! turns. The worker `parse`s what has arrived and reports it. The main thread runs it from its
//! `inbox`, and once the AOF is written it sends the replies, with an order to continue. A client
//! has one turn under way at most, which keeps its replies in order and its backlog in the kernel.
//!
//! Each side sends one message an iteration for all clients, and sleeps when it has nothing to do.

mod delegated;
mod door;
mod inbox;
mod orders;
mod parse;
mod reports;
mod worker;

use std::sync::{Arc, mpsc};
use std::{io, mem, thread};

use ae::Sender;

use self::delegated::IoThread;
use self::reports::{Reports, Traffic};
use crate::client;
use crate::config::Shutdown;
use crate::features::shutdown;
use crate::server::{Loop, Server};

pub use delegated::Delegated;
pub use door::wait_for_room;
pub use inbox::catch_up;
pub use orders::Order;

/// `io-threads` counts the main thread too.
pub fn start(el: &mut Loop, server: &mut Server) -> io::Result<()> {
    if server.config.io_threads == 1 {
        return Ok(());
    }
    let (reports, receiver) = ae::channel(el, inbox::receive)?;
    for number in 1..server.config.io_threads {
        let thread = spawn(number, server, reports.clone())?;
        server.connections.delegated.threads.push(thread);
    }
    server.connections.delegated.channel = Some((reports, receiver));
    Ok(())
}

fn spawn(number: usize, server: &Server, reports: Sender<Reports>) -> io::Result<IoThread> {
    let traffic = Arc::<Traffic>::default();
    let setup = worker::Setup {
        backend: server.config.backend,
        batching: server.connections.main.is_batching(),
        settings: Arc::clone(&server.connections.delegated.settings),
        traffic: Arc::clone(&traffic),
        reports,
    };
    // A loop stays on the thread that made it, so that thread has to pass its channel back.
    let (hand_back, handed_back) = mpsc::channel();
    let handle = thread::Builder::new()
        .name(format!("io-{number}"))
        .spawn(move || worker::run(setup, |sender| _ = hand_back.send(sender)))?;
    match handed_back.recv() {
        Ok(sender) => Ok(IoThread::new(sender, handle, traffic)),
        Err(_) => Err((handle.join().ok().and_then(Result::err))
            .unwrap_or_else(|| io::Error::other("it panicked"))),
    }
}

/// Sends the threads their orders. It is a flush, so the AOF has to be written first.
#[inline]
pub fn flush(server: &mut Server) {
    let delegated = &mut server.connections.delegated;
    if delegated.threads.is_empty() {
        return;
    }
    if !delegated.send_orders() {
        // Its clients would never be answered. `stop` tells why.
        let how = Shutdown {
            is_forced: true,
            ..server.config.shutdown_on_sigterm
        };
        shutdown::finish_later(server, how);
    }
    for (client, reason) in mem::take(&mut server.connections.delegated.ended) {
        if server.connections.delegated.remove(client) {
            client::disconnected(server, client, &reason);
        }
    }
}

/// Returns when the threads have written what their sockets take, as the main thread's last flush does.
pub fn stop(server: &mut Server) -> io::Result<()> {
    let threads = mem::take(&mut server.connections.delegated.threads);
    let outcomes = Vec::from_iter(threads.into_iter().map(IoThread::stop));
    outcomes.into_iter().collect()
}

/// Whether another flush is due, because something has been queued since the last.
pub fn awaits_flush(server: &Server) -> bool {
    server.connections.delegated.awaits_flush()
}
