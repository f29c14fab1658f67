//! Connecting by name, where addresses refuse or stay silent.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::rc::Rc;
use std::time::Duration;

use ae::net::{Address, Connector};
use ae::sim::{Host, Simulation};

use crate::support::*;

/// Whom the client reached or why not, and how long that took.
fn connect(
    sim: &mut Simulation,
    client: &Host<Node>,
    name: &str,
) -> (io::Result<IpAddr>, Duration) {
    let (start, outcome) = (sim.elapsed(), Rc::new(RefCell::new(None)));
    let slot = outcome.clone();
    client.call(|el, _| {
        Connector::new().connect(
            el,
            name,
            PORT,
            5 * SECOND,
            move |el, node: &mut Node, stream| {
                let reached = stream.map(|stream| {
                    let Ok(Address::Tcp(peer)) = stream.peer_addr() else {
                        unreachable!()
                    };
                    node.add(el, stream);
                    peer.ip()
                });
                slot.replace(Some(reached));
            },
        )
    });
    sim.run_until(9 * SECOND, || outcome.borrow().is_some())
        .unwrap();
    (outcome.take().unwrap(), sim.elapsed() - start)
}

#[test]
fn a_refusal_moves_on_at_once_and_silence_after_a_head_start() {
    with_two_hosts(|sim, client, server| {
        let (_, silent) = (add_node(sim, "closed"), add_node(sim, "silent"));
        sim.set_refusing("closed", true);
        sim.partition("client", "silent");
        let [closed, mute, open] = ["closed", "silent", "server"].map(|name| sim.address(name));

        sim.set_addresses("service", &[closed, open]);
        let (reached, taken) = connect(sim, client, "Service");
        assert!(reached.unwrap() == open && taken < SECOND / 10);

        sim.set_addresses("service", &[mute, closed, open]);
        let (reached, taken) = connect(sim, client, "service");
        assert!(reached.unwrap() == open && (SECOND / 4..SECOND / 2).contains(&taken));

        sim.heal("client", "silent");
        sim.run_for(9 * SECOND).unwrap();
        assert_eq!(events(&silent), [], "the loser was called off");
        assert_eq!(
            (events(client), events(server)),
            (vec![Event::Connect; 2], vec![Event::Accept; 2])
        );
    });
}

#[test]
fn a_slow_first_address_can_still_win() {
    with_two_hosts(|sim, client, _| {
        add_node(sim, "silent");
        sim.partition("client", "silent");
        sim.set_latency(SECOND..=SECOND);
        let addresses = ["server", "silent"].map(|name| sim.address(name));
        sim.set_addresses("service", &addresses);
        assert_eq!(connect(sim, client, "service").0.unwrap(), addresses[0]);
    });
}

#[test]
fn each_kind_of_failure_has_its_message() {
    with_two_hosts(|sim, client, _| {
        sim.set_addresses("empty", &[]);
        sim.set_refusing("client", true);
        sim.partition("client", "server");
        for (name, kind, message) in [
            ("nobody", ErrorKind::Other, "cannot look up nobody: "),
            (
                "empty",
                ErrorKind::NotFound,
                "cannot connect to empty: it has no address",
            ),
            (
                "localhost",
                ErrorKind::ConnectionRefused,
                "cannot connect to localhost: ",
            ),
            (
                "server",
                ErrorKind::TimedOut,
                "cannot connect to server: timed out after 5s",
            ),
        ] {
            let error = connect(sim, client, name).0.unwrap_err();
            assert!(
                error.kind() == kind && error.to_string().starts_with(message),
                "{error}"
            );
        }
    });
}

#[test]
fn the_timeout_covers_the_look_up() {
    with_two_hosts(|sim, client, server| {
        sim.set_latency(60 * SECOND..=60 * SECOND);
        let (outcome, taken) = connect(sim, client, "server");
        assert_eq!(
            (outcome.unwrap_err().kind(), taken.as_secs()),
            (ErrorKind::TimedOut, 5)
        );
        sim.run_for(600 * SECOND).unwrap();
        assert_eq!(events(server), []);
    });
}

#[test]
fn one_name_takes_one_look_up_and_the_names_that_wait_have_a_limit() {
    let mut sim = Simulation::new(0);
    let (client, _server) = (add_node(&mut sim, "client"), add_node(&mut sim, "server"));
    client.call(|el, _| {
        let connector = Connector::new();
        let same = (0..2000).map(|_| "server".to_owned());
        for name in same.chain((0..1025).map(|number| format!("unknown{number}"))) {
            connector.connect(el, &name, PORT, 8 * SECOND, |_, node: &mut Node, stream| {
                node.events
                    .push(stream.map_or_else(|it| Event::Failed(it.kind()), |_| Event::Connect));
            });
        }
    });
    sim.run_for(9 * SECOND).unwrap();
    let events = events(&client);
    let count = |wanted| events.iter().filter(|&&event| event == wanted).count();
    let kinds = [ErrorKind::Other, ErrorKind::QuotaExceeded].map(Event::Failed);
    assert_eq!((count(Event::Connect), kinds.map(count)), (2000, [1023, 2]));
}

#[test]
fn a_name_that_nobody_waits_for_any_more_is_not_looked_up() {
    let mut sim = Simulation::new(0);
    let (client, _server) = (add_node(&mut sim, "client"), add_node(&mut sim, "server"));
    client.call(|el, _| {
        let connector = Connector::new();
        for number in 0..1000 {
            let never = |_: &mut _, _: &mut Node, _| panic!("it was cancelled");
            connector
                .connect(el, &format!("unknown{number}"), PORT, SECOND, never)
                .cancel(el);
        }
        // The thousand would take longer than this.
        connector.connect(
            el,
            "server",
            PORT,
            SECOND / 5,
            |_, node: &mut Node, stream| {
                node.events
                    .push(stream.map_or_else(|it| Event::Failed(it.kind()), |_| Event::Connect));
            },
        );
    });
    sim.run_for(SECOND).unwrap();
    assert_eq!(events(&client), [Event::Connect]);
}
