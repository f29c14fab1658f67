//! Hooks that are added beside the ones that are set.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use ae::Backend;

use crate::support::*;

on_every_backend!(
    the_set_hook_is_first_and_added_ones_follow_in_order,
    a_hook_may_remove_itself_and_others,
    a_hook_that_is_added_by_a_hook_waits_for_the_next_iteration,
    a_nested_iteration_skips_only_the_running_hook,
    a_hook_that_panics_keeps_its_place,
    every_after_sleep_hook_sees_the_ready_fds,
);

fn the_set_hook_is_first_and_added_ones_follow_in_order(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let first = el.add_before_sleep(|_, log| log.push("before 1"));
    let after = el.add_after_sleep(|_, log| log.push("after 1"));
    el.add_before_sleep(|_, log| log.push("before 2"));
    el.set_before_sleep(|_, log| log.push("replaced"));
    el.set_before_sleep(|_, log| log.push("before"));
    el.set_after_sleep(|_, log| log.push("after"));
    assert_eq!(
        turn(&mut el),
        ["before", "before 1", "before 2", "after", "after 1"]
    );

    assert!(el.remove_hook(first) && el.remove_hook(after));
    el.add_before_sleep(|_, log| log.push("before 3"));
    assert!(!el.remove_hook(first), "an id is never reused");
    assert_eq!(turn(&mut el), ["before", "before 2", "before 3", "after"]);
}

fn a_hook_may_remove_itself_and_others(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let doomed = Rc::new(Cell::new(Vec::new()));
    let known = doomed.clone();
    let first = el.add_before_sleep(move |el, log| {
        assert!(known.take().into_iter().all(|id| el.remove_hook(id)));
        log.push("first");
    });
    let second = el.add_before_sleep(|_, log| log.push("second"));
    el.add_before_sleep(|_, log| log.push("third"));
    doomed.set(vec![first, second]);
    assert_eq!(turn(&mut el), ["first", "third"]);
    assert_eq!(
        (turn(&mut el), Rc::strong_count(&doomed)),
        (vec!["third"], 1)
    );
}

fn a_hook_that_is_added_by_a_hook_waits_for_the_next_iteration(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    el.add_before_sleep(|el, log| {
        log.push("parent");
        el.add_before_sleep(|_, log| log.push("child"));
    });
    assert_eq!(turn(&mut el), ["parent"]);
    assert_eq!(turn(&mut el), ["parent", "child"]);
}

fn a_nested_iteration_skips_only_the_running_hook(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    el.add_before_sleep(|_, log| log.push("a"));
    el.add_before_sleep(|el, log| {
        log.push("(");
        el.process_events(log, NO_WAIT).unwrap();
        log.push(")");
    });
    el.add_before_sleep(|_, log| log.push("b"));
    assert_eq!(turn(&mut el).concat(), "a(ab)b");
}

fn a_hook_that_panics_keeps_its_place(backend: Box<dyn Backend>) {
    let (mut el, mut is_first) = (Loop::with_backend(backend), first_time());
    el.add_before_sleep(move |_, log| {
        assert!(!is_first());
        log.push("fragile");
    });
    el.add_before_sleep(|_, log| log.push("sound"));
    catch_unwind(AssertUnwindSafe(|| turn(&mut el))).unwrap_err();
    assert_eq!(turn(&mut el), ["fragile", "sound"]);
}

fn every_after_sleep_hook_sees_the_ready_fds(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, READ, "read");
    for _ in 0..2 {
        el.add_after_sleep(|el, log| log.extend(el.ready_fds().map(|_| "seen")));
    }
    assert_eq!(turn_with(&mut el, WAIT), ["seen", "seen", "read"]);
}
