//! A whole backend, for a system with no way to wait for a descriptor.
//!
//! It naps, and then calls every watched fd ready. That is wasteful but correct: readiness may be
//! spurious, so callbacks already expect `WouldBlock`.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use ae::backend::{Events, Timeout};
use ae::{Backend, EventLoop, Interest, Next};

const NAP: Duration = Duration::from_millis(5);

#[derive(Default)]
struct Napping(BTreeMap<RawFd, Interest>);

impl Backend for Napping {
    fn name(&self) -> &'static str {
        "napping"
    }

    fn set_interest(&mut self, fd: RawFd, _old: Interest, new: Interest) -> io::Result<()> {
        if new.is_empty() {
            self.0.remove(&fd);
        } else {
            self.0.insert(fd, new);
        }
        Ok(())
    }

    fn poll(&mut self, events: &mut Events, timeout: Timeout) -> io::Result<()> {
        std::thread::sleep(timeout.duration().map_or(NAP, |most| most.min(NAP)));
        for (&fd, &interest) in &self.0 {
            events.push(fd, interest);
        }
        Ok(())
    }
}

fn main() -> io::Result<()> {
    let mut el = EventLoop::with_backend(Box::new(Napping::default()));
    let (reader, mut writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;

    el.create_time_event(Duration::from_millis(20), move |_, _, _| {
        writer.write_all(b"hello").expect("the reader is open");
        // Dropping this callback closes the writer.
        Next::Stop
    });
    el.create_file_event(
        reader,
        Interest::READABLE,
        |el, text, mut reader, _| match reader.read_to_string(text) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => el.delete_file_event(reader, Interest::READABLE),
        },
    )?;

    let mut text = String::new();
    el.run(&mut text)?;
    println!("{text} from the {} backend", el.backend_name());
    Ok(())
}
