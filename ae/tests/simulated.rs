//! The simulated backend, and the statistics, which its clock makes exact.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::Duration;

use ae::backend::Simulated;
use ae::{BackendKind, EventLoop, Flags, Interest, Next, Phase, Pool, Span};

const READ: Interest = Interest::READABLE;

fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn simulation<S>() -> (Simulated, EventLoop<S>) {
    let simulated = Simulated::new();
    (
        simulated.clone(),
        EventLoop::with_backend(Box::new(simulated)),
    )
}

#[test]
fn timers_fire_exactly_on_time_and_ties_go_by_creation() {
    let (simulated, mut el) = simulation();
    for (name, delay) in [
        ("week", 604_800),
        ("first", 60),
        ("second", 60),
        ("third", 60),
    ] {
        let clock = simulated.clone();
        el.create_time_event(secs(delay), move |_, names: &mut Vec<_>, _| {
            assert_eq!(clock.elapsed(), secs(delay));
            names.push(name);
            Next::Stop
        });
    }
    let mut names = Vec::new();
    el.run(&mut names).unwrap();
    assert_eq!(names, ["first", "second", "third", "week"]);
}

#[test]
fn timers_near_and_far_keep_their_order_through_changes() {
    let ((_, mut el), mut random) = (simulation(), fastrand::Rng::with_seed(1));
    let (mut expected, mut pending) = (BTreeSet::new(), Vec::new());
    for _ in 0..50_000 {
        let scale = random.choice([3, 100, 2000]).unwrap();
        let delay = Duration::from_millis(random.u64(..scale * 1000));
        let choice = random.u8(..8);
        if choice < 4 || pending.is_empty() {
            let id = el.create_time_event(delay, |el, expected: &mut BTreeSet<_>, id| {
                assert_eq!(expected.pop_first(), Some((el.now(), id)));
                Next::Stop
            });
            expected.insert((el.now() + delay, id));
            pending.push((el.now() + delay, id));
        } else if choice < 7 {
            let (deadline, id) = pending.swap_remove(random.usize(..pending.len()));
            let is_alive = expected.remove(&(deadline, id));
            if random.bool() {
                assert_eq!(el.delete_time_event(id), is_alive);
            } else {
                assert_eq!(el.reset_time_event(id, delay), is_alive);
                expected.extend(is_alive.then_some((el.now() + delay, id)));
            }
        } else {
            el.process_events(&mut expected, Flags::TIME_EVENTS)
                .unwrap();
        }
        assert_eq!(
            el.next_timeout(),
            expected.first().map(|&(deadline, _)| deadline - el.now())
        );
    }
    el.run(&mut expected).unwrap();
    assert!(expected.is_empty());
}

#[test]
fn a_due_timer_that_is_put_off_behind_another_waits_its_turn() {
    let (simulated, mut el) = simulation();
    let note = |el: &mut EventLoop<Vec<_>>, log: &mut Vec<_>, id| {
        log.push((el.now(), id));
        Next::Stop
    };
    let (start, put_off) = (el.now(), el.create_time_event(secs(2), note));
    let near = el.create_time_event(secs(10), note);
    el.create_time_event(secs(1), move |el, _, _| {
        assert!(el.reset_time_event(put_off, secs(60)));
        Next::Stop
    });
    simulated.advance(secs(2));
    let mut log = Vec::new();
    el.run(&mut log).unwrap();
    assert_eq!(log, [(start + secs(10), near), (start + secs(62), put_off)]);
}

#[test]
fn the_script_alone_decides_what_is_ready() {
    let (simulated, mut el) = simulation();
    let (reader, _) = io::pipe().unwrap(); // At its end, so the kernel would call it ready.
    simulated.set_ready_after(&reader, secs(5), Interest::WRITABLE); // Not watched.
    simulated.set_ready_after(&reader, secs(10), READ);
    simulated.set_ready_after(&reader, secs(12), Interest::empty());
    let clock = simulated.clone();
    el.create_file_event(reader, READ, move |_, times: &mut Vec<_>, _, _| {
        times.push(clock.elapsed());
        clock.advance(secs(1));
    })
    .unwrap();

    let mut times = Vec::new();
    assert_eq!(el.run(&mut times).unwrap_err().kind(), ErrorKind::Deadlock);
    assert_eq!(times, [secs(10), secs(11)]);
}

