//! How long after its deadline a 200 µs timer is heard of. A timer that is early fails the run.

use std::time::{Duration, Instant};

use ae::{BackendKind, Next};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

const DELAY: Duration = Duration::from_micros(200);

pub fn lateness(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("lateness");
    measure(group, "bare-epoll", on_epoll_and_timerfd());
    for kind in BackendKind::available() {
        measure(group, &format!("ae-{kind}"), on_ae(kind));
    }
    measure(group, "calloop", on_calloop());
    measure(group, "polling", on_polling());
    measure(group, "mio", on_mio());
    measure(group, "tokio", on_tokio());
}

/// `sleep` sets one timer, and returns the moment at which it heard of it.
fn measure(group: &mut BenchmarkGroup<WallTime>, name: &str, mut sleep: impl FnMut() -> Instant) {
    let mut lateness = move || {
        let deadline = Instant::now() + DELAY;
        sleep()
            .checked_duration_since(deadline)
            .expect("the timer was early")
    };
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|timers| (0..timers).map(|_| lateness()).sum());
    });
}

fn on_epoll_and_timerfd() -> impl FnMut() -> Instant {
    let epoll = Epoll::new(EpollCreateFlags::empty()).unwrap();
    let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::empty()).unwrap();
    epoll
        .add(&timer, EpollEvent::new(EpollFlags::EPOLLIN, 0))
        .unwrap();
    move || {
        timer
            .set(
                Expiration::OneShot(DELAY.into()),
                TimerSetTimeFlags::empty(),
            )
            .unwrap();
        epoll
            .wait(&mut [EpollEvent::empty()], EpollTimeout::NONE)
            .unwrap();
        Instant::now()
    }
}

fn on_ae(kind: BackendKind) -> impl FnMut() -> Instant {
    let mut el = ae::EventLoop::with_backend(kind.open().unwrap());
    move || {
        el.create_time_event(DELAY, |_, fired, _| {
            *fired = Some(Instant::now());
            Next::Stop
        });
        let mut fired = None;
        el.run(&mut fired).unwrap();
        fired.unwrap()
    }
}

fn on_calloop() -> impl FnMut() -> Instant {
    use calloop::timer::{TimeoutAction, Timer};

    let mut el = calloop::EventLoop::try_new().unwrap();
    move || {
        let callback = |_, _: &mut _, fired: &mut Option<Instant>| {
            *fired = Some(Instant::now());
            TimeoutAction::Drop
        };
        el.handle()
            .insert_source(Timer::from_duration(DELAY), callback)
            .unwrap();
        let mut fired = None;
        while fired.is_none() {
            el.dispatch(None, &mut fired).unwrap();
        }
        fired.unwrap()
    }
}

fn on_polling() -> impl FnMut() -> Instant {
    let (poller, mut events) = (polling::Poller::new().unwrap(), polling::Events::new());
    move || {
        events.clear();
        poller.wait(&mut events, Some(DELAY)).unwrap();
        Instant::now()
    }
}

fn on_mio() -> impl FnMut() -> Instant {
    let (mut poll, mut events) = (mio::Poll::new().unwrap(), mio::Events::with_capacity(1));
    move || {
        poll.poll(&mut events, Some(DELAY)).unwrap();
        Instant::now()
    }
}

fn on_tokio() -> impl FnMut() -> Instant {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    move || {
        runtime.block_on(async {
            tokio::time::sleep(DELAY).await;
            Instant::now()
        })
    }
}
