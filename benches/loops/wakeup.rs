//! The time from a wake-up call on one thread until a sleeping loop on another has acted on it.

use std::hint::spin_loop;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use criterion::Criterion;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::eventfd::EventFd;

/// Long enough for the loop to go back to sleep.
const PAUSE: Duration = Duration::from_micros(30);

type Wake = Box<dyn Fn() + Send>;
/// Sleeps until it is woken.
type Sleep = Box<dyn FnMut()>;
type SetUp = fn() -> (Wake, Sleep);

pub fn wakeup(criterion: &mut Criterion) {
    let loops: [(&str, SetUp); 6] = [
        ("bare-epoll", on_epoll),
        ("ae-epoll", on_ae),
        ("mio", on_mio),
        ("polling", on_polling),
        ("calloop", on_calloop),
        ("tokio", on_tokio),
    ];
    let mut group = criterion.benchmark_group("wakeup");
    for (name, set_up) in loops {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|count| measure(set_up, count))
        });
    }
}

fn measure(set_up: SetUp, count: u64) -> Duration {
    let (answered, (hand_over, handed)) = (AtomicBool::new(false), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(|| {
            let (wake, mut sleep) = set_up();
            hand_over.send(wake).unwrap();
            for _ in 0..count {
                sleep();
                answered.store(true, SeqCst);
            }
        });
        let wake = handed.recv().unwrap();
        let once = |_| {
            let paused = Instant::now();
            while paused.elapsed() < PAUSE {
                spin_loop();
            }
            let start = Instant::now();
            wake();
            while !answered.load(SeqCst) {
                // The kernel may have put the loop's thread on this core.
                thread::yield_now();
            }
            answered.store(false, SeqCst);
            start.elapsed()
        };
        (0..count).map(once).sum()
    })
}

fn on_epoll() -> (Wake, Sleep) {
    let (epoll, fd) = (
        Epoll::new(EpollCreateFlags::empty()).unwrap(),
        EventFd::new().unwrap(),
    );
    // Edge-triggered, so it needs no read.
    epoll
        .add(
            &fd,
            EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLET, 0),
        )
        .unwrap();
    let sleep = move || {
        _ = epoll
            .wait(&mut [EpollEvent::empty()], EpollTimeout::NONE)
            .unwrap()
    };
    (Box::new(move || _ = fd.write(1).unwrap()), Box::new(sleep))
}

fn on_ae() -> (Wake, Sleep) {
    let mut el = ae::EventLoop::new().unwrap();
    let waker = ae::Waker::new(&mut el, |el, ()| el.stop()).unwrap();
    (
        Box::new(move || waker.wake()),
        Box::new(move || el.run(&mut ()).unwrap()),
    )
}

fn on_mio() -> (Wake, Sleep) {
    let (mut poll, mut events) = (mio::Poll::new().unwrap(), mio::Events::with_capacity(1));
    let waker = mio::Waker::new(poll.registry(), mio::Token(0)).unwrap();
    let sleep = move || poll.poll(&mut events, None).unwrap();
    (Box::new(move || waker.wake().unwrap()), Box::new(sleep))
}

fn on_polling() -> (Wake, Sleep) {
    let (poller, mut events) = (
        Arc::new(polling::Poller::new().unwrap()),
        polling::Events::new(),
    );
    let waker = poller.clone();
    let sleep = move || {
        events.clear();
        poller.wait(&mut events, None).unwrap();
    };
    (Box::new(move || waker.notify().unwrap()), Box::new(sleep))
}

fn on_calloop() -> (Wake, Sleep) {
    let mut el = calloop::EventLoop::try_new().unwrap();
    let (ping, source) = calloop::ping::make_ping().unwrap();
    el.handle().insert_source(source, |(), (), ()| {}).unwrap();
    (
        Box::new(move || ping.ping()),
        Box::new(move || el.dispatch(None, &mut ()).unwrap()),
    )
}

fn on_tokio() -> (Wake, Sleep) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let notify = Arc::new(tokio::sync::Notify::new());
    let waker = notify.clone();
    (
        Box::new(move || waker.notify_one()),
        Box::new(move || runtime.block_on(notify.notified())),
    )
}
