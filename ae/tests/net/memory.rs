//! What connections allocate.

use allocation_counter::measure;

use crate::support::{LARGE, PLAIN, Transport, over};

#[test]
fn steady_echo_allocates_nothing() {
    over(&PLAIN, |rig| {
        let mut peers = [(); 4].map(|()| rig.connect().1);
        for peer in &mut peers {
            peer.received.reserve(1 << 16);
        }
        let mut round = |size| {
            for peer in &mut peers {
                assert!(peer.write(&mut &LARGE[..size]));
            }
            while peers.iter_mut().any(|peer| peer.read() < size) {
                rig.turn();
            }
            for peer in &mut peers {
                assert!(peer.received == LARGE[..size]);
                peer.received.clear();
            }
        };
        // One round for each size of pooled buffer.
        round(10);
        round(1000);
        round(10_000);
        let allocated = measure(|| (1..200).for_each(|count| round(count * 80)));
        assert_eq!(allocated.count_total, 0);
    });
}

#[test]
fn idle_connections_hold_no_buffers() {
    const CLIENTS: usize = 32;
    std::sync::LazyLock::force(&LARGE);
    over(&[Transport::Ipv4], |rig| {
        let mut peers = Vec::with_capacity(CLIENTS);
        let allocated = measure(|| {
            for _ in 0..CLIENTS {
                let (_, mut peer) = rig.connect();
                rig.send(&mut peer, &LARGE[..40_000]);
                rig.expect(&mut peer, &LARGE[..40_000]);
                peers.push(peer);
            }
            assert!(rig.server.table.spare_buffer_bytes() > 0);
            // The first call finds that the spares have been in use.
            rig.server.table.trim_buffers();
            rig.server.table.trim_buffers();
        });
        assert_eq!(rig.server.table.spare_buffer_bytes(), 0);
        // The loop's table grows with the highest fd, which other tests push up.
        let for_the_loop = 128 << 10;
        let held = usize::try_from(allocated.bytes_current).unwrap();
        assert!(held < CLIENTS * 1000 + for_the_loop, "{held} bytes");
    });
}
