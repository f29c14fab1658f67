//! Sleeping in a future, on the loop's timers.

use std::cell::RefCell;
use std::future::poll_fn;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::threads::doorbell::Doorbell;
use crate::{EventLoop, Interest, Next, TimerId};

thread_local! {
    /// Those of the executor that is polling.
    #[allow(clippy::missing_const_for_thread_local, reason = "it is, but on illumos clippy misses that")]
    static CURRENT: RefCell<Option<Alarms>> = const { RefCell::new(None) };
}

/// In a future of [`Tasks`](crate::Tasks), waits until `duration` has passed on the loop's clock,
/// which may be simulated. The time counts from the first poll. Dropping it deletes its timer.
///
/// # Panics
/// If anything but a `Tasks` polls it.
pub async fn sleep(duration: Duration) {
    let alarms = CURRENT.with_borrow(Option::clone);
    let alarms = alarms.expect("ae::sleep works only in a future that ae::Tasks runs");
    let alarm = Arc::<Mutex<Alarm>>::default();
    alarms.request(Request::Set(alarm.clone(), duration));
    let alarm = scopeguard::guard(alarm, |alarm| alarms.request(Request::Cancel(alarm)));
    poll_fn(|context| {
        let mut alarm = lock(&alarm);
        if alarm.has_rung {
            return Poll::Ready(());
        }
        alarm.waker = Some(context.waker().clone());
        Poll::Pending
    })
    .await;
}

/// Behind locks, so that a sleep is `Send`, as many libraries want their futures to be.
#[derive(Default)]
struct Alarm {
    timer: Option<TimerId>,
    has_rung: bool,
    waker: Option<Waker>,
}

enum Request {
    Set(Arc<Mutex<Alarm>>, Duration),
    Cancel(Arc<Mutex<Alarm>>),
}

/// What an executor's futures have asked of the loop's timers.
#[derive(Clone)]
pub(super) struct Alarms {
    requests: Arc<Mutex<Vec<Request>>>,
    bell: Arc<Doorbell>,
}

impl Alarms {
    pub fn new(bell: Arc<Doorbell>) -> Self {
        let requests = Arc::default();
        Self { requests, bell }
    }

    /// Takes the requests of the sleeps that start during `poll`.
    pub fn enter<R>(&self, poll: impl FnOnce() -> R) -> R {
        let outer = CURRENT.replace(Some(self.clone()));
        let _restore = scopeguard::guard(outer, |outer| CURRENT.set(outer));
        poll()
    }

    pub fn update_timers<S>(&self, el: &mut EventLoop<S>) {
        let requests = mem::take(&mut *lock(&self.requests));
        for request in requests {
            match request {
                Request::Set(alarm, after) => self.set(el, &alarm, after),
                Request::Cancel(alarm) => {
                    if let Some(timer) = lock(&alarm).timer {
                        el.delete_time_event(timer);
                    }
                }
            }
        }
    }

    fn set<S>(&self, el: &mut EventLoop<S>, alarm: &Arc<Mutex<Alarm>>, after: Duration) {
        let (ringing, bell) = (alarm.clone(), self.bell.clone());
        let timer = el.create_time_event(after, move |el, _, _| {
            lock(&ringing).has_rung = true;
            let waker = lock(&ringing).waker.take();
            if let Some(waker) = waker {
                waker.wake();
            }
            // A simulated backend may not look at the bell.
            el.mark_ready(&bell, Interest::READABLE);
            Next::Stop
        });
        // Its task keeps the loop alive. A sleep that has outlived its task must not.
        el.set_time_event_background(timer, true);
        lock(alarm).timer = Some(timer);
    }

    fn request(&self, request: Request) {
        lock(&self.requests).push(request);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
