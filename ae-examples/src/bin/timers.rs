//! Timers: a heartbeat keeps putting off a watchdog, which barks once the beats stop.

use std::time::Duration;

use ae::{EventLoop, Next};

const BEAT: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_millis(500);

fn main() -> std::io::Result<()> {
    let mut el = EventLoop::new()?;

    let lunch = el.create_time_event_with_finalizer(
        Duration::from_secs(3600),
        |_, _, _| Next::Stop,
        // A finalizer runs however its timer ends.
        || println!("lunch is off"),
    );

    let watchdog = el.create_time_event(PATIENCE, move |el, beats: &mut u32, _| {
        println!("silence after {beats} beats");
        el.delete_time_event(lunch);
        Next::Stop
    });

    el.create_time_event(Duration::ZERO, move |el, beats, _| {
        *beats += 1;
        println!("beat {beats}");
        el.reset_time_event(watchdog, PATIENCE);
        if *beats < 3 {
            Next::After(BEAT)
        } else {
            Next::Stop
        }
    });

    // This returns when no timer is left.
    el.run(&mut 0)
}
