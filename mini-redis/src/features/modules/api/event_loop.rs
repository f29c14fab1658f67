//! A module's timers and file events, which are ae's.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::os::fd::RawFd;
use std::time::{Duration, Instant};

use ae::{Interest, Next, TimerId};

use super::super::context::{Context, ERR, OK, Purpose, status};
use super::super::ffi::{self, Descriptor, Opaque, Out};
use super::super::lock;
use super::super::module::Module;
use super::{functions, put};
use crate::commands::Services;
use crate::hooks;
use crate::server::{Loop, Server};

functions! {
    CreateTimer = create_timer,
    StopTimer = stop_timer,
    GetTimerInfo = describe_timer,
    EventLoopAdd = watch,
    EventLoopDel = unwatch,
    EventLoopAddOneShot = call_once,
}

/// The API's bits, in the order of a watch's callbacks.
const DIRECTIONS: [(c_int, Interest); 2] = [(1, Interest::READABLE), (2, Interest::WRITABLE)];

/// Longer than any server runs, and short enough to add to an instant.
const LONGEST_TIMER: Duration = Duration::from_hours(100 * 365 * 24);

#[derive(Default)]
pub struct Timers {
    last_number: u64,
    all: BTreeMap<u64, Timer>,
}

struct Timer {
    module: &'static Module,
    db: usize,
    due: Instant,
    callback: extern "C" fn(&Context, Opaque),
    data: Opaque,
    event: Option<TimerId>,
}

impl Timers {
    pub fn has_any_of(&self, module: &Module) -> bool {
        self.all.values().any(|timer| timer.module.is(module))
    }

    pub fn remove_all_of(&mut self, module: &Module) {
        self.all.retain(|_, timer| !timer.module.is(module));
    }
}

pub type Watches = BTreeMap<RawFd, Watch>;

#[derive(Clone, Copy)]
pub struct Watch {
    callbacks: [Option<extern "C" fn(Descriptor, Opaque, c_int)>; 2],
    data: Opaque,
}

/// Runs `job` now if the loop is at hand, and else before it next sleeps.
fn with_loop(
    server: &mut Server,
    services: &mut dyn Services,
    job: impl FnOnce(&mut Loop, &mut Server) + 'static,
) {
    match services.event_loop() {
        Some(el) => job(el, server),
        None => server.defer(job),
    }
}

extern "C" fn create_timer(
    context: &Context,
    milliseconds: i64,
    callback: extern "C" fn(&Context, Opaque),
    data: Opaque,
) -> u64 {
    let due = Instant::now() + Duration::from_millis(milliseconds.max(0) as u64).min(LONGEST_TIMER);
    let timer = Timer {
        module: context.module,
        db: context.access.get().db,
        due,
        callback,
        data,
        event: None,
    };
    let number = ffi::with_server(|server, services| {
        let timers = &mut server.modules.timers;
        timers.last_number += 1;
        let number = timers.last_number;
        timers.all.insert(number, timer);
        with_loop(server, services, move |el, server| {
            if let Some(timer) = server.modules.timers.all.get_mut(&number) {
                let after = due.saturating_duration_since(Instant::now());
                timer.event = Some(
                    el.create_time_event(after, move |el, server, _| fire(el, server, number)),
                );
            }
        });
        number
    });
    number.unwrap_or(0)
}

fn fire(el: &mut Loop, server: &mut Server, number: u64) -> Next {
    if let Some(Timer {
        module,
        db,
        callback,
        data,
        ..
    }) = server.modules.timers.all.remove(&number)
    {
        server.update_clock();
        Context::new(module, Purpose::Other)
            .in_database(db)
            .run(server, el, |context| callback(context, data));
    }
    Next::Stop
}

extern "C" fn stop_timer(context: &Context, number: u64, data: Out<'_, Opaque>) -> c_int {
    let outcome = describe_timer(context, number, None, data);
    ffi::with_server(|server, services| {
        if outcome == OK
            && let Some(event) = server
                .modules
                .timers
                .all
                .remove(&number)
                .and_then(|timer| timer.event)
        {
            with_loop(server, services, move |el, _| {
                _ = el.delete_time_event(event)
            });
        }
    });
    outcome
}

