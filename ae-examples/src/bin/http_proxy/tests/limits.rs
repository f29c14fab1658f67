//! The limits on time, on sizes and on what is buffered.

use ae::net::Connections;

use super::peers::{Reply, Then};
use super::{SECOND, World, for_each_seed, for_each_seed_with, get, wire};
use crate::http::{MAX_HEAD_BYTES, MAX_HEADERS};
use crate::proxy::{HIGH_WATER, Settings};

/// The mark can be passed by one read, with its framing.
const MOST_UNSENT: usize = HIGH_WATER + (17 << 10);
/// More than the largest simulated window and the proxy's buffer together.
const LARGE: usize = 500_000;

#[test]
fn each_wait_has_its_own_timeout() {
    let settings = Settings {
        head_timeout: 3 * SECOND,
        idle_timeout: 7 * SECOND,
        stall_timeout: 11 * SECOND,
        ..Settings::default()
    };
    let upload = "PUT /hello HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n";
    let cases = [
        (Vec::new(), 3, None),
        (b"GET /".to_vec(), 3, Some("408")),
        (get("/hello"), 7, Some("200")),
        (get("/silent"), 11, Some("504")),
        (format!("{upload}\r\npart").into(), 11, Some("408")),
        (
            format!("{upload}Expect: 100-continue\r\n\r\n").into(),
            11,
            Some("504"),
        ),
    ];
    for_each_seed_with(settings, |world| {
        for (request, seconds, status) in &cases {
            let call = world.call(request);
            assert_eq!(world.wait_for_end(&call).as_secs(), *seconds);
            let answer = call.take_response(false);
            assert_eq!(answer.as_ref().map(|it| it.subject()), *status);
        }
    });
}

#[test]
fn trickling_gains_time_for_a_body_but_not_for_a_head() {
    for_each_seed(|world| {
        let settings = world.proxy.state().settings.clone();
        let call = world.call("GET /");
        for _ in 0..4 {
            world.run_for(settings.head_timeout / 3);
            call.send("a");
        }
        assert_eq!(call.take_response(false).unwrap().subject(), "408");

        let call = world.call("PUT /hello HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\n");
        for _ in 0..4 {
            world.run_for(settings.stall_timeout / 2);
            call.send("a");
        }
        assert_eq!(world.answer(&call).subject(), "200");
    });
}

#[test]
fn a_head_may_reach_its_limits_but_not_pass_them() {
    let with = |headers: String| format!("GET /hello HTTP/1.1\r\nHost: a\r\n{headers}\r\n");
    let of_size = |size| with(format!("A: {}\r\n", "a".repeat(size - 37)));
    let of_count = |count| with("A: a\r\n".repeat(count - 1));
    assert_eq!(of_size(MAX_HEAD_BYTES).len(), MAX_HEAD_BYTES);
    let chunked = with("Transfer-Encoding: chunked\r\n".into());
    let endless = "a".repeat(MAX_HEAD_BYTES);
    let mut world = World::new(0, Settings::default());
    for (request, status) in [
        (of_size(MAX_HEAD_BYTES), "200"),
        (of_size(MAX_HEAD_BYTES + 1), "431"),
        (of_size(10 * MAX_HEAD_BYTES), "431"),
        (of_count(MAX_HEADERS), "200"),
        (of_count(MAX_HEADERS + 1), "431"),
        (format!("{chunked}1;{endless}"), "400"),
        (format!("{chunked}0\r\nTrailer: {endless}"), "431"),
    ] {
        let call = world.call(request);
        assert_eq!(world.answer(&call).subject(), status);
    }
    world.assert_nothing_leaks();
}

#[test]
fn a_client_past_the_limit_waits_for_a_place() {
    let settings = Settings {
        max_clients: 2,
        ..Settings::default()
    };
    for_each_seed_with(settings, |world| {
        let served = [world.call(get("/hello")), world.call(get("/hello"))];
        world.run_for(SECOND);
        let waiting = world.call(get("/hello"));
        world.run_for(SECOND);
        assert!(served.iter().all(|call| call.has_input()) && !waiting.has_input());
        served[0].act(Connections::close);
        world.run_for(SECOND);
        assert_eq!(waiting.take_response(false).unwrap().body, b"hello");
    });
}

/// Runs for `seconds`, with the bound checked at every step. Returns the most that was queued.
fn watch_buffers(world: &mut World, seconds: u32) -> usize {
    fn most_unsent<T>(table: &Connections<T>) -> usize {
        let unsent = table.iter().map(|(id, _)| table.unsent(id));
        unsent.max().unwrap_or(0)
    }
    let mut peak = 0;
    let within_bounds = || {
        let proxy = world.proxy.state();
        let unsent = most_unsent(&proxy.clients).max(most_unsent(&proxy.upstreams));
        peak = peak.max(unsent);
        peak <= MOST_UNSENT
    };
    world
        .sim
        .run_while(seconds * SECOND, within_bounds)
        .unwrap();
    assert!(peak <= MOST_UNSENT, "{peak} bytes were queued");
    peak
}

fn large_body() -> Vec<u8> {
    let mut body = vec![0; LARGE];
    fastrand::Rng::with_seed(0).fill(&mut body);
    body
}

#[test]
fn a_client_that_does_not_read_holds_back_the_upstream() {
    let body = large_body();
    let download = Reply::new(wire::ok(&body));
    for_each_seed(|world| {
        world.script.set("/", download.clone());
        let call = world.call(get("/"));
        call.act(Connections::pause_reading);
        assert!(watch_buffers(world, 10) > 0);
        assert!(world.proxy.state().upstreams.bytes_read() < LARGE as u64);
        // The others are left to the stall timeout.
        if world.rng.bool() {
            call.act(Connections::resume_reading);
            watch_buffers(world, 10);
            assert!(call.take_response(false).unwrap().body == body);
        }
    });
}

#[test]
fn a_client_that_pipelines_and_does_not_read_is_held_back_too() {
    let download = Reply::new(wire::ok(&[7; 50_000]));
    for_each_seed(|world| {
        world.script.set("/", download.clone());
        let call = world.call(get("/").repeat(100));
        call.act(Connections::pause_reading);
        assert!(watch_buffers(world, 10) > 0);
        assert!(world.origin.state().requests.len() < 10);
    });
}

#[test]
fn an_upstream_that_does_not_read_holds_back_the_client() {
    let body = large_body();
    let upload = wire::with_length("PUT / HTTP/1.1\r\nHost: a\r\n", &body);
    for_each_seed(|world| {
        world
            .script
            .set("/", Reply::new("").early().then(Then::StopReading));
        let call = world.call(&upload);
        assert!(watch_buffers(world, 10) > 0);
        assert!(world.proxy.state().clients.bytes_read() < LARGE as u64);
        let is_in_time = world.rng.bool();
        if !is_in_time {
            assert_eq!(world.answer(&call).subject(), "504");
        }
        world
            .origin
            .call(|_, origin| origin.connections.resume_reading(origin.newest()));
        if is_in_time {
            watch_buffers(world, 10);
            assert!(world.origin.state().requests[0].body == body);
        }
    });
}