#[test]
fn a_clone_that_outlives_its_loop_keeps_none_of_its_fds() {
    for kind in BackendKind::available() {
        let simulated = Simulated::over(kind.open().unwrap());
        let (socket, mut peer) = UnixStream::pair().unwrap();
        let fd = socket.as_raw_fd();
        let mut first = EventLoop::with_backend(Box::new(simulated.clone()));
        first
            .create_file_event(socket, READ, |_, _, _, _| {})
            .unwrap();
        first
            .process_events(&mut (), Flags::ALL_EVENTS | Flags::DONT_WAIT)
            .unwrap();
        drop(first);
        peer.set_nonblocking(true).unwrap();
        assert_eq!(peer.read(&mut [0]).unwrap(), 0, "on {kind}");

        // A report of the old fd would keep the clock from jumping.
        simulated.set_ready(&fd, READ);
        let mut second = EventLoop::with_backend(Box::new(simulated.clone()));
        second.create_time_event(secs(1), |_, _, _| Next::Stop);
        let called = second.process_events(&mut (), Flags::ALL_EVENTS).unwrap();
        assert_eq!((called, simulated.elapsed()), (1, secs(1)), "on {kind}");
    }
}

#[test]
fn the_clock_never_reaches_a_timer_that_is_set_for_never() {
    let (simulated, mut el) = simulation();
    el.create_time_event(Duration::MAX, |_, _, _| panic!("fired"));
    simulated.advance(Duration::MAX);
    assert_eq!(el.run(&mut ()).unwrap_err().kind(), ErrorKind::Deadlock);
}

#[test]
fn statistics_account_for_every_second() {
    let (simulated, mut el) = simulation();
    assert_eq!(el.stats(), None);
    el.start_stats();
    let (reader, _writer) = io::pipe().unwrap();
    let fd = reader.as_raw_fd();
    simulated.set_ready_after(&reader, secs(10), READ);
    el.set_after_sleep(|_, clock: &mut Simulated| clock.advance(secs(1)));
    el.create_file_event(reader, READ, |el, clock, reader, _| {
        clock.advance(secs(7));
        el.delete_file_event(reader, READ);
    })
    .unwrap();
    el.create_time_event(secs(15), |_, clock, _| {
        clock.advance(secs(2));
        Next::Stop
    });
    el.run(&mut simulated.clone()).unwrap();
    el.process_events(&mut simulated.clone(), Flags::ALL_EVENTS | Flags::DONT_WAIT)
        .unwrap();

    let stats = el.stop_stats().unwrap();
    assert_eq!((stats.iterations, stats.empty_wakeups), (2, 1));
    assert_eq!((stats.file_events, stats.time_events), (1, 1));
    assert_eq!(
        [stats.asleep, stats.in_hooks, stats.in_callbacks],
        [10, 1, 9].map(secs)
    );
    assert_eq!([stats.total_lateness, stats.max_lateness], [secs(3); 2]);
    let slowest = stats.slowest_callback.unwrap().phase;
    assert!(matches!(slowest, Phase::File { fd: slow, ready: READ, .. } if slow == fd));
    assert_eq!(el.stats(), None);
}

#[test]
fn the_observer_sees_each_phase_and_nesting_is_not_counted_twice() {
    let (simulated, mut el) = simulation();
    el.set_observer(|spans: &mut Vec<Span>, span| spans.push(*span));
    el.set_before_sleep(|_, _| {});
    el.set_after_sleep(|_, _| {});
    el.create_time_event(secs(1), move |el, spans, _| {
        simulated.advance(secs(2));
        el.create_time_event(secs(4), |_, _, _| Next::Stop);
        el.process_events(spans, Flags::TIME_EVENTS).unwrap();
        el.stop();
        Next::Stop
    });
    let (origin, mut spans) = (el.now(), Vec::new());
    el.run(&mut spans).unwrap();

    let describe = |span: &Span| {
        let times = [span.start - origin, span.duration, span.own_time];
        (span.phase.name(), times.map(|time| time.as_secs()))
    };
    let expected = [
        ("before-sleep", [0, 0, 0]),
        ("poll", [0, 1, 1]),
        ("after-sleep", [1, 0, 0]),
        ("poll", [3, 4, 4]),
        ("timer", [7, 0, 0]),
        ("timer", [1, 6, 2]),
    ];
    assert_eq!(spans.iter().map(describe).collect::<Vec<_>>(), expected);

    el.clear_observer();
    el.run(&mut spans).unwrap();
    assert_eq!(spans.len(), expected.len());
}

