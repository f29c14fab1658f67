//! Prints a trace of the loop's phases. Save it, and open it in <https://ui.perfetto.dev>.
//!
//! ```sh
//! cargo run -p ae-examples --bin trace > trace.json
//! ```

use std::io::{self, Read, Write};
use std::time::Duration;

use ae::{EventLoop, Interest, Next, Span};
use serde_json::json;

fn main() -> io::Result<()> {
    let mut el = EventLoop::new()?;
    let origin = el.now();
    // The observer runs inside the loop, so it only collects.
    el.set_observer(|spans: &mut Vec<Span>, span| spans.push(*span));
    give_it_work(&mut el)?;
    let mut spans = Vec::new();
    el.run(&mut spans)?;

    // The Trace Event Format: "X" is an event with a start and a duration, in microseconds.
    let events = spans.iter().map(|span| {
        json!({
            "name": span.phase.name(),
            "ph": "X",
            "ts": (span.start - origin).as_secs_f64() * 1e6,
            "dur": span.duration.as_secs_f64() * 1e6,
            "pid": 1,
            "tid": 1,
            "args": { "phase": format!("{:?}", span.phase) },
        })
    });
    writeln!(
        io::stdout(),
        "{}",
        json!({ "traceEvents": Vec::from_iter(events) })
    )
}

/// A timer writes ten bytes to a pipe. The reader is slow over one of them, which the trace shows.
fn give_it_work<S>(el: &mut EventLoop<S>) -> io::Result<()> {
    let (reader, mut writer) = io::pipe()?;
    let mut bytes = 0..10;
    el.create_time_event(Duration::ZERO, move |_, _, _| match bytes.next() {
        Some(byte) if writer.write_all(&[byte]).is_ok() => Next::After(Duration::from_millis(2)),
        _ => Next::Stop,
    });
    el.set_before_sleep(|_, _| std::thread::sleep(Duration::from_micros(100)));
    el.create_file_event(reader, Interest::READABLE, |el, _, mut reader, _| {
        let mut byte = [0];
        match reader.read(&mut byte) {
            Ok(1) if byte == [5] => std::thread::sleep(Duration::from_millis(8)),
            Ok(1) => {}
            _ => el.delete_file_event(reader, Interest::READABLE),
        }
    })
}
