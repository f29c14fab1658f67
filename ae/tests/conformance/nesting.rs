//! Iterations that run inside a callback.

use std::cell::Cell;
use std::io::Read;
use std::rc::Rc;

use ae::{Backend, Next};

use crate::support::*;

on_every_backend!(
    an_fd_that_a_nested_call_dispatched_leaves_the_outer_batch,
    a_running_callbacks_fd_does_not_end_a_nested_wait,
    a_running_timers_deadline_does_not_end_a_nested_wait,
    the_fds_other_callback_still_runs,
    running_hooks_are_skipped,
    due_timers_run_once_between_the_two_levels,
    a_finalizer_waits_for_a_callback_that_deleted_itself,
    a_nested_callback_may_delete_the_outer_one,
);

fn an_fd_that_a_nested_call_dispatched_leaves_the_outer_batch(backend: Box<dyn Backend>) {
    let (mut el, pairs) = (Loop::with_backend(backend), [readable(), readable()]);
    for (socket, _) in &pairs {
        el.create_file_event(socket.clone(), READ, |el, log, socket, _| {
            (&**socket).read_exact(&mut [0]).unwrap();
            log.push("enter");
            el.process_events(log, NO_WAIT).unwrap();
            log.push("leave");
        })
        .unwrap();
    }
    assert_eq!(turn(&mut el), ["enter", "enter", "leave", "leave"]);
}

fn a_running_callbacks_fd_does_not_end_a_nested_wait(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    el.create_file_event(socket, READ, |el, log, socket, _| {
        assert_sleeps(el);
        el.set_interest(socket, BOTH).unwrap();
        el.mark_ready(socket, READ);
        assert_sleeps(el);
        assert_eq!(el.process_events(log, WAIT).unwrap(), 0);
        log.push("slept");
    })
    .unwrap();
    assert_eq!(turn(&mut el), ["slept"]);
    assert_eq!(turn(&mut el), ["slept"]);
}

fn a_running_timers_deadline_does_not_end_a_nested_wait(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    el.create_time_event(NOW, |el, log, id| {
        el.reset_time_event(id, NOW);
        assert_sleeps(el);
        log.push("slept");
        Next::Stop
    });
    assert_eq!(turn(&mut el), ["slept"]);
    assert_eq!(turn(&mut el), ["slept"]);
}

fn the_fds_other_callback_still_runs(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, WRITE, "write");
    el.create_file_event(socket, READ, |el, log, _, _| {
        el.process_events(log, WAIT).unwrap();
        log.push("read");
    })
    .unwrap();
    assert_eq!(turn(&mut el), ["write", "read"]);
}

fn running_hooks_are_skipped(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    el.set_after_sleep(|_, log| log.push("after"));
    el.set_before_sleep(|el, log| {
        log.push("before");
        el.process_events(log, NO_WAIT).unwrap();
    });
    assert_eq!(turn(&mut el), ["before", "after", "after"]);
}

fn due_timers_run_once_between_the_two_levels(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    el.create_time_event(NOW, |el, log, _| {
        el.process_events(log, WAIT).unwrap();
        log.push("first");
        Next::Stop
    });
    el.create_time_event(NOW, |_, log, _| {
        log.push("second");
        Next::After(NOW)
    });
    assert_eq!(turn(&mut el), ["second", "first"]);
}

fn a_finalizer_waits_for_a_callback_that_deleted_itself(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let finalized = Rc::new(Cell::new(0));
    let (seen, count) = (finalized.clone(), finalized.clone());
    let callback = move |el: &mut Loop, log: &mut Log, id| {
        el.delete_time_event(id);
        once(el, NOW, "takes its slot");
        el.process_events(log, WAIT).unwrap();
        assert_eq!(seen.get(), 0);
        Next::After(NOW)
    };
    el.create_time_event_with_finalizer(NOW, callback, move || count.set(count.get() + 1));
    assert_eq!(run(&mut el), ["takes its slot"]);
    assert_eq!(finalized.get(), 1);
}

fn a_nested_callback_may_delete_the_outer_one(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    el.create_file_event(socket.clone(), READ, |el, log, socket, _| {
        let socket = socket.clone();
        el.create_time_event(NOW, move |el, _, _| {
            el.delete_file_event(&socket, READ);
            watch(el, &socket, READ, "successor");
            Next::Stop
        });
        for _ in 0..2 {
            el.process_events(log, WAIT).unwrap();
        }
        log.push("outer");
    })
    .unwrap();
    assert_eq!(turn(&mut el), ["successor", "outer"]);
    assert_eq!(turn(&mut el), ["successor"]);
    assert_eq!(Rc::strong_count(&socket), 2);
}
