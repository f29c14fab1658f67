//! Futures on the loop.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use ae::{Backend, Tasks, sleep};

use crate::support::*;

on_every_backend!(
    a_sleep_is_never_early_and_its_callback_gets_the_output,
    no_wake_up_from_another_thread_is_lost,
    a_future_that_always_wakes_itself_starves_nothing,
    cancelling_drops_the_future_and_its_timer,
    a_sleep_that_loses_a_race_leaves_no_timer,
    a_panic_ends_only_its_own_task,
    a_callback_may_spawn_and_the_handle_may_go,
);

fn log_output(_: &mut Loop, log: &mut Log, output: &'static str) {
    log.push(output);
}

fn a_sleep_is_never_early_and_its_callback_gets_the_output(backend: Box<dyn Backend>) {
    let (mut el, tasks) = (Loop::with_backend(backend), Tasks::new().unwrap());
    let (start, not_send) = (el.now(), Rc::new("slept"));
    let future = async move {
        sleep(ms(2)).await;
        sleep(ms(3)).await;
        *not_send
    };
    tasks.spawn(&mut el, future, log_output).unwrap();
    tasks
        .spawn(&mut el, async { "at once" }, log_output)
        .unwrap();
    assert_eq!(tasks.pending(), 2);
    assert_eq!(run(&mut el), ["at once", "slept"]);
    assert!(el.now() - start >= ms(5) && tasks.pending() == 0);
}

fn no_wake_up_from_another_thread_is_lost(backend: Box<dyn Backend>) {
    const ROUNDS: u32 = 2000;
    let (mut el, tasks) = (Loop::with_backend(backend), Tasks::new().unwrap());
    let ((wakers, to_wake), rounds) = (mpsc::channel::<Waker>(), Arc::new(AtomicU32::new(0)));
    let counted = rounds.clone();
    let thread = thread::spawn(move || {
        for waker in to_wake {
            counted.fetch_add(1, Ordering::SeqCst);
            waker.wake();
        }
    });
    let future = poll_fn(move |context| {
        if rounds.load(Ordering::SeqCst) >= ROUNDS {
            return Poll::Ready("done");
        }
        wakers.send(context.waker().clone()).unwrap();
        Poll::Pending
    });
    tasks.spawn(&mut el, future, log_output).unwrap();
    assert_eq!(run(&mut el), ["done"]);
    thread.join().unwrap();
}

fn a_future_that_always_wakes_itself_starves_nothing(backend: Box<dyn Backend>) {
    let (mut el, tasks) = (Loop::with_backend(backend), Tasks::new().unwrap());
    let polls = Rc::new(Cell::new(0));
    let counted = polls.clone();
    let future = poll_fn(move |context| {
        counted.update(|polls| polls + 1);
        (0..3).for_each(|_| context.waker().wake_by_ref());
        Poll::Pending
    });
    tasks.spawn(&mut el, future, log_output).unwrap();
    once(&mut el, NOW, "timer");
    assert_eq!((turn(&mut el), polls.get()), (vec!["timer"], 1));
    assert_eq!((turn(&mut el), polls.get()), (vec![], 2));
}

fn cancelling_drops_the_future_and_its_timer(backend: Box<dyn Backend>) {
    let (mut el, tasks) = (Loop::with_backend(backend), Tasks::new().unwrap());
    let held = Rc::new("never");
    let captured = held.clone();
    let future = async move {
        sleep(Duration::MAX).await;
        *captured
    };
    let id = tasks.spawn(&mut el, future, log_output).unwrap();
    assert!(turn(&mut el).is_empty() && el.is_alive());
    assert!(tasks.cancel(&mut el, id) && !tasks.cancel(&mut el, id));
    assert_eq!((Rc::strong_count(&held), el.next_timeout()), (1, None));
    assert!(run(&mut el).is_empty());
}

fn a_sleep_that_loses_a_race_leaves_no_timer(backend: Box<dyn Backend>) {
    let (mut el, tasks) = (Loop::with_backend(backend), Tasks::new().unwrap());
    let future = async {
        let mut limit = pin!(sleep(Duration::MAX));
        poll_fn(|context| Poll::Ready(limit.as_mut().poll(context).is_pending())).await;
        sleep(ms(1)).await;
        "in time"
    };
    tasks.spawn(&mut el, future, log_output).unwrap();
    assert_eq!((run(&mut el), el.next_timeout()), (vec!["in time"], None));
}

fn a_panic_ends_only_its_own_task(backend: Box<dyn Backend>) {
    let (mut el, tasks) = (Loop::with_backend(backend), Tasks::new().unwrap());
    tasks
        .spawn(&mut el, async { panic!("in a future") }, log_output)
        .unwrap();
    tasks
        .spawn(&mut el, async { "survivor" }, log_output)
        .unwrap();
    catch_unwind(AssertUnwindSafe(|| run(&mut el))).unwrap_err();
    assert_eq!(run(&mut el), ["survivor"]);
}

fn a_callback_may_spawn_and_the_handle_may_go(backend: Box<dyn Backend>) {
    let (mut el, tasks) = (Loop::with_backend(backend), Tasks::new().unwrap());
    let own = tasks.clone();
    let spawn_more = move |el: &mut Loop, _: &mut Log, ()| {
        own.spawn(el, async { "child" }, log_output).unwrap();
    };
    tasks.spawn(&mut el, async {}, spawn_more).unwrap();
    drop(tasks);
    assert_eq!(run(&mut el), ["child"]);

    let held = Rc::new(());
    let tasks = Tasks::new().unwrap();
    let captured = (held.clone(), tasks.clone());
    let keep = move |_: &mut Loop, _: &mut Log, ()| drop(captured);
    tasks.spawn(&mut el, pending(), keep).unwrap();
    turn(&mut el);
    drop((tasks, el));
    assert_eq!(Rc::strong_count(&held), 1, "a task goes with its loop");
}

#[test]
#[should_panic(expected = "only in a future that ae::Tasks runs")]
fn a_sleep_on_another_executor_says_so() {
    let _ = pin!(sleep(NOW)).poll(&mut Context::from_waker(Waker::noop()));
}
