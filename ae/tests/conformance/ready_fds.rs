//! What the after-sleep hook is shown of the batch.

use std::cell::RefCell;
use std::os::fd::{AsRawFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use ae::{Backend, Flags, Interest, Next};

use crate::support::*;

on_every_backend!(
    each_fd_is_listed_once_with_its_watched_directions,
    the_list_follows_the_hooks_changes,
    there_are_none_outside_the_hook,
    a_nested_iteration_lists_only_what_it_will_dispatch,
    the_list_is_gone_after_a_panic_in_the_hook,
);

type List = Vec<(RawFd, Interest)>;

fn listed(el: &Loop) -> List {
    let mut list: List = el.ready_fds().collect();
    list.sort_by_key(|&(fd, _)| fd);
    list
}

/// What the hook is shown in one iteration.
fn shown(el: &mut Loop, flags: Flags) -> List {
    let list = Rc::new(RefCell::new(None));
    let noted = list.clone();
    el.set_after_sleep(move |el, _| _ = noted.replace(Some(listed(el))));
    turn_with(el, flags);
    list.take().expect("the hook ran")
}

fn each_fd_is_listed_once_with_its_watched_directions(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let [both, read, paused] = [(); 3].map(|()| readable());
    let [marked, idle] = [(); 2].map(|()| pair());
    watch(&mut el, &both.0, BOTH, "file");
    for (socket, _) in [&read, &paused, &marked, &idle] {
        watch(&mut el, socket, READ, "file");
    }
    el.set_interest(&paused.0, NONE).unwrap();
    for (socket, _) in [&read, &paused, &marked] {
        el.mark_ready(socket, READ);
    }
    let mut expected = [(&both, BOTH), (&read, READ), (&marked, READ)]
        .map(|((socket, _), ready)| (socket.as_raw_fd(), ready));
    expected.sort_by_key(|&(fd, _)| fd);
    assert_eq!(shown(&mut el, NO_WAIT), expected);
}

fn the_list_follows_the_hooks_changes(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, BOTH, "file");
    el.set_after_sleep(move |el, log| {
        el.delete_file_event(&socket, WRITE);
        assert_eq!(listed(el), [(socket.as_raw_fd(), READ)]);
        el.delete_file_event(&socket, READ);
        assert_eq!(listed(el), []);
        log.push("after");
    });
    assert_eq!(turn(&mut el), ["after"]);
}

fn there_are_none_outside_the_hook(backend: Box<dyn Backend>) {
    fn check(el: &mut Loop, log: &mut Log) {
        assert_eq!(listed(el), []);
        log.push("none");
    }
    let mut el = Loop::with_backend(backend);
    let sockets = [(); 2].map(|()| readable());
    for (socket, _) in &sockets {
        el.create_file_event(socket.clone(), READ, |el, log, _, _| check(el, log))
            .unwrap();
    }
    el.create_time_event(NOW, |el, log, _| {
        check(el, log);
        Next::After(NOW)
    });
    el.set_before_sleep(check);
    assert_eq!(turn(&mut el), ["none"; 4]);

    // Nor in the callbacks of an iteration that the hook nests.
    el.set_after_sleep(|el, log| {
        log.extend(turn_with(el, NO_WAIT - Flags::FILE_EVENTS));
        assert_eq!(listed(el).len(), 2);
        log.extend(turn(el));
        assert_eq!(listed(el), []);
    });
    assert_eq!(turn(&mut el), ["none"; 8]);
}

fn a_nested_iteration_lists_only_what_it_will_dispatch(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let sockets = [(); 2].map(|()| readable());
    let nested = Rc::new(RefCell::new(first_time()));
    for (socket, other) in [(0, 1), (1, 0)] {
        let (is_first, other) = (nested.clone(), sockets[other].0.as_raw_fd());
        el.create_file_event(sockets[socket].0.clone(), READ, move |el, log, _, _| {
            if is_first.borrow_mut()() {
                assert_eq!(shown(el, NO_WAIT - Flags::FILE_EVENTS), []);
                assert_eq!(shown(el, NO_WAIT), [(other, READ)]);
                log.push("nested");
            }
        })
        .unwrap();
    }
    assert_eq!(turn(&mut el), ["nested"]);
}

fn the_list_is_gone_after_a_panic_in_the_hook(backend: Box<dyn Backend>) {
    let (mut el, (socket, _peer)) = (Loop::with_backend(backend), readable());
    watch(&mut el, &socket, READ, "file");
    el.set_after_sleep(|_, _| panic!("on purpose"));
    assert!(catch_unwind(AssertUnwindSafe(|| turn(&mut el))).is_err());
    assert_eq!(listed(&el), []);
    assert_eq!(shown(&mut el, NO_WAIT), [(socket.as_raw_fd(), READ)]);
}
