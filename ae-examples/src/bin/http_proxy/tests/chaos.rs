//! Random traffic under random faults.

use std::collections::BTreeSet;

use ae::net::Connections;

use super::peers::{Call, Reply, Then};
use super::wire::{self, FRAMINGS, Framing, OK};
use super::{HOUR, SECOND, SEEDS, World};
use crate::proxy::Settings;

const LINKS: [&str; 2] = ["callers", "origin"];

/// A request, and what must come of it.
struct Order {
    path: String,
    /// A POST's body. A GET has none.
    upload: Vec<u8>,
    download: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Right,
    BadGateway,
    GatewayTimeout,
    VisibleError,
}

fn place_orders(world: &mut World, client: usize, framings: &[Framing]) -> (Call, Vec<Order>) {
    let (mut pipeline, mut orders) = (Vec::new(), Vec::new());
    let is_http_1_0 = world.rng.u8(..4) == 0;
    for index in 0..if is_http_1_0 { 1 } else { 3 } {
        let (path, download) = (format!("/{client}/{index}"), world.body(8000));
        let framing = *world.rng.choice(framings).unwrap();
        let mut reply = Reply::new(wire::framed(OK, framing, &download, &mut world.rng));
        if framing == Framing::UntilClose {
            reply.then = Then::Close;
        }
        world.script.set(&path, reply);

        let mut upload = Vec::new();
        if is_http_1_0 {
            pipeline.extend(format!("GET {path} HTTP/1.0\r\n\r\n").bytes());
        } else if world.rng.bool() {
            pipeline.extend(super::get(&path));
        } else {
            upload = world.body(8000);
            let start = format!("POST {path} HTTP/1.1\r\nHost: example\r\n");
            let framing = FRAMINGS[world.rng.usize(..2)];
            pipeline.extend(wire::framed(&start, framing, &upload, &mut world.rng));
        }
        orders.push(Order {
            path,
            upload,
            download,
        });
    }
    let call = world.call(pipeline);
    if world.rng.bool() {
        call.act(Connections::half_close);
    }
    (call, orders)
}

fn cause_a_fault(world: &mut World, may_crash: bool) {
    let peer = world.rng.choice(LINKS).unwrap();
    match world.rng.u8(..8) {
        0 => world.sim.partition("proxy", peer),
        1 | 2 => world.sim.heal("proxy", peer),
        3 => world.sim.reset("proxy", peer),
        4 => world.sim.set_refusing("origin", world.rng.bool()),
        5 if may_crash => world.sim.restart("origin").unwrap(),
        6 => world.run_for_up_to(100 * SECOND),
        _ => {}
    }
}

fn judge(call: &Call, orders: &[Order]) -> Outcome {
    assert!(call.end().is_some(), "a client was left hanging");
    for order in orders {
        let Some(answer) = call.take_response(false) else {
            return Outcome::VisibleError;
        };
        match answer.subject() {
            "200" => assert!(answer.body == order.download, "a wrong body looked whole"),
            "502" => return Outcome::BadGateway,
            "504" => return Outcome::GatewayTimeout,
            // A partition held up the request itself.
            "408" => return Outcome::VisibleError,
            other => panic!("the answer was {other}"),
        }
    }
    assert!(!call.has_input());
    Outcome::Right
}

fn run(world: &mut World) -> Vec<Outcome> {
    // No proxy can tell a crash from the end of a body that ends at a close, so a run has only one.
    let may_crash = world.rng.bool();
    let framings = &FRAMINGS[..if may_crash { 2 } else { 3 }];
    let mut clients = Vec::new();
    for client in 0..4 {
        clients.push(place_orders(world, client, framings));
        for _ in 0..2 {
            world.run_for_up_to(SECOND / 10);
            cause_a_fault(world, may_crash);
        }
    }
    world.sim.set_refusing("origin", false);
    for peer in LINKS {
        world.sim.heal("proxy", peer);
    }
    world.run_for(HOUR);

    for order in clients.iter().flat_map(|(_, orders)| orders) {
        let origin = world.origin.state();
        let seen = Vec::from_iter(
            origin
                .requests
                .iter()
                .filter(|it| it.subject() == order.path),
        );
        assert!(seen.iter().all(|request| request.body == order.upload));
        assert!(
            order.upload.is_empty() || seen.len() <= 1,
            "a POST was repeated"
        );
    }
    world.assert_serves();
    world.assert_nothing_leaks();
    Vec::from_iter(clients.iter().map(|(call, orders)| judge(call, orders)))
}

#[test]
fn every_answer_is_right_or_plainly_an_error() {
    let runs = (0..SEEDS).flat_map(|seed| run(&mut World::new(seed, Settings::default())));
    let outcomes = BTreeSet::from_iter(runs);
    assert_eq!(outcomes.len(), 4, "the faults led only to {outcomes:?}");
}

#[test]
fn a_seed_decides_the_whole_run() {
    let trace = |seed| {
        let mut world = World::new(seed, Settings::default());
        world.sim.start_trace();
        run(&mut world);
        world.sim.trace()
    };
    let mut traces = BTreeSet::new();
    for seed in 0..100 {
        let first = trace(seed);
        assert!(first == trace(seed), "seed {seed} ran in two ways");
        assert!(traces.insert(first), "seed {seed} ran like another");
    }
}
