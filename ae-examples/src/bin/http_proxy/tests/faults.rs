//! Upstreams, clients and networks that fail.

use std::io::ErrorKind;

use ae::net::Connections;

use super::peers::{Reply, Then};
use super::wire::{self, FRAMINGS, Framing, OK};
use super::{SECOND, for_each_seed, get};

const POST: &str = "POST /hello HTTP/1.1\r\nHost: example\r\n";

#[test]
fn an_early_refusal_reaches_a_client_that_is_still_uploading() {
    let upload = wire::with_length(POST, &vec![7; 1 << 20]);
    let refusal = wire::with_length("HTTP/1.1 413 Content Too Large\r\n", b"too large");
    for_each_seed(|world| {
        let then = world.rng.choice([Then::Reset, Then::Close, Then::Stay]);
        let reply = Reply::new(&refusal).early().then(then.unwrap());
        world.script.set("/hello", reply);
        let call = world.call(&upload);
        let answer = world.answer(&call);
        assert_eq!(answer.subject(), "413");
        assert_eq!(answer.body, b"too large");
        call.act(Connections::abort);
    });
}

#[test]
fn a_body_that_is_cut_short_never_looks_whole() {
    for_each_seed(|world| {
        for framing in FRAMINGS {
            let body = world.body(30_000);
            let whole = wire::framed(OK, framing, &body, &mut world.rng);
            let head = wire::read_head(&mut &whole[..]).unwrap().head;
            let sent = &whole[..world.rng.usize(head.len()..whole.len())];
            let closes = framing != Framing::UntilClose && world.rng.bool();
            let then = if closes { Then::Close } else { Then::Reset };
            world.script.set("/", Reply::new(sent).then(then));

            let minor = world.rng.u8(..2);
            let call = world.call(format!("GET / HTTP/1.{minor}\r\nHost: example\r\n\r\n"));
            assert!(world.wait_for_end(&call) < SECOND);
            assert!(call.take_response(false).is_none());
            assert!(call.rest().starts_with(OK.as_bytes()));
            if framing == Framing::Length && closes {
                let is_all_passed_on = call.rest().ends_with(&sent[head.len() - 4..]);
                assert!(is_all_passed_on);
            }
        }
    });
}

#[test]
fn a_refused_connect_gives_502() {
    for_each_seed(|world| {
        world.sim.set_refusing("origin", true);
        let call = world.call(get("/hello"));
        assert_eq!(world.answer(&call).subject(), "502");

        let call = world.call("HEAD / HTTP/1.1\r\nHost: example\r\n\r\n");
        world.wait_for_end(&call);
        assert_eq!(call.take_response(true).unwrap().subject(), "502");
        assert!(!call.has_input());

        world.sim.set_refusing("origin", false);
        world.assert_serves();
    });
}

#[test]
fn a_partition_gives_504_until_it_heals() {
    for_each_seed(|world| {
        let settings = world.proxy.state().settings.clone();
        let mut timeout = settings.connect_timeout;
        if world.rng.bool() {
            // This leaves a connection in the pool.
            world.assert_serves();
            timeout = settings.stall_timeout;
        }
        world.sim.partition("proxy", "origin");
        let call = world.call(get("/hello"));
        assert_eq!(world.wait_for_end(&call).as_secs(), timeout.as_secs());
        assert_eq!(call.take_response(false).unwrap().subject(), "504");
        world.sim.heal("proxy", "origin");
        world.assert_serves();
    });
}

#[test]
fn a_crash_gives_502_until_the_restart() {
    for_each_seed(|world| {
        let call = world.call(get("/silent"));
        world.run_for_up_to(SECOND / 20);
        world.sim.crash("origin");
        assert_eq!(world.answer(&call).subject(), "502");
        world.sim.restart("origin").unwrap();
        world.assert_serves();
    });
}

#[test]
fn a_stale_pooled_connection_costs_no_request_and_repeats_no_post() {
    for_each_seed(|world| {
        for (request, retries) in [(get("/hello"), 1), (wire::with_length(POST, b"once"), 0)] {
            world.assert_serves();
            let before = world.proxy.state().totals.retries;
            // The proxy does not hear of the restart before it has chosen a connection.
            world.sim.partition("proxy", "origin");
            world.sim.restart("origin").unwrap();
            let call = world.call(request);
            world.run_for(SECOND);
            world.sim.heal("proxy", "origin");

            assert_eq!(world.answer(&call).body, b"hello");
            assert_eq!(world.origin.state().requests.len(), 1);
            assert_eq!(world.proxy.state().totals.retries - before, retries);
        }
    });
}

#[test]
fn a_client_that_leaves_frees_its_upstream() {
    let download = Reply::new(wire::ok(&vec![7; 1 << 20]));
    for_each_seed(|world| {
        world.script.set("/", download.clone());
        let call = world.call(get("/"));
        world.run_until(|| call.has_input());
        call.act(Connections::reset);
        world.run_for(SECOND);
        assert!(world.proxy.state().clients.is_empty());
        assert!(world.origin.state().connections.is_empty());
    });
}

#[test]
fn an_answer_that_stalls_is_cut_short_where_it_shows() {
    for_each_seed(|world| {
        world.script.set("/", Reply::new(format!("{OK}\r\npart")));
        let (old, new) = (world.call("GET / HTTP/1.0\r\n\r\n"), world.call(get("/")));
        let timeout = world.proxy.state().settings.stall_timeout;
        assert_eq!(world.wait_for_end(&old).as_secs(), timeout.as_secs());
        assert_eq!(old.end(), Some(Err(ErrorKind::ConnectionReset)));
        assert!(old.rest().ends_with(b"part"));
        assert!(world.wait_for_end(&new) < SECOND);
        assert!(new.take_response(false).is_none());
    });
}
