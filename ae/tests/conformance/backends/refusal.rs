//! A kernel that refuses io_uring, as a container's seccomp profile makes it.

use std::env::{self, consts::ARCH};
use std::io::ErrorKind;
use std::process::Command;
use std::thread;

use ae::BackendKind;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::{Loop, NOW, once, run};

/// A filter cannot be lifted, but it binds only the thread that installs it and what that starts.
fn where_setup_fails_with(errno: i32, test: impl FnOnce() + Send + 'static) {
    let filter = SeccompFilter::new(
        [(libc::SYS_io_uring_setup, Vec::new())].into(),
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        ARCH.try_into().unwrap(),
    );
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    let filtered = thread::spawn(move || {
        seccompiler::apply_filter(&program).unwrap();
        test();
    });
    filtered.join().unwrap();
}

#[test]
fn asking_by_name_gives_the_cause_and_the_default_still_works() {
    for (errno, cause) in [
        (libc::EPERM, "io_uring is forbidden by a seccomp profile"),
        (libc::ENOSYS, "io_uring is not in this kernel"),
        (libc::EINVAL, "io_uring needs Linux 6.1"),
    ] {
        where_setup_fails_with(errno, move || {
            let kind: BackendKind = "io_uring".parse().unwrap();
            let error = kind.open().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().starts_with(cause), "{error}");
            assert!(BackendKind::available().all(|available| available != kind));

            let mut el = Loop::new().unwrap();
            once(&mut el, NOW, "timer");
            assert_eq!((el.backend_name(), run(&mut el)), ("epoll", vec!["timer"]));
        });
    }
}

#[test]
fn the_suite_says_what_it_left_out_and_fails_in_ci() {
    where_setup_fails_with(libc::EPERM, || {
        let mut suite = Command::new(env::current_exe().unwrap());
        suite.arg("stop_lets_the_iteration_finish::io_uring");

        let elsewhere = suite.env_remove("CI").output().unwrap();
        assert!(elsewhere.status.success());
        assert!(elsewhere.stderr.starts_with(b"NOT RUN: io_uring"));

        let in_ci = suite.env("CI", "true").output().unwrap();
        assert!(!in_ci.status.success());
        assert!(String::from_utf8_lossy(&in_ci.stdout).contains("CI must run every backend"));
    });
}
