//! Each public item outside the core and `net`, called as generally as it can be.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::mpsc::{SendError, TrySendError};
use std::time::{Duration, Instant};

use ae::backend::{Events, Simulated, Timeout};
use ae::{
    Backend, BackendKind, EventLoop, Flags, Interest, Next, Phase, Pool, Receiver, Sender, Signal,
    Signals, Span, Stats, TimerId, Waker,
};

fn event_loop<S>(
    el: &mut EventLoop<S>,
    (source, fd): (&impl AsFd, &impl AsRawFd),
    on_time: impl FnMut(&mut EventLoop<S>, &mut S, TimerId) -> Next + 'static,
    finalizer: impl FnOnce() + 'static,
    observer: impl FnMut(&mut S, &Span) + 'static,
) {
    let _: fn(&mut EventLoop<S>, io::Error) = EventLoop::stop_with_error;
    let _: fn(&EventLoop<S>) -> bool = EventLoop::is_stopping;
    let _: fn(&mut EventLoop<S>, bool) = EventLoop::set_dont_wait;
    let _: fn(&EventLoop<S>) -> Instant = EventLoop::now;
    let _: fn(&EventLoop<S>) -> &dyn Backend = EventLoop::backend;
    let _: fn(&EventLoop<S>) -> &'static str = EventLoop::backend_name;
    let _: fn(&EventLoop<S>) -> usize = EventLoop::set_size;
    let _: fn(&mut EventLoop<S>, usize) -> io::Result<()> = EventLoop::resize_set;
    let _: fn(&EventLoop<S>) -> Option<BorrowedFd<'_>> = EventLoop::pollable_fd;
    let _: fn(&EventLoop<S>) -> Option<Duration> = EventLoop::next_timeout;
    let _: fn(&mut EventLoop<S>) = EventLoop::start_stats;
    let _: fn(&EventLoop<S>) -> Option<&Stats> = EventLoop::stats;
    let _: fn(&mut EventLoop<S>) -> Option<Stats> = EventLoop::stop_stats;
    let _: fn(&mut EventLoop<S>) = EventLoop::clear_observer;
    let () = el.set_observer(observer);
    let _: Interest = el.interest(fd);
    let () = el.mark_ready(fd, Interest::READABLE);
    let _: Option<(RawFd, Interest)> = el.ready_fds().next();
    let _: TimerId = el.create_time_event_with_finalizer(Duration::ZERO, on_time, finalizer);
    let _: io::Result<Interest> = ae::wait(source, Interest::READABLE, Duration::ZERO);
    let _: [Next; 2] = [Next::After(Duration::ZERO), Next::Stop];
}

macro_rules! bit_set {
    ($set:ty) => {
        const _: $set = <$set>::empty().union(<$set>::empty());
        const _: bool = <$set>::empty().is_empty();
        const _: bool = <$set>::empty().contains(<$set>::empty());
        const _: bool = <$set>::empty().intersects(<$set>::empty());
        const _: fn($set, $set) -> [$set; 3] = |mut a, b| {
            a |= b;
            a &= b;
            a -= b;
            [a | b, a & b, a - b]
        };
    };
}
bit_set!(Interest);
bit_set!(Flags);
const _: [bool; 2] = [
    Interest::BARRIER.is_readable(),
    Interest::BARRIER.is_writable(),
];

fn statistics(stats: Stats, span: Span) {
    let _: [u64; 4] = [
        stats.iterations,
        stats.empty_wakeups,
        stats.file_events,
        stats.time_events,
    ];
    let _: [Duration; 3] = [stats.asleep, stats.in_hooks, stats.in_callbacks];
    let _: [Duration; 2] = [stats.total_lateness, stats.max_lateness];
    let _: Option<Span> = stats.slowest_callback;
    let _: (Instant, Duration, Duration) = (span.start, span.duration, span.own_time);
    let _: fn(Phase) -> &'static str = Phase::name;
    let _: [Phase; 3] = [Phase::BeforeSleep, Phase::Poll, Phase::AfterSleep];
    if let Phase::File { fd, ready, .. } = span.phase {
        let _: (RawFd, Interest) = (fd, ready);
    }
    if let Phase::Timer { id, deadline, .. } = span.phase {
        let _: (TimerId, Instant) = (id, deadline);
    }
}

/// It compiles while the trait requires no other method.
struct Least;

impl Backend for Least {
    fn name(&self) -> &'static str {
        "least"
    }

    fn set_interest(&mut self, _: RawFd, _: Interest, _: Interest) -> io::Result<()> {
        Ok(())
    }

    fn poll(&mut self, _: &mut Events, _: Timeout) -> io::Result<()> {
        Ok(())
    }
}