extern "C" fn describe_timer(
    context: &Context,
    number: u64,
    left: Out<'_, u64>,
    data: Out<'_, Opaque>,
) -> c_int {
    let found = ffi::with_server(|server, _| {
        let timer = server
            .modules
            .timers
            .all
            .get(&number)
            .filter(|it| it.module.is(context.module))?;
        put(
            left,
            timer
                .due
                .saturating_duration_since(Instant::now())
                .as_millis() as u64,
        );
        put(data, timer.data);
        Some(())
    });
    status(found.flatten().is_some())
}

extern "C" fn watch(
    fd: Descriptor,
    mask: c_int,
    callback: Option<extern "C" fn(Descriptor, Opaque, c_int)>,
    data: Opaque,
) -> c_int {
    match callback {
        Some(_) => change_watch(fd, mask, callback, Some(data)),
        None => fail(libc::EINVAL),
    }
}

extern "C" fn unwatch(fd: Descriptor, mask: c_int) -> c_int {
    change_watch(fd, mask, None, None)
}

fn fail(number: c_int) -> c_int {
    ffi::set_errno(number);
    ERR
}

fn change_watch(
    fd: Descriptor,
    mask: c_int,
    callback: Option<extern "C" fn(Descriptor, Opaque, c_int)>,
    data: Option<Opaque>,
) -> c_int {
    if fd.number() < 0 || !(1..=3).contains(&mask) {
        return fail(if fd.number() < 0 {
            libc::ERANGE
        } else {
            libc::EINVAL
        });
    }
    let outcome = ffi::with_server(|server, services| {
        let watches = &mut server.modules.watches;
        let mut watch = watches.get(&fd.number()).copied().unwrap_or(Watch {
            callbacks: [None; 2],
            data: Opaque::NULL,
        });
        watch.data = data.unwrap_or(watch.data);
        for (slot, _) in watch
            .callbacks
            .iter_mut()
            .zip(DIRECTIONS)
            .filter(|(_, (bit, _))| mask & bit != 0)
        {
            *slot = callback;
        }
        watches.insert(fd.number(), watch);
        match services.event_loop() {
            Some(el) => register(el, server, fd),
            None => {
                server.defer(move |el, server| {
                    _ = register(el, server, fd).inspect_err(|error| {
                        log::warn!("Cannot watch a module's descriptor: {error}")
                    })
                });
                Ok(())
            }
        }
    });
    match outcome {
        Some(Ok(())) => OK,
        Some(Err(error)) => fail(error.raw_os_error().unwrap_or(libc::ERANGE)),
        None => fail(libc::ENOTSUP),
    }
}

/// Makes the loop agree with the watch.
fn register(el: &mut Loop, server: &mut Server, fd: Descriptor) -> std::io::Result<()> {
    let watches = &mut server.modules.watches;
    let callbacks = watches
        .get(&fd.number())
        .map_or([None; 2], |watch| watch.callbacks);
    let mut outcome = Ok(());
    for (index, (_, interest)) in DIRECTIONS.into_iter().enumerate() {
        if callbacks[index].is_none() {
            el.delete_file_event(&fd.number(), interest);
        } else if outcome.is_ok() {
            outcome = el.create_file_event(fd, interest, move |el, server, &fd, _| {
                serve(el, server, fd, index)
            });
        }
    }
    if el.interest(&fd.number()).is_empty() {
        watches.remove(&fd.number());
    }
    outcome
}

fn serve(el: &mut Loop, server: &mut Server, fd: Descriptor, direction: usize) {
    // While a script or a load turns the loop, the data is not to be touched. The event comes again.
    if !server.journal.is_in_command()
        && let Some(&Watch { callbacks, data }) = server.modules.watches.get(&fd.number())
        && let Some(callback) = callbacks[direction]
    {
        call(el, server, || callback(fd, data, DIRECTIONS[direction].0));
    }
}

extern "C" fn call_once(callback: Option<extern "C" fn(Opaque)>, data: Opaque) -> c_int {
    let Some(callback) = callback else {
        return fail(libc::EINVAL);
    };
    lock::send(move |el, server| call(el, server, || callback(data)));
    OK
}

/// For a callback that takes no context, though the module may have one of its own.
fn call(el: &mut Loop, server: &mut Server, callback: impl FnOnce()) {
    server.journal.enter();
    ffi::enter(server, el, callback);
    hooks::announce_changes(server);
    server.journal.leave();
}
