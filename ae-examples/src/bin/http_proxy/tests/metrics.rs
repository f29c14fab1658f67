//! The metrics component, on a loop that has no state and no proxy.

use std::cell::Cell;
use std::rc::Rc;

use ae::EventLoop;
use ae::net::Listener;

use super::peers::Call;
use super::{MILLISECOND, SECOND, World, for_each_seed, get};
use crate::metrics::Metrics;

/// Returns what unmounts it.
fn mount(world: &mut World) -> impl FnOnce() + use<> {
    let mounted = Rc::new(Cell::new(None));
    let handle = mounted.clone();
    let host = world.sim.add_host("bare", move |el: &mut EventLoop<()>| {
        let listener = Listener::tcp(([0, 0, 0, 0], 9100))?;
        handle.set(Some(Metrics::mount(el, listener, |()| "up 1\n".into())?));
        Ok(())
    });
    let host = host.unwrap();
    move || {
        let unmount = |el: &mut _, state: &mut _| mounted.take().unwrap().unmount(el, state);
        host.call(unmount).unwrap();
    }
}

fn scrape(world: &World, request: &[u8]) -> Call {
    Call::open(&world.callers, (world.sim.address("bare"), 9100), request)
}

#[test]
fn it_serves_and_unmounts_without_a_trace() {
    for_each_seed(|world| {
        let unmount = mount(world);
        let call = scrape(world, &get("/metrics"));
        assert_eq!(world.answer(&call).body, b"up 1\n");
        let unfinished = scrape(world, b"GET /met");
        world.run_for(SECOND);

        unmount();
        world.assert_exits_within("bare", MILLISECOND);
        assert!(world.wait_for_end(&unfinished) < SECOND);
    });
}

#[test]
fn it_has_limits_and_a_timeout_of_its_own() {
    let mut world = World::new(0, Default::default());
    let _unmount = mount(&mut world);
    for (request, status) in [
        (get("/other"), "404"),
        (b"nonsense\r\n\r\n".to_vec(), "400"),
        (vec![b'a'; 20_000], "431"),
    ] {
        let call = scrape(&world, &request);
        assert_eq!(world.answer(&call).subject(), status);
    }

    let silent = Vec::from_iter((0..16).map(|_| scrape(&world, b"")));
    world.run_for(SECOND / 2);
    let call = scrape(&world, &get("/metrics"));
    assert_eq!(world.answer(&call).subject(), "503");
    assert_eq!(world.wait_for_end(&silent[0]).as_secs(), 9);
    world.run_for(SECOND);
    let call = scrape(&world, &get("/metrics"));
    assert_eq!(world.answer(&call).subject(), "200");
}