fn backends(events: &mut Events, simulated: &Simulated, fd: &impl AsRawFd) {
    use BackendKind::{Epoll, EventPorts, IoUring, Kqueue, Poll, Select};
    let _: [ae::backend::BackendKind; 6] = [Epoll, IoUring, Kqueue, EventPorts, Poll, Select];
    let _: Result<BackendKind, ae::backend::ParseBackendError> = "".parse();
    let _: Option<BackendKind> = BackendKind::available().clone().next();
    let _: [&dyn ae::backend::Backend; 2] = [&Least, simulated];
    let _: fn(&Least) -> usize = Backend::fd_limit;
    let _: fn(&Least) -> Instant = Backend::now;
    let _: fn(&Least) -> Option<BorrowedFd<'_>> = Backend::pollable_fd;
    let _: fn(&Least) -> bool = Backend::has_ready;

    let _: fn(&mut Events, RawFd, Interest) = Events::push;
    let _: fn(&Events) -> usize = Events::len;
    let _: fn(&Events) -> bool = Events::is_empty;
    let _: fn(&mut Events) = Events::clear;
    let _: usize = ExactSizeIterator::len(&events.iter());
    let first: Option<(RawFd, Interest)> = events.iter().next();
    events.extend(first);

    let _: [Timeout; 2] = [Timeout::ZERO, Timeout::NEVER];
    let _: fn(Instant, Instant) -> Timeout = Timeout::until;
    let _: fn(Timeout) -> Option<Duration> = Timeout::duration;
    let _: fn(Timeout) -> Option<Instant> = Timeout::deadline;

    let _: fn() -> Simulated = Simulated::new;
    let _: fn(Box<dyn Backend>) -> Simulated = Simulated::over;
    let _: fn(&Simulated, Duration) = Simulated::advance;
    let _: fn(&Simulated) -> Duration = Simulated::elapsed;
    let () = simulated.set_ready(fd, Interest::READABLE);
    let () = simulated.set_ready_after(fd, Duration::ZERO, Interest::READABLE);
}

fn wakers_and_signals<S>(
    el: &mut EventLoop<S>,
    on_wake: impl FnMut(&mut EventLoop<S>, &mut S) + 'static,
    on_signal: impl FnMut(&mut EventLoop<S>, &mut S, Signal) + 'static,
) {
    let _: io::Result<Waker> = Waker::new(el, on_wake);
    let _: fn(&Waker) = Waker::wake;

    const _: i32 = Signal::from_number(1).number();
    let _ = [
        Signal::INT,
        Signal::TERM,
        Signal::HUP,
        Signal::QUIT,
        Signal::CHLD,
    ];
    let signals: &[Signal] = &[Signal::USR1, Signal::USR2, Signal::WINCH, Signal::XFSZ];
    let _: io::Result<Signals> = Signals::watch(el, signals, on_signal);
    let _: fn(&Signals, &mut EventLoop<S>) = Signals::cancel;
}

fn channels<S: 'static, T: 'static>(
    el: &mut EventLoop<S>,
    unbounded: impl Fn(&mut EventLoop<S>, &mut S, T) + 'static,
    bounded: impl Fn(&mut EventLoop<S>, &mut S, T) + 'static,
) {
    let _: io::Result<(Sender<T>, Receiver<S, T>)> = ae::channel(el, unbounded);
    let _: io::Result<(Sender<T>, Receiver<S, T>)> = ae::bounded_channel(el, 1_usize, bounded);
    let _: fn(&Sender<T>, T) -> Result<(), SendError<T>> = Sender::send;
    let _: fn(&Sender<T>, T) -> Result<(), TrySendError<T>> = Sender::try_send;
    let _: fn(&Receiver<S, T>, &mut EventLoop<S>, &mut S) -> usize = Receiver::drain;
    let _: fn(&Receiver<S, T>, &mut EventLoop<S>) = Receiver::close;
}

fn pools<S: 'static, R: Send + 'static>(
    (el, pool): (&mut EventLoop<S>, &Pool<S>),
    job: impl FnOnce() -> R + Send + 'static,
    callback: impl FnOnce(&mut EventLoop<S>, &mut S, R) + 'static,
) {
    let _: fn(usize) -> io::Result<Pool<S>> = Pool::new;
    let _: io::Result<()> = pool.spawn(el, job, callback);
    let _: fn(&Pool<S>) -> usize = Pool::pending;
    let _: fn(&Pool<S>, &mut EventLoop<S>, &mut S) -> usize = Pool::drain;
}
