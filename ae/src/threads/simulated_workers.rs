//! A pool on a simulated host. It has no threads: each job runs on the loop, after a seeded delay.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::channel::BATCH;
use super::tether::Tether;
use crate::{EventLoop, Next, sim};

/// Jobs with their callbacks, in the order given.
type Queue<S> = RefCell<VecDeque<Box<dyn FnOnce(&mut EventLoop<S>, &mut S)>>>;

pub(super) struct SimulatedWorkers<S> {
    kernel: sim::Kernel,
    queue: Rc<Queue<S>>,
    tether: Tether,
}

impl<S> SimulatedWorkers<S> {
    pub fn pending(&self) -> usize {
        self.queue.borrow().len()
    }
}

impl<S: 'static> SimulatedWorkers<S> {
    pub fn new(kernel: sim::Kernel) -> Self {
        Self {
            kernel,
            queue: Rc::default(),
            tether: Tether::default(),
        }
    }

    pub fn spawn(
        &self,
        el: &mut EventLoop<S>,
        job: impl FnOnce(&mut EventLoop<S>, &mut S) + 'static,
    ) {
        self.queue.borrow_mut().push_back(Box::new(job));
        let (queue, abandoned) = (self.queue.clone(), self.queue.clone());
        let guard = self.tether.share(move || drop(abandoned.take()));
        // The timer runs the oldest job and not this one, to keep their order.
        el.create_time_event(self.kernel.job_time(), move |el, state, _| {
            let _dropped_with_the_callback = &guard;
            run_oldest(&queue, el, state);
            Next::Stop
        });
    }

    /// The clock stands still meanwhile, so a caller that waits by draining needs the jobs done now.
    pub fn drain(&self, el: &mut EventLoop<S>, state: &mut S) -> usize {
        (0..BATCH)
            .take_while(|_| run_oldest(&self.queue, el, state))
            .count()
    }
}

/// Returns whether there was one.
fn run_oldest<S>(queue: &Queue<S>, el: &mut EventLoop<S>, state: &mut S) -> bool {
    let oldest = queue.borrow_mut().pop_front();
    oldest.map(|job| job(el, state)).is_some()
}
