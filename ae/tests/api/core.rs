//! The loop's core: file events, time events, hooks and running.

use std::fmt::Display;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd};
use std::str::FromStr;
use std::time::Duration;

use ae::{Backend, BackendKind, EventLoop, Flags, Interest, Next, TimerId};

fn with_any_state<S, T: AsFd + 'static>(
    state: &mut S,
    (source, fd): (T, &impl AsRawFd),
    on_file: impl FnMut(&mut EventLoop<S>, &mut S, &T, Interest) + 'static,
    on_time: impl FnMut(&mut EventLoop<S>, &mut S, TimerId) -> Next + 'static,
    before: impl FnMut(&mut EventLoop<S>, &mut S) + 'static,
    after: impl FnMut(&mut EventLoop<S>, &mut S) + 'static,
) -> io::Result<(usize, bool, bool)> {
    let _: fn() -> io::Result<EventLoop<S>> = EventLoop::new;
    let open: fn(BackendKind) -> io::Result<Box<dyn Backend>> = BackendKind::open;
    let mut el = EventLoop::with_backend(open(first(BackendKind::available()))?);

    let () = el.create_file_event(source, Interest::READABLE | Interest::BARRIER, on_file)?;
    let () = el.set_interest(fd, Interest::empty() | Interest::WRITABLE)?;
    let id: TimerId = el.create_time_event(Duration::MAX, on_time);
    let was_reset = el.reset_time_event(id, Duration::ZERO);
    let () = el.set_before_sleep(before);
    let () = el.set_after_sleep(after);
    let events = Flags::FILE_EVENTS | Flags::TIME_EVENTS | Flags::ALL_EVENTS;
    let hooks = Flags::CALL_BEFORE_SLEEP | Flags::CALL_AFTER_SLEEP;
    let called = el.process_events(state, events | hooks | Flags::DONT_WAIT)?;

    let () = el.delete_file_event(fd, Interest::WRITABLE);
    let was_deleted = el.delete_time_event(id);
    let () = el.stop();
    let () = el.run(state)?;
    Ok((called, was_reset, was_deleted))
}

fn first<K: Copy + Display + FromStr>(kinds: impl IntoIterator<Item = K>) -> K {
    kinds.into_iter().next().unwrap()
}

#[test]
fn the_state_may_borrow() {
    let (_reader, writer) = io::pipe().unwrap();
    let (fd, mut log) = (writer.as_raw_fd(), Vec::new());
    let outcome = with_any_state(
        &mut &mut log,
        (writer, &fd),
        |_, log, _, _| log.push("file"),
        |_, log, _| {
            log.push("timer");
            Next::After(Duration::MAX)
        },
        |_, log| log.push("before"),
        |_, log| log.push("after"),
    );
    assert_eq!(outcome.unwrap(), (2, true, true));
    assert_eq!(log, ["before", "after", "file", "timer"]);
}

#[test]
fn a_server_needs_no_annotation_but_its_states() -> io::Result<()> {
    let mut el = EventLoop::new()?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let mut client = TcpStream::connect(listener.local_addr()?)?;
    client.write_all(b"hello")?;
    client.shutdown(std::net::Shutdown::Write)?;

    listener.set_nonblocking(true)?;
    #[rustfmt::skip]
    el.create_file_event(listener, Interest::READABLE, |el, _, listener, _| {
        let Ok((stream, _)) = listener.accept() else { return };
        let Ok(()) = stream.set_nonblocking(true) else { return };
        let _ = el.create_file_event(stream, Interest::READABLE, |el, total: &mut usize, mut stream, _| {
            match stream.read(&mut [0; 4096]) {
                Ok(read @ 1..) => *total += read,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => el.delete_file_event(stream, Interest::READABLE), // closes it
            }
        });
    })?;

    el.create_file_event(client, Interest::READABLE, |el, _, _, _| el.stop())?;
    el.create_time_event(Duration::from_secs(120), |_, _, _| panic!("hung"));
    let mut total = 0;
    el.run(&mut total)?;
    assert_eq!(total, 5);
    Ok(())
}
