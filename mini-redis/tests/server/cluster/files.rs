//! nodes.conf, and starting.

use std::net::TcpStream;

use nix::sys::signal::Signal;

use crate::support::cluster::{Node, ours, reserve_ports, settle};
use crate::support::{Client, Disk, MINI_REDIS, Server, wait_until};

#[test]
fn all_restart_from_their_files() {
    let mut nodes = ours(4, 2, "");
    nodes[0].client().check(&format!(
        "SET b 1 => +OK \n CLUSTER SETSLOT 7 MIGRATING {} => +OK",
        nodes[1].id
    ));
    nodes[1].client().check("SET a 2 => +OK");
    nodes.iter_mut().for_each(Node::stop);
    nodes.iter_mut().for_each(Node::restart);
    settle(&nodes);
    nodes[0].wait_for("CLUSTER NODES", &format!("0-8191 [7->-{}]", nodes[1].id));
    nodes[2].wait_for_copy_of(&nodes[0]);
    let mut client = nodes[0].client();
    client.check("GET b => \"1\" \n CLUSTER GETKEYSINSLOT 3300 9 => [\"b\"]");
    assert_eq!(client.info("sync_full"), "0");
}

#[test]
fn a_file_that_is_in_use_or_damaged_stops_the_start() {
    let mut node = Node::start(MINI_REDIS, "");
    let flags = format!("--cluster-enabled yes --cluster-port {}", reserve_ports(1));
    node.client().check("CLUSTER SAVECONFIG => +OK");
    assert!(
        node.disk
            .refusal(&flags)
            .contains("another node has locked it")
    );
    node.kill();
    node.disk.write(
        "nodes.conf",
        [&node.disk.read("nodes.conf")[..], b"half a line"].concat(),
    );
    assert!(
        node.disk
            .refusal(&flags)
            .contains("nodes.conf: line 3: a node needs eight fields")
    );
    assert!(
        node.disk
            .refusal("--cluster-enabled yes --replicaof 127.0.0.1 1")
            .contains("use CLUSTER REPLICATE")
    );
}

#[test]
fn one_command_starts_a_cluster_of_six_and_starts_it_again() {
    let (disk, port) = (Disk::empty(), reserve_ports(12));
    let flags = format!(
        "--local-cluster --port {port} --cluster-port {} --appendonly yes",
        port + 6
    );
    for count in 1..=2 {
        let mut launcher = Server::spawn(&[MINI_REDIS], &disk.flags(&flags));
        wait_until("six are ready", || {
            launcher.log().matches("Ready to accept").count() == 6
        });
        let mut client = Client::connect(port + 2);
        wait_until("the cluster is up", || !client.call("GET a").is_error());
        client.check(&format!(
            "INCR a => {count} \n WAIT 1 0 => 1 \n GET b => -MOVED 3300 127.0.0.1:{port}"
        ));
        launcher.signal(Signal::SIGTERM);
        assert!(launcher.wait_for_exit().success());
        assert!((port..port + 12).all(|port| TcpStream::connect(("127.0.0.1", port)).is_err()));
    }
}
