//! Batched I/O. Every other test of connections also runs once with it on.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::{env, mem, thread};

use ae::BackendKind;
use ae::net::ConnectionId;
use libc::{SYS_io_uring_enter, SYS_io_uring_setup, SYS_recvfrom, SYS_sendto};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use socket2::SockRef;

use crate::support::*;

/// Makes `call` fail for the rest of this thread's life: always, or on the given descriptors.
fn forbid(call: i64, fds: impl IntoIterator<Item = i32>, errno: i32) {
    let on = |fd| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, fd as u64);
    let rule = |fd| SeccompRule::new(vec![on(fd).unwrap()]).unwrap();
    let filter = SeccompFilter::new(
        [(call, fds.into_iter().map(rule).collect())].into(),
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        env::consts::ARCH.try_into().unwrap(),
    );
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

fn on_its_own_thread(test: impl FnOnce() + Send) {
    thread::scope(|scope| _ = scope.spawn(test));
}

fn reading_ahead(transport: Transport) -> Rig {
    let mut rig = Rig::new(BackendKind::default(), transport);
    rig.read_ahead();
    rig
}

/// Each peer sends a text of its own, all before the server's next iteration.
fn echo_together(rig: &mut Rig, clients: &mut [(ConnectionId, Peer)]) {
    let text = |index: usize| &LARGE[index..][..100 + index];
    for (index, (_, peer)) in clients.iter_mut().enumerate() {
        assert!(peer.write(&mut text(index)));
    }
    for (index, (_, peer)) in clients.iter_mut().enumerate() {
        rig.expect(peer, text(index));
    }
}

#[test]
fn busy_connections_are_served_with_no_plain_call() {
    on_its_own_thread(|| {
        let mut rig = reading_ahead(Transport::Unix);
        if !start_batching(&mut rig.server.table) {
            return;
        }
        let mut clients = [(); 5].map(|()| rig.connect());
        for call in [SYS_recvfrom, SYS_sendto] {
            let fds = clients.iter().map(|(id, _)| rig.stream(*id).as_raw_fd());
            forbid(call, fds, libc::EPERM);
        }
        echo_together(&mut rig, &mut clients);
        assert_eq!(rig.server.events, []);

        rig.server.table.set_batching(false).unwrap();
        rig.server.table.write(clients[0].0, b"plain");
        assert!(rig.until_closed(clients[0].0).contains("not permitted"));
    });
}

#[test]
fn a_refusal_at_the_start_gives_the_cause_and_leaves_plain_calls() {
    for call in [SYS_io_uring_setup, SYS_io_uring_enter] {
        on_its_own_thread(|| {
            forbid(call, [], libc::EPERM);
            let mut rig = reading_ahead(Transport::Ipv4);
            let error = rig.server.table.set_batching(true).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().starts_with("io_uring "), "{error}");
            assert!(!rig.server.table.is_batching());
            let mut clients = [(); 3].map(|()| rig.connect());
            echo_together(&mut rig, &mut clients);
        });
    }
}

#[test]
fn a_later_refusal_of_reads_or_of_writes_loses_nothing() {
    for errno in [libc::EPERM, libc::EAGAIN, libc::EINTR] {
        for writes_first in [false, true] {
            on_its_own_thread(|| {
                let mut rig = reading_ahead(Transport::Unix);
                if !start_batching(&mut rig.server.table) {
                    return;
                }
                let mut clients = [(); 3].map(|()| rig.connect());
                echo_together(&mut rig, &mut clients);
                assert!(rig.server.table.is_batching());

                forbid(SYS_io_uring_enter, [], errno);
                if writes_first {
                    for (id, _) in &clients {
                        rig.server.table.write(*id, b"once");
                    }
                    for (_, peer) in &mut clients {
                        rig.expect(peer, b"once");
                    }
                }
                echo_together(&mut rig, &mut clients);
                assert!(!rig.server.table.is_batching());
                assert_eq!(rig.server.events, []);
            });
        }
    }
}

#[test]
#[cfg(feature = "tls")]
fn encrypted_and_plain_connections_share_an_iteration() {
    let mut rig = reading_ahead(Transport::Ipv4);
    if !start_batching(&mut rig.server.table) {
        return;
    }
    let (tls, plain) = (Transport::Tls, Transport::Ipv4);
    let mut clients = [tls, plain, plain, tls, plain].map(|transport| {
        (rig.transport, rig.server.wrap) = (transport, Server::new(transport).wrap);
        rig.connect()
    });
    echo_together(&mut rig, &mut clients);
}

/// Plays a random script, and notes all that the server and its peers can see after each step.
/// Unix sockets deliver at once, so the same script always gives the same notes.
fn play(rig: &mut Rig, seed: u64) -> Vec<String> {
    let mut clients = [(); 8].map(|()| rig.connect());
    for (id, _) in &clients {
        let socket = SockRef::from(rig.stream(*id));
        socket.set_send_buffer_size(4096).unwrap();
    }
    let rng = &mut fastrand::Rng::with_seed(seed);
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let step = |_| {
        let (id, peer) = &mut clients[rng.usize(..8)];
        let (id, table) = (*id, &mut rig.server.table);
        let most = rng.choice([10, 3000, 20_000]).unwrap();
        let bytes = &LARGE[rng.usize(..1000)..][..rng.usize(1..most)];
        match rng.u8(..200) {
            0..50 => _ = peer.socket.send_with_flags(bytes, libc::MSG_NOSIGNAL),
            50..80 => table.write(id, bytes),
            80..130 => _ = peer.read(),
            130..132 => table.hold_output(id),
            132..136 => table.release_output(id),
            136..140 => table.set_barrier(id, rng.bool()),
            140..142 => table.pause_reading(id),
            142..148 => table.resume_reading(id),
            148..152 => table.notify_when_drained(id),
            152..155 => table.set_write_cap(rng.bool().then_some(bytes.len())),
            155 => table.set_write_cap_exempt(id, rng.bool()),
            156 => table.close(id),
            157 => table.abort(id),
            158 => _ = peer.socket.shutdown(Shutdown::Write),
            159 => _ = peer.socket.shutdown(Shutdown::Read),
            160..165 => rig.flush(),
            // As after a spurious wake-up, the reads find nothing.
            165..168 => (table.iter().filter_map(|(id, _)| table.stream(id)))
                .for_each(|stream| rig.el.mark_ready(stream, ae::Interest::READABLE)),
            _ => _ = rig.turn(),
        }
        let table = &rig.server.table;
        let each = clients.each_mut().map(|(id, peer)| {
            let interest = table.stream(*id).map(|stream| rig.el.interest(stream));
            let heard = (hasher.hash_one(mem::take(&mut peer.received)), peer.end);
            (table.unsent(*id), table.unconsumed(*id), interest, heard)
        });
        let totals = (table.bytes_read(), table.bytes_written());
        format!("{each:?} {totals:?} {:?}", rig.server.events.split_off(0))
    };
    (0..400).map(step).collect()
}

#[test]
fn any_script_goes_as_it_does_with_plain_calls() {
    for seed in 0..25 {
        let [mut plain, mut batched] = [Transport::Unix; 2].map(reading_ahead);
        if !start_batching(&mut batched.server.table) {
            return;
        }
        let (expected, found) = (play(&mut plain, seed), play(&mut batched, seed));
        for (step, (expected, found)) in expected.iter().zip(&found).enumerate() {
            assert_eq!(expected, found, "seed {seed}, step {step}");
        }
        assert!(batched.server.table.is_batching());
    }
}
