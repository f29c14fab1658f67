//! Each loop set to the same task: call `work(index)` whenever `files[index]` is readable.
//!
//! Each is used in its own cheapest way. `work` drains its fd with one read, so the edge-triggered
//! loops are spared a second read that would find nothing.

use std::cell::Cell;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ae::{BackendKind, Flags};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use tokio::io::unix::AsyncFd;

/// Turns its loop until it has handled at least that many events, and returns how many it did.
pub type Driver = Box<dyn FnMut(u64) -> u64>;

pub trait Work: Fn(usize) + Clone + 'static {}
impl<F: Fn(usize) + Clone + 'static> Work for F {}

#[derive(Clone, Copy)]
pub enum Reactor {
    Epoll,
    Ae(BackendKind),
    AeWithStats,
    Mio,
    Polling,
    Calloop,
    Tokio,
}

impl Reactor {
    pub const AE: Self = Self::Ae(BackendKind::Epoll);
    pub const ALL: [Self; 6] = [
        Self::Epoll,
        Self::AE,
        Self::Mio,
        Self::Polling,
        Self::Calloop,
        Self::Tokio,
    ];

    pub fn name(self) -> String {
        match self {
            Self::Epoll => "bare-epoll".into(),
            Self::Ae(kind) => format!("ae-{kind}"),
            Self::AeWithStats => "ae-with-stats".into(),
            Self::Mio => "mio".into(),
            Self::Polling => "polling".into(),
            Self::Calloop => "calloop".into(),
            Self::Tokio => "tokio".into(),
        }
    }

    pub fn watch(self, files: &[Rc<File>], work: impl Work) -> Driver {
        match self {
            Self::Epoll => on_epoll(files, work),
            Self::Ae(kind) => on_ae(kind, false, files, work),
            Self::AeWithStats => on_ae(BackendKind::Epoll, true, files, work),
            Self::Mio => on_mio(files, work),
            Self::Polling => on_polling(files, work),
            Self::Calloop => on_calloop(files, work),
            Self::Tokio => on_tokio(files, work),
        }
    }
}

/// The time for `events` events. A loop finishes its batch, so the excess is scaled away.
pub fn time(driver: &mut Driver, events: u64) -> Duration {
    let start = Instant::now();
    let handled = driver(events);
    start.elapsed().mul_f64(events as f64 / handled as f64)
}

/// `turn` runs one iteration, and returns the number of events in it.
fn by_turns(mut turn: impl FnMut() -> usize + 'static) -> Driver {
    Box::new(move |wanted| {
        let mut handled = 0;
        while handled < wanted {
            handled += turn() as u64;
        }
        handled
    })
}

fn on_epoll(files: &[Rc<File>], work: impl Work) -> Driver {
    let epoll = Epoll::new(EpollCreateFlags::empty()).unwrap();
    for (index, file) in files.iter().enumerate() {
        epoll
            .add(file, EpollEvent::new(EpollFlags::EPOLLIN, index as u64))
            .unwrap();
    }
    let mut events = vec![EpollEvent::empty(); files.len()];
    by_turns(move || {
        let count = epoll.wait(&mut events, EpollTimeout::NONE).unwrap();
        events[..count]
            .iter()
            .for_each(|event| work(event.data() as usize));
        count
    })
}

fn on_ae(kind: BackendKind, stats: bool, files: &[Rc<File>], work: impl Work) -> Driver {
    let mut el = ae::EventLoop::with_backend(kind.open().unwrap());
    if stats {
        el.start_stats();
    }
    for (index, file) in files.iter().enumerate() {
        let work = work.clone();
        el.create_file_event(file.clone(), ae::Interest::READABLE, move |_, _, _, _| {
            work(index)
        })
        .unwrap();
    }
    let as_run_does = Flags::ALL_EVENTS | Flags::CALL_BEFORE_SLEEP | Flags::CALL_AFTER_SLEEP;
    by_turns(move || el.process_events(&mut (), as_run_does).unwrap())
}

fn on_mio(files: &[Rc<File>], work: impl Work) -> Driver {
    let mut poll = mio::Poll::new().unwrap();
    for (index, file) in files.iter().enumerate() {
        let source = &mut mio::unix::SourceFd(&file.as_raw_fd());
        poll.registry()
            .register(source, mio::Token(index), mio::Interest::READABLE)
            .unwrap();
    }
    let mut events = mio::Events::with_capacity(files.len());
    by_turns(move || {
        poll.poll(&mut events, None).unwrap();
        events.iter().map(|event| work(event.token().0)).count()
    })
}

#[allow(unsafe_code)]
fn on_polling(files: &[Rc<File>], work: impl Work) -> Driver {
    // In this order, so that the poller is dropped first.
    let owned = (polling::Poller::new().unwrap(), files.to_vec());
    for (index, file) in files.iter().enumerate() {
        let event = polling::Event::readable(index);
        // SAFETY: `owned` keeps the file open for longer than the poller.
        unsafe {
            owned
                .0
                .add_with_mode(&**file, event, polling::PollMode::Level)
        }
        .unwrap();
    }
    let mut events = polling::Events::new();
    by_turns(move || {
        let (poller, _files) = &owned;
        events.clear();
        poller.wait(&mut events, None).unwrap();
        events.iter().map(|event| work(event.key)).count()
    })
}

fn on_calloop(files: &[Rc<File>], work: impl Work) -> Driver {
    use calloop::{Interest, Mode, PostAction, generic::Generic};

    let mut el = calloop::EventLoop::try_new().unwrap();
    for (index, file) in files.iter().enumerate() {
        let (source, work) = (
            Generic::new(file.clone(), Interest::READ, Mode::Level),
            work.clone(),
        );
        let callback = move |_, _: &mut _, handled: &mut usize| {
            work(index);
            *handled += 1;
            Ok(PostAction::Continue)
        };
        el.handle().insert_source(source, callback).unwrap();
    }
    by_turns(move || {
        let mut handled = 0;
        el.dispatch(None, &mut handled).unwrap();
        handled
    })
}

/// One task for each fd, on one thread.
fn on_tokio(files: &[Rc<File>], work: impl Work) -> Driver {
    #[derive(Default)]
    struct Progress {
        handled: Cell<u64>,
        wanted: Cell<u64>,
        reached: tokio::sync::Notify,
    }

    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_io().build_local(Default::default()).unwrap();
    let progress = Rc::<Progress>::default();
    for (index, file) in files.iter().enumerate() {
        let (file, work, progress) = (file.clone(), work.clone(), progress.clone());
        runtime.spawn_local(async move {
            #[allow(unsafe_code)]
            // SAFETY: the `Rc` keeps the file open, under one number, for as long as it is held.
            let fd =
                unsafe { AsyncFd::register_with_interest(file, tokio::io::Interest::READABLE) };
            let fd = fd.unwrap();
            loop {
                fd.readable().await.unwrap().clear_ready();
                work(index);
                progress.handled.update(|handled| handled + 1);
                if progress.handled == progress.wanted {
                    progress.reached.notify_one();
                }
            }
        });
    }
    Box::new(move |wanted| {
        progress.handled.set(0);
        progress.wanted.set(wanted);
        runtime.block_on(progress.reached.notified());
        progress.handled.get()
    })
}
