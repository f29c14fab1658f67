//! Creating, changing and deleting file events.

use std::io::{ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::rc::Rc;

use ae::{Backend, Interest};

use crate::support::*;

on_every_backend!(
    readiness_is_level_triggered,
    read_runs_before_write,
    the_barrier_runs_write_before_read,
    a_callback_for_both_directions_runs_once,
    interest_is_checked_before_each_call,
    a_new_callback_replaces_its_own_directions,
    a_callback_may_replace_itself,
    deleting_writable_clears_the_barrier,
    an_empty_interest_pauses_the_fd,
    a_direction_borrows_the_others_callback,
    the_source_lives_as_long_as_its_callback,
    bad_registrations_change_nothing,
    the_set_size_limits_fds,
    a_mark_is_dispatched_once,
    a_mark_waits_while_its_direction_is_not_watched,
);

fn readiness_is_level_triggered(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, READ, "read");
    for _ in 0..3 {
        assert_eq!(turn_with(&mut el, WAIT), ["read"]);
    }
    (&*socket).read_exact(&mut [0]).unwrap();
    assert_sleeps(&mut el);
}

fn read_runs_before_write(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, WRITE, "write");
    watch(&mut el, &socket, READ, "read");
    assert_eq!(el.interest(&socket), BOTH);
    assert_eq!(turn(&mut el), ["read", "write"]);
}

fn the_barrier_runs_write_before_read(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, READ, "read");
    watch(&mut el, &socket, WRITE | Interest::BARRIER, "write");
    assert_eq!(turn(&mut el), ["write", "read"]);
}

fn a_callback_for_both_directions_runs_once(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (ae::EventLoop::with_backend(backend), readable());
    let record = |_: &mut _, calls: &mut Vec<_>, _: &_, ready| calls.push(ready);
    el.create_file_event(socket.clone(), BOTH, record).unwrap();
    let mut calls = Vec::new();
    assert_eq!(el.process_events(&mut calls, WAIT).unwrap(), 1);
    el.set_interest(&socket, BOTH | Interest::BARRIER).unwrap();
    assert_eq!(el.process_events(&mut calls, WAIT).unwrap(), 1);
    (&*socket).read_exact(&mut [0]).unwrap();
    assert_eq!(el.process_events(&mut calls, WAIT).unwrap(), 1);
    assert_eq!(calls, [BOTH, BOTH, WRITE]);
}

fn interest_is_checked_before_each_call(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, WRITE, "write");
    el.create_file_event(socket, READ, |el, log, socket, _| {
        log.push("read");
        el.set_interest(socket, READ).unwrap();
    })
    .unwrap();
    assert_eq!(turn(&mut el), ["read"]);
}

fn a_new_callback_replaces_its_own_directions(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, BOTH, "old");
    watch(&mut el, &socket, READ, "new");
    assert_eq!(turn(&mut el), ["new", "old"]);
    watch(&mut el, &socket, BOTH, "newest");
    assert_eq!(turn(&mut el), ["newest"]);
    assert_eq!(Rc::strong_count(&socket), 2);
}

fn a_callback_may_replace_itself(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    el.create_file_event(socket, READ, |el, log, socket, _| {
        log.push("first");
        watch(el, socket, READ, "second");
    })
    .unwrap();
    assert_eq!(turn(&mut el), ["first"]);
    assert_eq!(turn(&mut el), ["second"]);
}

fn deleting_writable_clears_the_barrier(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, READ, "read");
    watch(&mut el, &socket, WRITE | Interest::BARRIER, "write");
    el.delete_file_event(&socket, WRITE);
    assert_eq!(el.interest(&socket), READ);
    watch(&mut el, &socket, WRITE, "write");
    assert_eq!(turn(&mut el), ["read", "write"]);
}

fn an_empty_interest_pauses_the_fd(backend: Box<dyn Backend>) {
    let (mut el, (socket, peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, READ, "read");
    el.set_interest(&socket, NONE).unwrap();
    drop(peer); // Not even a hang-up gets through.
    assert_sleeps(&mut el);
    assert!(run(&mut el).is_empty());
    el.set_interest(&socket, READ).unwrap();
    assert_eq!(turn(&mut el), ["read"]);
}

fn a_direction_borrows_the_others_callback(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), pair());
    watch(&mut el, &socket, READ, "only");
    el.set_interest(&socket, BOTH).unwrap();
    assert_eq!(turn(&mut el), ["only"]);
    el.delete_file_event(&socket, READ);
    assert_eq!(turn(&mut el), ["only"]);
    el.delete_file_event(&socket, WRITE);
    assert_eq!(Rc::strong_count(&socket), 1);
}

fn the_source_lives_as_long_as_its_callback(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    let source = Rc::downgrade(&socket);
    el.create_file_event(socket, READ, |el, log, socket, _| {
        el.delete_file_event(socket, READ);
        (&**socket).read_exact(&mut [0]).unwrap();
        log.push("still open");
    })
    .unwrap();
    assert_eq!(run(&mut el), ["still open"]);
    assert_eq!(source.strong_count(), 0);
}

fn bad_registrations_change_nothing(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    for stranger in [socket.as_raw_fd(), -1, i32::MAX] {
        assert_eq!(
            el.set_interest(&stranger, READ).unwrap_err().kind(),
            ErrorKind::NotFound
        );
        el.delete_file_event(&stranger, BOTH);
        el.mark_ready(&stranger, BOTH);
        assert_eq!(el.interest(&stranger), NONE);
    }
    watch(&mut el, &socket, READ, "read");
    for no_direction in [NONE, Interest::BARRIER] {
        let refused = el.create_file_event(socket.clone(), no_direction, |_, _, _, _| panic!());
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!((el.interest(&socket), Rc::strong_count(&socket)), (READ, 2));
    assert_eq!(turn(&mut el), ["read"]);
}

fn the_set_size_limits_fds(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    let fd = socket.as_raw_fd() as usize;
    el.resize_set(fd).unwrap();
    let refused = el.create_file_event(socket.clone(), READ, |_, _, _, _| panic!());
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);

    el.resize_set(fd + 1).unwrap();
    watch(&mut el, &socket, READ, "read");
    assert_eq!(
        el.resize_set(fd).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    assert_eq!(el.set_size(), fd + 1);
    assert_eq!(turn(&mut el), ["read"]);
}

fn a_mark_is_dispatched_once(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    for (socket, _peer) in [pair(), readable()] {
        watch(&mut el, &socket, READ, "read");
        el.mark_ready(&socket, READ);
        el.mark_ready(&socket, READ);
        assert_eq!(turn_with(&mut el, WAIT), ["read"]);
        let _ = (&*socket).read(&mut [0]);
        assert_sleeps(&mut el);
        el.delete_file_event(&socket, READ);
    }
}

fn a_mark_waits_while_its_direction_is_not_watched(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), pair());
    watch(&mut el, &socket, READ, "read");
    el.set_interest(&socket, NONE).unwrap();
    el.mark_ready(&socket, READ);
    assert_sleeps(&mut el);
    el.set_interest(&socket, READ).unwrap();
    assert_eq!(turn_with(&mut el, WAIT), ["read"]);

    el.mark_ready(&socket, READ);
    el.delete_file_event(&socket, READ);
    watch(&mut el, &socket, READ, "newcomer");
    assert_sleeps(&mut el);
}
