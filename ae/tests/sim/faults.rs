//! What a test can do to the network.

use std::io::ErrorKind::{ConnectionRefused, ConnectionReset, TimedOut};

use crate::support::Event::*;
use crate::support::*;

#[test]
fn a_partition_holds_both_directions_up_and_healing_loses_nothing() {
    let text = noise(300_000);
    with_a_connection(|sim, client, server| {
        client.call(|_, node| node.say(&text));
        sim.run_until(SECOND, || !server.state().heard.is_empty())
            .unwrap();
        sim.partition("server", "client");
        server.call(|_, node| node.say(b"reply"));
        sim.run_for(SECOND).unwrap();
        let heard = server.state().heard.len();
        sim.run_for(3600 * SECOND).unwrap();
        assert_eq!(
            (server.state().heard.len(), client.state().heard.len()),
            (heard, 0)
        );
        assert!(heard < text.len());

        sim.heal("client", "server");
        sim.run_for(60 * SECOND).unwrap();
        assert!(server.state().heard == text && client.state().heard == b"reply");
        assert_eq!((events(client), events(server)), (vec![], vec![]));
    });
}

#[test]
fn a_partition_leaves_other_pairs_alone() {
    with_two_hosts(|sim, client, _| {
        add_node(sim, "third");
        sim.partition("client", "server");
        dial(sim, client, "third");
        sim.run_for(SECOND).unwrap();
        assert_eq!(events(client), [Connect]);
    });
}

#[test]
fn a_connect_across_a_partition_waits_and_then_times_out() {
    with_two_hosts(|sim, client, server| {
        sim.partition("client", "server");
        dial(sim, client, "server");
        sim.run_for(126 * SECOND).unwrap();
        assert_eq!(events(client), []);
        dial(sim, client, "server");
        sim.run_for(2 * SECOND).unwrap();
        assert_eq!(events(client), [Failed(TimedOut)]);

        sim.heal("client", "server");
        sim.run_for(200 * SECOND).unwrap();
        assert_eq!(
            (events(client), events(server)),
            (vec![Connect], vec![Accept])
        );
    });
}

#[test]
fn refusing_turns_away_new_connections_only() {
    with_a_connection(|sim, client, server| {
        sim.set_refusing("server", true);
        client.call(|_, node| node.say(b"still here"));
        dial(sim, client, "server");
        sim.run_for(SECOND).unwrap();
        assert_eq!(events(client), [Failed(ConnectionRefused)]);
        assert_eq!(server.state().heard, b"still here");

        sim.set_refusing("server", false);
        dial(sim, client, "server");
        sim.run_for(SECOND).unwrap();
        assert_eq!(
            (events(client), events(server)),
            (vec![Connect], vec![Accept])
        );
    });
}

#[test]
fn a_reset_reaches_both_ends_and_loses_what_is_in_flight() {
    with_a_connection(|sim, client, server| {
        sim.set_latency(SECOND..=SECOND);
        client.call(|_, node| node.say(b"lost"));
        sim.run_for(SECOND / 2).unwrap();
        sim.reset("client", "server");
        sim.run_for(9 * SECOND).unwrap();
        assert_eq!(
            [events(client), events(server)],
            [[Failed(ConnectionReset)]; 2]
        );
        assert_eq!(server.state().heard, b"");
    });
}

#[test]
fn a_reset_at_any_stage_of_a_connect_leaves_no_connection() {
    with_two_hosts(|sim, client, server| {
        for millis in 0..25 {
            dial(sim, client, "server");
            sim.run_for(SECOND * millis / 1000).unwrap();
            sim.reset("client", "server");
        }
        sim.run_for(SECOND).unwrap();
        assert!(client.state().table.is_empty() && server.state().table.is_empty());
    });
}

#[test]
fn a_crash_closes_sockets_and_a_restart_boots_afresh() {
    with_a_connection(|sim, client, server| {
        client.call(|_, node| node.say(b"remember"));
        sim.run_for(SECOND).unwrap();
        server.call(|_, node| node.say(b"queued and never flushed"));
        sim.crash("server");
        assert!(!sim.is_running("server") && server.call(|_, _| ()).is_none());
        assert_eq!(server.state().heard, b"remember");
        sim.run_for(SECOND).unwrap();
        assert_eq!((events(client), client.state().heard.len()), (vec![Eof], 0));
        dial(sim, client, "server");
        sim.run_for(SECOND).unwrap();
        assert_eq!(events(client), [Failed(ConnectionRefused)]);

        sim.restart("server").unwrap();
        dial(sim, client, "server");
        client.call(|_, node| node.say(b"again"));
        sim.run_for(SECOND).unwrap();
        assert_eq!(server.state().heard, b"again");
    });
}

#[test]
fn a_crash_behind_a_partition_is_a_loss_of_power() {
    with_a_connection(|sim, client, server| {
        sim.partition("client", "server");
        server.call(|_, node| node.say(b"never left"));
        sim.run_for(SECOND).unwrap();
        sim.restart("server").unwrap();
        sim.heal("client", "server");
        sim.run_for(3600 * SECOND).unwrap();
        assert_eq!((events(client), client.state().heard.len()), (vec![], 0));

        client.call(|_, node| node.say(b"anybody?"));
        sim.run_for(SECOND).unwrap();
        assert_eq!(
            (events(client), events(server)),
            (vec![Failed(ConnectionReset)], vec![])
        );
    });
}

#[test]
fn latency_is_what_a_packet_takes() {
    with_a_connection(|sim, client, server| {
        sim.set_latency(2 * SECOND..=3 * SECOND);
        let start = sim.elapsed();
        client.call(|_, node| node.say(b"x"));
        sim.run_until(9 * SECOND, || !server.state().heard.is_empty())
            .unwrap();
        assert!((2000..=3001).contains(&(sim.elapsed() - start).as_millis()));
    });
}
