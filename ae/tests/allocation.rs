//! What the loop asks of the allocator, counted on each backend.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use ae::{BackendKind, EventLoop, Flags, Interest, Next, Waker};
use allocation_counter::measure;

fn loops() -> impl Iterator<Item = EventLoop<usize>> {
    BackendKind::available().map(|kind| EventLoop::with_backend(kind.open().unwrap()))
}

#[test]
fn a_steady_iteration_allocates_nothing() {
    for mut el in loops() {
        let peers = [(); 8].map(|()| {
            let (socket, mut peer) = UnixStream::pair().unwrap();
            peer.write_all(b"x").unwrap();
            el.create_file_event(socket, Interest::READABLE, |el, calls, socket, _| {
                // As a server does when a write falls short, and when it drains.
                let toggled = (Interest::WRITABLE - el.interest(socket)) | Interest::READABLE;
                el.set_interest(socket, toggled).unwrap();
                el.mark_ready(socket, Interest::READABLE);
                *calls += 1;
            })
            .unwrap();
            peer
        });
        let idle = el.create_time_event(Duration::MAX, |_, _, _| Next::Stop);
        el.create_time_event(Duration::ZERO, move |el, calls, _| {
            el.reset_time_event(idle, Duration::from_hours(1));
            let small = el.create_time_event(Duration::from_secs(5), move |el, _, _| {
                el.delete_time_event(idle);
                Next::Stop
            });
            el.delete_time_event(small);
            *calls += 1;
            Next::After(Duration::ZERO)
        });
        let waker = Waker::new(&mut el, |_, calls| *calls += 1).unwrap();
        el.set_before_sleep(move |_, _| waker.wake());
        el.set_after_sleep(|_, calls| *calls += 1);
        el.start_stats();

        let flags = Flags::ALL_EVENTS | Flags::CALL_BEFORE_SLEEP | Flags::CALL_AFTER_SLEEP;
        let mut iterate = |times| {
            let mut calls = 0;
            for _ in 0..times {
                el.process_events(&mut calls, flags).unwrap();
            }
            assert_eq!(calls, times * (peers.len() + 3));
        };
        iterate(10);
        let counted = measure(|| iterate(500));
        assert_eq!(counted.count_total, 0, "on {}", el.backend_name());
    }
}

#[test]
fn a_million_deleted_timers_leave_nothing_behind() {
    let mut el = EventLoop::<()>::new().unwrap();
    el.create_time_event(Duration::from_hours(1), |_, _, _| Next::Stop);
    let counted = measure(|| {
        for number in 0..1_000_000 {
            let later = Duration::from_hours(2);
            let id = el.create_time_event(later, move |_, _, _| panic!("{number} fired"));
            assert!(el.delete_time_event(id));
        }
    });
    assert!(counted.bytes_max < 1024, "{counted:?}");
}