#[test]
fn the_next_timeout_is_what_an_iteration_would_sleep() {
    let (simulated, mut el) = simulation::<()>();
    assert_eq!(el.next_timeout(), None);
    el.create_time_event(secs(10), |_, _, _| Next::Stop);
    simulated.advance(secs(3));
    assert_eq!(el.next_timeout(), Some(secs(7)));

    let (reader, _writer) = io::pipe().unwrap();
    let fd = reader.as_raw_fd();
    el.create_file_event(reader, READ, |_, _, _, _| {}).unwrap();
    el.mark_ready(&fd, READ);
    assert_eq!(el.next_timeout(), Some(Duration::ZERO));
}

/// With no kernel under it, and over the default backend.
fn both_clocks() -> [Simulated; 2] {
    let real = BackendKind::default().open().unwrap();
    [Simulated::new(), Simulated::over(real)]
}

#[test]
fn a_pools_job_always_beats_a_timeout() {
    for simulated in both_clocks() {
        let mut el = EventLoop::with_backend(Box::new(simulated.clone()));
        let (pool, mut finished) = (Pool::new(2).unwrap(), 0);
        for _ in 0..1000 {
            let timeout = el.create_time_event(secs(5), |_, _, _| panic!("timed out"));
            let finish = move |el: &mut EventLoop<u32>, finished: &mut u32, ()| {
                *finished += u32::from(el.delete_time_event(timeout));
            };
            pool.spawn(&mut el, || {}, finish).unwrap();
            el.run(&mut finished).unwrap();
        }
        // More at once than one iteration hands back.
        for _ in 0..1000 {
            pool.spawn(&mut el, || {}, |_, finished, ()| *finished += 1)
                .unwrap();
        }
        el.run(&mut finished).unwrap();
        assert_eq!((finished, simulated.elapsed()), (2000, Duration::ZERO));
    }
}

#[test]
fn a_job_that_waits_for_the_clock_does_not_stop_it_for_ever() {
    let [_, simulated] = both_clocks();
    let mut el = EventLoop::with_backend(Box::new(simulated.clone()));
    let (open, gate) = mpsc::channel();
    el.create_time_event(secs(60), move |_, _, _| {
        open.send(7).unwrap();
        Next::Stop
    });
    let pool = Pool::new(1).unwrap();
    pool.spawn(
        &mut el,
        move || gate.recv(),
        |_, heard, it| *heard = it.ok(),
    )
    .unwrap();
    let mut heard = None;
    el.run(&mut heard).unwrap();
    assert_eq!((heard, simulated.elapsed()), (Some(7), secs(60)));
}

#[test]
fn futures_sleep_on_the_virtual_clock() {
    for simulated in both_clocks() {
        let mut el = EventLoop::with_backend(Box::new(simulated.clone()));
        let (tasks, mut woken) = (ae::Tasks::new().unwrap(), Vec::new());
        for hours in (1..=1000).rev() {
            let nap = ae::sleep(secs(hours * 3600));
            tasks
                .spawn(&mut el, nap, move |_, woken: &mut Vec<_>, ()| {
                    woken.push(hours)
                })
                .unwrap();
        }
        el.run(&mut woken).unwrap();
        assert_eq!(woken, Vec::from_iter(1..=1000));
        assert_eq!(simulated.elapsed(), secs(3_600_000));
    }
}

#[test]
fn a_loop_that_is_dropped_lets_go_of_a_callback_that_holds_its_pool() {
    let (mut el, pool) = (EventLoop::<()>::new().unwrap(), Pool::new(1).unwrap());
    let held = std::rc::Rc::new(());
    let captured = (held.clone(), pool.clone());
    pool.spawn(&mut el, || {}, |_, _, ()| drop(captured))
        .unwrap();
    drop((pool, el));
    assert_eq!(std::rc::Rc::strong_count(&held), 1);
}
