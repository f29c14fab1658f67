//! What a seed decides, and that it decides everything.

use std::collections::BTreeSet;
use std::env;
use std::process::Command;

use ae::Pool;
use ae::sim::Simulation;

use crate::support::*;

/// Three clients have a text echoed through faults, while the server runs jobs.
fn eventful_run(seed: u64) -> (String, Vec<usize>, Vec<u8>) {
    let mut sim = Simulation::new(seed);
    sim.start_trace();
    let server = add_node(&mut sim, "server");
    server.call(|el, node| {
        node.echoes = true;
        let pool = Pool::new(4).unwrap();
        for job in 0..20 {
            pool.spawn(
                el,
                move || job,
                |_, node: &mut Node, job| node.heard.push(job),
            )
            .unwrap();
        }
    });
    for name in ["a", "b", "c"] {
        let client = add_node(&mut sim, name);
        dial(&sim, &client, "server");
        client.call(|_, node| node.say(&noise(50_000)));
    }
    sim.run_for(SECOND / 40).unwrap();
    sim.partition("a", "server");
    sim.crash("b");
    sim.run_for(SECOND).unwrap();
    sim.heal("a", "server");
    sim.run_for(SECOND).unwrap();
    let server = server.state();
    (sim.trace(), server.pieces.clone(), server.heard.clone())
}

#[test]
fn the_same_seed_gives_the_same_run_and_another_seed_another() {
    let traces = (0..50).map(|seed| {
        let run = eventful_run(seed);
        assert!(run == eventful_run(seed), "seed {seed}");
        run.0
    });
    let traces = BTreeSet::from_iter(traces);
    assert_eq!(traces.len(), 50);
    let trace = traces.first().unwrap();
    for line in [
        " a:32768 > server:80 SYN\n",
        " b crashes\n",
        " a and server are healed\n",
    ] {
        assert!(trace.contains(line), "{line}");
    }
}

#[test]
fn data_arrives_whole_and_some_seed_cuts_it_at_every_place() {
    let cuts = std::cell::RefCell::new(BTreeSet::new());
    with_a_connection(|sim, client, server| {
        client.call(|_, node| node.say(b"GET /\r\n\r\n"));
        sim.run_for(SECOND).unwrap();
        assert_eq!(server.state().heard, b"GET /\r\n\r\n");
        cuts.borrow_mut().insert(server.state().pieces[0]);
    });
    assert_eq!(cuts.into_inner(), BTreeSet::from_iter(1..=9));
}

#[test]
fn writes_fall_short_and_a_reader_that_pauses_holds_the_writer_back() {
    let (text, short_writes) = (noise(300_000), std::cell::Cell::new(0));
    with_a_connection(|sim, client, server| {
        server.call(|_, node| node.table.pause_reading(node.newest.unwrap()));
        client.call(|el, node| {
            node.say(&text[..100]);
            ae::net::flush(el, node);
            short_writes.update(|count| count + u32::from(node.table.bytes_written() < 100));
            node.say(&text[100..]);
        });
        sim.run_for(SECOND).unwrap();
        assert!(client.state().table.bytes_written() <= 256 << 10);
        server.call(|_, node| node.table.resume_reading(node.newest.unwrap()));
        sim.run_for(60 * SECOND).unwrap();
        assert!(server.state().heard == text);
    });
    assert!((1..200).contains(&short_writes.get()));
}

#[test]
fn an_error_names_the_seed() {
    let error = Simulation::new(42).run_until(SECOND, || false).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::TimedOut);
    assert_eq!(error.to_string(), "not done in 1s (seed 42, at 1s)");
}

#[test]
fn a_panic_prints_the_seed() {
    const SWITCH: &str = "AE_TEST_PANIC_IN_A_SIMULATION";
    if env::var_os(SWITCH).is_some() {
        let mut sim = Simulation::new(1234);
        let host = add_node(&mut sim, "host");
        host.call(|el, _| el.create_time_event(SECOND, |_, _, _| panic!("a bug")));
        sim.run_for(2 * SECOND).unwrap();
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again
        .args(["a_panic_prints_the_seed", "--nocapture"])
        .env(SWITCH, "1");
    let printed = String::from_utf8(again.output().unwrap().stderr).unwrap();
    assert!(
        printed.contains("the simulation failed with seed 1234, at 1.0"),
        "{printed}"
    );
}

#[cfg(feature = "tls")]
#[test]
fn tls_runs_over_it_and_starts_on_a_live_connection() {
    use ae::net::tls::{Authorities, ClientAuth, ClientSettings, Identity, ServerSettings};

    let made = rcgen::generate_simple_self_signed(["server".to_owned()]).unwrap();
    let identity = Identity::from_pem(made.cert.pem(), made.signing_key.serialize_pem()).unwrap();
    let as_server = ServerSettings::new(&identity, ClientAuth::Off).unwrap();
    let as_client =
        ClientSettings::new(&Authorities::from_pem(made.cert.pem()).unwrap(), None).unwrap();
    let text = noise(70_000);
    with_a_connection(|sim, client, server| {
        server.call(|_, node| {
            node.say(b"go ahead");
            node.table
                .accept_tls(node.newest.unwrap(), &as_server, None)
                .unwrap();
            node.echoes = true;
        });
        sim.run_until(SECOND, || client.state().heard == b"go ahead")
            .unwrap();
        client.call(|_, node| {
            let id = node.newest.unwrap();
            node.table
                .connect_tls(id, &as_client, "server", None)
                .unwrap();
            node.say(&text);
            node.table.half_close(id);
        });
        sim.run_for(9 * SECOND).unwrap();
        assert!(client.state().heard[8..] == text);
        assert_eq!(events(server), [Event::Eof]);
    });
}

#[test]
fn a_refusal_is_whole_though_writes_fall_short() {
    with_two_hosts(|sim, client, server| {
        let address = (sim.address("server"), PORT + 1);
        server.call(|el, _| {
            let listener = ae::net::Listener::tcp(address).unwrap();
            listener
                .accept_on(el, |_, _, it| it.unwrap().refuse(b"too many clients"))
                .unwrap()
        });
        client.call(|el, node| node.add(el, ae::net::Stream::connect(address).unwrap()));
        sim.run_for(SECOND).unwrap();
        assert_eq!(client.state().heard, b"too many clients");
    });
}
