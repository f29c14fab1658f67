//! Where a full sync's snapshot ends, and its stream begins.

use crate::support::Server;
use crate::support::replication::follow;

#[test]
fn a_write_in_the_iteration_of_the_fork_is_in_the_snapshot_alone() {
    let flags = "--enable-debug-command yes --repl-ping-replica-period 3600";
    let master = Server::start(&Vec::from_iter(flags.split(' ')));
    // With a first replica, writes are counted in the stream.
    let first = Server::start(&[]);
    follow(&first, master.port);
    first.client().wait_for_info("master_link_status", "up");

    // The sleep makes cron, which forks, due before the journal's next flush.
    let mut second = master.client();
    second.send_raw(b"INCR n\r\nDEBUG SLEEP 0.15\r\nPSYNC ? -1\r\n");
    second.check("=> 1\n=> +OK");
    let answer = second.read();
    let offset = answer.text().rsplit(' ').next().unwrap();
    assert_eq!(offset, master.client().info("master_repl_offset"));
    assert_ne!(offset, "0");
}
