//! The order of an iteration, its flags, stopping, and panics.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use ae::{Backend, Flags, Next};

use crate::support::*;

on_every_backend!(
    the_steps_run_in_order_and_callbacks_are_counted,
    each_flag_selects_its_step,
    with_nothing_to_wait_for_it_returns,
    the_timeout_is_decided_after_the_hook,
    the_dont_wait_switch_lasts_until_it_is_cleared,
    stop_lets_the_iteration_finish,
    stop_in_before_sleep_needs_no_timer,
    a_stop_before_run_is_not_lost,
    run_returns_the_first_error,
    a_hook_may_replace_itself,
    every_kind_of_callback_may_change_events,
    a_panic_in_a_file_callback_leaves_the_loop_usable,
    a_panic_in_a_timer_or_hook_leaves_the_loop_usable,
);

/// Both hooks, a ready fd and a due timer that repeats.
fn with_one_of_each(backend: Box<dyn Backend>) -> Loop {
    let (mut el, (socket, _)) = (Loop::with_backend(backend), readable());
    el.create_time_event(NOW, |_, log, _| {
        log.push("timer");
        Next::After(NOW)
    });
    watch(&mut el, &socket, READ, "file");
    el.set_after_sleep(|_, log| log.push("after"));
    el.set_before_sleep(|_, log| log.push("before"));
    el
}

/// A loop that would sleep for ever, and what keeps it so.
fn with_an_idle_fd(backend: Box<dyn Backend>) -> (Loop, impl Sized) {
    let (mut el, (socket, peer)) = (Loop::with_backend(backend), pair());
    watch(&mut el, &socket, READ, "idle");
    (el, peer)
}

fn the_steps_run_in_order_and_callbacks_are_counted(backend: Box<dyn Backend>) {
    let (mut el, mut log) = (with_one_of_each(backend), Log::new());
    assert_eq!(el.process_events(&mut log, WAIT).unwrap(), 2);
    assert_eq!(log, ["before", "after", "file", "timer"]);
}

fn each_flag_selects_its_step(backend: Box<dyn Backend>) {
    let el = &mut with_one_of_each(backend);
    assert!(turn_with(el, Flags::empty()).is_empty());
    assert_eq!(turn_with(el, Flags::TIME_EVENTS), ["timer"]);
    assert_eq!(turn_with(el, Flags::FILE_EVENTS), ["file"]);
    assert_eq!(turn_with(el, Flags::CALL_BEFORE_SLEEP), ["before"]);
    assert_eq!(
        turn_with(el, WAIT - Flags::CALL_BEFORE_SLEEP),
        ["after", "file", "timer"]
    );
    assert_eq!(
        turn_with(el, WAIT - Flags::CALL_AFTER_SLEEP),
        ["before", "file", "timer"]
    );
}

fn with_nothing_to_wait_for_it_returns(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    assert_eq!(el.process_events(&mut Log::new(), WAIT).unwrap(), 0);
    assert!(run(&mut el).is_empty());

    let timer = once(&mut el, Duration::MAX, "never");
    assert!(turn_with(&mut el, Flags::FILE_EVENTS).is_empty());
    el.delete_time_event(timer);
    let (socket, _peer) = pair();
    watch(&mut el, &socket, READ, "idle");
    assert!(turn_with(&mut el, Flags::TIME_EVENTS).is_empty());
}

fn the_timeout_is_decided_after_the_hook(backend: Box<dyn Backend>) {
    let (mut el, _peer) = with_an_idle_fd(backend);
    el.set_before_sleep(|el, _| _ = once(el, NOW, "from the hook"));
    assert_eq!(turn_with(&mut el, WAIT), ["from the hook"]);
}

fn the_dont_wait_switch_lasts_until_it_is_cleared(backend: Box<dyn Backend>) {
    let (mut el, _peer) = with_an_idle_fd(backend);
    assert!(turn_with(&mut el, NO_WAIT).is_empty());
    el.set_dont_wait(true);
    for _ in 0..3 {
        assert!(turn_with(&mut el, WAIT).is_empty());
    }
    el.set_dont_wait(false);
    assert_sleeps(&mut el);
}

