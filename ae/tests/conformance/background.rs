//! Timers and fds that do not keep `run` going.

use std::time::Duration;

use ae::{Backend, Next};

use crate::support::*;

on_every_backend!(
    a_limit_in_the_background_is_not_waited_out,
    background_events_are_served_while_others_keep_the_loop_alive,
    process_events_does_wait_for_the_background,
    an_event_can_come_back_to_the_foreground,
    the_background_ends_with_its_event,
    a_run_inside_a_timer_is_not_kept_alive_by_that_timer,
);

const NEVER: Duration = Duration::MAX;

fn a_limit_in_the_background_is_not_waited_out(backend: Box<dyn Backend>) {
    let (mut el, (idle, _peer)) = (Loop::with_backend(backend), pair());
    let limit = once(&mut el, NEVER, "limit");
    watch(&mut el, &idle, READ, "idle");
    assert!(el.set_time_event_background(limit, true) && el.set_file_event_background(&idle, true));
    once(&mut el, ms(1), "work");
    assert_eq!(run(&mut el), ["work"]);
    assert!(!el.is_alive() && el.delete_time_event(limit));
}

fn background_events_are_served_while_others_keep_the_loop_alive(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    let foreground = once(&mut el, NEVER, "never");
    el.create_file_event(socket.clone(), READ, move |el, log, socket, _| {
        log.push("read");
        el.set_interest(socket, NONE).unwrap();
        let timer = el.create_time_event(ms(1), move |el, log, _| {
            log.push("timer");
            el.delete_time_event(foreground);
            Next::After(NOW)
        });
        el.set_time_event_background(timer, true);
    })
    .unwrap();
    el.set_file_event_background(&socket, true);
    assert_eq!(run(&mut el), ["read", "timer"]);
}

fn process_events_does_wait_for_the_background(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let timer = once(&mut el, ms(1), "timer");
    el.set_time_event_background(timer, true);
    assert!(run(&mut el).is_empty());
    let log = (0..3).flat_map(|_| turn_with(&mut el, WAIT));
    assert_eq!(Vec::from_iter(log), ["timer"]);
}

fn an_event_can_come_back_to_the_foreground(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), pair());
    let timer = once(&mut el, NEVER, "timer");
    for background in [true, true, false, false, true] {
        el.set_time_event_background(timer, background);
        assert_eq!(el.is_alive(), !background);
    }
    watch(&mut el, &socket, READ, "read");
    for background in [true, true, false, false, true] {
        el.set_file_event_background(&socket, background);
        assert_eq!(el.is_alive(), !background);
        el.set_interest(&socket, NONE).unwrap();
        assert!(!el.is_alive());
        el.set_interest(&socket, BOTH).unwrap();
        assert_eq!(el.is_alive(), !background);
    }
}

fn the_background_ends_with_its_event(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), pair());
    let [fired, deleted] = [NOW, NEVER].map(|after| once(&mut el, after, "timer"));
    watch(&mut el, &socket, READ, "read");
    el.set_file_event_background(&socket, true);
    el.set_time_event_background(fired, true);
    el.set_time_event_background(deleted, true);
    assert_eq!(turn(&mut el), ["timer"]);
    el.delete_time_event(deleted);
    el.delete_file_event(&socket, READ);
    assert!(!el.set_time_event_background(fired, true));
    assert!(!el.set_file_event_background(&socket, true));

    let successor = once(&mut el, NEVER, "timer");
    assert!(el.is_alive() && el.delete_time_event(successor));
    watch(&mut el, &socket, READ, "read");
    assert!(el.is_alive());
}

fn a_run_inside_a_timer_is_not_kept_alive_by_that_timer(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let limit = once(&mut el, NEVER, "limit");
    el.set_time_event_background(limit, true);
    el.create_time_event(NOW, |el, log, _| {
        once(el, ms(1), "inner");
        el.run(log).unwrap();
        Next::Stop
    });
    assert_eq!(run(&mut el), ["inner"]);
}
