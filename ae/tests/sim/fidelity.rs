//! A handler hears the same from the simulation as from the kernel. Each story is told to both.

use std::io::ErrorKind::{self, BrokenPipe, ConnectionReset};
use std::time::Duration;

use ae::net::{ConnectionId, Listener, Stream};
use ae::sim::Simulation;
use ae::{Flags, Next};

use crate::support::Event::*;
use crate::support::*;

/// Is given the client's id and the server's. The network comes to rest after each step.
type Step = fn(&mut Node, ConnectionId, ConnectionId);

fn connected_to_itself(el: &mut Loop) -> std::io::Result<Node> {
    let listener = Listener::tcp(([127, 0, 0, 1], 0))?;
    let stream = Stream::connect(listener.local_addr()?)?;
    let mut node = Node::listening(el, listener)?;
    node.add(el, stream);
    Ok(node)
}

fn ids(node: &mut Node) -> [ConnectionId; 2] {
    node.events.clear();
    node.table.ids().try_into().unwrap()
}

#[track_caller]
fn check(steps: &[Step], heard: &str, expected: &[Event]) {
    for seed in 0..100 {
        let mut sim = Simulation::new(seed);
        let host = sim.add_host("host", connected_to_itself).unwrap();
        sim.run_for(SECOND).unwrap();
        let [client, server] = host.call(|_, node| ids(node)).unwrap();
        for step in steps {
            host.call(|_, node| step(node, client, server));
            sim.run_for(SECOND).unwrap();
        }
        let node = host.state();
        assert_eq!(
            (&node.heard[..], &node.events[..]),
            (heard.as_bytes(), expected)
        );
    }
    // The simulation follows Linux, whose loopback delivers within the call that sends.
    if cfg!(target_os = "linux") {
        let mut el = Loop::new().unwrap();
        let mut node = connected_to_itself(&mut el).unwrap();
        come_to_rest(&mut el, &mut node);
        let [client, server] = ids(&mut node);
        for step in steps {
            step(&mut node, client, server);
            come_to_rest(&mut el, &mut node);
        }
        assert_eq!(
            (&node.heard[..], &node.events[..]),
            (heard.as_bytes(), expected)
        );
    }
}

/// Runs until several iterations in a row find nothing to do.
fn come_to_rest(el: &mut Loop, node: &mut Node) {
    let mut quiet = 0;
    while quiet < 20 {
        let tick = el.create_time_event(Duration::from_millis(1), |_, _, _| Next::Stop);
        let called = el
            .process_events(node, Flags::ALL_EVENTS | Flags::CALL_BEFORE_SLEEP)
            .unwrap();
        let has_ticked = !el.delete_time_event(tick);
        quiet = if called == usize::from(has_ticked) {
            quiet + 1
        } else {
            0
        };
    }
}

#[test]
fn half_closes_from_both_ends() {
    let steps: [Step; 2] = [
        |node, client, _| {
            node.table.write(client, b"question ");
            node.table.half_close(client);
        },
        |node, _, server| {
            node.table.write(server, b"answer");
            node.table.half_close(server);
        },
    ];
    check(&steps, "question answer", &[Eof, Closed, Eof, Closed]);
}

#[test]
fn an_abort_is_an_end_of_file_and_the_second_write_after_it_fails() {
    let write: Step = |node, client, _| node.table.write(client, b"x");
    let abort: Step = |node, _, server| node.table.abort(server);
    check(&[abort, write], "", &[Aborted, Eof]);
    check(
        &[abort, write, write],
        "",
        &[Aborted, Eof, Failed(BrokenPipe)],
    );
}

#[test]
fn an_abort_with_unread_input_is_a_reset() {
    let steps: [Step; 2] = [
        |node, client, server| {
            node.table.pause_reading(server);
            node.table.write(client, b"unread");
        },
        |node, _, server| node.table.abort(server),
    ];
    check(&steps, "", &[Aborted, Failed(ConnectionReset)]);
}

#[test]
fn an_answer_ahead_of_a_reset_survives_a_failed_write() {
    let steps: [Step; 4] = [
        |node, client, server| {
            node.table.pause_reading(client);
            node.table.write(server, b"413");
        },
        |node, _, server| node.table.reset(server),
        |node, client, _| node.table.write(client, b"upload"),
        |node, client, _| node.table.resume_reading(client),
    ];
    check(&steps, "413", &[Aborted, Failed(ConnectionReset)]);
}

#[test]
fn an_orderly_end_ahead_of_a_reset_stays_orderly() {
    let steps: [Step; 4] = [
        |node, client, server| {
            node.table.pause_reading(client);
            node.table.write(server, b"whole");
            node.table.half_close(server);
        },
        |node, _, server| node.table.reset(server),
        |node, client, _| node.table.write(client, b"upload"),
        |node, client, _| node.table.resume_reading(client),
    ];
    check(&steps, "whole", &[Aborted, Eof, Failed(BrokenPipe)]);
}

#[test]
fn addresses_are_bound_and_reached_as_on_a_real_host() {
    with_two_hosts(|sim, client, server| {
        let (own, other) = (sim.address("server"), sim.address("client"));
        let refusals = server.call(|el, _| {
            let local = Listener::tcp(([127, 0, 0, 1], 81)).unwrap();
            local
                .accept_on(el, |_, _, _| panic!("reached from outside"))
                .unwrap();
            [(own, PORT), (other, 82)].map(|address| Listener::tcp(address).unwrap_err().kind())
        });
        assert_eq!(
            refusals,
            Some([ErrorKind::AddrInUse, ErrorKind::AddrNotAvailable])
        );
        client.call(|el, node| node.add(el, Stream::connect((own, 81)).unwrap()));
        sim.run_for(SECOND).unwrap();
        assert_eq!(events(client), [Failed(ErrorKind::ConnectionRefused)]);

        let id = dial(sim, client, "server");
        sim.run_for(SECOND).unwrap();
        let (client, server) = (client.state(), server.state());
        let ours = client.table.stream(id).unwrap();
        let theirs = server.table.stream(server.newest.unwrap()).unwrap();
        assert_eq!(ours.peer_addr().unwrap(), (own, PORT).into());
        assert_eq!(ours.local_addr().unwrap(), theirs.peer_addr().unwrap());
        assert_eq!(
            client.table.id_of_fd(std::os::fd::AsRawFd::as_raw_fd(ours)),
            Some(id)
        );
    });
}

#[test]
fn live_connections_to_one_place_never_share_a_port() {
    let mut sim = Simulation::new(0);
    let host = add_node(&mut sim, "host");
    host.call(|_, _| {
        let connect = || Stream::connect(([127, 0, 0, 1], PORT));
        let mut all = Vec::from_iter(std::iter::from_fn(|| connect().ok()));
        assert_eq!(all.len(), 28_232);
        let freed = all.swap_remove(1000).local_addr().unwrap();
        assert_eq!(connect().unwrap().local_addr().unwrap(), freed);
        assert!(Stream::connect(([127, 0, 0, 1], PORT + 1)).is_ok());
    });
}
