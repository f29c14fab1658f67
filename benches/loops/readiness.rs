//! The cost of one file event, with eventfds as the cheapest fds there are.

use std::fs::File;
use std::hint::black_box;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::rc::Rc;

use ae::BackendKind;
use criterion::Criterion;
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::reactors::{Driver, Reactor, time};

const ACTIVE: usize = 100;

/// Always-ready fds and callbacks that do nothing: the loop's own cost, and little else. mio and
/// tokio sit this one out, since they report an fd only when its state changes.
pub fn dispatch(criterion: &mut Criterion) {
    let reactors = [
        Reactor::Epoll,
        Reactor::AE,
        Reactor::AeWithStats,
        Reactor::Polling,
        Reactor::Calloop,
    ];
    measure(criterion, "dispatch", reactors, |reactor| {
        let files = eventfds(ACTIVE, |_| true);
        let work = |index| _ = black_box(index);
        (reactor.watch(&files, work), files)
    });
}

/// 100 tokens go round a ring of 1,000 fds. An event is one read and one write.
pub fn ring(criterion: &mut Criterion) {
    let reactors = Reactor::ALL
        .into_iter()
        .chain(other_backends().filter(|reactor| !is_select(*reactor)));
    measure(criterion, "ring", reactors, |reactor| {
        pass_tokens(reactor, 1000, |index| (index + 1) % 1000)
    });
}

/// 100 fds keep themselves busy among 10,000 idle ones; for select, among the 900 that it can take.
pub fn idle(criterion: &mut Criterion) {
    let reactors = Reactor::ALL.into_iter().chain(other_backends());
    measure(criterion, "idle", reactors, |reactor| {
        let idle = if is_select(reactor) { 900 } else { 10_000 };
        pass_tokens(reactor, ACTIVE + idle, |index| index)
    });
}

fn measure(
    criterion: &mut Criterion,
    group: &str,
    reactors: impl IntoIterator<Item = Reactor>,
    set_up: impl Fn(Reactor) -> (Driver, Rc<[Rc<File>]>),
) {
    let mut group = criterion.benchmark_group(group);
    for reactor in reactors {
        let mut ready = None;
        group.bench_function(reactor.name(), |bencher| {
            let (driver, _files) = ready.get_or_insert_with(|| set_up(reactor));
            bencher.iter_custom(|events| time(driver, events));
        });
    }
}

fn other_backends() -> impl Iterator<Item = Reactor> {
    BackendKind::available()
        .filter(|&kind| kind != BackendKind::Epoll)
        .map(Reactor::Ae)
}

fn is_select(reactor: Reactor) -> bool {
    matches!(reactor, Reactor::Ae(BackendKind::Select))
}

fn pass_tokens(
    reactor: Reactor,
    count: usize,
    next: impl Fn(usize) -> usize + Clone + 'static,
) -> (Driver, Rc<[Rc<File>]>) {
    let files = eventfds(count, |index| index % (count / ACTIVE) == 0);
    let all = files.clone();
    let work = move |index: usize| {
        let mut tokens = [0; 8];
        (&*all[index]).read_exact(&mut tokens).unwrap();
        assert_eq!(u64::from_ne_bytes(tokens), 1, "two tokens have merged");
        (&*all[next(index)]).write_all(&tokens).unwrap();
    };
    let mut driver = reactor.watch(&files, work);
    // Some loops leave registration to their first turns.
    driver(100 * ACTIVE as u64);
    (driver, files)
}

fn eventfds(count: usize, has_token: impl Fn(usize) -> bool) -> Rc<[Rc<File>]> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    let open = |index| {
        let fd = EventFd::from_value_and_flags(has_token(index).into(), EfdFlags::EFD_NONBLOCK);
        Rc::new(OwnedFd::from(fd.expect("room for 10,200 open files")).into())
    };
    (0..count).map(open).collect()
}