fn stop_lets_the_iteration_finish(backend: Box<dyn Backend>) {
    let mut el = with_one_of_each(backend);
    el.set_after_sleep(|el, _| el.stop());
    for _ in 0..2 {
        assert_eq!(run(&mut el), ["before", "file", "timer"]);
        assert!(!el.is_stopping());
    }
}

fn stop_in_before_sleep_needs_no_timer(backend: Box<dyn Backend>) {
    let (mut el, _peer) = with_an_idle_fd(backend);
    el.set_before_sleep(|el, log| {
        log.push("before");
        el.stop();
    });
    assert_eq!(run(&mut el), ["before"]);
}

fn a_stop_before_run_is_not_lost(backend: Box<dyn Backend>) {
    let (mut el, _peer) = with_an_idle_fd(backend);
    el.stop();
    assert!(el.is_stopping());
    assert!(run(&mut el).is_empty());
    assert_sleeps(&mut el);
}

fn run_returns_the_first_error(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    for kind in [ErrorKind::StorageFull, ErrorKind::Other] {
        el.create_time_event(NOW, move |el, _, _| {
            el.stop_with_error(io::Error::from(kind));
            Next::Stop
        });
    }
    assert_eq!(
        el.run(&mut Log::new()).unwrap_err().kind(),
        ErrorKind::StorageFull
    );
    assert!(run(&mut el).is_empty());
}

fn a_hook_may_replace_itself(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    el.set_before_sleep(|el, log| {
        log.push("first");
        el.set_before_sleep(|_, log| log.push("second"));
    });
    assert_eq!(turn(&mut el), ["first"]);
    assert_eq!(turn(&mut el), ["second"]);
}

fn every_kind_of_callback_may_change_events(backend: Box<dyn Backend>) {
    fn churn(el: &mut Loop, log: &mut Log) {
        let (socket, _peer) = readable();
        watch(el, &socket, BOTH, "deleted");
        let timer = once(el, NOW, "deleted");
        el.delete_file_event(&socket, BOTH);
        el.delete_time_event(timer);
        log.push("churned");
    }
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    el.set_before_sleep(churn);
    el.set_after_sleep(churn);
    el.create_file_event(socket, READ, |el, log, _, _| churn(el, log))
        .unwrap();
    el.create_time_event(NOW, |el, log, _| {
        churn(el, log);
        Next::After(NOW)
    });
    for _ in 0..2 {
        assert_eq!(turn(&mut el), ["churned"; 4]);
    }
}

fn assert_panics(el: &mut Loop) {
    let panic = catch_unwind(AssertUnwindSafe(|| turn(el))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"on purpose"));
}

fn a_panic_in_a_file_callback_leaves_the_loop_usable(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (with_one_of_each(backend), readable());
    let mut first = first_time();
    el.create_file_event(socket, READ, move |el, log, _, _| {
        if first() {
            // Nesting hides this fd from the backend, which the unwinding must undo.
            turn(el);
            panic!("on purpose");
        }
        log.push("file");
    })
    .unwrap();
    assert_panics(&mut el);
    assert_eq!(turn(&mut el), ["before", "after", "file", "file", "timer"]);
}

fn a_panic_in_a_timer_or_hook_leaves_the_loop_usable(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let broken = el.create_time_event(NOW, |_, _, _| panic!("on purpose"));
    once(&mut el, NOW, "next in line");
    assert_panics(&mut el);
    assert!(!el.delete_time_event(broken));
    assert_eq!(run(&mut el), ["next in line"]);

    let mut first = first_time();
    el.set_after_sleep(move |_, log| {
        assert!(!first(), "on purpose");
        log.push("after");
    });
    assert_panics(&mut el);
    assert_eq!(turn(&mut el), ["after"]);
}
