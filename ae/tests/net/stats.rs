//! The figures of a connection and of a table follow what has moved.

use std::sync::Arc;

use crate::support::{LARGE, everywhere};

#[test]
fn each_connection_has_its_own_traffic_and_the_table_keeps_the_sum() {
    everywhere(|rig| {
        let ((first, mut peer), (second, mut other)) = (rig.connect(), rig.connect());
        rig.server
            .handle_data(|_, server, id, input| server.echo(id, input));
        rig.send(&mut peer, b"one");
        rig.until(|_| peer.read() == 3);
        rig.send(&mut other, b"three");
        rig.until(|_| other.read() == 5);
        for (id, bytes) in [(first, 3), (second, 5)] {
            let stats = rig.server.table.stats(id).unwrap();
            let traffic = stats.traffic;
            assert_eq!((traffic.bytes_read, traffic.bytes_written), (bytes, bytes));
            assert_eq!((traffic.reads, traffic.writes), (1, 1));
            assert_eq!(
                (stats.head_capacity, stats.peak_unsent),
                (0, bytes as usize)
            );
        }
        rig.server.table.abort(first);
        rig.flush();
        assert_eq!(rig.server.table.stats(first), None);
        let total = rig.server.table.traffic();
        assert_eq!((total.bytes_written, total.writes), (8, 2));
    });
}

#[test]
fn queued_output_is_told_apart_by_where_it_waits() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.write(id, b"head");
        rig.server.table.write_shared(id, Arc::new(LARGE.to_vec()));
        let stats = rig.server.table.stats(id).unwrap();
        let figures = (stats.head_len, stats.chunks, stats.shared_len);
        assert_eq!(figures, (4, 1, LARGE.len()));
        rig.until(|_| peer.read() == 4 + LARGE.len());
        let stats = rig.server.table.stats(id).unwrap();
        assert_eq!((stats.head_len, stats.chunks, stats.shared_len), (0, 0, 0));
    });
}
