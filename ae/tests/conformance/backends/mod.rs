//! Every backend that the suite runs on: the system's own, the simulated one, one from outside the
//! crate, and the logic of kqueue and event ports on models of their kernels.

// FreeBSD has no `ETIME`, which event ports time out with.
#[cfg(not(target_os = "freebsd"))]
#[path = "../../../src/backend/evport.rs"]
mod evport;
#[cfg(not(target_os = "freebsd"))]
mod evport_model;
#[path = "../../../src/backend/kqueue.rs"]
mod kqueue;
mod kqueue_model;
mod outside;
#[cfg(all(target_os = "linux", feature = "io-uring"))]
mod refusal;

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, panic, thread};

use ae::backend::Simulated;
use ae::{Backend, BackendKind};

const HANG_GUARD: Duration = Duration::from_secs(120);

/// Makes one test for each backend out of each function, which takes the backend.
macro_rules! on_every_backend {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            on_every_backend! { @tests $scenario:
                #[cfg(target_os = "linux")] epoll,
                #[cfg(all(target_os = "linux", feature = "io-uring"))] io_uring,
                #[cfg(any(target_vendor = "apple", target_os = "freebsd"))] kqueue,
                #[cfg(any(target_os = "illumos", target_os = "solaris"))] evport,
                #[cfg(not(target_os = "freebsd"))] evport_model,
                poll, select, simulated, outside, kqueue_model
            }
        }
    )*};
    (@tests $scenario:ident: $($(#[$only:meta])? $backend:ident),*) => {$(
        $(#[$only])?
        #[test]
        fn $backend() {
            crate::backends::run(stringify!($backend), super::$scenario);
        }
    )*};
}

pub fn run(name: &'static str, scenario: fn(Box<dyn Backend>)) {
    let (running, ended) = mpsc::channel::<()>();
    let test = thread::spawn(move || {
        let _dropped_at_the_end = running;
        match open(name) {
            Ok(backend) => scenario(backend),
            Err(error) => {
                assert_eq!(
                    (name, error.kind()),
                    ("io_uring", io::ErrorKind::Unsupported)
                );
                let in_ci = env::var_os("CI").is_some();
                assert!(!in_ci, "CI must run every backend, but {error}");
                // Not `eprintln!`, which the harness would hide.
                let _ = writeln!(io::stderr(), "NOT RUN: {error}");
            }
        }
    });
    assert_ne!(
        ended.recv_timeout(HANG_GUARD),
        Err(RecvTimeoutError::Timeout),
        "hung"
    );
    test.join()
        .unwrap_or_else(|panic| panic::resume_unwind(panic));
}

fn open(name: &str) -> io::Result<Box<dyn Backend>> {
    Ok(match name {
        "simulated" => Box::new(Simulated::over(BackendKind::Poll.open()?)),
        "outside" => Box::<outside::Outside>::default(),
        "kqueue_model" => Box::new(kqueue::Kqueue::new(kqueue_model::Model::default())),
        #[cfg(not(target_os = "freebsd"))]
        "evport_model" => Box::new(evport::EventPort::new(evport_model::Model::default())),
        _ => name.parse::<BackendKind>().unwrap().open()?,
    })
}
