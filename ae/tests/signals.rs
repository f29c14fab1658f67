//! Signals as callbacks. Signals reach the whole process, so each test has its own.

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::thread;

use ae::{BackendKind, EventLoop, Flags, Signal, Signals};

type Loop = EventLoop<Vec<Signal>>;

fn raise(signal: Signal) {
    signal_hook::low_level::raise(signal.number()).unwrap();
}

fn turn(el: &mut Loop) -> Vec<Signal> {
    let mut seen = Vec::new();
    el.process_events(&mut seen, Flags::ALL_EVENTS | Flags::DONT_WAIT)
        .unwrap();
    seen
}

#[test]
fn a_signal_on_another_thread_wakes_every_backend() {
    for kind in BackendKind::available() {
        let mut el = Loop::with_backend(kind.open().unwrap());
        Signals::watch(&mut el, &[Signal::TERM], |el, seen, signal| {
            seen.push(signal);
            el.stop();
        })
        .unwrap();
        let raiser = thread::spawn(|| raise(Signal::TERM));
        let mut seen = Vec::new();
        el.run(&mut seen).unwrap();
        raiser.join().unwrap();
        assert_eq!(seen, [Signal::TERM]);
    }
}

#[test]
fn repeats_are_merged_and_each_watch_is_called() {
    let mut el = Loop::new().unwrap();
    let [first, second] = [(); 2].map(|()| {
        Signals::watch(&mut el, &[Signal::HUP], |_, seen, signal| seen.push(signal)).unwrap()
    });
    (0..1000).for_each(|_| raise(Signal::HUP));
    assert_eq!(turn(&mut el), [Signal::HUP; 2]);
    assert_eq!(turn(&mut el), []);

    first.cancel(&mut el);
    raise(Signal::HUP);
    assert_eq!(turn(&mut el), [Signal::HUP]);
    second.cancel(&mut el);
    el.run(&mut Vec::new()).unwrap();
}

#[test]
fn a_panic_strands_no_signal() {
    let (mut el, both) = (Loop::new().unwrap(), [Signal::USR1, Signal::USR2]);
    Signals::watch(&mut el, &both, |_, seen, signal| {
        assert_eq!(signal, Signal::USR2);
        seen.push(signal);
    })
    .unwrap();
    both.into_iter().for_each(raise);
    catch_unwind(AssertUnwindSafe(|| turn(&mut el))).unwrap_err();
    assert_eq!(turn(&mut el), [Signal::USR2]);
}

#[test]
fn a_watch_that_cancels_itself_hears_no_more() {
    let (mut el, both) = (Loop::new().unwrap(), [Signal::INT, Signal::QUIT]);
    let handle = Rc::new(OnceCell::<Signals>::new());
    let own = handle.clone();
    let watch = Signals::watch(&mut el, &both, move |el, seen, signal| {
        seen.push(signal);
        own.get().unwrap().cancel(el);
    });
    handle.set(watch.unwrap()).unwrap();
    both.into_iter().for_each(raise);
    let mut seen = Vec::new();
    el.run(&mut seen).unwrap();
    assert_eq!(seen, [Signal::INT]);
}

#[test]
fn signals_that_cannot_be_watched_are_refused() {
    let mut el = Loop::new().unwrap();
    for number in [
        libc::SIGKILL,
        libc::SIGSTOP,
        libc::SIGSEGV,
        libc::SIGBUS,
        0,
        -1,
        #[cfg(not(target_os = "freebsd"))] // where it exists
        127,
        128,
        i32::MAX,
    ] {
        let refused = Signals::watch(&mut el, &[Signal::from_number(number)], |_, _, _| {});
        assert_eq!(
            refused.unwrap_err().kind(),
            ErrorKind::InvalidInput,
            "{number}"
        );
    }
    assert_eq!(Signal::INT.to_string(), "SIGINT");
    assert_eq!(Signal::from_number(500).to_string(), "signal 500");
}

#[test]
fn a_callback_can_end_its_own_watch() {
    let (mut el, signal) = (Loop::new().unwrap(), Signal::from_number(libc::SIGVTALRM));
    Signals::watch_until(&mut el, &[signal], |_, seen, signal| {
        seen.push(signal);
        match seen.len() {
            1 => {
                raise(signal);
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Break(()),
        }
    })
    .unwrap();
    raise(signal);
    let mut seen = Vec::new();
    el.run(&mut seen).unwrap();
    raise(signal);
    assert_eq!((seen, turn(&mut el)), (vec![signal; 2], vec![]));
}

#[test]
fn a_watch_in_the_background_is_called_and_lets_run_return() {
    let (mut el, signal) = (Loop::new().unwrap(), Signal::from_number(libc::SIGURG));
    let watch = Signals::watch(&mut el, &[signal], |_, seen, signal| seen.push(signal)).unwrap();
    watch.set_background(&mut el, true);
    el.run(&mut Vec::new()).unwrap();
    raise(signal);
    assert_eq!(turn(&mut el), [signal]);
    watch.set_background(&mut el, false);
    assert!(el.is_alive());
}
