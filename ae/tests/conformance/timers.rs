//! Time events.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ae::{Backend, EventLoop, Flags, Next};

use crate::support::*;

on_every_backend!(
    a_short_timer_is_never_early_and_does_not_spin,
    due_timers_run_by_deadline,
    a_timer_that_rearms_with_zero_starves_nothing,
    a_timer_made_by_a_timer_waits_an_iteration,
    the_next_delay_counts_from_the_callbacks_end,
    a_finished_timer_leaves_no_wakeup_behind,
    huge_delays_neither_fire_nor_spin,
    an_earlier_timer_shortens_the_wait,
    deleting_or_resetting_itself_overrides_the_return_value,
    a_due_timer_can_be_deleted_or_put_off,
    an_old_id_does_not_reach_a_new_timer,
    a_finalizer_runs_once_however_the_timer_ends,
);

fn a_short_timer_is_never_early_and_does_not_spin(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let delay = Duration::from_micros(300);
    for _ in 0..20 {
        let start = el.now();
        once(&mut el, delay, "timer");
        assert!((0..3).any(|_| turn_with(&mut el, WAIT) == ["timer"]));
        assert!(el.now() - start >= delay);
    }
}

fn due_timers_run_by_deadline(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let last = once(&mut el, NOW, "last");
    once(&mut el, NOW, "first");
    once(&mut el, NOW, "second");
    el.reset_time_event(last, ms(2));
    assert_eq!(run(&mut el), ["first", "second", "last"]);
}

fn a_timer_that_rearms_with_zero_starves_nothing(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, READ, "read");
    el.create_time_event(NOW, |el, log, _| {
        log.push("timer");
        if log.len() == 6 {
            el.stop();
        }
        Next::After(NOW)
    });
    assert_eq!(run(&mut el), ["read", "timer"].repeat(3));
}

fn a_timer_made_by_a_timer_waits_an_iteration(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    el.create_time_event(NOW, |el, log, _| {
        log.push("parent");
        once(el, NOW, "child");
        Next::Stop
    });
    assert_eq!(turn(&mut el), ["parent"]);
    assert_eq!(turn(&mut el), ["child"]);
}

fn the_next_delay_counts_from_the_callbacks_end(backend: Box<dyn Backend>) {
    let mut el = EventLoop::with_backend(backend);
    el.create_time_event(NOW, |el, ended: &mut Option<Instant>, _| {
        if let Some(ended) = ended.take() {
            assert!(el.now() - ended >= ms(5));
            return Next::Stop;
        }
        assert_sleeps(el); // Takes 15 ms, on any clock.
        *ended = Some(el.now());
        Next::After(ms(5))
    });
    let mut ended = None;
    el.run(&mut ended).unwrap();
    assert_eq!(ended, None);
}

fn a_finished_timer_leaves_no_wakeup_behind(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    for deleted in [false, true] {
        let (socket, peer) = readable();
        watch(&mut el, &socket, READ, "read");
        let timer = once(&mut el, ms(2), "timer");
        if deleted {
            // The backend gets to hear of its deadline first.
            turn_with(&mut el, WAIT);
            el.delete_time_event(timer);
        } else {
            el.set_interest(&socket, NONE).unwrap();
            assert_eq!(run(&mut el), ["timer"]);
            el.set_interest(&socket, READ).unwrap();
        }
        std::io::Read::read_exact(&mut &*socket, &mut [0]).unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(ms(20));
            drop(peer);
        });
        assert_eq!(turn_with(&mut el, WAIT), ["read"]);
        el.delete_file_event(&socket, READ);
    }
}

fn huge_delays_neither_fire_nor_spin(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    for delay in [Duration::MAX, ms(1 << 31), ms(1 << 32)] {
        let (socket, peer) = pair();
        watch(&mut el, &socket, READ, "read");
        let timer = once(&mut el, delay, "huge");
        assert_sleeps(&mut el);
        // Now the backend is handed the long timeout itself.
        std::thread::spawn(move || {
            std::thread::sleep(ms(10));
            drop(peer);
        });
        let start = el.now();
        let log = turn_with(&mut el, WAIT);
        let jumped_a_day = el.now() - start == Duration::from_hours(24);
        assert!(
            log == ["read"] || (log.is_empty() && jumped_a_day),
            "{log:?}"
        );
        assert!(el.delete_time_event(timer));
        el.delete_file_event(&socket, READ);
    }
}

fn an_earlier_timer_shortens_the_wait(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    let timer = once(&mut el, Duration::from_hours(1), "timer");
    watch(&mut el, &socket, READ, "read");
    assert_eq!(turn_with(&mut el, WAIT), ["read"]);
    el.delete_file_event(&socket, READ);
    assert!(el.reset_time_event(timer, ms(1)));
    assert_eq!(run(&mut el), ["timer"]);
}

fn deleting_or_resetting_itself_overrides_the_return_value(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    el.create_time_event(NOW, |el, log, id| {
        if log.is_empty() {
            log.push("reset");
            assert!(el.reset_time_event(id, NOW));
            Next::Stop
        } else {
            log.push("deleted");
            assert!(el.delete_time_event(id));
            assert!(!el.reset_time_event(id, NOW));
            Next::After(NOW)
        }
    });
    assert_eq!(turn(&mut el), ["reset"]);
    let mut log = vec!["reset"];
    el.run(&mut log).unwrap();
    assert_eq!(log, ["reset", "deleted"]);
}

fn a_due_timer_can_be_deleted_or_put_off(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let later = Rc::new(Cell::new(None));
    let ids = later.clone();
    el.create_time_event(NOW, move |el, _, _| {
        let (deleted, put_off) = ids.get().unwrap();
        assert!(el.delete_time_event(deleted) && el.reset_time_event(put_off, NOW));
        Next::Stop
    });
    later.set(Some((
        once(&mut el, NOW, "deleted"),
        once(&mut el, NOW, "put off"),
    )));
    assert!(turn(&mut el).is_empty());
    assert_eq!(run(&mut el), ["put off"]);
}

fn an_old_id_does_not_reach_a_new_timer(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let old = once(&mut el, NOW, "old");
    assert!(el.delete_time_event(old));
    assert_ne!(once(&mut el, NOW, "new"), old);
    assert!(!el.delete_time_event(old) && !el.reset_time_event(old, Duration::MAX));
    assert_eq!(run(&mut el), ["new"]);
}

fn a_finalizer_runs_once_however_the_timer_ends(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let finalized = Rc::new(Cell::new(0));
    let [_stops, deleted, _dropped] = [NOW, NOW, Duration::MAX].map(|delay| {
        let count = finalized.clone();
        let finalizer = move || count.set(count.get() + 1);
        el.create_time_event_with_finalizer(delay, |_, _, _| Next::Stop, finalizer)
    });
    el.delete_time_event(deleted);
    assert_eq!(finalized.get(), 1);
    turn_with(&mut el, Flags::TIME_EVENTS);
    assert_eq!(finalized.get(), 2);
    drop(el);
    assert_eq!(finalized.get(), 3);
}
