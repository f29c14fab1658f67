//! The rules of an event-port kernel, over this system's readiness.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::os::fd::{AsRawFd, RawFd};
use std::rc::Rc;
use std::time::Duration;

use ae::backend::{Events, Timeout};
use ae::{Backend, Interest};
use nix::errno::Errno;

use super::evport::{EventPort, Kernel};
use super::outside::ready_among;
use crate::support::{BOTH, NONE, READ, WRITE, pair, readable};

#[derive(Clone, Default)]
pub struct Model(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    associated: BTreeMap<RawFd, Interest>,
    queue: VecDeque<(RawFd, Interest)>,
    most_per_call: Option<usize>,
    interrupt_next_call: bool,
    refused: Option<RawFd>,
}

impl Kernel for Model {
    type Event = Option<(RawFd, Interest)>;
    const BLANK: Self::Event = None;

    fn associate(&mut self, fd: RawFd, interest: Interest) -> nix::Result<()> {
        if self.0.borrow().refused == Some(fd) {
            return Err(Errno::EAGAIN);
        }
        // It replaces an earlier association, mask and queued event alike.
        let _ = self.dissociate(fd);
        self.0.borrow_mut().associated.insert(fd, interest);
        Ok(())
    }

    fn dissociate(&mut self, fd: RawFd) -> nix::Result<()> {
        let mut state = self.0.borrow_mut();
        state.queue.retain(|&(queued, _)| queued != fd);
        state.associated.remove(&fd).map(drop).ok_or(Errno::ENOENT)
    }

    fn get(
        &mut self,
        list: &mut [Self::Event],
        count: &mut u32,
        limit: Option<Duration>,
    ) -> nix::Result<()> {
        assert_eq!(
            *count, 1,
            "zero only counts events, and more would wait for more"
        );
        let state = &mut *self.0.borrow_mut();
        // An interruption leaves `count` and `list` as they were.
        if std::mem::take(&mut state.interrupt_next_call) {
            return Err(Errno::EINTR);
        }
        for event in ready_among(&state.associated, limit)? {
            if state.queue.iter().all(|queued| queued.0 != event.0) {
                state.queue.push_back(event);
            }
        }
        let room = state
            .most_per_call
            .unwrap_or(list.len())
            .min(state.queue.len());
        for (place, event) in list.iter_mut().zip(state.queue.drain(..room)) {
            state.associated.remove(&event.0);
            *place = Some(event);
        }
        *count = room as u32;
        // The awkward answer: a timeout, whether or not there are events.
        limit.map_or(Ok(()), |_| Err(Errno::ETIME))
    }

    fn decode(event: &Self::Event) -> Self::Event {
        *event
    }
}

fn poll(port: &mut EventPort<Model>) -> Vec<(RawFd, Interest)> {
    let mut events = Events::default();
    port.poll(&mut events, Timeout::ZERO).unwrap();
    events.iter().collect()
}

#[test]
fn an_interruption_does_not_replay_the_last_event() {
    let (model, (socket, _peer)) = (Model::default(), readable());
    let (mut port, fd) = (EventPort::new(model.clone()), socket.as_raw_fd());
    port.set_interest(fd, NONE, READ).unwrap();
    assert_eq!(poll(&mut port), [(fd, READ)]);
    model.0.borrow_mut().interrupt_next_call = true;
    assert_eq!(poll(&mut port), []);
    assert_eq!(poll(&mut port), [(fd, READ)]);
}

#[test]
fn an_fd_is_associated_again_with_its_whole_current_mask() {
    let (model, (socket, _peer)) = (Model::default(), pair());
    let (mut port, fd) = (EventPort::new(model.clone()), socket.as_raw_fd());
    port.set_interest(fd, NONE, WRITE).unwrap();
    assert_eq!(poll(&mut port), [(fd, WRITE)]);
    port.set_interest(fd, WRITE, BOTH).unwrap();
    model.0.borrow_mut().interrupt_next_call = true;
    poll(&mut port);
    assert_eq!(model.0.borrow().associated, [(fd, BOTH)].into());
}

#[test]
fn partial_results_starve_nobody() {
    let (model, pairs) = (Model::default(), [(); 6].map(|()| readable()));
    model.0.borrow_mut().most_per_call = Some(2);
    let mut port = EventPort::new(model);
    let mut fds = pairs.each_ref().map(|(socket, _)| socket.as_raw_fd());
    fds.sort_unstable();
    for fd in fds {
        port.set_interest(fd, NONE, READ).unwrap();
    }
    let served = (0..3).flat_map(|_| poll(&mut port)).map(|(fd, _)| fd);
    assert!(served.eq(fds));
}

#[test]
fn a_failed_association_is_reported_and_tried_again() {
    let (model, pairs) = (Model::default(), [(); 3].map(|()| readable()));
    let mut port = EventPort::new(model.clone());
    for (socket, _) in &pairs {
        port.set_interest(socket.as_raw_fd(), NONE, READ).unwrap();
    }
    let all = poll(&mut port);
    model.0.borrow_mut().refused = Some(all[1].0);
    port.poll(&mut Events::default(), Timeout::ZERO)
        .unwrap_err();
    model.0.borrow_mut().refused = None;
    assert_eq!(poll(&mut port), all);
}
