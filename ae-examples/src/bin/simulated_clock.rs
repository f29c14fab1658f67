//! A test of an hour's idle timeout that takes no time, and goes the same way in every run.
//!
//! The sockets are real, and the clock is virtual: where the loop would sleep, it jumps.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use ae::backend::Simulated;
use ae::net::{self, ConnectionId, Connections, Handler, Input, Stream};
use ae::{BackendKind, EventLoop, Next, TimerId};

const IDLE_LIMIT: Duration = Duration::from_mins(60);

/// The code under test. It drops a client that has been silent for an hour.
struct Server(Connections<Option<TimerId>>);

impl Server {
    fn admit(&mut self, el: &mut EventLoop<Self>, stream: Stream) -> io::Result<()> {
        let id = self.0.add(el, stream, None)?;
        let timer = el.create_time_event(IDLE_LIMIT, move |_, server, _| {
            server.0.abort(id);
            Next::Stop
        });
        if let Some(idle_timer) = self.0.data_mut(id) {
            *idle_timer = Some(timer);
        }
        Ok(())
    }
}

impl Handler for Server {
    type Data = Option<TimerId>;

    fn connections(&mut self) -> &mut Connections<Self::Data> {
        &mut self.0
    }

    fn on_data(&mut self, el: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        input.consume(input.len());
        if let Some(&Some(timer)) = self.0.data(id) {
            el.reset_time_event(timer, IDLE_LIMIT);
        }
    }
}

fn main() -> io::Result<()> {
    let clock = Simulated::over(BackendKind::default().open()?);
    let mut el = EventLoop::with_backend(Box::new(clock.clone()));
    el.set_before_sleep(net::flush);

    let (client, accepted) = UnixStream::pair()?;
    let mut server = Server(Connections::new());
    server.admit(&mut el, accepted.try_into()?)?;

    // The client speaks once, just in time.
    let mut speaker = client.try_clone()?;
    el.create_time_event(Duration::from_mins(59), move |_, _, _| {
        speaker.write_all(b"still here").expect("dropped too soon");
        Next::Stop
    });
    el.run(&mut server)?;

    assert!(server.0.is_empty());
    assert_eq!(clock.elapsed(), Duration::from_mins(59) + IDLE_LIMIT);
    println!("dropped after {} minutes", clock.elapsed().as_secs() / 60);
    Ok(())
}
