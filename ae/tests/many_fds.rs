//! More fds than a backend's queues hold. It is a program of its own because it takes the low fd
//! numbers, which tests on `select` need.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use ae::{BackendKind, EventLoop, Flags, Interest};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

#[test]
fn every_ready_fd_is_served_and_select_refuses_high_numbers() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    let allowed = most.min(6000);
    setrlimit(Resource::RLIMIT_NOFILE, allowed, most).unwrap();

    for kind in BackendKind::available() {
        let mut el = EventLoop::with_backend(kind.open().unwrap());
        let (mut socket, mut peer) = UnixStream::pair().unwrap();
        let mut watched = 0;
        for _ in 0..allowed - 100 {
            let dup = socket.try_clone().unwrap();
            let fits = (dup.as_raw_fd() as usize) < el.set_size();
            match el.create_file_event(dup, Interest::READABLE, |_, _, _, _| {}) {
                Ok(()) => watched += 1,
                Err(error) => {
                    assert_eq!((kind, fits), (BackendKind::Select, false));
                    assert_eq!(error.kind(), ErrorKind::InvalidInput);
                    assert!(el.resize_set(el.set_size() + 1).is_err());
                }
            }
        }
        let batch = if kind == BackendKind::EventPorts {
            watched.min(1024)
        } else {
            watched
        };
        let mut turn = || {
            el.process_events(&mut (), Flags::FILE_EVENTS | Flags::DONT_WAIT)
                .unwrap()
        };
        assert_eq!(turn(), 0, "on {kind}");
        peer.write_all(b"x").unwrap();
        assert_eq!([turn(), turn()], [batch; 2], "on {kind}");
        socket.read_exact(&mut [0]).unwrap();
        assert_eq!(turn(), 0, "on {kind}");

        drop((el, socket));
        peer.set_nonblocking(true).unwrap();
        assert_eq!(peer.read(&mut [0]).unwrap(), 0, "on {kind}");
    }
}
